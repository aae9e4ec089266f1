"""What a reader should know beside the verdicts."""

from collections.abc import Iterator, Sequence

import pandas as pd

from adamphase.audit.precision import rounding_warnings
from adamphase.audit.settings import Settings
from adamphase.audit.verdicts import has_clear_drift


def notes(groups: Sequence[Settings], coordinates: pd.DataFrame) -> Iterator[str]:
    for number, settings in enumerate(groups):
        label = f"Group {number}: " if len(groups) > 1 else ""
        members = coordinates[coordinates["group"] == number]
        yield from (label + text for text in rounding_warnings(settings, members))
    for text, which in _remarks(coordinates).items():
        if which.any():
            yield text.format(f"{which.sum():,} of {len(which):,} coordinates")


def _remarks(table: pd.DataFrame) -> dict[str, "pd.Series[bool]"]:
    drift, independent = table["drift"], table["drift_independent"]
    are_both_clear = has_clear_drift(table) & (independent.abs() > table["drift_independent_error"])
    return {
        "eps dominates the denominator for {}, which therefore move as under momentum SGD.": (
            table["eps_share"] > 0.5
        ),
        "For {}, the drift's sign depends on the order of the gradients, so a new shuffle of the "
        "data could reverse it.": are_both_clear & (drift * independent < 0),
        "{} have no gradient but 0, so nothing can decide them.": table["peak_gradient"] == 0,
        "{} were updated too seldom to judge.": table["mean"].isna(),
    }
