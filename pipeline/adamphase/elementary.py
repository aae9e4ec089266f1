"""exp and log for kernels: branch-free, so loops vectorise, and the same bits on every CPU.

The C library's versions are calls that stop vectorisation, and they differ between systems.
These are accurate to about one unit in the last place.
"""

import math
import struct
import sys
from collections.abc import Callable
from typing import Any

from adamphase.jit import compiled_as, interpreter, jitable

_LN2_HIGH = 0.6931471803691238  # 32 bits, so that its multiples are exact
_LN2_LOW = 1.9082149292705877e-10
_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, 1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(21, 1, -2))
_SPLITTER = 2.0**27 + 1
_LEAST_SPLIT, _MOST_SPLIT = 1e-270, 1e300
_DOUBLE, _INTEGER = struct.Struct("d"), struct.Struct("q")


def _instruction(signature: Any, emit: Callable[[Any, Any, Any], Any]) -> Any:
    def codegen(context: Any, builder: Any, typed: Any, arguments: Any) -> Any:
        return emit(builder, arguments, context.get_value_type(typed.return_type))

    return signature, codegen


def _fma(types: Any, a: Any, b: Any, c: Any) -> Any:
    signature = types.float64(types.float64, types.float64, types.float64)
    return _instruction(signature, lambda builder, values, _: builder.fma(*values))


def _bitcast(builder: Any, values: Any, to: Any) -> Any:
    return builder.bitcast(values[0], to)


def _bits_of(types: Any, x: Any) -> Any:
    return _instruction(types.int64(types.float64), _bitcast)


def _from_bits(types: Any, bits: Any) -> Any:
    return _instruction(types.float64(types.int64), _bitcast)


@compiled_as(_fma)
def fma(a: float, b: float, c: float) -> float:
    """a b + c, rounded once. CPUs without the instruction compute the same value in software."""
    product = a * b
    if _LEAST_SPLIT < abs(product) < _MOST_SPLIT:
        # Halves of 26 bits have exact products, and fsum rounds their exact sum.
        a_high, b_high = _SPLITTER * a, _SPLITTER * b
        a_high, b_high = a_high - (a_high - a), b_high - (b_high - b)
        a_low, b_low = a - a_high, b - b_high
        total = math.fsum((a_high * b_high, a_high * b_low, a_low * b_high, a_low * b_low, c))
        if total == total:
            return total
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return product + c
    if not math.isfinite(c):
        return c
    (p, q), (r, s), (t, u) = (float(each).as_integer_ratio() for each in (a, b, c))
    return (p * r * u + t * q * s) / (q * s * u)


@compiled_as(_bits_of)
def bits_of(x: float) -> int:
    bits: int = _INTEGER.unpack(_DOUBLE.pack(x))[0]
    return bits


@compiled_as(_from_bits)
def from_bits(bits: int) -> float:
    interpreter.stop_if_overdue()  # every exp and log comes here
    x: float = _DOUBLE.unpack((bits % 2**64).to_bytes(8, sys.byteorder))[0]
    return x


@jitable
def horner(coefficients: tuple[float, ...], x: float) -> float:
    """The polynomial with these coefficients, highest power first."""
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = fma(total, x, coefficients[index])
    return total


@jitable
def _exp_parts(x: float) -> tuple[float, float]:
    """(2^k, e) with exp(x) = 2^k (1 + e). Below -708.7, 2^k is 0."""
    x = min(max(x, -709.0), 709.0)
    shifted = fma(x, _LOG2_E, _ROUNDER)
    k = shifted - _ROUNDER
    r = fma(k, -_LN2_LOW, fma(k, -_LN2_HIGH, x))
    return from_bits((bits_of(shifted) + 1023) << 52), fma(r * r, horner(_EXP_SERIES, r), r)


@jitable
def exp(x: float) -> float:
    """exp(x) for x <= 709, with 0 in place of subnormal results."""
    scale, excess = _exp_parts(x)
    return fma(scale, excess, scale)


@jitable
def expm1(x: float) -> float:
    """exp(x) - 1 for x <= 709."""
    scale, excess = _exp_parts(x)
    return fma(scale, excess, scale - 1.0)


@jitable
def _log_plus(x: float, correction: float) -> float:
    bits = bits_of(x)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    f = from_bits(bits - (exponent << 52)) - 1.0
    k = from_bits(bits_of(_ROUNDER) + exponent) - _ROUNDER
    s = f / (2.0 + f)
    z = s * s
    small = fma(s, fma(z, horner(_ATANH_SERIES, z), -f), fma(k, _LN2_LOW, correction))
    return fma(k, _LN2_HIGH, f + small)


@jitable
def log(x: float) -> float:
    """log(x) for a positive, finite, normal x."""
    return _log_plus(x, 0.0)


@jitable
def log1p(x: float) -> float:
    """log(1 + x) for a finite x > -1."""
    total = 1.0 + x
    return _log_plus(total, (x - (total - 1.0)) / total)
