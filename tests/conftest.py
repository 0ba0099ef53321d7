import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

# Seeded, and without deadlines: the first example waits for the compiler.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def shared_data():
    """Real tables that are not part of the repository."""
    folder = os.environ.get("BOXWOOD_DATA")
    if not folder:
        pytest.skip("BOXWOOD_DATA is not set")
    return Path(folder)


@pytest.fixture
def mixed():
    """A frame with every kind of column, gaps included, and a label that depends on them all."""
    rng = np.random.default_rng(0)
    rows = 400

    def with_gaps(values, dtype=None):
        return pl.Series(values, dtype=dtype).scatter(rng.choice(rows, 30, replace=False), None)

    X = pl.DataFrame(
        {
            "amount": with_gaps(rng.normal(size=rows).round(2)),
            "count": with_gaps(rng.integers(0, 9, rows)),
            "plan": with_gaps(rng.choice(["basic", "pro", "team", "trial"], rows)),
            "size": with_gaps(rng.choice(["small", "medium", "large"], rows)).cast(
                pl.Enum(["small", "medium", "large"])
            ),
            "active": with_gaps(rng.random(rows) < 0.5),
            "joined": with_gaps(np.datetime64("2024-01-01") + rng.integers(0, 300, rows)),
        }
    )
    score = sum(
        (
            column.to_physical().hash(0) % 3 if column.dtype == pl.String else column.to_physical().rank() / 130
        ).fill_null(1)
        for column in X
    )
    return X, np.where(score.to_numpy() + rng.normal(size=rows) > score.median(), "yes", "no")
