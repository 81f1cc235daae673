"""How SaDE learns each strategy's chance and mean crossover rate from its recent successes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.lanes import broadcast, counting_from, largest, load, maximum, minimum, smallest, total, where
from hillrace.engine.memory import LANES, Floats, Indices
from hillrace.optimizers.population import random_index

STRATEGIES = 4
_WITH_CROSSOVER = 3  # the last strategy has no crossover, so no rate to learn
_LEAST_SCORE = 0.01


class Plan(NamedTuple):
    """One generation's choices."""

    targets: Indices  # strategy k serves targets[starts[k] : starts[k + 1]]
    starts: Indices
    rates: Floats  # each target's crossover rate
    deck: Indices  # for `deal`


class Experience(NamedTuple):
    """One entry or row per strategy."""

    chances: Floats
    mean_rates: Floats
    successes: Indices  # in each of the last lp generations, cyclically, and then their sum
    trials: Indices  # likewise
    queue: Floats  # successful rates, oldest first, in one batch per generation that had any
    queued: Indices
    batch_sizes: Indices  # oldest first
    batches: Indices


@kernel
def new_plan(size: int) -> Plan:
    plan = Plan(
        np.empty(size, np.int64), np.empty(STRATEGIES + 1, np.int64), np.empty(size), np.empty(size - 1, np.int64)
    )
    for i in range(size - 1):
        plan.deck[i] = i
    return plan


@kernel
def new_experience(size: int, period: int) -> Experience:
    chances, mean_rates = np.empty(STRATEGIES), np.empty(STRATEGIES)
    history, counts = np.empty((3 * STRATEGIES, period + 1), np.int64), np.empty((2, STRATEGIES), np.int64)
    chances.fill(1 / STRATEGIES)
    mean_rates.fill(0.5)
    history.fill(0)
    counts.fill(0)
    successes, trials, sizes = history[:STRATEGIES], history[STRATEGIES:-STRATEGIES], history[-STRATEGIES:]
    queue = np.empty((_WITH_CROSSOVER, size * period + LANES))
    return Experience(chances, mean_rates, successes, trials, queue, counts[0], sizes, counts[1])


@step
def assign_strategies(rng: Generator, chances: Floats, plan: Plan) -> None:
    """Stochastic universal sampling, over the targets in a random order."""
    size, offset, cumulative = len(plan.targets), rng.random(), 0.0
    for k in range(STRATEGIES):
        plan.starts[k] = min(size, math.ceil(cumulative * size - offset))
        cumulative += chances[k]
    plan.starts[STRATEGIES] = size
    for i in range(size):
        place = random_index(rng, i + 1)
        plan.targets[i] = plan.targets[place]
        plan.targets[place] = i


@step
def remember(experience: Experience, t: int, plan: Plan, f: Floats, values: Floats) -> None:
    """Note generation t's successes: the trials whose values are no worse than their targets' f."""
    for k in range(STRATEGIES):
        served, successes = plan.targets[plan.starts[k] : plan.starts[k + 1]], 0
        for i in served:
            if k < _WITH_CROSSOVER:  # a failure's rate is overwritten by the next
                experience.queue[k, experience.queued[k] + successes] = plan.rates[i]
            successes += values[i] <= f[i]
        _slide(experience.successes[k], t, successes)
        _slide(experience.trials[k], t, len(served))
        if successes and k < _WITH_CROSSOVER:
            experience.batch_sizes[k, experience.batches[k]] = successes
            experience.batches[k] += 1
            experience.queued[k] += successes


@inline
def _slide(window: Indices, t: int, count: int) -> None:
    oldest = t % (len(window) - 1)
    window[-1] += count - window[oldest]
    window[oldest] = count


@step
def learn_chances(experience: Experience) -> None:
    scores = 0.0
    for k in range(STRATEGIES):
        experience.chances[k] = experience.successes[k, -1] / max(1, experience.trials[k, -1]) + _LEAST_SCORE
        scores += experience.chances[k]
    for k in range(STRATEGIES):
        experience.chances[k] /= scores


@step
def learn_rates(rng: Generator, experience: Experience) -> None:
    """Take each queue's median, then drop its oldest batch.

    A generation without success adds no batch but still drops one, so the memory shortens on hard problems. The article
    describes a fixed window instead, which does measurably worse than the authors' code.
    """
    for k in range(_WITH_CROSSOVER):
        queue, sizes, count = experience.queue[k], experience.batch_sizes[k], experience.queued[k]
        if count == 0:
            experience.mean_rates[k] = rng.random()
            continue
        experience.mean_rates[k] = median(queue, count, experience.mean_rates[k])
        experience.queued[k] -= sizes[0]
        experience.batches[k] -= 1
        newer = queue[sizes[0] : count]
        for i in range(len(newer)):
            queue[i] = newer[i]
        for i in range(experience.batches[k]):
            sizes[i] = sizes[i + 1]


@inline
def median(values: Floats, count: int, guess: float) -> float:
    """The median of the first `count` values, which padding follows. It walks there from `guess`, value by value."""
    low_rank, high_rank = (count - 1) // 2, count // 2
    while True:
        below = up_to = broadcast(0.0)
        before, after = broadcast(-math.inf), broadcast(math.inf)
        for j in range(0, count, LANES):
            x = where(counting_from(j) < count, load(values, j), math.inf)
            below, up_to = below + where(x < guess, 1.0, 0.0), up_to + where(x <= guess, 1.0, 0.0)
            before = maximum(before, where(x < guess, x, -math.inf))
            after = minimum(after, where(x > guess, x, math.inf))
        first, end = total(below), total(up_to)  # the ranks that `guess` holds
        if low_rank < first - 1:
            guess = largest(before)
        elif high_rank > end:
            guess = smallest(after)
        else:
            low = largest(before) if low_rank < first else guess if low_rank < end else smallest(after)
            high = largest(before) if high_rank < first else guess if high_rank < end else smallest(after)
            return 0.5 * (low + high)
