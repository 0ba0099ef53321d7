"""Which source files a definition depends on, and a digest of them.

The search reads source, since a constant's value does not say where it came from. It starts at a top-level name, and
follows every global name that the defining statements use, through imports, into other modules. It runs only after
a kernel has been compiled: loading one needs nothing but the digest.
"""

import ast
import functools
import hashlib
import importlib.util
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

WHOLE_MODULE = "*"
_ANY_NAME = "?"
_IMPORTED_AT = time.time()


class Definition(NamedTuple):
    module: str
    name: str  # a top-level name, or WHOLE_MODULE


class UnknownSourceError(Exception):
    """A module has no source file, or the file may no longer be what this process imported."""


def modules_used(roots: Iterable[Definition]) -> list[str]:
    """The modules that these definitions depend on, within the packages that they come from."""
    pending = list(roots)
    packages = {root.module.partition(".")[0] for root in pending}
    seen = set()
    while pending:
        definition = pending.pop()
        if definition in seen or definition.module.partition(".")[0] not in packages:
            continue
        seen.add(definition)
        pending += _used_by(definition)
    return sorted({definition.module for definition in seen})


def source_digest(modules: Iterable[str]) -> str:
    """Depends on the modules' names and text, and not on where they are installed."""
    digest = hashlib.sha256()
    for module in modules:
        digest.update(module.encode())
        digest.update(_source_of(module).digest)
    return digest.hexdigest()[:32]


class _Source(NamedTuple):
    text: bytes
    digest: bytes
    is_package: bool


def _source_of(module: str) -> _Source:
    path = _path_of(module)
    if path is None:
        raise UnknownSourceError(module)
    try:
        status = path.stat()
        # Code imported before an edit must not be cached under the digest of the edited file.
        if any(_IMPORTED_AT < changed_at <= time.time() for changed_at in (status.st_mtime, status.st_ctime)):
            raise UnknownSourceError(module)
        return _read(path)
    except OSError as error:
        raise UnknownSourceError(module) from error


@functools.cache
def _read(path: Path) -> _Source:
    text = path.read_bytes()
    return _Source(text=text, digest=hashlib.sha256(text).digest(), is_package=path.stem == "__init__")


@functools.cache
def _path_of(module: str) -> Path | None:
    """Finds the file without importing the module."""
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file) if file.endswith(".py") else None
    package, *parts = module.split(".")
    for folder in getattr(sys.modules.get(package), "__path__", []):
        stem = Path(folder, *parts)
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return path
    return None


def _used_by(definition: Definition) -> list[Definition]:
    module, name = definition
    uses = _uses_by_name(module, _source_of(module))
    if name == WHOLE_MODULE:
        return [used for group in uses.values() for used in group]
    found = [*uses.get(name, ()), *uses.get(_ANY_NAME, ())]
    found += [Definition(star.module, name) for star in uses.get(WHOLE_MODULE, ())]
    if _path_of(submodule := f"{module}.{name}"):
        found.append(Definition(submodule, WHOLE_MODULE))
    return found


@functools.cache
def _uses_by_name(module: str, source: _Source) -> dict[str, set[Definition]]:
    """For each top-level name, what the statements that define or change it refer to. Star imports are under "*"."""
    package = module if source.is_package else module.rpartition(".")[0]
    uses: dict[str, set[Definition]] = defaultdict(set)
    for statement in ast.parse(source.text).body:
        nodes = list(_walk_without_annotations(statement))
        imports = [pair for node in nodes for pair in _imports(node, package)]
        mentioned = {Definition(module, name) for name in _names(nodes)}
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            mentioned.update(origin for _, origin in imports)
        else:
            for name, origin in imports:
                uses[name].add(origin)
        for name in _names_affected(statement):
            uses[name] |= mentioned
    return dict(uses)


def _names_affected(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        # A decorator such as `@overload(f)` gives `f` its compiled meaning.
        calls = [decorator for decorator in statement.decorator_list if isinstance(decorator, ast.Call)]
        return {statement.name} | _names(argument for call in calls for argument in call.args)
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return _names(node for target in targets for node in ast.walk(target))
    # A loop, a call or a conditional may define or change any name in the module.
    return {_ANY_NAME}


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _imports(node: ast.AST, package: str) -> Iterator[tuple[str, Definition]]:
    """Each name that an import statement binds, with its origin."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield alias.asname or alias.name.partition(".")[0], Definition(alias.name, WHOLE_MODULE)
    elif isinstance(node, ast.ImportFrom):
        origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            yield alias.asname or alias.name, Definition(origin, alias.name)


def _walk_without_annotations(node: ast.AST) -> Iterator[ast.AST]:
    """Numba ignores annotations, so a type that is only named in one is no dependency."""
    yield node
    annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child is not annotation:
            yield from _walk_without_annotations(child)
