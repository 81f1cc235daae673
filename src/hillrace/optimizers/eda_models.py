"""The models of the Gaussian EDAs: how each is fitted to the selected points, and how it is sampled."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import clamp
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.lanes import broadcast, load, sqrt, store
from hillrace.engine.matrices import multiply
from hillrace.engine.memory import LANES, Floats, Indices, Record, padded, padded_zeros
from hillrace.optimizers.gaussian import add_outer_products, draw_normals, factorize

_BLOCK = 32  # points drawn at once, so that their normal numbers stay in the cache


class Structure(IntEnum):
    INDEPENDENT = 0  # UMDA
    CHAIN = 1  # MIMIC: each variable depends on one other
    FULL = 2  # RECEDA


class Gaussian(NamedTuple):
    structure: Structure
    mean: Floats
    variances: Floats
    covariance: Floats  # its lower triangle; empty for independent variables
    weights: Floats  # 1 / (M − 1) for each of the M selected points
    chain: Indices
    slopes: Floats  # for each place in the chain, on the variable before it
    residuals: Floats  # the deviation that is left there
    factor: Floats
    z: Floats


@kernel
def new_gaussian(structure: Structure, dim: int, selected: int) -> Gaussian:
    rows, weights = padded_zeros(4, dim), np.empty(selected)
    weights.fill(1 / (selected - 1))
    covariance = padded_zeros(0 if structure == Structure.INDEPENDENT else padded(dim), dim)
    factor = padded_zeros(min(dim, selected - 1) if structure == Structure.FULL else 0, dim)
    chain, z = np.empty(dim, np.int64), padded_zeros(_BLOCK, dim)
    return Gaussian(structure, rows[0], rows[1], covariance, weights, chain, rows[2], rows[3], factor, z)


@step
def fit(model: Gaussian, selected: Floats, deviations: Floats) -> None:
    """Estimate the model. `deviations` is working space of the same shape as the selected points."""
    for j in range(0, selected.shape[1], LANES):
        # Summing differences keeps the mean of equal numbers exact, so that deviations can reach 0.
        first, offset, variance = load(selected[0], j), broadcast(0.0), broadcast(0.0)
        for k in range(len(selected)):
            offset += load(selected[k], j) - first
        mean = first + offset / len(selected)
        for k in range(len(selected)):
            deviation = load(selected[k], j) - mean
            store(deviations[k], j, deviation)
            variance += model.weights[k] * deviation * deviation
        store(model.mean, j, mean)
        store(model.variances, j, variance)
    if model.structure != Structure.INDEPENDENT:
        add_outer_products(model.covariance, 0.0, deviations, model.weights, len(model.chain))
    if model.structure == Structure.CHAIN:
        _build_chain(model.covariance, model.chain, model.slopes, model.residuals)


@step
def _build_chain(covariance: Floats, chain: Indices, slopes: Floats, residuals: Floats) -> None:
    """Add, each time, the variable with the least variance given the one added last; the lowest index among equals."""
    dim = len(chain)
    for j in range(dim):
        chain[j] = j
    for place in range(dim):
        last = chain[max(0, place - 1)]
        given = covariance[last, last] if place > 0 else 0.0
        best, least, best_slope = place, math.inf, 0.0
        for k in range(place, dim):
            j = chain[k]
            shared = covariance[max(j, last), min(j, last)]
            slope = shared / given if given > 0 else 0.0
            left = covariance[j, j] - slope * shared
            if left < least or (left == least and j < chain[best]):
                best, least, best_slope = k, left, slope
        chain[place], chain[best] = chain[best], chain[place]
        slopes[place], residuals[place] = best_slope, math.sqrt(max(least, 0.0))


@step
def draw(model: Gaussian, run: Record, rng: Generator, x: Floats) -> None:
    """Fill the rows of x with samples of the model, clamped to the box."""
    is_full = model.structure == Structure.FULL
    rank = factorize(model.covariance, run.dim, model.factor, model.residuals) if is_full else run.dim
    for start in range(0, len(x), _BLOCK):
        block = x[start : start + _BLOCK]
        z = model.z[: len(block)]
        draw_normals(rng, z, rank)
        if is_full:
            multiply(z, model.factor[:rank], block)
        elif model.structure == Structure.CHAIN:
            _follow_chain(model, z, block)
        else:
            _scale(model.variances, z, block)
        for k in range(len(block)):
            for j in range(0, run.width, LANES):
                store(block[k], j, load(block[k], j) + load(model.mean, j))
            clamp(run, block[k])


@inline
def _scale(variances: Floats, z: Floats, steps: Floats) -> None:
    for j in range(0, len(variances), LANES):
        deviation = sqrt(load(variances, j))
        for k in range(len(z)):
            store(steps[k], j, deviation * load(z[k], j))


@inline
def _follow_chain(model: Gaussian, z: Floats, steps: Floats) -> None:
    for k in range(len(z)):
        previous = 0.0
        for place in range(len(model.chain)):
            previous = model.slopes[place] * previous + model.residuals[place] * z[k, place]
            steps[k, model.chain[place]] = previous
