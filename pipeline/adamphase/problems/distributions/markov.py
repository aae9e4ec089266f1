"""Gradients that follow a Markov chain over a few values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.errors import InputError
from adamphase.parameters import Number
from adamphase.problems.distributions.finite import (
    SUM_TOLERANCE,
    VALUE,
    flat_list,
    mean_of,
    require_scale,
)

MOST_STATES = 1000
_TRANSITION = Number("transitions", 0.0, 0, 1)


@dataclass(init=False, eq=False)
class Markov:
    """The gradient is `values[i]` in state i. The next state is j with `transitions[i][j]`.

    The chain starts in its stationary law, and every state must lead to every other.

    >>> Markov([-1, 50], [[0.99, 0.01], [0.24, 0.76]]).probabilities.round(9).tolist()
    [0.96, 0.04]
    """

    values: Floats
    """The gradient in each state."""
    transitions: Floats
    """A square matrix, whose rows each sum to 1."""
    probabilities: Floats
    """The stationary law."""

    def __init__(self, values: ArrayLike, transitions: ArrayLike) -> None:
        self.values, matrix = flat_list(VALUE, values), _TRANSITION.array(transitions)
        count = self.values.size
        if matrix.shape != (count, count) or count > MOST_STATES:
            raise InputError(
                f"transitions has the shape {matrix.shape}, for {count} values. Give a row and a "
                f"column for each value, and at most {MOST_STATES:,} values."
            )
        require_scale(self.values)
        totals = matrix.sum(axis=1)
        if (wrong := np.flatnonzero(np.abs(totals - 1) > SUM_TOLERANCE)).size:
            raise InputError(
                f"Row {wrong[0]} of transitions sums to {totals[wrong[0]]:.12g}. Each row holds "
                "the chances of the next state, and must sum to 1."
            )
        self.transitions = matrix / totals[:, None]
        self.probabilities = _stationary_law(self.transitions)

    @property
    def mean(self) -> float:
        """The mean gradient."""
        return mean_of(self.values, self.probabilities)

    def __str__(self) -> str:
        return f"chain of {self.values.size:,} states"


def _stationary_law(transitions: Floats) -> Floats:
    """By removing one state after another (Grassmann, Taksar and Heyman), which never subtracts."""
    matrix, law = transitions.copy(), np.ones(len(transitions))
    with np.errstate(all="ignore"):
        for last in range(len(matrix) - 1, 0, -1):
            matrix[:last, last] /= matrix[last, :last].sum()
            matrix[:last, :last] += matrix[:last, last, None] * matrix[last, :last]
        for state in range(1, len(matrix)):
            law[state] = (law[:state] * matrix[:state, state]).sum()
    if not (np.isfinite(law) & (law > 0)).all():
        raise InputError(
            "Some state of the chain never leads to some other, so its long run depends on its "
            "start. Remove the states that do not recur, or connect them."
        )
    return np.asarray(law / law.sum())
