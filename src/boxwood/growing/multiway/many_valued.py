"""Whether a column of many categories tells more about the target than chance would.

With a few rows to a category, any column seems to predict the target, and has the highest information gain.
Columns of few categories are left to the published algorithms.
"""

import math

import numpy as np

from boxwood.data.schema import Schema
from boxwood.growing.multiway.tables import (
    ROWS,
    SQUARES,
    SUMS,
    WEIGHT,
    effective_scale,
    information,
    scale_to_effective_rows,
    significance,
)
from boxwood.growing.sample import Sample
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel

MOST_FEW_CATEGORIES = 12
LOG_CHANCE = math.log(0.01)  # a column of noise passes at most this often
PRIOR_ROWS = (1.0, 8.0, 64.0)  # for categories that differ much, somewhat and little


def many_valued_columns(schema: Schema) -> Flags:
    flags = np.zeros(schema.width, np.bool_)
    for index, column in schema.others.items():
        flags[index] = len(column.levels) > MOST_FEW_CATEGORIES
    return flags


@inlined
def log_bayes_factor(table: Floats) -> float:
    """ln of how much likelier the classes are if each group has shares of its own than if all have the same.

    A group's shares have a Dirichlet prior around the overall shares, whose strength is one of `PRIOR_ROWS`.
    This is the information gain, in nats, less the cost of learning the shares (as in Kononenko 1995). A group of
    one row adds nothing. On noise the factor has a mean of about 1, so it exceeds k at most one time in k.
    """
    total = 0.0
    for group in range(len(table)):
        total += effective_scale(table, group) * table[group, WEIGHT]
    best = -math.inf
    for strength in PRIOR_ROWS:
        log_factor = len(table) * math.lgamma(strength)
        for group in range(len(table)):
            log_factor -= math.lgamma(strength + effective_scale(table, group) * table[group, WEIGHT])
        for field in range(SUMS, table.shape[1]):
            class_total = 0.0
            for group in range(len(table)):
                class_total += effective_scale(table, group) * table[group, field]
            if class_total == 0:
                continue
            prior = strength * class_total / total
            of_prior = math.lgamma(prior)
            for group in range(len(table)):
                if table[group, field] > 0:
                    log_factor += math.lgamma(prior + effective_scale(table, group) * table[group, field]) - of_prior
            log_factor -= class_total * math.log(class_total / total)
        best = max(best, log_factor)
    return best - math.log(len(PRIOR_ROWS))


@inlined
def share_beyond_chance(table: Floats, n_ln_n: Floats) -> float:
    """How much of a table's information gain is not due to its many groups; 0 if chance could explain it all.

    The table is left in effective rows.
    """
    scale_to_effective_rows(table)
    gain = information(table, n_ln_n)[0] * math.log(2)
    if gain <= -LOG_CHANCE:  # the factor is never above the gain
        return 0.0
    log_factor = log_bayes_factor(table)
    return log_factor / gain if log_factor > -LOG_CHANCE else 0.0


@inlined
def beats_chance(table: Floats, groups: Ints, classifies: bool) -> bool:
    """`groups` lists every row of the table. Amounts get the F test; chi-square fails on such small groups."""
    if classifies:
        return log_bayes_factor(table) > -LOG_CHANCE
    return significance(table, groups, False)[3] < LOG_CHANCE


_beats_chance_of = kernel(beats_chance)


def evidence_table(group: Ints, sample: Sample) -> Floats:
    """What `tabulate` gives as evidence, for all the sample's rows. Groups are numbered from 0, and may be empty."""
    weight, target = sample.evidence(), sample.target[:, 0]
    table = np.zeros((group.max() + 1, SUMS + (2 if sample.n_classes is None else sample.n_classes[0])))
    table[:, ROWS] = np.bincount(group)
    table[:, WEIGHT] = np.bincount(group, weight)
    table[:, SQUARES] = np.bincount(group, weight**2 / sample.repeats())
    if sample.n_classes is None:
        amount = target / (np.abs(target).max() or 1.0)
        amount = amount - amount[0]
        table[:, SUMS] = np.bincount(group, weight * amount)
        table[:, SUMS + 1] = np.bincount(group, weight * amount**2)
    else:
        by_class = table[:, SUMS:]
        by_class[:] = np.bincount(group * by_class.shape[1] + target, weight, by_class.size).reshape(by_class.shape)
    return table[table[:, SQUARES] > 0]


def columns_of_noise(sample: Sample) -> Ints:
    """The many-valued columns that do no better than chance on the whole sample."""
    found = []
    for column in np.flatnonzero(many_valued_columns(sample.schema)):
        group = np.nan_to_num(sample.table[:, column] + 1).astype(np.intp)  # missing values are group 0
        table = evidence_table(group, sample)
        if not _beats_chance_of(table, np.arange(len(table)), sample.n_classes is not None):
            found.append(column)
    return np.array(found, np.int64)
