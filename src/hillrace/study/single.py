"""One optimizer on one problem: the way that every run, in a study or alone, is set up and carried out."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hillrace.engine.blas import one_blas_thread
from hillrace.engine.memory import Floats
from hillrace.engine.objective import Compiled, Interpreted
from hillrace.engine.run import NO_TARGET, Run
from hillrace.optimizers.method import Method
from hillrace.problems.problem import Problem
from hillrace.study.generators import globals_seeded


def new_run(problem: Problem, budget: int, seed: int, target: tuple[float, float] = NO_TARGET) -> Run:
    floor = 0.0 if problem.floor is None else problem.floor
    return Run(problem.objective, problem.box, budget, floor=floor, target=target, noise_seed=seed % 2**64)


def search(method: Method, run: Run, seed: int, x0: Floats | None = None) -> bool:
    """Do the run in this thread, and raise whatever the user's code raised. Say whether the optimizer overspent."""
    rng = np.random.Generator(np.random.SFC64(seed))  # NumPy's fastest
    try:
        overspent = method.search(run, rng, x0)
        run.callbacks.raise_failure()
    finally:
        run.callbacks.release()
    return overspent


def carry_out(method: Method, run: Run, seed: int, x0: Floats | None = None) -> bool:
    """`search`, with all that the user's code needs around it."""
    if method.function is None and isinstance(run.objective, Compiled):
        return search(method, run, seed, x0)
    with globals_seeded(seed), run.callbacks.catching_interrupts():
        return search(method, run, seed, x0)


def carry_out_alone(method: Method, run: Run, seed: int, x0: Floats | None = None) -> None:
    """Do a run outside a study, such that Ctrl-C ends it at once."""
    method.compile()  # here, where Ctrl-C is heard
    with one_blas_thread():
        if method.function is not None or isinstance(run.objective, Interpreted):
            carry_out(method, run, seed, x0)
            return
        # Compiled code does not hear signals, so the main thread must be the one that waits.
        with ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(carry_out, method, run, seed, x0).result()
            finally:
                run.stop()


def best_value_and_error(problem: Problem, run: Run) -> tuple[float, float]:
    """The noise-free value, with its bias, and the error of the point that looked best."""
    clean = float(run.record["best_clean"])
    return clean + problem.bias, math.nan if problem.floor is None else clean - problem.floor
