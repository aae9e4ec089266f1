"""Token counts as text. Any text can be a token, and many writers do not quote it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from adamphase.arrays import Floats
from adamphase.errors import InputError

Rows: TypeAlias = Sequence[Sequence[Any]]

_COUNT_HEADINGS = "count counts occurrences frequency frequencies freq proportion probability n"
_NAME_HEADINGS = ("token", "tokens", "word", "words", "name")
_ID_HEADINGS = ("token_id", "id", "ids", "index", "rank")
_SPOILT_COUNT = re.compile(r"|-|n/?a|null|none|#.+[!?]|(.*\W)?\d.*", re.IGNORECASE)
_COMMENTS = re.compile(r"(#(?!\S*[\t;, ]+\d[\d.,eE+-]*\r?$).*\n)*", re.MULTILINE)
# Up to five lines above a header, which has a heading of counts and no digit.
_TITLE = re.compile(
    rf"(.*\n){{1,5}}(?=([^\d\n]*[\t;, ])?(\"?)({_COUNT_HEADINGS.replace(' ', '|')})\3"
    r"([\t;, ][^\d\n]*)?\r?\n)",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"\s*[1-9]\d{0,2}(,\d{3})+\s*")
_SPLIT_AT_GROUPS = re.compile(r".*[^\d,],[1-9]\d{0,2}(,\d{3})+|\d{1,3},0\d\d")
_DOTTED = re.compile(r"[1-9]\d{0,2}(\.\d{3})*|0")


def counts_in_text(text: str) -> tuple[Floats, list[Any] | None]:
    text = text if "\n" in text else text.replace("\r", "\n")
    for above in _COMMENTS, _TITLE:
        text = text[len(found[0]) :] if (found := above.match(text)) else text
    lines = [line for line in text.replace("\r\n", "\n").split("\n") if line.strip(" \t;,")]
    if not lines:
        raise InputError("It is empty. Write a count on each line.")
    if len(lines) == 1:
        lines = re.split(r"[\s,;]+", lines[0].strip(" \t,;"))
    if (counts := _numbers(lines)) is not None:
        return counts, None
    if len(lines) > 1 and _numbers(lines[1:]) is not None:
        return counts_in_table([(line,) for line in lines])
    refusals = []
    for rows in _tables(text, lines):
        try:
            return counts_in_table(rows)
        except InputError as error:
            refusals.append(error)
    raise refusals[0] if refusals else _odd_line(lines)


def _tables(text: str, lines: list[str]) -> Iterator[Rows]:
    """The ways to cut the text into rows of one length, the likeliest first."""
    for separator in "\t;,":
        if separator not in lines[0] + lines[-1]:
            continue
        width = 1 + min(map(str.count, lines, repeat(separator)))
        quoted = _quoted_rows(text, separator)
        if not quoted and width == 1:
            continue
        if separator == ",":
            _refuse_digit_groups(lines[:1000] if not quoted or len(quoted[0]) == 2 else [])
        # Between two tokens that are bare quotes, whole lines would pass for one name.
        if width > 1 and not (quoted and len(quoted) == len(lines)):
            yield [line.rsplit(separator, width - 1) for line in lines]
            yield [line.split(separator, width - 1) for line in lines]
        if quoted:
            yield _with_points(quoted) if separator == ";" else quoted
        return
    if lines[-1].startswith("  ") and all(re.match(r" *\d+( |$)", line) for line in lines):
        yield [line.lstrip(" ").partition(" ")[::-2] for line in lines]  # from `uniq -c`
    rows = [[cell for cell in line.split(" ") if cell] for line in lines]
    if len(rows[0]) > 1 and len({*map(len, rows)}) == 1:
        yield rows
    elif all(" " in line for line in lines):
        yield [line.rstrip(" ").rpartition(" ")[::2] for line in lines]
        yield [line.lstrip(" ").partition(" ")[::2] for line in lines]


def _quoted_rows(text: str, separator: str) -> Rows | None:
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
        rows = [*map(tuple, filter(any, reader))]  # the garbage collector skips tuples of text
    except csv.Error:
        return None
    return rows if len({*map(len, rows)}) == 1 and len(rows[0]) > 1 else None


def _with_points(rows: Rows) -> Rows:
    """Semicolons come with decimal commas."""
    columns = list(zip(*rows, strict=True))
    for at, column in enumerate(columns):
        pointed = tuple(cell.replace(",", ".") for cell in column)
        columns[at] = column if _numbers(pointed[1:]) is None else pointed
    return list(zip(*columns, strict=True))


def _refuse_digit_groups(lines: list[str]) -> None:
    if line := next(filter(_SPLIT_AT_GROUPS.fullmatch, lines), None):
        raise _grouping_error(line)


def _grouping_error(text: str) -> InputError:
    return InputError(f"{text!r:.60} seems to have thousands separators. Remove them.")


def counts_in_table(rows: Rows) -> tuple[Floats, list[Any] | None]:
    """For rows of one length, of which the first may be a header."""
    if len(rows) < 2 or not rows[0]:
        raise InputError("It has no rows of counts. Write a count on each line.")
    first, body = rows[0], rows[1:]
    columns = [[*map(itemgetter(at), body)] for at in range(len(first))]
    headings = [str(cell).strip(" #").lower() for cell in first]
    numbers = dict(enumerate(map(_numbers, columns)))
    numeric = {at: column for at, column in numbers.items() if column is not None}
    is_header = _is_header(headings, numeric)
    at = _count_column(headings if is_header else [], numeric, columns)
    if is_header and _number(first[at]) is None and _SPOILT_COUNT.fullmatch(str(first[at])):
        raise _no_number([first[at]])
    counts = numeric[at] if is_header else np.append(_number(first[at]) or 0.0, numeric[at])
    _refuse_dotted_groups((*columns[at], first[at])[: len(counts)])
    others = [other for other in range(len(first)) if other != at]
    named = [o for word in _NAME_HEADINGS for o in others if is_header and headings[o] == word]
    named += [other for other in others if other not in numeric] + others
    names = [*first[named[0] : named[0] + 1 - is_header], *columns[named[0]]] if named else None
    return counts, names


def _is_header(headings: list[str], numeric: dict[int, Floats]) -> bool:
    if any(_numbers([headings[at]]) is None for at in numeric if at or len(numeric) == 1):
        return True
    if headings[0] in _COUNT_HEADINGS.split() and 0 in numeric:
        return True
    # pandas numbers the columns that have no name.
    numbered = [str(at) for at in range(len(headings))]
    if headings[0] in ("", *_NAME_HEADINGS, *_ID_HEADINGS) and headings[1:] == numbered[:-1]:
        return True
    falls = headings == numbered and 1 in numeric and (np.diff(numeric[1]) <= 0).all()
    return bool(falls and 0 not in numeric and numeric[1][0] > 1)


def _count_column(headings: list[str], numeric: dict[int, Floats], columns: Rows) -> int:
    for word in _COUNT_HEADINGS.split():
        if word in headings:
            if (at := headings.index(word)) in numeric:
                return at
            raise _no_number(columns[at])
    for at, cells in enumerate(columns):
        if at in numeric or (numeric and not at):  # most tokens may be numbers
            continue
        if 2 * sum(_number(cell) is None for cell in cells[:1000]) <= len(cells[:1000]):
            raise _no_number(cells)
    if not numeric:
        raise _no_number(columns[-1])
    offered = [at for at in numeric if not headings or headings[at] not in _ID_HEADINGS]
    if not offered:
        raise InputError("Its numbers are headed as ids or ranks. Give each token's count.")
    found = [at for at in offered if not (np.diff(numeric[at]) == 1).all()] or offered[-1:]
    # Tokens can be numbers, but none comes twice.
    if len(found) > 1 and (len(columns) > 2 or len(set(columns[0])) < len(columns[0])):
        raise InputError("Several columns hold numbers. Add a header that calls one `count`.")
    return found[-1]


def _numbers(cells: Sequence[Any]) -> Floats | None:
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError, OverflowError):
        return None if len(cells) > 1 and _number(cells[-1]) is None else _grouped_numbers(cells)


def _grouped_numbers(cells: Sequence[Any]) -> Floats | None:
    values = [_number(cell) for cell in cells]
    return None if None in values else np.array(values)


def _number(cell: Any) -> float | None:
    try:
        return float(cell.replace(",", "") if _GROUPED.fullmatch(str(cell)) else cell)
    except (TypeError, ValueError, OverflowError):
        return None


def _refuse_dotted_groups(cells: Sequence[Any]) -> None:
    """Such as 12.345 beside 987, where the point separates thousands."""
    if all(_DOTTED.fullmatch(str(cell)) for cell in cells):
        dotted = [cell for cell in map(str, cells) if "." in cell]
        if 0 < len(dotted) < len(cells):
            raise _grouping_error(dotted[0])


def _no_number(cells: Sequence[Any]) -> InputError:
    odd = next((cell for cell in cells if _number(cell) is None), "")
    return InputError(f"{odd!r:.60} stands where a count should. Correct or remove its line.")


def _odd_line(lines: list[str]) -> InputError:
    body = lines[1:] or lines
    marks = (mark for mark in "\t;, " if sum(mark in line for line in body) > len(body) / 2)
    if (mark := next(marks, None)) is None:
        return _no_number(body)
    odd = next((line for line in lines if mark not in line), lines[0])
    return InputError(f"The line {odd!r:.60} is unlike the others. Correct or remove it.")
