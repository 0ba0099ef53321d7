"""The tool that shows that a change to the engine alters no tree."""

import runpy
from pathlib import Path

import numpy as np
import pytest

FREEZE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "freeze.py"))
ONLY = ["--only", "cart/gini/classes/numeric"]


def test_a_check_names_the_case_and_array_in_which_one_bit_changed(tmp_path, capsys):
    assert FREEZE["main"](["record", str(tmp_path), *ONLY]) == 0
    assert FREEZE["main"](["check", str(tmp_path), *ONLY]) == 0
    (path,) = tmp_path.glob("*.npz")
    with np.load(path) as stored:
        arrays = dict(stored)
    arrays["tree0.impurity"][2] = np.nextafter(arrays["tree0.impurity"][2], 1)
    np.savez(path, **arrays)
    assert FREEZE["main"](["check", str(tmp_path), *ONLY]) == 1
    assert "cart/gini/classes/numeric/defaults: with n_jobs=1, tree0.impurity[2] was" in capsys.readouterr().out


def test_a_case_that_was_not_recorded_fails_the_check(tmp_path):
    FREEZE["main"](["record", str(tmp_path), *ONLY])
    assert FREEZE["main"](["check", str(tmp_path), "--only", "cart/gini/classes/gaps"]) == 1


@pytest.mark.parametrize("found", [{}, {"a": np.array([-0.0])}, {"a": np.zeros(1, np.int64)}, {"a": np.zeros((1, 1))}])
def test_absence_sign_type_and_shape_are_differences(found):
    assert FREEZE["first_difference"]({"a": np.zeros(1)}, found).startswith("a")
