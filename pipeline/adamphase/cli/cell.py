"""`adamphase cell`: a sweep of one cell, in a store that lasts as long as the command."""

import json
import sys
from argparse import Namespace
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from adamphase.cli.assignments import parse_assignments
from adamphase.sweeps.schema import NO_REPORT, SweepConfig
from adamphase.workflow.result import CellsFailedError
from adamphase.workflow.run import run_config

_SWEEP_KEYS = ("seed", "module_folder")


def main(arguments: Namespace) -> int:
    # Each value is one, so a comma is part of it, as in within=2,1e4.
    names = [word.partition("=")[0] for word in arguments.words]
    grid = parse_assignments(arguments.words, verbatim=names)
    keys = {key: grid.pop(key) for key in _SWEEP_KEYS if key in grid}
    with TemporaryDirectory() as out:
        sweep = {"task": arguments.target, "grid": grid, "report": NO_REPORT, "out": out, **keys}
        config = SweepConfig.of({**sweep, "stages": {}, "engine": {"kind": "inline"}})
        try:
            result = run_config(config, [], quiet=True)
        except CellsFailedError as error:
            print(f"error: {error.result.failures[0]}", file=sys.stderr)
            return 1
        (table,) = result.tables.values()
        (row,) = pq.ParquetFile(table).read().to_pylist()
    if arguments.json:
        print(json.dumps(row, indent=1))
        return 0
    for name, value in row.items():
        if value is not None:
            print(name.ljust(max(map(len, row))), value, sep="  ")
    return 0
