"""What L-SHADE and L-SRTDE share: gain-weighted means of successful settings, and a population that shrinks."""

from typing import Annotated, NamedTuple

import numpy as np

from hillrace.engine.kernel import inline, kernel, step
from hillrace.engine.memory import Floats, Indices, Record
from hillrace.engine.params import Param
from hillrace.optimizers.de import MOST_GAIN
from hillrace.optimizers.population import copy_point, rank_order

FINAL_SIZE = 4

FirstSize = Annotated[float, Param("First population size per variable.", valid=(0.001, 1000), tune=(2, 30))]
Cells = Annotated[int, Param("Cells in the memory of successful settings.", valid=(1, 1000), tune=(2, 10))]


class Lehmer(NamedTuple):
    """The two sums of a weighted Lehmer mean."""

    squares: float
    values: float


NO_SUCCESS = Lehmer(0.0, 0.0)


class Ranking(NamedTuple):
    order: Indices
    spare: Indices


@inline
def gain(before: float, after: float) -> float:
    return min(before - after, MOST_GAIN) if after < before else 0.0


@inline
def including(sums: Lehmer, value: float, weight: float) -> Lehmer:
    return Lehmer(sums.squares + weight * value * value, sums.values + weight * value)


@inline
def lehmer_mean(sums: Lehmer, otherwise: float) -> float:
    return sums.squares / sums.values if sums.values > 0.0 else otherwise


@inline
def first_size(run: Record, per_variable: float) -> int:
    """Members beyond the budget would never be evaluated."""
    return max(FINAL_SIZE, min(int(per_variable * run.dim + 0.5), run.budget))


@inline
def planned_size(run: Record, first: int) -> float:
    """The size falls in a straight line over the budget."""
    return first + (FINAL_SIZE - first) * (run.nfev / run.budget)


@kernel
def new_ranking(size: int) -> Ranking:
    return Ranking(np.empty(size, np.int64), np.empty(size, np.int64))


@step
def drop_worst(x: Floats, f: Floats, keep: int, ranking: Ranking) -> None:
    """Move the best `keep` members to the front, in the order that they had."""
    if keep == len(f):
        return
    rank_order(f, ranking.order, ranking.spare)
    rank, kept = ranking.spare, 0
    for k in range(len(f)):
        rank[ranking.order[k]] = k
    for i in range(len(f)):
        if rank[i] < keep:
            copy_point(x[i], x[kept])
            f[kept] = f[i]
            kept += 1
