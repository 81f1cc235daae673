"""A study as runs: cells of repeats, their keys in the store, and their seeds."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from hillrace.engine.params import Value
from hillrace.study.parcel import Parcel

_REVISION = 1  # of the referee and of seeding; raise it with any change to either that alters results


class Order(NamedTuple):
    """One run, as a worker needs to know it."""

    method: str  # the keys of two parcels
    problem: str
    changes: Mapping[str, Value]  # to the method's parameters
    budget: int
    seed: int
    trusted: bool


class Cell:
    """One optimizer with one setting on one problem. Its runs are numbered, and differ only in their seeds.

    `seed` is the study's, or None in tuning, where a run's number is the seed that the race chose.
    """

    def __init__(
        self, method: Parcel, changes: Mapping[str, Value], problem: Parcel, budget: int, seed: int | None
    ) -> None:
        self.method, self.changes, self.problem, self.budget, self.seed = method, changes, problem, budget, seed
        values = {name: changes.get(name, method.content.values[name]) for name in method.content.parameters}
        decisive = [_REVISION, method.code, values, problem.code, problem.content.protocol.threshold, budget, seed]
        self._values = values
        self.key = hashlib.sha256(json.dumps(decisive, default=repr).encode()).hexdigest()[:32]

    def description(self) -> dict[str, Any]:
        """For people who read the store: the key itself says nothing."""
        problem = self.problem.content
        what = {"optimizer": self.method.content.name, "parameters": self._values, "code": self.method.code[:16]}
        return what | {"problem": problem.name, "dim": problem.dim, "budget": self.budget, "seed": self.seed}

    def run_seed(self, number: int) -> int:
        """63 bits, which SQLite can hold: even in tests and odd in tuning, so that the two never share a seed."""
        problem = self.problem.content
        digest = hashlib.blake2b(ascii((self.seed, problem.name, problem.dim, number)).encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little") >> 2 << 1 | (self.seed is None)

    def order(self, number: int) -> Order:
        trusted = self.method.trusted and self.problem.trusted
        return Order(self.method.key, self.problem.key, self.changes, self.budget, self.run_seed(number), trusted)
