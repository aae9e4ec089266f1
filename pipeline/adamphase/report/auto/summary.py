"""The plain sentences that open a stage: what was swept, what ascends, how to read the picture."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import count
from typing import Any

from adamphase.problems.gradients import CLIP, MODIFIERS
from adamphase.problems.named_laws import SPIKE
from adamphase.report.auto.choices import Picture
from adamphase.report.auto.survey import Ascent, Range, Survey
from adamphase.report.notation import (
    assignments,
    in_list,
    number,
    parameter_value,
    symbol,
    unbroken,
)
from adamphase.report.quantities import Plotted
from adamphase.report.reading import ABSENT, CodedTable
from adamphase.report.run_view import StageView

_MOST_NAMED = 4
_DEEDS = {
    "drift": "computes the drift D (the long-run mean step) of {who}",
    "sample": "estimates, by sampling, the drift D (the long-run mean step) of {who}",
    "certify": "proves bounds on the drift D (the long-run mean step) of {who}",
    "boundary": "computes the value of {unknown} at which {who} turns between ascent and descent",
    "sampled_boundary": "estimates, by sampling, the value of ε below which {who} ascends",
    "locate": "finds, by simulation, the value of {unknown} at which {who} turns between ascent "
    "and descent",
    "trajectory": "simulates runs of {who}",
    "finite_sum": "simulates runs of {who} on a finite sum",
    "tokens": "computes what {who} loses on rare tokens",
}


def summary(
    table: CodedTable, found: Survey, shown: Sequence[Plotted], first: Picture | None
) -> list[str]:
    """A paragraph for each of the three that has something to say. `first` is the top picture."""
    paragraphs = [
        _what(table),
        [*_where(table, found), *_ranges(found, shown)] if shown and table.stage.rows > 1 else [],
        _how(found, first) if first else [],
    ]
    return [unbroken(text) for sentences in paragraphs if (text := " ".join(sentences))]


def _what(table: CodedTable) -> Iterator[str]:
    stage = table.stage
    unknowns = [symbol(each.solves_for) for each in stage.quantities if each.solves_for]
    who = "each optimizer" if "optimizer" in table.varying else _who(stage)
    deed = _DEEDS.get(stage.task, "runs the task {task}").format(
        who=who, unknown=_listed([*dict.fromkeys(unknowns)], "or"), task=stage.task
    )
    yield f"This sweep {deed}."
    laws = stage.parameters.get("law", ())
    if list(laws) == [SPIKE]:
        yield "The gradients follow the spike law: a spike is C times as large as the others."
    elif laws:
        yield f"The gradients follow the law{'s' * (len(laws) > 1)} {_values(laws, 'and')}."
    fixed = {name: values[0] for name, values in stage.parameters.items() if len(values) == 1}
    if changes := {
        m.name: v for m in MODIFIERS if (v := fixed.get(m.name, m.default)) != m.default
    }:
        yield f"They are modified by {assignments(changes)}."
    if table.varying:
        yield f"Its {stage.rows:,} cells vary {_listed([*map(symbol, table.varying)], 'and')}."


def _where(table: CodedTable, found: Survey) -> Iterator[str]:
    stage, ascent = table.stage, found.ascent
    if ascent is None:
        return
    within = " in the range searched" if stage.task == "locate" else ""
    when = f" at some {symbol(ascent.unknown)}{within}" if ascent.unknown else ""
    who, cells = _who(stage), f"{stage.rows:,} cells"
    share = {0: "none of the", stage.rows: "all"}.get(ascent.count, f"{ascent.count:,} of the")
    verb = "is shown to ascend (climb the loss)" if ascent.open else "ascends (climbs the loss)"
    yield f"{who[0].upper()}{who[1:]} {verb}{when} in {share} {cells}."
    if 0 < ascent.count < stage.rows:
        yield from _conditions(table, ascent)
    if ascent.open:
        yield f"The question is open in {ascent.open:,} of the {cells}."


def _conditions(table: CodedTable, ascent: Ascent) -> Iterator[str]:
    """What all ascending cells have, and what is enough for a cell to ascend."""
    bounds, enough = [], []
    for name in table.varying:
        inside, outside = ascent.inside[name], ascent.outside[name]
        # A clip of 0 is none, which no inequality describes.
        if ABSENT in inside | outside or (name == CLIP.name and 0 in inside | outside):
            continue
        values: Sequence[Any] = table.stage.parameters[name]
        if name in table.words:
            some, others = ({table.decode(name, code) for code in s} for s in (inside, outside))
            bounds += _among(name, [value for value in values if value in some], values)
            enough += _among(name, [value for value in values if value not in others], values)
        else:
            bounds += _between(name, min(inside), max(inside), values)
            if below := [value for value in values if value < min(outside)]:
                enough += _between(name, below[0], below[-1], values)
            if above := [value for value in values if value > max(outside)]:
                enough += _between(name, above[0], above[-1], values)
    is_one = ascent.count == 1
    if len(bounds) == 1 and bounds == enough:
        yield f"{'That is the cell' if is_one else 'Those are the cells'} with {bounds[0]}."
        return
    if bounds:
        yield f"{'That one has' if is_one else 'All of those have'} {_listed(bounds, 'and')}."
    if enough:
        yield f"It ascends in every cell with {_listed(enough, 'or')}."


def _ranges(found: Survey, shown: Sequence[Plotted]) -> Iterator[str]:
    for quantity in shown:
        extent = found.ranges[quantity.column]
        if quantity.ascent or quantity.end or not extent.least < extent.greatest:
            continue
        ends = f"from {parameter_value(extent.least)} to {parameter_value(extent.greatest)}"
        yield f"The values of {quantity.label} run {ends}."


def _how(found: Survey, picture: Picture) -> Iterator[str]:
    quantity, is_map = picture.quantity, len(picture.along) == 2
    if is_map and quantity.ascent:
        yield "On the map, red means ascent and blue descent, and a deeper colour a larger size."
    elif not found.ranges[quantity.column].count and not quantity.end:
        yield f"No cell has a value of {quantity.label}, and the picture shows why."
    elif is_map:
        yield f"On the map, the colour gives {quantity.label}."
    elif quantity.ascent:
        yield f"In the picture, {quantity.label} means ascent on the tinted side of zero."
    else:
        yield f"In the picture, each point is one cell's {quantity.label}."
    if quantity.solves_for and "solve_for" not in picture.choices.table.varying:
        yield from _which_side(found, quantity)
    if is_map and (quantity.ascent or quantity.solves_for):
        yield "Any black line parts the cells that ascend from those that do not."


def _which_side(found: Survey, quantity: Plotted) -> Iterator[str]:
    sides = {side for side, count in found.sides.items() if count and side[0]}
    # A threshold in eps needs no search, and has the ascent below it.
    searches = found.ranges.get("crossing_count", Range()).count
    if quantity.solves_for == "eps" and searches < found.word_counts["status"]["ok"]:
        sides.add((1, "ascends"))
    for below, where in (("ascends", "below"), ("descends", "above")):
        if sides == {(1, below)}:
            yield f"The ascent lies {where} that value of {symbol(str(quantity.solves_for))}."


def _who(stage: StageView) -> str:
    names = stage.parameters.get("optimizer")
    if names is None:
        return "Adam" if stage.task in _DEEDS else "the optimizer"
    if len(names) > 1:
        return "the optimizer"
    return "Adam" if names[0] == "adam" else f"the optimizer {in_list(names[0])}"


def _among(name: str, some: Sequence[Any], values: Sequence[Any]) -> list[str]:
    is_telling = 0 < len(some) < len(values) and len(some) <= _MOST_NAMED
    return [f"{symbol(name)} = {_values(some, 'or')}"] if is_telling else []


def _between(name: str, low: Any, high: Any, values: Sequence[Any]) -> list[str]:
    """A condition on a parameter, unless all of its values meet it."""
    below, above = [v for v in values if v < low][-1:], [v for v in values if v > high][:1]
    if not below + above:
        return []
    axis, label = symbol(name), parameter_value(low)
    if low == high and label not in map(parameter_value, below + above):
        return [f"{axis} = {label}"]
    if not above:
        return [f"{axis} ≥ {_bound(low, *below)}"]
    return [" ≤ ".join([*(_bound(low, v) for v in below), axis, _bound(high, *above)])]


def _bound(value: float, outside: float) -> str:
    """Rounded towards the grid's next value but short of it, so that an inequality is exact."""
    rounding = ROUND_FLOOR if outside < value else ROUND_CEILING
    for digits in count(4):
        bound = float(Context(digits, rounding).create_decimal(str(value)))
        if abs(bound - value) < abs(outside - value):
            break
    return number(bound, digits)


def _values(values: Sequence[Any], conjunction: str) -> str:
    words = [*map(in_list, values[:_MOST_NAMED])]
    more = len(values) - _MOST_NAMED
    return _listed([*words, f"{more:,} more"] if more > 0 else words, conjunction)


def _listed(words: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
