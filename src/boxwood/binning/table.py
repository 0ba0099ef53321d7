"""A table as bin numbers ("codes"), and the edges that turn a cut between two bins back into a threshold.

Codes rise with the values. In a column that has a bin for missing values, it is `MISSING_BIN` and the others start
at 1. A column without one starts at 0, so that all 256 codes of a byte can serve its values.
"""

from typing import NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points
from boxwood.data.schema import Schema
from boxwood.runtime.arrays import Flags, Floats, Ints

MISSING_BIN = 0
MAX_BINS = 256  # of an ordered column, counting the one for missing values


class BinnedTable(NamedTuple):
    codes: Ints  # columns by rows
    n_bins: Ints  # per column, counting the one for missing values
    has_missing_bin: Flags  # per column

    def with_columns(self, other: "BinnedTable") -> "BinnedTable":
        return BinnedTable._make(map(np.concatenate, zip(self, other, strict=True)))


class SparseBinnedTable(NamedTuple):
    """In compressed sparse column form."""

    codes: Ints  # per stored cell
    rows: Ints  # per stored cell, rising within each column
    column_starts: Ints  # each column's first stored cell, and then the end of the last column
    zero_codes: Ints  # per column, the code of the cells that are not stored
    n_bins: Ints
    has_missing_bin: Flags


class BinEdges(NamedTuple):
    """The edge above each bin, which is at index `starts[column] + code` of the other two arrays.

    A wide table has far more edges than its trees use, so a threshold is computed only when a tree first needs it.
    """

    starts: Ints
    thresholds: Floats  # NaN until computed
    gaps: Floats  # the highest training value below the edge, and the lowest above it

    def compute_thresholds(self, schema: Schema, columns: Ints, codes: Ints) -> Floats:
        """Also stores them. Threads may call this at once, since they write the same numbers."""
        edges = self.starts[columns] + codes
        thresholds = cut_points(schema, columns, self.gaps[edges, 0], self.gaps[edges, 1])
        self.thresholds[edges] = thresholds
        return thresholds

    def with_columns(self, other: "BinEdges") -> "BinEdges":
        return BinEdges(
            starts=np.concatenate((self.starts, other.starts + len(self.thresholds))),
            thresholds=np.concatenate((self.thresholds, other.thresholds)),
            gaps=np.concatenate((self.gaps, other.gaps)),
        )
