"""Gauss rules, from a measure's three-term recurrence. LAPACK's last bits depend on the CPU."""

import math
from functools import cache

import numpy as np

from adamphase.arrays import Floats
from adamphase.jit import kernel, subroutine


@subroutine
def solve_in_kernel(centres: Floats, couplings: Floats, weights: Floats) -> None:
    """Turn `centres` into the nodes, and write their `weights`, which sum to 1.

    The nodes are the eigenvalues of the tridiagonal matrix with `couplings[k]` between rows k and
    k + 1. Shifted QR steps deflate it from the bottom, and carry each eigenvector's first entry.
    """
    count = len(centres)
    for k in range(count):
        weights[k] = 1.0 if k == 0 else 0.0
    for last in range(count - 1, 0, -1):
        for _ in range(60):
            tail = couplings[last - 1]
            if abs(tail) <= 1e-17 * (abs(centres[last]) + abs(centres[last - 1])):
                break
            half = 0.5 * (centres[last - 1] - centres[last])
            reach = math.copysign(math.sqrt(half * half + tail * tail), half)
            lead, bulge = centres[0] - centres[last] + tail * (tail / (half + reach)), couplings[0]
            for k in range(last):
                length = math.sqrt(lead * lead + bulge * bulge)
                c, s = (lead / length, bulge / length) if length else (1.0, 0.0)
                if k:
                    couplings[k - 1] = length
                upper, lower, between = centres[k], centres[k + 1], couplings[k]
                moved = s * (s * (lower - upper) + 2.0 * c * between)
                centres[k], centres[k + 1] = upper + moved, lower - moved
                couplings[k] = lead = c * s * (lower - upper) + (c - s) * (c + s) * between
                if k + 1 < last:
                    bulge, couplings[k + 1] = s * couplings[k + 1], c * couplings[k + 1]
                first, second = weights[k], weights[k + 1]
                weights[k], weights[k + 1] = c * first + s * second, c * second - s * first
    for k in range(count):
        weights[k] *= weights[k]


solve_rule = kernel("Gauss rules", seconds=lambda centres, *_: 5e-6 * len(centres) ** 2)(
    solve_in_kernel
)


@cache
def legendre_rule(count: int) -> tuple[Floats, Floats]:
    """Nodes in (0, 1) in rising order, and their weights."""
    k = np.arange(1.0, count + 1)
    nodes, weights = np.full(count, 0.5), np.empty(count)
    solve_rule(nodes, 0.5 * k / np.sqrt(4 * k * k - 1), weights)
    order = np.argsort(nodes)
    return nodes[order], weights[order]
