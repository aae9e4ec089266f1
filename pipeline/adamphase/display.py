"""How results show themselves: each says what it holds once, for a terminal and for Jupyter."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any
from urllib.parse import quote

import numpy as np

MOST_ROWS = 20


@dataclass(frozen=True)
class Table:
    """Text is set to the left, and numbers to the right."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def lines(self) -> Iterator[list[tuple[str, bool]]]:
        """The header and the rows: each entry's text, and whether it is set to the left."""
        is_left = [isinstance(entry, str) for entry in (self.rows or [self.header])[0]]
        for row in (self.header, *self.rows):
            texts = (f"{entry:,}" if isinstance(entry, int) else str(entry) for entry in row)
            yield list(zip(texts, is_left, strict=True))


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines and spaces matter."""

    text: str


@dataclass(frozen=True)
class Link:
    text: str
    path: str


Block = str | Table | Verbatim | Link


class Displayed:
    def _blocks(self) -> Iterable[Block]:
        return [Verbatim(str(self))]

    def _repr_html_(self) -> str:
        return f"<div>{''.join(map(_html, self._blocks()))}</div>"


class Printed(Displayed):
    """A result whose text is its blocks too."""

    def __str__(self) -> str:
        return "\n".join(map(_text, self._blocks()))


def cell_table(result: object, *fields: str) -> Iterator[Block]:
    """A row for each cell of a result whose fields are numbers, or arrays of one shape."""
    columns = [np.asarray(getattr(result, name)) for name in fields]
    size, index = columns[0].size, ["cell"] * bool(columns[0].ndim)
    places = zip(range(MOST_ROWS), np.ndindex(columns[0].shape), strict=False)
    rows = [
        [str(list(at))] * len(index) + [_entry(column[at].item()) for column in columns]
        for _, at in places
    ]
    yield Table([*index, *fields], rows)
    if size > MOST_ROWS:
        yield f"The first {MOST_ROWS} of {size:,} cells."


def _entry(value: object) -> object:
    return str(value) if isinstance(value, bool) else value


def _text(block: Block) -> str:
    if not isinstance(block, Table):
        return block if isinstance(block, str) else block.text
    lines = list(block.lines())
    widths = [max(len(text) for text, _ in column) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            text.ljust(width) if is_left else text.rjust(width)
            for (text, is_left), width in zip(line, widths, strict=True)
        )
        for line in lines
    )


def _html(block: Block) -> str:
    # These classes keep MathJax from reading a user's dollar signs as mathematics.
    plain = 'class="tex2jax_ignore mathjax_ignore"'
    if isinstance(block, str):
        return f"<p {plain}>{escape(block)}</p>"
    if isinstance(block, Link):
        return f'<p {plain}><a href="{quote(block.path)}">{escape(block.text)}</a></p>'
    if isinstance(block, Verbatim):
        return f'<pre style="font-family: monospace">{escape(block.text)}</pre>'
    rows = [
        "".join(
            f'<{tag} style="text-align: {"left" if is_left else "right"}">{escape(text)}</{tag}>'
            for text, is_left in line
        )
        for number, line in enumerate(block.lines())
        for tag in ["td" if number else "th"]
    ]
    body = "".join(f"<tr>{row}</tr>" for row in rows[1:])
    return f"<table {plain}><thead><tr>{rows[0]}</tr></thead><tbody>{body}</tbody></table>"
