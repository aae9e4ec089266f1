"""The recursion over lags, from node to node.

For row vectors over the states, with e = E[exp(-t g^2)] and f = E[g exp(-t g^2)] at
t = (1 - beta2) s:

    a(s) = (a(beta2 s) P) e
    b(s) = beta1 (b(beta2 s) P) e + (1 - beta1) (a(beta2 s) P) f        G(s) = sum of b(s)

Lengths are in units of a scale that bounds sqrt(v).
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import exp, expm1, fma, log, log1p
from adamphase.jit import borrowing, jitable, kernel
from adamphase.stationary.exact.chain.run import (
    BOUND,
    MASS,
    MOMENTUM,
    ROWS,
    STAGES,
    Run,
    put_next_gradient,
    rows_of,
    set_stages,
    total_of,
)
from adamphase.stationary.exact.lag_rule import log_of_beta
from adamphase.stationary.exact.series import RATE_UNIT, evaluate, exponential_sum
from adamphase.stationary.exact.transform import NEGLIGIBLE_VALUE
from adamphase.stationary.exact.workspace import MAX_NODES, Work

WIDEST_STEP = 0.28
LOWEST_S = 0.03
NEGLIGIBLE_EXPONENT = 40.0
LEAST_ROOT_V = 0.06 * NEGLIGIBLE_VALUE
"""The lattice ends as if sqrt(v) were never below this."""

MOST_SINGLE_LAGS = 32
"""Up to this many lags between nodes are taken one by one, which is then the cheaper way."""

_NEGLIGIBLE_SHARE = 1e-16
_ERROR_FACTOR = 4.0
"""The error at the first node, over that of independent gradients."""
_ERROR_PER_LAG = 2e-3
"""Each lag adds this to the factor: the same rounding of P recurs, so it builds up."""
_LAGS_PER_RUN = 20
"""A run rounds about as much as this many single lags."""


@jitable
def _nodes_to(root_v: float, step: float) -> int:
    """An even number of nodes, after which exp(-s v) is negligible."""
    span = log(NEGLIGIBLE_EXPONENT / (root_v * root_v * LOWEST_S))
    return min((int(span / step) + 3) // 2 * 2, MAX_NODES)


@borrowing
def _evaluate(series: Floats, s: float, state: Floats) -> None:
    for row in range(ROWS):
        for j in range(state.shape[1]):
            state[row, j] = evaluate(series[:, row, j], s)


@borrowing
def _tilt(run: Run, stage: int, values: Floats, variance: float, t: float, gain: float) -> None:
    shrink, offset = 1.0, 0.0
    if variance:
        shrink, offset = 1.0 / fma(2.0 * t, variance, 1.0), -0.5 * log1p(2.0 * t * variance)
    kept, lost, pull = run.kept[stage], run.lost[stage], run.pull[stage]
    for j in range(values.size):
        value = values[j]
        exponent = fma(-t * shrink, value * value, offset)
        share, loss = exp(exponent), -expm1(exponent)
        kept[j], lost[j], pull[j] = share, loss, gain * shrink * value * share


@borrowing
def _carry_state(run: Run, row: int, state: Floats) -> None:
    """What a row has one lag before each stage: from the run's start, and from new gradients."""
    for stage in range(STAGES):
        carried, start = run.carried[row, stage], 0.0
        for k in range(STAGES):
            start += run.difference[stage, k]
        for j in range(carried.size):
            carried[j] = start * state[row, j]
        if row != MASS:
            for j in range(carried.size):
                total = carried[j] + _added(run, row, stage, j)
                for k in range(STAGES):
                    total = fma(-run.difference[stage, k], _added(run, row, k, j), total)
                carried[j] = total


@borrowing
def _added(run: Run, row: int, stage: int, j: int) -> float:
    pull = run.pull[stage, j]
    return float((pull if row == MOMENTUM else abs(pull)) * run.arrived[MASS, stage, j])


@borrowing
def _finish_lag(run: Run, row: int, state: Floats, decay: float) -> None:
    """Take a row from the last stage."""
    last = STAGES - 1
    for j in range(state.shape[1]):
        added = 0.0 if row == MASS else _added(run, row, last, j)
        state[row, j] = fma(decay * run.arrived[row, last, j], run.kept[last, j], added)


@borrowing
def _weigh(work: Work, step: float, lags_per_node: float) -> None:
    """Take the exponentials from G, and give what remains its weight in the trapezoid rule."""
    work.term_size = _ERROR_FACTOR * work.mean_magnitude
    for i in range(work.count):
        weight = step * work.root[i]
        matched = exponential_sum(work, exp(-RATE_UNIT * work.root[i] * work.root[i]))
        work.remainder[i] = weight * (work.remainder[i] - matched)
        work.magnitude[i] *= weight * fma(_ERROR_PER_LAG * lags_per_node, float(i), _ERROR_FACTOR)


def march_kernel(method: ModuleType, seconds: Callable[..., float]) -> Callable[..., None]:
    """The kernel that fills in the nodes, by a module's `move` and `solve`."""
    move, solve = method.move, method.solve

    def march(
        workspace: Any,
        moves: Any,
        run: Run,
        values: Floats,
        variance: float,
        beta1: float,
        beta2: float,
        is_lagged: bool,
        series: Floats,
    ) -> None:
        work, state = workspace[0], np.empty((ROWS, values.size))
        log_beta2, gain = log_of_beta(beta2), 1.0 - beta1
        systems, rows = (1, 1) if is_lagged else (2, ROWS)

        # Nodes lie a whole number of lags apart, or several lattices interleave.
        lags = max(int(WIDEST_STEP / -log_beta2), 1)
        stride = int(-log_beta2 / WIDEST_STEP) + 1
        step = -log_beta2 * lags / stride
        least_root_v = max(0.0 if variance else work.smallest, LEAST_ROOT_V)
        fewest = _nodes_to(work.spacing, step)
        count = max(_nodes_to(least_root_v, step), fewest)
        # The bound on G only falls, so the rest of the integral is at most bound / least_root_v.
        negligible = _NEGLIGIBLE_SHARE * work.mean_magnitude * least_root_v
        is_single = lags <= MOST_SINGLE_LAGS
        if not is_single:
            set_stages(run, lags)
        factors = np.empty(lags if is_single else STAGES)
        for k in range(factors.size):
            before_node = lags - 1.0 - k if is_single else lags * (1.0 - run.points[k])
            factors[k] = (1.0 - beta2) * exp(before_node * log_beta2)

        for lattice in range(min(stride, count)):
            i, below = lattice, LOWEST_S * exp(lattice * step + lags * log_beta2)
            if i >= count:
                break
            _evaluate(series, below, state)
            while i < count:
                s = LOWEST_S * exp(i * step)
                for k in range(factors.size):
                    _tilt(
                        run, STAGES - 1 if is_single else k, values, variance, s * factors[k], gain
                    )
                    for row in range(rows if is_single else 0):
                        move(moves, state[row], run.arrived[row, STAGES - 1])
                        _finish_lag(run, row, state, 1.0 if row == MASS else beta1)
                for system in range(0 if is_single else systems):
                    for row in rows_of(system):
                        _carry_state(run, row, state)
                    solve(moves, run, rows_of(system), beta1 if system else 1.0, system * gain)
                    for row in rows_of(system):
                        _finish_lag(run, row, state, 1.0)
                if is_lagged:
                    move(moves, state[MASS], state[MOMENTUM])
                    put_next_gradient(state, values)
                work.root[i], work.remainder[i] = math.sqrt(s), total_of(state[MOMENTUM])
                work.magnitude[i] = abs(total_of(state[BOUND]))
                if work.magnitude[i] <= negligible:
                    count = min(count, max(i // 2 * 2 + 2, fewest))
                i += stride
        work.count = count
        _weigh(work, step, lags / stride if is_single else _LAGS_PER_RUN)

    return kernel("the exact drift on a chain", key=method.__name__, seconds=seconds)(march)
