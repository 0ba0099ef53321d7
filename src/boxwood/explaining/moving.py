"""Moving a row into a leaf, changing as little as it can."""

import math
from decimal import Decimal

import numpy as np

from boxwood.binning.cut_points import DAY, SECOND
from boxwood.data.columns import ONE_MONTH, months_of
from boxwood.data.schema import IN_SECONDS, NUMERIC, TEMPORAL, ColumnKind, Schema
from boxwood.runtime.arrays import Floats
from boxwood.tree.predicates import Among, Test, Within, columns_in, values_of
from boxwood.tree.structure import Kind, Tree

STEPS = {
    ColumnKind.DATE: DAY,
    ColumnKind.DATETIME: SECOND,
    ColumnKind.TIME: 1.0,
    ColumnKind.DURATION: 1.0,
    ColumnKind.BOOLEAN: 1.0,
    ColumnKind.ORDERED: 1.0,
    ColumnKind.RANKED: 1.0,
}
MARGIN = 1e-4  # how far past a formula's boundary a row is moved, as a share of the move


def changed_columns(old: Floats, new: Floats) -> list[int]:
    return np.flatnonzero((new != old) & ~np.isnan(new)).tolist()


def _thresholds_on(tree: Tree, column: int) -> Floats:
    binary = tree.threshold[(tree.feature == column) & (tree.kind == Kind.THRESHOLD)]
    cuts = np.append(binary, tree.cuts.upper[tree.feature[tree.cuts.node] == column])
    return np.asarray(cuts[np.isfinite(cuts)])


class Mover:
    """The model keeps no training rows, so what a column is like is read from its thresholds."""

    def __init__(self, tree: Tree, schema: Schema, locked: set[int]) -> None:
        self.schema = schema
        self.locked = locked
        self.scale = np.ones(schema.width)  # by column: a change of this much has a size of 1
        self.whole: set[int] = set()  # the columns that seem to hold whole numbers
        for column in tree.used_columns.tolist():
            cuts = _thresholds_on(tree, column)
            if len(set(cuts)) > 1:
                self.scale[column] = np.ptp(cuts / 2) * 2
            elif schema.column(column).kind in TEMPORAL:
                self.scale[column] = 365 * DAY
            else:
                coefficient = np.abs(tree.terms.coefficient[tree.terms.column == column]).max(initial=0)
                self.scale[column] = np.abs(cuts).max(initial=0) or 1 / (coefficient or 1)
            if len(cuts) and not (cuts % 0.5).any():
                self.whole.add(column)

    def size(self, old: Floats, new: Floats) -> float:
        def of_column(index: int) -> float:
            is_measured = self.schema.column(index).kind in (*NUMERIC, *TEMPORAL, *IN_SECONDS)
            if not is_measured or math.isnan(old[index]):
                return 1.0
            return float(abs(new[index] - old[index]) / self.scale[index])

        return sum(map(of_column, changed_columns(old, new)))

    def moved(self, row: Floats, tests: tuple[Test, ...]) -> Floats | None:
        """None if the leaf cannot be reached. No value is ever made missing."""
        new = row.copy()
        for test in tests:
            if isinstance(test.subject, int) and not test.holds(new[None])[0]:
                if test.subject in self.locked:
                    return None
                new[test.subject] = (
                    self._category(test) if isinstance(test, Among) else self._nearest(test, new[test.subject])
                )
                if math.isnan(new[test.subject]):
                    return None
        return new if _passes(new, tests) else self._across_formulas(row, new, tests)

    def _category(self, test: Among) -> float:
        codes = range(len(self.schema.column(test.subject).levels))
        return next((code for code in codes if (code in test.codes) != test.missing), math.nan)

    def _nearest(self, test: Within, value: float) -> float:
        """The roundest value just inside the test's limits, or NaN if there is none."""
        assert isinstance(test.subject, int)
        kind = self.schema.column(test.subject).kind
        if test.is_only_missing:
            return math.nan
        if test.above is None and test.up_to is None:
            return 0.0
        rises = test.above is not None and not value > test.above
        edge = test.above if rises else test.up_to
        assert edge is not None
        is_whole = test.subject in self.whole and (math.isnan(value) or value % 1 == 0)
        step = STEPS.get(kind, 1.0 if is_whole else None)
        if kind in IN_SECONDS and edge % 60 == 0:
            step = 60.0
        steps_past_edge = 1 if rises else 0
        options = [(math.floor(edge / step) + steps_past_edge) * step] if step else []
        if kind == ColumnKind.MONTH:
            month = months_of(np.array([edge]))[0] + steps_past_edge * ONE_MONTH
            options = [float(month.astype("M8[us]").astype(np.int64))]
        if rises:  # one more in the digit after the threshold's last, or as little as stays inside
            exact = Decimal(repr(edge))
            options += [float(exact + Decimal(1).scaleb(min(int(exact.as_tuple().exponent), 0) - 1))]
        options.append(math.nextafter(edge, math.inf) if rises else edge)
        return next((option for option in options if test.admits(option)), math.nan)

    def _across_formulas(self, row: Floats, new: Floats, tests: tuple[Test, ...]) -> Floats | None:
        """By one column if that can do it, and else by all those in the formulas together."""
        sums = [test for test in tests if isinstance(test, Within) and not isinstance(test.subject, int)]
        free = sorted({column for test in sums for column in columns_in(test.subject)} - self.locked)
        new[free] = np.where(np.isfinite(new[free]), new[free], 0.0)
        lines = np.zeros((len(free), len(row)))
        lines[range(len(free)), free] = self.scale[free]
        options = [new, *(new + line * distance for line in lines for distance in _crossings(new, line, sums))]
        options = [option for option in options if _passes(option, tests)]
        if not options and free and _passes(solved := _solved(new, lines, tests), tests):
            options = [solved]
        if not options:
            return None
        best: Floats = min(options, key=lambda option: (len(changed_columns(row, option)), self.size(row, option)))
        for digits in range(4, 17):
            short: Floats = np.where(best == new, best, [float(f"{cell:.{digits}g}") for cell in best])
            if _passes(short, tests):
                return short
        return best


def _passes(row: Floats, tests: tuple[Test, ...]) -> bool:
    return all(test.holds(row[None])[0] for test in tests)


def _solved(start: Floats, lines: Floats, tests: tuple[Test, ...]) -> Floats:
    """The nearest point within all the limits, as far as a local search finds it."""
    from scipy.optimize import minimize

    limits = [
        (test.subject, limit, sign)
        for test in tests
        if isinstance(test, Within) and lines[:, columns_in(test.subject)].any()
        for limit, sign in ((test.above, 1), (test.up_to, -1))
        if limit is not None and math.isfinite(limit)
    ]

    def slack(shift: Floats) -> Floats:
        point = (start + shift @ lines)[None]
        gaps = [sign * (values_of(subject, point)[0] - limit) / (abs(limit) + 1) for subject, limit, sign in limits]
        return np.asarray(np.nan_to_num(gaps) - MARGIN)

    constraint = {"type": "ineq", "fun": slack}
    found = minimize(lambda shift: shift @ shift, np.zeros(len(lines)), method="SLSQP", constraints=constraint)
    return np.asarray(start + found.x @ lines)


def _crossings(start: Floats, line: Floats, sums: list[Within]) -> list[float]:
    """How far along the line each formula has just passed each of its limits. It is at most a parabola there."""
    found = []
    for test in sums:
        before, here, after = values_of(test.subject, np.array([start - line, start, start + line]))
        bend = (before + after) / 2 - here
        for limit in (limit for limit in (test.above, test.up_to) if limit is not None):
            parabola = [bend if abs(bend) > 1e-9 * abs(after - before) else 0.0, (after - before) / 2, here - limit]
            roots = np.roots(parabola) if np.isfinite(parabola).all() else ()
            found += [
                float(root.real) * (1 + MARGIN) + math.copysign(1e-9, root.real) for root in roots if not root.imag
            ]
    return found
