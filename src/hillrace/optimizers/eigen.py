"""Eigenvalues and eigenvectors of a symmetric matrix, by Householder reflections and QL steps with implicit shifts.

This is the textbook method (Golub and Van Loan, section 8.3), arranged so that all heavy work runs along padded rows.
At the sizes that CMA-ES meets, LAPACK spends most of its time outside the arithmetic.
"""

import math

from hillrace.engine.kernel import inline, step
from hillrace.engine.lanes import broadcast, load, store, total
from hillrace.engine.matrices import multiply
from hillrace.engine.memory import LANES, Floats

SPARE_ROWS = 2  # the working matrix needs this many rows beyond the dimension
_EPSILON = 2.0**-53
_NEGLIGIBLE = 1e-100  # next to a largest entry of 1; squares of anything larger do not underflow
_MOST_SWEEPS = 60  # for one eigenvalue, which takes two on average


@step
def eigendecompose(lower: Floats, values: Floats, vectors: Floats, work: Floats) -> None:
    """Decompose the matrix whose lower triangle is given. Row i of `vectors` belongs to values[i], in no set order.

    All rows are padded. If the matrix is zero or not finite, the values are NaN.
    """
    n, size = len(vectors), 0.0
    for i in range(n):
        size = max(size, abs(lower[i, i]))
    shrink = 1.0 / size
    for i in range(n):
        for j in range(0, work.shape[1], LANES):
            store(work[i], j, broadcast(0.0))
            store(vectors[i], j, broadcast(0.0))
        for j in range(i + 1):
            work[i, j] = work[j, i] = lower[i, j] * shrink
    beside = work[n + 1]
    _tridiagonalize(work, n, values, beside)
    _multiply_reflections(work, vectors)
    _diagonalize(values, beside, vectors)
    for i in range(n):
        values[i] *= size


@inline
def dot(x: Floats, y: Floats, count: int) -> float:
    """The dot product of two padded rows, one of which is zero from `count` on."""
    products = broadcast(0.0)
    for j in range(0, count, LANES):
        products += load(x, j) * load(y, j)
    return total(products)


@step
def _tridiagonalize(a: Floats, n: int, diagonal: Floats, beside: Floats) -> None:
    """Clear row after row, from the last, with reflections I − uuᵀ. Each u takes the place of the row it cleared."""
    q = a[n]
    beside[n - 1] = 0.0
    for i in range(n - 1, 0, -1):
        u = a[i]
        diagonal[i] = u[i]
        for j in range(i, len(u)):
            u[j] = 0.0
        norm = math.copysign(math.sqrt(dot(u, u, i)), u[i - 1])
        beside[i - 1] = -norm
        stretch = 1.0 / math.sqrt(norm * (norm + u[i - 1])) if abs(norm) > _NEGLIGIBLE else 0.0
        u[i - 1] += norm
        for j in range(0, i, LANES):
            store(u, j, load(u, j) * stretch)
        multiply(a[i : i + 1], a[:i], a[n : n + 1])
        half = 0.5 * dot(u, q, i)
        for j in range(0, i, LANES):
            store(q, j, load(q, j) - half * load(u, j))
        for j in range(0, i, LANES):
            u_j, q_j = load(u, j), load(q, j)
            for k in range(i):
                store(a[k], j, load(a[k], j) - u[k] * q_j - q[k] * u_j)
    diagonal[0] = a[0, 0]


@step
def _multiply_reflections(reflections: Floats, product: Floats) -> None:
    """Turn zeros into the matrix whose rows are the tridiagonal form's basis."""
    for i in range(len(product)):
        u = reflections[i]
        for k in range(i):
            row = product[k]
            along = dot(row, u, i)
            for j in range(0, i, LANES):
                store(row, j, load(row, j) - along * load(u, j))
        product[i, i] = 1.0


@step
def _diagonalize(d: Floats, e: Floats, vectors: Floats) -> None:
    """Rotate away the entries e beside the diagonal d, from the first on, and the basis along with them."""
    n = len(vectors)
    for first in range(n - 1):
        for _ in range(_MOST_SWEEPS):
            last = first
            while last < n - 1 and abs(e[last]) > _EPSILON * (abs(d[last]) + abs(d[last + 1])) + _NEGLIGIBLE:
                last += 1
            if last == first:
                break
            _sweep(d, e, vectors, first, last)


@inline
def _sweep(d: Floats, e: Floats, vectors: Floats, first: int, last: int) -> None:
    """One QL step on a block, shifted by the nearer eigenvalue of its leading 2 × 2 corner."""
    half_gap = 0.5 * (d[first + 1] - d[first])
    shift = d[first] - e[first] ** 2 / (half_gap + math.copysign(math.sqrt(half_gap**2 + e[first] ** 2), half_gap))
    pivot, cos, sin = d[last] - shift, 1.0, 0.0
    for i in range(last - 1, first - 1, -1):
        diagonal, coupling, carried = d[i] - shift, cos * e[i], cos * pivot
        # Each pivot waits for the one before, so the root and the division are made to run side by side.
        square = pivot * pivot + e[i] * e[i]
        length, inverse = math.sqrt(square), 1.0 / square
        e[i + 1] = sin * length
        cos, sin = pivot * inverse * length, e[i] * inverse * length
        pivot = (pivot * diagonal - e[i] * coupling) * inverse * length
        d[i + 1] = shift + (carried + sin * (cos * coupling + sin * diagonal))
        upper, lower = vectors[i], vectors[i + 1]
        for j in range(0, len(upper), LANES):
            x, y = load(upper, j), load(lower, j)
            store(upper, j, cos * x - sin * y)
            store(lower, j, sin * x + cos * y)
    e[first], d[first] = sin * pivot, shift + cos * pivot
