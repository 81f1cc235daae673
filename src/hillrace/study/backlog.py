"""The runs that wait for a worker."""

import collections
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hillrace.study.outcome import Outcome
from hillrace.study.plan import Cell, Order


class Job(NamedTuple):
    cell: Cell
    number: int
    order: Order
    position: int  # in its batch
    batch: "_Batch"


class Closed(Exception):
    """The study was stopped while this thread waited for runs."""


class _Batch:
    def __init__(self, size: int, receive: Callable[[Job, Outcome], None]) -> None:
        self.left, self.receive, self.done = size, receive, threading.Event()


class Backlog:
    """Any number of threads add batches and wait for them; any number of workers take runs and hand in outcomes."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._waiting: collections.deque[Iterator[Job]] = collections.deque()
        self._open: set[_Batch] = set()
        self.size = 0  # runs that no worker has taken
        self.closed = False
        self.fault: BaseException | None = None

    def do(self, runs: Iterable[tuple[Cell, int]], size: int, receive: Callable[[Job, Outcome], None]) -> None:
        """Have `size` runs done, and wait. `receive` gets each outcome, one at a time; if it raises, all stops."""
        if size == 0:
            return
        batch = _Batch(size, receive)
        with self._changed:
            if self.closed:
                raise Closed
            self._open.add(batch)
            self._waiting.append(Job(cell, n, cell.order(n), at, batch) for at, (cell, n) in enumerate(runs))
            self.size += size
            self._changed.notify_all()
        batch.done.wait()
        if self.closed:
            raise Closed

    def pause(self, seconds: float) -> None:
        """Wait a moment, and raise Closed if the study stops meanwhile."""
        with self._changed:
            if self._changed.wait_for(lambda: self.closed, seconds):
                raise Closed

    def take(self, wait: bool = True) -> Job | None:
        """The next run, or None once the backlog is closed."""
        with self._changed:
            while not self.closed and (wait or self._waiting):
                if not self._waiting:
                    self._changed.wait()
                elif job := next(self._waiting[0], None):
                    self.size -= 1
                    return job
                else:
                    self._waiting.popleft()
            return None

    def put_back(self, jobs: list[Job]) -> None:
        with self._changed:
            self._waiting.appendleft(iter(jobs))
            self.size += len(jobs)
            self._changed.notify_all()

    def hand_in(self, job: Job, outcome: Outcome) -> None:
        with self._changed:
            job.batch.receive(job, outcome)
            job.batch.left -= 1
            if job.batch.left == 0:
                self._open.remove(job.batch)
                job.batch.done.set()

    def close(self, fault: BaseException | None = None) -> None:
        """Stop handing out runs, and wake all who wait."""
        with self._changed:
            if not self.closed:
                self.closed, self.fault = True, fault
            for batch in self._open:
                batch.done.set()
            self._changed.notify_all()
