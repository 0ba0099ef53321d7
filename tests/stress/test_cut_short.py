"""A full disk, Ctrl-C, a closed pipe and the stated limits, each in a real process."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import boxwood as bw

resource = pytest.importorskip("resource")
COMMAND = [sys.executable, "-m", "boxwood"]


def capped(kind, most, code):
    setup = f"import resource; resource.setrlimit(resource.{kind}, ({most}, {most}))\n"
    return subprocess.run([sys.executable, "-B", "-c", setup + code], capture_output=True, text=True, timeout=300)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(30_000, 3)), ["a", "b", "y"])
    table.write_csv("table.csv")
    bw.save(bw.DecisionTreeRegressor(max_depth=2).fit(table["a", "b"], table["y"]), "model")
    (tmp_path / "old").write_text("kept")
    return tmp_path


def is_untouched(folder):
    names = sorted(path.name for path in folder.iterdir())
    return names == ["model", "old", "table.csv"] and (folder / "old").read_text() == "kept"


@pytest.mark.parametrize(
    "arguments",
    [
        "fit table.csv --target y --model cart --out old",
        "fit table.csv --target y --model cart --report old",
        "predict model table.csv --out old",
        "export model --to python --out old",
    ],
)
def test_a_full_disk_gives_a_message_and_leaves_the_old_file(folder, arguments):
    code = f"import sys; sys.argv[1:] = {arguments.split()}; from boxwood.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", code.replace("'old'", repr(os.devnull))], capture_output=True, check=True)
    done = capped("RLIMIT_FSIZE", 200, code)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "Error: old: File too large.")
    assert is_untouched(folder)


def test_ctrl_c_ends_a_fit_without_a_traceback_or_a_file(folder):
    arguments = ["fit", "table.csv", "--target", "y", "--model", "forest", "--set", "n_estimators=5000", "--out", "old"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        assert any("Fitting and scoring" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert is_untouched(folder)


@pytest.mark.parametrize("arguments", [["predict", "model", "table.csv"], ["show", "model"]], ids=str)
def test_a_closed_pipe_is_nothing_to_report(folder, arguments):
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert [line for line in process.stderr if not line.startswith("Compiling")] == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_results_that_cannot_be_written_are_an_error(folder):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "show", "model"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "Error: [Errno 28] No space left on device")


PAST_THE_LIMITS = """
import hashlib, numpy as np, scipy.sparse as sparse, boxwood as bw
from boxwood.exports.container import HEADER, MAGIC

def claiming(size):
    header = HEADER.pack(MAGIC, 2, 0, size)
    open("claim", "wb").write(header + hashlib.sha256(header).digest())
    bw.load("claim")

def fit(X, y=None):
    return bw.DecisionTreeClassifier(n_jobs=1).fit(X, np.broadcast_to(0, X.shape[0]) if y is None else y)

for job in [
    lambda: fit(np.broadcast_to(0.0, (2**30, 2))),
    lambda: fit(sparse.coo_array((2, 2**25 + 1))),
    lambda: fit(np.zeros((100_001, 1)), np.arange(100_001)),
    lambda: fit(np.broadcast_to(0.0, (10**7, 1000))),
    lambda: fit(np.arange(60_000)[:, None] % 3000, np.arange(60_000)).tree_.totals,
    lambda: claiming(2**35 + 1),
    lambda: claiming(2**34),
]:
    try:
        job()
    except bw.BoxwoodError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(folder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # each thread's stack and buffers count toward the cap
    done = capped("RLIMIT_AS", 3 << 30, PAST_THE_LIMITS)
    causes = ["rows, and the limit", "columns, and the limit", "classes, and the limit", "Encoding the table needs"]
    causes += ["nodes by classes needs", "past the limit", "Opening claim needs"]
    for cause, line in zip(causes, done.stdout.splitlines(), strict=True):
        assert cause in line
