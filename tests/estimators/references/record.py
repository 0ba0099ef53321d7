"""Generate the tables in this folder, and record in trees.json the trees that other programs grow on them.

    apt-get install weka r-cran-rpart
    python -m venv /tmp/peers && /tmp/peers/bin/pip install CHAID
    /tmp/peers/bin/python tests/estimators/references/record.py

Boxwood takes no part. A leaf's conditions are [column, operator, value], root first. Categories and classes are
declared in sorted order, which is how the peers break ties. Each peer gets the tables on which it defines the same
algorithm: Id3 and CHAID those of categories alone, and only J48 those with gaps (rpart uses surrogate splits there).
"""

import importlib.metadata
import json
import re
import subprocess
import tempfile
from pathlib import Path

import CHAID
import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent
WEKA = ["java", "-cp", "/usr/share/java/weka.jar"]

# A table's seed is its position here. `levels` has one entry for each column of categories; no classes is regression.
TABLES = {
    "nominal": {"rows": 600, "levels": [2, 3, 3, 4, 5], "classes": 2},
    "nominal_classes": {"rows": 800, "levels": [2, 3, 4, 4, 6], "classes": 4},
    "nominal_gaps": {"rows": 400, "levels": [2, 3, 3, 4, 5], "classes": 3, "gaps": 0.08},
    "numeric": {"rows": 300, "numbers": 4, "classes": 2},
    "numeric_classes": {"rows": 400, "numbers": 4, "classes": 5},
    "mixed": {"rows": 400, "numbers": 3, "levels": [2, 4, 7], "classes": 3},
    "mixed_gaps": {"rows": 400, "numbers": 3, "levels": [2, 4, 7], "classes": 2, "gaps": 0.08},
    "many_categories": {"rows": 600, "levels": [3, 4, 15, 24], "classes": 2},
    "regression_numeric": {"rows": 300, "numbers": 4},
    "regression_mixed": {"rows": 400, "numbers": 3, "levels": [2, 4, 7]},
    "regression_many_categories": {"rows": 500, "numbers": 2, "levels": [4, 15, 24]},
}


def generate(seed, rows, numbers=0, levels=(), classes=0, gaps=0.0):
    """Every column has an effect on the target, the first two interact, and there is noise."""
    rng = np.random.default_rng(seed)
    columns, effects = {}, []
    for index in range(numbers):
        values = rng.normal(size=rows).round(2)
        columns[f"number_{index}"] = values
        effects.append(values * rng.normal())
    for index, count in enumerate(levels):
        codes = rng.integers(0, count, rows)
        columns[f"category_{index}"] = [chr(ord("a") + code) for code in codes]
        effects.append(rng.normal(size=count)[codes])
    score = sum(effects) + effects[0] * effects[1] + rng.normal(scale=0.5, size=rows)
    table = pd.DataFrame(columns).mask(rng.random((rows, len(columns))) < gaps)
    if not classes:
        return table.assign(target=score.round(3))
    edges = np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1])
    return table.assign(target=[f"class_{label}" for label in np.digitize(score, edges)])


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def as_arff(table):
    lines = ["@relation table"]
    for name, column in table.items():
        kind = "numeric" if column.dtype == float else "{" + ",".join(sorted(column.dropna().unique())) + "}"
        lines.append(f"@attribute {name} {kind}")
    return "\n".join([*lines, "@data", table.to_csv(header=False, index=False, na_rep="?")])


def weka_tree(table, learner, *options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.arff")
        path.write_text(as_arff(table))
        printed = output_of(*WEKA, f"weka.classifiers.trees.{learner}", *options, "-t", path, "-no-cv")
    leaves, conditions = [], []
    branch = re.compile(r"^((?:\| +)*)(\w+) (=|<=|>) ([-\w.]+)(?:: (\w+)(?: \(([\d.]+).*)?)?$", re.MULTILINE)
    for indent, column, operator, value, prediction, weight in branch.findall(printed):
        condition = [column, "==", value] if operator == "=" else [column, operator, float(value)]
        conditions = [*conditions[: indent.count("|")], condition]
        if not prediction:
            continue
        if not weight:  # Id3 prints no counts
            weight = np.all([table[name] == level for name, _, level in conditions], axis=0).sum()
        if float(weight) > 0:
            leaves.append({"conditions": conditions, "prediction": prediction, "weight": float(weight)})
    correct = float(re.search(r"Correctly Classified Instances +([\d.]+)", printed)[1])
    return {
        "root_column": conditions[0][0],
        "nonempty_leaves": len(leaves),
        "train_accuracy": correct / len(table),
        "leaf_list": leaves,
    }


RPART = """
table <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
fit <- rpart::rpart(target ~ ., table, minsplit = 20, minbucket = 7, cp = 0.01, maxdepth = 30, xval = 0)
cat(rownames(fit$frame)[fit$where], "\\n")
cat(paste0(rownames(fit$frame), "=", fit$frame$var)[fit$frame$var != "<leaf>"])
"""


def rpart_tree(path):
    """The root is node 1, and node n has children 2n and 2n + 1."""
    leaves, splits = output_of("Rscript", "-e", RPART, path).splitlines()
    return {
        "leaf_of_row": [int(node) for node in leaves.split()],
        "column_of_node": dict(split.split("=") for split in splits.split()),
    }


def chaid_tree(table):
    columns = dict.fromkeys(table.columns[:-1], "nominal")
    limits = {"max_depth": 3, "min_parent_node_size": 100, "min_child_node_size": 50}
    nodes = CHAID.Tree.from_pandas_df(table, columns, "target", alpha_merge=0.05, **limits).tree_store

    def conditions_of(node):
        if node.parent is None:
            return []
        parent = nodes[node.parent]
        return [*conditions_of(parent), [parent.split.column, "in", sorted(node.choices)]]

    def leaf(node):
        counts = {label: int(count) for label, count in sorted(node.members.items()) if count}
        return {"conditions": conditions_of(node), "prediction": max(counts, key=counts.get), "class_counts": counts}

    root = nodes[0].split
    return {
        "root_groups": [sorted(group) for group in root.split_groups],
        "root_chi_square": float(root.score),
        "root_dof": int(root.dof),
        "root_p_value": float(root.p),
        "leaf_list": [leaf(node) for node in nodes if node.is_terminal],
    }


def main():
    trees = {}
    for seed, (name, shape) in enumerate(TABLES.items()):
        table, path = generate(seed, **shape), FOLDER / f"{name}.csv"
        table.to_csv(path, index=False)
        if "classes" in shape:
            trees[f"weka_j48/{name}"] = weka_tree(table, "J48", "-C", "0.25", "-M", "2")
            trees[f"weka_j48_unpruned/{name}"] = weka_tree(table, "J48", "-U", "-M", "2")
        if "gaps" not in shape:
            trees[f"rpart/{name}"] = rpart_tree(path)
        if "gaps" not in shape and "numbers" not in shape:
            trees[f"weka_id3/{name}"] = weka_tree(table, "Id3")
            trees[f"chaid/{name}"] = chaid_tree(table)
    trees["versions"] = {
        "weka": output_of(*WEKA, "weka.core.Version").split()[0],
        "rpart": output_of("Rscript", "-e", 'cat(format(packageVersion("rpart")))'),
        "chaid": importlib.metadata.version("CHAID"),
    }
    lines = [f"{json.dumps(key)}:{json.dumps(tree, separators=(',', ':'))}" for key, tree in sorted(trees.items())]
    (FOLDER / "trees.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
