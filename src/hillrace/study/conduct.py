"""A study from start to end: tune, test, and tell the store which of its runs belong to it."""

import dataclasses
import hashlib
import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hillrace.engine.params import Value
from hillrace.study.description import Study
from hillrace.study.parcel import Parcel
from hillrace.study.plan import Cell
from hillrace.study.session import Execution, Session
from hillrace.study.store import Store
from hillrace.study.testing import missing_runs, run_tests
from hillrace.study.training import Training, run_tunings

log = logging.getLogger("hillrace")


class _Entry(NamedTuple):
    """A contestant in one setting. `changes` is None until it has been tuned."""

    label: str
    setting: str
    method: Parcel
    changes: Mapping[str, Value] | None
    note: str


def conduct(study: Study, session: Session, record: dict[str, Any]) -> None:
    """`record` is kept with the description: the command that repeats the study, and any annex."""
    entries = [_Entry(label, "default", m, {}, m.content.note) for label, m in study.contestants.items()]
    waiting: dict[int, Training] = {}
    for training in study.trainings:
        for label, method in study.contestants.items():
            entry = _Entry(label, f"tuned:{training.name}", method, {}, "has nothing to tune")
            if training.space_of(method).names:
                waiting[len(entries)], entry = training, entry._replace(changes=None, note="")
            entries.append(entry)

    _tell_of_changes(study, session.store.current_study())
    intent, tunings = _intent(study), []
    if waiting:
        description = _description(study, entries, _grid(study, entries), [])
        session.store.describe_study(intent, description | record, provisional=True)
        results = run_tunings(session, [(entries[at].method, training) for at, training in waiting.items()], study.seed)
        for (at, training), result in zip(waiting.items(), results, strict=True):
            if result is None:
                entries[at] = entries[at]._replace(changes={}, note="could not be tuned, as every configuration failed")
                continue
            entries[at] = entries[at]._replace(changes=result.best)
            tunings.append(_tuning_record(entries[at], training, result))
    grid = _grid(study, entries)
    session.store.describe_study(intent, _description(study, entries, grid, tunings) | record)
    run_tests(session, grid, study.runs)


def _tell_of_changes(study: Study, previous: dict[str, Any] | None) -> None:
    """Say why runs are being done again. A global such as `START = time.time()` changes its user every time."""
    if previous is None:
        return
    before = {entry["optimizer"]: entry["code"] for entry in previous["contestants"]}
    before |= {(entry["suite"], entry["problem"], entry["dim"]): entry["code"] for entry in previous["problems"]}
    now: dict[Any, Parcel] = {
        **study.contestants,
        **{(p.content.suite, p.content.name, p.content.dim): p for p in study.problems},
    }
    changed = dict.fromkeys(p.content.name for key, p in now.items() if before.get(key, p.code) != p.code)
    if changed:
        log.warning("Changed since this store's last study, in its code or data: %.300s.", ", ".join(changed))


def preview(study: Study, execution: Execution) -> str:
    """What the study would do, in words. It writes nothing."""
    grid = _grid(study, [_Entry(label, "default", m, {}, "") for label, m in study.contestants.items()])
    if execution.store is not None and Path(execution.store).exists():
        with Store(execution.store) as store:
            missing, total = missing_runs(store, grid, study.runs)
    else:
        missing, total = missing_runs(None, grid, study.runs)
    to_do = sum(map(len, missing.values()))
    lines = [f"Contestants: {', '.join(study.contestants)}"]
    groups: dict[tuple[str, int, int, int], int] = {}
    for parcel, runs, budget in zip(study.problems, study.runs, study.budgets, strict=True):
        group = parcel.content.suite, parcel.content.dim, runs, budget
        groups[group] = groups.get(group, 0) + 1
    lines += [
        f"{s}, D = {dim}: {n} × {runs} runs of {budget:,} evaluations" for (s, dim, runs, budget), n in groups.items()
    ]
    lines.append(
        f"Default settings: {total:,} runs, {total - to_do:,} already stored; {to_do:,} to do, with at most "
        f"{sum(cell.budget * len(numbers) for cell, numbers in missing.items()):,} evaluations."
    )
    for training in study.trainings:
        from hillrace.tuning.iterated import describe_schedule

        for label, method in study.contestants.items():
            if (space := training.space_of(method)).names:
                lines += ["", f"Tuning {label} on {training.in_words}, then {sum(study.runs):,} runs of its winner."]
                lines.append(describe_schedule(space, training.trials, training.settings, len(training.problems)))
    return "\n".join(lines)


def _grid(study: Study, entries: list[_Entry]) -> list[list[Cell]]:
    problems = list(zip(study.problems, study.budgets, strict=True))
    return [
        [] if e.changes is None else [Cell(e.method, e.changes, p, budget, study.seed) for p, budget in problems]
        for e in entries
    ]


def _intent(study: Study) -> str:
    """The same for two requests exactly when they ask for the same study."""
    trainings = [(t.name, [p.key for p in t.problems], t.budgets, t.trials, t.settings) for t in study.trainings]
    contestants = {label: method.key for label, method in study.contestants.items()}
    problems = [(parcel.content.suite, parcel.key) for parcel in study.problems]
    wishes = contestants, problems, study.runs, study.budgets, study.seed, trainings
    return hashlib.sha256(ascii(wishes).encode()).hexdigest()[:32]


def _description(
    study: Study, entries: list[_Entry], grid: list[list[Cell]], tunings: list[dict[str, Any]]
) -> dict[str, Any]:
    """The study as the store keeps it, complete without any of the user's code."""
    contestants = [
        {
            "optimizer": entry.label,
            "setting": entry.setting,
            "parameters": {} if entry.changes is None else entry.method.content.with_options(entry.changes).active,
            "note": entry.note,
            "code": entry.method.code,
            "cells": [cell.key for cell in row],
        }
        for entry, row in zip(entries, grid, strict=True)
    ]
    problems = [
        _problem_record(parcel.content) | {"budget": budget, "runs": runs, "code": parcel.code}
        for parcel, budget, runs in zip(study.problems, study.budgets, study.runs, strict=True)
    ]
    return {"seed": study.seed, "contestants": contestants, "problems": problems, "tunings": tunings}


def _problem_record(problem: Any) -> dict[str, Any]:
    known = problem.optimum is not None
    return {
        "suite": problem.suite,
        "problem": problem.name,
        "dim": problem.dim,
        "optimum": problem.optimum if known else math.nan,
        "threshold": problem.protocol.threshold if known else math.nan,
        "bounded": problem.bounded,
        "lower": problem.lower.tolist(),
        "upper": problem.upper.tolist(),
        **dataclasses.asdict(problem.traits),
    }


def _tuning_record(entry: _Entry, training: Training, result: Any) -> dict[str, Any]:
    return {
        "optimizer": entry.label,
        "setting": entry.setting,
        "trained_on": training.in_words,
        "training": [(parcel.content.name, parcel.content.dim) for parcel in training.problems],
        "trials": training.trials,
        "best": result.best,
        "history": result.history.to_dict("list"),
    }
