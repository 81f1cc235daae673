"""All compiler options in one place: three decorators for compiled functions, and the two ways into them.

- `kernel` is the general one.
- `step` is for hot code that neither allocates nor returns an array. It keeps no reference counts, which are atomic.
- `inline` is a step of a few instructions, merged into each caller.

Only entry points are cached on disk, each under exactly one signature; their callees are linked into them.
"""

import functools
import logging
import pickle
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from hillrace.engine.cache import cache_folder
from hillrace.engine.callee import Callee

Function = TypeVar("Function", bound=Callable[..., Any])

# `fastmath` is always stated: left out, it is inherited from whichever caller happens to compile first.
# The NumPy error model divides by zero to inf; an exception could not leave a C callback.
_OPTIONS = {"error_model": "numpy", "fastmath": False}
_ONE_AT_A_TIME = threading.RLock()
log = logging.getLogger("hillrace")


def _callee(function: Function, **options: bool) -> Function:
    return cast(Function, Callee(function, **_OPTIONS, **options))


def kernel(function: Function) -> Function:
    """Compile `function` when a caller needs it."""
    return _callee(function, _nrt=True, forceinline=False)


def step(function: Function) -> Function:
    """A kernel that keeps no reference counts, and so may neither allocate an array nor return one."""
    return _callee(function, _nrt=False, forceinline=False)


def inline(function: Function) -> Function:
    """A step that is merged into each caller."""
    return _callee(function, _nrt=False, forceinline=True)


def accessor(function: Function) -> Function:
    """A kernel of a line or two that returns a view of existing memory, merged into each caller."""
    return _callee(function, _nrt=True, forceinline=True)


def interpreted(function: Function) -> Function:
    """The plain Python function behind a kernel, for set-up work too small to be worth compiling."""
    return cast(Function, function.py_func)  # type: ignore[attr-defined]


@functools.cache
def entry_point(function: Callable[..., Any], *arguments: Any, nogil: bool = True) -> Any:
    """A kernel as Python can call it, for arguments of these Numba types and no others; cached on disk."""

    def build(cache: bool) -> Any:
        options = {**_OPTIONS, "nogil": nogil, "cache": cache, "no_cfunc_wrapper": True}
        return numba.njit([arguments], **options)(interpreted(function))

    return _compile(function, build)


@functools.cache
def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """A step that never raises, as a C function with an `.address`; cached on disk."""
    return _compile(
        function, lambda cache: numba.cfunc(signature, cache=cache, _nrt=False, **_OPTIONS)(interpreted(function))
    )


def _compile(function: Callable[..., Any], build: Callable[[bool], Any]) -> Any:
    folder = cache_folder(function.__module__)
    with _ONE_AT_A_TIME:
        if folder is None:
            return build(False)
        # Private entry points are small, and compile in a blink.
        if not function.__name__.startswith("_") and not any(folder.glob(f"*/*.{function.__name__}-*.nbi")):
            log.warning("Compiling %s; this happens once.", function.__name__.replace("_", "-"))
        # Numba reads the location when it decorates, so the user's own functions are not affected.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return build(True)
        except (EOFError, pickle.UnpicklingError, OSError) as fault:
            raise OSError(f"The compiled code in {folder} cannot be used ({fault}). It is safe to delete.") from fault
        finally:
            numba.config.CACHE_DIR = theirs
