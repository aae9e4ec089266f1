"""Every zero of the drift along an axis of the kernels' own table.

An axis is scanned in x, where its value (for a beta, its odds) is origin + unit expm1(x). So the
steps are even near the origin and logarithmic beyond, as the features of D are.
"""

from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import expm1, log1p
from adamphase.jit import jitable, kernel
from adamphase.problems.spike import spike_search
from adamphase.stationary.exact.integral import drift_of_cell, interpreted_seconds
from adamphase.stationary.exact.transform import NEGLIGIBLE_VALUE, SMALLEST_BETA2, SMALLEST_EPS
from adamphase.stationary.exact.workspace import (
    AT_BETA2,
    AT_C,
    AT_DELTA,
    AT_EPS,
    AT_NOISE,
    Work,
)
from adamphase.stationary.exact.zeros import AT_COUNT, AT_CROSSINGS, SCAN_STEP, zero_finder

LARGEST_ODDS = 1e15
_TAIL_REACH = 1e-3
"""With tails beyond the atoms, a scan in eps ends at this share of the largest atom."""


@jitable
def _value_at(work: Work, x: float) -> float:
    value: float = work.origin + work.unit * expm1(x)
    return value / (1.0 + value) if work.axis <= AT_BETA2 else value


@jitable
def _sample(context: Any, x: float) -> tuple[float, float]:
    """A smooth positive multiple of D, and its sign."""
    work, law, cell = context
    cell[work.axis] = value = _value_at(work, x)
    drift, error = drift_of_cell(work, law, cell)
    sign = np.sign(drift) if abs(drift) > error else 0.0
    return drift * (work.unit + value) if work.axis >= AT_NOISE else drift, sign


_find_zeros = zero_finder(_sample)


@jitable
def _frame_eps(work: Work, cell: Floats) -> float:
    noise = cell[AT_NOISE] / work.scale
    has_zeros = work.smallest < NEGLIGIBLE_VALUE and noise < SMALLEST_EPS
    is_open = has_zeros or (noise > 0 and cell[AT_BETA2] < SMALLEST_BETA2)
    work.origin = max(SMALLEST_EPS * work.scale if is_open else 0.0, work.lowest_eps)
    least = 1.0 / work.root[work.count - 1] if noise else work.smallest  # of sqrt(v)
    work.unit = max(work.origin, least * work.scale)
    high: float = 2.0 * work.scale / max(abs(work.mean) / (work.mean_magnitude + noise), 1e-50)
    if work.tail_mass:
        return float(min(high, max(_TAIL_REACH * work.scale, 1e12 * work.typical)))
    return high


@jitable
def _frame_axis(work: Work, law: Floats, cell: Floats) -> float:
    """Set the origin and unit, and return the last x. Theorem 4(ii) settles what lies outside."""
    if work.axis == AT_C or work.axis == AT_DELTA:
        work.origin, work.unit, high = spike_search(work.axis == AT_C, cell[AT_C], cell[AT_DELTA])
    else:
        cell[work.axis] = 0.0
        drift_of_cell(work, law, cell)  # which describes the law
        share = 0.1 * min(1.0, max(work.smallest, cell[AT_EPS] / work.scale))
        if work.axis == AT_EPS:
            high = _frame_eps(work, cell)
        elif work.axis == AT_NOISE:
            work.origin, work.unit = 0.0, max(share, SMALLEST_EPS) * work.scale
            high = 30.0 * work.scale / np.sqrt(max(abs(work.mean) / work.mean_magnitude, 1e-50))
        else:
            work.origin, high = 0.0, LARGEST_ODDS
            work.unit = share * share if work.axis == AT_BETA2 else share
    return log1p(max(high - work.origin, 0.0) / work.unit)


def _interpreted_seconds(workspace: Any, law: Floats, cells: Floats, axis: int, _: Floats) -> float:
    if axis == AT_EPS:
        return 2 * interpreted_seconds(workspace, law, cells)
    return float(law.shape[1] * len(cells))  # each of some 100 samples is a transform


@kernel("the exact boundary", seconds=_interpreted_seconds)
def scan_cells(workspace: Any, law: Floats, cells: Floats, axis: int, results: Floats) -> None:
    """Scan each row of `cells` into a row of `results`. Their column `axis` is overwritten."""
    work = workspace[0]
    work.axis = axis
    for row in range(cells.shape[0]):
        cell, result, repeats = cells[row], results[row], row > 0
        for column in range(cells.shape[1]):
            repeats &= column == axis or cell[column] == cells[row - 1, column]
        if repeats:
            for column in range(results.shape[1]):
                result[column] = results[row - 1, column]
            continue
        last = _frame_axis(work, law, cell)
        is_plain = work.is_spike and cell[AT_C] <= work.clip and not cell[AT_NOISE]
        steps = 1 if axis == AT_EPS and is_plain else int(last / SCAN_STEP) + 1
        _find_zeros((work, law, cell), last, steps, result)
        for place in range(AT_CROSSINGS, min(AT_CROSSINGS + int(result[AT_COUNT]), result.size)):
            result[place] = _value_at(work, result[place])
