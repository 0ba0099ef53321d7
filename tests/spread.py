"""Tables as Dask frames."""

import dask.dataframe as dd
import numpy as np
import pandas as pd


def customers(rows, seed=0):
    """Every kind of column, with gaps. The first rows alone have one category and one class."""
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(rows) < 0.05)

    frame = pd.DataFrame(
        {
            "amount": with_gaps(rng.lognormal(size=rows)),
            "count": rng.integers(0, 12, rows),
            "plan": with_gaps(rng.choice(list("abcdefghijklm"), rows)),
            "size": pd.Categorical(rng.choice(["S", "M", "L"], rows), ["S", "M", "L", "XL"], ordered=True),
            "active": rng.random(rows) < 0.5,
            "joined": with_gaps(np.datetime64("2024-01-01", "s") + rng.integers(0, 900, rows).astype("m8[D]")),
        }
    )
    score = np.log(frame["amount"].fillna(3)) + frame["count"] / 4 + frame["plan"].isin(list("aeik")) * 2
    frame["spend"] = score + frame["active"] + rng.normal(size=rows)
    frame["tier"] = np.array(["low", "middle", "top"])[np.digitize(frame["spend"], [2, 3.5])]
    frame.loc[:4, "plan"], frame.loc[2:6, "tier"] = "legacy", "staff"
    return frame


COLUMNS = ["amount", "count", "plan", "size", "active", "joined"]


def spread(frame, ends):
    """Partitions that end at these rows. A repeated number makes an empty one."""
    bounds = [0, *ends, len(frame)]
    parts = [frame.iloc[bounds[at] : bounds[at + 1]] for at in range(len(bounds) - 1)]
    return dd.from_map(lambda number: parts[number], range(len(parts)), meta=frame.iloc[:0], enforce_metadata=False)
