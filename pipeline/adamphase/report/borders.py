"""Where, between the cells of a plane, ascent gives way to descent."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np
from contourpy import contour_generator

from adamphase.arrays import Floats
from adamphase.report.quantities import Plotted
from adamphase.report.scales import FINE, cell_edges
from adamphase.report.slices import Slice

_SMOOTH = 80
"""From this many values on each axis, a cell is too small to see."""
_GAP = np.full((1, 2), np.nan)


class Border:
    """Its points are in the coordinates of `centres`, the cells' places on the axes' scales."""

    def __init__(self, part: Slice, quantity: Plotted, centres: Sequence[Floats]) -> None:
        self.centres, self.sides = centres, quantity.sides(part)
        self.field: Floats | None = None
        """On a grid fine enough to interpolate: values whose sign is that of `sides`."""
        values, least = quantity.values(part), min(self.sides.shape)
        if least >= FINE and quantity.ascent:
            self.field = self.sides * np.abs(values)
        elif least >= FINE and quantity.solves_for == "eps" and not np.isnan(values).all():
            self.field = _continued(values, self.sides, centres)
        elif least >= _SMOOTH:
            self.field = _blurred(self.sides)

    @cached_property
    def line(self) -> Floats:
        """Its points as rows, with a row of NaN after each piece."""
        if self.field is not None:
            return joined(level_lines(self.centres, self.field, 0))
        x, y = map(cell_edges, self.centres)
        across = np.argwhere(self.sides[1:] * self.sides[:-1] < 0)
        up = np.argwhere(self.sides[:, 1:] * self.sides[:, :-1] < 0)
        edges = [[(x[i + 1], y[j]), (x[i + 1], y[j + 1])] for i, j in across]
        edges += [[(x[i], y[j + 1]), (x[i + 1], y[j + 1])] for i, j in up]
        return joined(list(np.array(edges)))


def level_lines(centres: Sequence[Floats], values: Floats, level: float) -> list[Floats]:
    x, y = centres
    return [np.asarray(line) for line in contour_generator(x, y, values.T).lines(level)]


def joined(pieces: Sequence[Floats]) -> Floats:
    return np.vstack([_GAP[:0], *(rows for piece in pieces for rows in (piece, _GAP))])


def neighbourhoods(values: Floats, reach: int = 1) -> Floats:
    """The square of cells around each one, on two more axes."""
    padded = np.pad(values, reach, "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2)


def _continued(thresholds: Floats, sides: Floats, centres: Sequence[Floats]) -> Floats:
    """A threshold falls smoothly to 0 at the onset, so it can be continued one cell beyond."""
    guesses = np.full((4, *sides.shape), np.nan)
    for guess, (axis, way) in zip(guesses, product((0, 1), (1, -1)), strict=True):
        rows, target = (plane.swapaxes(0, axis)[::way] for plane in (thresholds, guess))
        target[:-3] = _from_next_three(rows, centres[axis][::way])
    inside = np.where(sides > 0, np.nan_to_num(thresholds, nan=1.0), 0.0)
    nearby = neighbourhoods(inside).max(axis=(2, 3)).clip(1e-100)
    counts = np.count_nonzero(~np.isnan(guesses), axis=0)
    beyond = np.where(counts, np.nansum(guesses, axis=0) / counts.clip(1), -nearby)
    outside: Floats = np.minimum(beyond, -1e-9 * nearby)
    return np.select([sides > 0, sides < 0], [inside, outside], np.nan)


def _from_next_three(values: Floats, x: Floats) -> Floats:
    """Each row from the next three, or NaN unless they fall to 0 near it.

    They are fitted by a constant plus an exponential, which is what a straight line becomes on a
    logarithmic axis, however coarse that is.
    """
    here, a, b, c = (x[k : len(x) - 3 + k, None] for k in range(4))
    first, second, third = (values[k : len(x) - 3 + k] for k in (1, 2, 3))
    slope, next_slope = (second - first) / (b - a), (third - second) / (c - b)
    with np.errstate(all="ignore"):
        rate = 2 * np.log(next_slope / slope) / (c - a)
        steps = np.log1p(first / (first - second) * np.expm1(rate * (b - a))) / rate / (here - a)
        steps = np.where(np.isclose(next_slope, slope, 1e-6, 0), first / slope / (a - here), steps)
        # A contour follows the chord, so the chord is given the fit's zero.
        return np.where((steps > 0) & (steps < 1.5), first * (1 - 1 / steps), np.nan)


def _blurred(sides: Floats) -> Floats:
    """A mean over each cell's neighbours, which turns a staircase into a line."""
    weights = np.array([math.comb(8, k) for k in range(9)]) / 2**8
    mean = neighbourhoods(np.nan_to_num(sides), 4) @ weights @ weights
    return np.asarray(sides * np.maximum(sides * mean, 0.05))  # no cell changes sides
