"""The decorators that turn Python into machine code.

Kernels release the GIL and allocate nothing: their callers pass every buffer in. That lets
them run without Numba's reference counting, whose atomic updates would make threads contend.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from boxwood.runtime.numba_internals import make_dispatcher, register_helper, register_method

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


def kernel(function: Function) -> Function:
    """An entry point from Python, compiled on first use for each combination of argument types."""
    return cast(Function, make_dispatcher(function, allocates=False))


def allocating_kernel(function: Function) -> Function:
    """A kernel that may make arrays and lists of its own."""
    return cast(Function, make_dispatcher(function, allocates=True))


def inlined(function: Function) -> Function:
    """A piece of a kernel. It stays callable as plain Python."""
    return cast(Function, register_helper(function))


def with_methods(cls: Class) -> Class:
    """Let kernels call a NamedTuple's methods.

    The tuple's class is part of its Numba type, so the method is chosen, and inlined, at compile time.
    """
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            register_method(name, member)
    return cls
