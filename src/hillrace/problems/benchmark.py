"""What the functions of the published suites have in common."""

import functools
from importlib import resources

import numpy as np

from hillrace.engine.box import Box
from hillrace.engine.memory import Floats
from hillrace.engine.objective import Compiled
from hillrace.problems.problem import Problem, Protocol, Traits

_REVISION = 1  # raise it with any change to a function's values, so that stored runs are redone


class Benchmark(Problem):
    """A function of a published suite. Its objective gives the error, and the bias is added only for display."""

    def __init__(
        self,
        name: str,
        objective: Compiled,
        box: Box,
        optimum_x: Floats,
        bias: float,
        protocol: Protocol,
        traits: Traits,
    ) -> None:
        super().__init__(objective, box, name, optimum=0.0, suite=name.partition("/")[0])
        self.bias, self.protocol, self.traits = float(bias), protocol, traits
        self.optimum_x = optimum_x.copy()
        self.optimum_x.flags.writeable = False
        self.fingerprint = f"{name} {self.dim} {traits.data} {_REVISION}"


@functools.cache
def stored(suite: str, name: str) -> Floats:
    """One of the arrays that ship with the package."""
    with (resources.files("hillrace.problems") / "data" / f"{suite}.npz").open("rb") as file:
        array = np.load(file)[name]
    array.flags.writeable = False
    return array
