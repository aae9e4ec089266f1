"""What a page is made of. All text in it is plain text, escaped wherever it is written."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from adamphase.report.notation import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tone: TypeAlias = Literal["good", "bad", "warning", "neutral"]


@dataclass(frozen=True)
class Badge:
    """A verdict in a word or two, for a paragraph or a table's cell."""

    text: str
    tone: Tone = "neutral"

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Link:
    text: str
    address: str


@dataclass(frozen=True)
class Code:
    text: str


Inline: TypeAlias = str | Badge | Link | Code


class Paragraph:
    """Running text, whose parts are joined as they are. A plain string will also do."""

    def __init__(self, *parts: Inline) -> None:
        self.parts = parts


class Aside(Paragraph):
    """A paragraph in small print."""


class Notice(Paragraph):
    """A paragraph that the reader must not miss."""


class Invitation(Paragraph):
    """A paragraph whose link stands out as a button."""


@dataclass(frozen=True)
class Listing:
    """Preformatted text, folded away under its title."""

    title: str
    text: str


@dataclass(frozen=True)
class Column:
    """Values of one type, of which None and NaN are missing."""

    name: str
    """Its name in Parquet and CSV, which hold the values unrounded."""
    values: Iterable[Any]
    heading: str | None = None
    """Its name for a reader, if that differs."""
    format: str | Callable[[Any], str] = number
    """How a reader sees a number: a format specification such as "+.4f", or a function."""


@dataclass(frozen=True)
class Table:
    name: str | None
    """With a name, it is also written to tables/<name> as Parquet, CSV, Markdown and LaTeX."""
    caption: str
    columns: Sequence[Column]


@dataclass(frozen=True)
class Layout:
    """A grid of equal panels. Lengths are in inches, and labels lie outside them."""

    panels: int = 1
    columns: int = 3
    """The most panels in a row."""
    panel_size: tuple[float, float] | None = None
    """Width and height; by default, what suits the number of columns."""
    gap: tuple[float, float] = (0.85, 0.85)
    """The room between columns and between rows."""


@dataclass(frozen=True)
class Figure:
    """A picture, shown on the page and written to figures/<name> as PNG and PDF."""

    name: str
    caption: str
    draw: Callable[[Sequence["Axes"]], None]
    """Draws on the panels, which come row by row. It is called with the house style in force."""
    layout: Layout = Layout()


Block: TypeAlias = str | Paragraph | Listing | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    lead: Sequence[Block]
    """What comes before the first section."""
    sections: Sequence[Section]
