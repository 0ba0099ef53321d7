"""Settling the bins, and a forest's order of categories, on the worker that holds the sample."""

from dataclasses import replace

import numpy as np

from boxwood.data.schema import LEVELLED, Column, ColumnKind, Schema
from boxwood.distributed.frames import Rows
from boxwood.distributed.survey import Survey
from boxwood.growing.bagging.binned import signal_for
from boxwood.growing.bagging.ranking import with_categories_ranked
from boxwood.growing.sample import Sample
from boxwood.growing.summed.bins import Bins, agree_bins


def agreed(rows: Rows, survey: Survey, max_bins: int, ranks_categories: bool, is_coarse: bool) -> tuple[Schema, Bins]:
    """`is_coarse` is for the forests' own grower."""
    n_classes = None if survey.classes is None else np.array([len(survey.classes)], np.intp)
    sample = Sample(np.array(rows.table, order="F"), survey.schema, rows.target[:, None], rows.weight, n_classes)
    sample = sample if rows.weight is None else sample.select(rows.weight > 0)
    if ranks_categories:
        ranked = with_categories_ranked(sample.table, sample.schema, slice(None), signal_for(sample), 1)
        others = {index: _with_the_rest(own, survey.schema.others[index]) for index, own in ranked.others.items()}
        sample = replace(sample, schema=replace(ranked, others=others))
    distinct = list(survey.distinct)
    for index, column in sample.schema.others.items():
        if column.kind in LEVELLED and column.kind != ColumnKind.ORDERED:
            distinct[index] = np.arange(float(len(column.levels)))
    return sample.schema, agree_bins(sample, distinct, survey.has_missing, max_bins, is_coarse)


def _with_the_rest(ranked: Column, surveyed: Column) -> Column:
    """Categories too rare for the sample come last."""
    return replace(ranked, levels=tuple(dict.fromkeys(ranked.levels + surveyed.levels)))
