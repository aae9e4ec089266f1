"""The run's rows and the paper's printed ones, looked up by cell."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import yaml

from adamphase.arrays import Columns, Floats
from adamphase.report.reading import read_rows
from adamphase.report.run_view import PAPERS_PROBLEM, RunView
from adamphase.resources import packaged
from adamphase.store.manifest import OK

# Settings that the paper does not have. A row that uses one is not about its claims.
_PLAIN = PAPERS_PROBLEM | {"project": False}


class NotRunError(LookupError):
    """The run lacks a value: it is partial, or its grid was changed."""


class Row(dict[str, Any]):
    """A table's row without its nulls. A cell that the run lacks has an empty one."""

    def __missing__(self, column: str) -> Any:
        raise NotRunError(column)


class Results:
    """A cell is named by the parameters in which it differs from the paper's usual ones."""

    def __init__(self, run: RunView) -> None:
        text = (packaged("data") / "section_5.yaml").read_text(encoding="utf-8")
        self._printed = yaml.safe_load(text)
        self._usual = self._printed["common"] | _PLAIN
        self._tables: dict[str, Columns] = {}
        for name, stage in run.stages.items():
            columns = read_rows(stage, where={"status": [OK]}).to_pydict()  # no need to load pandas
            self._tables[name] = {
                column: np.fromiter(map(_with_arrays, values), object, len(values))
                for column, values in columns.items()
            }

    def printed(self, table: str) -> list[Row]:
        return [Row(self._usual | row) for row in self._printed[table]]

    def rows(self, stage: str, cell: Mapping[str, Any], *varying: str) -> list[Row]:
        """The rows that agree with a cell except in the `varying` parameters, sorted by those."""
        table = self._tables.get(stage, {})
        if not {"status", *varying} <= table.keys():
            return []
        matches = np.ones(len(table["status"]), np.bool_)
        for name in (self._usual.keys() & table.keys()) - set(varying):
            is_absent = np.equal(table[name], np.array(None))  # its optimizer has no such parameter
            matches &= is_absent | (table[name] == cell.get(name, self._usual[name]))
        found = [
            Row((name, values[row]) for name, values in table.items() if values[row] is not None)
            for row in np.flatnonzero(matches)
        ]
        return sorted(found, key=lambda row: [row.get(name, 0) for name in varying])

    def row(self, stage: str, cell: Mapping[str, Any]) -> Row:
        return next(reversed(self.rows(stage, cell)), Row())

    def beside(self, stage: str, cells: Iterable[Row]) -> list[Row]:
        return [self.row(stage, cell) for cell in cells]


def _with_arrays(value: Any) -> Any:
    return np.array(value, np.float64) if isinstance(value, list) else value


def floats(rows: Iterable[Row], column: str) -> Floats:
    """A column of numbers, with NaN where a row lacks it."""
    return np.array([row.get(column) for row in rows], np.float64)


def complete(rows: Iterable[Row], column: str) -> Floats:
    """A column of numbers that a verdict rests on, so that none may be missing."""
    values = floats(rows, column)
    if not values.size or np.isnan(values).any():
        raise NotRunError(column)
    return values
