"""L-SRTDE: differential evolution whose scale factor and greed follow the success rate.

Stanovov and Semenkin (2024), "Success rate-based adaptive differential evolution L-SRTDE for CEC 2024 competition", as
in Stanovov's C++ code.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import draw_points
from hillrace.engine.kernel import kernel, step
from hillrace.engine.memory import Floats, Indices, Record, padded_zeros
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate, evaluate_all, exhausted
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.de import add_difference, cross_binomial, gain, normal_in_unit_range, redraw_outside
from hillrace.optimizers.draws import exponential_rank, other_index, third_index
from hillrace.optimizers.footprint import check_footprint
from hillrace.optimizers.population import copy_point, random_index, rank_order
from hillrace.optimizers.success_history import (
    NO_SUCCESS,
    Cells,
    FirstSize,
    Ranking,
    drop_worst,
    first_size,
    including,
    lehmer_mean,
    new_ranking,
    planned_size,
)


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


@kernel
def l_srtde(run: Record, p: LSrtdeParams, rng: Generator) -> None:
    n = first = first_size(run, p.rinit)
    x, f, ranking, memory = padded_zeros(n, run.dim), np.empty(n), new_ranking(2 * n), np.empty(p.H)
    top = Top(padded_zeros(2 * n, run.dim), np.empty(2 * n, np.int64), np.empty(2 * n), np.empty(2 * n))
    success_rate, cell, write = 0.5, 0, 0
    memory.fill(1.0)
    _start(run, rng, x, f, top, ranking)
    while not exhausted(run):
        rank_order(f[:n], ranking.order, ranking.spare)
        successes, rate = _generation(run, p, rng, x, f, ranking.order[:n], top, memory, success_rate, write)
        if successes:
            memory[cell], cell = 0.5 * (memory[cell] + rate), (cell + 1) % p.H
        sort_top(top, n + successes, ranking)
        planned = int(planned_size(run, first))
        drop_worst(x, f[:n], planned, ranking)
        success_rate, write, n = successes / n, (write + successes) % n % planned, planned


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
    x: Floats,
    f: Floats,
    order: Indices,
    top: Top,
    memory: Floats,
    success_rate: float,
    write: int,
) -> tuple[int, float]:
    """One trial per member, each seeing those before it. Return the number of successes and their mean crossover."""
    n, successes, crossed = len(order), 0, NO_SUCCESS
    mean_F, leaders = 0.4 + 0.25 * math.tanh(5.0 * success_rate), max(2, int(0.7 * n * math.exp(-7.0 * success_rate)))
    for _ in range(n):
        i = random_index(rng, n)
        r1 = leader = other_index(rng, leaders, i)
        while r1 == leader:
            r1 = order[exponential_rank(rng, n, p.kp)]
        r2, F = third_index(rng, n, leader, r1), normal_in_unit_range(rng, mean_F, p.fsd)
        rate = memory[random_index(rng, len(memory))] + p.crsd * rng.standard_normal()  # beyond [0, 1] acts as its end
        trial = top.points[top.rows[n + successes]]
        add_difference(x[i], F, top.points[top.rows[leader]], x[i], trial)
        add_difference(trial, F, x[r1], top.points[top.rows[r2]], trial)
        fraction = cross_binomial(rng, run.dim, x[i], rate, trial)
        redraw_outside(run, rng, trial)
        value = evaluate(run, trial)
        if value <= f[i]:
            crossed = including(crossed, fraction, gain(f[i], value))
            copy_point(trial, x[write])  # over the oldest member, not over the target
            f[write] = top.values[n + successes] = value
            successes, write = successes + 1, write + 1 if write + 1 < n else 0
    return successes, lehmer_mean(crossed, 1.0)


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
