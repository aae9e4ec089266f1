"""The explorer's one file: the stages' cells, the plotting library and the scripts."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from adamphase.errors import AdamphaseError
from adamphase.report import style
from adamphase.report.explorer.commands import command_of
from adamphase.report.explorer.packing import Json, compact, exact, packed
from adamphase.report.explorer.parameters import Coded, coded, controls
from adamphase.report.explorer.thinning import KeptCells
from adamphase.report.notation import symbol
from adamphase.report.reading import CROSSING_ENDS
from adamphase.report.render import TEMPLATES, template
from adamphase.report.run_notes import EXPLORER, missing_cells
from adamphase.report.run_view import RunView

_SCRIPTS = ("table", "slice", "boundary", "frame", "map", "curve", "cell", "controls", "main")
_LIBRARY_HERE = b"/* plotly.js */"


def write_explorer(run: RunView, tables: Sequence[KeptCells], folder: Path) -> None:
    stages = list(map(_stage, tables))
    # With no "<" in it, no name can end the element that holds it.
    data = json.dumps(stages, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    scripts = ((TEMPLATES / "explorer" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    html = template("explorer/page.html").render(
        title=run.name,
        style=style,
        missing=missing_cells(run),
        data=data,
        scripts="\n".join(scripts),
    )
    before, _, after = html.encode().rpartition(_LIBRARY_HERE)
    library = _plotly() if any(stage["controls"] for stage in stages) else b""
    with (folder / EXPLORER).open("wb") as file:
        file.writelines([before, library, after])


def _plotly() -> bytes:
    """Found without importing its package."""
    spec = find_spec("plotly")
    if not (spec and spec.origin):
        raise AdamphaseError("The explorer needs plotly. Install it with `pip install plotly`.")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()


def _stage(table: KeptCells) -> Json:
    stage = table.stage
    parameters = [coded(table, name) for name in stage.parameters]
    has_several = (table.cells.get("crossing_count", np.zeros(1)) > 1).any()
    repeats = () if has_several else CROSSING_ENDS
    return {
        "name": stage.name,
        "task": stage.task,
        "rows": stage.rows,
        "size": _size_statement(table, parameters),
        "isThinned": stage.rows < table.rows_in_table,
        "link": stage.link,
        "parameters": [
            {
                "name": each.name,
                "label": symbol(each.name),
                "texts": list(map(exact, each.values)),
                "codes": packed(each.codes),
            }
            for each in parameters
        ],
        "results": [_result(table, name) for name in table.results if name not in repeats],
        "commands": [command_of(product.task, parameters) for product in stage.products],
        **_pictures(table, parameters),
    }


def _result(table: KeptCells, name: str) -> Json:
    column = table.cells[name]
    if name not in table.words:
        return {"name": name, "values": packed(column)}
    words = table.words[name]
    codes = compact(np.where(np.isnan(column), len(words), column), len(words))
    return {"name": name, "texts": list(map(exact, words)), "codes": packed(codes)}


def _pictures(table: KeptCells, parameters: list[Coded]) -> Json:
    if not (free := controls(table, parameters)):
        return {"controls": [], "layers": []}
    # One cell needs no matplotlib.
    from adamphase.report.explorer.axes import axis_of
    from adamphase.report.explorer.layers import layers
    from adamphase.report.explorer.rulers import Ruler
    from adamphase.report.scales import FINE

    ruler, by_name = Ruler(), {each.name: each for each in parameters}
    return {
        "fine": FINE,
        "controls": [
            {"name": name, "tied": tied, **axis_of(by_name[name], ruler)}
            for name, tied in free.items()
        ],
        "layers": list(layers(table, ruler)),
    }


def _size_statement(table: KeptCells, parameters: list[Coded]) -> str:
    kept, rows = table.stage.rows, table.rows_in_table
    if kept == rows:
        return f"{rows:,} {'cell' if rows == 1 else 'cells'}."
    counts = ((p.name, len(p.values), len(table.stage.parameters[p.name])) for p in parameters)
    axes = (
        f"{some:,} of {every:,} values of {symbol(n)}" for n, some, every in counts if some < every
    )
    return (
        f"Thinned to {kept:,} of {rows:,} cells: {', '.join(axes) or 'evenly spaced rows'}. "
        "Each is a cell of the table, not an average, and a narrower feature can be missed."
    )
