"""Independent samples of Adam's stationary moments on the spike family, at lam = 1.

With W_i the sum of beta_i^k over the lags k that hold a spike, the moments are
m = (1 - beta1)(C + 1) W_1 - 1 and v = (1 - beta2)(C^2 - 1) W_2 + 1. A sample walks back from spike
to spike. The lags behind its last spike are independent of those it has seen, so it stops once it
can put their mean in their place and move the expected step by at most TRUNCATION / (1 + eps).
docs/sampling.md derives the bound.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import exp, fma, log
from adamphase.jit import jitable, kernel
from adamphase.problems.spike import gap_scale, spike_probability, spike_stream
from adamphase.problems.streams import substream, uniform
from adamphase.stationary.sampled.statistics import TRUNCATION

_LANES = 512  # samples that advance together; their state fits the first-level cache
_CHUNK = 32 * _LANES  # samples kept at once; they fit the second-level cache
_ROW = 256  # beta^k is the product of two table entries, for k mod _ROW and for the rest
_LONGEST_TABLE = 2**20
_SAMPLER_REPLICATE = -1  # trajectories number theirs from 0
_NEGLIGIBLE_LOG = -37.0  # a spike that adds less than exp of this to m is lost in rounding


class Cell(NamedTuple):
    beta1: float
    beta2: float
    C: float
    delta: float


def moments(cell: Cell, seed: int, first: int, count: int) -> Iterator[tuple[Floats, Floats]]:
    """m and sqrt(v) of `count` samples from number `first` on, in chunks, as they finish.

    A sample's spikes depend on the seed, C, delta and its number alone.
    """
    for start in range(first, first + count, _CHUNK):
        size = min(_CHUNK, first + count - start)
        m, root = np.empty(size), np.empty(size)
        _draw(*cell, seed, start, m, root)
        yield m, root


def step_sums(cell: Cell, eps: Floats, seed: int, first: int, count: int) -> tuple[Floats, Floats]:
    """For each eps, the sums of y and of y^2, where y = (1 + eps) m / (sqrt(v) + eps).

    The factor 1 + eps keeps y of the same order for every eps.
    """
    total, squares = np.zeros(len(eps)), np.zeros(len(eps))
    for m, root in moments(cell, seed, first, count):
        _add_steps(m, root, eps, total, squares)
    return total, squares


class _Moment(NamedTuple):
    """How a moment depends on the spikes. A spike at lag k has the weight beta^k."""

    jump: float
    """What a spike of weight 1 adds."""
    tail_mean: float
    """The mean of what all lags behind that spike add."""
    tail_deviation: float
    log_beta: float
    horizon: float
    """From this lag on, spikes are lost in rounding."""
    powers: Floats
    """The weights of the lags 0, 1, ..., _ROW - 1, then those of 0, _ROW, 2 _ROW, ..."""


@jitable
def _moment(beta: float, height: float, p: float) -> _Moment:
    jump = (1.0 - beta) * height
    deviation = beta * jump * math.sqrt(p * (1.0 - p) / ((1.0 - beta) * (1.0 + beta)))
    log_beta = log(max(beta, 1e-300))
    horizon = np.ceil((_NEGLIGIBLE_LOG - log(1.0 + height)) / log_beta)
    powers = np.empty(_ROW + 1 + int(min(horizon, _LONGEST_TABLE)) // _ROW)
    for i in range(len(powers)):
        powers[i] = exp(log_beta * (i if i < _ROW else (i - _ROW) * _ROW))
    return _Moment(jump, beta * height * p, deviation, log_beta, horizon, powers)


@jitable
def _weigh(moment: _Moment, lag: Floats, weight: Floats, active: int) -> None:
    if moment.horizon > _LONGEST_TABLE:
        for i in range(active):
            weight[i] = exp(lag[i] * moment.log_beta)
        return
    powers, row = moment.powers, np.uint64(_ROW)
    for i in range(active):
        k = np.uint64(int(min(lag[i], moment.horizon)))
        weight[i] = powers[k % row] * powers[row + k // row]


@kernel("the sampler")
def _draw(
    beta1: float,
    beta2: float,
    C: float,
    delta: float,
    seed: int,
    first: int,
    m: Floats,
    root: Floats,
) -> None:
    p = spike_probability(C, delta)
    scale = gap_scale(p)
    key = spike_stream(seed, C, delta, _SAMPLER_REPLICATE)
    one, two = _moment(beta1, C + 1.0, p), _moment(beta2, (C - 1.0) * (C + 1.0), p)

    # Unsigned, which spares numba's check for a negative index.
    number, is_done = np.empty(_LANES, np.uint64), np.empty(_LANES, np.uint64)
    leaving = np.empty(_LANES, np.uint64)
    lag, seen_m, seen_v = np.empty(_LANES), np.empty(_LANES), np.empty(_LANES)
    first_work, second_work = np.empty(_LANES), np.empty(_LANES)
    for start in range(0, len(m), _LANES):
        active = min(_LANES, len(m) - start)
        for i in range(active):
            number[i], lag[i], seen_m[i], seen_v[i] = first + start + i, -1.0, -1.0, 1.0
        spike, finished = 0, start
        while active:
            # Short loops: each vectorises, and the CPU overlaps its iterations.
            spike_key = substream(key, spike)
            spike += 1
            for i in range(active):
                first_work[i] = uniform(spike_key, number[i])
            near = 0
            for i in range(active):
                lag[i] += 1.0 + np.floor(log(first_work[i]) * scale)
                near += int(lag[i] < one.horizon)
                first_work[i] = 0.0
            if near:
                _weigh(one, lag, first_work, active)
            _weigh(two, lag, second_work, active)
            done = 0  # the work arrays come in as weights, and leave as m and v with their tails
            for i in range(active):
                w1, w2 = first_work[i], second_work[i]
                seen_m[i] = m_i = fma(one.jump, w1, seen_m[i])
                seen_v[i] = v_i = fma(two.jump, w2, seen_v[i])
                first_work[i] = m_i = fma(one.tail_mean, w1, m_i)
                second_work[i] = fma(two.tail_mean, w2, v_i)
                m_deviation, v_deviation = one.tail_deviation * w1, two.tail_deviation * w2
                bias = v_deviation * fma(0.5 * m_deviation, v_i, 0.375 * abs(m_i) * v_deviation)
                is_done[i] = flag = int(bias <= TRUNCATION * v_i * v_i)
                done += flag
            if not done:
                continue
            # List the finished lanes without a branch, hand in their samples, and fill each from
            # the last lane.
            listed = np.uint64(0)
            for i in range(active):
                leaving[listed] = i
                listed += is_done[i]
            out_m, out_v = m[finished:], root[finished:]
            for j in range(done):
                out_m[j], out_v[j] = first_work[leaving[j]], second_work[leaving[j]]
            finished += done
            for j in range(done):
                active -= 1
                lane, last = leaving[np.uint64(done - 1 - j)], np.uint64(active)
                moved = number[last], lag[last], seen_m[last], seen_v[last]
                number[lane], lag[lane], seen_m[lane], seen_v[lane] = moved
    for i in range(len(m)):
        root[i] = math.sqrt(root[i])


@kernel("the sums over samples")
def _add_steps(m: Floats, root: Floats, eps: Floats, total: Floats, squares: Floats) -> None:
    lane_total, lane_squares = np.empty(_LANES), np.empty(_LANES)
    for index in range(len(eps)):
        e = eps[index]
        for i in range(_LANES):
            lane_total[i] = lane_squares[i] = 0.0
        for start in range(0, len(m), _LANES):
            row_m, row_root = m[start : start + _LANES], root[start : start + _LANES]
            for i in range(len(row_m)):
                y = row_m[i] * (1.0 + e) / (row_root[i] + e)
                lane_total[i] += y
                lane_squares[i] = fma(y, y, lane_squares[i])
        chunk_total = chunk_squares = 0.0
        for i in range(_LANES):
            chunk_total += lane_total[i]
            chunk_squares += lane_squares[i]
        total[index] += chunk_total
        squares[index] += chunk_squares
