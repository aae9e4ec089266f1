"""The exact boundary between ascent and descent, along any axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Bools, Columns, Floats
from adamphase.optimizers.stationary_form import one_momentum
from adamphase.parameters import flattened
from adamphase.problems.distributions import Finite
from adamphase.problems.gradients import distinct_rows
from adamphase.stationary.exact.crossings import Crossings, is_safe_when_small
from adamphase.stationary.exact.drift import plain
from adamphase.stationary.exact.evaluation import evaluate
from adamphase.stationary.exact.methods import Method
from adamphase.stationary.exact.model import Model, build_model
from adamphase.stationary.exact.scan import scan_cells
from adamphase.stationary.exact.search import search_cell
from adamphase.stationary.exact.workspace import CELL_AXES
from adamphase.stationary.exact.zeros import AT_COUNT, AT_CROSSINGS, AT_DECIDED, AT_FIRST_SIGN
from adamphase.verdicts import VERDICTS

USUAL_ROOM = 4
"""A scanned row has room for at least this many crossings."""

_FAINT = 1e-4  # plain sums err by about 1e-15, and a crossing must be good to 1e-10


def boundary(
    *,
    solve_for: str = "eps",
    optimizer: str = "adam",
    eps_inside: bool | None = None,
    law: object = None,
    values: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    **parameters: ArrayLike | None,
) -> float | Floats | Crossings:
    """Where Adam turns between ascent and descent, as `solve_for` varies and the rest stay.

    Args:
        solve_for: Any parameter of `drift`, such as "eps", "beta2", "C", "batch" or "tail". Leave
            that one out.
        optimizer, eps_inside, law, values, probabilities, **parameters: As for `drift`. Arrays
            broadcast.

    Returns:
        For eps on the plain spike family, eps* as a float or an array. Adam ascends exactly when
        eps < eps*, so 0.0 means never. NaN means undecided. Otherwise `Crossings`, from a search
        of the whole range, whose `float` is the crossing if there is just one.

    >>> round(boundary(C=1e4), 3)
    2667.363
    >>> print(boundary(solve_for="C", beta2=0.95))
    descends for C < 6.58199872, ascends for C > 6.58199872
    >>> print(boundary(solve_for="batch", C=1e4))
    ascends for batch <= 49, descends for batch > 49
    """
    model = build_model(optimizer, eps_inside, law, values, probabilities)
    axis = model.unknown(solve_for)
    cells = model.cells(parameters, axis)
    if axis == "eps" and model.is_bare_spike(cells):
        result: float | Floats = plain(eps_star(model, cells))
        return result
    return crossings(model, cells, axis)


def eps_star(model: Model, cells: Columns) -> Floats:
    """The threshold on the plain spike family: 0.0 if Adam never ascends, NaN if undecided."""
    found = scan(model, cells, "eps")
    return np.where(found[..., AT_DECIDED], np.fmax(found[..., AT_CROSSINGS], 0.0), np.nan)


def crossings(model: Model, cells: Columns, axis: str) -> Crossings:
    """Every crossing along `axis`, for checked columns that broadcast."""
    found = scan(model, cells, axis)
    count = found[..., AT_COUNT].astype(np.int64)
    return Crossings(
        axis,
        found[..., AT_CROSSINGS : AT_CROSSINGS + count.max(initial=0)],
        plain(star(found, axis)),
        plain(count),
        plain(np.asarray(np.take(VERDICTS, 1 + found[..., AT_FIRST_SIGN].astype(np.int64)))),
        plain(found[..., AT_DECIDED].astype(np.bool_)),
        model.axes[axis].whole,
    )


def star(found: Floats, axis: str) -> Floats:
    """Of each scanned row, the crossing that `Crossings.star` describes."""
    starts_safe, values = found[..., AT_FIRST_SIGN] > 0, found[..., AT_CROSSINGS:]
    is_lowest = is_safe_when_small(axis, starts_safe)
    crossing = np.where(is_lowest, values[..., 0], np.fmax.reduce(values, axis=-1))
    crossing = np.where(starts_safe & (found[..., AT_COUNT] == 0) & (axis == "eps"), 0.0, crossing)
    return np.where(found[..., AT_DECIDED], crossing, np.nan)


def is_faint(model: Model, cells: Columns, axis: str, crossings: Floats) -> Bools:
    """For each row of `crossings`, whether one lies where plain sums cannot place it.

    D is what a mean gradient of delta leaves after the damping of the spikes. If both are far
    smaller than the gradients, the rounding of a sum over gradients swamps them.
    """
    if not model.law.is_spike or (
        axis != "delta" and not np.count_nonzero(cells["delta"] < _FAINT)
    ):
        return np.zeros(crossings.shape[:-1], np.bool_)
    at = {name: column[..., None] for name, column in cells.items()} | {axis: crossings}
    beta1, forgetting, C = at.get("beta1", 0.0), 1 - at["beta2"], at["C"]
    overlap = (1 - beta1) * forgetting / (1 - beta1 + beta1 * forgetting)
    damping = overlap * (C - 1) * (C + 1) / (C * (1 + forgetting * C))
    is_uncut = (at.get("clip", 0) == 0) | (at.get("clip", 0) >= C)
    is_so = (np.maximum(at["delta"], damping) < _FAINT) & is_uncut
    return np.asarray(np.broadcast_to(is_so, crossings.shape).any(-1))


def scan(model: Model, cells: Columns, axis: str) -> Floats:
    """Rows as `scan_cells` writes them, in the units of `axis`, with -1 as the sign of ascent."""
    if axis == "lam":
        return _scan_lam(model, cells)
    found = _scan(model, cells, axis, USUAL_ROOM)
    if (most := int(found[..., AT_COUNT].max(initial=0))) > USUAL_ROOM:
        found = _scan(model, cells, axis, most)
    if axis == "eps":
        found[..., AT_CROSSINGS:] *= cells["lam"][..., None]
        if model.eps_inside:
            with np.errstate(over="ignore"):
                found[..., AT_CROSSINGS:] **= 2
            is_beyond_floats = np.isinf(found)
            found[..., AT_COUNT] -= is_beyond_floats.sum(-1)
            found[is_beyond_floats] = np.nan
    return found


def _scan(model: Model, cells: Columns, axis: str, room: int) -> Floats:
    is_compiled = _suits_the_kernel(model, cells, axis)
    if is_compiled.all():
        return _scan_in_kernel(model, cells, axis, room)
    shape, flat = np.broadcast(*cells.values()).shape, flattened(cells)
    is_compiled = np.broadcast_to(is_compiled, shape).ravel()
    found = np.full((len(is_compiled), AT_CROSSINGS + room), np.nan)
    if is_compiled.any():
        found[is_compiled] = _scan_in_kernel(model, _take(flat, is_compiled), axis, room)
    others = np.flatnonzero(~is_compiled)
    for rows, cell in distinct_rows(_take(flat, ~is_compiled), len(others)):
        search_cell(model, cell, axis, found[others[rows[0]]])
        found[others[rows]] = found[others[rows[0]]]
    return found.reshape(*shape, -1)


def _suits_the_kernel(model: Model, cells: Columns, axis: str) -> Bools:
    """Whether the kernel can vary this axis by itself: the atoms must stay, or be a spike's."""
    law = model.law
    if axis == "eps":
        return np.array(True)
    is_finite = law.is_spike or (not law.parameters and isinstance(law.at({}), Finite))
    is_adam = model.form.momenta is one_momentum and not model.is_lagged
    if not (is_finite and is_adam and axis in CELL_AXES):
        return np.array(False)
    is_noisy = axis == "noise" or cells.get("noise", 0) > 0
    suits = (cells.get("burst", 1) == 1) & ~np.asarray(is_noisy & (cells.get("clip", 0) > 0))
    return np.asarray(suits & ((cells.get("batch", 1) == 1) | (axis not in ("C", "delta"))))


def _scan_in_kernel(model: Model, cells: Columns, axis: str, room: int) -> Floats:
    """Scan with plain sums and short tails, then thoroughly wherever those fall short."""

    def attempt(cells: Columns, is_thorough: bool) -> Floats:
        def kernel(method: Method, space: Any, law: Floats, table: Floats) -> Floats:
            found = np.full((len(table), AT_CROSSINGS + room), np.nan)
            scan_cells(space, law, table, CELL_AXES.index(axis), found)
            if method.atoms and method.atoms.tail_mass:
                # The scan ends early, so it must end as a larger eps would, and well past a zero.
                last_sign = found[:, AT_FIRST_SIGN] * (1 - 2 * (found[:, AT_COUNT] % 2))
                is_far = (found[:, AT_CROSSINGS:] > 1e5 * method.atoms.typical).any(axis=1)
                found[:, AT_DECIDED] *= (last_sign * space[0]["mean"] > 0) & (is_thorough | ~is_far)
            found[:, AT_FIRST_SIGN] *= method.direction
            if not method.direction:
                found[:, :AT_CROSSINGS], found[:, AT_CROSSINGS:] = 0.0, np.nan
            return found

        return evaluate(model, cells, model.momenta(cells), kernel, is_thorough)

    found = attempt(cells, False)
    again = is_faint(model, cells, axis, found[..., AT_CROSSINGS:]) | (found[..., AT_DECIDED] == 0)
    if np.count_nonzero(again):
        found[again] = attempt(_take(flattened(cells), again.ravel()), True)
    return found


def _take(cells: Columns, rows: Bools) -> Columns:
    return {name: column[rows] for name, column in cells.items()}


def _scan_lam(model: Model, cells: Columns) -> Floats:
    """Only eps/lam matters, so the crossings in lam are those in eps, in reverse."""
    eps = cells["eps"]
    others = {name: column for name, column in cells.items() if name != "eps"}
    found = scan(model, others | {"lam": np.ones(eps.shape)}, "eps")
    found[..., AT_COUNT] *= eps > 0  # at eps = 0, lam has no effect
    found[..., AT_FIRST_SIGN] *= 1 - 2 * (found[..., AT_COUNT] % 2)
    ratios = np.where(eps > 0, eps, np.nan)[..., None] / found[..., AT_CROSSINGS:]
    found[..., AT_CROSSINGS:] = np.sort(np.sqrt(ratios) if model.eps_inside else ratios)
    return found
