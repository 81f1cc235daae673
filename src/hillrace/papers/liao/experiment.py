"""The paper's experiments (its sections 5 and 6.3), as ordinary studies in one store."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import hillrace as hr

NAMES = {
    "ipop-cma-es": "IPOP-CMA-ES",
    "ma-lsch-cma": "MA-LSCh-CMA",
    "sade": "SaDE",
    "mos": "MOS",
    "ipsols": "IPSOLS",
    "iabcls": "IABCLS",
    "uacor": "UACOR",
}
DIMS = {"cec2005": (10, 30, 50), "soco": (10, 50, 100)}
TUNED_ON = {"cec2005": "tcec", "soco": "tsoco"}
RETUNED, RETUNED_SETTING, RETUNED_DIMS = ("ma-lsch-cma", "sade"), "tcec-30D", (30, 50)


class Scale(NamedTuple):
    runs: int
    trials: int
    budget: str | None  # None for each suite's own


FULL, QUICK = Scale(25, 5000, None), Scale(3, 500, "400*D")


class Experiment(NamedTuple):
    errors: pd.DataFrame  # the mean error for each suite, dim, problem, setting and optimizer
    parameters: dict[tuple[str, str], dict[str, Any]]  # by optimizer and setting
    results: hr.Results  # of the main study


def run_experiment(store: Path, scale: Scale, printed: bool, shifts: Path | None, **execution: Any) -> Experiment:
    """With `printed`, the settings tcec and tsoco are the paper's own, and nothing is tuned."""
    problems = [hr.suite("cec2005", dim) for dim in DIMS["cec2005"]]
    problems += [hr.suite("soco", dim, shifts=shifts) for dim in DIMS["soco"]]
    common = {"runs": scale.runs, "budget": scale.budget, "seed": 2015, "store": store, **execution}

    def tuning(suite: str, dim: int, name: str) -> hr.Tuning:
        return hr.Tuning(scale.trials, on=suite, dim=dim, procedure="paper", name=name)

    if printed:
        contestants = [f"{name}{preset}" for name in NAMES for preset in ("", ":tcec", ":tsoco")]
        studies = [hr.compare(contestants, problems, **common)]
    else:
        retuning = tuning("cec2005", 30, RETUNED_SETTING)
        tunings = [tuning(suite, 10, name) for suite, name in TUNED_ON.items()]
        studies = [  # the main one last, so that it is the one that the store opens to
            hr.compare(RETUNED, "cec2005", dims=RETUNED_DIMS, tune=retuning, **common),
            hr.compare(list(NAMES), problems, tune=tunings, shifts=shifts, **common),
        ]

    keys = ["suite", "dim", "problem", "setting", "optimizer"]
    # An exact mean, so that rounding cannot break a tie between two optimizers that always solve a problem.
    errors = pd.concat([_relabelled(study.runs).groupby(keys, sort=False)["error"].agg(_mean) for study in studies])
    settings = _relabelled(pd.concat([study.dataset.contestants for study in studies], ignore_index=True))
    parameters = {(row["optimizer"], row["setting"]): row["parameters"] for row in settings.to_dict("records")}
    return Experiment(errors.reset_index().drop_duplicates(keys), parameters, studies[-1])


def _mean(errors: "pd.Series[float]") -> float:
    return math.fsum(errors) / len(errors)


def _relabelled(table: pd.DataFrame) -> pd.DataFrame:
    """Call the settings default, tcec and tsoco, whether they were tuned here or are presets."""
    name, _, preset = (column for _, column in table["optimizer"].str.partition(":").items())
    return table.assign(optimizer=name, setting=preset.where(preset != "", table["setting"].str.removeprefix("tuned:")))
