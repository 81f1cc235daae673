"""CPU time per evaluation of every built-in optimizer, on a compiled sphere and on a trivial Python function.

Run from the repository's root: python benchmarks/optimizers.py [NAME ...]

Each figure is the best of three whole runs, objective included. The last column is how many times as fast as SciPy's
differential evolution the optimizer is on the Python function at D = 10.
"""

import sys
import time

import numpy as np
from scipy.optimize import differential_evolution

import hillrace as hr

BUDGETS = {10: 100_000, 100: 100_000, 1000: 30_000}


def trivial(x):
    return abs(x[0] - 1.0) + abs(x[-1] - 1.0)


def microseconds(run):
    """`run(seed)` returns a result with `nfev`."""
    costs = []
    for seed in range(3):
        start = time.process_time()
        nfev = run(seed).nfev
        costs.append((time.process_time() - start) / nfev * 1e6)
    return min(costs)


def cost(name, problem):
    hr.minimize(problem, method=name, budget=1)
    return microseconds(lambda seed: hr.minimize(problem, method=name, budget=BUDGETS[problem.dim], seed=seed))


def scipy_cost():
    settings = {"maxiter": 50, "tol": 0, "polish": False}
    return microseconds(lambda seed: differential_evolution(trivial, [(-5, 5)] * 10, rng=seed, **settings))


def main(names):
    problems = [hr.problem("soco/f1", dim=dim) for dim in BUDGETS]
    problems += [hr.Problem(trivial, np.tile([-5, 5], (dim, 1))) for dim in BUDGETS]
    columns = [f"{kind}, D = {dim}" for kind in ("Compiled", "Python") for dim in BUDGETS]
    print(f"| µs per evaluation | {' | '.join(columns)} | Against SciPy |\n|---|{'--:|' * 7}")
    for name in names:
        costs = [cost(name, problem) for problem in problems]
        print(f"| `{name}` | {' | '.join(f'{c:.3g}' for c in costs)} | {scipy_cost() / costs[3]:.0f}× |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or hr.methods())
