"""What a module says about its optimizer."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np

from hillrace.engine.box import MOST_DIMENSIONS
from hillrace.engine.kernel import entry_point
from hillrace.engine.memory import Floats
from hillrace.engine.params import Parameter, Value, declared_parameters
from hillrace.engine.referee import RUN


@dataclass(frozen=True)
class Journal:
    """An optimizer's own record of a run, which it writes through `journal_entry` when the user asks for it."""

    size: Callable[[Any, int, int], int]  # (params, dim, budget) -> the most numbers that it will write
    read: Callable[[Floats, int], Any]  # (the numbers written, dim) -> what the user gets as `Result.model`


@dataclass(frozen=True, eq=False)
class Optimizer:
    """A built-in optimizer. Each module ends with one, named OPTIMIZER.

    Attributes:
        summary: One line for `hillrace list`, with the source.
        search: The kernel `search(run, params, rng)`.
        params: A named tuple whose fields are annotated with `Param`.
        revision: Raise it with any change that alters results, also in a shared step, so that stored runs are redone.
        presets: Named sets of parameter values.
        notes: What results must say about a preset, or under "" about the defaults.
        inert: Parameters without effect. Only the paper's tuning procedure spends trials on them.
        most_dimensions: Problems with more variables are refused.
        check: Raises ValueError if `(params, dim)` do not go together or would take too much memory.
    """

    summary: str
    search: Callable[[Any, Any, np.random.Generator], None]
    params: type[tuple[Any, ...]]
    revision: int
    presets: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)
    inert: tuple[str, ...] = ()
    most_dimensions: int = MOST_DIMENSIONS
    check: Callable[[Any, int], None] | None = None
    journal: Journal | None = None

    @functools.cached_property
    def parameters(self) -> dict[str, Parameter]:
        return declared_parameters(self.params)

    def pack(self, values: Mapping[str, Value]) -> Any:
        """Checked values for every parameter, as the tuple that the kernel takes."""
        return self.params(*(parameter.argument(values[name]) for name, parameter in self.parameters.items()))

    @functools.cached_property
    def compiled(self) -> Callable[[Any, Any, np.random.Generator], None]:
        defaults = self.pack({name: parameter.default for name, parameter in self.parameters.items()})
        arguments = (RUN, numba.typeof(defaults), numba.typeof(np.random.default_rng(0)))
        # `pack` has fixed every type, so the dispatcher's slow look at tuples and generators can be skipped.
        return entry_point(self.search, *arguments).overloads[arguments].entry_point
