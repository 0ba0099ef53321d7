"""An option is honoured or refused, never dropped."""

import json
import os
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.core

import boxwood as bw

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--force-root island --force-root sex", "--force-root is given more than once"),
        ("--target=sex", "--target is given more than once"),
        ("--header --no-header", "--header or --no-header is given more than once"),
        ("--set max_depth=2 --set max_depth=3", "second value"),
        ("--leaves 4 --set max_leaf_nodes=5", "second value"),
        ("--splits linear --set splits=axis", "second value"),
        ("--costs Adelie=2 --set costs=None", "second value"),
        ("--costs Adelie=2 --costs Adelie=3", "more than once"),
        ("--costs [[0,1,1],[1,0,1],[1,1,0]] --costs Adelie=3", "not both"),
        ("--model cart --set pruning_rule=one_se", "unless pruning is cost_complexity"),
        ("--model chaid --set cv=3", "unless pruning is cost_complexity"),
        ("--leaves 4 --set cv=3", "unless max_leaf_nodes is auto"),
        ("--model c45 --set pruning=None --set confidence=0.1", "unless pruning is pessimistic"),
        ("--set max_terms=2", "unless splits is linear or quadratic"),
        ("--keep sex --ignore sex", "both name"),
        ("--keep species", "names the target"),
        ("--force-root sex=", "no cut"),
        ("--force-root ''", "--force-root is empty"),
    ],
)
def test_fit_refuses_an_option_that_would_be_lost(run, options, cause):
    result = run("fit", PENGUINS, "--target", "species", *shlex.split(options))
    assert (result.status, result.out) == (1, "")
    assert cause in result.err


def test_a_depth_lifts_carts_default_limit_on_leaves_but_not_a_given_one(run):
    command = "fit", PENGUINS, "--target", "body_mass_g", "--model", "cart", "--set", "max_depth=6", "--json", "--json"
    facts = json.loads(run(*command).out)
    assert facts["depth"] == 6
    assert facts["leaves"] > 8
    assert json.loads(run(*command, "--leaves", 5).out)["leaves"] == 5


def test_show_refuses_a_depth_that_it_cannot_apply(run):
    X, y = [[0], [1], [2]], [0, 1, 1]
    bw.save(bw.DecisionTreeClassifier().fit(X, y), "tree")
    bw.save(bw.KNeighborsClassifier().fit(X, y), "neighbours")
    assert "not to its rules" in run("show", "tree", "--depth", 1, "--rules").err
    assert "single tree" in run("show", "neighbours", "--depth", 1).err
    assert "more than once" in run("show", "tree", "--sort", "lift", "--sort", "support").err


def test_a_pattern_of_files_stays_one_argument_on_windows(run, monkeypatch):
    table = bw.read_table(PENGUINS)
    table[:100].write_parquet("a.parquet")
    table[100:].write_parquet("b.parquet")
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    result = run("fit", "*.parquet", "--target", "species", "--model", "cart", "--json")
    assert json.loads(result.out)["rows"] == 344


def test_a_root_is_forced_on_a_tree_that_is_pruned_on_held_out_rows(run):
    options = "--model", "cart", "--set", "pruning=reduced_error", "--force-root", "sex", "--out", "model"
    assert run("fit", PENGUINS, "--target", "species", *options).status == 0
    model = bw.load("model")
    assert model.schema_.name(model.tree_.feature[0]) == "sex"


def test_a_root_that_some_folds_cannot_have_gives_the_tree_without_a_score(run):
    rows = [f"{'rare' if row < 5 else 'common'},{row % 7},{'ab'[row % 2]}" for row in range(300)]
    Path("table.csv").write_text("\n".join(["kind,x,y", *rows]))
    result = run("fit", "table.csv", "--target", "y", "--model", "cart", "--force-root", "kind=rare")
    assert result.status == 0
    assert "kind is rare" in result.out
    assert "There is no score" in result.out
    assert "not on those of every fold" in result.err
