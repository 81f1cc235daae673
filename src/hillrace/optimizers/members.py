"""The growing population of IPSOLS, IABCLS and UACOR, and what all three do with it: local search, growth, restarts."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import clamp, draw_point, draw_points
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.memory import Floats, Indices, Record, padded_zeros
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate, evaluate_all
from hillrace.optimizers.de import add_difference
from hillrace.optimizers.draws import other_index
from hillrace.optimizers.local_search import Probe, random_step
from hillrace.optimizers.population import best_index, copy_point, random_index

MOST_MEMBERS = 1000
NOBODY = -1
COUNTS = (1, 10**9)

GrowthPeriod = Annotated[int, Param("Iterations between two new members.", valid=COUNTS, tune=(1, 10))]
Failures = Annotated[int, Param("Local searches that may fail in a row from one point.", valid=COUNTS, tune=(1, 20))]
Iterations = Annotated[int, Param("Most iterations of one local search.", valid=COUNTS, tune=(1, 100))]

_SIZE, _BEST, _CHANGES = range(3)


class Members(NamedTuple):
    """Room for the largest population. Read the tally through `size`, `best` and `changes`."""

    x: Floats
    f: Floats
    failures: Indices  # of local searches from each member's present point
    tally: Indices


@kernel
def new_members(run: Record, first: int, most: int) -> Members:
    """An empty population. It has no room for members that the budget could not pay for."""
    rows = max(first, min(most, run.budget + 1))
    members = Members(padded_zeros(rows, run.dim), np.empty(rows), np.empty(rows, np.int64), np.empty(3, np.int64))
    members.tally.fill(0)
    return members


@inline
def size(members: Members) -> int:
    return members.tally[_SIZE]


@inline
def best(members: Members) -> int:
    """The best member's index; the lowest among equals."""
    return members.tally[_BEST]


@inline
def changes(members: Members) -> int:
    """A count that rises whenever a point changes, joins or leaves."""
    return members.tally[_CHANGES]


@inline
def moved(members: Members, i: int, value: float) -> None:
    """Note that member i has a new point, with this value."""
    leader = best(members)
    record = members.f[leader]
    members.f[i], members.failures[i] = value, 0
    members.tally[_CHANGES] += 1
    if value < record or (value == record and i < leader):
        members.tally[_BEST] = i
    elif i == leader and value > record:
        members.tally[_BEST] = best_index(members.f[: size(members)])


@inline
def replace(members: Members, i: int, point: Floats, value: float) -> None:
    copy_point(point, members.x[i])
    moved(members, i, value)


@step
def populate(run: Record, rng: Generator, members: Members, count: int, shake_by: float) -> None:
    """Start again with `count` members: the best so far, if any, and new ones.

    These are uniform if `shake_by` is 0, and otherwise shaken from the best.
    """
    kept = min(1, size(members))
    if kept:
        copy_point(members.x[best(members)], members.x[0])
        members.f[0] = members.f[best(members)]
    if shake_by == 0.0:
        draw_points(run, rng, members.x[kept:count])
    else:
        for i in range(kept, count):
            shake(run, rng, members.x[0], shake_by, members.x[i])
    evaluate_all(run, members.x[kept:count], members.f[kept:count])
    for i in range(count):
        members.failures[i] = 0
    members.tally[_SIZE], members.tally[_BEST] = count, best_index(members.f[:count])
    members.tally[_CHANGES] += 1


@step
def shake(run: Record, rng: Generator, centre: Floats, factor: float, out: Floats) -> None:
    """out ← centre + factor · (centre − z) for a uniform point z, clamped."""
    draw_point(run, rng, out)
    add_difference(centre, factor, centre, out, out)
    clamp(run, out)


@step
def grow(run: Record, rng: Generator, members: Members, towards: Floats) -> bool:
    """Add a member, a uniform part of the way from a uniform point to `towards`. Say whether there was room."""
    i = size(members)
    if i == len(members.f):
        return False
    point = members.x[i]
    draw_point(run, rng, point)
    add_difference(point, rng.random(), towards, point, point)
    clamp(run, point)  # against rounding
    members.tally[_SIZE] += 1
    moved(members, i, evaluate(run, point))
    return True


@step
def begin_search(run: Record, rng: Generator, members: Members, most_failures: int, probe: Probe) -> tuple[int, float]:
    """Put the probe on the member to search from. Return that member, or NOBODY, and the first step."""
    start, n, distance = _fresh_member(rng, members, most_failures), size(members), 0.0
    if start == NOBODY:
        return NOBODY, 0.0
    copy_point(members.x[start], probe.x)
    probe.best_value[0] = members.f[start]
    if n > 1:
        other = members.x[other_index(rng, n, start)]
        for j in range(run.dim):
            distance = max(distance, abs(probe.x[j] - other[j]))
    return start, distance if distance > 0.0 else random_step(run, rng)


@inline
def _fresh_member(rng: Generator, members: Members, most_failures: int) -> int:
    """The best member if it has failures to spare, or else any that has."""
    if members.failures[best(members)] < most_failures:
        return best(members)
    fresh = 0
    for i in range(size(members)):
        fresh += members.failures[i] < most_failures
    chosen, skip = NOBODY, random_index(rng, fresh) if fresh else -1
    while skip >= 0:
        chosen += 1
        skip -= members.failures[chosen] < most_failures
    return chosen


@step
def end_search(members: Members, start: int, probe: Probe) -> bool:
    """Move the member to the search's result if that is better, or else count a failure. Say which."""
    improved = probe.best_value[0] < members.f[start]
    if improved:
        replace(members, start, probe.best, probe.best_value[0])
    else:
        members.failures[start] += 1
    return improved
