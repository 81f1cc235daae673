"""Random draws that would otherwise cost a call of the generator per coordinate, or a table per generation."""

import math
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic
from numpy.random import Generator

from hillrace.engine.kernel import inline
from hillrace.engine.lanes import VECTOR, splat
from hillrace.engine.memory import LANES, Floats
from hillrace.optimizers.population import random_index

_WORDS = ir.VectorType(ir.IntType(32), LANES)


@inline
def new_key(rng: Generator) -> int:
    return random_index(rng, 2**32)


@intrinsic
def uniform_lanes(_: Any, key: Any, positions: Any) -> Any:
    """The numbers at whole `positions` of the random sequence named by `key`: uniform in [0, 1), with 31 bits.

    This is SplitMix on 32-bit words: a Weyl sequence, scrambled by the finalizer of MurmurHash3.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.mul(builder.fptosi(args[1], _WORDS), _WORDS(0x9E3779B9))
        bits = builder.add(bits, splat(builder, builder.trunc(args[0], _WORDS.element)))
        for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, _WORDS(shift))), _WORDS(multiplier))
        return builder.fmul(builder.sitofp(builder.lshr(bits, _WORDS(1)), VECTOR), VECTOR(2.0**-31))

    return positions(types.int64, positions), generate


@inline
def other_index(rng: Generator, n: int, taken: int) -> int:
    """Uniform among 0..n-1 without `taken`, which may also lie beyond them."""
    index = random_index(rng, n - (taken < n))
    return index + (index >= taken)


@inline
def third_index(rng: Generator, n: int, taken: int, also_taken: int) -> int:
    """Uniform among 0..n-1 without two different ones of them."""
    index = random_index(rng, n - 2)
    index += index >= min(taken, also_taken)
    return index + (index >= max(taken, also_taken))


@inline
def weighted_index(rng: Generator, cumulative: Floats) -> int:
    """An index drawn in proportion to weights, given their running sums."""
    pointer, first, count = rng.random() * cumulative[-1], 0, len(cumulative)
    while count > 1:
        half = count // 2
        first += half * (cumulative[first + half - 1] <= pointer)
        count -= half
    return first


@inline
def exponential_rank(rng: Generator, n: int, pressure: float) -> int:
    """A rank k in 0..n-1 with weight exp(-pressure · k / n). Wrapping an exponential number keeps its shape."""
    turns = rng.standard_exponential() / pressure
    return int((turns - math.floor(turns)) * n)


@inline
def gaussian_rank(rng: Generator, n: int, deviation: float) -> int:
    """A rank k in 0..n-1 with weight exp(-k² / (2 deviation²)), by rejection under the bell curve."""
    area = deviation * math.sqrt(math.pi / 2)  # under the curve's right half; rank 0 adds a bar of area 1
    while True:
        if rng.random() * (1.0 + area) < 1.0:
            return 0
        y = deviation * abs(rng.standard_normal())
        k = int(y) + 1
        if k < n and 2.0 * deviation**2 * rng.standard_exponential() >= k * k - y * y:
            return k
