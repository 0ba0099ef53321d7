"""`boxwood compare`"""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from boxwood.cli.choosing import check_column_choices
from boxwood.cli.console import announcing_compilation, progress
from boxwood.cli.options import AsJson, Data, Ignore, Keep, Target, TaskChoice, reads_a_file
from boxwood.cli.preparing import Task, fewest_in_leaf, read_problem
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError

# By default, a large table is sampled down to these limits.
MOST_ROWS = 20_000
MOST_CELLS = 1_000_000
FEWEST_SAMPLED = 2_000


@reads_a_file
def compare(
    data: Data,
    options: ReadOptions,
    target: Target,
    task: TaskChoice = None,
    rows: Annotated[
        int | None,
        typer.Option(min=10, metavar="N", help=f"Use a sample of this many rows. [default: up to {MOST_ROWS:,}]"),
    ] = None,
    ignore: Ignore = None,
    keep: Keep = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate every learner, and say what a readable tree gives up."""
    import numpy as np

    from boxwood.estimators.comparison import models_to_compare, score_model
    from boxwood.estimators.validation import folds_to_score
    from boxwood.exports.comparison_table import describe_comparison

    check_column_choices(target, ignore or [], keep or [])
    X, y, task, left_out, *_ = read_problem(data, target, task, ignore or [], keep or [], options)
    n_given = len(X)
    default_rows = max(FEWEST_SAMPLED, min(MOST_ROWS, MOST_CELLS // X.width))
    n_used = min(n_given, rows or default_rows)
    if n_used < n_given:
        chosen = np.sort(np.random.RandomState(0).permutation(n_given)[:n_used])
        X = X[chosen]
        y = y[chosen]
    models = models_to_compare(task == Task.CLASSIFICATION, fewest_in_leaf(n_used))
    with announcing_compilation(), progress("Comparing", len(models) * folds_to_score(n_used)) as step:
        results = [found for name, model in models.items() if (found := score_model(name, model, X, y, step))]
    if not results:
        raise BoxwoodError(f"{data} has one row, which is too few to hold any out.")
    results.sort(key=lambda result: (-result.score.value, result.leaves or n_used))
    if as_json:
        facts = {"task": task, "target": y.name, "rows": n_given, "rows_used": n_used, "left_out": left_out}
        print(json.dumps({**facts, "models": [asdict(result) for result in results]}, indent=2))
        return
    if n_used < n_given:
        print(f"This is a random sample of {n_used:,} of the {n_given:,} rows. To use more, add --rows N.")
    print(describe_comparison(results), end="")
