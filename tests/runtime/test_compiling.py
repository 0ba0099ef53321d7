import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import boxwood as bw
from boxwood.runtime.compiling import kernel, with_methods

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
    (copy / "growers" / "probe.py").write_text(
        "from boxwood.tree.helper import *\n@kernel\ndef ask(): return answer()\n"
    )
    settings = {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    ask = "from boxwood.growers.probe import ask; print(ask())"
    return lambda before="", **more: run(before + ask, **settings | more)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_change_in_another_file_never_runs_stale_code(probe, tmp_path):
    assert probe() == ["1", "True"]
    assert probe() == ["1", "False"]
    edit(tmp_path / "boxwood" / "tree" / "helper.py", "return 1", "return 2")
    assert probe() == ["2", "True"]
    assert probe() == ["2", "False"]


def test_runs_uncached_where_no_folder_can_be_written(probe, tmp_path):
    blocked = tmp_path / "boxwood" / "growers" / "__pycache__"
    blocked.write_text("a file, where a folder would go")
    nowhere = {"NUMBA_CACHE_DIR": str(blocked / "a"), "XDG_CACHE_HOME": str(blocked / "b"), "HOME": str(blocked / "c")}
    assert probe(**nowhere) == probe(**nowhere) == ["1", "True"]


def test_checkouts_share_a_cache_and_keep_their_own_versions(probe, tmp_path):
    other = shutil.copytree(tmp_path / "boxwood", tmp_path / "other" / "boxwood")
    assert probe() == ["1", "True"]
    assert probe(PYTHONPATH=str(other.parent)) == ["1", "False"]
    edit(other / "tree" / "helper.py", "return 1", "return 2")
    assert probe(PYTHONPATH=str(other.parent)) == ["2", "True"]
    assert probe() == ["1", "False"]


def test_a_file_cut_short_is_compiled_again(probe, tmp_path):
    probe()
    (entry,) = (tmp_path / "cache").rglob("*.nbc")
    entry.write_bytes(entry.read_bytes()[:1000])
    assert probe() == ["1", "True"]
    assert probe() == ["1", "False"]


def test_code_imported_before_an_edit_is_not_cached_as_the_new_code(probe):
    edit_while_running = (
        "import pathlib, boxwood.growers.probe, boxwood.tree.helper as helper; file = pathlib.Path(helper.__file__); "
        "import time; time.sleep(0.05); file.write_text(file.read_text().replace('return 1', 'return 2')); "
    )
    assert probe(edit_while_running) == ["1", "True"]
    assert probe() == ["2", "True"]


def test_loading_a_kernel_parses_no_source(probe):
    probe()
    forbid_parsing = "import boxwood.runtime.dependencies as module; module.ast = None; "
    assert probe(forbid_parsing) == ["1", "False"]


def test_methods_reached_through_arguments_count_and_other_files_do_not(probe, tmp_path):
    header = "from typing import NamedTuple\nfrom boxwood.runtime.compiling import kernel, with_methods\n"
    record = "@with_methods\nclass Record(NamedTuple):\n    size: int\n    def scaled(self): return self.size * {}\n"
    folder = tmp_path / "boxwood" / "tree"
    (folder / "first.py").write_text(header + record.format(2))
    (folder / "second.py").write_text(header + record.format(3))
    (folder / "user.py").write_text(header + "@kernel\ndef use(pair): return pair[0].scaled()\n")
    call = "from boxwood.tree import {0}, user; print(user.use(({0}.Record(1), 0.5))); "
    assert probe(call.format("first")) == ["2", "1", "True"]
    assert probe(call.format("second")) == ["3", "1", "True"]
    edit(folder / "first.py", "* 2", "* 5")
    assert probe(call.format("second")) == ["3", "1", "False"]
    assert probe(call.format("first")) == ["5", "1", "True"]


@with_methods
class Square(NamedTuple):
    side: float

    def area(self):
        return self.side * self.side


@with_methods
class Strip(NamedTuple):
    width: float

    def area(self, length):
        return self.width * length


class Plot(NamedTuple):
    area: float


@kernel
def total_area(square, strip, plot):
    return square.area() + strip.area(5.0) + plot.area


def test_a_methods_name_is_free_for_other_records_fields_and_methods():
    assert total_area(Square(2.0), Strip(10.0), Plot(300.0)) == 354.0


def test_a_closure_is_refused(tmp_path):
    with pytest.raises(TypeError, match="closure"):
        kernel(lambda: tmp_path)


def test_a_numba_without_a_needed_part_is_named():
    program = "import numba.core.codegen as c; del c.CPUCodeLibrary._optimize_final_module; import boxwood.runtime.bits"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "Boxwood does not work with Numba" in done.stderr


def test_one_file_imports_numbas_private_parts():
    private = re.compile(r"numba\.core(?! import event\n)")  # the event API is documented
    users = [path.name for path in PACKAGE.rglob("*.py") if private.search(path.read_text(encoding="utf-8"))]
    assert users == ["numba_internals.py"]


def test_kernels_still_compile_where_numbas_compiler_is_switched_off(tmp_path):
    program = (
        "import numba, boxwood as bw\n"
        "X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]\n"
        "print(bw.DecisionTreeClassifier().fit(X, y).predict(X), type(numba.njit(lambda: 0)).__name__)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "[0 0 1 1] function\n"
