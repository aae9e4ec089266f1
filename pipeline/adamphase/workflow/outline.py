"""A line for each stage with the range of each axis, so that a misread grid shows at once."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.sweeps.stages import Stage
from adamphase.workflow.progress import is_in_notebook

_MOST_LISTED = 3
_LONGEST_NAME = 40


def print_outline(stages: Sequence[Stage]) -> None:
    stream = sys.stdout if is_in_notebook() else sys.stderr  # a notebook paints stderr red
    for stage in stages:
        print(f"{stage.name}: {outline(stage)}", file=stream, flush=True)


def outline(stage: Stage) -> str:
    """Every axis, and the settings that are not at their defaults, over all of a union."""
    axes: dict[str, list[Floats]] = defaultdict(list)
    for product in stage.products:
        for name, values in product.distinct_values.items():
            axes[name].append(values)
    shown = [product.task.shown for product in stage.products]
    for name, pieces in axes.items():
        pieces += [np.array([float(row[name])]) for row in shown if name in row]
    distinct = {name: np.unique(np.concatenate(pieces)) for name, pieces in axes.items()}
    for setting in stage.products[0].task.settings:
        chosen = {row.get(setting.name, setting.default) for row in shown}
        if chosen != {setting.default}:
            distinct[setting.name] = np.array(sorted(chosen))
    if stage.products[0].task.shows_seed:
        distinct["seed"] = np.unique([product.task.seed for product in stage.products])
    return "  ".join(f"{name}={_summary(values)}" for name, values in distinct.items())


def _summary(values: np.ndarray[Any, Any]) -> str:
    listed = ",".join(map(_shown, values[:_MOST_LISTED].tolist()))
    if len(values) <= _MOST_LISTED:
        return listed
    if values.dtype.kind in "if":
        return f"{_shown(values[0].item())}..{_shown(values[-1].item())} ({len(values):,} values)"
    return f"{listed},... ({len(values):,} values)"


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):  # rounding would turn a beta near 1 into 1
        return f"{value:g}" if float(f"{value:g}") == value else repr(value).removesuffix(".0")
    text = str(value) or "''"
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}..."
