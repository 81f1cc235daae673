"""IPSOLS: a growing particle swarm whose best points are polished by Powell's method.

Montes de Oca, Aydın and Stützle (2011), "An incremental particle swarm for large-scale continuous optimization
problems", stage VI. The main loop is reconstructed: neither that article nor its code was at hand.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple

from numpy.random import Generator

from hillrace.engine.box import limits
from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.lanes import load, maximum, minimum, store, where
from hillrace.engine.memory import LANES, Floats, Record, padded_zeros
from hillrace.engine.params import Param
from hillrace.engine.referee import evaluate, exhausted
from hillrace.optimizers.base import Optimizer
from hillrace.optimizers.footprint import check_footprint
from hillrace.optimizers.local_search import new_probe
from hillrace.optimizers.members import (
    COUNTS,
    MOST_MEMBERS,
    NOBODY,
    Failures,
    GrowthPeriod,
    Iterations,
    Members,
    begin_search,
    best,
    end_search,
    grow,
    new_members,
    populate,
    replace,
    size,
)
from hillrace.optimizers.powell import new_directions, powell


class Topology(IntEnum):
    FC = 0
    R = 1


class IpsolsParams(NamedTuple):
    Top: Annotated[Topology, Param("Whom a particle follows: the best of all (FC), or on a ring (R).")] = Topology.FC
    iw: Annotated[float, Param("Inertia weight.", valid=(0, 2), tune=(0, 1))] = 0.0
    phi1: Annotated[float, Param("Pull of the particle's own best point.", valid=(0, 10), tune=(0, 4))] = 0.84
    phi2: Annotated[float, Param("Pull of its neighbourhood's best point.", valid=(0, 10), tune=(0, 4))] = 0.85
    initp: Annotated[int, Param("First number of particles.", valid=(1, MOST_MEMBERS), tune=(1, 100))] = 1
    lsF: Failures = 13
    stagItr: Annotated[int, Param("Iterations without improvement before a restart.", valid=COUNTS, tune=(2, 30))] = 27
    g: GrowthPeriod = 1
    ftol: Annotated[float, Param("Powell's relative tolerance is 10^ftol.", valid=(-20, 0), tune=(-13, -1))] = -1.0
    lsItr: Iterations = 87


@kernel
def ipsols(run: Record, p: IpsolsParams, rng: Generator) -> None:
    bests = new_members(run, p.initp, MOST_MEMBERS)  # each particle's own best point
    x, v = padded_zeros(len(bests.f), run.dim), padded_zeros(len(bests.f), run.dim)
    probe, directions, tolerance = new_probe(run.dim), new_directions(run.dim, p.lsItr), 10.0**p.ftol
    t = 0
    while not exhausted(run):
        populate(run, rng, bests, p.initp, 0.0)
        settle(bests, 0, x, v)
        stagnant = 0
        while stagnant < p.stagItr and not exhausted(run):
            t, before = t + 1, bests.f[best(bests)]
            start, first_step = begin_search(run, rng, bests, p.lsF, probe)
            if start != NOBODY:
                powell(run, probe, directions, first_step, tolerance, p.lsItr)
                end_search(bests, start, probe)
            move_particles(run, p, rng, bests, x, v)
            if t % p.g == 0 and grow(run, rng, bests, bests.x[best(bests)]):
                settle(bests, size(bests) - 1, x, v)
            stagnant = 0 if bests.f[best(bests)] < before else stagnant + 1


@step
def settle(bests: Members, first: int, x: Floats, v: Floats) -> None:
    """Put the particles from `first` on at rest on their best points."""
    for i in range(first, size(bests)):
        for j in range(x.shape[1]):
            x[i, j], v[i, j] = bests.x[i, j], 0.0


@step
def move_particles(run: Record, p: IpsolsParams, rng: Generator, bests: Members, x: Floats, v: Floats) -> None:
    """Each particle sees the improvements of those before it. All its coordinates share two random weights."""
    lower, upper = limits(run)
    for i in range(size(bests)):
        leader = bests.x[best(bests) if p.Top == Topology.FC else ring_leader(bests.f[: size(bests)], i)]
        own, social = p.phi1 * rng.random(), p.phi2 * rng.random()
        for j in range(0, run.dim, LANES):
            here = load(x[i], j)
            velocity = p.iw * load(v[i], j) + own * (load(bests.x[i], j) - here) + social * (load(leader, j) - here)
            asked = here + velocity
            inside = minimum(maximum(asked, load(lower, j)), load(upper, j))
            store(x[i], j, inside)
            store(v[i], j, where(inside == asked, velocity, 0.0))
        value = evaluate(run, x[i])
        if value < bests.f[i]:
            replace(bests, i, x[i], value)


@inline
def ring_leader(f: Floats, i: int) -> int:
    """The best of particle i and its two neighbours; the lowest index among equals."""
    leader = i
    for k in (i - 1 if i else len(f) - 1, i + 1 if i + 1 < len(f) else 0):
        if f[k] < f[leader] or (f[k] == f[leader] and k < leader):
            leader = k
    return leader


OPTIMIZER = Optimizer(
    "A growing particle swarm with Powell's method (Montes de Oca, Aydın and Stützle 2011); reconstructed.",
    ipsols,
    IpsolsParams,
    revision=2,
    presets={
        "tcec": {
            "Top": "FC",
            "iw": 0.4912,
            "phi1": 1.968,
            "phi2": 1.921,
            "initp": 61,
            "lsF": 12,
            "stagItr": 16,
            "g": 2,
            "ftol": -1.485,
            "lsItr": 20,
        },
        "tsoco": {
            "Top": "FC",
            "iw": 0.8091,
            "phi1": 0.3978,
            "phi2": 3.899,
            "initp": 6,
            "lsF": 3,
            "stagItr": 24,
            "g": 6,
            "ftol": -1.282,
            "lsItr": 99,
        },
    },
    check=lambda p, dim: check_footprint("ipsols", 3 * MOST_MEMBERS + min(dim, p.lsItr), dim, "Use mos."),
)
