"""Names and numbers as a reader sees them, in plain Unicode."""

import math
import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

MINUS = "−"
TIMES = "×"
_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")

BETAS = ("beta1", "beta2", "beta3")
"""The decays, for which the distance from 1 is what matters."""

_LONGEST_WORD = 40
_SYMBOLS = {"beta1": "β₁", "beta2": "β₂", "beta3": "β₃", "eps": "ε", "lam": "λ", "delta": "δ"}
_SYMBOLS |= {"alpha": "α", "sigma": "σ", "drift": "drift D"}


def symbol(name: str) -> str:
    """The paper's symbol for a column, or else its name."""
    stem = name.removesuffix("_star")
    return _SYMBOLS.get(stem, stem) + ("*" if stem != name else "")


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_SUPERSCRIPTS)


def number(value: float, digits: int = 6) -> str:
    """A number to `digits` significant digits, with a power of ten if it is large or small."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else f"{MINUS}∞"
    if abs(value) < 1e6 and value == int(value):
        return str(int(value)).replace("-", MINUS)
    scientific = f"{value:.{digits - 1}e}"
    mantissa, exponent = scientific.split("e")
    if -4 <= int(exponent) < 6:
        return f"{Decimal(scientific).normalize():f}".replace("-", MINUS)
    factor = f"{Decimal(mantissa).normalize():f}".replace("-", MINUS)
    factor = factor[:-1] if abs(float(mantissa)) == 1 else factor + TIMES
    return factor + power_of_ten(int(exponent))


def magnitude(value: float) -> str:
    """A number on a scale that spans decades: 300, but 10⁴."""
    size = abs(value)
    if size in (0, 1, 10) or not math.isclose(size, 10.0 ** round(math.log10(size))):
        return number(value)
    return (MINUS if value < 0 else "") + power_of_ten(round(math.log10(size)))


def parameter_value(value: Any, digits: int = 4) -> str:
    """A parameter's value, with the digits that tell a beta of 0.9999999 from 1."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_WORD else value[: _LONGEST_WORD - 1] + "…"
    if isinstance(value, int) and len(str(value).strip("-0")) > digits:
        return str(value).replace("-", MINUS)  # a seed or a count, which rounding would falsify
    return number(value, digits + (int(-math.log10(1 - value)) if 0.9 < value < 1 else 0))


def in_list(value: Any) -> str:
    """A parameter's value between commas. A law's label can hold commas of its own."""
    text = parameter_value(value)
    return f"“{text}”" if "," in text else text


def in_full(value: float) -> str:
    """A number in a table in which it may be a beta."""
    return parameter_value(value, 6)


def assignments(values: Mapping[str, Any]) -> str:
    """Parameters with their values, such as "β₁ = 0.9, C = 1000". Empty ones are left out."""
    return ", ".join(
        "no clip" if (name, value) == ("clip", 0) else f"{symbol(name)} = {in_list(value)}"
        for name, value in values.items()
        if value not in (None, "")
    )


def unbroken(text: str) -> str:
    """The text, with each assignment and inequality kept on one line."""
    return re.sub(" ([=≤≥]) ", "\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", text)


def setting_label(values: Mapping[str, Any], bare: Collection[str] = ("optimizer", "law")) -> str:
    """A series' label, such as "adam, C = 1000". The `bare` values come first, without names."""
    words = [parameter_value(value) for name, value in values.items() if name in bare and value]
    rest = assignments({name: value for name, value in values.items() if name not in bare})
    return ", ".join(filter(None, [*words, rest]))
