"""The drift D(eps) = integral of G(s) phi(eps sqrt(s)) / sqrt(s) ds, from the transform G."""

import math
from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import exp, fma, horner
from adamphase.jit import jitable, kernel, subroutine
from adamphase.stationary.exact.transform import transform
from adamphase.stationary.exact.workspace import (
    AT_BETA1,
    AT_BETA2,
    AT_EPS,
    AT_NOISE,
    ORDER,
    RULE_POINTS,
    Work,
)

RELATIVE_ERROR = 2e-13
"""The error as a share of the size of the terms that cancel in D."""

# phi(z) / y^2 as a polynomial in 2 y - 1, where y = 4 / (4 + z): its Chebyshev interpolant.
_PHI = (
    8.906198532701649e-10, 6.40947329362873e-10, -1.0327352525721817e-08, -1.0028561792153291e-08,
    7.257596456128767e-08, 1.1158315197350158e-07, -4.0826299051817926e-07, -1.1342125956331886e-06,
    1.5319800407177193e-06, 1.0304748992094559e-05, 6.185875953745733e-06, -6.766770221619944e-05,
    -0.00021720388420431942, -5.440439469657628e-05, 0.0017980353530606208, 0.008120527260873905,
    0.022476905552951412, 0.046948584776972065, 0.07888476954974437, 0.10896317739894532,
    0.12319336252298103, 0.109359839459132, 0.06476701219004291,
)  # fmt: skip
_PHI_EVEN, _PHI_ODD = _PHI[::2], _PHI[1::2]
_INVERSE_ROOT_PI = 1 / math.sqrt(math.pi)
_MEMORIES_TO_FADE = 100.0
_DOMINANT_EPS = 1e100  # from here on D is E[g] / eps to every digit


@jitable
def phi(z: float) -> float:
    """1/sqrt(pi) - z erfcx(z) for z >= 0, without the cancellation."""
    y = 4.0 / (4.0 + z)
    u = fma(2.0, y, -1.0)
    return y * y * fma(u, horner(_PHI_ODD, u * u), horner(_PHI_EVEN, u * u))


@jitable
def _nodes_part(work: Work, eps: float) -> tuple[float, float]:
    """The trapezoid sums of the remainder and of the magnitude."""
    if work.eps_inside:
        for i in range(work.count):
            z = eps * work.root[i]
            work.kernel[i] = _INVERSE_ROOT_PI * exp(-z * z)
    else:
        for i in range(work.count):
            work.kernel[i] = phi(eps * work.root[i])
    even = odd = even_size = odd_size = 0.0
    for pair in range(work.count // 2):
        i = 2 * pair
        even = fma(work.kernel[i], work.remainder[i], even)
        odd = fma(work.kernel[i + 1], work.remainder[i + 1], odd)
        even_size = fma(work.kernel[i], work.magnitude[i], even_size)
        odd_size = fma(work.kernel[i + 1], work.magnitude[i + 1], odd_size)
    return even + odd, even_size + odd_size


@jitable
def _exponentials_part(work: Work, eps: float) -> float:
    """Their integrals, as differences from the first: so a tiny mean keeps its digits."""
    unit = work.spacing
    base = math.sqrt(unit * unit + eps * eps) if work.eps_inside else unit + eps
    total = 0.0
    for j in range(2, ORDER + 1):
        if work.eps_inside:
            denominator = math.sqrt(j * j * unit * unit + eps * eps)
            gap = (j * j - 1) * unit * unit / (denominator + base)
        else:
            denominator, gap = j * unit + eps, (j - 1) * unit
        total += work.amplitude[j - 1] * gap / denominator
    return float((work.mean - total) / base)


@jitable
def _tail_error(work: Work, cell: Floats, size: float) -> float:
    """What the tails beyond the atoms can do: lift m for a while, and damp the steps for longer."""
    beta1, beta2 = cell[AT_BETA1], cell[AT_BETA2]
    lift: float = work.tail_moment / (work.typical + cell[AT_NOISE] + cell[AT_EPS])
    if beta1 * beta1 < beta2 or not beta1:  # then one gradient, however large, moves x only so far
        lag = beta1 / math.sqrt(beta2) if beta1 else 0.0
        lift = min(lift, work.tail_mass * (1.0 - beta1) / (math.sqrt(1.0 - beta2) * (1.0 - lag)))
    return lift + float(work.tail_mass * size * _MEMORIES_TO_FADE / (1.0 - beta2))


@subroutine
def drift_of_cell(work: Work, law: Floats, cell: Floats) -> tuple[float, float]:
    """D and its error. The transform is kept until a cell needs another."""
    is_held = True
    for axis in range(AT_EPS):
        is_held &= work.held[axis] == cell[axis]
        work.held[axis] = cell[axis]
    if not is_held:
        transform(work, law, cell)
        work.transforms += 1
    eps = cell[AT_EPS] / work.scale
    if eps > _DOMINANT_EPS:
        return work.mean / eps, work.relative_error * work.mean_error / eps
    drift, size = _nodes_part(work, eps)
    reach = 4.0 * work.spacing  # about the largest sqrt(v)
    size += (work.mean_error + work.term_size * reach / (reach + eps)) / (reach + eps)
    error = work.relative_error * size
    if work.tail_mass:
        error += _tail_error(work, cell, size)
    return drift + _exponentials_part(work, eps), error


def interpreted_seconds(workspace: Any, law: Floats, cells: Floats, *_: Any) -> float:
    """About what the interpreter takes for these cells' transforms and integrals."""
    before = np.concatenate([workspace["held"], cells[:-1, :AT_EPS]])
    beta2 = cells[(cells[:, :AT_EPS] != before).any(axis=1), AT_BETA2]
    points = np.minimum(0.3 / (1.0 - beta2), RULE_POINTS)
    return 1e-3 * float((points + 2).sum() * law.shape[1] + len(cells))


@kernel("the exact drift", seconds=interpreted_seconds)
def drift_of_cells(workspace: Any, law: Floats, cells: Floats, results: Floats) -> None:
    """Write D and its error for each row of `cells` to a row of `results`."""
    for row in range(cells.shape[0]):
        results[row, 0], results[row, 1] = drift_of_cell(workspace[0], law, cells[row])
