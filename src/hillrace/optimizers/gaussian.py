"""Fitting and sampling normal distributions, on padded rows: what CMA-ES and the Gaussian EDAs share."""

import math

from numpy.random import Generator

from hillrace.engine.kernel import step
from hillrace.engine.lanes import load, store
from hillrace.engine.matrices import multiply
from hillrace.engine.memory import LANES, Floats

_ROUNDING = 2.0**-52


@step
def draw_normals(rng: Generator, z: Floats, columns: int) -> None:
    """Fill the first columns of each row with standard normal numbers."""
    for i in range(len(z)):
        for j in range(columns):
            z[i, j] = rng.standard_normal()


@step
def add_outer_products(lower: Floats, keep: float, y: Floats, weights: Floats, dim: int) -> None:
    """lower ← keep · lower + Σ weights[k] · y[k] y[k]ᵀ, in the lower triangle of a matrix padded both ways."""
    for i in range(0, dim, 4):
        for j in range(0, i + 1, LANES):
            a, b = keep * load(lower[i], j), keep * load(lower[i + 1], j)
            c, d = keep * load(lower[i + 2], j), keep * load(lower[i + 3], j)
            for k in range(len(y)):
                weighted, left = weights[k] * load(y[k], j), y[k, i:]
                a, b = a + left[0] * weighted, b + left[1] * weighted
                c, d = c + left[2] * weighted, d + left[3] * weighted
            store(lower[i], j, a)
            store(lower[i + 1], j, b)
            store(lower[i + 2], j, c)
            store(lower[i + 3], j, d)


@step
def factorize(covariance: Floats, dim: int, factor: Floats, unexplained: Floats) -> int:
    """Fill rows of `factor` such that factorᵀ · factor is the covariance, and return how many: its rank.

    This is Cholesky's method with pivoting, which a singular matrix does not stop. Only the lower triangle is read.
    """
    for j in range(dim):
        unexplained[j] = covariance[j, j]
    for rank in range(len(factor)):
        pivot, most = -1, dim * _ROUNDING
        for j in range(dim):
            # Shares of each variable's own variance make the choice independent of units.
            if unexplained[j] > most * covariance[j, j]:
                pivot, most = j, unexplained[j] / covariance[j, j]
        if pivot < 0:
            return rank
        row, scale = factor[rank], 1.0 / math.sqrt(unexplained[pivot])
        multiply(factor.T[pivot : pivot + 1], factor[:rank], factor[rank : rank + 1])
        for j in range(dim):
            row[j] = (covariance[max(j, pivot), min(j, pivot)] - row[j]) * scale
            unexplained[j] -= row[j] * row[j]
        unexplained[pivot] = 0.0
    return len(factor)
