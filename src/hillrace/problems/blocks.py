"""The formulas that both suites are built from, each a function of z[:n] in a row padded with zeros.

All are written without cancellation (1 - cos 2t as 2 sin²t, for one), so each is exactly 0 at its optimum and errors
far below 1e-14 survive. A zero adds nothing to a sum over coordinates, so only sums over pairs must mind the padding.
"""

import math
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from hillrace.engine.kernel import inline, step
from hillrace.engine.lanes import (
    Lanes,
    broadcast,
    copysign,
    counting_from,
    either,
    floor,
    largest,
    load,
    maximum,
    minimum,
    product,
    rint,
    running_sums,
    smallest,
    sqrt,
    store,
    successors,
    total,
    where,
)
from hillrace.engine.memory import LANES, Floats, view
from hillrace.engine.vecmath import decay, exp, log, sinpi_squared

MOST_VARIABLES = 1000
_GRIEWANK_TURNS = 1 / (2 * np.pi * np.sqrt(np.arange(1, MOST_VARIABLES + 1)))


class Block(IntEnum):
    SPHERE = 0
    SCHWEFEL_1_2 = 1
    SCHWEFEL_2_21 = 2
    SCHWEFEL_2_22 = 3
    ELLIPTIC = 4
    RASTRIGIN = 5
    GRIEWANK = 6
    ACKLEY = 7
    WEIERSTRASS = 8
    ROSENBROCK = 9
    SCAFFER_F6 = 10
    GRIEWANK_ROSENBROCK = 11  # with its optimum at z = 0, as in CEC 2005's f13
    GRIEWANK_ROSENBROCK_AT_ONE = 12  # at z = 1, as in its compositions
    EXTENDED_F10 = 13
    SCHAFFER = 14
    BOHACHEVSKY = 15


@step
def add_block(block: int, z: Floats, n: int, values: Floats) -> None:
    """Add the block's value at each row of z to `values`. It may overwrite z."""
    if block == Block.SPHERE:
        _sphere(z, n, values)
    elif block == Block.SCHWEFEL_1_2:
        _schwefel_1_2(z, n, values)
    elif block == Block.SCHWEFEL_2_21:
        _schwefel_2_21(z, n, values)
    elif block == Block.SCHWEFEL_2_22:
        _schwefel_2_22(z, n, values)
    elif block == Block.ELLIPTIC:
        _elliptic(z, n, values)
    elif block == Block.RASTRIGIN:
        _rastrigin(z, n, values)
    elif block == Block.GRIEWANK:
        _griewank(z, n, values)
    elif block == Block.ACKLEY:
        _ackley(z, n, values)
    elif block == Block.WEIERSTRASS:
        _weierstrass(z, n, values)
    elif block == Block.ROSENBROCK:
        _rosenbrock(z, n, n - 1, values)
    elif block == Block.SCAFFER_F6:
        _scaffer_f6(z, n, n, values)
    elif block == Block.GRIEWANK_ROSENBROCK:
        _griewank_rosenbrock(z, n, n, values)
    elif block == Block.GRIEWANK_ROSENBROCK_AT_ONE:
        _griewank_rosenbrock_at_one(z, n, n, values)
    elif block == Block.BOHACHEVSKY:
        _bohachevsky(z, n, n - 1, values)
    else:
        _schaffer(z, n, n if block == Block.EXTENDED_F10 else n - 1, values)


def _each_row(formula: Callable[[Floats, int], float]) -> Callable[[Floats, int, Floats], None]:
    """The loop over rows stands inside each block, where one row's long chain of steps overlaps with the next's."""
    one_row = inline(formula)

    def rows(z: Floats, n: int, values: Floats) -> None:
        for row in range(len(z)):
            values[row] += one_row(z[row], n)

    rows.__qualname__ = f"{formula.__name__}_of_rows"  # compiled functions are linked by name
    return step(rows)


def _each_pair(formula: Callable[[Lanes, Lanes], Lanes]) -> Callable[[Floats, int, int, Floats], None]:
    """Sum a term over the first `pairs` of (z₁, z₂), …, (zₙ₋₁, zₙ), (zₙ, z₁): all n for a ring, n - 1 for a chain."""
    term = inline(formula)

    def rows(z: Floats, n: int, pairs: int, values: Floats) -> None:
        for row in range(len(z)):
            terms = broadcast(0.0)
            for i in range(0, pairs, LANES):
                u, v = load(z[row], i), _following(z[row], i, n, z[row, 0])
                terms += where(counting_from(i) < pairs, term(u, v), 0.0)
            values[row] += total(terms)

    rows.__qualname__ = f"{formula.__name__}_of_rows"
    return step(rows)


@inline
def _following(z: Floats, i: int, n: int, first: float) -> Lanes:
    """The coordinates that follow z[i : i + LANES] round the ring."""
    return where(counting_from(i) == n - 1, first, successors(load(z, i), load(z, i + LANES if i + LANES < n else i)))


@inline
def _squared_length(z: Floats, n: int) -> float:
    terms = broadcast(0.0)
    for i in range(0, n, LANES):
        terms += load(z, i) * load(z, i)
    return total(terms)


@_each_row
def _sphere(z: Floats, n: int) -> float:
    return _squared_length(z, n)


@_each_row
def _schwefel_1_2(z: Floats, n: int) -> float:
    """Σᵢ (z₁ + … + zᵢ)²"""
    terms, before = broadcast(0.0), 0.0
    for i in range(0, n, LANES):
        partial = before + running_sums(load(z, i))
        terms += where(counting_from(i) < n, partial * partial, 0.0)
        before += total(load(z, i))
    return total(terms)


@_each_row
def _schwefel_2_21(z: Floats, n: int) -> float:
    """max |zᵢ|"""
    top = sizes = broadcast(0.0)
    for i in range(0, n, LANES):
        top = maximum(top, abs(load(z, i)))
        sizes += abs(load(z, i))
    return math.nan if math.isnan(total(sizes)) else largest(top)


@_each_row
def _schwefel_2_22(z: Floats, n: int) -> float:
    """Σ|zᵢ| + Π|zᵢ|"""
    terms, factors = broadcast(0.0), broadcast(1.0)
    for i in range(0, n, LANES):
        terms += abs(load(z, i))
        factors *= where(counting_from(i) < n, abs(load(z, i)), 1.0)
    return total(terms) + (product(factors) if largest(factors) < 1e20 else _huge_product(z, n))


@inline
def _huge_product(z: Floats, n: int) -> float:
    """Π|zᵢ| by logarithms, where a partial product may overflow although the whole does not, or meet a zero."""
    logs, least = broadcast(0.0), broadcast(1.0)
    for i in range(0, n, LANES):
        factor = where(counting_from(i) < n, abs(load(z, i)), 1.0)
        logs += log(factor)
        least = minimum(least, factor)
    return 0.0 if smallest(least) == 0 else math.exp(total(logs))


@_each_row
def _elliptic(z: Floats, n: int) -> float:
    """Σ 10^(6(i-1)/(n-1)) zᵢ²"""
    terms, rate = broadcast(0.0), math.log(1e6) / (n - 1)
    for i in range(0, n, LANES):
        terms += exp(rate * counting_from(i)) * load(z, i) * load(z, i)
    return total(terms)


@_each_row
def _rastrigin(z: Floats, n: int) -> float:
    """Σ zᵢ² - 10 cos 2πzᵢ + 10"""
    terms = broadcast(0.0)
    for i in range(0, n, LANES):
        u = load(z, i)
        terms += u * u + 20 * sinpi_squared(u)
    return total(terms)


@_each_row
def _griewank(z: Floats, n: int) -> float:
    """Σ zᵢ²/4000 + 1 - Π cos(zᵢ/√i), with each cosine as 1 - s and the product as 1 - q."""
    q = broadcast(0.0)
    for i in range(0, n, LANES):
        s = 2 * sinpi_squared(load(z, i) * load(_GRIEWANK_TURNS, i))
        q = q + s - q * s
    return _squared_length(z, n) * (1 / 4000) + either(q)


@_each_row
def _ackley(z: Floats, n: int) -> float:
    """20 + e - 20 exp(-0.2 √mean zᵢ²) - exp(mean cos 2πzᵢ)"""
    ripple = broadcast(0.0)
    for i in range(0, n, LANES):
        ripple += sinpi_squared(load(z, i))
    # Both exponentials at once, in two lanes.
    lane, radius = counting_from(0), math.sqrt(_squared_length(z, n) * (1 / n))
    exponents = where(lane == 0, 0.2 * radius, total(ripple) * (2 / n))
    return total(where(lane == 0, 20.0, where(lane == 1, math.e, 0.0)) * decay(exponents))


@_each_row
def _weierstrass(z: Floats, n: int) -> float:
    """Σᵢ Σₖ 2⁻ᵏ [cos(2π3ᵏ(zᵢ + ½)) - cos(π3ᵏ)] for k = 0…20, which is Σᵢ Σₖ 2¹⁻ᵏ sin²(π3ᵏzᵢ)."""
    terms = broadcast(0.0)
    for i in range(0, n, LANES):
        t = load(z, i) - rint(load(z, i))
        terms += _seven_octaves(t) + 2.0**-7 * _seven_octaves(3.0**7 * t) + 2.0**-14 * _seven_octaves(3.0**14 * t)
    return total(terms)


@inline
def _seven_octaves(t: Lanes) -> Lanes:
    """Σ 2¹⁻ᵏ sin²(π3ᵏt) for k = 0…6, from one sine: q = 4 sin²a gives 4 sin²3a = q(3 - q)².

    Each such step can magnify rounding errors ninefold. Seven terms keep them near 1e-11; all 21 would not.
    """
    q, weight = 4 * sinpi_squared(t), 0.5
    terms = weight * q
    for _ in range(6):
        q, weight = q * ((3 - q) * (3 - q)), weight / 2
        terms += weight * q
    return terms


@_each_pair
def _rosenbrock(u: Lanes, v: Lanes) -> Lanes:
    return _rosenbrock_term(u, v)


@_each_pair
def _griewank_rosenbrock(u: Lanes, v: Lanes) -> Lanes:
    return _griewank_term(_rosenbrock_term(u, v))


@_each_pair
def _griewank_rosenbrock_at_one(u: Lanes, v: Lanes) -> Lanes:
    return _griewank_term(_rosenbrock_term(u - 1, v - 1))


@inline
def _rosenbrock_term(u: Lanes, v: Lanes) -> Lanes:
    """100(a² - b)² + (a - 1)² at a = u + 1 and b = v + 1."""
    valley = u * (u + 2) - v
    return 100 * valley * valley + u * u


@inline
def _griewank_term(t: Lanes) -> Lanes:
    """t²/4000 - cos t + 1"""
    return t * t * (1 / 4000) + 2 * sinpi_squared(t * (0.5 / math.pi))


@_each_pair
def _bohachevsky(u: Lanes, v: Lanes) -> Lanes:
    """u² + 2v² - 0.3 cos 3πu - 0.4 cos 4πv + 0.7"""
    return u * u + 2 * v * v + 0.6 * sinpi_squared(1.5 * u) + 0.8 * sinpi_squared(2 * v)


@_each_pair
def _scaffer_f6(u: Lanes, v: Lanes) -> Lanes:
    """½ + (sin²√s - ½) / (1 + 0.001s)² with s = u² + v², over one denominator."""
    s = u * u + v * v
    d = 0.001 * s
    return (sinpi_squared(sqrt(s) * (1 / math.pi)) + d * (1 + 0.5 * d)) / ((1 + d) * (1 + d))


@step
def _schaffer(z: Floats, n: int, pairs: int, values: Floats) -> None:
    """Σ s^0.25 (sin²(50 s^0.1) + 1) with s = u² + v². Over a ring, it is the extended f₁₀.

    The term is so dear that it pays to pack all rows' s together, leaving no lane idle, and to work in short passes.
    """
    packed, size = view(np.int64(z.ctypes.data), z.size), len(z) * pairs
    for row in range(len(z)):
        first = z[row, 0]
        for i in range(0, pairs, LANES):
            u, v = load(z[row], i), _following(z[row], i, n, first)
            store(packed, row * pairs + i, u * u + v * v)
    for i in range(0, size, LANES):
        s = load(packed, i)
        store(packed, i, where(s > 0, 0.05 * log(s), s - math.inf))
    for i in range(0, size, LANES):
        store(packed, i, exp(load(packed, i)))
    for i in range(0, size, LANES):
        twentieth = load(packed, i)
        tenth = twentieth * twentieth
        store(packed, i, tenth * tenth * twentieth * (sinpi_squared(tenth * (50 / math.pi)) + 1))
    for row in range(len(z)):
        terms = broadcast(0.0)
        for i in range(0, pairs, LANES):
            terms += where(counting_from(i) < pairs, load(packed, row * pairs + i), 0.0)
        values[row] += total(terms)


@inline
def round_far_coordinates(x: Floats, centre: Floats, out: Floats) -> None:
    """Round each coordinate that is ½ or more from the centre's to the nearest multiple of ½, ties away from zero."""
    for i in range(0, len(x), LANES):
        u = load(x, i)
        store(out, i, where(abs(u - load(centre, i)) < 0.5, u, copysign(0.5 * floor(abs(2 * u) + 0.5), u)))


@inline
def subtract(x: Floats, shift: Floats, z: Floats) -> float:
    """z = x - shift, which comes before anything else so that the optimum gives exactly 0. Returns ‖z‖²."""
    squares = broadcast(0.0)
    for i in range(0, len(x), LANES):
        difference = load(x, i) - load(shift, i)
        store(z, i, difference)
        squares += difference * difference
    return total(squares)
