"""What is learnt once from a sample of the table, on the worker that holds it: bins, and how to treat categories."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper, fit_bin_mapper
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, Column, ColumnKind, Schema
from boxwood.distributed.frames import EncodedRows
from boxwood.distributed.summary import TableSummary
from boxwood.ensemble.category_ranking import CategoryRanker
from boxwood.splitting.screening import Screening, scale_free_weighting_of, screen_categories


class Preprocessing(NamedTuple):
    schema: Schema  # for a forest, with its order of each column's categories
    bins: BinMapper
    screening: Screening
    has_frequencies: bool  # as in `Sample`
    effective_rows_per_weight: float  # the effective sample size of any rows, for each unit of their sample weight


def learn_preprocessing(
    rows: EncodedRows, summary: TableSummary, n_rows: int, max_bins: int, is_forest: bool, has_forest_bins: bool
) -> Preprocessing:
    """`rows` are a sample of the table's `n_rows`. `has_forest_bins` is for the forest's histogram grower."""
    sample = _as_sample(rows, summary)
    share_of_table = len(rows.target) / n_rows
    ignored = set()
    if is_forest and sample.schema.n_categories.any():
        ranker = CategoryRanker(sample, share_of_table)
        ignored = set(filter(ranker.ignores, np.flatnonzero(sample.schema.n_categories).tolist()))
        ranked = ranker.rank(sample.table, 1)
        others = {index: _with_the_rest(own, summary.schema.others[index]) for index, own in ranked.others.items()}
        sample = replace(sample, schema=replace(ranked, others=others))
    distinct = list(summary.distinct)
    for index, column in sample.schema.others.items():
        if column.kind in LEVELLED and column.kind != ColumnKind.ORDERED:
            distinct[index] = np.zeros(1) if index in ignored else np.arange(float(len(column.levels)))
    return Preprocessing(
        schema=sample.schema,
        bins=fit_bin_mapper(sample, distinct, summary.has_missing, max_bins, has_forest_bins),
        screening=screen_categories(sample, scale_free_weighting_of, share_of_table),
        has_frequencies=sample.has_frequencies(),
        effective_rows_per_weight=sample.effective_rows() / float(sample.weights().sum()),
    )


def _as_sample(rows: EncodedRows, summary: TableSummary) -> Sample:
    sample = Sample(
        table=np.array(rows.table, order="F"),
        schema=summary.schema,
        target=rows.target[:, None],
        weight=rows.weight,
        n_classes=None if summary.classes is None else np.array([len(summary.classes)], np.intp),
    )
    return sample if rows.weight is None else replace(sample.select(rows.weight > 0), given_rows=None)


def _with_the_rest(ranked: Column, whole: Column) -> Column:
    """Categories too rare for the sample come last."""
    return replace(ranked, levels=tuple(dict.fromkeys(ranked.levels + whole.levels)))
