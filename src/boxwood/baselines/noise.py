"""Columns that a baseline leaves out. It has no splits to choose, so it would use every column, however noisy."""

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Ints
from boxwood.splitting.screening import THINLY_FILLED, screen_categories, weighting_of


def columns_of_noise(sample: Sample) -> Ints:
    """Those with many categories and few rows to each, which tell no more than chance would."""
    return np.flatnonzero(screen_categories(sample, weighting_of).free_categories == THINLY_FILLED)
