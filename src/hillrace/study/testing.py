"""The test runs of a study: whichever the store lacks."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from hillrace.engine.faults import EveryRunFails
from hillrace.study.backlog import Job
from hillrace.study.outcome import Outcome
from hillrace.study.plan import Cell
from hillrace.study.progress import Tally
from hillrace.study.session import Session, failure_story
from hillrace.study.store import Store

Grid = Sequence[Sequence[Cell]]  # a row per contestant and setting, a column per problem
_LEAST_FAILURES = 8


def missing_runs(store: Store | None, grid: Grid, runs: Sequence[int]) -> tuple[dict[Cell, Sequence[int]], int]:
    """The run numbers that each cell lacks, problem by problem, and how many runs the study has in all."""
    wanted: dict[str, tuple[Cell, int]] = {}  # two labels may stand for the same runs
    for column, count in enumerate(runs):
        for row in grid:
            cell = row[column]
            wanted[cell.key] = cell, max(count, wanted.get(cell.key, (cell, 0))[1])
    missing: dict[Cell, Sequence[int]] = {}
    for cell, count in wanted.values():
        finished = store.finished(cell.key) if store else None
        if numbers := [n for n in range(count) if n not in finished] if finished else range(count):
            missing[cell] = numbers
    return missing, sum(count for _, count in wanted.values())


def run_tests(session: Session, grid: Grid, runs: Sequence[int]) -> None:
    missing, total = missing_runs(session.store, grid, runs)
    size = sum(map(len, missing.values()))
    for cell in missing:
        session.prepare((cell.method, cell.problem))
        session.store.add_cell(cell.key, cell.description())
    tally = Tally("Runs", total, stored=total - size)
    first_runs, failures = max(_LEAST_FAILURES, 2 * len(grid)), 0
    some_work = size < total

    def receive(job: Job, outcome: Outcome) -> None:
        nonlocal failures, some_work
        session.keep(job, outcome)
        tally.count(outcome.seconds, job.cell.key, len(missing[job.cell]) - 1)
        some_work |= not outcome.failed
        failures += outcome.failed and job.position < first_runs
        if failures == first_runs and not some_work and tally.made < size:
            raise EveryRunFails(
                f"The first {failures} runs all failed, so the study stopped. {failure_story(job, outcome)}"
            )

    session.carry_on(tally, [lambda: session.backlog.do(_in_order(missing, grid), size, receive)])


def _in_order(missing: Mapping[Cell, Sequence[int]], grid: Grid) -> Iterator[tuple[Cell, int]]:
    """One run of each cell, which finds faults early and foretells the time; then the rest, problem by problem.

    The first pass walks the grid's diagonals, so that its first runs meet every contestant and different problems.
    """
    columns = len(grid[0])
    diagonals = (row[(at + shift) % columns] for shift in range(columns) for at, row in enumerate(grid))
    for cell in diagonals:
        if cell in missing:
            yield cell, missing[cell][0]
    for cell, numbers in missing.items():
        yield from zip(itertools.repeat(cell), numbers[1:])
