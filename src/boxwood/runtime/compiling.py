"""The decorators that turn Python into machine code, and the cache that keeps the result.

Kernels release the GIL and allocate nothing: their callers pass every buffer in. That lets
them run without Numba's reference counting, whose atomic updates would make threads contend.
"""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.types.containers import BaseNamedTuple
from numba.extending import overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Whatever a kernel calls or reads as a constant must live in one of these.
KERNEL_PACKAGES = ("runtime", "tree", "growing", "shaping", "baselines")

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    """Leaves a helper as LLVM source for its callers to inline.

    Numba would also optimise it and make machine code that nothing calls, again at every level of nesting.
    """

    def compile_extra(self, function: Any) -> Any:
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)

        def emit_nothing() -> None:
            for defined in library._final_module.functions:
                if not defined.is_declaration and defined.linkage.name == "external":
                    defined.linkage = "available_externally"

        library._optimize_final_module = emit_nothing
        return super().compile_extra(function)


_INLINED = {**_OPTIONS, "_nrt": False, "forceinline": True, "pipeline_class": _HelperCompiler}


@functools.cache
def _source_digest() -> str:
    root = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for package in KERNEL_PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, with four differences.

    Numba notices changes only in a kernel's own file; this is stamped with all kernel sources.
    Numba numbers a kernel's signatures in one index, so two processes that compile different ones
    at once can claim the same number; here each has its own files. A full disk is no error. And loading
    does not import the whole compiler, which takes longer than a small fit.
    """

    def _select_files(self, signature: Any) -> None:
        variant = hashlib.sha256(f"{signature}{numba.config.BOUNDSCHECK}".encode()).hexdigest()[:16]
        name = f"{self._impl.filename_base}.{variant}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, _source_digest())

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return _source_digest(), codegen.magic_tuple()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._select_files(sig)
        with contextlib.suppress(OSError):
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._select_files(sig)
        with contextlib.suppress(OSError):
            # Numba writes the index first. Left in place, old code would pass for new until the data follows.
            for stale in Path(self.cache_path).glob(f"{Path(self._cache_file._index_name).stem}.*.nbc"):
                stale.unlink()
            super().save_overload(sig, data)


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is left to govern the user's own functions.

    Kernels cannot run as plain Python: they rely on processor intrinsics and on integers that wrap around.
    """
    with global_compiler_lock:
        setting, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = setting


def _compile(function: Function, allocates: bool) -> Function:
    decorate = numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)
    if numba.config.DISABLE_JIT:
        dispatcher = _jit_enabled()(decorate)(function)
        dispatcher.compile = _jit_enabled()(dispatcher.compile)
    else:
        dispatcher = decorate(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: run uncached
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """An entry point from Python, compiled on first use for each combination of argument types."""
    return _compile(function, allocates=False)


def allocating_kernel(function: Function) -> Function:
    """A kernel that may make arrays and lists of its own."""
    return _compile(function, allocates=True)


def inlined(function: Function) -> Function:
    """A piece of a kernel. It stays callable as plain Python."""
    return cast(Function, register_jitable(**_INLINED)(function))


def with_methods(cls: Class) -> Class:
    """Let kernels call a NamedTuple's methods.

    The tuple's class is part of its Numba type, so the method is chosen, and inlined, at compile time.
    """
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            _register_method(name, member.__code__.co_varnames[: member.__code__.co_argcount])
    return cls


@functools.cache
def _register_method(name: str, parameters: tuple[str, ...]) -> None:
    def choose(owner: Any, *arguments: Any) -> Any:
        return getattr(owner.instance_class, name, None)

    by_position = [inspect.Parameter(parameter, inspect.Parameter.POSITIONAL_OR_KEYWORD) for parameter in parameters]
    choose.__signature__ = inspect.Signature(by_position)  # type: ignore[attr-defined]
    overload_method(BaseNamedTuple, name, strict=False, jit_options=_INLINED)(choose)
