"""CPU time of ranking a million runs, and time and size of the report for a large made-up study.

Run from the repository's root: python benchmarks/report.py
"""

import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import hillrace as hr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from synthetic import study

OPTIMIZERS = [f"optimizer-{i}" for i in range(1, 21)]


def timed(label, work):
    start = time.process_time()
    result = work()
    print(f"{label}: {time.process_time() - start:.2f} s")
    return result


def main(folder):
    large = study(OPTIMIZERS, {"cec2005": 25, "soco": 19}, dims=(10, 30, 50), runs=25)
    page = timed(f"report of {len(large.runs):,} runs", lambda: hr.Results(large).report(folder / "report.html"))
    print(f"  {page.stat().st_size / 1e6:.1f} MB")
    for format in ("csv", "parquet", "latex", "iohprofiler"):
        timed(f"export as {format}", lambda format=format: hr.Results(large).export(folder / format, format))
    timed("rank its runs.csv", lambda: hr.rank(folder / "csv" / "runs.csv").ranks())

    once = study(OPTIMIZERS, {"one": 100}, runs=1)
    runs = pd.concat([once.runs.assign(run=run) for run in range(500)], ignore_index=True)
    runs["error"] = np.random.default_rng(0).lognormal(size=len(runs))
    million = replace(once, runs=runs)
    timed(f"ranks of {len(runs):,} runs", hr.Results(million).ranks)
    tracemalloc.start()
    hr.Results(million).ranks()
    print(f"  {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB of arrays at the peak")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
