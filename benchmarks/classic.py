"""C4.5, CHAID and ten-fold pruning beside Weka's J48, the CHAID package and rpart, on real tables from 10,000 rows.

Needs Debian's weka and r-cran-rpart, and a JDK. Only a peer's training is timed, at its best of three runs.
Our time includes encoding the frame.
"""

import argparse
import subprocess
import tempfile
import warnings
from pathlib import Path

import polars as pl

import boxwood as bw
from benchmarks.cases import real_tables
from benchmarks.timing import best_time, duration, geometric_mean, markdown

WEKA_JAR = "/usr/share/java/weka.jar"
J48 = """
public class Time {
    public static void main(String[] paths) throws Exception {
        var rows = new weka.core.Instances(new java.io.BufferedReader(new java.io.FileReader(paths[0])));
        rows.setClassIndex(rows.numAttributes() - 1);
        double best = 1e9, spent = 0;
        for (int run = 0; run < 3 && spent < 10; run++) {
            long start = System.nanoTime();
            new weka.classifiers.trees.J48().buildClassifier(rows);
            double seconds = (System.nanoTime() - start) / 1e9;
            best = Math.min(best, seconds);
            spent += seconds;
        }
        System.out.println(best);
    }
}
"""
RPART = """
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "?")
grow <- function() rpart::rpart(target ~ ., rows, cp = 0, xval = 10, maxcompete = 0, maxsurrogate = 0)
times <- c()
while (length(times) < 3 && sum(times) < 10)
    times <- c(times, system.time(grow())[3])
cat(min(times))
"""
MOST_SECONDS = 40


def seconds_printed_by(*command):
    try:
        return float(subprocess.run(command, capture_output=True, text=True, check=True, timeout=MOST_SECONDS).stdout)
    except subprocess.TimeoutExpired:
        return None


def plainly_spelled(table, classifies):
    """With names and categories that need no quoting."""
    X, y = table.drop("target"), table["target"].cast(str) if classifies else table["target"]
    columns = [column.alias(f"x{number}") for number, column in enumerate(X)] + [y]
    return pl.DataFrame(
        [
            column if column.dtype.is_numeric() else ("v" + column.cast(str).rank("dense").cast(str)).alias(column.name)
            for column in columns
        ]
    )


def against_j48(table, classifies, folder):
    if not classifies:
        return None
    kinds = [
        "numeric" if column.dtype.is_numeric() else f"{{{','.join(column.drop_nulls().unique())}}}" for column in table
    ]
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(table.columns, kinds, strict=True))
    (folder / "rows.arff").write_text(
        f"@relation r\n{header}@data\n{table.write_csv(include_header=False, null_value='?')}"
    )
    (folder / "Time.java").write_text(J48)
    theirs = seconds_printed_by("java", "-Xmx8g", "-cp", WEKA_JAR, folder / "Time.java", folder / "rows.arff")
    return bw.C45Classifier(), table, theirs


def against_rpart(table, classifies, folder):
    """rpart's default stopping rules, and none of its surrogate or competitor splits."""
    table.write_csv(folder / "rows.csv", null_value="?")
    (folder / "time.R").write_text(RPART)
    estimator = bw.DecisionTreeClassifier if classifies else bw.DecisionTreeRegressor
    ours = estimator(pruning="cost_complexity", min_samples_split=20, min_samples_leaf=7, max_depth=30)
    return ours, table, seconds_printed_by("Rscript", folder / "time.R", folder / "rows.csv")


def against_chaid(table, classifies, folder):
    """The package does not bin, so both get numbers as deciles. It is too slow for columns of over 50 levels."""
    import CHAID

    def deciles(name):
        return (pl.col(name).rank("min") * 10 // (len(table) + 1)).fill_null(-1).cast(int)

    X = table.drop("target")
    kinds = {column.name: "ordinal" if column.dtype.is_numeric() else "nominal" for column in X}
    kinds = {name: kind for name, kind in kinds.items() if kind == "ordinal" or X[name].n_unique() <= 50}
    table = table.select(
        *(deciles(name) if kind == "ordinal" else pl.col(name).fill_null("none") for name, kind in kinds.items()),
        "target",
    )
    frame = table.to_pandas().astype({name: object for name, kind in kinds.items() if kind == "nominal"})
    options = {"max_depth": 3, "min_parent_node_size": 100, "min_child_node_size": 50}
    options["dep_variable_type"] = "categorical" if classifies else "continuous"
    theirs = best_time(lambda: CHAID.Tree.from_pandas_df(frame, kinds, "target", **options).build_tree(), 0)
    estimator = bw.CHAIDClassifier if classifies else bw.CHAIDRegressor
    return estimator(bonferroni=False, max_depth=3, min_samples_split=100, min_samples_leaf=50), table, theirs


def main():
    warnings.simplefilter("ignore")
    contests = {"C4.5 × J48": against_j48, "CHAID × CHAID package": against_chaid, "pruning × rpart": against_rpart}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="contests whose names contain this")
    only = parser.parse_args().only
    contests = {name: contest for name, contest in contests.items() if only in name}
    lines, ratios = [], {name: [] for name in contests}
    for case in real_tables():
        if len(whole := pl.read_parquet(case.path)) < 10_000:
            continue
        lines.append({"table": f"{case.path.stem} ({len(whole):,})"} | dict.fromkeys(contests, ""))
        for name, contest in contests.items():
            with tempfile.TemporaryDirectory() as folder:
                entry = contest(plainly_spelled(whole, case.classes > 0), case.classes > 0, Path(folder))
            if entry is not None:
                model, table, theirs = entry
                X, y = table.drop("target"), table["target"]
                model.fit(X, y)  # compiles
                ours = best_time(lambda: model.fit(X, y), 0.5)  # noqa: B023
                ratios[name] += [theirs / ours] if theirs else []
                lines[-1][name] = (
                    f"{theirs / ours:.1f} ({duration(ours)})"
                    if theirs
                    else f"peer over {MOST_SECONDS} s ({duration(ours)})"
                )
    lines.append(
        {"table": "**geometric mean**"} | {name: f"{geometric_mean(found):.1f}" for name, found in ratios.items()}
    )
    print(markdown(lines))


if __name__ == "__main__":
    main()
