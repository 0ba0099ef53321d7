import dis
import importlib
import inspect
import sys
import types
import uuid
from pathlib import Path

import pytest
from numba.extending import is_jitted

import boxwood
from boxwood.runtime import dependencies, kernel_cache
from boxwood.runtime.dependencies import Definition, UnknownSourceError, modules_used

LIBRARY = {
    "__init__": "",
    "base": "SIZE = 1\nclass Base: pass",
    "derived": "from .base import SIZE\nfrom .unused import OTHER\nDOUBLE = 2 * SIZE\ndef other(): return OTHER",
    "forwarding": "from .derived import DOUBLE as TWICE",
    "unused": "OTHER = 0",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The name of a new package in `tmp_path`. Its files count as older than this process."""
    module = types.ModuleType(f"package_{uuid.uuid4().hex}")
    module.__path__ = [str(tmp_path)]
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(dependencies, "_IMPORTED_AT", float("inf"))
    for name, text in LIBRARY.items():
        (tmp_path / f"{name}.py").write_text(text)
    return module.__name__


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from .unused import OTHER\ndef f(): return 1", ""),
        ("from .base import Base\ndef f(x: Base) -> Base: return x", ""),
        ("import numpy as np\ndef f(): return np.inf", ""),
        ("from .base import SIZE\ndef f(x=SIZE): return x", "base"),
        ("from .derived import DOUBLE\ndef g(): return DOUBLE\ndef f(): return g()", "base derived"),
        ("from .forwarding import TWICE\ndef f(): return TWICE", "base derived forwarding"),
        ("from .derived import *\ndef f(): return DOUBLE", "base derived"),
        ("from . import base\ndef f(): return base.SIZE", "__init__ base"),
        ("import PACKAGE.derived as d\ndef f(): return d.DOUBLE", "base derived unused"),
        ("from .base import Base\nclass f(Base): pass", "base"),
        ("from .base import SIZE\nT = [0]\nT[0] = SIZE\ndef f(): return T", "base"),
        ("from .base import SIZE\nT = []\nfor i in range(3): T.append(SIZE)\ndef f(): return T", "base"),
        ("from .base import SIZE\nT = []\ndef fill(): T.append(SIZE)\nfill()\ndef f(): return T", "base"),
        ("try:\n  from .base import SIZE\nexcept ImportError:\n  SIZE = 0\ndef f(): return SIZE", "base"),
        ("def g():\n  from .base import SIZE\n  return SIZE\nN = g()\ndef f(): return N", "base"),
        ("from .base import SIZE\ndef f(): pass\n@overload(f)\ndef g(): return lambda: SIZE", "base"),
    ],
)
def test_a_definition_depends_on_what_it_uses_and_no_more(package, tmp_path, source, expected):
    (tmp_path / "main.py").write_text(source.replace("PACKAGE", package))
    found = modules_used([Definition(f"{package}.main", "f")])
    assert {module.partition(".")[2] or "__init__" for module in found} == {*expected.split(), "main"}


def test_a_module_without_source_has_no_digest(package):
    with pytest.raises(UnknownSourceError):
        dependencies.source_digest([f"{package}.absent"])


def test_the_cache_keeps_only_a_few_versions_of_a_kernel(package, tmp_path):
    for version in range(kernel_cache.VERSIONS_KEPT + 2):
        (tmp_path / f"version_{version}.py").write_text("")
        kernel_cache.save_kernel(tmp_path / "cache", [Definition(f"{package}.version_{version}", "f")], b"code")
    assert len(list((tmp_path / "cache").iterdir())) == kernel_cache.VERSIONS_KEPT


def modules_reached(member, seen):
    """The package's modules whose functions and classes this one names, found from live objects and bytecode."""
    member = getattr(member, "py_func", None) or getattr(member, "__wrapped__", member)
    if not (inspect.isfunction(member) or inspect.isclass(member)) or member in seen:
        return set()
    if not (member.__module__ or "").startswith("boxwood."):
        return set()
    seen.add(member)
    if inspect.isclass(member):
        named = [*member.__bases__, *vars(member).values()]
    else:
        loads = [step.argval for step in dis.get_instructions(member) if step.opname == "LOAD_GLOBAL"]
        named = [member.__globals__.get(name) for name in loads]
    return {member.__module__}.union(*(modules_reached(other, seen) for other in named))


def test_no_kernel_in_the_package_reaches_code_outside_its_dependencies():
    folder = Path(boxwood.__file__).parent
    paths = [path for path in folder.rglob("*.py") if "runtime.compiling" in path.read_text(encoding="utf-8")]
    names = [".".join(path.relative_to(folder.parent).with_suffix("").parts) for path in paths]
    members = [member for name in names for member in vars(importlib.import_module(name)).values()]
    kernels = {member.py_func for member in members if is_jitted(member)}
    assert kernels
    for function in kernels:
        found = modules_used([Definition(function.__module__, function.__name__)])
        assert modules_reached(function, set()) <= set(found), function
