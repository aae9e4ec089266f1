"""The part of a stage that has given values of some parameters, as a stage of its own."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from adamphase.errors import InputError, unknown
from adamphase.parameters import Scalar
from adamphase.report.notation import BETAS
from adamphase.report.reading import rows_with
from adamphase.report.run_view import StageView

_ROUNDING = 5e-4
"""A value stands for the grid's nearest if it is this close: labels show four digits."""


def in_grid(stage: StageView, name: str, given: Any) -> list[Scalar]:
    """The stage's values of a parameter that a value, or a list of them, stands for."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    if not (wanted := list(given) if is_list else [given]):
        raise InputError(f"{name} is an empty list. Give it a value, or leave it out.")
    return [_in_grid(name, value, stage.parameters[name]) for value in wanted]


def select(stage: StageView, values: Mapping[str, Sequence[Scalar]], path: Path) -> StageView:
    """Write the rows with these values to `path`.

    A row that lacks a parameter has every value of it, unless that parameter is its unknown.
    """
    if values.keys() & (unknowns := values.get("solve_for", stage.parameters.get("solve_for", ()))):
        if not (others := [name for name in unknowns if name not in values]):
            raise InputError(f"These cells solve for {unknowns[0]}, so it cannot be fixed.")
        values = {**values, "solve_for": others}
    if all({*values[name]} == {*stage.parameters[name]} for name in values):
        return stage
    seen: dict[str, set[Scalar]] = {name: set() for name in stage.parameters}
    counts = Counter[str]()
    with pq.ParquetFile(stage.path) as file, pq.ParquetWriter(path, file.schema_arrow) as writer:
        # A row group at a time, which keeps the members of a union apart.
        groups = (file.iter_batches(row_groups=[index]) for index in range(file.num_row_groups))
        for whole in chain.from_iterable(groups):
            batch = rows_with(whole, {name: [*values[name], None] for name in values})
            for name in seen:
                seen[name].update(batch[name].drop_null().unique().to_pylist())
            counts.update(
                {n["values"]: n["counts"] for n in batch["status"].value_counts().tolist()}
            )
            writer.write_batch(batch)
    if not counts:
        given = " and ".join(f"{n} = {' or '.join(map(_typed, v))}" for n, v in values.items())
        raise InputError(f"No cell of stage {stage.name!r} has {given}. Fix fewer parameters.")
    parameters = {name: sorted(found) for name, found in seen.items()}
    quantities = {
        quantity: kept
        for quantity, tasks in stage.quantities.items()
        if (
            kept := [
                task for task in tasks if all(task[n] in values[n] for n in {*task} & {*values})
            ]
        )
    }
    stage = replace(stage, path=path, rows=counts.total(), status_counts=counts)
    return replace(stage, parameters=parameters, quantities=quantities)


def _in_grid(name: str, given: Any, grid: Sequence[Any]) -> Scalar:
    if isinstance(grid[0], str | bool):
        if given not in grid:
            raise unknown(f"value of {name}", given, map(str, grid))
        return list[Scalar](grid)[grid.index(given)]
    if not isinstance(given, Real) or isinstance(given, bool) or not _fits_a_float(given):
        raise InputError(f"{name} must be a number or a list of numbers, not {given!r}.")
    value = float(given)
    after = int(np.searchsorted(grid, value))
    neighbours = grid[max(after - 1, 0) : after + 1]
    nearest: float = min(neighbours, key=lambda each: abs(each - value))
    size = min(nearest, 1 - nearest) if name in BETAS else abs(nearest)
    if abs(nearest - value) <= (0 if isinstance(nearest, int) else _ROUNDING * size):
        return nearest
    raise InputError(
        f"{name} = {_typed(value)} is not in the grid. The nearest "
        f"{'values are' if len(neighbours) > 1 else 'value is'} "
        f"{' and '.join(map(_typed, neighbours))}. Use that, or add yours to the sweep."
    )


def _fits_a_float(number: Any) -> bool:
    return bool(abs(number) <= sys.float_info.max)


def _typed(value: Scalar) -> str:
    """As it can be typed back."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)
