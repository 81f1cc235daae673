"""MA-LSCh-CMA: a genetic algorithm whose best members get bursts of CMA-ES, each resuming where the last one ended.

Molina, Lozano, García-Martínez and Herrera (2010), "Memetic algorithms for continuous optimisation based on local
search chains", as in Molina's library inside Rmalschains, with the parameters of Liao, Molina and Stützle (2015).
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import draw_point, start_range
from hillrace.engine.kernel import inline, interpreted, kernel, step
from hillrace.engine.memory import Floats, Indices, Record, padded_zeros, width_of
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate, evaluate_all, exhausted
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.cma import (
    MEAN,
    Descent,
    Generation,
    evaluate_clamped,
    new_descent,
    new_generation,
    sample,
    update,
)
from hillrace.optimizers.cma_rates import (
    DEFAULT_LAG,
    MOST_DIMENSIONS,
    Lag,
    Offspring,
    Parents,
    Rates,
    classic_rates,
    first_lambda,
)
from hillrace.optimizers.cma_stops import Stop, classic_tolerances, reason_to_stop
from hillrace.optimizers.population import best_index, copy_point, random_index, worst_index
from hillrace.optimizers.steady_state_ga import choose_parents, cross_blx, mutate_bga, squared_distance

_MOST_IN_CHAINS = 2**28  # numbers: 2 GB, were every member to have one
_NO_CHAIN, _OPEN, _ENDED = range(3)  # a chain ends when a stop rule of CMA-ES holds


class MaParams(NamedTuple):
    p: Annotated[int, Param("Population size.", valid=(4, 10_000), tune=(30, 120))] = 60
    pmut: Annotated[float, Param("Chance that a child is mutated.", valid=(0, 1), tune=(0.001, 0.2))] = 0.125
    ils: Annotated[int, Param("Evaluations in one link of a chain.", valid=(5, 10**9), tune=(100, 700))] = 500
    r: Annotated[float, Param("The genetic algorithm's share of evaluations.", valid=(0, 0.999), tune=(0.2, 0.8))] = 0.5
    th: Annotated[int, Param("A link must gain 10^th for its chain to go on.", valid=(-300, 300), tune=(-14, -1))] = -8
    a: Offspring = 3.0
    b: Parents = 2.0
    c: Annotated[
        float, Param("A chain's first step size, as a fraction of the box.", valid=(1e-12, 10), tune=(0.001, 1))
    ] = 0.3
    neighbour: Annotated[
        float,
        Param("If not 0, that step is this fraction of the way to the nearest member instead.", valid=(0, 10)),
    ] = 0.0
    lag: Lag = DEFAULT_LAG


class Population(NamedTuple):
    x: Floats
    f: Floats
    spent: Indices  # 1 once a link has failed to improve the member
    chain: Indices  # the state of its chain
    inverse_sides: Floats  # of the box, for distances


@kernel
def ma_lsch_cma(run: Record, p: MaParams, rng: Generator) -> None:
    lam, children, least_gain = first_lambda(run.dim, p.a), int(p.ils * p.r / (1 - p.r)), 10.0 ** float(p.th)
    rates, generation = classic_rates(run.dim, lam, p.b), new_generation(run.dim, lam)
    members, point = _new_population(run, p.p), padded_zeros(1, run.dim)[0]
    chains = [new_descent(run, point, p.c, lam)] * p.p
    _redraw(run, rng, members, 0)
    _breed(run, rng, members, p.pmut, children - p.p, point)
    while not exhausted(run):
        f, best, i = members.f, best_index(members.f), _best_unspent(members)
        all_spent, best_value = i < 0, f[best]
        if all_spent:
            i = random_index(rng, p.p)
        if members.chain[i] == _NO_CHAIN:
            chains[i], members.chain[i] = new_descent(run, members.x[i], _first_step(p, members, i), lam), _OPEN
        value = math.inf
        if members.chain[i] == _OPEN:
            value, members.chain[i] = _link(run, p, rng, chains[i], rates, generation, point)
        if f[i] - value >= least_gain:
            copy_point(point, members.x[i])
            f[i] = value
        else:
            members.spent[i], members.chain[i] = 1, _NO_CHAIN
        if all_spent and not best_value - value >= least_gain:
            _restart(run, rng, members)
        _breed(run, rng, members, p.pmut, children, point)


@kernel
def _new_population(run: Record, size: int) -> Population:
    (lower, upper), inverse_sides = start_range(run), padded_zeros(1, run.dim)[0]
    for j in range(run.dim):
        inverse_sides[j] = 1 / (upper[j] - lower[j])
    flags = np.empty((2, size), np.int64)
    return Population(padded_zeros(size, run.dim), np.empty(size), flags[0], flags[1], inverse_sides)


@step
def _redraw(run: Record, rng: Generator, members: Population, first: int) -> None:
    for i in range(first, len(members.f)):
        draw_point(run, rng, members.x[i])
        members.spent[i], members.chain[i] = 0, _NO_CHAIN
    evaluate_all(run, members.x[first:], members.f[first:])


@inline
def _restart(run: Record, rng: Generator, members: Population) -> None:
    """Only the best member stays, without its chain."""
    best = best_index(members.f)
    copy_point(members.x[best], members.x[0])
    members.f[0], members.chain[0] = members.f[best], _NO_CHAIN
    _redraw(run, rng, members, 1)


@step
def _breed(run: Record, rng: Generator, members: Population, pmut: float, children: int, child: Floats) -> None:
    """The genetic phase: each child in turn replaces the worst member, if it is better."""
    x, f, worst = members.x, members.f, worst_index(members.f)
    for _ in range(children):
        if exhausted(run):
            return
        mother, father = choose_parents(x, members.inverse_sides, rng)
        cross_blx(run, x[mother], x[father], rng, child)
        if rng.random() < pmut:
            mutate_bga(run, rng, child)
        value = evaluate(run, child)
        if value < f[worst]:
            copy_point(child, x[worst])
            f[worst], members.spent[worst], members.chain[worst] = value, 0, _NO_CHAIN
            worst = worst_index(f)


@inline
def _best_unspent(members: Population) -> int:
    best = -1
    for i in range(len(members.f)):
        if not members.spent[i] and (best < 0 or members.f[i] < members.f[best]):
            best = i
    return best


@inline
def _first_step(p: MaParams, members: Population, i: int) -> float:
    if p.neighbour == 0:
        return p.c
    nearest = math.inf
    for other in range(len(members.f)):
        distance = squared_distance(members.x[i], members.x[other], members.inverse_sides)
        if 0 < distance < nearest:
            nearest = distance
    return p.neighbour * math.sqrt(nearest) if nearest < math.inf else 1e-3


@step
def _link(
    run: Record, p: MaParams, rng: Generator, es: Descent, rates: Rates, generation: Generation, best: Floats
) -> tuple[float, int]:
    """Go on with a descent, then try its mean. Writes the best point; returns its value and the chain's state."""
    x, f, least, stop = generation.x, generation.f, math.inf, Stop.NOT_YET
    end = run.nfev + p.ils - rates.lam
    while run.nfev < end and stop == Stop.NOT_YET and not exhausted(run):
        sample(es, rng, generation)
        evaluate_clamped(run, x, f)
        update(es, rates, generation, p.lag)
        least = _keep_better(x[generation.order[0, 0]], f[generation.order[0, 0]], best, least)
        stop = reason_to_stop(es, f, classic_tolerances(1e-12, 1e-13, 0.0))
    copy_point(es.vectors[MEAN], x[0])
    evaluate_clamped(run, x[:1], f[:1])
    return _keep_better(x[0], f[0], best, least), _OPEN if stop == Stop.NOT_YET else _ENDED


@inline
def _keep_better(x: Floats, value: float, best: Floats, least: float) -> float:
    if value < least:
        copy_point(x, best)
    return min(value, least)


def _check(p: MaParams, dim: int) -> None:
    lam = interpreted(first_lambda)(dim, p.a)
    if p.ils <= lam:
        raise ValueError(f"ma-lsch-cma's ils must exceed one generation of CMA-ES, here {lam} points; it is {p.ils}.")
    most = _MOST_IN_CHAINS // (2 * width_of(dim) ** 2)
    if p.p > most:
        raise ValueError(
            f"Each member of ma-lsch-cma may hold a covariance, so with {dim:,} variables p must be at most {most:,}, "
            f"not {p.p:,}."
        )


OPTIMIZER = Optimizer(
    "Genetic algorithm with chains of CMA-ES as its local search (Molina et al. 2010).",
    ma_lsch_cma,
    MaParams,
    revision=1,
    presets={
        "tcec": {"p": 86, "pmut": 0.02710, "ils": 317, "r": 0.6302, "th": -11, "a": 2.152, "b": 3.344, "c": 0.1711},
        "tsoco": {"p": 66, "pmut": 0.03506, "ils": 521, "r": 0.7338, "th": -12, "a": 3.563, "b": 4.134, "c": 0.2886},
    },
    most_dimensions=MOST_DIMENSIONS,
    check=_check,
)
