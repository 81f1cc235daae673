"""MOS: differential evolution and Mtsls1 take turns, and the more successful gets the longer turns.

LaTorre, Muelas and Peña (2011), "A MOS-based dynamic memetic differential evolution algorithm for continuous
optimization: a scalability test". Where the article and the authors' C++ code differ, this follows the code.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import clamp, draw_points
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.memory import Floats, Indices, Record, padded_zeros
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate_all, exhausted
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.de import add_difference, cross_segment, deal, keep_no_worse
from hillrace.optimizers.footprint import check_footprint
from hillrace.optimizers.local_search import box_width
from hillrace.optimizers.merit import NO_MERIT, Merit, credited, next_share, split
from hillrace.optimizers.mtsls1 import first_sweep, resume_mtsls1
from hillrace.optimizers.population import best_index, copy_point, random_index, rank_order, worst_index


class MosParams(NamedTuple):
    p: Annotated[int, Param("Population size.", valid=(4, 10_000), tune=(10, 100))] = 15
    f: Annotated[float, Param("Scale factor of DE.", valid=(0, 2), tune=(0, 1))] = 0.5
    cr: Annotated[float, Param("Crossover rate of DE.", valid=(0, 1), tune=(0, 1))] = 0.5
    mpr: Annotated[float, Param("Least share of a step for each technique.", valid=(0, 0.5), tune=(0.01, 0.1))] = 0.05
    fesls: Annotated[int, Param("Evaluations in one step.", valid=(1, 10**12), tune=(1000, 5000))] = 3000


class Trials(NamedTuple):
    trials: Floats
    values: Floats
    references: Floats  # the best value among each trial's four parents
    deck: Indices
    order: Indices
    spare: Indices


@kernel
def mos(run: Record, p: MosParams, rng: Generator) -> None:
    x, f, generation = padded_zeros(p.p, run.dim), np.empty(p.p), _new_trials(p.p, run.dim)
    share, sweep, t = 0.5, first_sweep(0.5 * box_width(run)), 0
    draw_points(run, rng, x)
    evaluate_all(run, x, f)
    while not exhausted(run):
        if f[best_index(f)] == f[worst_index(f)]:
            draw_points(run, rng, x[1:])
            evaluate_all(run, x[1:], f[1:])
        de_allotment, ls_allotment = split(share, min(p.fesls, run.budget - run.nfev))
        de_merit = _evolve(run, p, rng, x, f, generation, de_allotment)
        best = best_index(f)
        sweep, f[best], ls_merit = resume_mtsls1(run, sweep, x[best], f[best], ls_allotment)
        t += 1
        share = next_share(share, p.mpr, t, de_merit, ls_merit)


@kernel
def _new_trials(size: int, dim: int) -> Trials:
    deck, order, spare = np.empty(size - 1, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    for i in range(size - 1):
        deck[i] = i
    return Trials(padded_zeros(size, dim), np.empty(size), np.empty(size), deck, order, spare)


@step
def _evolve(run: Record, p: MosParams, rng: Generator, x: Floats, f: Floats, new: Trials, allotment: int) -> Merit:
    """Generations of DE/rand/1/exp until the allotment is spent."""
    merit, hazard = NO_MERIT, abs(math.log(p.cr))
    while merit.evaluations < allotment and not exhausted(run):
        count = min(p.p, allotment - merit.evaluations)
        if count < p.p:  # the order of the targets matters only now
            _sort(x, f, new)
        for i in range(count):
            a, b, c = deal(rng, new.deck, 0, i), deal(rng, new.deck, 1, i), deal(rng, new.deck, 2, i)
            first, length = random_index(rng, run.dim), segment_length(rng, run.dim, hazard)
            add_difference(x[a], p.f, x[b], x[c], new.trials[i])
            cross_segment(run.dim, x[i], first, length, new.trials[i])
            clamp(run, new.trials[i])
            new.references[i] = min(min(f[i], f[a]), min(f[b], f[c]))
        evaluate_all(run, new.trials[:count], new.values)
        for i in range(count):
            merit = credited(merit, new.references[i], new.values[i])
        keep_no_worse(x, f, new.trials[:count], new.values)
    return merit


@inline
def segment_length(rng: Generator, dim: int, hazard: float) -> int:
    """At least k with chance cr^k for k ≥ 2, given hazard = -ln cr. The textbook's chance is cr^(k-1)."""
    lifetime = rng.standard_exponential()
    return dim if lifetime >= dim * hazard else max(1, int(lifetime / hazard))


@step
def _sort(x: Floats, f: Floats, room: Trials) -> None:
    rank_order(f, room.order, room.spare)
    for i in range(len(f)):
        copy_point(x[room.order[i]], room.trials[i])
        room.values[i] = f[room.order[i]]
    for i in range(len(f)):
        copy_point(room.trials[i], x[i])
        f[i] = room.values[i]


OPTIMIZER = Optimizer(
    "Differential evolution in turns with the local search Mtsls1 (LaTorre, Muelas and Peña 2011).",
    mos,
    MosParams,
    revision=1,
    presets={
        "tcec": {"p": 47, "f": 0.9291, "cr": 0.5936, "mpr": 0.02747, "fesls": 3495},
        "tsoco": {"p": 11, "f": 0.7198, "cr": 0.6723, "mpr": 0.07065, "fesls": 4781},
    },
    check=lambda p, dim: check_footprint("mos", 2 * p.p, dim, "Lower p."),
)
