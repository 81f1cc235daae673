"""`race`: tune anything that a Python function can put a cost on."""

import functools
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hillrace.engine.checks import whole_number
from hillrace.tuning.batches import Batches, TrialFailure
from hillrace.tuning.iterated import check_trials, iterated_race
from hillrace.tuning.journal import open_journal
from hillrace.tuning.ledger import Trial
from hillrace.tuning.result import TuningResult
from hillrace.tuning.settings import race_settings
from hillrace.tuning.space import Space
from hillrace.tuning.workers import Cost, Workers, call


def race(
    space: Space,
    cost: Cost,
    instances: Iterable[Any] = (None,),
    *,
    trials: int,
    seed: int = 0,
    workers: int = 1,
    store: str | Path | None = None,
    initial: Iterable[Mapping[str, Any]] = (),
    test_instances: Iterable[Any] = (),
    procedure: str = "default",
    **settings: Any,
) -> TuningResult:
    """Find the configuration with the lowest cost over the instances, by iterated racing.

    Args:
        space: The parameters, as an `hr.Space` or from `hr.read_parameters`.
        cost: `cost(config, instance, seed)` gives a number to minimize; `config` is a dict of the active parameters.
            An exception, NaN or an infinity is a failure, and rules that configuration out.
        instances: What to train on: any objects that `cost` understands. Without them, `instance` is None.
        trials: The most calls of `cost` that the tuning may make.
        seed: Decides the whole tuning, for any number of workers.
        workers: Processes that call `cost`. With 1, it is called in this process.
        store: A file that keeps each finished trial, so that the same call resumes after an interruption. Costs
            are never reused once `cost`, something of yours that it uses, or the instances have changed.
        initial: Configurations to enter in the first race, such as today's defaults.
        test_instances: The winner is run once on each afterwards, outside `trials`; see the result's `test`.
        procedure: "default" lets a model of all results guide the search; "irace" is irace 4's elitist racing;
            "paper" is the racing of Liao, Molina and Stützle (2015).
        settings: Changes to the procedure, such as `test="t-test"` or `deterministic=True`; see docs/tuning.md.
    """
    if not callable(cost):
        raise TypeError(f"cost must be a function cost(config, instance, seed), not {cost!r}.")
    training, testing = _listed("instances", instances), _listed("test_instances", test_instances)
    chosen = race_settings(procedure, **settings)
    check_trials(space, trials, chosen, len(training))
    workers = whole_number("workers", workers, 1, 1024)

    with ExitStack() as stack:
        everything = training + testing
        journal = None
        if store is not None:
            from hillrace.study.identity import Identity  # it imports Numba

            journal = stack.enter_context(
                open_journal(Path(store), lambda some: Identity((cost, some)).digest, training, testing)
            )
        run = stack.enter_context(Workers(cost, everything, workers)) if workers > 1 else None
        outcome = run or functools.partial(call, cost, everything)

        def measure(trial: Trial) -> float:
            value, problem = outcome(trial.config, trial.instance, trial.seed)
            if problem:
                raise TrialFailure(f"cost({trial.config}, {everything[trial.instance]!r:.80}, {trial.seed}) {problem}")
            return value

        batches = stack.enter_context(Batches(measure, workers, journal))
        result = iterated_race(
            space,
            batches,
            len(training),
            trials=trials,
            seed=seed,
            settings=chosen,
            initial=initial,
            n_test_instances=len(testing),
        )
    if batches.last_failure:
        failed = f"{result.failures} of {result.trials} trials"
        if result.test is not None:
            failed += f" and {result.test['cost'].isna().sum()} of {len(result.test)} test runs"
        warnings.warn(f"{failed} failed. {batches.last_failure}", stacklevel=2)
    return result


def _listed(name: str, items: Iterable[Any]) -> list[Any]:
    # A set's order changes from one process to the next, and the winner would change with it.
    if isinstance(items, str | bytes | set | frozenset) or not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list, not {items!r:.80}.")
    return list(items)
