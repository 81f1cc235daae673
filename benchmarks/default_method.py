"""Which built-in should `minimize` use by default? python benchmarks/default_method.py [FOLDER]

Every built-in, with its default settings, runs on CEC 2005 and SOCO at two dimensions and three budgets. In each of
these twelve cases the optimizers are ranked on every function by mean error. The rule: the default is the optimizer
whose twelve mean ranks have the lowest average. It takes about four CPU-minutes; a folder keeps the runs for next time.
"""

import sys
from pathlib import Path

import pandas as pd

import hillrace as hr

SUITES, DIMS, BUDGETS, RUNS = ["cec2005", "soco"], [10, 30], [100, 1000, 10_000], 3


def mean_ranks(budget, folder):
    store = folder and Path(folder, f"{budget}.db")
    results = hr.compare(hr.methods(), SUITES, dims=DIMS, runs=RUNS, budget=f"{budget}*D", seed=1, store=store)
    return results.ranks().assign(budget=budget)


def main(folder=None):
    ranks = pd.concat(mean_ranks(budget, folder) for budget in BUDGETS)
    by_budget = ranks.pivot_table("mean_rank", "optimizer", "budget").rename(columns="{:,} · D".format)
    by_suite = ranks.pivot_table("mean_rank", "optimizer", "suite").rename(columns={"cec2005": "CEC", "soco": "SOCO"})
    overall = ranks.groupby("optimizer")["mean_rank"].agg(All="mean", Worst="max")
    table = pd.concat([overall, by_budget, by_suite], axis=1).sort_values("All")
    print(f"| Mean rank | {' | '.join(table.columns)} |\n|---|{'--:|' * len(table.columns)}")
    for name, row in table.iterrows():
        cells = (f"**{rank:.2f}**" if rank == table[column].min() else f"{rank:.2f}" for column, rank in row.items())
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
