"""A digest of the user's code and of everything that it uses, so that edited code never meets old runs.

It follows a function to the globals, closures, defaults and module attributes that its bytecode names, and on through
the user's own functions, classes and objects. An installed library counts by name and version. Line numbers, comments
and unrelated functions in the same file do not count.
"""

import ctypes
import dis
import functools
import hashlib
import importlib
import io
import logging
import random
import secrets
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np

from hillrace.engine.user_file import importing_for
from hillrace.problems.problem import Problem

log = logging.getLogger("hillrace")

_LIBRARY_FOLDERS = tuple(
    Path(folder).resolve()
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
)
# Upgrading these reruns no built-in optimizer, and so none of the user's either.
_UNVERSIONED = {"numpy", "numba", "hillrace", *sys.stdlib_module_names}
_ATOMS = (type(None), bool, int, float, complex, str, type(Ellipsis), type(NotImplemented))
_INERT = (io.IOBase, logging.Logger, type(threading.Lock()), type(threading.RLock()), threading.local)
_CLASS_CLUTTER = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__annotations__", "__slotnames__"),
    *("__annotate_func__", "__annotations_cache__", "__dataclass_fields__", "__dataclass_params__", "_abc_impl"),
}
GLOBAL_GENERATORS = {"numpy": np.random.mtrand._rand, "random": random._inst}


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own, not an installed library."""
    module = sys.modules.get(module_name or "")
    if module is None or module_name == "__main__":
        return True
    if str(module_name).partition(".")[0] == "hillrace":
        return False
    place = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), None)
    return place is not None and not _is_installed(place)


def is_users_source(thing: object) -> bool:
    return (
        isinstance(thing, ModuleType)
        and is_users(thing.__name__)
        and (vars(thing).get("__file__") or ".py").endswith(".py")
    )


@functools.cache
def _is_installed(file: str) -> bool:
    path = Path(file).resolve()
    return "site-packages" in path.parts or any(path.is_relative_to(folder) for folder in _LIBRARY_FOLDERS)


class Identity:
    """What an object is made of.

    Attributes:
        digest: Changes with any of it.
        homes: The names of the user's modules that its functions and classes were written in.
        attributes: For each module of the user's that it holds as an object, the attributes that it may read.
        imports: The user's modules that its functions import when they run.
    """

    def __init__(self, thing: object) -> None:
        self.homes: set[str] = set()
        self.attributes: dict[ModuleType, set[str]] = {}
        self.imports: dict[str, ModuleType] = {}
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # holds each object, so that no id is used twice
        waiting = [thing]
        while waiting:  # no recursion, as data can nest deeply
            waiting += reversed([*self._parts(waiting.pop())])
        self.digest = self._hash.hexdigest()

    def _note(self, *facts: object) -> None:
        self._hash.update(ascii(facts).encode())

    def _parts(self, thing: Any) -> Iterator[object]:
        """Note what `thing` itself is, and yield what it holds."""
        kind = type(thing)
        if kind in _ATOMS:
            self._note(hex(thing) if kind is int else thing, kind.__name__)
        elif kind in (bytes, bytearray):
            self._note("bytes", hashlib.sha256(thing).hexdigest())
        elif kind is tuple:
            self._note("tuple", len(thing))
            yield from thing
        elif kind in (set, frozenset):  # their order changes from process to process
            self._note("set", len(thing))
            yield from sorted(thing, key=lambda member: Identity(member).digest)
        elif id(thing) in self._seen:
            self._note("again", self._seen[id(thing)][0])
        else:
            self._seen[id(thing)] = len(self._seen), thing
            yield from self._object_parts(thing)

    def _object_parts(self, thing: Any) -> Iterator[object]:
        kind = type(thing)
        if kind in (list, dict, MappingProxyType):
            self._note(kind.__name__, len(thing))
            yield from thing if kind is list else thing.items()
        elif kind is np.ndarray and not thing.dtype.hasobject:
            self._note("array", thing.dtype, thing.shape, hashlib.sha256(thing.tobytes()).hexdigest())
        elif isinstance(thing, ModuleType):
            yield from self._module_parts(thing)
        elif isinstance(thing, FunctionType):
            yield from self._function_parts(thing)
        elif isinstance(thing, type):
            if self._follows(thing.__module__, thing.__qualname__):
                yield thing.__bases__, {name: v for name, v in vars(thing).items() if name not in _CLASS_CLUTTER}
        elif isinstance(thing, CodeType):
            self._note(thing.co_code, thing.co_names, thing.co_varnames, thing.co_exceptiontable, thing.co_argcount)
            yield thing.co_consts
        elif isinstance(thing, Problem) and thing.fingerprint:
            self._note(thing.fingerprint)
        elif isinstance(thing, _INERT) or any(thing is generator for generator in GLOBAL_GENERATORS.values()):
            self._note(kind.__name__)
        elif isinstance(thing, ctypes.CDLL):
            self._note_file(thing._name)
        elif (inside := _wrapped(thing)) is not None:
            self._note(kind.__name__)
            yield inside
        else:
            yield from self._pickled_parts(thing)

    def _follows(self, module: str | None, name: str) -> bool:
        """Whether to look inside something from this module. If not, its name and its library's version are noted."""
        if is_users(module):
            self.homes.add(str(module))
            return True
        package = str(module).partition(".")[0]
        version = None if package in _UNVERSIONED else vars(sys.modules[package]).get("__version__")
        self._note(package, name, str(version))
        return False

    def _module_parts(self, module: ModuleType) -> Iterator[object]:
        """A module that is passed around whole may be used in any way."""
        if is_users_source(module):
            contents = {name: value for name, value in vars(module).items() if not name.startswith("__")}
            self.attributes.setdefault(module, set()).update(contents)
            yield contents
        elif self._follows(module.__name__, module.__name__):  # the user's own extension module
            self._note_file(str(module.__file__))

    def _function_parts(self, function: FunctionType) -> Iterator[object]:
        # The globals say where it was written; a decorator may have given it another's `__module__`.
        if self._follows(function.__globals__.get("__name__"), function.__qualname__):
            yield function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
            yield from self._named_by(function.__code__, function.__globals__)
        elif "<locals>" not in function.__code__.co_qualname:
            return
        for cell in function.__closure__ or ():  # a library's decorator holds the user's function here
            try:
                yield cell.cell_contents
            except ValueError:
                yield "empty"

    def _named_by(self, code: CodeType, namespace: dict[str, Any]) -> Iterator[object]:
        """The globals that the code reads, and what it imports. Of a user's module, only the attributes it names."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
                value = namespace[step.argval]
                for following in steps[at + 1 : at + 10]:
                    if not is_users_source(value) or following.opname not in (
                        "LOAD_ATTR",
                        "LOAD_METHOD",
                        "STORE_ATTR",
                    ):
                        break
                    self.attributes.setdefault(value, set()).add(following.argval)
                    value = vars(value).get(following.argval)
                yield value
            elif step.opname == "IMPORT_NAME":
                level, names = steps[at - 2].argval, steps[at - 1].argval
                yield self._imported(step.argval, namespace, names or (), level)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self._named_by(constant, namespace)

    def _imported(self, name: str, namespace: dict[str, Any], names: tuple[str, ...], level: int) -> object:
        """What an import statement inside a function will bring in."""
        try:
            with importing_for(namespace):
                top = importlib.__import__(name, namespace, None, names, level)
        except Exception as fault:  # the run will meet this too, and report it
            return type(fault).__name__
        module = top if names else sys.modules[name]
        if is_users_source(module):
            self.imports |= {top.__name__: top, module.__name__: module}
            self.attributes.setdefault(top, set()).update(names)
        return tuple(getattr(top, wanted, None) for wanted in names) if names else (top, module)

    def _note_file(self, name: str) -> None:
        is_file = name is not None and Path(name).is_file()
        self._note(hashlib.sha256(Path(name).read_bytes()).hexdigest() if is_file else name)

    def _pickled_parts(self, thing: Any) -> Iterator[object]:
        try:
            recipe = thing.__reduce_ex__(4)
        except Exception:
            # Its state cannot be read, so nothing says that it is the same as last time.
            log.warning(
                "A %s cannot be compared with an earlier one, so the runs that use it will never be reused. "
                "Create it inside a function, behind functools.cache, to cure that.",
                type(thing).__name__,
            )
            self._note(secrets.token_hex())
            return
        if isinstance(recipe, str):  # pickled by name, as functions in C are
            module = getattr(thing, "__module__", None) or type(thing).__module__
            if self._follows(module, recipe):
                yield recipe, sys.modules.get(module)
        else:
            yield tuple(list(part) if isinstance(part, Iterator) else part for part in recipe)


def _wrapped(thing: Any) -> object | None:
    """What stands inside the wrappers that do not pickle their contents."""
    if numba.extending.is_jitted(thing):
        return thing.py_func, repr(thing.targetoptions.get("fastmath")), thing.targetoptions.get("error_model")
    if isinstance(thing, np.ufunc | numba.np.ufunc.dufunc.DUFunc):
        return getattr(thing, "__wrapped__", thing.__name__)
    if isinstance(thing, MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, staticmethod | classmethod | functools._lru_cache_wrapper):
        return thing.__wrapped__
    if isinstance(thing, property):
        return thing.fget, thing.fset
    if isinstance(thing, functools.cached_property):
        return thing.func
    if isinstance(thing, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        library = (thing._objects or {}).get("0")
        return (thing.__name__, library) if isinstance(library, ctypes.CDLL) else None
    return None
