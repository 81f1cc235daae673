"""L-SHADE: differential evolution with a memory of successful settings, an archive and a shrinking population.

Tanabe and Fukunaga (2014), "Improving the search performance of SHADE using linear population size reduction", as in
Tanabe's C++ code 1.0.1 with the settings of the CEC 2014 competition.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import draw_points
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.memory import Floats, Indices, Record, padded_zeros
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate_all, exhausted
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.de import add_difference, cross_binomial, halve_outside, keep_no_worse
from hillrace.optimizers.draws import other_index, third_index
from hillrace.optimizers.footprint import check_footprint
from hillrace.optimizers.population import copy_point, random_index, rank_order
from hillrace.optimizers.success_history import (
    NO_SUCCESS,
    Cells,
    FirstSize,
    drop_worst,
    first_size,
    gain,
    including,
    lehmer_mean,
    new_ranking,
    planned_size,
)

TERMINAL = -1.0  # in place of a mean crossover rate: use a rate of 0


class LShadeParams(NamedTuple):
    rinit: FirstSize = 18.0
    rarc: Annotated[float, Param("Archive size per member.", valid=(0, 10), tune=(0, 3))] = 2.6
    pbest: Annotated[float, Param("Share of the members that lead.", valid=(0, 1), tune=(0.05, 0.3))] = 0.11
    H: Cells = 6


class Settings(NamedTuple):
    """Scale factors and crossover rates: one pair per cell of the memory, or per trial."""

    F: Floats
    CR: Floats


@kernel
def l_shade(run: Record, p: LShadeParams, rng: Generator) -> None:
    n = first = first_size(run, p.rinit)
    room, archived, cell = min(int(p.rarc * n + 0.5), max(0, run.budget - n)), 0, 0
    x, f = padded_zeros(first + room, run.dim), np.empty(n)  # the archive follows the first population's rows
    trials, values, ranking = padded_zeros(n, run.dim), np.empty(n), new_ranking(n)
    memory, tried = Settings(np.empty(p.H), np.empty(p.H)), Settings(np.empty(n), np.empty(n))
    memory.F.fill(0.5)
    memory.CR.fill(0.5)
    draw_points(run, rng, x[:n])
    evaluate_all(run, x[:n], f)
    while not exhausted(run):
        rank_order(f[:n], ranking.order, ranking.spare)
        leaders = ranking.order[: max(2, int(p.pbest * n + 0.5))]
        draw_settings(rng, memory, n, tried)
        _make_trials(run, rng, x[: first + archived], leaders, tried, trials[:n])
        evaluate_all(run, trials[:n], values)
        archived = archive_beaten(rng, x, f[:n], values, x[first : first + room], archived)
        cell = learn(memory, cell, tried, f[:n], values)
        keep_no_worse(x, f, trials[:n], values)
        planned = int(planned_size(run, first) + 0.5)
        if planned < n:
            drop_worst(x, f[:n], planned, ranking)
            n, room = planned, int(p.rarc * planned)
            archived = min(archived, room)


@step
def draw_settings(rng: Generator, memory: Settings, count: int, tried: Settings) -> None:
    for i in range(count):
        cell = random_index(rng, len(memory.F))
        rate = min(max(memory.CR[cell] + 0.1 * rng.standard_normal(), 0.0), 1.0)
        tried.CR[i] = 0.0 if memory.CR[cell] == TERMINAL else rate
        tried.F[i] = _scale_factor(rng, memory.F[cell])


@inline
def _scale_factor(rng: Generator, location: float) -> float:
    while True:
        F = location + 0.1 * rng.standard_normal() / rng.standard_normal()  # a Cauchy number, without a tangent
        if F > 0.0:
            return min(F, 1.0)


@step
def _make_trials(run: Record, rng: Generator, x: Floats, leaders: Indices, tried: Settings, trials: Floats) -> None:
    """current-to-pbest/1/bin. x holds the members, the rows of those dropped, and the archive."""
    n, first = len(trials), len(tried.F)
    for i in range(n):
        leader, r1 = leaders[random_index(rng, len(leaders))], other_index(rng, n, i)
        r2 = third_index(rng, n + len(x) - first, i, r1)
        add_difference(x[i], tried.F[i], x[leader], x[i], trials[i])
        add_difference(trials[i], tried.F[i], x[r1], x[r2 + (first - n) * (r2 >= n)], trials[i])
        cross_binomial(rng, run.dim, x[i], tried.CR[i], trials[i])
        halve_outside(run, x[i], trials[i])


@step
def archive_beaten(rng: Generator, x: Floats, f: Floats, values: Floats, archive: Floats, archived: int) -> int:
    """Keep each member that its trial beats, over a random entry once the archive is full. Return the new count."""
    for i in range(len(f)):
        if values[i] < f[i] and len(archive):
            copy_point(x[i], archive[archived if archived < len(archive) else random_index(rng, archived)])
            archived = min(archived + 1, len(archive))
    return archived


@step
def learn(memory: Settings, cell: int, tried: Settings, f: Floats, values: Floats) -> int:
    """With any success, write the successful settings' means into the cell. Return the cell to write next."""
    F = CR = NO_SUCCESS
    for i in range(len(f)):
        weight = gain(f[i], values[i])
        F, CR = including(F, tried.F[i], weight), including(CR, tried.CR[i], weight)
    if F.values == 0.0:
        return cell
    memory.F[cell], memory.CR[cell] = F.squares / F.values, lehmer_mean(CR, TERMINAL)
    return (cell + 1) % len(memory.F)


OPTIMIZER = Optimizer(
    "Success-history differential evolution with a shrinking population (Tanabe and Fukunaga 2014).",
    l_shade,
    LShadeParams,
    revision=1,
    check=lambda p, dim: check_footprint("l-shade", (2 + p.rarc) * p.rinit * dim, dim, "Lower rinit, or use mos."),
)
