"""G(s) = E[m exp(-s v)] for gradients that follow a Markov chain. See docs/mathematics.md."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from adamphase.arrays import Floats
from adamphase.stationary.exact.chain import bursts, dense
from adamphase.stationary.exact.chain.march import (
    LEAST_ROOT_V,
    LOWEST_S,
    MOST_SINGLE_LAGS,
    NEGLIGIBLE_EXPONENT,
    WIDEST_STEP,
    march_kernel,
)
from adamphase.stationary.exact.chain.run import STAGES, empty_run
from adamphase.stationary.exact.chain.start import start_kernel

_NOISE_REACH = 3.0
"""Deviations of noise in the scale: enough for it to bound the moments that the series uses."""
_SLOWDOWN = 1000
"""Of the interpreter, against machine code."""


class Chain(NamedTuple):
    """Gradients that depend on the state of a stationary Markov chain."""

    values: Floats
    """Each state's gradient (its mean, with noise) at lam = 1. They may repeat or be 0."""
    probabilities: Floats
    """The stationary law, all positive."""
    transitions: Floats | None
    """A row-stochastic matrix, or None for independent draws from `probabilities`."""
    burst: float
    """The chain moves with probability 1/burst, and otherwise keeps its state."""
    noise: float
    """The deviation of fresh Gaussian noise, added at each step."""


def chain_transform(
    workspace: Any, chain: Chain, beta1: float, beta2: float, is_lagged: bool = False
) -> None:
    """Fill `workspace[0]` with the transform, ready for the integral at any eps.

    With `is_lagged`, m is this step's gradient and v is that of the step before, as in ADOPT.
    The scale, the spacing and the nodes do not depend on beta1, though their count does.
    """
    values, burst = np.asarray(chain.values, np.float64), float(chain.burst)
    scale = float(np.abs(values).max() + _NOISE_REACH * chain.noise) or 1.0
    probabilities, states = _summing_to_one(chain.probabilities), len(values)
    is_dense = _is_dense(states, chain.transitions is None)
    moves: bursts.Moves | dense.Moves
    if not is_dense:
        moves = bursts.moves_of(probabilities, burst)
    elif chain.transitions is None:
        moves = dense.moves_of(probabilities[None].repeat(states, 0), burst)
    else:
        moves = dense.moves_of(_summing_to_one(chain.transitions), burst)
    workspace["scale"], noise = scale, float(chain.noise) / scale
    start, march = _kernels(is_dense)
    cell = (values / scale, noise * noise, float(beta1), float(beta2), bool(is_lagged))
    arguments = (workspace, moves, empty_run(states), *cell)
    march(*arguments, start(*arguments, probabilities))


def chain_seconds(states: int, is_independent: bool, beta2: Floats, spread: Floats) -> Floats:
    """Roughly what a transform costs, with `is_independent` for a chain without `transitions`.

    `spread` is the largest magnitude over the smallest. It may be infinite.
    """
    if _is_dense(states, is_independent):
        lag, run = 2.5e-8 + 1e-9 * states**2, 1e-6 + 3.5e-7 * states**2 + 1.5e-8 * states**3
    else:
        lag, run = 3e-8 + 2e-9 * states, 6e-6 + 4.5e-7 * states
    lags = np.maximum(WIDEST_STEP // -np.log(np.maximum(beta2, 0.5)), 1)
    node = np.where(lags <= MOST_SINGLE_LAGS, lags * lag, run)
    span = np.log(NEGLIGIBLE_EXPONENT / LOWEST_S * np.clip(spread, 4, 1 / LEAST_ROOT_V) ** 2)
    return np.asarray(2e-5 + STAGES * run + span / WIDEST_STEP * node)


@cache
def _kernels(is_dense: bool) -> tuple[Callable[..., Floats], Callable[..., None]]:
    def seconds(*arguments: Any) -> float:
        """To interpret the whole transform: it is no use to spare only its start the compiler."""
        sizes, beta2 = np.abs(arguments[3]), arguments[6]
        spread = np.array(sizes.max() / max(sizes.min(), LEAST_ROOT_V))
        return _SLOWDOWN * float(chain_seconds(len(sizes), not is_dense, np.array(beta2), spread))

    method = dense if is_dense else bursts
    return start_kernel(method, seconds), march_kernel(method, seconds)


def _is_dense(states: int, is_independent: bool) -> bool:
    """Vectors across so few states would stay empty."""
    return states <= 2 or not is_independent


def _summing_to_one(shares: Floats) -> Floats:
    shares = np.ascontiguousarray(shares, np.float64)
    return np.asarray(shares / shares.cumsum(-1)[..., -1:])  # unlike sum, cumsum has one order
