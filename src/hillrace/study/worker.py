"""A process that does one run at a time, so that a crash or a hang names its run and costs no other."""

import contextlib
import math
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Mapping
from multiprocessing.connection import Connection
from typing import Any

from hillrace.engine import watchdog
from hillrace.study.crate import Crate
from hillrace.study.generators import take_over_globals
from hillrace.study.outcome import Outcome
from hillrace.study.plan import Order
from hillrace.study.scoring import do_run
from hillrace.study.single import new_run

_ONE_THREAD = {f"{pool}_THREADS": "1" for pool in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")}


class Worker:
    """It leads a process group, so that any simulator that the user's code started ends with it."""

    def __init__(self) -> None:
        from loky.backend.process import LokyProcess  # unlike multiprocessing's, it needs no `__main__` guard

        self._pipe, theirs = multiprocessing.Pipe()
        # A daemon, such as a Dask worker, may have no children, lest they outlive it. The watchdog sees to that.
        multiprocessing.current_process().daemon = False
        self._process = LokyProcess(target=_serve, args=(theirs,), env=_ONE_THREAD)
        if hasattr(signal, "pthread_sigmask"):  # the child inherits this, and so starts up deaf to Ctrl-C
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self._process.start()
        theirs.close()
        self._closing = contextlib.ExitStack()
        self._watchdog = self._closing.enter_context(watchdog.guard())
        self._watchdog.write(b"%d\n" % self._process.pid)
        self._has: set[str] = set()  # keys of crates and of arrays

    def do(self, order: Order, parcels: Mapping[str, Any], time_limit: float | None) -> Outcome:
        """Raises TimeoutError past the limit, and EOFError or OSError if the process dies."""
        new = {key: parcels[key].crate for key in (order.method, order.problem) if key not in self._has}
        arrays = {key: array for crate in new.values() for key, array in crate.arrays.items() if key not in self._has}
        self._pipe.send((tuple(order), {key: (crate.blob, crate.trusted) for key, crate in new.items()}, arrays))
        if new:
            self._receive(None)  # starting and compiling do not count against the time limit
            self._has.update(new, arrays)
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
        watchdog.end_group(self._process.pid)
        if self._process.is_alive():  # it has no group yet
            self._process.terminate()

    def bury(self) -> str:
        """Make sure that it is dead, and say what it died of."""
        self.kill()
        self._watchdog.write(b"-%d\n" % self._process.pid)
        self._closing.close()
        self._process.join()
        self._pipe.close()
        code = self._process.exitcode or 0
        return f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit status {code}"


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    take_over_globals()
    crates: dict[str, Crate] = {}
    arrays: dict[str, Any] = {}
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            fields, new_crates, new_arrays = pipe.recv()
            order = Order(*fields)
            if new_crates:
                arrays |= new_arrays
                crates |= {key: Crate(blob, arrays, trusted) for key, (blob, trusted) in new_crates.items()}
                with contextlib.suppress(Exception):  # the run itself will meet the fault, and report it
                    crates[order.method].open(0).content.compile()
                    new_run(crates[order.problem].open(0).content, 1, 0)
                pipe.send(None)
            outcome = do_run(order, crates)
            for stream in filter(None, (sys.stdout, sys.stderr)):  # the process will be killed, not asked to leave
                stream.flush()
            pipe.send(tuple(outcome))
