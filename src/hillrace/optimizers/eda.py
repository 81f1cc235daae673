"""Gaussian estimation-of-distribution algorithms: one loop, and three models of the selected points.

The loop is that of Gallagher and Yuan (2006), section V, with the replacement rule of Yuan and Gallagher (2005).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import MOST_DIMENSIONS, draw_points
from hillrace.engine.kernel import inline, interpreted, kernel, step
from hillrace.engine.memory import Floats, Indices, Record, padded_zeros, width_of
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate_all, exhausted, journal_entry
from hillrace.optimizers.base import Journal, Optimizer
from hillrace.optimizers.eda_models import Gaussian, Structure, draw, fit, new_gaussian
from hillrace.optimizers.population import copy_point, rank_order

_MOST_IN_POPULATION = 2**25  # numbers: 256 MB
_MOST_COUPLED_DIMENSIONS = 5000  # a covariance of 200 MB


class EdaParams(NamedTuple):
    population: Annotated[int, Param("Population size P.", valid=(2, 10**6), tune=(20, 2000), log=True)] = 100
    selection: Annotated[
        float, Param("Selection rate τ: the best round(τ P), at least 2, are fitted.", valid=(0, 1), tune=(0.05, 0.8))
    ] = 0.3


@kernel
def estimate_distributions(run: Record, p: EdaParams, rng: Generator, structure: Structure) -> None:
    size, selected = p.population, max(2, int(p.selection * p.population + 0.5))
    # A point that is not selected now never will be, so of the other members only the values are kept.
    parents, spare, x = padded_zeros(selected, run.dim), padded_zeros(selected, run.dim), padded_zeros(size, run.dim)
    values, f, order = np.empty(size), np.empty(2 * size), np.empty((2, 2 * size), np.int64)
    model, members = new_gaussian(structure, run.dim, selected), 0
    draw_points(run, rng, x)
    while True:
        complete = run.nfev + size
        evaluate_all(run, x, f[members : members + size])
        if run.nfev < complete:
            return
        _keep_best(f[: members + size], x, parents, spare, values, order)
        parents, spare, members = spare, parents, size
        fit(model, parents, spare)
        _record(journal_entry(run, _entry_size(run.dim)), model, values, run.dim)
        if exhausted(run):
            return
        draw(model, run, rng, x)


@step
def _keep_best(f: Floats, x: Floats, parents: Floats, selected: Floats, values: Floats, order: Indices) -> None:
    """f holds the old members' values, in order, and then those of the new points x. Old ones win ties."""
    old = len(f) - len(x)
    rank_order(f, order[0], order[1])
    for k in range(len(selected)):
        i = order[0, k]
        copy_point(parents[i] if i < old else x[i - old], selected[k])
    for k in range(len(values)):
        values[k] = f[order[0, k]]
    copy_point(values, f)


@inline
def _entry_size(dim: int) -> int:
    return 2 + 3 * dim


@step
def _record(entry: Floats, model: Gaussian, values: Floats, dim: int) -> None:
    if len(entry) == 0:
        return
    entry[0], entry[1] = values[0], 0.0
    for k in range(len(values)):
        entry[1] += values[k] / len(values)
    for j in range(dim):
        entry[2 + j], entry[2 + dim + j] = model.mean[j], math.sqrt(model.variances[j])
        entry[2 + 2 * dim + j] = model.chain[j] if model.structure == Structure.CHAIN else -1


@dataclass(frozen=True)
class ModelRecord:
    """An EDA's population, and the model fitted to it, after each whole generation. Row 0 is the first population.

    Attributes:
        best_values: The population's best value, as the optimizer saw it: with any noise and without any bias.
        mean_values: The population's mean value, likewise.
        means: The model's mean.
        deviations: Each variable's standard deviation.
        chains: For MIMIC, the variables (from 0) in the order that they are drawn. Otherwise None.
    """

    best_values: Floats
    mean_values: Floats
    means: Floats
    deviations: Floats
    chains: Indices | None


def declare(summary: str, search: Callable[[Any, Any, Generator], None], structure: Structure) -> Optimizer:
    """What the three EDAs say about themselves."""

    def read(numbers: Floats, dim: int) -> ModelRecord:
        rows = numbers.reshape(-1, interpreted(_entry_size)(dim))
        means, deviations, chains = np.hsplit(rows[:, 2:], 3)
        order = chains.astype(np.int64) if structure == Structure.CHAIN else None
        return ModelRecord(rows[:, 0], rows[:, 1], means, deviations, order)

    journal = Journal(lambda p, dim, budget: budget // p.population * interpreted(_entry_size)(dim), read)
    most = MOST_DIMENSIONS if structure == Structure.INDEPENDENT else _MOST_COUPLED_DIMENSIONS
    return Optimizer(summary, search, EdaParams, revision=1, most_dimensions=most, check=_check_memory, journal=journal)


def _check_memory(p: EdaParams, dim: int) -> None:
    most = _MOST_IN_POPULATION // width_of(dim)
    if p.population > most:
        raise ValueError(f"With {dim:,} variables, population must be at most {most:,}, not {p.population:,}.")
