"""Every use of a part of Numba that is not public. Check this file before raising the bound on Numba's version."""

import contextlib
import functools
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from boxwood.runtime.dependencies import WHOLE_MODULE, Definition
from boxwood.runtime.kernel_cache import load_kernel, save_kernel


def _unsupported(part: object) -> ImportError:
    return ImportError(
        f"Boxwood does not work with Numba {numba.__version__}, which lacks a part that it needs ({part}). "
        "Run `pip install --upgrade boxwood` to get versions that work together."
    )


def _require(owner: Any, *names: str) -> None:
    """Setting or overriding a name that Numba has dropped would raise nothing, and silently have no effect."""
    for name in names:
        if not hasattr(owner, name):
            raise _unsupported(name)


try:
    from numba.core.caching import CompileResultCacheImpl, NullCache, UserProvidedCacheLocator
    from numba.core.cgutils import raw_memcpy as raw_memcpy
    from numba.core.codegen import CPUCodeLibrary
    from numba.core.compiler import Compiler
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.cpu import CPUTargetOptions
    from numba.core.runtime import rtsys
    from numba.core.serialize import dumps
    from numba.core.typing.templates import infer_getattr, make_overload_method_template
except ImportError as error:
    raise _unsupported(error) from error

_require(Compiler, "compile_extra")
_require(CPUCodeLibrary, "_optimize_final_module")
_require(CPUTargetOptions, "_nrt", "no_cfunc_wrapper", "no_rewrites", "forceinline")
_require(NullCache, "load_overload", "save_overload")
_require(CompileResultCacheImpl, "locator", "reduce", "rebuild", "check_cachable")


class _HelperCompiler(Compiler):  # type: ignore[misc]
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


_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_HELPER_OPTIONS = {**_OPTIONS, "_nrt": False, "forceinline": True, "pipeline_class": _HelperCompiler}


def make_dispatcher(function: Callable[..., Any], *, allocates: bool) -> Any:
    """A cached function that releases the GIL, and counts references only if it allocates."""
    if function.__closure__:
        raise TypeError(f"The kernel {function.__qualname__} is a closure, whose values the cache cannot track.")
    decorate = numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)
    if numba.config.DISABLE_JIT:
        dispatcher = _jit_enabled()(decorate)(function)
        dispatcher.compile = _jit_enabled()(dispatcher.compile)
    else:
        dispatcher = decorate(function)
    _require(dispatcher, "_cache")
    dispatcher._cache = _KernelCache(function, allocates)
    return dispatcher


def register_helper(function: Callable[..., Any]) -> Any:
    return register_jitable(**_HELPER_OPTIONS)(function)


def register_method(name: str, method: Callable[..., Any]) -> None:
    """In a kernel, `record.name(...)` then calls the method of that name in the record's own class."""
    _register_signature(name, _parameters_of(method))


def _parameters_of(member: Any) -> tuple[str, ...] | None:
    if not inspect.isfunction(member):
        return None
    return member.__code__.co_varnames[: member.__code__.co_argcount]


@functools.cache
def _register_signature(name: str, parameters: tuple[str, ...]) -> None:
    """Numba's `overload_method` would claim the name on every NamedTuple, and hide other records' fields and methods.

    This claims it only on records whose class has a method of that name with those parameters.
    """

    def choose(owner: Any, *arguments: Any) -> Any:
        return getattr(owner.instance_class, name)

    by_position = [inspect.Parameter(parameter, inspect.Parameter.POSITIONAL_OR_KEYWORD) for parameter in parameters]
    choose.__signature__ = inspect.Signature(by_position)  # type: ignore[attr-defined]
    overload(choose, strict=False, jit_options=_HELPER_OPTIONS)(choose)

    unique_name = f"{name}({', '.join(parameters)})"
    template = make_overload_method_template(types.BaseNamedTuple, unique_name, choose, inline="never")
    _require(template, "_resolve")
    resolve_by_name = template._resolve

    def resolve(self: Any, owner: Any, attribute: str) -> Any:
        if attribute == name and _parameters_of(getattr(owner.instance_class, name, None)) == parameters:
            return resolve_by_name(self, owner, unique_name)
        return None

    template._resolve = resolve
    infer_getattr(template)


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


class _KernelCache(NullCache):  # type: ignore[misc]
    """Connects a dispatcher to `kernel_cache`, in place of Numba's own cache.

    That one notices changes only in a kernel's own file, and lets two processes that compile different signatures
    claim the same file. It also imports the whole compiler to load a kernel, which takes longer than a small fit.
    """

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        self._function = function
        self._allocates = allocates

    @functools.cached_property
    def _serializer(self) -> Any:
        """None where no folder can be written."""
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:
            return None

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        if self._serializer is None:
            return None
        code = load_kernel(self._folder(signature, target_context.codegen()))
        if code is None:
            return None
        try:
            payload = pickle.loads(code)
        except (pickle.UnpicklingError, EOFError):  # a file cut short is compiled again, and replaced
            return None
        rtsys.initialize(target_context)
        return self._serializer.rebuild(target_context, payload)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._serializer is None or not self._serializer.check_cachable(compiled):
            return
        # This file holds the compiler's options, so every kernel depends on it.
        roots = [Definition(__name__, "make_dispatcher")]
        roots += [_definition_of(member) for member in (self._function, *_code_in(signature))]
        save_kernel(self._folder(signature, compiled.codegen), roots, dumps(self._serializer.reduce(compiled)))

    def _folder(self, signature: Any, codegen: Any) -> Path:
        # A signature prints only a class's short name, which two modules may both use.
        names = [(member.__module__, member.__qualname__) for member in (self._function, *_code_in(signature))]
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        options = (self._allocates, numba.config.BOUNDSCHECK, numba.config.OPT)
        key = repr((names, str(signature), versions, options, codegen.magic_tuple()))
        name = f"{self._function.__name__.strip('<>')}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        locator = self._serializer.locator
        if isinstance(locator, UserProvidedCacheLocator):
            # Numba would give each checkout a subfolder of its own.
            return Path(numba.config.CACHE_DIR, "boxwood", name)
        return Path(locator.get_cache_path(), name)


def _code_in(argument_types: Any) -> Iterator[Any]:
    """The record classes and functions that reach a kernel through its arguments, at any depth."""
    for argument in argument_types:
        if isinstance(argument, types.BaseNamedTuple):
            yield argument.instance_class
        if isinstance(argument, types.BaseTuple):
            yield from _code_in(argument.types)
        elif isinstance(argument, types.List | types.ListType | types.Set):
            yield from _code_in([argument.dtype])
        elif isinstance(argument, types.DictType):
            yield from _code_in([argument.key_type, argument.value_type])
        elif isinstance(argument, types.Optional):
            yield from _code_in([argument.type])
        elif isinstance(argument, types.Dispatcher):
            yield argument.dispatcher.py_func


def _definition_of(member: Any) -> Definition:
    is_top_level = member.__qualname__.isidentifier() and hasattr(sys.modules.get(member.__module__), member.__name__)
    return Definition(member.__module__, member.__name__ if is_top_level else WHOLE_MODULE)
