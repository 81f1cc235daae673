"""Tuning an optimizer on problems. Trials are stored like any runs, so a tuning resumes by replaying them."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hillrace.engine.faults import HOPELESS, EveryRunFails
from hillrace.optimizers.method import Method
from hillrace.study.backlog import Job
from hillrace.study.outcome import Outcome
from hillrace.study.parcel import Parcel
from hillrace.study.plan import Cell
from hillrace.study.progress import Tally
from hillrace.study.session import Session, failure_story
from hillrace.study.store import cost_of

if TYPE_CHECKING:
    from hillrace.tuning.ledger import Trial
    from hillrace.tuning.result import TuningResult
    from hillrace.tuning.settings import RaceSettings
    from hillrace.tuning.space import Space

log = logging.getLogger("hillrace")
_CTRL_C_SECONDS = 0.1


@dataclass(frozen=True)
class Training:
    """Problems to tune on, and the effort that each contestant gets."""

    name: str
    problems: Sequence[Parcel]
    budgets: Sequence[int]
    trials: int
    settings: "RaceSettings"

    def space_of(self, method: Parcel) -> "Space":
        return tuning_space(method.content, self.settings.procedure)

    @property
    def in_words(self) -> str:
        dims = sorted({parcel.content.dim for parcel in self.problems})
        return f"{self.name}, D = {', '.join(map(str, dims))}"


def tuning_space(method: Method, procedure: str) -> "Space":
    """The tunable parameters, apart from those that the user has set."""
    from hillrace.tuning.space import Space

    skipped = set(method.options)
    if method.function is None and procedure != "paper":
        skipped.update(method.optimizer.inert)
    held = [name for name, parameter in method.parameters.items() if name in skipped or not parameter.tunable]
    return Space.from_declarations(method.parameters, {name: method.values[name] for name in held})


def run_tunings(session: Session, tunings: Sequence[tuple[Parcel, Training]], seed: int) -> list["TuningResult | None"]:
    """Tune each method on its training set; None where every configuration failed.

    The races run side by side, so that no core waits for one race's test.
    """
    for method, training in tunings:
        session.prepare((method, *training.problems))
    tally = Tally("Tuning trials", sum(training.trials for _, training in tunings))
    return session.carry_on(
        tally, [_Tuning(session, method, training, seed, tally).run for method, training in tunings]
    )


class _Tuning:
    def __init__(self, session: Session, method: Parcel, training: Training, seed: int, tally: Tally) -> None:
        self._session, self._method, self._training, self._seed, self._tally = session, method, training, seed, tally
        self._some_work, self._last_to_fail = False, ""

    def run(self) -> "TuningResult | None":
        from hillrace.tuning.iterated import iterated_race
        from hillrace.tuning.ledger import AllFailed

        space, training = self._training.space_of(self._method), self._training
        default = {name: value for name, value in self._method.content.active.items() if name in space.names}
        initial = [default] if training.settings.seed_default else []
        try:
            return iterated_race(
                space,
                self._costs,
                len(training.problems),
                trials=training.trials,
                seed=self._seed,
                settings=training.settings,
                initial=initial,
            )
        except AllFailed:
            log.warning(
                "%s could not be tuned on %s: every configuration failed or found no finite value, the last on %s. "
                "An objective should return NaN where it has no value.",
                *(self._method.content.label, training.in_words, self._last_to_fail),
            )
            return None

    def _keep(self, job: Job, outcome: Outcome) -> None:
        self._session.store.add_cell(job.cell.key, job.cell.description())
        self._session.keep(job, outcome._replace(trace=b""))

    def _costs(self, trials: "Sequence[Trial]") -> list[float]:
        store, training = self._session.store, self._training
        runs = [
            (Cell(self._method, t.config, training.problems[t.instance], training.budgets[t.instance], None), t.seed)
            for t in trials
        ]
        costs = {(cell.key, number): store.cost(cell.key, number) for cell, number in runs}
        missing = list({(cell.key, n): (cell, n) for cell, n in runs if costs[cell.key, n] is None}.values())
        self._tally.stored += len(runs) - len(missing)
        self._some_work |= len(missing) < len(costs)
        failures: list[tuple[Job, Outcome]] = []

        def receive(job: Job, outcome: Outcome) -> None:
            costs[job.cell.key, job.number] = cost_of(outcome)
            self._tally.count(outcome.seconds)
            if not outcome.failed:
                self._some_work = True
                return self._keep(job, outcome)
            failures.append((job, outcome))
            first = min(HOPELESS, len(missing))
            if not self._some_work and sum(failed.position < first for failed, _ in failures) == first:
                raise EveryRunFails(
                    f"The first trials all failed, so the tuning stopped. {failure_story(job, outcome)}"
                )

        self._session.backlog.do(missing, len(missing), receive)
        # A stored failure is replayed for ever, so it is stored only as the race is about to act on it, and only once
        # it is clear that Ctrl-C, which also reaches a simulator, was not the cause.
        if failures:
            self._session.backlog.pause(_CTRL_C_SECONDS)
        for failure in failures:
            self._keep(*failure)
        for cell, number in runs:
            if costs[cell.key, number] == math.inf:
                self._last_to_fail = cell.problem.content.name
        return [costs[cell.key, number] for cell, number in runs]  # type: ignore[misc]
