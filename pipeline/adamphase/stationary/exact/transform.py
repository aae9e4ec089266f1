"""G(s) = E[m exp(-s v)] = exp(L(s)) M(s), on a lattice in log s. See docs/mathematics.md.

`law` has two rows: values in order of magnitude, and their probabilities. Everything depends on
the cell alone, and loops vectorise across nodes, so no sum depends on the CPU.
"""

import math

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import exp, expm1, fma, log, log1p
from adamphase.jit import jitable, subroutine
from adamphase.stationary.exact.lag_rule import log_of_beta, set_lag_rule
from adamphase.stationary.exact.series import (
    RATE_UNIT,
    evaluate,
    expand_sums,
    exponential_sum,
    match_exponentials,
)
from adamphase.stationary.exact.workspace import (
    AT_BETA1,
    AT_BETA2,
    AT_C,
    AT_DELTA,
    AT_NOISE,
    MAX_NODES,
    Work,
)

NEGLIGIBLE_VALUE = 1e-54
"""Values below this share of the largest act as exact zeros."""
SMALLEST_EPS = 1e-40
"""With exact zeros, the lattice serves an eps down to this share of the largest value."""
SMALLEST_BETA2 = 1e-13
"""With noise, the lattice serves eps = 0 down to this beta2, and SMALLEST_EPS below it."""

_NOISE_REACH = 3.0  # deviations in the scale, which then bounds the moments that the series uses
_WIDEST_STEP = 0.28  # the trapezoid rule errs by about 3 exp(-pi^2 / step)
_LOWEST_X = 0.03
_NEGLIGIBLE_EXPONENT = 40.0
_SPAN_OF_EXPONENTIALS = round(math.log(_NEGLIGIBLE_EXPONENT / (RATE_UNIT * _LOWEST_X)), 1)
_SMALL_EXPONENT, _LARGE_EXPONENT = 1e-4, 130.0
_TINY = 1e-300
_VECTOR = 8


@jitable
def _node_count(span: float) -> int:
    """Enough whole vectors of nodes to cover `span` steps."""
    return min((int(max(span, 0.0)) + 1 + _VECTOR) // _VECTOR * _VECTOR, MAX_NODES)


@jitable
def _describe_law(work: Work, law: Floats, cell: Floats) -> None:
    C, delta, noise = cell[AT_C], cell[AT_DELTA], cell[AT_NOISE]
    if work.is_spike:
        law[0, 0], law[0, 1] = -min(1.0, work.clip), min(C, work.clip)
        law[1, 0], law[1, 1] = (C - delta) / (C + 1.0), (1.0 + delta) / (C + 1.0)
    knows_mean = work.is_spike != 0 and work.clip >= C
    work.is_centred = work.may_centre and knows_mean and delta < 1.0 and not noise
    # Dividing by a C near 1 would round C - 1, of which the centred sums keep every digit.
    work.scale = max(C, 2.0) if work.is_centred else abs(law[0, -1]) + _NOISE_REACH * noise
    work.smallest = abs(law[0, 0]) / work.scale
    work.floor = 0.0 if noise else work.smallest
    work.variance = work.mean_square = (noise / work.scale) * (noise / work.scale)
    work.mean = work.mean_magnitude = 0.0
    for j in range(law.shape[1]):
        value = law[0, j] / work.scale
        work.mean += law[1, j] * value
        work.mean_magnitude += law[1, j] * abs(value)
        work.mean_square += law[1, j] * value * value
    work.mean_error = work.term_size = work.mean_magnitude
    if knows_mean:  # the sum would lose a small delta
        work.mean = work.mean_error = delta / work.scale


@jitable
def _add_atom(
    work: Work, i: np.uint64, value: float, probability: float, e: float, excess: float
) -> None:
    tilted = probability * e
    work.mass[i] += tilted
    work.loss[i] = fma(probability, excess, work.loss[i])
    work.first[i] = fma(tilted, value, work.first[i])
    work.absolute[i] = fma(tilted, abs(value), work.absolute[i])


@jitable
def _tilt(work: Work, law: Floats, count: int, factor: float) -> None:
    """Means of e, e - 1, g e and |g| e at each node, for e = exp(-factor t (g^2 - min g^2)).

    Gaussian noise turns t into t/u, where u = 1 + 2 t variance. It also divides the tilted mean by
    u, and adds `damping` to the logarithm of the mass.
    """
    if work.variance:
        for i in range(count):
            work.undamped[i] = work.t[i]
            work.t[i] /= 1.0 + 2.0 * work.variance * factor * work.t[i]
    value, probability = law[0, 0] / work.scale, law[1, 0]
    for i in range(count):
        work.mass[i], work.loss[i] = max(probability, _TINY), 0.0
        work.first[i], work.absolute[i] = probability * value, probability * abs(value)
    first, last = (count, count) if work.typical else (0, count)
    for j in range(1, law.shape[1]):
        value, probability = law[0, j] / work.scale, law[1, j]
        rate = -factor * (value - work.smallest) * (value + work.smallest)
        if work.typical:  # a density spans so many decades that most nodes need no exponential
            while first and -rate * work.t[first - 1] > _SMALL_EXPONENT:
                first -= _VECTOR
            while last and -rate * work.t[last - _VECTOR] > _LARGE_EXPONENT:
                last -= _VECTOR
            for i in range(first):
                x = rate * work.t[i]
                excess = fma(x * x, fma(x, 1 / 6, 0.5), x)
                _add_atom(work, np.uint64(i), value, probability, 1.0 + excess, excess)
            for i in range(last, count):
                work.loss[np.uint64(i)] -= probability
        for i in range(first, last):
            x = rate * work.t[np.uint64(i)]
            _add_atom(work, np.uint64(i), value, probability, exp(x), expm1(x))
    if work.variance:
        least = factor * work.smallest * work.smallest
        for i in range(count):
            excess = 2.0 * work.variance * factor * work.undamped[i]
            work.damping[i] = -least * work.t[i] - 0.5 * log1p(excess)
            work.first[i] /= 1.0 + excess
            work.absolute[i] /= 1.0 + excess
            work.t[i] = work.undamped[i]


@jitable
def _span(work: Work, law: Floats, lowest: float, log_beta1: float, log_beta2: float) -> float:
    """How far log s must rise above log(lowest) until G(s) sqrt(s) is negligible.

    v >= min g^2 gives a first answer. A coarse upper bound on G, in steps of 1, often ends sooner.
    """
    floor = max(work.floor, 0.06 * NEGLIGIBLE_VALUE)
    span = log(_NEGLIGIBLE_EXPONENT / (floor * floor * lowest))
    count = _node_count(span)
    for i in range(count):
        work.t[i] = lowest * exp(float(i))
    _tilt(work, law, count, -expm1(log_beta2))
    bound = 0.5 * log(lowest) - log(max(work.mean_magnitude, _TINY))
    for i in range(int(span)):
        decay = log(work.mass[i]) if work.loss[i] < -0.5 else work.loss[i]
        if work.variance:
            decay += work.damping[i]
        if not work.absolute[i]:  # only zeros are left, so each further lag shrinks M
            decay += log_beta1
        bound += 0.5 - decay / log_beta2
        if bound < -_NEGLIGIBLE_EXPONENT:
            return i + 1.0
    return span


@jitable
def _sum_runs(work: Work, law: Floats, points: int) -> None:
    """At each node, the part of L and of M that comes from the lags since the node before."""
    for i in range(work.count):
        work.log_sum[i] = work.momentum[i] = work.momentum_bound[i] = 0.0
    for point in range(points):
        _tilt(work, law, work.count, work.lag_factor[point])
        if work.is_centred:  # the mean of (g - E[g]) e, in which nothing cancels
            distance = law[0, 1] / work.scale - work.mean
            for i in range(work.count):
                work.first[i] = distance * work.loss[i]
        log_weight, weight = work.log_weight[point], work.momentum_weight[point]
        for i in range(work.count):
            mass = work.mass[i]
            inverse = 1.0 / mass
            # Near 1, `loss` has the digits that `mass` rounds away.
            ell = log(mass) + ((work.loss[i] - (mass - 1.0)) * inverse if mass > 0.5 else 0.0)
            work.log_sum[i] = fma(log_weight, ell, work.log_sum[i])
            work.momentum[i] = fma(weight * inverse, work.first[i], work.momentum[i])
            work.momentum_bound[i] = fma(weight * inverse, work.absolute[i], work.momentum_bound[i])
        if work.variance:
            for i in range(work.count):
                work.log_sum[i] = fma(log_weight, work.damping[i], work.log_sum[i])


@jitable
def _accumulate(work: Work, stride: int, to_x: float, memory: float) -> None:
    """Add the older lags: those of the node `stride` below, or of the series at x = to_x t."""
    for i in range(work.count):
        if i < stride:
            logs = evaluate(work.log_series, to_x * work.t[i])
            momentum = evaluate(work.momentum_series, to_x * work.t[i])
            bound = work.mean_magnitude
        else:
            logs, momentum = work.log_sum[i - stride], work.momentum[i - stride]
            bound = work.momentum_bound[i - stride]
        work.log_sum[i] += logs
        work.momentum[i] = fma(memory, momentum, work.momentum[i])
        work.momentum_bound[i] = fma(memory, bound, work.momentum_bound[i])


@jitable
def _restore_mean(work: Work) -> None:
    """Turn the centred sums, whose terms are all negative, into M."""
    work.term_size = abs(work.momentum_series[1])
    for i in range(work.count):
        work.momentum_bound[i] = work.mean - work.momentum[i]
        work.momentum[i] += work.mean


@jitable
def _weigh(work: Work, step: float) -> None:
    """Take the exponentials from G, and give what remains its weight in the trapezoid rule."""
    floor, slowest = work.floor * work.floor, work.spacing * work.spacing
    for i in range(work.count):
        s, weight = work.root[i] * work.root[i], step * work.root[i]
        survival = exp(work.log_sum[i] - s * floor)
        matched = exponential_sum(work, exp(-s * slowest))
        work.remainder[i] = weight * fma(survival, work.momentum[i], -matched)
        work.magnitude[i] = weight * survival * abs(work.momentum_bound[i])


@subroutine
def transform(work: Work, law: Floats, cell: Floats) -> None:
    """Compute the transform of `cell` into `work`. On the spike family it also fills in `law`."""
    beta1, beta2 = cell[AT_BETA1], cell[AT_BETA2]
    log_beta1, log_beta2 = log_of_beta(beta1), log_of_beta(beta2)
    _describe_law(work, law, cell)
    size = (1.0 - beta2) + work.mean_square
    work.spacing = math.sqrt(RATE_UNIT * size)
    lowest = _LOWEST_X / size

    # Nodes lie a whole number of lags apart, or a whole number of nodes make up one lag.
    lags = max(int(_WIDEST_STEP / -log_beta2), 1)
    stride = int(-log_beta2 / _WIDEST_STEP) + 1
    step = -log_beta2 * lags / stride
    span = _span(work, law, lowest, log_beta1, log_beta2)
    span = max(span, _SPAN_OF_EXPONENTIALS)
    work.count = _node_count(span / step)
    root, growth = math.sqrt(lowest), exp(0.5 * step)
    for i in range(work.count):
        work.root[i], work.t[i] = root, (1.0 - beta2) * root * root
        root *= growth

    expand_sums(work, law, log_beta1, log_beta2, size)
    match_exponentials(work, size)
    _sum_runs(work, law, set_lag_rule(work, beta1, log_beta1, log_beta2, lags))
    to_x = exp(lags * log_beta2) * size / (1.0 - beta2)
    if work.is_centred:
        work.momentum_series[0] = 0.0
    _accumulate(work, stride, to_x, exp(lags * log_beta1))
    if work.is_centred:
        _restore_mean(work)
    _weigh(work, step)
