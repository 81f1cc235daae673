"""SaDE: differential evolution that learns which of four strategies, and which crossover rates, succeed.

Qin, Huang and Suganthan (2009), "Differential evolution algorithm with strategy adaptation for global numerical
optimization". Where the article and the authors' Matlab code differ, this follows the code.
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
from hillrace.optimizers.de import (
    add_difference,
    cross_binomial,
    deal,
    keep_no_worse,
    normal_in_unit_range,
    redraw_outside,
)
from hillrace.optimizers.footprint import check_footprint
from hillrace.optimizers.population import best_index
from hillrace.optimizers.sade_learning import (
    STRATEGIES,
    Plan,
    assign_strategies,
    learn_chances,
    learn_rates,
    new_experience,
    new_plan,
    remember,
)

RAND_1, RAND_TO_BEST_2, RAND_2, CURRENT_TO_RAND_1 = range(STRATEGIES)


class SadeParams(NamedTuple):
    p: Annotated[int, Param("Population size.", valid=(6, 2000), tune=(10, 100))] = 50
    lp: Annotated[int, Param("Learning period, in generations.", valid=(1, 1000), tune=(20, 80))] = 50
    fm: Annotated[float, Param("Mean of the scale factor F.", valid=(0, 2), tune=(0, 1))] = 0.5
    fsd: Annotated[float, Param("Standard deviation of F.", valid=(0, 2), tune=(0, 1))] = 0.3
    crsd: Annotated[float, Param("Standard deviation of the crossover rate.", valid=(0, 2), tune=(0, 1))] = 0.1


@kernel
def sade(run: Record, p: SadeParams, rng: Generator) -> None:
    x, f = padded_zeros(p.p, run.dim), np.empty(p.p)
    trials, values = padded_zeros(p.p, run.dim), np.empty(p.p)
    experience, plan, t = new_experience(p.p, p.lp), new_plan(p.p), 0
    draw_points(run, rng, x)
    evaluate_all(run, x, f)
    while not exhausted(run):
        t += 1
        if t >= p.lp:
            learn_rates(rng, experience)
        assign_strategies(rng, experience.chances, plan)
        _make_trials(run, p, rng, x, best_index(f), experience.mean_rates, plan, trials)
        evaluate_all(run, trials, values)
        remember(experience, t, plan, f, values)
        keep_no_worse(x, f, trials, values)
        if t >= p.lp:
            learn_chances(experience)


@step
def _make_trials(
    run: Record, p: SadeParams, rng: Generator, x: Floats, best: int, mean_rates: Floats, plan: Plan, trials: Floats
) -> None:
    for strategy in range(STRATEGIES):
        for i in plan.targets[plan.starts[strategy] : plan.starts[strategy + 1]]:
            F = p.fm + p.fsd * rng.standard_normal()  # not truncated
            mutate(rng, strategy, x, i, best, F, plan.deck, trials[i])
            if strategy != CURRENT_TO_RAND_1:
                plan.rates[i] = normal_in_unit_range(rng, mean_rates[strategy], p.crsd)
                cross_binomial(rng, run.dim, x[i], plan.rates[i], trials[i])
            redraw_outside(run, rng, trials[i])


@inline
def mutate(rng: Generator, strategy: int, x: Floats, i: int, best: int, F: float, deck: Indices, v: Floats) -> None:
    r1, r2, r3 = deal(rng, deck, 0, i), deal(rng, deck, 1, i), deal(rng, deck, 2, i)
    if strategy == RAND_1:
        add_difference(x[r1], F, x[r2], x[r3], v)
    elif strategy == RAND_TO_BEST_2:
        add_difference(x[i], F, x[best], x[i], v)
        add_difference(v, F, x[r1], x[r2], v)
        add_difference(v, F, x[r3], x[deal(rng, deck, 3, i)], v)
    elif strategy == RAND_2:
        add_difference(x[r1], F, x[r2], x[r3], v)
        add_difference(v, F, x[deal(rng, deck, 3, i)], x[deal(rng, deck, 4, i)], v)
    else:
        add_difference(x[i], rng.random(), x[r1], x[i], v)
        add_difference(v, F, x[r2], x[r3], v)


OPTIMIZER = Optimizer(
    "Differential evolution with self-adapted strategies (Qin, Huang and Suganthan 2009).",
    sade,
    SadeParams,
    revision=1,
    presets={
        "tcec": {"p": 46, "lp": 68, "fm": 0.6322, "fsd": 0.8808, "crsd": 0.07112},
        "tsoco": {"p": 41, "lp": 61, "fm": 0.6358, "fsd": 0.8177, "crsd": 0.8083},
    },
    check=lambda p, dim: check_footprint("sade", 2 * p.p, dim, "Lower p."),
)
