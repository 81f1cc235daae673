"""Every function and every optimizer through every interface, at small, odd and large dimensions. Linux only.

python benchmarks/interfaces.py [functions] [optimizers] [studies]

Each cell has CPU times, and in brackets the process's peak memory in MB while they were taken.
"""

import itertools
import math
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import hillrace as hr

DIMS = (2, 7, 10, 30, 50, 100, 1000)
ROSENBROCK = "soco/f3"


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work, attempts=3):
    """The best of some attempts."""
    times = []
    for _ in range(attempts):
        started = cpu_seconds()
        work()
        times.append(cpu_seconds() - started)
    return min(times)


def microseconds(work, evaluations):
    return seconds(work) / evaluations * 1e6


def cell(costs):
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    times = " / ".join(f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in costs)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return times and f"{times} ({int(peak) / 1024:.0f})"


def table(title, names, costs):
    print(f"\n| {title} | {' | '.join(f'D = {dim}' for dim in DIMS)} |\n|---|{'--:|' * len(DIMS)}")
    for name in names:
        print(f"| {name} | {' | '.join(cell(costs(name, dim)) for dim in DIMS)} |", flush=True)


def function_costs(name, dim):
    try:
        p = hr.problem(name, dim)
    except ValueError:  # not defined at this dimension
        return
    x = np.random.default_rng(0).uniform(p.lower, p.upper, (100, dim))
    points = list(x) * 20

    def optimizer(task):
        for point in points:
            task(point)

    yield microseconds(lambda: [p(x) for _ in range(20)], 2000)
    yield microseconds(lambda: [p(point) for point in points], 2000)
    yield microseconds(lambda: hr.minimize(p, method=optimizer, budget=2000), 2000)


def optimizer_costs(name, dim):
    p, budget = hr.problem(ROSENBROCK, dim), 2000 * math.isqrt(min(dim, 100))
    bounds, run = np.column_stack([p.lower, p.upper]), {"method": name, "budget": budget, "seed": 1}

    def ask_and_tell():
        with hr.AskTell(bounds=bounds, **run) as search:
            while not search.done:
                search.tell(p.error(search.ask()))

    yield microseconds(lambda: hr.minimize(p, **run), budget)
    yield microseconds(lambda: hr.minimize(p.error, bounds, vectorized=True, **run), budget)
    yield microseconds(lambda: hr.minimize(lambda x: p(x), bounds, **run), budget)
    yield microseconds(ask_and_tell, budget)


def study_costs(name, dim):
    """Short runs, so that what a study adds to them shows."""
    p, budget, runs, trials = hr.problem(ROSENBROCK, dim), 500, 10 if dim > 100 else 100, 510
    with tempfile.TemporaryDirectory() as folder:
        stores = (f"{folder}/{number}.db" for number in itertools.count())
        study = {"budget": budget, "workers": 1, "progress": False}
        yield seconds(lambda: [hr.minimize(p, method=name, budget=budget, seed=n) for n in range(runs)], 2) / runs * 1e3
        yield seconds(lambda: hr.compare(name, p, runs=runs, store=next(stores), **study), 2) / runs * 1e3
        if name != "random-search":  # it has nothing to tune
            yield seconds(lambda: hr.tune(name, p, trials=trials, store=next(stores), **study), 1) / trials * 1e3
        words = f"compare {name} --on {ROSENBROCK} --dim {dim} --runs {runs} --budget {budget} --workers 1 --out"
        command = [sys.executable, "-m", "hillrace", *words.split(), folder]
        yield seconds(lambda: subprocess.run(command, capture_output=True, check=True), 1)


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["functions", "optimizers", "studies"]
    if "functions" in wanted:
        functions = [p.name for suite in ("cec2005", "soco") for p in hr.suite(suite, 10)]
        table("µs: p(100 rows) / p(x) / task(x)", functions, function_costs)
    if "optimizers" in wanted:
        table("µs: compiled / vectorized Python / Python / ask and tell", hr.methods(), optimizer_costs)
    if "studies" in wanted:
        hr.tune("sade", ROSENBROCK, trials=200, budget=1)  # imports what a tuning needs
        table("ms a run: minimize / compare / tune; s: the command", hr.methods(), study_costs)
