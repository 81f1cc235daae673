"""The operators of differential evolution, which SaDE, MOS, L-SHADE and L-SRTDE share. All rows are padded."""

from numpy.random import Generator

from hillrace.engine.box import limits, start_range
from hillrace.engine.kernel import inline, step
from hillrace.engine.lanes import any_lane, broadcast, counting_from, load, maximum, minimum, store, total, where
from hillrace.engine.memory import LANES, Floats, Indices, Record
from hillrace.optimizers.draws import new_key, uniform_lanes
from hillrace.optimizers.population import copy_point, random_index

MOST_GAIN = 1e150  # sums of gains stay finite, even after a step down from inf


@inline
def deal(rng: Generator, deck: Indices, k: int, target: int) -> int:
    """The k-th of several distinct members other than `target`; ask for k = 0, 1, ... in turn.

    `deck` holds 0..n-2 in any order. Shuffling its front needs no second tries, whose branches would be unpredictable.
    """
    place = k + random_index(rng, len(deck) - k)
    card = deck[place]
    deck[place], deck[k] = deck[k], card
    return card + (card >= target)


@inline
def add_difference(base: Floats, weight: float, a: Floats, b: Floats, out: Floats) -> None:
    """out ← base + weight · (a − b). Every mutation is one to three of these."""
    for j in range(0, len(out), LANES):
        store(out, j, load(base, j) + weight * (load(a, j) - load(b, j)))


@inline
def cross_binomial(rng: Generator, dim: int, parent: Floats, rate: float, trial: Floats) -> float:
    """Keep each of the mutant's coordinates with chance `rate`, and one for certain. Return the fraction kept."""
    key, certain, kept = new_key(rng), random_index(rng, dim), broadcast(0.0)
    for j in range(0, dim, LANES):
        position = counting_from(j)
        from_mutant = where(position == certain, -1.0, uniform_lanes(key, position)) < where(position < dim, rate, 0.0)
        store(trial, j, where(from_mutant, load(trial, j), load(parent, j)))
        kept += where(from_mutant, 1.0, 0.0)
    return total(kept) / dim


@inline
def cross_segment(dim: int, parent: Floats, first: int, length: int, trial: Floats) -> None:
    """Exponential crossover: keep `length` of the mutant's coordinates, cyclically from `first`."""
    for j in range(0, dim, LANES):
        offset = counting_from(j - first)
        from_mutant = where(offset < 0.0, offset + dim, offset) < length
        store(trial, j, where(from_mutant, load(trial, j), load(parent, j)))


@inline
def redraw_outside(run: Record, rng: Generator, trial: Floats) -> None:
    """Draw each coordinate that is outside the limits anew."""
    (lower, upper), (low, high) = limits(run), start_range(run)
    for j in range(0, run.dim, LANES):
        x = load(trial, j)
        outside = minimum(maximum(x, load(lower, j)), load(upper, j)) != x
        if any_lane(outside):
            fresh = load(low, j) + uniform_lanes(new_key(rng), counting_from(j)) * (load(high, j) - load(low, j))
            store(trial, j, where(outside, minimum(fresh, load(high, j)), x))


@inline
def halve_outside(run: Record, parent: Floats, trial: Floats) -> None:
    """Put each coordinate that is outside the limits halfway between the limit and the parent."""
    lower, upper = limits(run)
    for j in range(0, run.dim, LANES):
        x = load(trial, j)
        inside = minimum(maximum(x, load(lower, j)), load(upper, j))
        store(trial, j, where(inside != x, 0.5 * (inside + load(parent, j)), x))


@step
def keep_no_worse(x: Floats, f: Floats, trials: Floats, values: Floats) -> None:
    """Each trial replaces its target unless it is worse."""
    for i in range(len(trials)):
        if values[i] <= f[i]:
            copy_point(trials[i], x[i])
            f[i] = values[i]


@inline
def normal_in_unit_range(rng: Generator, mean: float, deviation: float) -> float:
    """A normal number, redrawn until it lies in [0, 1]."""
    while True:
        value = mean + deviation * rng.standard_normal()
        if 0.0 <= value <= 1.0:
            return value
