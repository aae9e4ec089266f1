"""The numbers that a forecast takes, in Python, the command and sweeps alike, and its limits."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from adamphase import parameters
from adamphase.arrays import Bools
from adamphase.errors import InputError
from adamphase.parameters import Number

BATCH = Number("batch", 1024, 1, 1e10, whole=True)
BETA1 = parameters.BETA1
BETA2 = replace(parameters.BETA2, low=0.5, high=0.99999999, ends="[]")
EPS = replace(parameters.EPS, high=1e3)
TARGET = Number("target", 1e-3, 1e-12, 1e3)
LEAST_EPS = 1e-30

LIMITS = (
    "The forecast is close for a model of biases alone. For a transformer it gives the order of "
    "the loss and understates it, and it does not give the ratios. It leaves out weight decay, and "
    "that tokens come in bursts."
)


def is_unbounded(beta1: ArrayLike, beta2: ArrayLike, eps: ArrayLike) -> Bools:
    """Whether m outlasts sqrt(v) with no eps, so that a rare token's steps have no bound."""
    return np.asarray((np.square(beta1) >= beta2) & (np.asarray(eps) == 0))


def check_eps(beta1: ArrayLike, beta2: ArrayLike, eps: ArrayLike) -> None:
    values = np.atleast_1d(np.asarray(eps, np.float64))
    if (tiny := values[(values > 0) & (values < LEAST_EPS)]).size:
        raise InputError(
            f"eps = {tiny[0]:.15g} is not allowed: it must be 0, or {LEAST_EPS:g} or more."
        )
    if is_unbounded(beta1, beta2, eps).any():
        raise InputError(
            "With eps = 0 and beta1^2 >= beta2, a rare token's steps have no bound. Give an eps "
            "above 0."
        )
