"""An open store with workers attached: the one road that both a study's runs and a tuning's trials take."""

import concurrent.futures
import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from hillrace.engine.blas import one_blas_thread
from hillrace.engine.checks import real_number, whole_number
from hillrace.engine.objective import Compiled
from hillrace.study.backlog import Backlog, Closed, Job
from hillrace.study.cluster import ClusterWorkers, connect
from hillrace.study.environment import environment
from hillrace.study.local import LocalWorkers
from hillrace.study.outcome import Outcome
from hillrace.study.parcel import Parcel
from hillrace.study.progress import Tally, progress_bar
from hillrace.study.single import new_run
from hillrace.study.store import Store

log = logging.getLogger("hillrace")
T = TypeVar("T")
_FLUSH_SECONDS = 0.4
_MOST_WORKERS = 1024
_MOST_AT_ONCE = 32  # activities, such as tunings, that keep the workers fed between them


@dataclass(frozen=True)
class Execution:
    """Where and how runs are done. None of it changes a result."""

    store: str | os.PathLike[str] | None = None
    workers: int | None = None
    client: Any = None  # a Dask client, or its scheduler's address
    time_limit: float | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.store is not None:
            object.__setattr__(self, "store", store := Path(self.store).expanduser())
            if obstacle := next((folder for folder in store.parents if folder.is_file()), None):
                raise ValueError(f"The store cannot be in {store.parent}, because {obstacle} is a file, not a folder.")
        if self.workers is not None:
            object.__setattr__(self, "workers", whole_number("workers", self.workers, 0, _MOST_WORKERS))
        if self.time_limit is not None:
            real_number("time_limit (seconds)", self.time_limit, 0.001)
            if self.workers == 0:
                raise ValueError("A time limit needs worker processes, so workers must be at least 1.")
        if isinstance(self.client, str) and not find_spec("distributed"):
            raise ValueError('A scheduler needs Dask: pip install "dask[distributed]", which is the extra "cluster".')
        if not (self.client is None or isinstance(self.client, str) or hasattr(self.client, "nthreads")):
            raise TypeError(f"client must be a Dask Client or a scheduler's address, not {self.client!r:.80}.")


class Session:
    def __init__(self, store: Store, backlog: Backlog, parcels: dict[str, Parcel], execution: Execution) -> None:
        self.store, self.backlog, self._parcels, self._execution = store, backlog, parcels, execution
        self._has_told_of_failure = False

    def prepare(self, parcels: Iterable[Parcel]) -> None:
        """Compile what these need, here and once; worker processes will load it from the cache."""
        execution = self._execution
        for parcel in parcels:
            if self._parcels.setdefault(parcel.key, parcel) is not parcel:
                continue
            if (execution.client is not None or execution.time_limit is not None) and parcel.crate is None:
                raise ValueError(f"{parcel.content.name} cannot be pickled, as a cluster or a time limit needs.")
            if execution.client is not None:
                continue
            if hasattr(parcel.content, "compile"):
                parcel.content.compile()
            elif isinstance(parcel.content.objective, Compiled):
                new_run(parcel.content, 1, 0)

    def keep(self, job: Job, outcome: Outcome) -> None:
        self.store.add_run(job.cell.key, job.number, job.order.seed, outcome)
        if outcome.failed and not self._has_told_of_failure:
            self._has_told_of_failure = True
            log.warning("%s", failure_story(job, outcome))

    def carry_on(self, tally: Tally, activities: Sequence[Callable[[], T]]) -> list[T]:
        """Run the activities side by side, while this thread stores their runs, draws progress and hears Ctrl-C."""
        with (
            progress_bar(tally, self._execution.progress) as redraw,
            concurrent.futures.ThreadPoolExecutor(_MOST_AT_ONCE) as pool,
        ):
            try:
                futures = [pool.submit(self._stopping_all_on_fault, activity) for activity in activities]
                while concurrent.futures.wait(futures, timeout=_FLUSH_SECONDS).not_done:
                    self.store.flush()
                    redraw()
            except BaseException:
                self.backlog.close()
                raise
        self.store.flush()
        if self.backlog.fault:
            raise self.backlog.fault
        seconds = time.monotonic() - tally.started
        log.info(
            "%s: %s made in %.1f s, %s already stored.", tally.title, f"{tally.made:,}", seconds, f"{tally.stored:,}"
        )
        return [future.result() for future in futures]

    def _stopping_all_on_fault(self, activity: Callable[[], T]) -> T:
        try:
            return activity()
        except BaseException as fault:
            self.backlog.close(None if isinstance(fault, Closed) else fault)
            raise


def failure_story(job: Job, outcome: Outcome) -> str:
    problem = job.cell.problem.content
    return f"{job.cell.method.content.label} failed on {problem.name}, D = {problem.dim}: {outcome.message}"


@contextlib.contextmanager
def open_session(execution: Execution) -> Iterator[Session]:
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(Store(execution.store, write=True))
        store.environment = environment()
        stack.callback(store.flush)  # last of all, so that whatever stops the study, finished runs are kept
        stack.enter_context(one_blas_thread())
        backlog, client = Backlog(), execution.client
        parcels: dict[str, Parcel] = {}
        workers: LocalWorkers | ClusterWorkers
        if client is None:
            count = execution.workers if execution.workers is not None else _cores()
            workers = LocalWorkers(backlog, parcels, count, execution.time_limit)
        else:
            if isinstance(client, str):
                stack.callback((client := connect(client)).close)
            workers = ClusterWorkers(backlog, parcels, client, execution.time_limit, store.environment)
        stack.callback(workers.close)
        stack.callback(backlog.close)
        try:
            yield Session(store, backlog, parcels, execution)
        except KeyboardInterrupt:
            if store.path:
                log.warning("Stopped. Finished runs are in %s; repeat the same command to resume.", store.path)
            raise


def _cores() -> int:
    from loky import cpu_count  # it knows a container's and a batch job's share

    return cpu_count()
