"""What a reader should know beside the verdicts."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from adamphase.arrays import Bools, Floats
from adamphase.audit.settings import Settings
from adamphase.audit.verdicts import has_clear

_NOTABLE_FACTOR = 1.5


def notes(groups: Sequence[Settings], coordinates: pd.DataFrame) -> Iterator[str]:
    for number, settings in enumerate(groups):
        label = f"Group {number}: " if len(groups) > 1 else ""
        members = coordinates[coordinates["group"] == number]
        is_broken = members["step_size"].isna() & members["mean"].notna() & ~members["thinned"]
        factor = members["rounding_factor"].to_numpy()
        yield from (label + text for text in on_the_type(settings, factor, is_broken.to_numpy()))
    for text, which in _remarks(coordinates).items():
        if which.any():
            yield text.format(f"{which.sum():,} of {len(which):,} coordinates")


def on_the_type(settings: Settings, factor: Floats, is_broken: Bools) -> Iterator[str]:
    """`factor` is each step size over that with float64 state. A broken step is not finite."""
    of_all = f"of {len(factor):,} coordinates"
    for than, which in {
        "smaller": factor < 1 / _NOTABLE_FACTOR,
        "larger": factor > _NOTABLE_FACTOR,
    }.items():
        if which.any():
            yield (
                f"With {settings.dtype} state, the steps of {which.sum():,} {of_all} are {than} "
                f"than with float64, typically by a factor of {np.median(factor[which]):.2g}."
            )
    if count := is_broken.sum():
        yield (
            f"With {settings.dtype} state, {count:,} {of_all} take a step that is not finite: the "
            "gradient overflows, or v and eps both underflow. Keep the state in a wider type."
        )


def _remarks(table: pd.DataFrame) -> dict[str, "pd.Series[bool]"]:
    drift, independent = table["drift"], table["drift_independent"]
    error = table["drift_independent_error"]
    are_both_clear = has_clear(table, "drift") & (independent.abs() > error)
    return {
        "eps dominates the denominator for {}, which therefore move as under momentum SGD.": (
            table["eps_share"] > 0.5
        ),
        "For {}, the drift's sign depends on the order of the gradients, so a new shuffle of the "
        "data could reverse it.": are_both_clear & (drift * independent < 0),
        "{} have no gradient but 0, so nothing can decide them.": table["peak_gradient"] == 0,
        "{} were updated too seldom to judge.": table["mean"].isna(),
    }
