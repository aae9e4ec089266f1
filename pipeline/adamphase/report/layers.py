"""What `plot` shows of one run: its cells, its quantity and its axes, checked against the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adamphase.errors import InputError, unknown
from adamphase.parameters import Scalar
from adamphase.report.auto.choices import Choices, Picture
from adamphase.report.auto.overview import choices_for, read_stage
from adamphase.report.auto.survey import Survey
from adamphase.report.notation import symbol
from adamphase.report.quantities import Plotted
from adamphase.report.reading import CROSSING_ENDS, CodedTable
from adamphase.report.run_view import StageView
from adamphase.report.selection import in_grid, select
from adamphase.store.manifest import FAILED, PENDING


@dataclass(frozen=True)
class Request:
    x: str | None
    y: str | None
    quantity: str | None
    fixed: Mapping[str, Any]


@dataclass(frozen=True)
class Layer:
    name: str
    picture: Picture
    constants: Mapping[str, Scalar]
    """The parameters that have one value in the cells drawn."""
    fixed: Mapping[str, Scalar]
    """Those of them that the user named, or that vary elsewhere in the stage."""
    notes: Sequence[str]
    """What else a reader must know of these cells."""

    def refuse_more_than(self, most: int) -> None:
        """Every choice of the parameters that are left free needs a panel, curve or dot."""
        choices, along = self.picture.choices, self.picture.along
        others = choices.others(along)
        if (count := choices.count(others)) <= most:
            return
        free = [name for name in others if name not in choices.implied]
        example = choices.table.stage.parameters[free[-1]][0]
        kind = ("dots", "curves", "maps")[len(along)]
        raise InputError(
            f"{self.name} also varies {', '.join(free)}, which makes {count:,} {kind} where there "
            f"is room for {most}. Fix {'it' if len(free) == 1 else 'some'} by keyword, as in "
            f"{free[-1]}={example!r}."
        )


def layers_of(stages: Mapping[str, StageView], request: Request, scratch: Path) -> list[Layer]:
    """The first run settles whatever the request leaves open, and the others follow it."""
    known = dict.fromkeys(name for stage in stages.values() for name in stage.parameters)
    for name in request.fixed.keys() - known.keys():
        raise unknown("parameter", name, known)
    layers: list[Layer] = []
    for index, (name, stage) in enumerate(stages.items()):
        try:
            layers.append(_layer(name, stage, request, scratch / f"{index}.parquet", layers[:1]))
        except InputError as error:
            raise (InputError(f"In {name}: {error}") if len(stages) > 1 else error) from None
    return layers


def _layer(name: str, whole: StageView, request: Request, path: Path, first: list[Layer]) -> Layer:
    values = {n: in_grid(whole, n, v) for n, v in request.fixed.items() if n in whole.parameters}
    stage = select(whole, values, path)
    missing = sum(stage.status_counts.get(status, 0) for status in (PENDING, FAILED))
    if missing == stage.rows:
        raise InputError("None of these cells has a result yet. Repeat the run's command.")
    table, found, shown = read_stage(stage)
    along, wanted = [axis for axis in (request.x, request.y) if axis], request.quantity
    if not wanted and request.y in (*found.ranges, *(each.name for each in shown)):
        wanted = along.pop()
    elif request.y and not request.x:
        raise InputError(f"A map needs x as well as y. For curves, use x={request.y!r}.")
    quantity = _quantity(found, shown, wanted, first[0].picture.quantity if first else None)
    if first:
        along = list(first[0].picture.along)
    _check_axes(table, along, quantity)
    choices = choices_for(table, found, quantity, along)
    if choices is None:
        raise InputError(f"None of these cells has {quantity.label}. Name another quantity.")
    picture = _picture(choices, quantity, along, series=list(values))
    cells = picture.choices
    constants = {n: v[0] for n, v in stage.parameters.items() if len(v) == 1}
    constants |= {
        n: table.decode(n, cells.cells[n].max()) for n in table.varying if cells.size(n) == 1
    }
    fixed = {n: v for n, v in constants.items() if n in values or len(whole.parameters[n]) > 1}
    notes = [
        f"{', '.join(map(symbol, tied))} tied to {symbol(axis)}"
        for axis in picture.along
        if (tied := cells.followers[axis])
    ]
    if apart := [symbol(axis) for axis in choices.followers if axis not in cells.followers]:
        notes.append(f"without the cells that vary {', '.join(apart)}")
    notes += [f"partial run: {stage.rows - missing:,} of {stage.rows:,} cells"] * bool(missing)
    return Layer(name, picture, constants, fixed, notes)


def _quantity(
    found: Survey, shown: Sequence[Plotted], wanted: str | None, like: Plotted | None
) -> Plotted:
    if wanted is None and like is None:
        return shown[0]
    others = [Plotted(n, symbol(n)) for n in found.ranges if n not in CROSSING_ENDS]
    known = [*shown, *others]
    alike = [each for each in known if like and each.label == like.label]
    alike += [each for each in known if like and each.column == like.column]
    named = [each for each in known if wanted in (each.name, each.column)]
    if match := [each for each in named if each in shown] or alike or named:
        return match[0]
    names = dict.fromkeys(each.name for each in known)
    if like:
        raise InputError(f"There is no {like.name} to overlay. The results are {', '.join(names)}.")
    raise unknown("quantity", wanted, names)


def _check_axes(table: CodedTable, along: Sequence[str], quantity: Plotted) -> None:
    varying = ", ".join(table.varying) or "none"
    if len(set(along)) < len(along):
        raise InputError(f"x and y are both {along[0]}. The parameters that vary: {varying}.")
    for axis in along:
        if axis == quantity.solves_for or axis in table.results:
            raise InputError(f"{axis} is a result here, not an axis. Those that vary: {varying}.")
        if axis not in table.stage.parameters:
            raise unknown("axis", axis, table.varying)
        if axis not in table.varying:
            raise InputError(f"{axis} does not vary in these cells. Those that do: {varying}.")
        if axis in table.words and len(along) > 1:
            raise InputError(
                f"A map's axes are numbers, and {axis} is not. Leave it free, or fix it."
            )


def _picture(choices: Choices, quantity: Plotted, along: list[str], series: list[str]) -> Picture:
    if along and along[0] in choices.table.words:
        return Picture(choices, quantity, ())
    parts = [part for part in choices.apart() if part.followers.keys() >= {*along}]
    if not along:
        return next(iter(parts[0].pictures(quantity, series)), Picture(choices, quantity, ()))
    if not choices.followers.keys() >= {*along}:
        cause = "are tied together" if len(along) > 1 else "does not vary"
        raise InputError(f"{' and '.join(along)} {cause} in these cells. Choose another axis.")
    return Picture(parts[0] if len(parts) == 1 else choices, quantity, tuple(along))
