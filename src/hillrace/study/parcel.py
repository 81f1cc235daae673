"""Contestants and problems, packed for other processes."""

import contextlib
import functools
import importlib
import io
import logging
import pickle
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from hillrace.engine.objective import Compiled
from hillrace.optimizers.method import Method
from hillrace.problems.problem import Problem
from hillrace.study.identity import GLOBAL_GENERATORS, Identity, is_users, is_users_source

log = logging.getLogger("hillrace")
_registry_lock = threading.Lock()


class Parcel:
    """A method or a problem, with a digest of its code and data.

    Attributes:
        code: The digest. For a method it leaves out the declared parameters, which tuning varies.
        key: Names the parcel among those of a study.
        trusted: It is our own compiled code, which neither crashes nor holds the GIL, and so may run in a thread.
    """

    def __init__(self, content: Method | Problem) -> None:
        self.content: Any = content
        if isinstance(content, Method):
            self.trusted = content.function is None
            code = (content.name, content.optimizer.revision) if self.trusted else content.function
            others = {name: content.options[name] for name in sorted(content.options.keys() - content.parameters)}
            identity = Identity((code, others))
            self.key = f"{identity.digest} {[content.values[name] for name in content.parameters]}"
        else:
            self.trusted = isinstance(content.objective, Compiled)
            facts = content.objective, content.lower, content.upper, content.bounded, content.floor, content.bias
            identity = Identity((content.name, content.dim, content.fingerprint or facts))
            self.key = identity.digest
        self.code, self._identity = identity.digest, identity

    @functools.cached_property
    def blob(self) -> bytes | None:
        """The content as bytes, or None if it cannot leave this process."""
        try:
            # By value, workers run the very code that was digested, and need none of the user's files.
            with _by_value(self._identity.homes):
                _Pickler(file := io.BytesIO(), self._identity.attributes).dump((self._identity.imports, self.content))
        except Exception as fault:
            log.warning(
                "%s cannot be sent to other processes (%s), so its runs take turns in this one, with no guard against "
                "crashes. Create such objects inside a function, behind functools.cache, to cure that.",
                self.content.name,
                fault,
            )
            return None
        return file.getvalue()


class Delivered:
    """A parcel at the other end, opened on first use."""

    def __init__(self, blob: bytes) -> None:
        self.blob = blob

    @functools.cached_property
    def content(self) -> Any:
        imports, content = pickle.loads(self.blob)
        sys.modules.update(imports)
        return content


@contextlib.contextmanager
def _by_value(names: Iterable[str]) -> Iterator[None]:
    with _registry_lock, contextlib.ExitStack() as undo:
        for name in (set(names) & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield


class _Namespace(NamedTuple):
    module: ModuleType

    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (self.module,)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, attributes: Mapping[ModuleType, set[str]]) -> None:
        super().__init__(file)
        self._attributes = attributes
        # Left alone, a module's functions would get globals of their own, and miss `helpers.rng = task.rng`.
        self.globals_ref.update({id(vars(module)): _Namespace(module) for module in attributes})

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, ModuleType):
            if thing not in self._attributes and not is_users_source(thing):
                return importlib.import_module, (thing.__name__,)
            wanted = {"__file__", "__package__", "__path__", *self._attributes.get(thing, ())}
            return ModuleType, (thing.__name__,), {name: value for name, value in vars(thing).items() if name in wanted}
        for name, generator in GLOBAL_GENERATORS.items():
            # After `from random import gauss`, a copy of the generator would escape each run's seeding.
            if thing is generator:
                return _global_generator, (name,)
        if isinstance(thing, functools._lru_cache_wrapper) and is_users(thing.__module__):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _global_generator(name: str) -> object:
    return GLOBAL_GENERATORS[name]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
