import os
import struct

import msgspec
import numpy as np
import pytest

import boxwood as bw
from boxwood.exports.container import FORMAT_VERSION, read_container, write_container
from boxwood.tree.routing import route


@pytest.fixture
def saved(mixed, tmp_path):
    bw.save(
        bw.DecisionTreeClassifier(max_leaf_nodes=12, costs=[[0, 1], [2, 0]]).fit(*mixed), tmp_path / "model.boxwood"
    )
    return tmp_path / "model.boxwood"


@pytest.mark.parametrize(
    "model",
    [
        bw.DecisionTreeClassifier(class_weight={"yes": 2}, costs=np.array([[0, 1], [2, 0]]), max_depth=np.int64(5)),
        bw.DecisionTreeClassifier(monotonic_cst={"amount": 1}, categorical_features=("count",), ccp_alpha=0.001),
        bw.DecisionTreeRegressor(max_features=0.5, random_state=np.random.RandomState(0)),
    ],
    ids=["weights", "constraints", "outputs"],
)
def test_a_model_comes_back_whole(model, mixed, tmp_path):
    X, y = mixed
    model.fit(X, y if hasattr(model, "costs") else np.column_stack([y == "yes", np.arange(400)]))
    bw.save(model, tmp_path / "model")
    loaded = bw.load(tmp_path / "model")
    assert (type(loaded), loaded.schema_, vars(loaded).keys()) == (type(model), model.schema_, vars(model).keys())
    for name, value in model.get_params().items():
        np.testing.assert_equal(
            *(v.get_state() if hasattr(v, "get_state") else v for v in (value, getattr(loaded, name)))
        )
    assert bw.export_text(loaded) == bw.export_text(model)
    np.testing.assert_array_equal(loaded.tree_.value, model.tree_.value)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_every_truncation_and_every_altered_byte_is_refused(saved):
    whole = saved.read_bytes()
    for place in range(len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            saved.write_bytes(damaged)
            with pytest.raises(bw.ModelFileError, match=r"model\.boxwood"):
                bw.load(saved)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole + b"\n", "checksum"),
        (lambda whole: b"a,b\n1,2\n", "not a Boxwood model"),
        (lambda whole: whole[:8] + struct.pack("<I", FORMAT_VERSION + 1) + whole[12:], "newer.*Upgrade"),
    ],
)
def test_the_error_names_the_cause(saved, change, cause):
    saved.write_bytes(change(saved.read_bytes()))
    with pytest.raises(bw.ModelFileError, match=cause):
        bw.load(saved)


def test_wrong_indices_behind_a_right_checksum_are_refused(saved):
    payload = read_container(saved)
    names = ["first_child", "n_children", "missing_child", "feature", "kind", "n_classes", "levels.node", "levels.code"]
    for name in [*names, "levels.child", "class_totals.node", "class_totals.slot"]:
        for wrong in (-7, 100):
            stored = msgspec.msgpack.decode(payload)
            packed = stored["trees"][0][name]
            array = np.frombuffer(packed["data"], packed["dtype"]).copy()
            array[0] = np.array(wrong).astype(array.dtype)
            packed["data"] = array.tobytes()
            write_container(msgspec.msgpack.encode(stored), saved)
            with pytest.raises(bw.ModelFileError, match="not a valid model"):
                bw.load(saved)


def test_a_random_change_behind_a_right_checksum_is_refused_or_harmless(saved):
    payload, rng, refused = read_container(saved), np.random.default_rng(0), 0
    for _ in range(600):
        changed = bytearray(payload)
        changed[rng.integers(len(changed))] = rng.integers(256)
        write_container(bytes(changed), saved)
        try:
            tree = bw.load(saved).tree_
        except bw.ModelFileError:
            refused += 1
        else:
            assert route(tree, rng.integers(0, 5, (50, tree.n_features)).astype(float)).max() < tree.node_count
    assert refused > 200


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()], ids=repr)
def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch, failure):
    def fail(_):
        raise failure

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        bw.save(bw.DecisionTreeRegressor().fit([[0]], [0]), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_over_a_file_keeps_its_permissions(saved):
    saved.chmod(0o600)
    bw.save(bw.load(saved), saved)
    assert saved.stat().st_mode & 0o777 == 0o600
