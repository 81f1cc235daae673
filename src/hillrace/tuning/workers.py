"""Calling a user's cost function, here or in worker processes. Workers import this module, so it stays light."""

import functools
import math
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Self

import cloudpickle
from loky import BrokenProcessPool, ProcessPoolExecutor

Cost = Callable[[dict[str, Any], Any, int], float]
Outcome = tuple[float, str]  # a cost, or NaN and the reason

_parcel: list[bytes] = []  # in a worker: the cost function and the instances, pickled


def call(cost: Cost, instances: Sequence[Any], config: dict[str, Any], index: int, seed: int) -> Outcome:
    try:
        value = cost(dict(config), instances[index], seed)
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        return math.nan, "raised an exception:\n" + "".join(traceback.format_exception(type(error), error, frames))
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    return number, f"returned {value!r}, which is not a number." if math.isnan(number) else ""


def _start(job: bytes, parent: int) -> None:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all
    _parcel.append(job)


@functools.cache
def _job() -> tuple[Cost, Sequence[Any]]:
    """Unpacked by the first trial, so that an error here reaches the caller."""
    return cloudpickle.loads(_parcel[0])


def _call_here(config: dict[str, Any], index: int, seed: int) -> Outcome:
    return call(*_job(), config, index, seed)


class Workers:
    """Processes with one trial each at a time, so that a crash names its trial and spares the others."""

    def __init__(self, cost: Cost, instances: Sequence[Any], n: int) -> None:
        try:
            self._job = cloudpickle.dumps((cost, instances))
        except Exception as error:
            raise TypeError(f"cost and the instances cannot be sent to workers ({error}). Use workers=1.") from error
        self._pools = [self._pool() for _ in range(n)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        self._closed = False
        for slot in range(n):
            self._idle.put(slot)

    def _pool(self) -> Any:
        return ProcessPoolExecutor(1, initializer=_start, initargs=(self._job, os.getpid()))

    def __call__(self, config: dict[str, Any], index: int, seed: int) -> Outcome:
        slot = self._idle.get()
        try:
            # A worker can die through no fault of its trial, so the trial gets a second chance.
            for _ in range(2):
                try:
                    return self._pools[slot].submit(_call_here, config, index, seed).result()
                except BrokenProcessPool:
                    if self._closed:
                        raise
                    self._pools[slot] = self._pool()
            return math.nan, "ended its worker process, twice."
        finally:
            self._idle.put(slot)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        self._closed = True
        for pool in self._pools:
            pool.shutdown(kill_workers=kind is not None)
