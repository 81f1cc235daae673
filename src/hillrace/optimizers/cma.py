"""One descent of CMA-ES: its state, the sampling of a generation, and the update.

The distribution is N(mean, σ² S C S), where S holds the box's side lengths on its diagonal. So σ is a fraction of the
box, C starts as the identity, and variables in very different units do not make C ill-conditioned.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import clamp, start_range
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.lanes import broadcast, load, store
from hillrace.engine.matrices import multiply
from hillrace.engine.memory import LANES, Floats, Indices, Record, padded_zeros
from hillrace.engine.referee import evaluate_all
from hillrace.optimizers.cma_rates import Rates
from hillrace.optimizers.eigen import SPARE_ROWS, dot, eigendecompose
from hillrace.optimizers.gaussian import add_outer_products, draw_normals
from hillrace.optimizers.population import copy_point, rank_order

# The rows of `Descent.vectors`. SCALES are the roots of C's eigenvalues; the last two rows are working space.
MEAN, SIDES, SCALES, P_SIGMA, P_C, SHIFT, WHITENED = range(7)
_PROGRESS = np.dtype([("sigma", float), ("sigma_0", float), ("t", np.int64), ("decomposed_at", np.int64)])


class Descent(NamedTuple):
    """All that changes from one generation to the next."""

    progress: Any  # one record of σ, its first value, and generation counts
    vectors: Floats
    C: Floats  # only the lower triangle counts
    axes: Floats  # C's eigenvectors as of the last decomposition, one per row
    history: Floats  # the best values of the latest generations, in a ring


class Generation(NamedTuple):
    """Room for the samples, which any number of descents may share."""

    x: Floats
    f: Floats
    order: Indices  # of f, best first, in row 0
    y: Floats  # steps from the mean, in units of σ and the box
    z_squared: Floats  # each sample's squared Mahalanobis distance from the mean
    y_weights: Floats
    work: Floats


@kernel
def new_generation(dim: int, lam: int) -> Generation:
    x, y, work = padded_zeros(lam, dim), padded_zeros(lam + 1, dim), padded_zeros(dim + SPARE_ROWS, dim)
    return Generation(x, np.empty(lam), np.empty((2, lam), np.int64), y, np.empty(lam), np.empty(lam + 1), work)


@kernel
def new_descent(run: Record, mean: Floats, sigma: float, lam: int) -> Descent:
    dim = run.dim
    vectors, C, axes = padded_zeros(WHITENED + 1, dim), padded_zeros(run.width, dim), padded_zeros(dim, dim)
    lower, upper = start_range(run)
    for j in range(run.width):
        vectors[SIDES, j] = vectors[SCALES, j] = 1.0
    for j in range(dim):
        vectors[MEAN, j], vectors[SIDES, j], C[j, j], axes[j, j] = mean[j], upper[j] - lower[j], 1.0, 1.0
    progress = np.empty(1, _PROGRESS)
    now = progress[0]
    now.sigma, now.sigma_0, now.t, now.decomposed_at = sigma, sigma, 0, 0
    return Descent(progress, vectors, C, axes, np.empty(10 + math.ceil(30 * dim / lam)))


@step
def sample(es: Descent, rng: Generator, generation: Generation) -> None:
    """Draw x = mean + σ S Σ scale_i z_i axis_i into each row of the generation."""
    x, y, v = generation.x, generation.y, es.vectors
    z = x
    draw_normals(rng, z, len(es.axes))
    for k in range(len(x)):
        generation.z_squared[k] = dot(z[k], z[k], len(es.axes))
        for j in range(0, x.shape[1], LANES):
            store(z[k], j, load(z[k], j) * load(v[SCALES], j))
    multiply(z, es.axes, y)
    for j in range(0, x.shape[1], LANES):
        mean, unit = load(v[MEAN], j), es.progress[0].sigma * load(v[SIDES], j)
        for k in range(len(x)):
            store(x[k], j, mean + unit * load(y[k], j))


@step
def evaluate_clamped(run: Record, x: Floats, f: Floats) -> None:
    """Move each sample into the box for good, so that the update too sees the point that was evaluated."""
    for k in range(len(x)):
        clamp(run, x[k])
    evaluate_all(run, x, f)


@step
def update(es: Descent, rates: Rates, generation: Generation, lag: float) -> None:
    """Learn from the generation's points x and values f."""
    now, f, order, dim = es.progress[0], generation.f, generation.order[0], len(es.axes)
    chi = math.sqrt(dim) * (1 - 1 / (4 * dim) + 1 / (21 * dim * dim))  # the expected length of a normal vector
    rank_order(f, order, generation.order[1])
    es.history[now.t % len(es.history)] = f[order[0]]
    now.t += 1
    is_active = len(rates.weights) > rates.mu
    if not is_active and f[order[0]] == f[order[rates.lam // 2]]:  # widen the search on a plateau
        now.sigma *= math.exp(0.2 + rates.c_sigma / rates.d_sigma)

    _move_mean(es, rates, generation)
    path_length = _extend_sigma_path(es, rates)
    # A long path means that σ is growing fast, and C should not do the same job.
    h = path_length / math.sqrt(1 - (1 - rates.c_sigma) ** (2.0 * now.t)) < (1.4 + 2 / (dim + 1)) * chi
    _extend_path(es.vectors[P_C], rates.c_c, h * rates.mu_w, es.vectors[SHIFT])
    _adapt_covariance(es, rates, generation, h)
    now.sigma *= math.exp(rates.c_sigma / rates.d_sigma * (path_length / chi - 1))

    if now.t >= now.decomposed_at + lag / (max(dim, 10) * (rates.c_1 + rates.c_mu)):
        now.decomposed_at, scales = now.t, es.vectors[SCALES]
        eigendecompose(es.C, scales, es.axes, generation.work)
        for i in range(dim):
            scales[i] = math.sqrt(scales[i])


@inline
def _move_mean(es: Descent, rates: Rates, generation: Generation) -> None:
    """Put the ranked steps into y, and move the mean by the parents' weighted step, which is kept as the SHIFT."""
    v, y = es.vectors, generation.y
    for j in range(0, v.shape[1], LANES):
        mean, unit, shift = load(v[MEAN], j), es.progress[0].sigma * load(v[SIDES], j), broadcast(0.0)
        inverse = 1.0 / unit
        for k in range(len(rates.weights)):
            store(y[k], j, (load(generation.x[generation.order[0, k]], j) - mean) * inverse)
        for k in range(rates.mu):
            shift += rates.weights[k] * load(y[k], j)
        store(v[SHIFT], j, shift)
        store(v[MEAN], j, mean + unit * shift)


@inline
def _extend_path(path: Floats, rate: float, mu_w: float, shift: Floats) -> None:
    gain = math.sqrt(rate * (2 - rate) * mu_w)
    for j in range(0, len(path), LANES):
        store(path, j, (1 - rate) * load(path, j) + gain * load(shift, j))


@inline
def _extend_sigma_path(es: Descent, rates: Rates) -> float:
    """Extend the path by C^(−1/2) times the shift, and return its length."""
    v = es.vectors
    for j in range(0, v.shape[1], LANES):
        store(v[WHITENED], j, broadcast(0.0))
    for i in range(len(es.axes)):
        along = dot(es.axes[i], v[SHIFT], len(es.axes)) / v[SCALES, i]
        for j in range(0, v.shape[1], LANES):
            store(v[WHITENED], j, load(v[WHITENED], j) + along * load(es.axes[i], j))
    _extend_path(v[P_SIGMA], rates.c_sigma, rates.mu_w, v[WHITENED])
    return math.sqrt(dot(v[P_SIGMA], v[P_SIGMA], len(es.axes)))


@inline
def _adapt_covariance(es: Descent, rates: Rates, generation: Generation, h: bool) -> None:
    """The rank-μ update from the steps in y, with the path p_c as one more row for the rank-one update."""
    used, dim = len(rates.weights), len(es.axes)
    keep = 1 - rates.c_1 + (1 - h) * rates.c_1 * rates.c_c * (2 - rates.c_c)
    for k in range(used):
        weight = rates.c_mu * rates.weights[k]
        keep -= weight
        # Bounding the length of a step that is subtracted keeps C positive definite.
        generation.y_weights[k] = (
            weight if k < rates.mu else weight * dim / generation.z_squared[generation.order[0, k]]
        )
    copy_point(es.vectors[P_C], generation.y[used])
    generation.y_weights[used] = rates.c_1
    add_outer_products(es.C, keep, generation.y[: used + 1], generation.y_weights, dim)
