"""Paragraphs and short tables for the terminal."""

import textwrap
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

_MOST_ROWS = 10

Formats: TypeAlias = dict[str, tuple[str, Callable[[Any], str]]]
"""The columns to show, each with its heading and its format."""


def printable(text: str) -> str:
    """A name from a file must not carry control characters to the terminal."""
    return text if text.isprintable() else ascii(text)


def wrapped(paragraphs: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(text)) for text in paragraphs)


def table(columns: Any, formats: Formats, cut_rows: str = "") -> str:
    """`columns` maps names to arrays, as a DataFrame does. `cut_rows` names those not shown."""
    texts, hidden = [], 0
    for name, (heading, text) in formats.items():
        column = np.asarray(columns[name])
        shown = column[:_MOST_ROWS] if cut_rows else column
        hidden = len(column) - len(shown)
        cells = [heading, *("-" if x is None or x != x else text(x) for x in shown.tolist())]
        align = str.rjust if column.dtype.kind in "fi" else str.ljust
        texts.append([align(cell, max(map(len, cells))) for cell in cells])
    lines = ["  ".join(row) for row in zip(*texts, strict=True)]
    return "\n".join(lines + [f"... and {hidden:,} more {cut_rows}"] * (hidden > 0))
