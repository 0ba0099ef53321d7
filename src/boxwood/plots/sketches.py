"""A node's rows in miniature, along the column that it asks about, with its cuts marked."""

from typing import NamedTuple

import numpy as np

from boxwood.data.schema import Column, ColumnKind, Schema
from boxwood.exports.wording import describe_cell
from boxwood.plots.palette import FAINT, INK, RULE, Colouring, tint
from boxwood.plots.scene import Bars, Dots, Font, Line, Scene, column, words
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.tree.conditions import Branch, InRange, InSet, branches
from boxwood.tree.predicates import values_of

WIDTH, HEIGHT, BINS = 104.0, 32.0, 26
MOST_DOTS, TAILS = 400, 0.005
END_FONT = Font(7, FAINT)


class SketchLayout(NamedTuple):
    """Places run from 0 to 1. A row that is not drawn has NaN."""

    places: Floats
    edges: Floats  # of the bars
    cuts: list[float]
    ends: tuple[str, str] = ("", "")
    is_stepped: bool = False


def sketch(node: int, table: Array, target: Array, rows: Ints, schema: Schema, colouring: Colouring) -> Scene:
    """`rows` are those that reach the node."""
    found = branches(colouring.tree, node)
    asked = found[0].condition
    subject = asked.column if isinstance(asked, InSet) else asked.subject
    values = values_of(subject, table, rows)
    if not np.isfinite(values).any() or len(found) > BINS:
        return Scene()
    about = schema.column(subject) if isinstance(subject, int) else Column()
    spread = _by_category(values, found) if isinstance(asked, InSet) else _by_value(values, found, about)
    drawn = np.isfinite(spread.places)
    places = spread.places[drawn]
    targets = target[rows[drawn]]
    scene = Scene(WIDTH, HEIGHT)
    if colouring.tree.is_classifier:
        scene.add(_stacks(places, targets.astype(np.intp), spread.edges, colouring.colours))
    elif len(places):
        _scatter(scene, places, targets, spread, np.quantile(target, [TAILS, 1 - TAILS]), colouring)
    scene.add(Line([(0, HEIGHT), (WIDTH, HEIGHT)], RULE, 0.6))
    for cut in spread.cuts:
        scene.add(Line([(cut * WIDTH, -1), (cut * WIDTH, HEIGHT + 1)], INK, 1.0, True))
    low, high = (words(end, END_FONT) for end in spread.ends)
    if low.width + high.width > WIDTH - 4:
        return scene
    return column([scene, Scene(WIDTH, low.height).add(low).add(high, WIDTH - high.width)], 1.5)


def _by_category(codes: Floats, found: list[Branch]) -> SketchLayout:
    """A bar for each category, in the order of the branches; or one for each branch, if they are too many."""
    sets = [list(branch.condition.codes) for branch in found if isinstance(branch.condition, InSet)]
    groups = [[[code] for code in own] if sum(map(len, sets)) <= BINS else [own] for own in sets]
    bars = [bar for own in groups for bar in own]
    places = np.full(len(codes), np.nan)
    for at, bar in enumerate(bars):
        places[np.isin(codes, bar)] = (at + 0.5) / len(bars)
    cuts = np.unique(np.cumsum([len(own) for own in groups]) / len(bars))
    return SketchLayout(
        places, np.linspace(0, 1, len(bars) + 1), cuts[(cuts > 0) & (cuts < 1)].tolist(), is_stepped=True
    )


def _by_value(values: Floats, found: list[Branch], about: Column) -> SketchLayout:
    """The far tails are left out. No bar straddles the first cut."""
    limits = [branch.condition.up_to for branch in found if isinstance(branch.condition, InRange)]
    cuts = np.array([limit for limit in limits if limit is not None and np.isfinite(limit)])
    finite = values[np.isfinite(values)]
    distinct = np.unique(finite)
    is_few = len(distinct) <= min(BINS, len(finite)) // 2
    if is_few or len(distinct) < 3 or (len(distinct) <= BINS and np.ptp(np.diff(distinct / 2)) == 0):
        ranks = np.where(np.isfinite(values), np.searchsorted(distinct, values) + 0.5, np.nan)
        marks = (np.searchsorted(distinct, cuts, "right") / len(distinct)).tolist()
        ends = _end(distinct[0], about), _end(distinct[-1], about)
        return SketchLayout(ranks / len(distinct), np.linspace(0, 1, len(distinct) + 1), marks, ends, True)
    span = np.append(np.quantile(finite, [TAILS, 1 - TAILS], method="nearest"), cuts)
    low, high = (span.min(), span.max()) if np.ptp(span / 2) else distinct[[0, -1]]
    places, marks = ((own / 2 - low / 2) / (high / 2 - low / 2) for own in (values, cuts))
    step = 1 / BINS
    if (finite % 1 == 0).all() and high / 2 - low / 2 < 1e6:  # each bar spans equally many whole numbers
        step = np.ceil((high - low) / BINS) / (high - low)
    edges = np.unique(np.clip(np.arange(-1, BINS + 2) * step + (marks[0] % step if len(marks) else 0), 0, 1))
    return SketchLayout(
        np.where((places >= 0) & (places <= 1), places, np.nan),
        edges,
        marks.tolist(),
        (_end(low, about), _end(high, about)),
    )


def _end(value: float, about: Column) -> str:
    if about.kind == ColumnKind.PERCENT:
        return f"{_end(100 * value, Column())}%"
    if about.kind != ColumnKind.NUMBER:
        return describe_cell(value, about)[:10]
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:z.3g}"


def _stacks(places: Floats, labels: Ints, edges: Floats, colours: list[str]) -> Bars:
    labels, colours = (labels, colours) if colours else (np.zeros_like(labels), [tint(FAINT, 0.6)])
    bar = np.clip(np.searchsorted(edges, places - 1e-12) - 1, 0, len(edges) - 2)
    counts = np.bincount(bar * len(colours) + labels, minlength=(len(edges) - 1) * len(colours)).reshape(
        -1, len(colours)
    )
    heights = counts * HEIGHT / max(int(counts.sum(axis=1).max()), 1)
    tops = HEIGHT - heights.cumsum(axis=1)
    widths = np.diff(edges) * WIDTH
    drawn = np.argwhere(counts).tolist()
    boxes = [
        (edges[at] * WIDTH + 0.09 * widths[at], tops[at, label], 0.82 * widths[at], heights[at, label])
        for at, label in drawn
    ]
    return Bars(boxes, [colours[label] for _, label in drawn])


def _scatter(
    scene: Scene, places: Floats, amounts: Floats, spread: SketchLayout, span: Floats, colouring: Colouring
) -> None:
    """The target runs upward, on the same scale in every node. A line marks its mean between the cuts."""
    heights = (amounts / 2 - span[0] / 2) / (np.ptp(span / 2) or 1.0)
    rng = np.random.default_rng(0)
    some = rng.permutation(np.flatnonzero((heights >= 0) & (heights <= 1)))[:MOST_DOTS]
    jitter = rng.uniform(-0.35, 0.35, len(some)) * spread.edges[1] * spread.is_stepped
    points = np.column_stack(((places[some] + jitter) * WIDTH, (1 - heights[some]) * HEIGHT))
    scene.add(Dots(points, [colouring.colour_of_amount(amount) for amount in amounts[some].tolist()]))
    ends = [0.0, *spread.cuts, 1.0]
    side = np.searchsorted(spread.cuts, places)
    for at in np.unique(side).tolist():
        y = (1 - np.clip(heights[side == at].mean(), 0, 1)) * HEIGHT
        scene.add(Line([(ends[at] * WIDTH, y), (ends[at + 1] * WIDTH, y)], INK, 1.2))
