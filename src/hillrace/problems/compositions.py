"""CEC 2005's composition functions, f15 to f25: ten shifted, stretched and rotated blocks, mixed by distance."""

import math
from typing import NamedTuple

import numpy as np

from hillrace.engine.batch import COMPILED_ROWS, clean_values, noisy, normal_noise, points, seen_values
from hillrace.engine.kernel import inline, step
from hillrace.engine.lanes import (
    broadcast,
    counting_from,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    total,
    where,
)
from hillrace.engine.matrices import multiply
from hillrace.engine.memory import LANES, Floats, Record, integer_view, padded_copy, record_at, view, width_of
from hillrace.engine.objective import Compiled
from hillrace.engine.vecmath import decay, exp
from hillrace.problems.blocks import Block, add_block, round_far_coordinates, subtract
from hillrace.problems.nearby import NOT_NEARBY, multiply_nearby, stale_groups

COMPONENTS = 10
_SLOTS = 2 * LANES  # the components, padded
_TABLE_ROWS, _WORK_ROWS = 1 + 2 * COMPILED_ROWS, 2 + 3 * COMPILED_ROWS

_LAYOUT = np.dtype(
    [
        ("blocks", np.int64, (COMPONENTS,)),
        ("snapped", np.int64, (COMPONENTS,)),  # the block's own argument is rounded (f24 and f25)
        ("shrink", np.float64, (COMPONENTS,)),  # 1/λ
        ("reach", np.float64, (COMPONENTS,)),  # 1/(2Dσ²)
        ("centres", np.int64),  # addresses
        ("matrices", np.int64),  # M/λ, or 0 where every M is the identity
        ("rounded", np.int64),  # x itself is rounded (f23)
        ("noise", np.float64),  # on the whole value (f17)
        ("last_noise", np.float64),  # on the last component (f24 and f25)
    ]
)


class Family(NamedTuple):
    blocks: tuple[Block, ...]
    sigma: tuple[float, ...]
    stretch: tuple[float, ...]  # λ
    snapped: tuple[int, ...] = ()


def composition(
    family: Family, centres: Floats, matrices: Floats | None, rounded: bool, noise: float, last_noise: float
) -> Compiled:
    dim, shrink = centres.shape[1], 1 / np.array(family.stretch)
    constants = {
        "blocks": list(family.blocks),
        "snapped": [c in family.snapped for c in range(COMPONENTS)],
        "shrink": list(shrink),
        "reach": [1 / (2 * dim * sigma**2) for sigma in family.sigma],
        "centres": padded_copy(centres),
        "matrices": 0 if matrices is None else padded_copy(matrices * shrink[:, None, None]),
        "rounded": rounded,
        "noise": noise,
        "last_noise": last_noise,
    }
    width = width_of(dim)
    scratch = _SLOTS * _TABLE_ROWS + width * (_WORK_ROWS + COMPONENTS * width // LANES) + 1
    return Compiled(cec2005_compositions, _LAYOUT, constants, scratch, noisy=bool(noise or last_noise))


@step
def cec2005_compositions(batch: Record, rows: int) -> int:
    f, x, values = record_at(batch.constants, _LAYOUT), points(batch, rows), clean_values(batch)
    centres, matrices = (
        view(f.centres, (COMPONENTS, batch.width)),
        view(f.matrices, (COMPONENTS, batch.dim, batch.width)),
    )
    table = view(batch.scratch, (_TABLE_ROWS, _SLOTS))
    work = view(batch.scratch + table.nbytes, (_WORK_ROWS, batch.width))
    groups = view(batch.scratch + table.nbytes + work.nbytes, (COMPONENTS, batch.width // LANES, batch.width))
    kept = integer_view(batch.scratch + table.nbytes + work.nbytes + groups.nbytes, 1)
    scales, distances, heights = table[0], table[1 : 1 + rows], table[1 + rows : 1 + 2 * rows]
    origin, previous, shifted, z = work[0], work[1], work[2 : 2 + rows], work[2 + rows : 2 + 2 * rows]

    if scales[0] == 0:
        # Each block is scaled to 2000 at (5, …, 5), with no shift subtracted.
        for j in range(batch.dim):
            shifted[0, j] = 5.0
        for c in range(COMPONENTS):
            _transform(f, c, shifted[:1], matrices[c], z[:1])
            _heights(f, c, batch.dim, z[:1], origin, values)
            scales[c] = 2000 / values[0]

    if f.rounded:
        x = work[2 + 2 * rows : 2 + 3 * rows]
        for i in range(rows):
            round_far_coordinates(points(batch, rows)[i], centres[0], x[i])

    stale = stale_groups(x[0], previous, kept) if rows == 1 and f.matrices else NOT_NEARBY
    for c in range(COMPONENTS):
        for i in range(rows):
            distances[i, c] = subtract(x[i], centres[c], shifted[i]) * f.reach[c]
        if stale == NOT_NEARBY:
            _transform(f, c, shifted, matrices[c], z)
        else:
            multiply_nearby(shifted, matrices[c], stale, groups[c], z)
        _heights(f, c, batch.dim, z, origin, values)
        for i in range(rows):
            heights[i, c] = values[i]

    for i in range(rows):
        clean, last_part = _mix(distances[i], heights[i], scales)
        values[i] = clean
        if noisy(batch):
            seen_values(batch)[i] = clean + (f.noise * clean + f.last_noise * last_part) * abs(normal_noise(batch))
    return rows


@inline
def _transform(f: Record, c: int, shifted: Floats, matrix: Floats, z: Floats) -> None:
    """z = (shifted/λ)·M"""
    if f.matrices:
        multiply(shifted, matrix, z)
        return
    for i in range(len(z)):
        for j in range(0, z.shape[1], LANES):
            store(z[i], j, load(shifted[i], j) * f.shrink[c])


@inline
def _heights(f: Record, c: int, dim: int, z: Floats, origin: Floats, values: Floats) -> None:
    """values = φ(z)"""
    for i in range(len(z)):
        if f.snapped[c]:
            round_far_coordinates(z[i], origin, z[i])
        values[i] = 0.0
    add_block(f.blocks[c], z, dim, values)


@inline
def _mix(distances: Floats, heights: Floats, scales: Floats) -> tuple[float, float]:
    """Σ w·(scaled height + 100c) over the components c = 0…9, and the last scaled height's part of that."""
    first, rest = counting_from(0), counting_from(LANES)  # the components fill a vector and a quarter
    e_first, e_rest = load(distances, 0), where(rest < COMPONENTS, load(distances, LANES), math.inf)
    w_first, w_rest = exp(-e_first), exp(-e_rest)

    # All weights but the largest, W, shrink by 1 - W¹⁰, so that near a centre only its own component counts.
    top, damping = largest(maximum(w_first, w_rest)), decay(broadcast(10 * smallest(minimum(e_first, e_rest))))
    w_first = where(w_first == top, w_first, w_first * damping)
    w_rest = where(w_rest == top, w_rest, w_rest * damping)
    if top == 0:
        w_first, w_rest = w_first + 1, where(rest < COMPONENTS, 1.0, 0.0)
    weight = total(w_first + w_rest)
    w_first, w_rest = w_first / weight, w_rest / weight

    h_first, h_rest = load(heights, 0) * load(scales, 0), load(heights, LANES) * load(scales, LANES)
    value = total(w_first * (h_first + 100 * first) + w_rest * (h_rest + 100 * rest))
    return value, total(where(rest == COMPONENTS - 1, w_rest * h_rest, 0.0))
