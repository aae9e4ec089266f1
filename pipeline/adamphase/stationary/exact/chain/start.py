"""The Taylor series of each row about s = 0, which stand for all the nodes below the lowest."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import exp, expm1, fma
from adamphase.jit import borrowing, kernel
from adamphase.stationary.exact.chain.run import (
    BOUND,
    MASS,
    MOMENTUM,
    ROWS,
    STAGES,
    Run,
    put_next_gradient,
    rows_of,
    total_of,
)
from adamphase.stationary.exact.lag_rule import log_of_beta
from adamphase.stationary.exact.series import RATE_UNIT, match_exponentials
from adamphase.stationary.exact.workspace import ORDER, Work


@borrowing
def _describe(work: Work, values: Floats, probabilities: Floats) -> None:
    work.smallest, work.mean, work.mean_magnitude = 1.0, 0.0, 0.0
    for j in range(values.size):
        work.smallest = min(work.smallest, abs(values[j]))
        work.mean = fma(probabilities[j], values[j], work.mean)
        work.mean_magnitude = fma(probabilities[j], abs(values[j]), work.mean_magnitude)
    work.mean_error = work.mean_magnitude


@borrowing
def _expand_tilt(tilts: Floats, values: Floats, variance: float, weight: float) -> None:
    """The series of e and of f in s, from each state's normal moments. t is `weight` s."""
    for j in range(values.size):
        even, odd, factor = 1.0, values[j], 1.0
        for n in range(ORDER):
            tilts[0, n, j], tilts[1, n, j] = factor * even, factor * odd
            even = values[j] * odd + (2 * n + 1) * variance * even
            odd = values[j] * even + (2 * n + 2) * variance * odd
            factor *= -weight / (n + 1)


@borrowing
def _carry_terms(run: Run, row: int, n: int, moved: Floats, tilts: Floats, gain: float) -> None:
    """What term n of a row's series owes to the terms already known, at every stage alike."""
    for j in range(moved.shape[2]):
        total = 0.0
        if row != MASS:
            for k in range(n + 1):
                total = fma(moved[MASS, k, j], tilts[1, n - k, j], total)
            total *= -gain if row == BOUND and tilts[1, 0, j] < 0.0 else gain
        for k in range(n):
            total = fma(moved[row, k, j], tilts[0, n - k, j], total)
        for stage in range(STAGES):
            run.carried[row, stage, j] = total


def start_kernel(method: ModuleType, seconds: Callable[..., float]) -> Callable[..., Floats]:
    """The kernel that returns the series as [term, row, state], by a module's `move` and `solve`.

    It also puts the law's means and the exponentials that match G in the workspace.
    """
    move, solve = method.move, method.solve

    def start(
        workspace: Any,
        moves: Any,
        run: Run,
        values: Floats,
        variance: float,
        beta1: float,
        beta2: float,
        is_lagged: bool,
        probabilities: Floats,
    ) -> Floats:
        work, states = workspace[0], values.size
        log_beta1, log_beta2 = log_of_beta(beta1), log_of_beta(beta2)
        series, moved = np.empty((ORDER, ROWS, states)), np.empty((ROWS, ORDER, states))
        tilts = np.empty((2, ORDER, states))
        _expand_tilt(tilts, values, variance, 1.0 - beta2)
        for stage in range(STAGES):  # each term solves a run in which nothing changes
            for k in range(STAGES):
                run.difference[stage, k] = 0.0
            for j in range(states):
                run.kept[stage, j], run.lost[stage, j] = 1.0, 0.0
        for j in range(states):
            series[0, MASS, j] = moved[MASS, 0, j] = probabilities[j]
        for n in range(ORDER):
            for system in range(0 if n else 1, 1 if is_lagged else 2):
                for row in rows_of(system):
                    _carry_terms(run, row, n, moved, tilts, 1.0 - beta1)
                log_decay = system * log_beta1 + n * log_beta2
                solve(moves, run, rows_of(system), exp(log_decay), -expm1(log_decay))
                for row in rows_of(system):
                    for j in range(states):
                        moved[row, n, j] = run.arrived[row, 0, j]
                        series[n, row, j] = run.arrived[row, 0, j] + run.carried[row, 0, j]
            if is_lagged:
                move(moves, series[n, MASS], series[n, MOMENTUM])
                put_next_gradient(series[n], values)
            work.log_series[n], work.momentum_series[n] = 0.0, total_of(series[n, MOMENTUM])
        work.floor, work.spacing = 0.0, math.sqrt(RATE_UNIT)  # the series is that of G itself
        match_exponentials(work, 1.0)
        _describe(work, values, probabilities)
        return series

    return kernel("the start of a chain", key=method.__name__, seconds=seconds)(start)
