"""What Powell's method and Mtsls1 stand on: the bound penalty of Liao and Stützle's programs, and the box's scale."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import limits, start_range
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.lanes import broadcast, load, maximum, minimum, store, total
from hillrace.engine.memory import LANES, Floats, Record, padded_zeros
from hillrace.engine.referee import evaluate
from hillrace.optimizers.population import copy_point


class Probe(NamedTuple):
    """The padded points of one local search."""

    x: Floats  # where it stands, perhaps outside the box
    inside: Floats  # what it evaluated last
    best: Floats  # the best that it evaluated
    best_value: Floats  # one number: that point's value, without any penalty


@kernel
def new_probe(dim: int) -> Probe:
    rows = padded_zeros(3, dim)
    return Probe(rows[0], rows[1], rows[2], np.empty(1))


@inline
def penalized(run: Record, probe: Probe, x: Floats) -> float:
    """The value at the point of the box nearest to x, plus its squared distance times the evaluations used so far."""
    (lower, upper), excess = limits(run), broadcast(0.0)
    for j in range(0, run.dim, LANES):
        asked = load(x, j)
        inside = minimum(maximum(asked, load(lower, j)), load(upper, j))
        store(probe.inside, j, inside)
        excess += (asked - inside) * (asked - inside)
    distance = total(excess)
    value = evaluate(run, probe.inside)
    if value < probe.best_value[0]:
        copy_point(probe.inside, probe.best)
        probe.best_value[0] = value
    return value + run.nfev * distance if distance < 1e290 else math.inf


@step
def box_width(run: Record) -> float:
    """The start range's longest side."""
    (lower, upper), width = start_range(run), 0.0
    for j in range(run.dim):
        width = max(width, upper[j] - lower[j])
    return width


@step
def random_step(run: Record, rng: Generator) -> float:
    return (0.3 + 0.3 * rng.random()) * box_width(run)
