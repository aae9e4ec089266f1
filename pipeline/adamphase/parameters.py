"""Parameters: their one spelling, their defaults and the values they allow.

Python calls, commands and sweep files all check their input here, so they refuse it alike.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.errors import InputError, unknown

Scalar: TypeAlias = bool | int | float | str

ALIASES = {"lambda": "lam"}
"""Other spellings that configs and the command line accept."""


@dataclass(frozen=True)
class Number:
    """A parameter of a `Law` or a `FiniteSum`, with the finite values that it allows."""

    name: str
    """Its name in calls, commands and sweeps."""
    default: float
    """Its value where none is given."""
    low: float = -math.inf
    """The lower end of its range."""
    high: float = math.inf
    """The upper end of its range."""
    ends: Literal["[]", "[)", "(]", "()"] = "[]"
    """Which ends are allowed: a square bracket includes one, and a round one excludes it."""
    whole: bool = False
    """Whether it must be a whole number."""

    @property
    def allowed(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        left = "(" if math.isinf(self.low) else self.ends[0]
        right = ")" if math.isinf(self.high) else self.ends[1]
        return f"{kind} in {left}{self.low:.15g}, {self.high:.15g}{right}"

    def admits(self, values: Floats) -> Bools:
        above = values >= self.low if self.ends[0] == "[" else values > self.low
        below = values <= self.high if self.ends[1] == "]" else values < self.high
        admitted = above & below & np.isfinite(values)
        return admitted & (values == np.floor(values)) if self.whole else admitted

    def array(self, raw: object) -> Floats:
        """The values as float64, of any shape. The first that is not allowed raises."""
        if type(raw) is float and self.low < raw < self.high and not self.whole:
            return np.array(raw + 0.0)  # the usual case, at a tenth of the cost
        try:
            given = np.asarray(raw)
            if given.dtype.kind not in "fiuUO" or raw is None:
                raise TypeError
            values = np.asarray(given.astype(np.float64) + 0.0)  # the sum turns -0.0 into 0.0
        except (TypeError, ValueError, OverflowError):
            raise self._refusal(f"{raw!r:.60}") from None
        admitted = self.admits(values)
        if not admitted.all():
            raise self._refusal(f"{values[~admitted].flat[0]:.15g}")
        return values

    def parse(self, raw: object) -> Any:
        """One value: an int if `whole`, else a float."""
        value = self.array(raw)
        if value.ndim:
            raise InputError(f"{self.name} takes one value here, not {value.size}.")
        return self.typed(float(value))

    def typed(self, value: float) -> Any:
        return int(value) if self.whole else float(value)

    def _refusal(self, shown: str) -> InputError:
        return InputError(f"{self.name} = {shown} is not allowed: it must be {self.allowed}.")


@dataclass(frozen=True)
class Choice:
    """One of a fixed set of names, in any letter case."""

    name: str
    default: str
    options: tuple[str, ...]

    def parse(self, raw: object) -> str:
        return spelling(raw, self.options, self.name)


@dataclass(frozen=True)
class Flag:
    """True or false."""

    name: str
    default: bool

    def parse(self, raw: object) -> bool:
        text = str(raw).lower()
        if text not in ("true", "false"):
            raise InputError(f"{self.name} = {raw!r} is not allowed: it must be true or false.")
        return text == "true"


@dataclass(frozen=True)
class Text:
    """A value from an open set, which `parse` checks and turns into its one spelling.

    With `is_list`, a flat list in a sweep file is one value, not an axis of values.

    `embed(value, find)` is for values that can name a file, whose path `find(name)` gives. The
    config keeps what it returns, which must stand without the file, and `parse` gets that.
    """

    name: str
    default: str
    parse: Callable[[Any], str]
    is_list: bool = False
    embed: Callable[[Any, Callable[[str], Path]], Any] | None = None


Parameter: TypeAlias = Number | Choice | Flag | Text


def common_shape(cells: Columns) -> tuple[int, ...]:
    """The shape to which these parameters' values broadcast."""
    try:
        return np.broadcast(*cells.values()).shape
    except ValueError:
        listed = ", ".join(f"{name} {each.shape}" for name, each in cells.items() if each.ndim)
        raise InputError(
            f"These shapes do not broadcast: {listed}. Give lists of one length."
        ) from None


def folded(name: object) -> str:
    """A name with its letter case and its alias ironed out, for comparing."""
    lower = str(name).strip().lower()
    return ALIASES.get(lower, lower)


def spelling(name: object, known: Iterable[str], kind: str) -> str:
    """The one spelling of a name that a config gives in any letter case or by its alias."""
    spellings = {option.lower(): option for option in known}
    found = spellings.get(folded(name))
    if found is None:
        raise unknown(kind, name, spellings.values())
    return found


def respelled(raw: Mapping[Any, Any], known: Iterable[str], kind: str) -> dict[str, Any]:
    """The mapping with each key in its one spelling."""
    options = list(known)
    mapping: dict[str, Any] = {}
    for key, value in raw.items():
        name = spelling(key, options, kind)
        if name in mapping:
            raise InputError(f"{name} is given twice, the second time as {key}. Give it once.")
        mapping[name] = value
    return mapping


def checked_cells(
    numbers: Mapping[str, Number], given: Mapping[str, object], unknown_axis: str = ""
) -> Columns:
    """Arrays that broadcast, for each of the numbers but the unknown. None is the default."""
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() - numbers.keys():
        raise unknown("parameter", name, numbers)
    if unknown_axis in given:
        raise InputError(
            f"{unknown_axis} is the unknown here (solve_for={unknown_axis}). "
            f"Leave {unknown_axis} out, or solve for another axis."
        )
    cells = {
        name: number.array(given[name]) if name in given else np.array(float(number.default))
        for name, number in numbers.items()
        if name != unknown_axis
    }
    common_shape(cells)
    return cells


def flattened(cells: Columns) -> Columns:
    shape = common_shape(cells)
    return {
        name: (column if column.shape == shape else np.broadcast_to(column, shape)).reshape(-1)
        for name, column in cells.items()
    }


_DIGIT_GROUP = re.compile(r"(?<![\w.+-])-?\d{1,3}(?:,\d{3})*,0\d\d(?:,\d{3})*(?![\w.])")


def refuse_digit_groups(text: str, place: str) -> None:
    """Refuse a number such as 1,000, which a list would read as 1 and 0."""
    if found := _DIGIT_GROUP.search(text):
        raise InputError(
            f"{place}: {found[0]} looks like one number with thousands separators, but a comma "
            f"separates values. Write {found[0].replace(',', '')}."
        )


BETA1 = Number("beta1", 0.9, 0, 1, "[)")
BETA2 = Number("beta2", 0.999, 0, 1, "[)")
EPS = Number("eps", 1e-8, 0, 1e100)
LAM = Number("lam", 1.0, 1e-100, 1e100)
SPIKE_RATIO = Number("C", 1e4, 1, 1e15, "(]")
DELTA = Number("delta", 0.1, 1e-30, 1e15)
TAIL = Number("tail", 1.5, 1.001, 1e6)
LR = Number("lr", 1e-3, 0, 1e100, "(]")
SEED = Number("seed", 0, 0, 2**53 - 1, whole=True)
SCHEDULE = Choice("schedule", "constant", ("constant", "sqrt"))
PROJECT = Flag("project", False)
