"""What a study costs beyond its runs: wall time and peak memory, each case in a fresh process. Needs idle cores.

python benchmarks/studies.py [CASE ...]
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hillrace as hr

HILLRACE = [sys.executable, "-m", "hillrace"]
MY_DE = f"{Path(__file__).parents[1] / 'examples/my_de.py'}:my_de"
FIRST_RUN = "import hillrace as hr; hr.minimize(hr.problem('cec2005/f10', 10), method='ipop-cma-es', budget=1000)"


def seconds(work, *arguments, **keywords):
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


def command(*words, **environment):
    return seconds(subprocess.run, words, env=os.environ | environment, capture_output=True, check=True)


def spread(values, unit=""):
    return f"{statistics.median(values):.3g}{unit} ({min(values):.3g}–{max(values):.3g})"


def overhead():
    study = {"contestants": ["ipop-cma-es", "sade", "mos"], "problems": "cec2005", "runs": 4}
    hr.compare(**study, budget=1)
    extra, gain = [], []
    for attempt in range(3):
        one = seconds(hr.compare, **study, workers=1, store=f"one{attempt}.db")
        two = seconds(hr.compare, **study, workers=2, store=f"two{attempt}.db")
        runs = [(hr.problem(run.problem, 10), run.optimizer, run.seed) for run in hr.load("one0.db").runs.itertuples()]
        bare = sum(seconds(hr.minimize, p, method=method, seed=seed, target=1e-8) for p, method, seed in runs)
        extra.append(100 * (one / bare - 1)), gain.append(one / two)
    yield "A study against the sum of its runs through `minimize`", spread(extra, "%"), "within 5%"
    yield "Two workers against one", spread(gain, "×"), "1.8×"


def python_optimizer():
    study = {"contestants": MY_DE, "problems": "cec2005", "runs": 8}
    hr.compare(**study, budget=1)
    gain = [seconds(hr.compare, **study, workers=1) / seconds(hr.compare, **study, workers=2) for _ in range(3)]
    yield "Two workers against one, a Python optimizer", spread(gain, "×"), "1.8×"


def tiny_runs():
    for title, contestant in (("built-in", "random-search"), ("Python", lambda task: task(task.lower))):
        hr.compare(contestant, "soco/f1", runs=1, budget=10)
        study = {"problems": "soco", "runs": 3000, "budget": 10}
        rates = [57 / seconds(hr.compare, contestant, **study, store=f"{title}{n}.db") for n in range(3)]
        yield f"Tiny runs a second, stored, {title} optimizer", spread(rates, " thousand"), "5 thousand"


def many_runs(count):
    problems = hr.suite("cec2005", 10)
    study = {"contestants": ["random-search", "sade"], "problems": problems, "runs": count // 50, "budget": 10}
    hr.compare(**study | {"runs": 1})
    first, again = (seconds(hr.compare, **study, store="many.db") for _ in range(2))
    load, size = seconds(hr.load, "many.db"), Path("many.db").stat().st_size / 1e6
    yield (
        f"{count:,} tiny runs: do, resume, load",
        f"{first:.3g} s, {again:.3g} s, {load:.3g} s; {size:.0f} MB stored",
        "",
    )


def hundred_thousand():
    return many_runs(100_000)


def million():
    return many_runs(1_000_000)


def flat_memory():
    problems, peaks = [hr.problem("cec2005/f24", 10), hr.Problem(sum, [(0, 1)] * 10)], []
    for _ in range(2):
        for run in range(10_000):
            hr.minimize(problems[run % 2], method=hr.methods()[run // 2 % len(hr.methods())], budget=300, seed=run)
        peaks.append(peak_megabytes())
    yield "Growth in peak memory over a second 10,000 runs", f"{peaks[1] - peaks[0]:.1f} MB", "flat"


def start_up():
    yield "`hillrace --help`", spread([command(*HILLRACE, "--help") for _ in range(9)], " s"), "0.3 s"
    command(sys.executable, "-c", FIRST_RUN)
    yield (
        "A first `minimize`, warm",
        spread([command(sys.executable, "-c", FIRST_RUN) for _ in range(9)], " s"),
        "1.5 s",
    )
    cold = {}
    for name in hr.methods():
        script = f"import hillrace as hr; hr.compare({name!r}, 'cec2005', runs=1, budget=1)"
        cold[name] = command(sys.executable, "-c", script, HILLRACE_CACHE=f"cache-{name}")
    slowest = max(cold, key=cold.get)
    yield f"One optimizer and CEC 2005, cold (slowest: {slowest})", spread(cold.values(), " s"), "20 s"
    yield "`hillrace demo`, cold", f"{command(*HILLRACE, 'demo', HILLRACE_CACHE='cache-demo'):.3g} s", "about 60 s"


def main_job():
    for title, words in (
        ("Three optimizers, both suites, D = 10, full protocol", "compare ipop-cma-es sade mos --on cec2005 --on soco"),
        ("SaDE tuned on CEC 2005, 5,000 trials", "tune sade --on cec2005"),
    ):
        command(*HILLRACE, *words.split(), "--budget", "1", "--out", "warm")
        first, again = (command(*HILLRACE, *words.split()) for _ in range(2))
        yield (
            f"{title}: the command, and again",
            f"{first:.3g} s, {again:.3g} s",
            "300 s" if "tune" in words else "120 s",
        )


def peak_megabytes():
    return max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) / 1024


CASES = [overhead, python_optimizer, tiny_runs, hundred_thousand, million, flat_memory, start_up, main_job]

if __name__ == "__main__":
    cases = {case.__name__: case for case in CASES}
    if sys.argv[1:2] == ["--here"]:
        for cells in cases[sys.argv[2]]():
            print(f"| {' | '.join(cells)} | {peak_megabytes():.0f} |", flush=True)
    else:
        print("| Work | Median (range) | Target | Peak MB |\n|---|---|---|--:|", flush=True)
        for name in sys.argv[1:] or cases:
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run([sys.executable, Path(__file__).resolve(), "--here", name], cwd=folder, check=True)
