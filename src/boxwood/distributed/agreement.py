"""Settling the bins, the screening of categories and a forest's order for them, on the worker that holds the sample."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper, fit_bin_mapper
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, Column, ColumnKind, Schema
from boxwood.distributed.frames import Rows
from boxwood.distributed.survey import Survey
from boxwood.ensemble.category_ranking import Ranker
from boxwood.splitting.screening import Screening, scale_free_weighting_of, screen_categories


class Agreement(NamedTuple):
    schema: Schema
    bins: BinMapper
    screening: Screening


def agreed(rows: Rows, survey: Survey, n_rows: int, max_bins: int, is_forest: bool, is_coarse: bool) -> Agreement:
    """`rows` are a sample of the table's `n_rows`. `is_coarse` is for the forests' own grower."""
    n_classes = None if survey.classes is None else np.array([len(survey.classes)], np.intp)
    sample = Sample(np.array(rows.table, order="F"), survey.schema, rows.target[:, None], rows.weight, n_classes)
    sample = sample if rows.weight is None else replace(sample.select(rows.weight > 0), given_rows=None)
    share_of_table, ignored = len(rows.target) / n_rows, set()
    if is_forest and sample.schema.n_categories.any():
        ranker = Ranker(sample, share_of_table)
        ignored = {index for index in np.flatnonzero(sample.schema.n_categories).tolist() if ranker.ignores(index)}
        ranked = ranker.rank(sample.table, 1)
        others = {index: _with_the_rest(own, survey.schema.others[index]) for index, own in ranked.others.items()}
        sample = replace(sample, schema=replace(ranked, others=others))
    distinct = list(survey.distinct)
    for index, column in sample.schema.others.items():
        if column.kind in LEVELLED and column.kind != ColumnKind.ORDERED:
            distinct[index] = np.zeros(1) if index in ignored else np.arange(float(len(column.levels)))
    bins = fit_bin_mapper(sample, distinct, survey.has_missing, max_bins, is_coarse)
    return Agreement(sample.schema, bins, screen_categories(sample, scale_free_weighting_of, share_of_table))


def _with_the_rest(ranked: Column, surveyed: Column) -> Column:
    """Categories too rare for the sample come last."""
    return replace(ranked, levels=tuple(dict.fromkeys(ranked.levels + surveyed.levels)))
