"""Random tables for property tests."""

import numpy as np
from hypothesis import strategies as st

import boxwood as bw

CLASSIFYING = ("gini", "entropy")
CRITERIA = (*CLASSIFYING, "squared_error", "absolute_error", "poisson")
seeds = st.integers(0, 2**32 - 1)


def tree_for(criterion, **parameters):
    kind = bw.DecisionTreeClassifier if criterion in (*CLASSIFYING, "chi_square") else bw.DecisionTreeRegressor
    return kind(criterion=criterion, **parameters)


def table(rng, rows, columns=3):
    """Columns that are continuous, tied or constant, some with gaps."""
    X = rng.normal(size=(rows, columns))
    for column in X.T:
        if distinct := rng.choice([0, 0, 1, 2, 4, 6, 30]):
            column[:] = rng.integers(0, distinct, rows) - distinct // 2
        column[rng.random(rows) < rng.choice([0, 0, 0.1, 0.6])] = np.nan
    return X


def target(rng, criterion, X, outputs=1):
    signal = np.nan_to_num(X) @ rng.normal(size=(X.shape[1], outputs)) * rng.choice([0, 0.3, 3])
    y = signal + rng.normal(size=signal.shape)
    if criterion in (*CLASSIFYING, "chi_square"):
        y = np.digitize(y, np.quantile(y, np.sort(rng.random(rng.choice([1, 1, 2, 5])))))
    elif criterion == "poisson":
        y = np.abs(y).round(1) + 0.1 * (outputs > 1)
        y[0] += 1
    else:
        y = y.round(rng.choice([0, 6]))
    return y[:, 0] if outputs == 1 else y


def weights(rng, rows):
    return [np.ones(rows), rng.integers(1, 4, rows).astype(float), rng.uniform(0.05, 3, rows)][rng.integers(3)]
