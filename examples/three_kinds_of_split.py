"""Axis, linear and quadratic trees on slanted, moon-shaped and ring-shaped data.

Run `python examples/three_kinds_of_split.py`. It writes three_kinds_of_split.png.
"""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_circles, make_moons
from sklearn.model_selection import train_test_split

import boxwood as bw

rng = np.random.default_rng(0)
square = rng.uniform(-1, 1, (1000, 2))
shapes = {
    "slanted": (square, (square @ [1.0, -1.4] + rng.normal(0, 0.1, 1000) > 0).astype(int)),
    "moons": make_moons(1000, noise=0.15, random_state=0),
    "rings": make_circles(1000, noise=0.1, factor=0.5, random_state=0),
}

figure = Figure((14, 12), layout="constrained")
for row, (shape, data) in zip(figure.subplots(3, 3), shapes.items(), strict=True):
    X, X_new, y, y_new = train_test_split(*data, test_size=0.5, random_state=0)
    for ax, splits in zip(row, ("axis", "linear", "quadratic"), strict=True):
        model = bw.CompactTreeClassifier(splits=splits).fit(X, y)
        bw.plot_boundary(model, X_new, y_new, ax=ax)
        ax.get_legend().remove()
        ax.set_title(
            f"{splits} on {shape}\n{model.get_n_leaves()} leaves, {model.score(X_new, y_new):.1%} right when held out"
        )
figure.savefig("three_kinds_of_split.png")
