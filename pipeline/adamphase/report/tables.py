"""A display table as Parquet, CSV, Markdown and LaTeX. Text stays text in each."""

import csv
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adamphase.report.latex import latex_text
from adamphase.report.notation import MINUS
from adamphase.report.page import Badge, Column, Table
from adamphase.store.arrow import from_list

_MISSING = "–"
_LONGEST_LINE = 45
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#!]")
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")


class TableText:
    """A table's values, and what a reader sees of them."""

    def __init__(self, table: Table) -> None:
        self.caption = table.caption
        self.headings = [column.heading or column.name for column in table.columns]
        self.values = {column.name: list(map(_plain, column.values)) for column in table.columns}
        self.is_numeric = [any(map(_is_number, values)) for values in self.values.values()]
        shown = [[_shown(value, col) for value in self.values[col.name]] for col in table.columns]
        self.rows = list(zip(*shown, strict=True))

    def export(self, folder: Path, name: str) -> None:
        stored = {
            column: [str(value) if isinstance(value, Badge) else value for value in values]
            for column, values in self.values.items()
        }
        pq.write_table(
            pa.Table.from_arrays([*map(from_list, stored.values())], [*stored]),
            folder / f"{name}.parquet",
        )
        write_csv(stored, folder / f"{name}.csv")
        (folder / f"{name}.md").write_text(self._markdown(), encoding="utf-8")
        (folder / f"{name}.tex").write_text(self._latex(), encoding="utf-8")

    def _markdown(self) -> str:
        lines = [[_markdown_text(str(cell)) for cell in row] for row in (self.headings, *self.rows)]
        lines.insert(1, ["---:" if is_numeric else ":---" for is_numeric in self.is_numeric])
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{table}\n{_markdown_text(self.caption)}\n"

    def _latex(self) -> str:
        # The empty group keeps a leading [ or * from being read as an argument of the rule above.
        head, *body = (
            "{}" + " & ".join(latex_text(str(cell)) for cell in row) + r" \\"
            for row in (self.headings, *self.rows)
        )
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex_text(self.caption)}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(map(_latex_column, self.values.values()))}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def write_csv(columns: dict[str, list[Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = columns, *zip(*columns.values(), strict=True)
        csv.writer(file).writerows(map(as_text, row) for row in rows)


def as_text(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _shown(value: Any, column: Column) -> str | Badge:
    if value is None:
        return _MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not _is_number(value):
        return value if isinstance(value, Badge) else str(value)
    if isinstance(column.format, str):
        return format(value, column.format).replace("-", MINUS)
    return column.format(value)


def _latex_column(values: list[Any]) -> str:
    if any(map(_is_number, values)):
        return "r"
    return "p{20em}" if any(len(str(value)) > _LONGEST_LINE for value in values) else "l"


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))
