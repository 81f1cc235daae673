"""Noisy tuning tasks with known optima. Each seed draws its own variant: where the optimum lies, what interacts.

A task's `regret(config)` is its expected loss above the optimum's. The tuner sees only `cost`, which adds noise and a
taste of each instance, then puts the sum on that instance's own scale.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import hillrace as hr

N_INSTANCES = 20


@dataclass
class Task:
    space: hr.Space
    regret: Callable[[dict], float]
    observe: Callable[[float, np.random.Generator], float]  # a noisy view of the regret
    diversity: float = 0.1  # how much the instances disagree on the best values; on average they cancel

    def cost_function(self, seed):
        """`cost(config, instance, seed)`, with noise that is independent from call to call."""
        rng = np.random.default_rng([seed, 1])
        scale, offset = 10 ** rng.uniform(-2, 2, N_INSTANCES), rng.uniform(0, 100, N_INSTANCES)
        tastes = rng.normal(0, self.diversity, (N_INSTANCES, len(self.space.names)))
        tastes -= tastes.mean(axis=0)

        def cost(config, instance, seed):
            taste = sum(w * (config.get(f"x{i}", 0.5) - 0.5) for i, w in enumerate(tastes[instance, :6].tolist()))
            return offset[instance] + scale[instance] * self.observe(self.regret(config) + taste, rng)

        return cost


def normal(sigma):
    return lambda regret, rng: regret + sigma * rng.standard_normal()


def reals(d):
    space = hr.Space()
    for i in range(d):
        space.real(f"x{i}", 0, 1)
    return space


def vector(config, indices):
    return np.array([config[f"x{i}"] for i in indices])


def rotation(d, rng):
    return np.linalg.qr(rng.standard_normal((d, d)))[0]


def mixed(rng):
    """Smooth, with every type of parameter, conditions, and an optimum that moves with a categorical choice."""
    space = (
        hr.Space()
        .real("x0", 0, 1)
        .real("x1", 0, 1)
        .real("rate", 1e-4, 1, log=True)
        .integer("size", 1, 100)
        .ordinal("effort", [1, 2, 4, 8, 16])
        .categorical("method", ["a", "b", "c"])
        .real("p", 0, 1, when={"method": "a"})
        .real("q", 0, 1, when={"method": ["b", "c"]})
        .categorical("polish", ["no", "yes"])
        .integer("depth", 1, 20, when={"polish": "yes"})
    )
    c, size, depth, effort = rng.uniform(0.1, 0.9, 5), rng.integers(5, 96), rng.integers(1, 21), rng.integers(5)
    handicap = dict(zip("abc", rng.permutation([0, 0.25, 0.6]), strict=True))
    shift = dict(zip("abc", rng.uniform(-0.1, 0.1, 3), strict=True))

    def regret(x):
        a, b = x["x0"] - c[0] - shift[x["method"]], x["x1"] - c[1]
        return (
            4 * (a * a + b * b + a * b)
            + 5 * (math.log10(x["rate"]) / -4 - c[2]) ** 2
            + 2 * ((x["size"] - size) / 100) ** 2
            + 0.05 * (math.log2(x["effort"]) - effort) ** 2
            + handicap[x["method"]]
            + 3 * (x["p"] - c[3] if "p" in x else x["q"] - c[4]) ** 2
            + (1.5 * ((x["depth"] - depth) / 20) ** 2 if "depth" in x else 0.3)
        )

    return Task(space, regret, normal(0.3))


def categorical(rng):
    """Twelve choices of three to five levels, each interacting with the next, and one real."""
    sizes = rng.integers(3, 6, 12)
    space = reals(1)
    for i, k in enumerate(sizes):
        space.categorical(f"c{i}", [f"v{level}" for level in range(k)])
    alone = [rng.normal(0, rng.uniform(0.05, 0.35), k) for k in sizes]
    paired = [rng.normal(0, 0.1, (sizes[i], sizes[i + 1])) for i in range(11)]
    least, centre = alone[0], rng.uniform(0.1, 0.9)
    for i in range(11):
        least = (least[:, None] + paired[i]).min(axis=0) + alone[i + 1]

    def regret(x):
        v = [int(x[f"c{i}"][1:]) for i in range(12)]
        total = sum(alone[i][v[i]] for i in range(12)) + sum(paired[i][v[i], v[i + 1]] for i in range(11))
        return total - least.min() + (x["x0"] - centre) ** 2

    return Task(space, regret, normal(0.3))


def rugged(rng):
    """A bowl in five reals under turned ripples, with hundreds of local optima and heavy-tailed noise."""
    centre, turn = rng.uniform(0.15, 0.85, 5), rotation(5, rng)

    def regret(x):
        z = turn @ (vector(x, range(5)) - centre)
        return 3 * z @ z + 0.15 * np.sum(1 - np.cos(2 * np.pi * 5 * z))

    return Task(reals(5), regret, lambda regret, rng: regret + 0.2 * rng.standard_t(3))


def inert(rng):
    """Four of 24 parameters matter, and they interact."""
    space = reals(18)
    for i in range(6):
        space.categorical(f"c{i}", ["u", "v", "w"])
    live, centre, turn = rng.choice(18, 4, replace=False), rng.uniform(0.1, 0.9, 4), rotation(4, rng)

    def regret(x):
        return np.array([8, 4, 2, 1]) @ (turn @ (vector(x, live) - centre)) ** 2

    return Task(space, regret, normal(0.3))


def valley(rng):
    """A narrow turned valley in eight reals with a sharp floor, seen as optimizers' errors are: through exp()."""
    centre, turn, weights = rng.uniform(0.1, 0.9, 8), rotation(8, rng), np.geomspace(1, 100, 8)

    def regret(x):
        return math.sqrt(weights @ (turn @ (vector(x, range(8)) - centre)) ** 2)

    return Task(reals(8), regret, lambda regret, rng: math.exp(regret + 0.5 * rng.standard_normal()))


def diverse(rng):
    """A bowl in six reals with little noise, but each instance has its optimum in another place."""
    centre = rng.uniform(0.1, 0.9, 6)
    return Task(reals(6), lambda x: 3 * np.sum((vector(x, range(6)) - centre) ** 2), normal(0.1), diversity=1.2)


def precise(rng):
    """A cone in three reals with hardly any noise, where the winner is whoever closes in fastest."""
    centre = rng.uniform(0.1, 0.9, 3)
    return Task(reals(3), lambda x: np.linalg.norm(vector(x, range(3)) - centre), normal(0.002), diversity=0)


def chaotic(rng):
    """A shallow bowl over 27,000 cells whose depths are independent, so that a model can explain little."""
    centre, grid = rng.uniform(0.1, 0.9, 3), (np.indices((30, 30, 30)).T + 0.5) / 30
    depth = np.sum((grid - centre) ** 2, axis=-1) + rng.normal(0, 0.3, (30, 30, 30))
    depth -= depth.min()
    return Task(reals(3), lambda x: depth[tuple(np.minimum(vector(x, range(3)) * 30, 29).astype(int))], normal(0.3))


def peaks(rng):
    """Ten basins of different depth and width on a plateau in four reals; costs are rounded, so they often tie."""
    centres, widths = rng.uniform(0.05, 0.95, (10, 4)), rng.uniform(0.12, 0.3, (10, 4))
    depths = np.append(2, rng.uniform(0.8, 1.7, 9))

    def regret(x):
        return 2 - np.max(depths * np.exp(-0.5 * np.sum(((vector(x, range(4)) - centres) / widths) ** 2, axis=1)))

    return Task(reals(4), regret, lambda regret, rng: round(2 * (regret + 0.3 * rng.standard_normal())) / 2)


def tree(rng):
    """Four branches with parameters of their own. The best is the worst until tuned, and it crashes in one corner."""
    space = reals(2).categorical("branch", ["a", "b", "c", "d"])
    own = {"a": [], "b": [2], "c": [3, 4], "d": [5, 6, 7, 8]}
    for branch, indices in own.items():
        for i in indices:
            space.real(f"x{i}", 0, 1, when={"branch": branch})
    floor, centre = {"a": 0.8, "b": 0.6, "c": 0.35, "d": 0}, rng.uniform(0, 0.8, 9)

    def regret(x):
        indices = [0, 1, *own[x["branch"]]]
        crashes = x.get("x5", 0) > 0.85
        return math.nan if crashes else floor[x["branch"]] + 1.2 * np.abs(vector(x, indices) - centre[indices]).sum()

    return Task(space, regret, normal(0.4))


def funnels(rng):
    """Three bowls in six reals, the deepest the narrowest."""
    centres, floors, slopes = rng.uniform(0.1, 0.9, (3, 6)), np.array([0, 0.3, 0.5]), np.array([3, 2, 1.2])

    def regret(x):
        return np.min(floors + slopes * np.sum((vector(x, range(6)) - centres) ** 2, axis=1))

    return Task(reals(6), regret, normal(0.25))


def coin(rng):
    """Each run only succeeds or fails. The chance depends on the worst of five integers, and on two choices."""
    space = hr.Space().categorical("a", [0, 1, 2, 3]).categorical("b", [0, 1, 2])
    for i in range(5):
        space.integer(f"n{i}", 1, 1000, log=True)
    best, handicap = np.log(rng.integers(2, 300, 5)), rng.uniform(0, 0.5, (4, 3))
    handicap -= handicap.min()

    def regret(x):
        miss = np.abs(np.log([x[f"n{i}"] for i in range(5)]) - best).max() / 4 + handicap[x["a"], x["b"]]
        return 0.85 * (1 - math.exp(-miss))

    return Task(space, regret, lambda regret, rng: float(rng.random() < 0.1 + regret), diversity=0)


TASKS = {
    task.__name__: task
    for task in (mixed, categorical, rugged, inert, valley, diverse, precise, chaotic, peaks, tree, funnels, coin)
}
# tree, funnels and coin are held out: none of them had a say in the model or its settings.
