"""What the stepper needs from a problem: a draw for each step, and the gradient that it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adamphase.arrays import Floats, Ints
from adamphase.jit import borrowing, jitable
from adamphase.problems.finite_sum import Point

CHUNK = 512
"""The most steps in a window."""
WIDTH = 32
"""The most lanes in a window."""


class Window(NamedTuple):
    """The `steps` steps after `done`, for `lanes` lanes from `first` on."""

    done: int
    steps: int
    first: int
    lanes: int


class Draws(NamedTuple):
    """A window's draws: that of a step and lane is `values[starts[step] + lane]`."""

    values: Floats
    """Room for CHUNK + 1 rows of WIDTH."""
    starts: Ints
    """step * WIDTH, unless the source lets steps share a row."""


GIVEN = "given"
"""The `code` of a source whose gradients are known in advance."""


@dataclass(frozen=True)
class Source:
    """The gradients of several lanes. Both functions are jitable."""

    code: str
    """Names the two functions, for the kernel cache."""
    gradient: Callable[[Point, float, Point], Point]
    """`gradient(x, draw, parameters)`, for one lane."""
    fill: Callable[[Draws, Window, Floats, Any], None]
    """`fill(draws, window, cursors, inputs)`. A lane's windows come in order."""
    inputs: Any
    start: Floats
    """x at the start: a row for each coordinate, a column for each lane."""
    parameters: Floats
    """A row for each parameter, a column for each lane."""
    cursor_size: int = 0
    """How many numbers a lane keeps between calls of `fill`. They start at 0."""
    depends_on_x: bool = False
    epoch: int = 1
    """The number of steps that share a step size."""


@jitable
def drawn_gradient(x: Point, draw: float, parameters: Point) -> Point:
    return (draw,)


@borrowing
def _copy_rows(draws: Draws, window: Window, cursors: Floats, inputs: tuple[Floats, int]) -> None:
    gradients, before = inputs
    done, steps, first, lanes = window
    for row in range(steps):
        for lane in range(lanes):
            given = gradients[np.uint64(done - before + row), np.uint64(first + lane)]
            draws.values[row * WIDTH + lane] = given


def given_gradients(gradients: Floats, before: int = 0) -> Source:
    """A lane for each column. The first row is the gradient of step `before` + 1."""
    rows = np.ascontiguousarray(gradients, np.float64).view()
    rows.flags.writeable = False  # numba would compile once more for a read-only array
    lanes = rows.shape[1]
    start, parameters = np.zeros((1, lanes)), np.zeros((0, lanes))
    return Source(GIVEN, drawn_gradient, _copy_rows, (rows, before), start, parameters)
