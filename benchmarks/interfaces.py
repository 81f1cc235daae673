"""Every function at small, odd and large dimensions, and every optimizer through every interface. CPU time.

python benchmarks/interfaces.py [functions] [optimizers]
"""

import contextlib
import math
import sys
import time

import numpy as np

import hillrace as hr

DIMS = (2, 7, 10, 30, 50, 100, 1000)


def microseconds(work, evaluations):
    """The best of three."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times) / evaluations * 1e6


def table(title, rows):
    print(f"\n| {title} | {' | '.join(f'D = {dim}' for dim in DIMS)} |\n|---|{'--:|' * len(DIMS)}")
    for name, cell in rows:
        cells = []
        for dim in DIMS:
            cells.append("")
            with contextlib.suppress(ValueError):  # not defined at this dimension
                cells[-1] = " / ".join(f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in cell(name, dim))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def function_costs(name, dim):
    p = hr.problem(name, dim)
    x = np.random.default_rng(0).uniform(p.lower, p.upper, (100, dim))
    points = list(x) * 20

    def optimizer(task):
        for point in points:
            task(point)

    yield microseconds(lambda: [p(x) for _ in range(20)], 2000)
    yield microseconds(lambda: [p(point) for point in points], 2000)
    yield microseconds(lambda: hr.minimize(p, method=optimizer, budget=2000), 2000)


def optimizer_costs(name, dim):
    p, budget = hr.problem("soco/f3", dim), 2000 * math.isqrt(min(dim, 100))
    bounds, run = np.column_stack([p.lower, p.upper]), {"method": name, "budget": budget, "seed": 1}

    def ask_and_tell():
        with hr.AskTell(bounds=bounds, **run) as search:
            while not search.done:
                search.tell(p.error(search.ask()))

    yield microseconds(lambda: hr.minimize(p, **run), budget)
    yield microseconds(lambda: hr.minimize(p.error, bounds, vectorized=True, **run), budget)
    yield microseconds(lambda: hr.minimize(lambda x: p(x), bounds, **run), budget)
    yield microseconds(ask_and_tell, budget)


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["functions", "optimizers"]
    if "functions" in wanted:
        names = [p.name for suite in ("cec2005", "soco") for p in hr.suite(suite, 10)]
        table("µs: p(100 rows) / p(x) / task(x)", [(name, function_costs) for name in names])
    if "optimizers" in wanted:
        title = "µs on Rosenbrock: compiled / vectorized Python / Python / ask and tell"
        table(title, [(name, optimizer_costs) for name in hr.methods()])
