"""A contingency table: a node's rows totalled by one column's codes, with a line for each group. And its entropies."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.criteria.entropy import Entropy
from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.records import NodeRows
from boxwood.growers.multiway.weights import PER_ROW, PER_WEIGHT
from boxwood.growers.multiway.workspace import MultiwayWorkspace, code_of, forget_codes, list_codes
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import inlined

# The fields of a group's line.
ROWS = 0
WEIGHT = 1
SQUARED_WEIGHT = 2  # Σ w² over observed rows, so the group is worth WEIGHT² / SQUARED_WEIGHT unweighted rows
FIRST_CLASS = 3  # from here on, each class's weight
# A regression table has these two in place of the classes.
TARGET_SUM = 3  # Σ w·y
TARGET_SQUARES = 4  # Σ w·y²


class Information(NamedTuple):
    """In bits, times the table's weight."""

    gain: float  # the fall in the classes' entropy from knowing a row's group
    split_information: float  # the entropy of the groups themselves


def line_width(n_classes: int) -> int:
    return FIRST_CLASS + n_classes if n_classes else TARGET_SQUARES + 1


@inlined
def tabulate(
    table: DiscreteTable, column: int, node: NodeRows, as_evidence: bool, workspace: MultiwayWorkspace
) -> tuple[int, bool]:
    """Fill `workspace.contingency`. Returns the number of groups, and whether the last is that of the missing values.

    It adds up growth weights or, `as_evidence`, the weights that tests use. The groups' codes are left in `keys`.
    """
    codes = table.codes[column]
    contingency = workspace.contingency
    is_reweighted = as_evidence and len(table.evidence) > 0
    n_groups = list_codes(codes, table.missing_code[column], node.rows, workspace)
    clear(contingency[:n_groups])
    origin = table.target[node.rows[0]]  # amounts are measured from it, so that a common offset cannot swamp them
    for index in range(len(node.rows)):
        row = node.rows[index]
        line = contingency[np.uint32(workspace.group_of_code[np.uint32(codes[row])])]
        weight = node.weights[index]
        target = table.target[row]
        line[ROWS] += 1
        if is_reweighted:
            weight *= table.evidence[row, PER_WEIGHT]
            line[SQUARED_WEIGHT] += weight * table.evidence[row, PER_ROW]
        if table.n_classes:
            line[FIRST_CLASS + np.uint32(target)] += weight
        else:
            amount = target - origin
            line[WEIGHT] += weight
            line[TARGET_SUM] += weight * amount
            line[TARGET_SQUARES] += weight * amount * amount
    for group in range(n_groups):
        for label in range(table.n_classes):
            contingency[group, WEIGHT] += contingency[group, FIRST_CLASS + label]
        if not is_reweighted:
            contingency[group, SQUARED_WEIGHT] = contingency[group, WEIGHT]
    forget_codes(workspace, n_groups)
    has_missing = code_of(workspace.keys[n_groups - 1]) == table.missing_code[column]
    return n_groups, has_missing


@inlined
def clear(contingency: Floats) -> None:
    for group in range(len(contingency)):
        for field in range(contingency.shape[1]):
            contingency[group, field] = 0.0


@inlined
def effective_scale(contingency: Floats, group: int) -> float:
    """The factor that turns a group's weights into its effective number of rows. It is 1 for counts."""
    return contingency[group, WEIGHT] / contingency[group, SQUARED_WEIGHT]  # type: ignore[no-any-return]


@inlined
def scale_to_effective_rows(contingency: Floats) -> None:
    for group in range(len(contingency)):
        scale = effective_scale(contingency, group)
        for field in range(WEIGHT, contingency.shape[1]):
            contingency[group, field] *= scale
        contingency[group, SQUARED_WEIGHT] = contingency[group, WEIGHT]


@inlined
def information(contingency: Floats, entropy: Entropy) -> Information:
    # With f(w) = w ln w, and W the whole weight:
    #     split information = f(W) − Σ f(group)
    #     gain = split information + Σ f(cell) − Σ f(class)
    total = 0.0
    of_groups = 0.0
    for group in range(len(contingency)):
        total += contingency[group, WEIGHT]
        of_groups -= entropy.term(contingency[group, WEIGHT])
    of_groups += entropy.term(total)
    cells_less_classes = 0.0
    for field in range(FIRST_CLASS, contingency.shape[1]):
        class_total = 0.0
        for group in range(len(contingency)):
            class_total += contingency[group, field]
            cells_less_classes += entropy.term(contingency[group, field])
        cells_less_classes -= entropy.term(class_total)
    return Information(gain=(cells_less_classes + of_groups) / math.log(2), split_information=of_groups / math.log(2))
