"""`adamphase tokens`."""

import json
from argparse import Namespace
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from adamphase.cli.assignments import parse_assignments
from adamphase.errors import InputError
from adamphase.resources import user_path
from adamphase.vocabulary.forecast import TokenForecast, tokens
from adamphase.vocabulary.settings import BATCH, BETA1, BETA2, EPS, TARGET

_NAMES = (*(number.name for number in (BATCH, BETA1, BETA2, EPS, TARGET)), "csv")


def main(arguments: Namespace) -> int:
    counts = arguments.target.removeprefix("counts=")
    if counts.partition("=")[0] in _NAMES:
        raise InputError("Give the counts first: a file of them, or a vocabulary's size.")
    given: dict[str, Any] = parse_assignments(arguments.words, _NAMES)
    for name, text in given.items():
        if isinstance(text, list):
            raise InputError(
                f"{name} takes one value here, with no commas. `adamphase run tokens` maps many."
            )
    if "batch" not in given:
        raise InputError("batch is missing. Give the tokens per step, such as batch=8192.")
    table = user_path(given.pop("csv")) if "csv" in given else None
    if table and table.resolve() == user_path(counts).resolve():
        raise InputError("csv names the file of counts, and would write over it. Name another.")
    forecast = tokens(counts, **given)
    if table:
        _write_table(forecast, table)
    print(json.dumps(_as_json(forecast), indent=1) if arguments.json else forecast)
    return 0


def _write_table(forecast: TokenForecast, path: Path) -> None:
    from adamphase.report.tables import as_text

    rows = forecast.tokens
    (rows.rename(as_text) if rows.index.dtype.kind == "O" else rows).to_csv(
        path, errors="backslashreplace"
    )


def _as_json(forecast: TokenForecast) -> dict[str, Any]:
    names = (field.name for field in fields(forecast) if not field.name.startswith("_"))
    return {name: getattr(forecast, name) for name in names} | {
        "remedies": {name: asdict(remedy) for name, remedy in forecast.remedies.items()},
        "summary": str(forecast),
    }
