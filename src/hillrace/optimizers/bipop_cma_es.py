"""BIPOP active CMA-ES: restarts take turns between a growing population and small ones with small steps.

Restarts and stop rules from Hansen (2009), "Benchmarking a BI-population CMA-ES on the BBOB-2009 function testbed";
the update with negative weights from Hansen's tutorial (2016); the mapping into the box from pycma.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import draw_point, limits
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.lanes import Lanes, any_lane, floor, load, maximum, minimum, store, where
from hillrace.engine.memory import LANES, Floats, Indices, Record, padded_zeros
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate, evaluate_all, exhausted
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.cma import new_descent, new_generation, sample, update
from hillrace.optimizers.cma_rates import (
    DEFAULT_LAG,
    MOST_DIMENSIONS,
    Lag,
    Offspring,
    active_rates,
    affordable,
    first_lambda,
)
from hillrace.optimizers.cma_stops import Stop, Tolerances, reason_to_stop
from hillrace.optimizers.population import rank_order

_COMPARED = 20  # generations at each end of the window in which stagnation is judged


class BipopParams(NamedTuple):
    a: Offspring = 3.0
    c: Annotated[
        float, Param("First step size of large descents, as a fraction of the box.", valid=(1e-12, 10), tune=(0.01, 1))
    ] = 0.2
    d: Annotated[float, Param("Growth of λ from one large descent to the next.", valid=(1, 100), tune=(1, 4))] = 2.0
    e: Annotated[
        float, Param("Restart if the recent best values span at most 10^e.", valid=(-300, 300), tune=(-20, -6))
    ] = -12.0
    lag: Lag = DEFAULT_LAG


@kernel
def bipop_cma_es(run: Record, p: BipopParams, rng: Generator) -> None:
    lam_first = lam_large = affordable(run, float(first_lambda(run.dim, p.a)))
    spent_small, spent_large = _descend(run, p, rng, lam_first, p.c, run.budget), 0
    while not exhausted(run):
        if spent_small < spent_large:
            lam = affordable(run, lam_first * (lam_large / lam_first) ** (rng.random() ** 2))
            spent_small += _descend(run, p, rng, lam, p.c * 10 ** (-2 * rng.random()), spent_large // 2)
        else:
            lam_large = affordable(run, p.d * lam_large)
            spent_large += _descend(run, p, rng, lam_large, p.c, run.budget)


@kernel
def _descend(run: Record, p: BipopParams, rng: Generator, lam: int, sigma: float, allowance: int) -> int:
    """One descent from a random point. Returns the evaluations that it used."""
    dim, before = run.dim, run.nfev
    # The sources set no limit on the step's growth. Ours only keeps points finite where there is no box.
    tolerances = Tolerances(10.0**p.e, 10.0**p.e, 0.0, 1e-12, 1e20, 1e14)
    most = min(math.ceil(100 + 50 * (dim + 3) ** 2 / math.sqrt(lam)), allowance // lam + 1)
    best, median, order = np.empty(most), np.empty(most), np.empty((2, _COMPARED), np.int64)
    rates, generation, inside = active_rates(dim, lam), new_generation(dim, lam), padded_zeros(lam, dim)
    draw_point(run, rng, inside[0])
    evaluate(run, inside[0])
    es, f = new_descent(run, inside[0], sigma, lam), generation.f
    for t in range(most):
        sample(es, rng, generation)
        fold_into_box(run, generation.x, inside)
        evaluate_all(run, inside, f)
        update(es, rates, generation, p.lag)
        best[t], median[t] = f[generation.order[0, 0]], f[generation.order[0, lam // 2]]
        oldest = t + 1 - max(120 + 30 * dim // lam, (t + 1) // 5)
        stagnates = oldest >= 0 and no_better(best[oldest : t + 1], order) and no_better(median[oldest : t + 1], order)
        if stagnates or exhausted(run) or reason_to_stop(es, f, tolerances) != Stop.NOT_YET:
            break
    return run.nfev - before


@step
def no_better(window: Floats, order: Indices) -> bool:
    """Whether the median of the newest values is no better than that of the oldest."""
    return _median(window[-_COMPARED:], order) >= _median(window[:_COMPARED], order)


@inline
def _median(values: Floats, order: Indices) -> float:
    """The upper of the two middle values, since their mean would depend on more than the order of values."""
    rank_order(values, order[0], order[1])
    return values[order[0, len(values) // 2]]


@step
def fold_into_box(run: Record, x: Floats, inside: Floats) -> None:
    """The search itself knows no bounds, because clamped points would mislead the negative weights."""
    lower, upper = limits(run)
    for j in range(0, run.width, LANES):
        for k in range(len(x)):
            point = load(x[k], j)
            store(inside[k], j, _folded(point, load(lower, j), load(upper, j)) if run.bounded else point)


@inline
def _folded(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Mirror x into a slightly larger box, then bend its margins into parabolas whose tips touch the bounds."""
    alpha = minimum((high - low) * 0.5, maximum(abs(low), 1.0) * 0.05)
    beta = minimum((high - low) * 0.5, maximum(abs(high), 1.0) * 0.05)
    if not any_lane(where(high > low, minimum(x - low - alpha, high - beta - x), 0.0) < 0.0):
        return minimum(maximum(x, low), high)
    left, right = low - alpha, high + beta
    period = 2.0 * (right - left)
    phase = x - left - period * floor((x - left) / period)
    x = where(minimum(x - left, right - x) < 0.0, left + minimum(phase, period - phase), x)
    near_low = low + (x - left) * ((x - left) / (4.0 * alpha))
    near_high = high - (right - x) * ((right - x) / (4.0 * beta))
    return minimum(maximum(where(x < low + alpha, near_low, where(x > high - beta, near_high, x)), low), high)


OPTIMIZER = Optimizer(
    "Active CMA-ES, restarted with large and small populations in turn (Hansen 2009).",
    bipop_cma_es,
    BipopParams,
    revision=1,
    most_dimensions=MOST_DIMENSIONS,
)
