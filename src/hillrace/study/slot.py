"""A slot does one run at a time: ours in its own thread, the user's code in a worker process that it can replace."""

import contextlib
import ctypes
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Mapping
from multiprocessing.connection import Connection
from typing import Any

from hillrace.engine.faults import describe
from hillrace.engine.run import NO_TARGET, Run
from hillrace.optimizers import global_generators
from hillrace.study.outcome import Outcome, failure
from hillrace.study.parcel import Delivered
from hillrace.study.plan import Order
from hillrace.study.single import best_value_and_error, carry_out, new_run

_ATTEMPTS = 2  # a run lost with its worker is tried again before it counts as failed
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_users_turn = threading.Lock()  # the user's code is seeded through the global generators, which threads share


class Slot:
    """`parcels` maps keys to objects with `.content` and `.blob`. Only `close` may be called from another thread."""

    def __init__(self, parcels: Mapping[str, Any], time_limit: float | None = None, isolate: bool = True) -> None:
        self._parcels, self._time_limit, self._isolate = parcels, time_limit, isolate
        self._run: Run | None = None
        self._worker: _Worker | None = None
        self.closed = False

    def do(self, order: Order) -> Outcome:
        """The outcome of the run, which means nothing if the slot was closed meanwhile."""
        if order.trusted and self._time_limit is None:
            return self._do_here(order)
        if not self._isolate or any(self._parcels[key].blob is None for key in (order.method, order.problem)):
            with _users_turn:
                return self._do_here(order)
        for _ in range(_ATTEMPTS):
            worker = self._worker = self._worker or _Worker()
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

    def _do_here(self, order: Order) -> Outcome:
        started, self._run = time.perf_counter(), None
        try:
            method = self._parcels[order.method].content.with_options(order.changes)
            problem = self._parcels[order.problem].content
            if order.changes:
                method.check_fits(problem.dim)
            threshold = problem.protocol.threshold
            # A value far below the stated optimum shows that the statement is wrong, and is no reason to stop.
            target = NO_TARGET if problem.floor is None else (-threshold, threshold)
            run = self._run = new_run(problem, order.budget, order.seed, target)
            if self.closed:
                run.stop()
            overspent = carry_out(method, run, order.seed)
        except BaseException as fault:  # sys.exit() too; a real Ctrl-C goes only to the main thread of the study
            return failure(describe(fault), self._run.nfev if self._run else 0, time.perf_counter() - started)

        value, error = best_value_and_error(problem, run)
        record, nfev = run.record, run.nfev
        if error < -threshold:
            status = "below-optimum"
        elif record["solved"]:
            status, error = "solved", threshold
        else:
            status = "overspent" if overspent else "budget" if nfev == order.budget else "returned"
        counts = int(record["breaches"]), int(record["nans"])
        arrays = run.best_point.astype("<f8", copy=False).tobytes(), run.trace.astype("<f8", copy=False).tobytes()
        return Outcome(value, error, nfev, status, "", *counts, time.perf_counter() - started, *arrays)


class _Worker:
    """A process that does one run at a time, so that a crash or a hang names its run and costs no other."""

    def __init__(self) -> None:
        from loky.backend.process import LokyProcess  # unlike multiprocessing's, it needs no `__main__` guard

        self._pipe, theirs = multiprocessing.Pipe()
        # A daemon, such as a Dask worker, may have no children, lest they outlive it. Ours see to that themselves.
        multiprocessing.current_process().daemon = False
        self._process = LokyProcess(target=_serve, args=(theirs, os.getpid()), env=_ONE_THREAD)
        self._process.start()
        theirs.close()
        self._has: set[str] = set()

    def do(self, order: Order, parcels: Mapping[str, Any], time_limit: float | None) -> Outcome:
        new = {key: parcels[key].blob for key in (order.method, order.problem) if key not in self._has}
        self._pipe.send((tuple(order), new))
        if new:
            self._receive(None)  # starting and unpacking do not count against the time limit
            self._has.update(new)
        return Outcome(*self._receive(time_limit))

    def _receive(self, seconds: float | None) -> Any:
        deadline = time.monotonic() + (seconds or math.inf)
        while not self._pipe.poll(min(1.0, max(0.0, deadline - time.monotonic()))):
            if not self._process.is_alive():  # a child of the user's may hold the pipe open
                raise EOFError
            if time.monotonic() >= deadline:
                raise TimeoutError
        return self._pipe.recv()

    def kill(self) -> None:
        """End the process, and any simulator that it started."""
        with contextlib.suppress(OSError, AttributeError):  # it is gone already, or this is Windows
            os.killpg(self._process.pid, signal.SIGKILL)
        if self._process.is_alive():
            self._process.terminate()

    def bury(self) -> str:
        """Make sure that it is dead, and say what it died of."""
        self.kill()
        self._process.join()
        self._pipe.close()
        code = self._process.exitcode or 0
        return f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit status {code}"


def _serve(pipe: Connection, parent: int) -> None:
    _die_with(parent)
    global_generators.take_over()
    parcels: dict[str, Delivered] = {}
    slot = Slot(parcels, isolate=False)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            fields, new = pipe.recv()
            order = Order(*fields)
            if new:
                parcels.update({key: Delivered(blob) for key, blob in new.items()})
                with contextlib.suppress(Exception):  # the run itself will meet the fault, and report it
                    parcels[order.method].content.compile()
                    new_run(parcels[order.problem].content, 1, 0)
                pipe.send(None)
            outcome = slot.do(order)
            for stream in (sys.stdout, sys.stderr):  # the process will be killed, not asked to leave
                if stream:
                    stream.flush()
            pipe.send(tuple(outcome))


def _die_with(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG works even if a hung run holds the GIL

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
