"""A finite sum as the stepper's source of gradients, and its gradients at given points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.errors import InputError
from adamphase.jit import borrowing, jitable, kernel
from adamphase.problems.compiling import (
    in_words,
    inlined,
    is_numbers,
    result_type,
    short_compile_errors,
)
from adamphase.problems.finite_sum import Point, Problem
from adamphase.problems.orders import Order, fill_components
from adamphase.problems.source import Draws, Source, Window
from adamphase.problems.tuples import add, promise_no_overlap, read

SUM, SQUARES, LARGEST_SQUARE = range(3)
"""What `gradient_sums` makes of the components, coordinate by coordinate."""

_summers: dict[str, Callable[..., None]] = {}


def sum_source(problem: Problem, cells: Columns, order: str, seed: int) -> Source:
    """A lane for each cell. They all have the same n, and `cells` has a column "replicate".

    In the order "full" each step takes the gradient of the whole sum, and is an epoch.
    """
    n, component = int(problem.components(cells)[0]), inlined(problem.definition.gradient)

    @jitable
    def whole(x: Point, n: float, parameters: Point) -> Point:
        total = component(x, 0.0, parameters)
        for j in range(1, int(n)):
            total = add(total, component(x, float(j), parameters))
        return total

    is_full = order == "full" and n > 1
    return Source(
        code=repr((problem.identity, is_full)),
        gradient=whole if is_full else component,
        fill=_fill_count if is_full else fill_components,
        inputs=n if is_full else Order.of(order, n, seed, cells["replicate"]),
        start=problem.start(cells),
        parameters=problem.parameter_rows(cells),
        depends_on_x=True,
    )


def check_gradient(problem: Problem, cells: Columns) -> None:
    """Refuse a user's gradient that numba cannot compile, or that does not fit its start."""
    dimension, count = len(problem.start(cells)), len(problem.parameters)
    x, owner = (0.0,) * dimension, f"problem {problem.name!r}"
    usage = "gradient(x, j, parameters)"
    result = result_type(problem.definition.gradient, (x, 0.0, (0.0,) * count), owner, usage)
    if not is_numbers(result, dimension) or len(set(result)) > 1:
        raise InputError(
            f"The gradient of {owner} returns {in_words(result)}, but it must be a tuple of floats "
            f"as long as its start, which has {dimension}. Write (g,) for one, and 0.0 for 0."
        )


@borrowing
def _fill_count(draws: Draws, window: Window, cursors: Floats, n: Any) -> None:
    for place in range(len(draws.values)):
        draws.values[place] = n


def gradient_sums(
    problem: Problem, parameters: Floats, x: Floats, components: range, fold: int = SUM
) -> Floats:
    """The sum of these components' gradients. It is indexed like x: by point, coordinate, lane."""
    key = repr(problem.identity)
    if key not in _summers:
        _summers[key] = kernel("the sums of gradients", key=key)(_make_summer(problem))
    _, dimension, lanes = x.shape
    x_rows, parameter_rows = (
        tuple(range(0, k * lanes, lanes)) for k in (dimension, len(parameters))
    )
    totals = np.zeros(x.shape)
    flat = (np.ascontiguousarray(array).ravel() for array in (x, parameters, totals))
    with short_compile_errors():
        _summers[key](
            *flat, x_rows, parameter_rows, (components.start, components.stop), lanes, fold
        )
    return totals


def _make_summer(problem: Problem) -> Callable[..., None]:
    gradient = inlined(problem.definition.gradient)

    def add_gradients(
        x: Floats,
        parameters: Floats,
        totals: Floats,
        x_rows: tuple[int, ...],
        parameter_rows: tuple[int, ...],
        components: tuple[int, int],
        lanes: int,
        fold: int,
    ) -> None:
        promise_no_overlap()
        for point in range(0, len(x), len(x_rows) * lanes):
            for j in range(*components):
                for lane in range(lanes):
                    values = read(parameters, lane, parameter_rows)
                    g = gradient(read(x, point + lane, x_rows), float(j), values)
                    if len(g) != len(x_rows):
                        raise InputError("A problem's gradient must be as long as its start.")
                    for axis in range(len(x_rows)):
                        place = np.uint64(point + lane + x_rows[axis])
                        term, total = g[axis] * (1.0 if fold == SUM else g[axis]), totals[place]
                        totals[place] = max(total, term) if fold == LARGEST_SQUARE else total + term

    return add_gradients
