"""How UACOR's ants sample around the members of its archive, and how their points enter it."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hillrace.engine.box import clamp
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.lanes import broadcast, load, store
from hillrace.engine.memory import LANES, Floats, Indices, Record, padded_zeros
from hillrace.engine.referee import evaluate_all
from hillrace.optimizers.draws import gaussian_rank
from hillrace.optimizers.members import Members, changes, replace, size
from hillrace.optimizers.uacor_params import UacorParams


class Colony(NamedTuple):
    order: Indices  # the members, best first
    ordered: Indices  # two numbers: the archive's size and count of changes when that was right
    points: Floats  # one per ant
    values: Floats
    guides: Indices
    distances: Floats  # per member and coordinate, the sum of its distances to all members
    measured_at: Indices  # the archive's count of changes when that row was right


@kernel
def new_colony(rows: int, dim: int) -> Colony:
    order, guides, measured_at = np.empty(rows, np.int64), np.empty(rows, np.int64), np.empty(rows, np.int64)
    ordered, points, distances = np.empty(2, np.int64), padded_zeros(rows, dim), padded_zeros(rows, dim)
    ordered.fill(0)
    measured_at.fill(0)
    return Colony(order, ordered, points, np.empty(rows), guides, distances, measured_at)


@inline
def _sort(archive: Members, colony: Colony) -> None:
    """Repair the last order, which is nearly right, and add any new members to it."""
    known = colony.ordered[0] if colony.ordered[0] <= size(archive) else 0
    if colony.ordered[1] != changes(archive):
        for rank in range(size(archive)):
            _insert(archive.f, colony.order, rank, colony.order[rank] if rank < known else rank)
        colony.ordered[0], colony.ordered[1] = size(archive), changes(archive)


@inline
def _insert(f: Floats, order: Indices, rank: int, member: int) -> None:
    """Put the member at this rank, or above it as far as it is strictly better."""
    value = f[member]
    while rank > 0 and value < f[order[rank - 1]]:
        order[rank] = order[rank - 1]
        rank -= 1
    order[rank] = member


@step
def send_ants(run: Record, p: UacorParams, rng: Generator, archive: Members, colony: Colony) -> None:
    """One iteration's sampling and update."""
    _sort(archive, colony)
    k = size(archive)
    elite = not p.DefaultMode and rng.random() < p.EliteQbest
    ants = 1 if elite else k if p.NaIsAS else min(p.Na, k)
    for ant in range(ants):
        colony.guides[ant] = colony.order[0 if elite else guide_rank(p, rng, k, ant)]
        sample_around(run, rng, archive, colony, colony.guides[ant], p.xi, colony.points[ant])
    evaluate_all(run, colony.points[:ants], colony.values)
    if elite or p.RmLocalWorse:
        replace_rivals(archive, colony, colony.guides[:ants] if p.SnewvsGsol else colony.order[:ants])
    else:
        replace_worst(archive, colony, ants)


@inline
def guide_rank(p: UacorParams, rng: Generator, k: int, ant: int) -> int:
    if rng.random() < p.Qbest:
        return 0
    return gaussian_rank(rng, k, p.q * k) if p.WeightGsol else ant


@inline
def sample_around(
    run: Record, rng: Generator, archive: Members, colony: Colony, guide: int, xi: float, point: Floats
) -> None:
    """Each coordinate is normal, with ξ times the guide's mean distance to the other members as its deviation."""
    centre, distances, scale = archive.x[guide], colony.distances[guide], xi / (size(archive) - 1)
    if colony.measured_at[guide] != changes(archive):
        colony.measured_at[guide] = changes(archive)
        _sum_distances(archive.x[: size(archive)], centre, distances)
    for j in range(run.dim):
        point[j] = centre[j] + scale * distances[j] * rng.standard_normal()
    clamp(run, point)


@inline
def _sum_distances(x: Floats, centre: Floats, distances: Floats) -> None:
    whole = len(x) - len(x) % 4
    for j in range(0, len(centre), LANES):
        # Four sums, as each addition must wait for the one before it.
        here, a = load(centre, j), broadcast(0.0)
        b = c = d = a
        for r in range(0, whole, 4):
            a, b = a + abs(load(x[r], j) - here), b + abs(load(x[r + 1], j) - here)
            c, d = c + abs(load(x[r + 2], j) - here), d + abs(load(x[r + 3], j) - here)
        for r in range(whole, len(x)):
            a += abs(load(x[r], j) - here)
        store(distances, j, (a + b) + (c + d))


@inline
def replace_rivals(archive: Members, colony: Colony, rivals: Indices) -> None:
    for ant in range(len(rivals)):
        if colony.values[ant] < archive.f[rivals[ant]]:
            replace(archive, rivals[ant], colony.points[ant], colony.values[ant])


@inline
def replace_worst(archive: Members, colony: Colony, ants: int) -> None:
    """Keep the best k of the old and the new points; old ones win ties."""
    last = size(archive) - 1
    for ant in range(ants):
        worst = colony.order[last]
        if colony.values[ant] < archive.f[worst]:
            replace(archive, worst, colony.points[ant], colony.values[ant])
            _insert(archive.f, colony.order, last, worst)
    colony.ordered[1] = changes(archive)
