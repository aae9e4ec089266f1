"""Running a kernel over cells, so that no transform is made twice."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from adamphase.arrays import Columns, Floats, Ints
from adamphase.jit import interpreter
from adamphase.optimizers.stationary_form import Momenta
from adamphase.parameters import flattened
from adamphase.problems.gradients import distinct_rows
from adamphase.stationary.exact.chain.transform import chain_transform
from adamphase.stationary.exact.integral import RELATIVE_ERROR, drift_of_cells
from adamphase.stationary.exact.methods import Method, methods
from adamphase.stationary.exact.model import Model
from adamphase.stationary.exact.workspace import (
    AT_BETA1,
    AT_BETA2,
    AT_EPS,
    AT_NOISE,
    CELL_AXES,
    workspace,
)

Kernel: TypeAlias = Callable[[Method, Any, Floats, Floats], Floats]
"""`kernel(method, workspace, law, table)` makes a row of results for each row of the table."""

_SUMS = ("mean", "mean_error", "mean_magnitude", "term_size", "amplitude")
_SUMS_AT_NODES = ("remainder", "magnitude")


def evaluate(
    model: Model, cells: Columns, momenta: Momenta, kernel: Kernel, is_thorough: bool = False
) -> Floats:
    """The kernel's results for checked columns that broadcast, along a new last axis.

    `is_thorough` is for a second try: it centres the spike family's sums and extends all tails.
    """
    table = model.table(cells, momenta)
    if table.size > interpreter.MOST_CELLS * len(CELL_AXES) and interpreter.is_allowed.get():
        with interpreter.allowed(False):  # the kernels may see its cells one by one
            return evaluate(model, cells, momenta, kernel, is_thorough)
    is_prepared = len(momenta) > 1 or model.is_lagged
    space = workspace(model.eps_inside, is_thorough or is_prepared)
    if (model.is_bare_spike(cells) and not is_prepared) or not table.size:
        law = load(space, method := Method())
        return in_shared_order(lambda rows: kernel(method, space, law, rows), table)

    shape, cells, table = table.shape[:-1], flattened(cells), table.reshape(-1, len(CELL_AXES))
    results = None
    for rows, method in methods(model, cells, table, is_thorough):
        law = load(space, method)
        if method.holds_noise:
            table[rows, AT_NOISE] = 0.0
        if is_prepared or method.chain:
            groups = _held_in_turn(model, cells, table, rows, momenta, method, space, law)
        else:
            groups = iter([rows[np.lexsort(table[rows, :AT_EPS].T)] if len(rows) > 2 else rows])
        for group in groups:
            part = kernel(method, space, law, table[group])
            results = np.empty((len(table), part.shape[1])) if results is None else results
            results[group] = part
    assert results is not None
    return results.reshape(*shape, -1)


def load(space: Any, method: Method) -> Floats:
    """Tell the workspace about the method, and return the law that goes with it."""
    work, atoms = space[0], method.atoms
    work["held"][0], work["is_spike"], work["clip"] = np.nan, atoms is None, method.clip or math.inf
    work["lowest_eps"] = method.lowest_eps
    if atoms is None:
        work["relative_error"], work["typical"], work["tail_mass"] = RELATIVE_ERROR, 0.0, 0.0
        return np.empty((2, 2))
    work["relative_error"], work["typical"] = RELATIVE_ERROR + atoms.error, atoms.typical
    work["tail_mass"], work["tail_moment"] = atoms.tail_mass, atoms.tail_moment
    return atoms.law


def in_shared_order(compute: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """Apply `compute` to the flattened rows, with those that share a transform side by side.

    An array axis along which only eps changes is moved last. The results are moved back.
    """
    shape = rows.shape[:-1]
    if len(shape) < 2 or not rows.size:
        results = compute(rows.reshape(-1, rows.shape[-1]))
        return results.reshape(*shape, results.shape[-1])
    costly = rows[..., :AT_EPS]
    order = sorted(range(len(shape)), key=lambda at: bool((costly == costly.take([0], at)).all()))
    flat = np.ascontiguousarray(rows.transpose(*order, -1)).reshape(-1, rows.shape[-1])
    results = compute(flat).reshape(*(shape[axis] for axis in order), -1)
    return results.transpose(*map(order.index, range(len(shape))), -1)


def _held_in_turn(
    model: Model,
    cells: Columns,
    table: Floats,
    rows: Ints,
    momenta: Momenta,
    method: Method,
    space: Any,
    law: Floats,
) -> Iterator[Ints]:
    """Make each transform that the kernels cannot, and yield its rows while it is held."""
    own = {name: column[rows] for name, column in cells.items() if name not in ("eps", "lam")}
    for some, cell in distinct_rows(own, len(rows)):
        group, work = rows[some], space[0]
        row = table[group[:1]]
        terms = model.momenta(cell) if len(momenta) > 1 else [(1.0, row[0, AT_BETA1])]
        _hold_sum(space, _transforms(model, method, space, law, row.copy(), terms), len(terms))
        work["held"][:] = row[0, :AT_EPS]
        if model.is_lagged:
            floors = cells["eps"][group] / cells["lam"][group]
            if floors.max() > _least_root(work, method, row[0, AT_NOISE]):
                reason = "an eps so large that it is at times the floor under sqrt(v)"
                raise model.refusal(reason, cells, group[floors.argmax()])
        yield group


def _transforms(
    model: Model, method: Method, space: Any, law: Floats, row: Floats, terms: Momenta
) -> Iterator[float]:
    """Make each term's transform in turn, and yield its weight."""
    for weight, decay in terms:
        if method.chain:
            chain = method.chain._replace(noise=row[0, AT_NOISE])
            chain_transform(space, chain, decay, row[0, AT_BETA2], model.is_lagged)
        else:
            row[0, AT_BETA1], space[0]["held"][0] = decay, np.nan
            drift_of_cells(space, law, row, np.empty((1, 2)))
        yield weight


def _hold_sum(space: Any, weights: Iterator[float], count: int) -> None:
    """The transform is linear in m, and its nodes depend on beta1 only in their number."""
    if count == 1:
        next(weights)
        return
    work, root = space[0], np.empty(0)
    sums = {name: np.zeros(np.shape(work[name])) for name in (*_SUMS, *_SUMS_AT_NODES)}
    for weight in weights:
        nodes = int(work["count"])
        root = work["root"][:nodes].copy() if nodes > len(root) else root
        for name in _SUMS:
            sums[name] += weight * work[name]
        for name in _SUMS_AT_NODES:
            sums[name][:nodes] += weight * work[name][:nodes]
    work["count"], work["root"][: len(root)] = len(root), root
    for name, total in sums.items():
        work[name] = total


def _least_root(work: Any, method: Method, noise: float) -> float:
    """sqrt(v) is never below this, or so rarely that the lattice ends first."""
    rarely = float(work["scale"] / work["root"][work["count"] - 1])
    if noise or (method.atoms and method.atoms.typical):
        return rarely
    return max(rarely, abs(method.atoms.law[0, 0]) if method.atoms else min(1.0, work["clip"]))
