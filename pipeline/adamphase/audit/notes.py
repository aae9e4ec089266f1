"""What a reader should know beside the verdicts."""

from collections.abc import Iterator, Sequence

import pandas as pd

from adamphase.audit.settings import Settings

_NOTABLE_FACTOR = 1.5


def notes(groups: Sequence[Settings], coordinates: pd.DataFrame) -> Iterator[str]:
    for number, settings in enumerate(groups):
        label = f"Group {number}: " if len(groups) > 1 else ""
        members = coordinates[coordinates["group"] == number]
        yield from (label + text for text in _on_the_type(settings, members))
    for text, which in _remarks(coordinates).items():
        if which.any():
            yield text.format(f"{which.sum():,} of {len(which):,} coordinates")


def _on_the_type(settings: Settings, table: pd.DataFrame) -> Iterator[str]:
    factor, of_all = table["rounding_factor"], f"of {len(table):,} coordinates"
    for than, which in {
        "smaller": factor < 1 / _NOTABLE_FACTOR,
        "larger": factor > _NOTABLE_FACTOR,
    }.items():
        if which.any():
            yield (
                f"With {settings.dtype} state, the steps of {which.sum():,} {of_all} are {than} "
                f"than with float64, typically by a factor of {factor[which].median():.2g}."
            )
    if count := (table["step_size"].isna() & table["mean"].notna() & ~table["thinned"]).sum():
        yield (
            f"With {settings.dtype} state, {count:,} {of_all} take a step that is not finite: the "
            "gradient overflows, or v and eps both underflow. Keep the state in a wider type."
        )


def _remarks(table: pd.DataFrame) -> dict[str, "pd.Series[bool]"]:
    drift, independent = table["drift"], table["drift_independent"]
    has_clear_drift = (table["drift_low"] > 0) | (table["drift_high"] < 0)
    are_both_clear = has_clear_drift & (independent.abs() > table["drift_independent_error"])
    return {
        "eps dominates the denominator for {}, which therefore move as under momentum SGD.": (
            table["eps_share"] > 0.5
        ),
        "For {}, the drift's sign depends on the order of the gradients, so a new shuffle of the "
        "data could reverse it.": are_both_clear & (drift * independent < 0),
        "{} have no gradient but 0, so nothing can decide them.": table["peak_gradient"] == 0,
        "{} were updated too seldom to judge.": table["mean"].isna(),
    }
