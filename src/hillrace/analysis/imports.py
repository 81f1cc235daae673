"""Results produced elsewhere, as a dataset of their own or beside a study's."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hillrace.analysis.dataset import Dataset
from hillrace.analysis.sheets import read_sheet
from hillrace.analysis.tidy import tidy
from hillrace.analysis.wording import count, in_order, listing, place
from hillrace.engine.checks import whole_number

MOST_OPTIMIZERS = 500
_PROBLEM = ["suite", "problem", "dim"]


def read_table(
    source: str | Path | pd.DataFrame,
    column: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """A row per result, NaN where it is missing, and notes on how the table was read."""
    return tidy(read_sheet(source, sheet, encoding or "utf-8-sig"), column, decimal)


def placed(table: pd.DataFrame, suite: str | None, dim: int | None) -> pd.DataFrame:
    """The table's rows for this suite and dimension, which also stand in where it states none."""
    if suite is not None:
        table = table[table["suite"].map(_plain).isin(["", _plain(suite)])].assign(suite=suite)
    if dim is not None:
        table = table[table["dim"].isin([0, whole_number("dim", dim, 1)])].assign(dim=int(dim))
    if table.empty:
        raise ValueError(f"The table has no results for {place(suite or '', dim or 0)}.")
    return table


def table_dataset(
    table: pd.DataFrame, notes: list[str], higher_is_better: bool = False, threshold: float | None = None
) -> Dataset:
    """A dataset from a row per result, in which a missing value is NaN."""
    if (n := table["optimizer"].nunique()) > MOST_OPTIMIZERS:
        raise ValueError(f"The table has {n:,} optimizers; the limit is {MOST_OPTIMIZERS}.")
    if threshold is not None:
        if higher_is_better:
            raise ValueError("A threshold is for errors, where lower is better.")
        table = table.assign(value=table["value"].clip(lower=threshold))
        notes = [*notes, f"Values below {threshold:g} were raised to it."]
    unknown = dict.fromkeys(["optimum", "threshold", "budget", "lower", "upper"], np.nan)
    properties = dict.fromkeys(["rotated", "separable", "multimodal", "noisy"], "boolean")
    problems = table[_PROBLEM].drop_duplicates(ignore_index=True)
    problems = problems.assign(**unknown, **dict.fromkeys(properties), runs=1, bounded=True, data="").astype(properties)
    runs = _as_runs(table).assign(error=np.nan)
    return Dataset(runs, problems, _contestants(table, ""), higher_is_better=higher_is_better, notes=tuple(notes))


def beside(study: Dataset, table: pd.DataFrame, notes: list[str], source: str) -> Dataset:
    """The study with the table's optimizers as further contestants.

    The table's numbers are errors, floored like the study's own; or values, where the optimum is unknown.
    """
    own = set(study.contestants["optimizer"])
    names = {name: f"{name} (published)" if name in own else name for name in table["optimizer"].unique()}
    if taken := own & set(names.values()):
        raise ValueError(f"There already is an optimizer named {min(taken)!r}.")
    table = table.assign(optimizer=table["optimizer"].map(names))
    matched = _matched(table, study.problems)
    if lost := in_order(place(name, dim) for name, dim in table.drop(matched.index)[["problem", "dim"]].to_numpy()):
        notes = [*notes, f"Not in this study, and left out: {count(len(lost), 'problem')} ({'; '.join(lost[:3])})."]
    if set(matched["setting"]) == {"default"}:
        matched = matched.drop(columns="setting").merge(study.contestants[["setting"]].drop_duplicates(), how="cross")
    known = matched["optimum"].notna()
    if (negative := known & (matched["value"] < -matched["threshold"].fillna(0))).any():
        name, problem, value = matched.loc[negative, ["optimizer", "problem", "value"]].iloc[0]
        raise ValueError(f"{name} has {value:g} on {problem}. The table must hold errors: subtract each optimum.")
    error = matched["value"].clip(lower=matched["threshold"]).where(known)
    matched = matched.assign(error=error, value=matched["value"] + matched["optimum"].fillna(0))
    runs = _as_runs(matched.drop(columns=["optimum", "threshold"]))
    note = f"is taken from {source}, not run here; the budget and protocol may differ from this study's"
    # Seeds need all 64 bits, which a column with NaN would round away.
    own_runs = study.runs.astype({"seed": "UInt64"})
    return replace(
        study,
        runs=pd.concat([own_runs, runs], ignore_index=True),
        contestants=pd.concat([study.contestants, _contestants(matched, note)], ignore_index=True),
        notes=(*study.notes, *notes),
        annex={},  # a sweep's plan does not cover the newcomers
    )


def _contestants(table: pd.DataFrame, note: str) -> pd.DataFrame:
    table = table.dropna(subset="value")
    rows: list[tuple[object, ...]] = [
        (*labels, {}, note) for labels in table[["optimizer", "setting"]].drop_duplicates().to_numpy()
    ]
    return pd.DataFrame(rows, columns=["optimizer", "setting", "parameters", "note"])


def _as_runs(table: pd.DataFrame) -> pd.DataFrame:
    runs = table.dropna(subset="value").reset_index(drop=True)
    nothing = pd.Series([np.empty((0, 2))] * len(runs), dtype=object)
    counts = dict.fromkeys(["nfev", "breaches", "nans"], 0)
    seed = pd.array([None] * len(runs), dtype="UInt64")
    return runs.assign(seed=seed, status="imported", message="", **counts, seconds=np.nan, x=None, trace=nothing)


def _short(name: str) -> str:
    """What "cec2005/f7", "F07" and "7" have in common."""
    return re.sub("^f?[ _]?0*(?=[0-9]+$)", "", name.rpartition("/")[2].casefold())


def _plain(suite: str) -> str:
    return re.sub(r"[\W_]", "", suite.casefold())


def _matched(table: pd.DataFrame, problems: pd.DataFrame) -> pd.DataFrame:
    """The rows of `table` that name one of `problems`, relabelled, with its optimum and threshold."""
    by_name: dict[str, list[tuple[str, str, int]]] = {}
    for key in problems[_PROBLEM].itertuples(index=False, name=None):
        by_name.setdefault(_short(key[1]), []).append(key)
    found = {}
    for suite, name, dim in table[_PROBLEM].drop_duplicates().itertuples(index=False, name=None):
        wanted = _plain(suite or name.rpartition("/")[0])
        options = [key for key in by_name.get(_short(name), []) if dim in (0, key[2])]
        options = [
            key for key in options if not wanted or wanted in (_plain(key[0]), _plain(key[1].rpartition("/")[0]))
        ]
        if len(options) > 1:
            places = " or ".join(place(key[1], key[2]) for key in options[:2])
            raise ValueError(f"{name!r} may be {places}. Give the suite and dim, as options or as columns.")
        if options:
            found[suite, name, dim] = options[0]
    if not found:
        theirs, ours = (listing(in_order(frame["problem"]), 4) for frame in (table, problems))
        raise ValueError(f"None of the table's problems ({theirs}) is in the study ({ours}) at the same suite and dim.")
    keys = [found.get(key) for key in table[_PROBLEM].itertuples(index=False, name=None)]
    rows = table.index[[key is not None for key in keys]]
    labels = pd.DataFrame([key for key in keys if key], rows, _PROBLEM)
    facts = problems.set_index(_PROBLEM)[["optimum", "threshold"]]
    return table.loc[rows].drop(columns=_PROBLEM).join(labels.join(facts, on=_PROBLEM))
