"""Record the trees of a few hundred small fits, and check later that a change to the engine has altered no bit of them.

    python -m benchmarks.freeze record DIR
    python -m benchmarks.freeze check DIR [--only PATTERN]

A case is named grower/variant/target/table/options. PATTERN is a regular expression that is matched at the start of
the name, so `--only forest/binned` compiles only that grower's kernels. Every case is fitted on one thread and on two.
"""

import argparse
import dataclasses
import functools
import json
import os
import re
import statistics
import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl
from scipy import sparse

import boxwood as bw

# The first fit also loads kernels, so the one-thread fit is repeated and the faster time is kept.
THREADS = (1, 2, 1)
REAL_ROWS = 600
REAL_CLASSIFICATION = ["adult", "credit_g", "hypothyroid", "letter", "soybean", "titanic"]
REAL_REGRESSION = ["abalone", "ames", "auto_mpg", "diamonds"]


def numeric_table(rng, rows, columns):
    X = rng.normal(size=(rows, columns))
    X[:, 2] = X[:, 2].round()  # few values, so many ties
    return X, X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3])


def table_with_gaps(rng, rows, columns):
    X, signal = numeric_table(rng, rows, columns)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, signal + np.isnan(X[:, 4])


def mixed_table(rng, rows, levels):
    X, signal = table_with_gaps(rng, rows, 5)
    columns = {f"x{column}": X[:, column] for column in range(5)}
    for name, count in (("kind", 3), ("group", levels)):
        codes = rng.integers(0, count, rows)
        signal = signal + rng.normal(size=count)[codes]
        columns[name] = pl.Series([f"c{code}" for code in codes]).scatter(rng.choice(rows, rows // 20), None)
    sizes = ["small", "medium", "large"]
    columns["size"] = pl.Series(rng.choice(sizes, rows)).cast(pl.Enum(sizes))
    columns["flag"] = rng.random(rows) < 0.4
    return pl.DataFrame(columns), signal + columns["flag"]


def sparse_table(rng, rows, columns):
    X, _ = numeric_table(rng, rows, columns)
    X[rng.random(X.shape) < 0.85] = 0
    return sparse.csr_matrix(X), 2 * X[:, :8].sum(axis=1)


# The large and wide tables are past the sizes at which the growers use threads, bins and shortcuts.
GENERATED = {
    "numeric": lambda rng: numeric_table(rng, 500, 6),
    "gaps": lambda rng: table_with_gaps(rng, 500, 6),
    "few_categories": lambda rng: mixed_table(rng, 600, 7),
    "many_categories": lambda rng: mixed_table(rng, 1200, 80),
    "sparse": lambda rng: sparse_table(rng, 600, 30),
    "wide": lambda rng: numeric_table(rng, 500, 130),
    "large": lambda rng: mixed_table(rng, 9000, 20),
    "large_sparse": lambda rng: sparse_table(rng, 4000, 120),
}
SMALL = ["numeric", "gaps", "few_categories", "many_categories"]
CLASS_COUNTS = {"binary": 2, "classes": 4, "many_classes": 15}


@functools.cache
def load(table, target):
    """X and y. `target` is a key of CLASS_COUNTS, "amount", "count", "two_labels" or "two_amounts"."""
    rng = np.random.default_rng(0)
    if table not in GENERATED:
        whole = pl.read_parquet(Path(os.environ["BOXWOOD_DATA"], "tables", f"{table}.parquet"))
        sample = whole[rng.permutation(len(whole))[:REAL_ROWS]]
        return sample.drop("target"), sample["target"].to_numpy()
    X, signal = GENERATED[table](rng)
    first, second = signal + rng.normal(scale=0.5, size=(2, len(signal)))

    def labels(values, count):
        return np.digitize(values, np.quantile(values, np.linspace(0, 1, count + 1)[1:-1] ** 0.8))

    if target in CLASS_COUNTS:
        return X, labels(first, CLASS_COUNTS[target])
    targets = {
        "amount": first,
        "count": np.abs(first).round(),
        "two_labels": np.column_stack((labels(first, 2), labels(second, 3))),
        "two_amounts": np.column_stack((first, second**2)),
    }
    return X, targets[target]


@dataclasses.dataclass(frozen=True)
class Case:
    grower: str
    family: str  # the estimator's name, without "Classifier" or "Regressor"
    table: str
    target: str
    options: dict  # the estimator's parameters, and "weights" and "rows_per_task"
    defaults: dict  # parameters that the name leaves out

    @property
    def name(self):
        options = ",".join(f"{key}={value}" for key, value in self.options.items())
        return "/".join((self.grower, self.target, self.table, options or "defaults")).replace(" ", "")

    def fit(self, threads):
        """The fitted model, and the CPU seconds of the fit."""
        X, y = load(self.table, self.target)
        options = self.defaults | self.options
        weights = sample_weights(options.pop("weights", None), len(y))
        rows_per_task = options.pop("rows_per_task", None)
        is_regression = self.target in ("amount", "count", "two_amounts")
        model = getattr(bw, self.family + ("Regressor" if is_regression else "Classifier"))(n_jobs=threads, **options)
        if "random_state" in model.get_params():
            model.set_params(random_state=0)
        start = time.process_time()
        if rows_per_task:
            fit_on_dask(model, X, y, weights, rows_per_task)
        else:
            model.fit(X, y, sample_weight=weights)
        return model, time.process_time() - start


def sample_weights(kind, rows):
    rng = np.random.default_rng(1)
    return {None: None, "whole": rng.integers(0, 4, rows), "fractional": rng.lognormal(size=rows)}[kind]


def fit_on_dask(model, X, y, weights, rows_per_task):
    import dask
    import dask.dataframe as dd

    frame = pl.DataFrame(X).to_pandas()
    columns = list(frame.columns)
    with dask.config.set({"scheduler": "synchronous", "boxwood.rows-per-task": rows_per_task}):
        lazy = dd.from_pandas(frame.assign(target=y, row_weight=weights), npartitions=2)
        model.fit(lazy[columns], lazy["target"], None if weights is None else lazy["row_weight"])


def grid(grower, family, tables, targets, options=({},), **defaults):
    return [
        Case(grower=grower, family=family, table=table, target=target, options=chosen, defaults=defaults)
        for target in targets
        for table in tables
        for chosen in options
    ]


def each(**choices):
    """One set of options for each value of each parameter."""
    return [{name: value} for name, values in choices.items() for value in values]


BOTH = ["classes", "amount"]
WEIGHTS = each(weights=["whole", "fractional"])
CLASS_WEIGHTS = each(class_weight=["balanced"], costs=[[[0, 1], [5, 0]]])
MONOTONE = each(monotonic_cst=[[1, 0, 0, -1, 0, 0]])
OBLIQUE = each(splits=["linear", "quadratic"])
REGRESSION_PRUNING = [
    *each(pruning=["cost_complexity", "reduced_error"]),
    {"pruning": "cost_complexity", "pruning_rule": "one_se"},
]
PRUNING = [*REGRESSION_PRUNING, {"pruning": "pessimistic"}]


def cart_cases():
    def cart(variant, *arguments, **defaults):
        return grid(f"cart/{variant}", "DecisionTree", *arguments, **defaults)

    criteria = dict.fromkeys(["gini", "entropy", "chi_square"], "classes")
    criteria |= {"squared_error": "amount", "absolute_error": "amount", "poisson": "count"}
    for criterion, target in criteria.items():
        yield from cart(criterion, SMALL, [target], criterion=criterion)
        yield from cart(criterion, ["few_categories"], [target], WEIGHTS, criterion=criterion)
    yield from cart("aliases", ["numeric"], ["classes"], each(criterion=["log_loss"]))
    yield from cart("aliases", ["numeric"], ["amount"], each(criterion=["friedman_mse"]))
    yield from cart("gini", SMALL, ["binary", "many_classes"])
    yield from cart("gini", ["gaps", "few_categories"], ["binary"], CLASS_WEIGHTS)
    yield from cart("large", ["large", "wide"], BOTH)
    yield from cart("sparse", ["sparse"], BOTH, [{}, *WEIGHTS, *each(max_features=[5], max_bins=[8])])
    yield from cart("sparse", ["large_sparse"], ["binary"], max_depth=12)
    yield from cart("monotone", ["numeric", "gaps"], ["binary", "amount"], MONOTONE)
    yield from cart("outputs", ["gaps", "few_categories"], ["two_labels", "two_amounts"])
    limits = each(max_depth=[3], min_samples_leaf=[9], min_samples_split=[40], min_impurity_decrease=[0.004])
    yield from cart("limits", ["few_categories"], BOTH, limits + each(min_weight_fraction_leaf=[0.03]))
    yield from cart("max_features", ["few_categories", "wide"], BOTH, each(max_features=[2, 0.5]))
    yield from cart("random", ["gaps", "few_categories", "sparse"], BOTH, splitter="random")
    yield from cart("best_first", ["gaps", "many_categories", "large"], BOTH, max_leaf_nodes=20)
    yield from cart("max_bins", ["gaps", "few_categories"], BOTH, each(max_bins=[6, 256]))
    yield from cart("oblique", ["numeric", "few_categories"], ["binary", *BOTH], OBLIQUE, max_depth=3)
    yield from cart("pruning", ["few_categories"], ["classes"], PRUNING + each(ccp_alpha=[0.01]), cv=3)
    yield from cart("pruning", ["few_categories"], ["amount"], REGRESSION_PRUNING + each(ccp_alpha=[0.01]), cv=3)


def forest_cases():
    def forest(variant, *arguments, **defaults):
        return grid(f"forest/{variant}", "RandomForest", *arguments, n_estimators=3, **defaults)

    options = each(bootstrap=[False], max_samples=[0.5], max_bins=[8], min_samples_leaf=[5], ccp_alpha=[0.01])
    yield from forest("binned", [*SMALL, "wide", "large"], BOTH)
    yield from forest("binned", ["few_categories"], BOTH, options + WEIGHTS + each(splitter=["random"]))
    yield from forest("binned", ["many_categories"], ["binary", "many_classes"], [{}, {"criterion": "entropy"}])
    yield from forest("binned", ["gaps"], ["binary"], CLASS_WEIGHTS + each(class_weight=["balanced_subsample"]))
    yield from forest("sparse", ["sparse"], BOTH, [{}, *WEIGHTS])
    yield from forest("sparse", ["large_sparse"], ["binary"])
    yield from forest("criteria", ["few_categories"], ["classes"], each(criterion=["chi_square"]))
    yield from forest("criteria", ["few_categories"], ["count"], each(criterion=["poisson", "absolute_error"]))
    yield from forest("monotone", ["gaps"], ["binary", "amount"], MONOTONE)
    yield from forest("outputs", ["gaps"], ["two_labels", "two_amounts"])
    yield from forest("exact", ["gaps", "few_categories", "sparse"], BOTH, max_bins=None)
    yield from forest("oblique", ["numeric", "few_categories"], BOTH, OBLIQUE)
    yield from forest("leaf_limit", ["gaps", "few_categories"], BOTH, max_leaf_nodes=12)


def compact_cases():
    def compact(variant, *arguments, **defaults):
        return grid(f"compact/{variant}", "CompactTree", *arguments, **defaults)

    options = WEIGHTS + each(max_depth=[3], min_samples_leaf=[30], effort=[0, 2])
    yield from compact("fixed", SMALL, BOTH, each(max_leaf_nodes=[4, 12]))
    yield from compact("fixed", ["few_categories"], BOTH, options, max_leaf_nodes=6)
    yield from compact("fixed", ["gaps"], ["binary"], CLASS_WEIGHTS + each(criterion=["entropy"]), max_leaf_nodes=6)
    yield from compact("fixed", ["gaps"], ["binary", "amount"], MONOTONE, max_leaf_nodes=6)
    yield from compact("fixed", ["many_categories"], ["many_classes"], max_leaf_nodes=20)
    yield from compact("fixed", ["large"], ["binary"], max_leaf_nodes=6)
    yield from compact("auto", ["gaps", "few_categories"], ["binary", "amount"], cv=3)
    yield from compact("oblique", ["numeric", "few_categories"], ["binary", "amount"], OBLIQUE, max_leaf_nodes=4)
    yield from compact("sparse", ["sparse"], BOTH, max_leaf_nodes=6)


def random_search_cases():
    search = functools.partial(grid, "random_search", "RandomSearchTree", n_trees=8)
    yield from search(["gaps", "few_categories", "sparse"], BOTH)
    yield from search(["few_categories"], BOTH, WEIGHTS + each(pruning=["reduced_error"]))


def multiway_cases():
    own_options = {
        "ID3": each(max_bins=[3], min_weight_fraction_leaf=[0.02]),
        "C45": each(pruning=[None], subtree_raising=[False], confidence=[0.05], min_cases=[10]),
        "CHAID": each(exhaustive=[True], bonferroni=[False], alpha_merge=[0.3], min_samples_leaf=[25]),
    }
    for family, options in own_options.items():
        multiway = functools.partial(grid, family.lower(), family, cv=3)
        yield from multiway(SMALL, ["binary", "many_classes"])
        yield from multiway(["large"], ["classes"], max_depth=4)
        yield from multiway(["few_categories"], ["classes"], options + WEIGHTS + PRUNING)
        yield from multiway(["few_categories"], ["binary"], CLASS_WEIGHTS)
    yield from grid("chaid", "CHAID", SMALL, ["amount"])
    yield from grid("chaid", "CHAID", ["few_categories"], ["amount"], own_options["CHAID"] + WEIGHTS)


def dask_cases():
    tree = functools.partial(grid, "dask/tree", "DecisionTree", rows_per_task=150, max_depth=4)
    yield from tree(["gaps", "many_categories"], BOTH)
    yield from tree(["few_categories"], ["classes"], each(criterion=["entropy", "chi_square"], max_features=[3]))
    yield from tree(["few_categories"], ["count"], each(criterion=["poisson"], weights=["fractional"]))
    yield from tree(["gaps"], ["binary"], CLASS_WEIGHTS + MONOTONE + each(max_leaf_nodes=[6], max_bins=[8]))
    yield from tree(["gaps"], ["binary"], each(pruning=["cost_complexity"]), cv=2)
    yield from grid("dask/forest", "RandomForest", ["gaps"], BOTH, rows_per_task=150, max_depth=4, n_estimators=2)


def real_cases():
    for tables, target in ((REAL_CLASSIFICATION, "classes"), (REAL_REGRESSION, "amount")):
        yield from grid("cart/real", "DecisionTree", tables, [target])
        yield from grid("forest/real", "RandomForest", tables, [target], n_estimators=3)
        yield from grid("compact/real", "CompactTree", tables, [target], max_leaf_nodes=8)
        yield from grid("random_search/real", "RandomSearchTree", tables[:2], [target], n_trees=8)
        yield from grid("chaid/real", "CHAID", tables, [target])
        yield from grid("dask/real", "DecisionTree", tables[:1], [target], rows_per_task=150, max_depth=4)
    yield from grid("id3/real", "ID3", REAL_CLASSIFICATION, ["classes"])
    yield from grid("c45/real", "C45", REAL_CLASSIFICATION, ["classes"])


def all_cases():
    groups = [cart_cases, forest_cases, compact_cases, random_search_cases, multiway_cases, dask_cases]
    if os.environ.get("BOXWOOD_DATA"):
        groups.append(real_cases)
    return [case for group in groups for case in group()]


def arrays_of(model):
    """Every field of every tree, by a name such as "tree0.levels.code"."""
    members = getattr(model, "estimators_", [model])
    return dict(pair for index, member in enumerate(members) for pair in flatten(f"tree{index}", member.tree_))


def flatten(name, value):
    if dataclasses.is_dataclass(value):
        # The schema describes the table, and no grower makes it.
        fields = [field.name for field in dataclasses.fields(value) if field.name != "schema"]
    else:
        fields = getattr(value, "_fields", [])
    for field in fields:
        yield from flatten(f"{name}.{field}", getattr(value, field))
    if not fields and value is not None:
        yield name, np.asarray(value)


def first_difference(expected, found):
    """A description, or None if all arrays have the same types, shapes and bits."""
    for name in expected | found:
        if name not in expected or name not in found:
            return f"{name} is {'new' if name in found else 'gone'}"
        old, new = expected[name], found[name]
        if (old.dtype, old.shape) != (new.dtype, new.shape):
            return f"{name} was {old.dtype}{list(old.shape)} and is {new.dtype}{list(new.shape)}"
        if old.tobytes() != new.tobytes():
            differs = np.frombuffer(old.tobytes(), np.uint8) != np.frombuffer(new.tobytes(), np.uint8)
            index = differs.argmax() // old.itemsize
            return f"{name}[{index}] was {old.flat[index].item()!r} and is {new.flat[index].item()!r}"
    return None


def run_case(case, path, is_recording):
    """What differs from the file at `path`, if anything, and the CPU seconds by number of threads."""
    expected, seconds = None, {}
    if not is_recording:
        with np.load(path) as stored:
            expected = dict(stored)
    for threads in THREADS:
        model, elapsed = case.fit(threads)
        seconds[str(threads)] = min(elapsed, seconds.get(str(threads), elapsed))
        found = arrays_of(model)
        if expected is None:
            expected = found
            np.savez(path, allow_pickle=False, **found)
        if difference := first_difference(expected, found):
            return f"with n_jobs={threads}, {difference}", seconds
    return None, seconds


def print_time_ratios(recorded, measured):
    ratios = defaultdict(list)
    for name, seconds in measured.items():
        # A coarse clock can read zero for a small fit.
        pairs = [(now, recorded[name][threads]) for threads, now in seconds.items()]
        ratios[name.partition("/")[0]] += [now / before for now, before in pairs if now and before]
    for grower, values in ratios.items():
        if values:
            print(f"{grower}: CPU time is {statistics.geometric_mean(values):.2f} of that recorded (geometric mean)")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--only", type=re.compile, default="", metavar="PATTERN")
    options = parser.parse_args(arguments)
    is_recording = options.action == "record"
    index = options.folder / "seconds.json"
    recorded = json.loads(index.read_text()) if index.exists() else {}
    cases = {case.name: case for case in all_cases() if options.only.match(case.name)}
    if not cases:
        parser.error("no case matches --only")
    if is_recording:
        options.folder.mkdir(parents=True, exist_ok=True)
    elif not recorded:
        parser.error(f"nothing is recorded in {options.folder}")

    measured, failures = {}, 0
    names = cases if is_recording else dict.fromkeys([*cases, *filter(options.only.match, recorded)])
    for name in names:
        if name not in cases:
            problem = "recorded, but not among today's cases (is BOXWOOD_DATA set?)"
        elif not is_recording and name not in recorded:
            problem = "not recorded"
        else:
            try:
                with warnings.catch_warnings(action="ignore", category=bw.BoxwoodWarning):
                    path = options.folder / f"{quote(name, safe='=,')}.npz"
                    problem, seconds = run_case(cases[name], path, is_recording)
            except Exception as error:  # one broken grower must not hide the others' results
                problem = f"{type(error).__name__}: {error}"
        if problem:
            failures += 1
            print(f"{name}: {problem}", flush=True)
        else:
            measured[name] = seconds

    if is_recording:
        index.write_text(json.dumps(recorded | measured, indent=1))
    else:
        print_time_ratios(recorded, measured)
    print(f"{len(measured)} cases {'recorded' if is_recording else 'unchanged'}, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
