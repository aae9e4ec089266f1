"""Many values as few: those of one sign and of like magnitude become a Gauss rule of their own.

The step is analytic in each gradient g for Re g != 0. So for values within a factor of 4, a rule of
n nodes errs by 1 / p(0)^2 at most, where p is their orthonormal polynomial of degree n: about 9^-n.
"""

import math

import numpy as np

from adamphase.arrays import Floats, Ints
from adamphase.jit import kernel
from adamphase.problems.distributions.gauss import solve_in_kernel

TOLERANCE = 1e-10
MOST_NODES = 16


@kernel("the merging of values", seconds=lambda values, *_: 2e-5 * len(values))
def merge(values: Floats, masses: Floats, starts: Ints, bearings: Floats, most: Ints) -> Floats:
    """Two rows: nodes and their masses, for each run of values from one of `starts` to the next.

    A run's bearing is the share of the drift that it may affect. It gets `most` nodes at most.
    """
    atoms, count = np.empty((2, MOST_NODES * len(bearings))), 0
    centres, couplings, weights = np.empty(MOST_NODES), np.empty(MOST_NODES), np.empty(MOST_NODES)
    x, before, current = np.empty(len(values)), np.empty(len(values)), np.empty(len(values))
    for run in range(len(bearings)):
        first, last = starts[run], starts[run + 1]
        mass = mean = 0.0
        for i in range(first, last):
            mass += masses[i]
            mean += masses[i] * values[i]
        mean /= mass
        for i in range(first, last):
            x[i] = values[i] / mean - 1.0 if mean else 0.0
            before[i], current[i] = 0.0, math.sqrt(masses[i] / mass)
        # Lanczos's recurrence, at the values and at g = 0.
        nodes, coupling, at_zero, was_at_zero = 0, 0.0, 1.0, 0.0
        while True:
            centre = square = 0.0
            for i in range(first, last):
                centre += x[i] * current[i] * current[i]
            for i in range(first, last):
                before[i] = (x[i] - centre) * current[i] - coupling * before[i]
                square += before[i] * before[i]
            following = (-1.0 - centre) * at_zero - coupling * was_at_zero
            centres[nodes] = centre
            couplings[nodes] = coupling = math.sqrt(square)
            nodes += 1
            if nodes == most[run] or bearings[run] * square <= TOLERANCE * following * following:
                break
            at_zero, was_at_zero = following / coupling, at_zero
            for i in range(first, last):
                before[i], current[i] = current[i], before[i] / coupling
        solve_in_kernel(centres[:nodes], couplings, weights)
        for k in range(nodes):
            atoms[0, count], atoms[1, count] = mean * (1.0 + centres[k]), mass * weights[k]
            count += 1
    return atoms[:, :count]
