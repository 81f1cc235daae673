"""Ranking, copying and picking among the members of a population."""

from numpy.random import Generator

from hillrace.engine.kernel import inline, step
from hillrace.engine.lanes import broadcast, load_within, total, where
from hillrace.engine.memory import LANES, Floats, Indices

_MOST_COUNTED = 160  # up to here, comparing all pairs beats a sort that must guess branches


@inline
def copy_point(source: Floats, target: Floats) -> None:
    """Copy as many entries as both rows have, so that either may be padded."""
    for j in range(min(len(source), len(target))):
        target[j] = source[j]


@inline
def random_index(rng: Generator, n: int) -> int:
    """Uniform in 0..n-1. `rng.integers` takes eight times as long."""
    return int(rng.random() * n)


@step
def best_index(f: Floats) -> int:
    """Where the least value is; the first among equals."""
    best = 0
    for i in range(1, len(f)):
        if f[i] < f[best]:
            best = i
    return best


@step
def worst_index(f: Floats) -> int:
    """Where the greatest value is; the last among equals."""
    worst = 0
    for i in range(1, len(f)):
        if f[i] >= f[worst]:
            worst = i
    return worst


@step
def rank_order(f: Floats, order: Indices, spare: Indices) -> None:
    """Write into `order` the indices of f from least value to greatest, equal values in their first order.

    f is contiguous and free of NaN, as the referee's values are. `order` and `spare` have at least len(f) entries.
    """
    n, passes = len(f), 0
    while n > _MOST_COUNTED << passes:
        passes += 1
    length = max(1, -(-n >> passes))
    source, target = (spare, order) if passes % 2 else (order, spare)
    for start in range(0, n, length):
        _order_by_counting(f[start : start + length], start, source[start : start + length], target)
    for _ in range(passes):
        for start in range(0, n, 2 * length):
            _merge(f, source, start, min(n, start + length), min(n, start + 2 * length), target)
        source, target, length = target, source, 2 * length


@inline
def _order_by_counting(f: Floats, first: int, order: Indices, taken: Indices) -> None:
    """A value's place is the number of smaller ones, plus that of equal ones before it."""
    for i in range(len(f)):
        taken[i] = 0
    for i in range(len(f)):
        smaller = broadcast(0.0)
        for j in range(0, len(f), LANES):
            smaller += where(load_within(f, j) < f[i], 1.0, 0.0)
        # Lanes past the end hold 0.
        place = int(total(smaller)) - (-len(f) % LANES if f[i] > 0.0 else 0)
        order[place + taken[place]] = first + i
        taken[place] += 1


@inline
def _merge(f: Floats, source: Indices, start: int, middle: int, end: int, target: Indices) -> None:
    left, right = start, middle
    while left < middle and right < end:
        take_right = f[source[right]] < f[source[left]]
        target[left + right - middle] = source[right if take_right else left]
        right += take_right
        left += 1 - take_right
    for k in range(left, middle):
        target[k + end - middle] = source[k]
    for k in range(right, end):
        target[k] = source[k]
