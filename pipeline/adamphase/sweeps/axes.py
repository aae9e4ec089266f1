"""The values of one axis, as a sweep file writes them: a number, a list or a range."""

from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.errors import InputError
from adamphase.parameters import Number, Parameter, Text, refuse_digit_groups, respelled

TIED = "tied"
DEFAULT = "<default>"
"""Left by deleting an axis that the grid lacks, so that a misspelt name is still refused."""
MAX_AXIS_VALUES = 10_000_000
DIGITS = 12
"""Generated values keep this many digits, so that a refined axis meets its old points."""

SPACINGS = ("linear", "log", "near_one")
_LARGEST_EXACT_POWER = 22


def as_list(raw: Any) -> list[Any]:
    return raw if isinstance(raw, list) else [raw]


def declared_length(name: str, raw: Any) -> int:
    """How many values the axis has, without making them."""
    return _range_parts(name, raw)[2] if isinstance(raw, dict) else len(as_list(raw))


def number_values(parameter: Number, raw: Any) -> Floats:
    if isinstance(raw, dict):
        spaced = _range_values(*_range_parts(parameter.name, raw))
        return parameter.array(np.rint(spaced) if parameter.whole else spaced)
    values = _listed(parameter, raw)
    if all(type(value) in (int, float) for value in values):
        return parameter.array(values)
    for value in values:
        refuse_digit_groups(str(value), parameter.name)
    return np.array([parameter.parse(value) for value in values], np.float64)


def setting_values(parameter: Parameter, raw: Any) -> list[Any]:
    if isinstance(parameter, Number):
        return [parameter.parse(value) for value in number_values(parameter, raw)]
    values = _listed(parameter, raw)
    if isinstance(parameter, Text) and parameter.is_list and not isinstance(values[0], list):
        values = [raw]
    return [parameter.parse(value) for value in values]


def _listed(parameter: Parameter, raw: Any) -> list[Any]:
    if raw is None or raw == []:
        raise InputError(f"{parameter.name} has no values. Give one, or leave it out.")
    return as_list(raw)


def _range_parts(name: str, raw: dict[Any, Any]) -> tuple[str, Floats, int]:
    keys = respelled(raw, (*SPACINGS, "num"), f"key in the range of {name}")
    spacings = [key for key in keys if key != "num"]
    if len(spacings) != 1 or "num" not in keys or len(as_list(keys[spacings[0]])) != 2:
        raise InputError(
            f"{name} = {raw} is not a range. Write {{log: [first, last], num: n}}, with linear or "
            "near_one in place of log if you wish."
        )
    spacing = spacings[0]
    end = Number(f"an end of {name}'s {spacing} range", 0)
    if spacing != "linear":
        end = Number(end.name, 0, 0, 1 if spacing == "near_one" else np.inf, "(]")
    count = Number(f"num of {name}", 1, 1, MAX_AXIS_VALUES, whole=True).parse(keys["num"])
    return spacing, number_values(end, keys[spacing]), count


def _range_values(spacing: str, ends: Floats, count: int) -> Floats:
    if spacing == "linear":
        values = np.linspace(ends[0], ends[1], count)
        values[1:-1][np.abs(values[1:-1]) < 1e-15 * np.abs(ends).max()] = 0.0  # rounding residue
        return _tidied(values)
    values = _tidied(np.geomspace(ends[0], ends[1], count))
    if spacing == "log":
        return values
    # Where 1 - gap has at most 15 decimals, it becomes the float that a user would type.
    return np.where(values >= 1e-4, np.round(1 - values, 15), 1 - values)


def _tidied(values: Floats) -> Floats:
    """Rounded, unless the range is so narrow that this would merge some of its points."""
    rounded = _rounded(values)
    is_narrow = values[0] != values[-1] and (rounded[1:] == rounded[:-1]).any()
    return values if is_narrow else rounded


def _rounded(values: Floats) -> Floats:
    """The floats nearest to the values' first `DIGITS` decimal digits."""
    shift = DIGITS - 1 - np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))).astype(int)
    is_far = np.abs(shift) > _LARGEST_EXACT_POWER
    powers = np.array([float(10**n) for n in range(_LARGEST_EXACT_POWER + 1)])
    shift[is_far] = 0
    up, down = powers[np.maximum(shift, 0)], powers[np.maximum(-shift, 0)]
    rounded: Floats = np.rint(values * up / down) * down / up
    rounded[is_far] = [float(f"{value:.{DIGITS}g}") for value in values[is_far]]
    return rounded
