"""SOCO as plain Numba loops with libm calls. It stands in for the organisers' C code, which cannot be installed."""

import math

import numba
import numpy as np

# For each hybrid: the share of its first part, and the functions of its two parts.
HYBRIDS = np.array(
    [(0.25, 9, 1), (0.25, 9, 3), (0.25, 9, 4), (0.25, 10, 7), (0.5, 9, 1), (0.75, 9, 3), (0.75, 9, 4), (0.75, 10, 7)]
)


@numba.njit
def block(k, z, n):
    total = other = 0.0
    product = 1.0
    if k == 1:
        for i in range(n):
            total += z[i] ** 2
    elif k == 2:
        for i in range(n):
            total = max(total, abs(z[i]))
    elif k == 3:
        for i in range(n - 1):
            total += 100 * ((z[i] + 1) ** 2 - (z[i + 1] + 1)) ** 2 + z[i] ** 2
    elif k == 4:
        for i in range(n):
            total += z[i] ** 2 - 10 * math.cos(2 * math.pi * z[i]) + 10
    elif k == 5:
        for i in range(n):
            total += z[i] ** 2 / 4000
            product *= math.cos(z[i] / math.sqrt(i + 1))
        total += 1 - product
    elif k == 6:
        for i in range(n):
            total += z[i] ** 2
            other += math.cos(2 * math.pi * z[i])
        total = 20 + math.e - 20 * math.exp(-0.2 * math.sqrt(total / n)) - math.exp(other / n)
    elif k == 7:
        for i in range(n):
            total += abs(z[i])
            product *= abs(z[i])
        total += product
    elif k == 8:
        for i in range(n):
            other += z[i]
            total += other**2
    elif k == 10:
        for i in range(n - 1):
            u, v = z[i], z[i + 1]
            total += u**2 + 2 * v**2 - 0.3 * math.cos(3 * math.pi * u) - 0.4 * math.cos(4 * math.pi * v) + 0.7
    else:
        for i in range(n if k == 9 else n - 1):
            s = z[i] ** 2 + z[i + 1 if i + 1 < n else 0] ** 2
            total += s**0.25 * (math.sin(50 * s**0.1) ** 2 + 1)
    return total


@numba.njit
def errors(k, x, optimum):
    rows, dim = x.shape
    out, p, q = np.empty(rows), np.empty(dim), np.empty(dim)
    share, first, second = HYBRIDS[max(k - 12, 0)]
    dealt = int(dim * min(share, 1 - share))
    for row in range(rows):
        if k < 12:
            for j in range(dim):
                q[j] = x[row, j] - optimum[j]
            out[row] = block(k, q, dim)
            continue
        in_p = in_q = 0
        for j in range(dim):
            if j % 2 == 0 if j < 2 * dealt else share > 0.5:
                p[in_p], in_p = x[row, j] - optimum[j], in_p + 1
            else:
                q[in_q], in_q = x[row, j] - optimum[j], in_q + 1
        out[row] = block(int(first), p, in_p) + block(int(second), q, in_q)
    return out
