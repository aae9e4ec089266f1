"""`adamphase check`: judge a gradient log, and exit with a code that CI can act on."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adamphase.audit.check import check
from adamphase.audit.readers.names import split_names
from adamphase.audit.result import Check
from adamphase.cli.assignments import parse_assignments
from adamphase.errors import InputError
from adamphase.resources import user_path

_EXIT_CODES = {"clear": 0, "alarm": 1, "undecided": 3}


def main(arguments: Namespace) -> int:
    given: dict[str, Any] = parse_assignments(arguments.words, verbatim=["columns"])
    if "gradients" in given:
        raise InputError("The log's file comes first, without a name. Leave out gradients=.")
    if "columns" in given:
        given["columns"] = split_names(given["columns"])
    page = _page_path(given.pop("html")) if "html" in given else None
    result = check(arguments.target, **given)
    if page:
        from adamphase.report.check.page import write_check_page

        write_check_page(result, page)
    if arguments.json:
        print(json.dumps(_as_json(result), allow_nan=False))
    else:
        print(result)
        print(f"\nPage: {page}" if page else "\nAdd html=check.html for a page with pictures.")
    return _EXIT_CODES[result.outcome]


def _page_path(text: str | list[str]) -> Path:
    from adamphase.report.check.page import refuse_foreign_file

    if isinstance(text, list) or not text:
        raise InputError("html takes one file name without commas, such as html=check.html.")
    path = user_path(text)
    refuse_foreign_file(path)
    return path


def _as_json(result: Check) -> dict[str, object]:
    return {
        "log": result.name,
        "settings": [settings.named for settings in result.settings],
        "false_alarms": result.false_alarms,
        "outcome": result.outcome,
        "counts": result.counts,
        "unresolved": len(result.unresolved),
        "leaning": len(result.leaning),
        "notes": result.notes,
        "remedies": _records(result.remedies),
        "parameters": _records(result.parameters),
        "coordinates": _records(result.coordinates),
    }


def _records(table: pd.DataFrame) -> object:
    """JSON has neither NaN nor infinity, so both become null."""
    missing = table.isna() | table.isin([np.inf, -np.inf])
    return table.astype(object).mask(missing, None).to_dict("records")
