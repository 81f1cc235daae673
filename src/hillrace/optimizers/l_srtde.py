"""L-SRTDE: differential evolution whose scale factor and greed follow the success rate.

Stanovov and Semenkin (2024), "Success rate-based adaptive differential evolution L-SRTDE for CEC 2024 competition", as
in Stanovov's C++ code.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import draw_points
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.memory import Floats, Indices, Record, padded_zeros
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate_all, exhausted
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.de import add_difference, cross_binomial, normal_in_unit_range, redraw_outside
from hillrace.optimizers.draws import exponential_rank, other_index, third_index
from hillrace.optimizers.footprint import check_footprint
from hillrace.optimizers.population import copy_point, random_index, rank_order
from hillrace.optimizers.success_history import (
    NO_SUCCESS,
    Cells,
    FirstSize,
    Lehmer,
    Ranking,
    drop_worst,
    first_size,
    gain,
    including,
    lehmer_mean,
    new_ranking,
    planned_size,
)

_BATCH = 64


class LSrtdeParams(NamedTuple):
    rinit: FirstSize = 20.0
    H: Cells = 5
    kp: Annotated[float, Param("Preference for good ranks in r1.", valid=(0.01, 10), tune=(1, 7))] = 3.0
    fsd: Annotated[float, Param("Standard deviation of F.", valid=(0, 2), tune=(0, 0.2))] = 0.02
    crsd: Annotated[float, Param("Standard deviation of the crossover rate.", valid=(0, 2), tune=(0, 0.2))] = 0.05


class Top(NamedTuple):
    """The best points so far, best first, and after them this generation's successes. Sorting moves no points."""

    points: Floats
    rows: Indices  # of `points`
    values: Floats
    unsorted: Floats  # room for sorting


class Front(NamedTuple):
    """The newest successes. Each takes the place of the oldest."""

    x: Floats
    f: Floats
    order: Indices  # best first, as the generation began


class Batch(NamedTuple):
    """Trials that wait for their values."""

    points: Floats
    values: Floats
    targets: Indices
    fractions: Floats  # of their coordinates that came from the mutant


class Progress(NamedTuple):
    """Of one generation."""

    successes: int
    crossed: Lehmer  # the successes' fractions
    write: int  # the front's oldest member


@kernel
def l_srtde(run: Record, p: LSrtdeParams, rng: Generator) -> None:
    n = first = first_size(run, p.rinit)
    x, f, ranking, memory = padded_zeros(n, run.dim), np.empty(n), new_ranking(2 * n), np.empty(p.H)
    top = Top(padded_zeros(2 * n, run.dim), np.empty(2 * n, np.int64), np.empty(2 * n), np.empty(2 * n))
    batch = Batch(padded_zeros(_BATCH, run.dim), np.empty(_BATCH), np.empty(_BATCH, np.int64), np.empty(_BATCH))
    success_rate, cell, write = 0.5, 0, 0
    memory.fill(1.0)
    _start(run, rng, x, f, top, ranking)
    while not exhausted(run):
        rank_order(f[:n], ranking.order, ranking.spare)
        front = Front(x, f, ranking.order[:n])
        successes, crossed, write = _generation(run, p, rng, front, top, batch, memory, success_rate, write)
        if successes:
            memory[cell], cell = 0.5 * (memory[cell] + lehmer_mean(crossed, 1.0)), (cell + 1) % p.H
        sort_top(top, n + successes, ranking)
        planned = int(planned_size(run, first))
        drop_worst(x, f[:n], planned, ranking)
        success_rate, write, n = successes / n, write % planned, planned


@step
def _start(run: Record, rng: Generator, x: Floats, f: Floats, top: Top, ranking: Ranking) -> None:
    """Both populations begin as the same points, best first."""
    for k in range(len(top.rows)):
        top.rows[k] = k
    draw_points(run, rng, top.points[: len(x)])
    evaluate_all(run, top.points[: len(x)], top.values)
    sort_top(top, len(x), ranking)
    for i in range(len(x)):
        copy_point(top.points[top.rows[i]], x[i])
        f[i] = top.values[i]


@step
def _generation(
    run: Record,
    p: LSrtdeParams,
    rng: Generator,
    front: Front,
    top: Top,
    batch: Batch,
    memory: Floats,
    success_rate: float,
    write: int,
) -> Progress:
    """One trial per member, each seeing the successes before it.

    Trials wait to be evaluated together until the next one needs a member that they could replace.
    """
    x, n, progress, waiting = front.x, len(front.order), Progress(0, NO_SUCCESS, write), 0
    mean_F, leaders = 0.4 + 0.25 * math.tanh(5.0 * success_rate), max(2, int(0.7 * n * math.exp(-7.0 * success_rate)))
    for _ in range(n):
        i = random_index(rng, n)
        r1 = leader = other_index(rng, leaders, i)
        while r1 == leader:
            r1 = front.order[exponential_rank(rng, n, p.kp)]
        r2, F = third_index(rng, n, leader, r1), normal_in_unit_range(rng, mean_F, p.fsd)
        rate = memory[random_index(rng, len(memory))] + p.crsd * rng.standard_normal()  # beyond [0, 1] acts as its end
        if waiting > min(_turn(i, progress.write, n), _turn(r1, progress.write, n), _BATCH - 1):
            progress, waiting = _select(run, front, top, batch, waiting, progress), 0
        trial = batch.points[waiting]
        add_difference(x[i], F, top.points[top.rows[leader]], x[i], trial)
        add_difference(trial, F, x[r1], top.points[top.rows[r2]], trial)
        batch.targets[waiting], batch.fractions[waiting] = i, cross_binomial(rng, run.dim, x[i], rate, trial)
        redraw_outside(run, rng, trial)
        waiting += 1
    return _select(run, front, top, batch, waiting, progress)


@inline
def _turn(member: int, write: int, n: int) -> int:
    """How many successes come before the one that replaces this member."""
    return member - write + n * (member < write)


@step
def _select(run: Record, front: Front, top: Top, batch: Batch, count: int, progress: Progress) -> Progress:
    """A trial that is no worse than its target joins both populations."""
    (successes, crossed, write), n = progress, len(front.order)
    evaluate_all(run, batch.points[:count], batch.values)
    for k in range(count):
        value, before = batch.values[k], front.f[batch.targets[k]]
        if value <= before:
            crossed = including(crossed, batch.fractions[k], gain(before, value))
            copy_point(batch.points[k], front.x[write])
            copy_point(batch.points[k], top.points[top.rows[n + successes]])
            front.f[write] = top.values[n + successes] = value
            successes, write = successes + 1, write + 1 if write + 1 < n else 0
    return Progress(successes, crossed, write)


@step
def sort_top(top: Top, count: int, ranking: Ranking) -> None:
    rank_order(top.values[:count], ranking.order, ranking.spare)
    for k in range(count):
        ranking.spare[k], top.unsorted[k] = top.rows[k], top.values[k]
    for k in range(count):
        top.rows[k], top.values[k] = ranking.spare[ranking.order[k]], top.unsorted[ranking.order[k]]


OPTIMIZER = Optimizer(
    "Success-rate differential evolution with a shrinking population (Stanovov and Semenkin 2024).",
    l_srtde,
    LSrtdeParams,
    revision=1,
    check=lambda p, dim: check_footprint("l-srtde", 3 * p.rinit * dim, dim, "Lower rinit, or use mos."),
)
