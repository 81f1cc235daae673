"""Matrix products for a local search, whose successive points differ in a coordinate or two.

One point times ten 50 × 50 matrices is limited by reading the matrices. `multiply` sums its terms in groups of eight
coordinates, so the groups that did not change can be kept from the last point, and the result is the same to the bit.
"""

import numpy as np

from hillrace.engine.kernel import inline, step
from hillrace.engine.lanes import any_lane, load, store
from hillrace.engine.matrices import multiply
from hillrace.engine.memory import LANES, Floats, Indices

NOT_NEARBY = -1
_FEWEST_GROUPS = 3  # with fewer, there is nothing to save
_ONES = np.ones((1, LANES))  # so there may be up to LANES groups


@inline
def stale_groups(x: Floats, previous: Floats, kept: Indices) -> int:
    """A bit for each group to multiply again, or NOT_NEARBY. `previous` and `kept[0]`, also bits, are the memory."""
    if len(x) < _FEWEST_GROUPS * LANES:
        return NOT_NEARBY
    changes = 0
    for j in range(0, len(x), LANES):
        if any_lane(load(x, j) != load(previous, j)):
            changes += 1
            kept[0] &= ~(1 << j // LANES)
        store(previous, j, load(x, j))
    if changes > 2:  # one coordinate is put back, and the next is moved
        return NOT_NEARBY
    every = (1 << len(x) // LANES) - 1
    stale, kept[0] = every & ~kept[0], every
    return stale


@step
def multiply_nearby(row: Floats, matrix: Floats, stale: int, groups: Floats, out: Floats) -> None:
    """out = row @ matrix for a single row, where `groups` keeps each group's share of the product."""
    for g in range(len(groups)):
        if stale >> g & 1:
            multiply(row[:, g * LANES :], matrix[g * LANES : (g + 1) * LANES], groups[g : g + 1])
    multiply(_ONES, groups, out)
