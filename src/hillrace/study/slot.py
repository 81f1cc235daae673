"""A slot does one run at a time: ours in its own thread, the user's code in a worker process that it can replace."""

import threading
from collections.abc import Mapping
from typing import Any

from hillrace.engine.run import Run
from hillrace.study.outcome import Outcome, failure
from hillrace.study.plan import Order
from hillrace.study.scoring import do_run
from hillrace.study.worker import Worker

_ATTEMPTS = 2  # a run lost with its worker is tried again before it counts as failed
_users_turn = threading.Lock()  # the user's code is seeded through the global generators, which threads share


class Slot:
    """`parcels` maps keys to parcels or crates. Only `close` may be called from another thread."""

    def __init__(self, parcels: Mapping[str, Any], time_limit: float | None = None, isolate: bool = True) -> None:
        self._parcels, self._time_limit, self._isolate = parcels, time_limit, isolate
        self._run: Run | None = None
        self._worker: Worker | None = None
        self.closed = False

    def do(self, order: Order) -> Outcome:
        """The outcome of the run, which means nothing if the slot was closed meanwhile."""
        if order.trusted and self._time_limit is None:
            return do_run(order, self._parcels, self._on_start)
        if not self._isolate or any(self._parcels[key].crate is None for key in (order.method, order.problem)):
            with _users_turn:
                return do_run(order, self._parcels, self._on_start)
        for _ in range(_ATTEMPTS):
            worker = self._worker = self._worker or Worker()
            try:
                if self.closed:
                    raise EOFError
                return worker.do(order, self._parcels, self._time_limit)
            except TimeoutError:
                self._drop_worker()
                return failure(f"The run passed its time limit of {self._time_limit:g} s.", 0, self._time_limit or 0.0)
            except (EOFError, OSError):
                fate = self._drop_worker()
                if self.closed:
                    break
        return failure(f"The worker process died in this run, {_ATTEMPTS} times: {fate}.")

    def close(self) -> None:
        self.closed = True
        if run := self._run:
            run.stop()
        if worker := self._worker:
            worker.kill()

    def release(self) -> None:
        """For the slot's own thread, when it is done."""
        if self._worker:
            self._drop_worker()

    def _drop_worker(self) -> str:
        worker, self._worker = self._worker, None
        assert worker is not None
        return worker.bury()

    def _on_start(self, run: Run) -> None:
        self._run = run
        if self.closed:
            run.stop()
