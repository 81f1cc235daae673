"""An optimizer with its settings: a built-in one, or the user's own function."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hillrace.engine.checks import unknown
from hillrace.engine.memory import Floats
from hillrace.engine.params import Parameter, Value, declared_parameters
from hillrace.engine.run import Run
from hillrace.engine.user_file import is_reference, load_reference
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.registry import built_in
from hillrace.optimizers.spelling import split_settings
from hillrace.optimizers.task import Task, task_kernels


@dataclass(frozen=True, eq=False)
class Method:
    """An optimizer with its settings. Make one with `method`."""

    name: str  # a built-in's name, or the function's
    parameters: Mapping[str, Parameter]
    function: Callable[..., object] | None = None  # None for a built-in
    preset: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def optimizer(self) -> Optimizer:
        return built_in(self.name)

    @functools.cached_property
    def values(self) -> dict[str, Any]:
        """Every declared parameter's value, and any other argument that the user's function was given."""
        defaults = {name: parameter.default for name, parameter in self.parameters.items()}
        preset = self.optimizer.presets[self.preset] if self.preset else {}
        checked = {name: self.parameters[name].check(value, self.name) for name, value in preset.items()}
        return {**defaults, **checked, **self.options}

    @property
    def active(self) -> dict[str, Any]:
        """`values`, without the parameters whose conditions do not hold."""

        def matters(name: str) -> bool:
            conditions = self.parameters[name].declared.when if name in self.parameters else {}
            return all(
                matters(other) and self.values[other] in [self.parameters[other].check(v, name) for v in allowed]
                for other, allowed in conditions.items()
            )

        return {name: value for name, value in self.values.items() if matters(name)}

    @property
    def label(self) -> str:
        settings = ", ".join(f"{name}={value!s:.40}" for name, value in self.options.items())
        return self.name + (f":{self.preset}" if self.preset else "") + (f"({settings})" if settings else "")

    @property
    def note(self) -> str:
        """What results must say about these settings."""
        return self.optimizer.notes.get(self.preset, "") if self.function is None else ""

    def __repr__(self) -> str:
        return f"<Method {self.label}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Method, (self.name, self.parameters, self.function, self.preset, self.options)

    def with_options(self, options: Mapping[str, Any]) -> "Method":
        if not options:
            return self
        checked = dict(self.options)
        for name, value in options.items():
            if name in self.parameters:
                value = self.parameters[name].check(value, self.name)
            elif self.function is None or not _accepts(self.function, {**self.options, name: value}):
                known = self.parameters if self.function is None else [*inspect.signature(self.function).parameters][1:]
                raise unknown(f"parameter of {self.name}:", name, known)
            checked[name] = value
        return replace(self, options=checked)

    @functools.cached_property
    def packed(self) -> Any:
        return self.optimizer.pack(self.values)

    def check_fits(self, dim: int) -> None:
        """Refuse a problem that is too large for this optimizer, or settings that do not go together."""
        if self.function is not None:
            if not _accepts(self.function, self.values, complete=True):
                signature = f"{self.name}{inspect.signature(self.function)}"
                raise TypeError(
                    f"An optimizer takes the task, and has defaults for all else; {signature:.200} does not."
                )
        elif dim > self.optimizer.most_dimensions:
            raise ValueError(f"{self.name} handles at most {self.optimizer.most_dimensions:,} variables, not {dim:,}.")
        elif self.optimizer.check:
            self.optimizer.check(self.packed, dim)

    def compile(self) -> None:
        """Compile now, or load from the cache, what the first run would."""
        if self.function is None:
            self.optimizer.compiled  # noqa: B018
        else:
            task_kernels()

    def search(self, run: Run, rng: np.random.Generator, x0: Floats | None = None) -> bool:
        """Do the run, and say whether the optimizer kept asking after its end."""
        if self.function is None:
            if x0 is not None:
                run.start_from(x0)
            self.optimizer.compiled(run.record, self.packed, rng)
            return False
        arguments: dict[str, Value] = {
            name: self.parameters[name].argument(value) if name in self.parameters else value
            for name, value in self.values.items()
        }
        seed = int(rng.integers(1, 2**31))
        return Task(run, rng, seed, x0)._drive(functools.partial(self.function, **arguments))


def _accepts(function: Callable[..., object], arguments: Mapping[str, Any], complete: bool = False) -> bool:
    signature = inspect.signature(function)
    try:
        (signature.bind if complete else signature.bind_partial)(None, **arguments)
    except TypeError:
        return False
    return True


def _name(function: object) -> str:
    named = getattr(function, "func", function)
    return getattr(named, "__name__", type(named).__name__)


def method(optimizer: "str | Method | Callable[..., object]", /, **options: Any) -> Method:
    """An optimizer with settings, accepted wherever a name is: `method("mos", p=30)`.

    `optimizer` is a built-in name, "name:preset", the user's function, or "file.py:function". Text may end
    in settings, as in "mos(p=30)".
    """
    if isinstance(optimizer, str):
        optimizer, written = split_settings(optimizer)
        options = written | options
        if is_reference(optimizer):
            optimizer = load_reference(optimizer)
    if inspect.isgeneratorfunction(optimizer) or inspect.iscoroutinefunction(optimizer):
        raise TypeError(
            f"{_name(optimizer)} yields or awaits, but an optimizer is a plain function that calls task(x)."
        )
    if isinstance(optimizer, Method):
        chosen = optimizer
    elif isinstance(optimizer, str):
        name, _, preset = optimizer.strip().lower().partition(":")
        presets = built_in(name).presets
        if preset and preset not in presets:
            raise unknown(f"preset of {name}:", preset, presets)
        chosen = Method(name, built_in(name).parameters, preset=preset)
    elif callable(optimizer):
        chosen = Method(_name(optimizer), declared_parameters(optimizer), optimizer)
    else:
        raise TypeError(f"An optimizer is a name, a function or a method(...), not {optimizer!r:.80}.")
    return chosen.with_options(options)
