import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import boxwood as bw

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "boxwood", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "sklearn", "scipy", "polars", "pandas"}


def test_fit_show_and_predict(run):
    fitted = run("fit", PENGUINS, "--target", "species", "--out", "m.boxwood")
    assert fitted.status == 0
    assert "Task: classification" in fitted.err
    assert "Accuracy by 5-fold cross-validation: 9" in fitted.out
    assert "Baseline (always the commonest class): 44.2%" in fitted.out
    assert fitted.out.startswith(run("show", "m.boxwood").out)
    rows = run("predict", "m.boxwood", PENGUINS).rows
    assert [row.pop("prediction") for row in rows] == bw.load("m.boxwood").predict(bw.read_table(PENGUINS)).tolist()
    assert rows == list(csv.DictReader(PENGUINS.read_text().splitlines()))
    run("predict", "m.boxwood", PENGUINS, "--out", "out.parquet")
    assert pl.read_parquet("out.parquet").shape == (344, 9)


def test_regression_drops_rows_without_a_target_and_says_so(run):
    result = run(
        "fit",
        PENGUINS,
        "--target",
        "body_mass_g",
        "--leaves",
        3,
        "--ignore",
        "sex",
        "--set",
        "criterion=poisson",
        "--json",
    )
    facts = json.loads(result.out)
    assert "Dropped 2 rows" in result.err
    assert (facts["task"], facts["rows"], facts["leaves"], "sex" in facts["columns"]) == ("regression", 342, 3, False)
    assert facts["score"]["baseline"] < 0 < 0.6 < facts["score"]["value"] < 0.9


def test_the_score_is_held_out(run):
    rng = np.random.default_rng(0)
    pl.DataFrame({"x": rng.normal(size=400), "y": rng.integers(0, 2, 400)}).write_csv("noise.csv")
    result = run("fit", "noise.csv", "--target", "y", "--leaves", 400, "--set", "min_samples_leaf=1", "--json")
    assert json.loads(result.out)["score"]["value"] < 0.6


def test_id_columns_are_left_out_unless_kept(run):
    rng = np.random.default_rng(0)
    signal = np.sort(rng.normal(size=60))
    ids = {
        "n": range(60),
        "customer": [f"C{n:04}" for n in range(60)],
        "account_no": rng.choice(10**6, 60, replace=False),
    }
    pl.DataFrame({**ids, "income": (signal * 1e5).astype(int), "y": signal > 0}).write_csv("ids.csv")
    result = run("fit", "ids.csv", "--target", "y", "--json")
    assert json.loads(result.out)["columns"] == ["income"]
    assert "Left out as ID-like: n (a row number), customer" in result.err
    assert json.loads(run("fit", "ids.csv", "--target", "y", "--keep", "n", "--json").out)["columns"] == ["n", "income"]


def test_predict_reads_text_as_training_did_and_writes_no_formula(run):
    Path("train.csv").write_text("code,x,y\n" + "1,0,=cmd\nA,0,b\nNA,0,c\n" * 3)
    run("fit", "train.csv", "--target", "y", "--out", "m")
    Path("new.csv").write_text("@note,x,code\n+SUM(A1),-1.5,1\n-,,NA\n")
    assert run("predict", "m", "new.csv").out == "'@note,x,code,prediction\n'+SUM(A1),-1.5,1,'=cmd\n-,,NA,c\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "absent.csv", "--target", "y"], "absent.csv: No such file"),
        (["fit", "empty.csv", "--target", "y"], "empty.csv is empty"),
        (["fit", PENGUINS, "--target", "Specie"], "Did you mean 'species'?"),
        (["fit", PENGUINS, "--target", "species", "--set", "max_dept=3"], "Did you mean 'max_depth'?"),
        (["fit", PENGUINS, "--target", "species", "--set", "max_depth=-1"], "'max_depth' parameter"),
        (["fit", PENGUINS, "--target", "species", "--task", "regression"], "must be numbers"),
        (["fit", PENGUINS, "--target", "species", "--out", "no/folder"], "Cannot write"),
        (["predict", "m", "other.csv"], "other.csv has no column 'a'"),
        (["predict", "m", "other.csv", "--out", "other.csv"], "would overwrite"),
        (["predict", "m", "words.csv"], "words.csv: Column 'a' holds numbers, but also 'few' in data row 1"),
        (["fit", "other.csv", "--target", "b"], "no column besides 'b'"),
        (["show", "other.csv"], "not a Boxwood model"),
        (["export", "m", "--to", "python", "--probabilities"], "apply to sql"),
        (["export", "m", "--to", "svg", "--sep", ";"], "need --data"),
    ],
)
def test_a_mistake_gives_one_message(run, arguments, cause):
    Path("empty.csv").touch()
    Path("other.csv").write_text("b\n1\n")
    Path("words.csv").write_text("a\nfew\n")
    bw.save(bw.DecisionTreeClassifier().fit(pl.DataFrame({"a": [1, 2]}), [0, 1]), "m")
    result = run(*arguments)
    assert (result.status, result.out, result.err.count("Error:")) == (1, "", 1)
    assert cause in result.err


def test_titanic(run, shared_data):
    titanic = shared_data / "raw" / "titanic.csv"
    facts = json.loads(run("fit", titanic, "--target", "Survived", "--out", "m", "--json").out)
    assert facts["left_out"].keys() == {"PassengerId", "Name", "Ticket", "Cabin"}
    assert "├─ Sex is female" in facts["tree"]
    assert 0.78 < facts["score"]["value"] < 0.84
    assert len(run("predict", "m", titanic).rows) == 891


@pytest.mark.parametrize("model", ["cart", "id3", "c45", "chaid", "random-search", "forest", "naive-bayes", "knn"])
def test_every_learner_fits_saves_and_predicts(run, model):
    facts = json.loads(run("fit", PENGUINS, "--target", "species", "--model", model, "--out", "m", "--json").out)
    assert facts["score"]["value"] > 0.85
    assert run("show", "m").out == facts.get("tree", facts.get("summary"))
    assert len(run("predict", "m", PENGUINS).rows) == 344


def test_trace_and_the_size_table(run):
    tennis = PENGUINS.with_name("play_tennis.csv")
    assert "* Outlook      0.247" in run("fit", tennis, "--target", "PlayTennis", "--model", "id3", "--trace").out
    assert "least error" in run("fit", PENGUINS, "--target", "species", "--set", "pruning=cost_complexity").out
    assert "only classifies" in run("fit", PENGUINS, "--target", "body_mass_g", "--model", "c45").err


def test_the_default_chooses_a_size_and_says_what_smaller_trees_score(run):
    out = run("fit", PENGUINS, "--target", "species").out
    sizes, scores = (line.split()[1:] for line in out.split("Smaller trees")[1].splitlines()[1:3])
    assert (sizes[0], int(sizes[-1])) == ("2", out.count("→"))
    assert float(scores[0][:-1]) < 85 < float(scores[-1][:-1])
    assert "·" in run("fit", PENGUINS, "--target", "species", "--splits", "linear", "--leaves", 3).out


def test_only_the_top_of_a_large_tree_is_printed(run):
    x = np.arange(2000)
    pl.DataFrame({"x": x / 7, "y": x // 20 % 2}).write_csv("stripes.csv")
    result = run("fit", "stripes.csv", "--target", "y", "--leaves", 100, "--set", "effort=0", "--out", "m")
    assert "split further" in result.out
    assert len(result.out.splitlines()) < 90 < run("show", "m").out.count("→")


def test_compare_ranks_every_learner_and_says_what_reading_costs(run):
    X = np.random.default_rng(0).normal(size=(900, 6))
    pl.DataFrame(X).with_columns(y=X.sum(axis=1) > 0).write_csv("sum.csv")
    result = run("compare", "sum.csv", "--target", "y", "--rows", 300)
    lines = result.out.splitlines()
    assert "sample of 300 of the 900 rows" in lines[0]
    assert lines[4].startswith("logistic regression")
    assert {"compact", "id3", "c45", "chaid", "forest", "naive-bayes", "knn", "no"} <= {
        line.split(" ")[0] for line in lines
    }
    assert re.search(
        r"It gives up \d\d\.\d points of accuracy against the best model, 'logistic regression'", lines[-1]
    )


def test_compare_for_regression_uses_the_folds_of_fit(run):
    options = PENGUINS, "--target", "body_mass_g", "--json"
    models = {entry["model"]: entry for entry in json.loads(run("compare", *options).out)["models"]}
    assert "linear regression" in models
    assert "c45" not in models
    assert models["forest"]["score"] == json.loads(run("fit", *options, "--model", "forest").out)["score"]


def test_from_a_fit_to_rules_explanations_scores_and_exports(run):
    fitted = run(
        "fit",
        PENGUINS,
        "--target",
        "species",
        "--leaves",
        4,
        "--costs",
        "Chinstrap=5",
        "--force-root",
        "island=Dream",
        "--out",
        "m",
    )
    assert fitted.out.splitlines()[1].startswith("├─ island is Dream")
    assert "Baseline (always the cheapest decision): 0.802" in fitted.out
    assert bw.load("m").costs == [[0, 1, 1], [5, 0, 5], [1, 1, 0]]
    assert run("show", "m", "--rules").out.count("IF ") == 4
    assert {
        rule["prediction"]
        for rule in json.loads(run("show", "m", "--class", "Gentoo", "--format", "json").out)["rules"]
    } == {"Gentoo"}
    explained = run("explain", "m", PENGUINS, "--row", 0, "--lock", "island").out
    assert "(island = Torgersen)" in explained
    assert "island:" not in explained
    scores = json.loads(run("evaluate", "m", PENGUINS, "--json").out)
    assert scores["metrics"]["expected cost"] < 0.3 < scores["baseline"]["expected cost"]
    assert "training share" in run("evaluate", "m", PENGUINS).out
    assert run("export", "m", "--to", "sql", "--table", "birds").out == bw.export_sql(bw.load("m"), "birds")
    assert run("export", "m", "--to", "python").out == bw.export_python(bw.load("m"))
    assert run("export", "m", "--to", "onnx", "--out", "m.onnx").status == 0
    assert "numbered from 0 to 343" in run("explain", "m", PENGUINS, "--row", 344).err
    assert "Did you mean 'Gentoo'" in run("fit", PENGUINS, "--target", "species", "--costs", "gentoo=2").err


def test_from_a_file_to_a_page_and_pictures(run):
    fitted = run("fit", PENGUINS, "--target", "species", "--out", "m", "--report", "page.html", "--json")
    assert f"right for about {json.loads(fitted.out)['score']['value']:.1%}" in Path("page.html").read_text("utf-8")
    assert run("export", "m", "--to", "dot").out == bw.export_graphviz(bw.load("m"))
    assert "The dark path" in run("export", "m", "--to", "svg", "--data", PENGUINS, "--row", 3).out
    assert "the top of a tree" in run("export", "m", "--to", "svg", "--leaves", 2).out
    for kind, start in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        run("export", "m", "--to", kind, "--out", "picture")
        assert Path("picture").read_bytes().startswith(start)
    assert "Add --out" in run("export", "m", "--to", "png").err
