"""What the reader can draw: for each quantity, every cell's colour, height and legend's key."""

from collections.abc import Collection, Iterator
from itertools import cycle
from typing import TypeAlias

import numpy as np
from matplotlib.colors import to_hex

from adamphase.arrays import Bools, Floats
from adamphase.report import style
from adamphase.report.auto.overview import cells_with, shown_quantities
from adamphase.report.auto.survey import survey
from adamphase.report.colour_scales import ColourScale
from adamphase.report.curves import Series, value_scale
from adamphase.report.explorer.packing import Json, compact, exact, packed
from adamphase.report.explorer.rulers import Ruler
from adamphase.report.explorer.thinning import KeptCells
from adamphase.report.maps import blank_colours
from adamphase.report.notation import symbol
from adamphase.report.quantities import UNDECIDED, Plotted
from adamphase.report.reading import CROSSING_ENDS
from adamphase.report.slices import Slice
from adamphase.store.manifest import FAILED, PENDING

Keys: TypeAlias = dict[str, tuple[Bools, str | None]]
"""Entries of a legend, each with the cells that it marks and its colour. None is hatching."""

_OTHER_TASK, _NO_VALUE = "does not apply", "no value"
_WITHOUT_RESULT = {PENDING: None, FAILED: "#5b2333", _OTHER_TASK: "#f6f1e4"}
_SIDES = {"ascends": 1, "descends": -1}


def layers(table: KeptCells, ruler: Ruler) -> Iterator[Json]:
    """The report's own quantities, then the other results that vary."""
    found, cells = survey(table), Slice({}, table.cells, table.words)
    shown = shown_quantities(table, found)
    missing: Keys = {s: (cells.says("status", s), _WITHOUT_RESULT[s]) for s in (PENDING, FAILED)}
    for quantity in shown:
        others = ~cells_with(quantity, table, table.cells), _WITHOUT_RESULT[_OTHER_TASK]
        yield _numbers(quantity, cells, missing | {_OTHER_TASK: others}, ruler)
    for name, counts in found.word_counts.items():
        if len(+counts) > 1 or (+counts and (name in ("verdict", "outcome") or not shown)):
            yield _words(name, cells, missing)
    drawn = {name for each in shown for name in (each.column, *each.interval)} | {*CROSSING_ENDS}
    alone = Slice({}, table.cells, {"status": table.words["status"]})  # no verdict is about them
    for name, extent in found.ranges.items():
        if name not in drawn and extent.least < extent.greatest:
            yield _numbers(Plotted(name, symbol(name)), alone, missing, ruler)


def _numbers(quantity: Plotted, cells: Slice, missing: Keys, ruler: Ruler) -> Json:
    values, sides = quantity.values(cells), quantity.sides(cells)
    scale, blanks = ColourScale(values, quantity), quantity.blanks(cells)
    keys: Keys = {}
    if quantity.ascent:
        keys = {word: (sides == side, to_hex(scale.of_side(side))) for word, side in _SIDES.items()}
        blanks[UNDECIDED] = quantity.is_undecided(cells)
    fills = blank_colours(blanks)
    keys |= {reason: (marked, fills[reason]) for reason, marked in blanks.items()}
    for marked, _ in missing.values():
        sides[marked] = np.nan
    shades = np.rint(255 * scale.image(values)).astype(np.uint8).view("<u4").ravel()
    return {
        "label": quantity.label,
        "column": quantity.end or quantity.column,
        "shades": packed(shades),
        "bar": ruler.colour_bar(scale) if scale.values.size else None,
        "sides": packed(np.nan_to_num(sides).astype(np.int8)),
        "boundary": "onset of ascent" if quantity.solves_for else "boundary",
        "doubts": [
            {"label": doubt, "marks": packed(marked.view(np.uint8))}
            for doubt, marked in quantity.doubts(cells).items()
        ],
        **_keyed(keys | missing, shaded=_SIDES),
        **_heights(quantity, cells, values, ruler),
    }


def _heights(quantity: Plotted, cells: Slice, values: Floats, ruler: Ruler) -> Json:
    """Positions on a curve's scale, in units of its range so that 32 bits are enough."""
    place = ruler.fit(lambda axis: value_scale(axis, [Series(cells, quantity)], quantity))
    heights = {"heights": place(values)}
    if quantity.interval:
        heights["lower"], heights["upper"] = map(place, quantity.ends(cells))
    low, high = _extent(heights["heights"], quantity)
    span = high - low or abs(high) or 1.0
    # An interval may widen the range, but not so far that it flattens the values.
    ends = _extent(np.concatenate(list(heights.values())), quantity)
    low, high = max(ends[0], low - span) - 0.06 * span, min(ends[1], high + span) + 0.06 * span
    origin, span = 0.0 if quantity.ascent else low, high - low
    ticks = ruler.ticks(low, high) if not np.isnan(values).all() else []
    layer: Json = {
        name: packed(((each - origin) / span).clip(-9, 9).astype(np.float32))
        for name, each in heights.items()
    }
    return layer | {
        "ascent": quantity.ascent,
        "range": [(low - origin) / span, (high - origin) / span],
        "ticks": [((position - origin) / span, label) for position, label in ticks],
    }


def _extent(heights: Floats, quantity: Plotted) -> tuple[float, float]:
    """For a signed quantity it includes zero."""
    start = 0.0 if quantity.ascent or np.isnan(heights).all() else np.nan
    low, high = (float(pick.reduce(heights, initial=start)) for pick in (np.fmin, np.fmax))
    return low, high


def _words(name: str, cells: Slice, missing: Keys) -> Json:
    column, words = cells.results[name], list(map(exact, cells.words[name]))
    colours = dict(zip(words, cycle(style.SERIES[2:]))) | blank_colours([_NO_VALUE])
    colours |= {"ascends": style.ASCENDS, "descends": style.DESCENDS}
    keys: Keys = {word: (column == code, colours[word]) for code, word in enumerate(words)}
    keys[_NO_VALUE] = np.isnan(column), colours[_NO_VALUE]
    sides = sum(side * cells.says(name, word) for word, side in _SIDES.items())
    return {
        "label": name,
        "column": name,
        "sides": packed(np.asarray(sides * (name == "verdict"), np.int8)),
        "boundary": "boundary",
        "doubts": [],
        **_keyed(keys | missing),
    }


def _keyed(keys: Keys, shaded: Collection[str] = ()) -> Json:
    """A cell has the last key that marks it, or else the first, which leaves it its shade."""
    marks = [marked for marked, _ in keys.values()]
    codes = compact(np.zeros(len(marks[0])), len(keys))
    for code, marked in enumerate(marks, 1):
        codes[marked] = code
    listed = [
        {"label": n, "colour": c, "isShaded": n in shaded, "hasResult": n not in _WITHOUT_RESULT}
        for n, (_, c) in keys.items()
    ]
    return {"keys": [{"isShaded": True, "hasResult": True}, *listed], "keyCodes": packed(codes)}
