"""Files that earlier versions saved. Never write them again: add a folder for each new format version."""

import json
from pathlib import Path

import numpy as np
import pytest

import boxwood as bw
from boxwood.estimators.catalogue import ESTIMATORS
from boxwood.exports.container import FORMAT_VERSION

HERE = Path(__file__).parent


def test_the_current_format_has_a_file_of_every_estimator():
    assert {path.stem for path in HERE.glob(f"format_{FORMAT_VERSION}/*.boxwood")} >= set(ESTIMATORS)


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("format_*/*.boxwood")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_an_old_file_opens_and_answers_as_it_did(path):
    model, rows = bw.load(path), bw.read_table(HERE.parents[1] / "examples" / "penguins.csv")[3::20]
    expected = json.loads(path.with_name("answers.json").read_text())[path.stem]
    np.testing.assert_allclose(getattr(model, "predict_proba", model.predict)(rows), expected, atol=1e-8)
    assert not hasattr(model, "tree_") or "→" in bw.export_text(model)
