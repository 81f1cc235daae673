"""What the user asked for, checked and made definite before any work is done."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hillrace.engine.checks import listed, table, whole_number
from hillrace.engine.user_file import is_reference, load_reference
from hillrace.optimizers.method import Method, method
from hillrace.problems import catalog
from hillrace.problems.problem import Problem
from hillrace.study.budget import evaluations
from hillrace.study.parcel import Parcel
from hillrace.study.training import Training

DEFAULT_DIM = 10
MOST_RUNS = 10**7  # in one study
_FRESH_INSTANCES = 20  # the fewest generated landscapes to tune on

Budget = int | str | None
Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Tuning:
    """How to tune each contestant of a study.

    Args:
        trials: The runs that the tuner may spend on each contestant.
        on: What to train on, in any form that `compare` takes for problems. By default there is one tuning for each of
            the study's suites, and one on fresh instances of its generated landscapes.
        dim: The dimension to train at; by default the study's smallest.
        budget: The evaluations in a training run; by default as in the study.
        procedure: "default", "irace" (no model) or "paper" (as Liao et al. tuned).
        settings: Changes to the procedure, such as {"test": "t-test"}.
        name: Results call the setting "tuned:" and this; by default the training suite's name.
    """

    trials: int
    on: Any = None
    dim: int | None = None
    budget: Budget = None
    procedure: str = "default"
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None


@dataclass(frozen=True)
class Study:
    contestants: dict[str, Parcel]
    problems: list[Parcel]
    runs: list[int]  # for each problem
    budgets: list[int]
    seed: int
    trainings: list[Training]


def describe_study(
    contestants: Any, problems: Any, dims: Any, runs: int | None, budget: Budget, tune: Any, seed: int, shifts: Folder
) -> Study:
    if shifts is not None and not Path(shifts).is_dir():
        raise ValueError(
            f"shifts must be the folder of SOCO's official shift vectors, but there is no folder {shifts}."
        )
    methods = {label: Parcel(chosen) for label, chosen in _labelled(contestants).items()}
    parcels = gather_problems(problems, dims, shifts)
    counts = [p.content.protocol.runs if runs is None else whole_number("runs", runs, 1, MOST_RUNS) for p in parcels]
    budgets = [evaluations(budget, parcel.content) for parcel in parcels]
    tunings = [] if tune is None else tune if isinstance(tune, list | tuple) else [tune]
    trainings = [training for wish in tunings for training in _trainings(wish, parcels, budget, shifts)]
    if len({training.name for training in trainings}) < len(trainings):
        raise ValueError(f"Two tunings would share a name, among {[t.name for t in trainings]}. Give each a name=.")
    total = len(methods) * (1 + len(trainings)) * sum(counts)
    if total > MOST_RUNS:
        raise ValueError(f"The study has {total:,} runs; the limit is {MOST_RUNS:,}. Split it over several stores.")
    for parcel in methods.values():
        check_contestant(parcel, parcels, trainings)
    return Study(methods, parcels, counts, budgets, whole_number("seed", seed, 0), trainings)


def check_contestant(contestant: Parcel, problems: Sequence[Parcel], trainings: Sequence[Training]) -> None:
    for dim in {parcel.content.dim for parcel in (*problems, *(p for t in trainings for p in t.problems))}:
        contestant.content.check_fits(dim)
    for training in trainings:
        if (space := training.space_of(contestant)).names:
            from hillrace.tuning.iterated import check_trials

            try:
                check_trials(space, training.trials, training.settings, len(training.problems))
            except ValueError as fault:
                raise ValueError(f"Cannot tune {contestant.content.label}: {fault}") from None


def _labelled(contestants: Any) -> dict[str, Method]:
    pairs = contestants.items() if isinstance(contestants, Mapping) else ((None, one) for one in listed(contestants))
    return label_contestants(pairs)


def label_contestants(given: Iterable[tuple[Any, Any]]) -> dict[str, Method]:
    """(label or None, contestant) pairs as methods by label."""
    entries = [(label, source, method(source)) for label, source in given]
    usual = [chosen.label for label, _, chosen in entries if label is None]
    found: dict[str, Method] = {}
    for wish, source, chosen in entries:
        # Functions of one name from two files go by their files.
        unlabelled = source if isinstance(source, str) and usual.count(chosen.label) > 1 else chosen.label
        label = unlabelled if wish is None else str(wish)
        if label in found or not label.strip():
            raise ValueError(
                f"Two contestants are called {label!r}, or one has no name. Give each its own label, in a dict from "
                "label to contestant, or on the command line as LABEL=CONTESTANT."
            )
        found[label] = chosen
    if not found:
        raise ValueError("A study needs at least one contestant, such as 'ipop-cma-es'.")
    return found


def gather_problems(problems: Any, dims: Any, shifts: Folder) -> list[Parcel]:
    """Names, "file.py:name", Problems and lists of them, as distinct problems."""
    sizes = [whole_number("dim", dim, 1) for dim in listed(DEFAULT_DIM if dims is None else dims)]
    found: dict[tuple[str, str, int], Parcel] = {}
    for problem in _expand(problems, sizes, shifts):
        parcel = Parcel(problem)
        if found.setdefault((problem.suite, problem.name, problem.dim), parcel).key != parcel.key:
            raise ValueError(
                f"Two different problems are called {problem.name!r} at D = {problem.dim}. Give each its own name=."
            )
    if not found:
        raise ValueError("A study needs at least one problem and one dimension, such as 'cec2005' at 10.")
    if dims is not None and (absent := set(sizes) - {dim for _, _, dim in found}):
        raise ValueError(f"No problem has D = {min(absent)}: a dimension applies only to problems given by name.")
    return list(found.values())


def _expand(given: Any, dims: Sequence[int], shifts: Folder) -> Iterator[Problem]:
    if isinstance(given, Problem):
        yield given
    elif isinstance(given, str) and is_reference(given):
        yield from _expand(load_reference(given), dims, shifts)
    elif isinstance(given, str) and given.lower().endswith(".npz"):
        from hillrace.problems.landscapes.landscape import Landscape

        yield Landscape.load(given)
    elif isinstance(given, str):
        yield from (problem for dim in dims for problem in catalog.named(given, dim, shifts))
    elif isinstance(given, Iterable) and not isinstance(given, Mapping):
        for one in given:
            yield from _expand(one, dims, shifts)
    else:
        shown = f"the bare function {given.__name__}" if hasattr(given, "__name__") else f"{given!r:.80}"
        raise TypeError(f"A problem is a name such as 'cec2005' or 'soco/f4', or a Problem(fn, bounds), not {shown}.")


def make_training(wish: Tuning, problems: Sequence[Parcel], budget: Budget, name: str | None = None) -> Training:
    from hillrace.tuning.settings import race_settings

    budgets = [evaluations(budget if wish.budget is None else wish.budget, parcel.content) for parcel in problems]
    name = wish.name or name or "+".join(dict.fromkeys(parcel.content.suite for parcel in problems))
    trials = whole_number("trials", wish.trials, 1)
    return Training(name, problems, budgets, trials, race_settings(wish.procedure, **table("settings", wish.settings)))


def _trainings(wish: Any, tests: Sequence[Parcel], budget: Budget, shifts: Folder) -> Iterator[Training]:
    if not isinstance(wish, Tuning):
        wish = Tuning(whole_number("tune (the number of trials, or a Tuning)", wish, 1))
    if wish.on is not None:
        dim = min(parcel.content.dim for parcel in tests) if wish.dim is None else wish.dim
        yield make_training(wish, gather_problems(list(_expand(wish.on, [dim], shifts)), None, None), budget)
        return
    groups: dict[str, list[Parcel]] = {}
    for parcel in tests:
        groups.setdefault(parcel.content.suite if parcel.content.sibling(0) is None else "landscapes", []).append(
            parcel
        )
    for name, group in sorted(groups.items()):
        dim = min(parcel.content.dim for parcel in group) if wish.dim is None else wish.dim
        # In an order of their own, so that the order of the user's list changes nothing.
        chosen = sorted((p for p in group if p.content.dim == dim), key=lambda p: (p.content.name, p.content.suite))
        if not chosen:
            raise ValueError(f"The study has no {name} problems at D = {dim} to tune on; name some with on=.")
        if chosen[0].content.sibling(0) is not None:
            count = max(_FRESH_INSTANCES, len(chosen))
            chosen = [Parcel(chosen[i % len(chosen)].content.sibling(i)) for i in range(count)]
        yield make_training(wish, chosen, budget, name)
