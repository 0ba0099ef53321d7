"""The tables that are timed."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Data:
    """`frame` is the table as a user has it. `array` is what peers need: categories as codes, and no gaps."""

    frame: object
    array: np.ndarray
    y: np.ndarray

    def rows(self, chosen):
        array = np.ascontiguousarray(self.array[chosen])
        return Data(array if self.frame is self.array else self.frame[chosen].rechunk(), array, self.y[chosen])


@dataclass(frozen=True)
class Synthetic:
    rows: int
    columns: int
    classes: int  # 0 for regression
    rounded: bool = False

    @property
    def name(self):
        task = f"{self.classes} classes" if self.classes else "regression"
        return f"{self.rows:,} × {self.columns}, {task}" + ", few values" * self.rounded

    def load(self):
        """Rows to train on, and a further fifth to score on."""
        from sklearn.datasets import make_classification, make_friedman1

        total = self.rows + self.rows // 5
        if self.classes:
            options = {"n_informative": min(self.columns, 10), "n_redundant": 0, "flip_y": 0.05}
            X, y = make_classification(total, self.columns, n_classes=self.classes, random_state=0, **options)
        else:
            X, y = make_friedman1(total, self.columns, noise=1, random_state=0)
        X = X.round(0 if self.classes else 1) if self.rounded else X
        data = Data(X, X, y)
        return data.rows(slice(self.rows)), data.rows(slice(self.rows, None))


@dataclass(frozen=True)
class Real:
    path: Path
    rows: int
    classes: int

    @property
    def name(self):
        return f"{self.path.stem} ({self.rows:,})"

    @property
    def is_numeric(self):
        kinds = pl.read_parquet_schema(self.path)
        return all(kind.is_numeric() for name, kind in kinds.items() if name != "target")

    def folds(self, table):
        return np.random.default_rng(0).permutation(len(table)) % 5

    def load(self):
        table = pl.read_parquet(self.path)
        X, y = table.drop("target"), table["target"]
        codes = X.select(
            pl.col(name) if kind.is_numeric() else pl.col(name).cast(str).rank("dense")
            for name, kind in X.schema.items()
        )
        array = codes.cast(pl.Float64).fill_nan(None).fill_null(strategy="mean").fill_null(0).to_numpy()
        data = Data(
            X,
            array,
            y.cast(str).rank("dense").to_numpy().astype(int) - 1 if self.classes else y.to_numpy().astype(float),
        )
        fold = self.folds(table)
        return data.rows(np.flatnonzero(fold != 0)), data.rows(np.flatnonzero(fold == 0))


SYNTHETIC = [
    Synthetic(1_000, 5, 2),
    Synthetic(1_000, 20, 5),
    Synthetic(1_000, 20, 0),
    Synthetic(10_000, 500, 2),
    Synthetic(100_000, 10, 0),
    Synthetic(100_000, 100, 5),
    Synthetic(200_000, 20, 2),
    Synthetic(200_000, 20, 26),
    Synthetic(200_000, 20, 0),
    Synthetic(500_000, 20, 2, rounded=True),
    Synthetic(200_000, 20, 0, rounded=True),
    Synthetic(1_000_000, 20, 2),
    Synthetic(2_000_000, 5, 2),
]


def real_tables():
    """Those in the folder that BOXWOOD_DATA names: manifest.csv, and tables/NAME.parquet with a `target` column."""
    if not (folder := os.environ.get("BOXWOOD_DATA")):
        return []
    manifest = pl.read_csv(Path(folder) / "manifest.csv").sort("rows")
    return [
        Real(Path(folder) / "tables" / f"{name}.parquet", rows * 4 // 5, int(classes or 0))
        for name, rows, classes in manifest.select("name", "rows", "classes").rows()
    ]
