"""The state of an optimizer in a narrow type, held in doubles.

A type is known by the bits of its significand. Kernels pass a constant, so the other types' code
is compiled away, and a double's costs nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from adamphase.elementary import bits_of, fma, from_bits
from adamphase.jit import jitable
from adamphase.optimizers.arithmetic import average, larger
from adamphase.optimizers.rule import Step

DOUBLE, SINGLE, HALF, BRAIN = 53, 24, 11, 8
BITS = {"float16": HALF, "bfloat16": BRAIN, "float32": SINGLE, "float64": DOUBLE}

_EXPONENT = 0x7FF << 52
_PLAIN_FIELDS = len(Step._fields)


class NarrowStep(NamedTuple):
    """A `Step` with the state's type, for packaged rules alone: users' rules may unpack theirs."""

    t: float
    c1: float
    c2: float
    x: float
    gradient_norm: float
    bits: float


@jitable
def rounded(x: float, bits: int) -> float:
    """The nearest number of the type, with its subnormals and its overflow."""
    if bits == DOUBLE:
        return x
    if bits == SINGLE:
        return np.float64(np.float32(x))
    least_normal, beyond = (2.0**-14, 2.0**16) if bits == HALF else (2.0**-126, 2.0**128)
    octave = larger(from_bits(bits_of(x) & _EXPONENT), least_normal)
    shift = octave * (1.5 * (1 << DOUBLE - bits))  # its last place is the type's, at x
    nearest = (x + shift) - shift
    return nearest if abs(nearest) < beyond else x * math.inf


@jitable
def average_square(old: float, new: float, beta: float, step: Step | NarrowStep) -> float:
    """One step of the average of new^2. A narrow type rounds the decay and the sum, as in torch."""
    bits = int(step[-1]) if len(step) > _PLAIN_FIELDS else DOUBLE
    if bits == DOUBLE:
        return average(old, new * new, beta)
    return rounded(fma(1.0 - beta, new * new, rounded(beta * old, bits)), bits)
