"""The layout of a text table, from its first lines: separator, title, header and columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from adamphase.audit.log import Log
from adamphase.audit.readers.names import INDEX, Name, listed, split_names
from adamphase.errors import InputError

_QUOTED = re.compile(r'"[^"]*"')
_COMMA_NUMBER = re.compile(r"[+-]?\d+(,\d+)?(e[+-]?\d+)?", re.IGNORECASE)
_MISSING = re.compile(r"#?n/?a|null|none|[+-]?(nan|inf)|-|#.+[!?]", re.IGNORECASE)
_FRACTION = re.compile(r"(?P<word>.* \(?)?\W?\d+[^\w\s]\d+\W*")
WHOLE = re.compile(r"\d+")
_OPEN_QUOTE = re.compile(r'(^|[,;|\s])"[^"]*$')
_LONGEST_CELL_LINES = 100
_SPELLING = str.maketrans({",": ".", "\N{MINUS SIGN}": "-", "_": "?"})


class Line(NamedTuple):
    number: int
    text: str


class Layout(NamedTuple):
    names: list[str]
    """Empty for columns to pass over."""
    start: int
    """The first row of data."""
    has_header: bool
    whole: set[int]
    text: set[int]


def filled_lines(texts: Iterable[str], blank_rows: list[int]) -> Iterator[Line]:
    """The lines that hold something. A line break between quotes ends none.

    The numbers of lines that have cells, but only blank ones, are added to `blank_rows`.
    """
    numbered = enumerate(texts, 1)
    for number, text in numbered:
        if '"' in text and text.count('"') % 2 and _OPEN_QUOTE.search(text.replace('""', "")):
            for _, more in islice(numbered, _LONGEST_CELL_LINES):
                text += more
                if more.count('"') % 2:
                    break
        if text.strip(' \t\n,;|"'):
            yield Line(number, text)
        elif text.strip(" \n"):
            blank_rows.append(number)


def find_separator(log: Log, sample: Sequence[Line]) -> str | None:
    """The mark between cells, or None for white space."""
    rows = [_QUOTED.sub("", line.text).strip() for line in sample[len(sample) // 2 :]]
    for mark in "\t;|,":
        if sum(mark in row for row in rows) * 2 > len(rows):
            break
    else:
        return None
    if mark == "," and all(map(_COMMA_NUMBER.fullmatch, rows)):
        above = [line.text.strip() for line in sample]
        heads = [text for text in above if not _COMMA_NUMBER.fullmatch(text)]
        if not heads:
            raise InputError(
                f"{log.name}, line {sample[-1].number}: {rows[-1]!r} could be two whole numbers, "
                "or one with a decimal comma. Add a header line that names each column."
            )
        return "," if "," in _QUOTED.sub("", heads[-1]) else None
    return mark


def split(text: str, separator: str | None) -> list[str]:
    text = text.removeprefix("# ")
    text = text if separator else " ".join(text.split())
    row = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def number_in(cell: str) -> float | None:
    try:
        return float(cell.translate(_SPELLING))
    except ValueError:
        return None


def read_layout(log: Log, sample: Sequence[Line], separator: str | None) -> Layout:
    rows = [split(line.text, separator) for line in sample]
    start, width = _first_row(log, rows)
    head = []
    if start:
        # Where a row of units follows the header, the column of steps tells them apart.
        headers = [n for n in range(start) if len(rows[n]) == width and _names_all(rows[n])]
        at = headers[-1] if headers and not _names_steps(rows[start - 1]) else start - 1
        above = sample[at].text.removeprefix("# ").strip()
        head = [" ".join(split(above, separator or "\t"))] if width == 1 else rows[at]
        if len(head) > width and separator == ",":  # w(0,1) without quotes
            head = split_names(above)
        if len(head) == width - 1:  # a separator ends the rows, or an index begins them
            head = ["", *head] if rows[-1][-1] else [*head, ""]
        head = head if len(head) == width else []
    layout = Layout([], start, bool(head), set(), set())
    for column, name in enumerate(head or [""] * width):
        cells = [row[column] for row in rows[start:] if column < len(row) and row[column]]
        if cells and all(map(WHOLE.fullmatch, cells)):
            layout.whole.add(column)
        if cells and not any(re.search(r"\d", cell) or _MISSING.fullmatch(cell) for cell in cells):
            layout.text.add(column)
        if name or not cells:  # a column without either is a margin
            layout.names.append(name)
        else:
            layout.names.append(INDEX if head and column == 0 else f"column {column + 1}")
    return layout


def _first_row(log: Log, rows: Sequence[list[str]]) -> tuple[int, int]:
    """The first row of data, below any title and header, and its width."""
    shapes = [tuple(number_in(cell) is not None for cell in row) for row in rows]
    usual = Counter(shape for shape in shapes if any(shape)).most_common(1)
    if not usual:
        raise InputError(f"There are no gradients in {log.name}: no cell holds a plain number.")
    width = len(usual[0][0])
    lead = usual[0][0].index(True)
    start = next(n for n, shape in enumerate(shapes) if len(shape) > lead and shape[lead])
    while start and _is_sparse_data(rows[start - 1], width):
        start -= 1
    if _is_numbered_header(rows, start, width):
        if rows[start] != [str(column) for column in range(width)]:
            log.notes.append(f"The row {listed(rows[start])} was read as the header.")
        return start + 1, width
    if width == 1:
        rows = [[" ".join(row)] for row in rows]
    while start and _is_spoilt_data(rows[:start], width):
        start -= 1
    return start, width


def _is_sparse_data(row: list[str], width: int) -> bool:
    """Numbers and blanks, where a header with an index would have just its first cell blank."""
    is_numbers = all(number_in(cell) is not None for cell in row if cell)
    return len(row) == width and is_numbers and not all(row[1:])


def _heads(above: list[str], row: list[str], width: int) -> bool:
    """Whether `above` names every filled cell of `row`, but for an index."""
    pairs = zip(above[1:], row[1:], strict=False)
    return width == 1 or (len(above) == width and all(name or not cell for name, cell in pairs))


def _is_numbered_header(rows: Sequence[list[str]], start: int, width: int) -> bool:
    """Whether a row that begins like data holds labels, as pandas writes those of a matrix."""
    row, below = rows[start], rows[start + 1 :]
    if _names_steps(row):
        return True
    if start and _heads(rows[start - 1], row, width):
        return False
    if row == [str(column) for column in range(max(2, width))]:
        return True
    labels = {column: cell for column, cell in enumerate(row) if number_in(cell) is not None}
    values = [other[column] for other in below for column in labels if column < len(other)]
    values = [cell for cell in values if number_in(cell)]
    return (
        all(map(WHOLE.fullmatch, labels.values()))
        and len(set(labels.values())) == len(labels)
        # Only among many different fractions is a whole number unlikely to be a value.
        and len(set(values)) > len(values) / 2
        and not any(WHOLE.fullmatch(cell.lstrip("+-")) for cell in values)
    )


def _names_steps(row: list[str]) -> bool:
    return any(Name(cell).is_step for cell in row)


def _names_all(row: list[str]) -> bool:
    return _names_steps(row) and all(cell and number_in(cell) is None for cell in row)


def _is_spoilt_data(rows: Sequence[list[str]], width: int) -> bool:
    """Whether the last of these rows is data with a cell such as N/A or 1/2, and no header."""
    row = rows[-1]
    if len(row) != width or _names_steps(row):
        return False
    if all(not cell or _MISSING.fullmatch(cell) for cell in row):
        return True
    fractions = [match for cell in row if (match := _FRACTION.fullmatch(cell))]
    is_under_header = len(rows) > 1 and _heads(rows[-2], row, width)
    if width == 1:
        return any(is_under_header or not match["word"] for match in fractions)
    has_number = any(number_in(cell) is not None for cell in row)
    return has_number and (is_under_header or bool(fractions) or any(map(_MISSING.fullmatch, row)))
