import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import boxwood as bw
from boxwood.runtime.compiling import KERNEL_PACKAGES

PACKAGE = Path(bw.__file__).parent
COUNTING = """
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    {}
print(len(recorder.buffer) > 0)
"""


def run(statement, **environment):
    """What a new process prints, and then whether it compiled anything."""
    command = [sys.executable, "-c", COUNTING.format(statement)]
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=True)
    return done.stdout.split()


def test_a_second_process_compiles_nothing():
    job = (
        "import boxwood as bw; X = [[1, 'a'], [2, 'b'], [3, 'a'], [4, 'c']]; "
        "model = bw.DecisionTreeClassifier(max_leaf_nodes=3).fit(X, [0, 1, 0, 1]); bw.export_text(model); "
        "print(*model.predict(X))"
    )
    run(job)
    assert run(job) == ["0", "1", "0", "1", "False"]


@pytest.fixture
def probe(tmp_path):
    """Runs a kernel, in a copy of the package, that calls a helper in another file."""
    copy = shutil.copytree(PACKAGE, tmp_path / "boxwood", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "tree" / "helper.py").write_text(
        "from boxwood.runtime.compiling import *\n@inlined\ndef answer(): return 1\n"
    )
    (copy / "growing" / "probe.py").write_text(
        "from boxwood.tree.helper import *\n@kernel\ndef ask(): return answer()\n"
    )
    settings = {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    return lambda **more: run("from boxwood.growing.probe import ask; print(ask())", **settings | more)


def test_a_change_in_another_file_never_runs_stale_code(probe, tmp_path):
    assert probe() == ["1", "True"]
    assert probe() == ["1", "False"]
    helper = tmp_path / "boxwood" / "tree" / "helper.py"
    helper.write_text(helper.read_text().replace("return 1", "return 2"))
    assert probe() == ["2", "True"]
    assert probe() == ["2", "False"]


def test_runs_uncached_where_no_folder_can_be_written(probe, tmp_path):
    blocked = tmp_path / "boxwood" / "growing" / "__pycache__"
    blocked.write_text("a file, where a folder would go")
    nowhere = {"NUMBA_CACHE_DIR": str(blocked / "a"), "XDG_CACHE_HOME": str(blocked / "b"), "HOME": str(blocked / "c")}
    assert probe(**nowhere) == probe(**nowhere) == ["1", "True"]


def test_the_cache_is_keyed_on_every_file_with_a_kernel():
    users = [path for path in PACKAGE.rglob("*.py") if "boxwood.runtime.compiling" in path.read_text(encoding="utf-8")]
    assert {path.relative_to(PACKAGE).parts[0] for path in users} == set(KERNEL_PACKAGES)


def test_kernels_still_compile_where_numbas_compiler_is_switched_off(tmp_path):
    program = (
        "import numba, boxwood as bw\n"
        "X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]\n"
        "print(bw.DecisionTreeClassifier().fit(X, y).predict(X), type(numba.njit(lambda: 0)).__name__)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "[0 0 1 1] function\n"
