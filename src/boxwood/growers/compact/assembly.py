"""From a draft over bins to the conditions of a `Tree` over the table's own values."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points, short_decimals
from boxwood.data.schema import Schema
from boxwood.growers.compact.records import LEAF, NO_FORMULA, Draft, Field, sides
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.splitting.oblique.formula import Formula, terms_table
from boxwood.tree.missing import missing_goes_right
from boxwood.tree.structure import LEAF_FIELDS, NODE_ARRAYS, Kind, Levels, Tree


class Seen(NamedTuple):
    """The part of the table that was searched."""

    table: Array
    columns: Ints  # their places in the schema
    weight: Floats  # without class weights or costs
    field: Field


def skeleton(draft: Draft, seen: Seen, schema: Schema, formulas: dict[int, Formula]) -> Tree:
    """The draft must have been fitted to all of the rows seen. Counts are left at 0."""
    table, columns, true_weight, field = seen
    rows = np.arange(len(table))
    count = len(draft.knots)
    arrays: dict[str, Any] = {
        name: np.full(count, LEAF_FIELDS.get(name, 0), dtype) for name, dtype in NODE_ARRAYS.items()
    }
    gaps, levels, terms = np.zeros((2, count)), [Levels()], {}
    visits = [(0, rows)]
    for node, (place, here) in enumerate(visits):  # it grows as it goes, level by level
        visits[node] = place, rows[:0]
        knot = draft.knots[place]
        if knot["column"] == LEAF:
            continue
        right = sides(draft.bits[place], field.codes[knot["column"], here])
        if knot["formula"] != NO_FORMULA:
            formula = formulas[int(knot["formula"])]
            kind, cells, terms[node] = Kind.FORMULA, formula.values(table, here), formula.renumbered(columns)
        else:
            kind = Kind.CATEGORY if field.columns[knot["column"]]["is_category"] else Kind.THRESHOLD
            cells, arrays["feature"][node] = table[here, knot["column"]], columns[knot["column"]]
        missing = np.isnan(cells)
        flips = bool(right[np.nanargmin(cells)])  # the least value or first category goes left
        right, weight = right ^ flips, true_weight[here]
        arrays["kind"][node], arrays["first_child"][node], arrays["n_children"][node] = kind, len(visits), 2
        arrays["saw_missing"][node] = missing.any()
        arrays["missing_child"][node] = (
            right[missing.argmax()] if missing.any() else missing_goes_right(weight[~right].sum(), weight[right].sum())
        )
        if kind == Kind.CATEGORY:
            levels.append(_levels(node, cells[~missing], right[~missing]))
        else:
            gaps[:, node] = cells[~right & ~missing].max(), np.fmin.reduce(cells[right])
        visits += [(knot["left"] + flips, here[~right]), (knot["left"] + 1 - flips, here[right])]

    cut, slanted = arrays["kind"] == Kind.THRESHOLD, arrays["kind"] == Kind.FORMULA
    arrays["threshold"][cut] = cut_points(schema, arrays["feature"][cut], gaps[0, cut], gaps[1, cut])
    arrays["threshold"][slanted] = short_decimals(gaps[0, slanted], gaps[1, slanted])
    arrays["threshold"][np.isnan(gaps[1])] = np.inf  # only missing values go right
    joined = Levels._make(np.concatenate(parts, dtype=np.int32) for parts in zip(*levels, strict=True))
    return Tree(schema.width, np.ones(1, np.intp), **arrays, levels=joined, terms=terms_table(terms))


def _levels(node: int, cells: Floats, right: Flags) -> Levels:
    codes = cells.astype(np.intp)
    child = np.full(codes.max() + 1, -1)
    child[codes] = right
    present = np.flatnonzero(child >= 0)
    return Levels(np.full(len(present), node), present, child[present])
