"""Files of token counts: .npy, JSON and text. The content tells which, not the name."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.errors import InputError
from adamphase.vocabulary.count_tables import counts_in_table, counts_in_text

MOST_BYTES = 200_000_000
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(["\[{\]]|-?\d[\d.eE+-]*\s*[,\]]))')


def read_counts(path: Path) -> tuple[Any, list[Any] | None]:
    """The counts, unchecked, and the tokens' names if the file has them."""
    if not path.is_file():
        raise InputError("There is no such file. Give a file of counts, or a vocabulary's size.")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise InputError(
            f"It has {size:,} bytes, and the limit is {MOST_BYTES:,}. Give one count for each "
            "token, not the text or its ids."
        )
    content = path.read_bytes()
    if content.startswith(np.lib.format.MAGIC_PREFIX):
        try:
            return np.load(path, mmap_mode="r"), None
        except (ValueError, EOFError, SyntaxError):
            raise InputError("It is damaged or holds objects. Save an array of numbers.") from None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            "It is not UTF-8 text, nor a .npy file. Save it as UTF-8, or the counts alone with "
            "numpy.save."
        ) from None
    if path.suffix.lower() == ".json" or _JSON_START.match(text):
        try:
            return _counts_in_json(json.loads(text))
        except (json.JSONDecodeError, RecursionError) as error:
            if path.suffix.lower() == ".json":
                raise InputError(f"It is not valid JSON: {error}. Correct it.") from None
    return counts_in_text(text)


def _counts_in_json(data: Any) -> tuple[Any, list[Any] | None]:
    if isinstance(data, dict):
        values = list(data.values())
        if len(values) == 1 and isinstance(values[0], dict | list):
            return _counts_in_json(values[0])
        if values and all(isinstance(column, dict) for column in values):  # DataFrame.to_json
            values = [list(column.values()) for column in values]
        if all(isinstance(column, list) for column in values) and len({*map(len, values)}) == 1:
            return counts_in_table([list(data), *zip(*values, strict=True)])
        return values, list(data)
    if isinstance(data, list) and data:
        if all(isinstance(row, dict) for row in data):
            return counts_in_table([list(data[0]), *([*map(row.get, data[0])] for row in data)])
        if all(isinstance(row, list) and len(row) == 2 for row in data):
            return [count for _, count in data], [str(name) for name, _ in data]
    return data, None
