"""Doing one run of a study in this thread, and saying how it went."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any

from hillrace.engine.faults import describe
from hillrace.engine.run import NO_TARGET, Run
from hillrace.problems.problem import Problem
from hillrace.study.crate import importable
from hillrace.study.outcome import Outcome, failure
from hillrace.study.plan import Order
from hillrace.study.single import best_value_and_error, carry_out, new_run


def do_run(order: Order, parcels: Mapping[str, Any], on_start: Callable[[Run], None] = lambda run: None) -> Outcome:
    started, run = time.perf_counter(), None
    try:
        opened = parcels[order.method].open(order.seed), parcels[order.problem].open(order.seed)
        method, problem = opened[0].content.with_options(order.changes), opened[1].content
        if order.changes:
            method.check_fits(problem.dim)
        threshold = problem.protocol.threshold
        # A value far below the stated optimum shows that the statement is wrong, and is no reason to stop.
        run = new_run(
            problem, order.budget, order.seed, NO_TARGET if problem.floor is None else (-threshold, threshold)
        )
        on_start(run)
        with contextlib.nullcontext() if order.trusted else importable(*opened):
            overspent = carry_out(method, run, order.seed)
    except BaseException as fault:  # sys.exit() too; a real Ctrl-C goes only to the main thread of the study
        return failure(describe(fault), run.nfev if run else 0, time.perf_counter() - started)
    return _outcome(problem, run, overspent, time.perf_counter() - started)


def _outcome(problem: Problem, run: Run, overspent: bool, seconds: float) -> Outcome:
    value, error = best_value_and_error(problem, run)
    record, nfev = run.record, run.nfev
    if nfev == 0:
        return failure(
            "The optimizer returned without ever calling its task. If it is a class, enter a function that runs it.",
            0,
            seconds,
        )
    if error < -problem.protocol.threshold:
        status = "below-optimum"
    elif record["solved"]:
        status, error = "solved", problem.protocol.threshold
    else:
        status = "overspent" if overspent else "budget" if nfev == run.budget else "returned"
    arrays = run.best_point.astype("<f8", copy=False).tobytes(), run.trace.astype("<f8", copy=False).tobytes()
    return Outcome(value, error, nfev, status, "", int(record["breaches"]), int(record["nans"]), seconds, *arrays)
