"""From a function that costs one trial to one that costs a batch: in parallel, on record, and surviving failures."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType
from typing import Self

from hillrace.engine.faults import HOPELESS
from hillrace.tuning.journal import Journal
from hillrace.tuning.ledger import AllFailed, Trial


class TrialFailure(Exception):
    """A trial gave no cost, for the reason in the message."""


class Batches:
    """A `CostBatch`, to be used in a `with` block. `measure` is called from `workers` threads.

    `measure` raises `TrialFailure` for a failed trial; any other exception ends the tuning.
    """

    def __init__(
        self,
        measure: Callable[[Trial], float],
        workers: int,
        journal: Journal | None = None,
        on_failure: Callable[[str], None] = lambda reason: None,
    ) -> None:
        self._measure, self._journal, self._on_failure = measure, journal, on_failure
        self._threads = ThreadPoolExecutor(workers) if workers > 1 else None
        self._done = self._crashed = 0
        self.replayed = 0
        self.last_failure = ""

    def __call__(self, trials: list[Trial]) -> list[float]:
        known = [self._journal.find(trial) if self._journal else None for trial in trials]
        missing = [trial for trial, cost in zip(trials, known, strict=True) if cost is None]
        self.replayed += len(trials) - len(missing)
        outcomes = self._threads.map(self._run, missing) if self._threads else map(self._run, missing)
        costs = []
        for stored in known:
            cost, reason = next(outcomes) if stored is None else (stored, "")
            costs.append(cost)
            if reason:
                self.last_failure = reason
                self._on_failure(reason)
            self._done, self._crashed = self._done + 1, self._crashed + math.isnan(cost)
            if self._done == self._crashed == HOPELESS:
                raise AllFailed(f"The first {HOPELESS} trials all failed.")
        return costs

    def _run(self, trial: Trial) -> tuple[float, str]:
        try:
            cost, reason = self._measure(trial), ""
        except TrialFailure as failure:
            cost, reason = math.nan, str(failure)
        if self._journal:
            self._journal.add(trial, cost)
        return cost, reason

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)
        if isinstance(error, AllFailed):
            if self._journal:
                self._journal.forget_failures()
            if self.last_failure:
                raise AllFailed(f"{error} The last failure:\n{self.last_failure}") from None
