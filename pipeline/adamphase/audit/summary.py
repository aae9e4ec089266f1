"""A check in words and short tables, for the terminal and for its page."""

import math
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from adamphase.audit.remedies import REMAINING_GRADIENT
from adamphase.audit.verdicts import ALARMS, VERDICTS

if TYPE_CHECKING:
    from adamphase.audit.result import Check

_MOST_ROWS = 10

Formats: TypeAlias = dict[str, tuple[str, Callable[[Any], str]]]
"""The columns to show, each with its heading and its format."""


def _steps(count: float) -> str:
    return "never" if math.isinf(count) else f"{count:,.0f}" if count < 1e6 else f"{count:.1e}"


def _setting(value: float) -> str:
    return f"{value:.{15 if 0.9 < value < 1 else 3}g}"


def _printable(text: str) -> str:
    """A name from a file must not carry control characters to the terminal."""
    return text if text.isprintable() else ascii(text)


PARAMETERS: Formats = {
    "parameter": ("parameter", _printable),
    **{verdict: (verdict, str) for verdict in VERDICTS},
    "efficiency": ("efficiency", "{:.2f}".format),
    "steps_needed": ("steps needed", _steps),
}
COORDINATES: Formats = {
    "parameter": ("parameter", _printable),
    "index": ("index", str),
    "verdict": ("verdict", str),
    "mean": ("mean", "{:+.3g}".format),
    "mean_se": ("s.e.", "{:.2g}".format),
    "drift": ("drift", "{:+.3g}".format),
    "drift_se": ("s.e.", "{:.2g}".format),
    "drift_independent": ("if independent", "{:+.3g}".format),
    "steps_needed": ("steps needed", _steps),
}
COORDINATES_KEY = (
    "The drift is Adam's mean step in learning rates, and should have the sign of the mean "
    "gradient. It is replayed in order, and also given for the same values drawn independently. "
    "'steps needed' is the length of log that would decide a coordinate, were its estimates true."
)
REMEDIES: Formats = {
    "group": ("group", str),
    "change": ("change", str),
    "goal": ("goal", str),
    "current": ("from", _setting),
    "value": ("to", _setting),
    "restored": ("restores", str),
    "step_lost": ("step lost", "{:z.0%}".format),
    "step_lost_elsewhere": ("elsewhere", "{:z.0%}".format),
    "peak_step": ("peak step", "{:.2g}".format),
}


def headline(check: "Check") -> str:
    counts = check.counts
    shares = ", ".join(f"{verdict} {count:,}" for verdict, count in counts.items() if count)
    if len(check.flagged):
        text = f"Alarm: Adam fails to follow the gradient on some coordinates ({shares})."
    elif counts["follows"]:
        text = f"No alarm: Adam follows the gradient wherever the log can tell ({shares})."
    else:
        text = "Undecided: no coordinate has both a clear mean gradient and a clear drift."
    return text


def conditions(check: "Check") -> Iterator[str]:
    yield (
        f"Judged {check.coordinates['steps'].max():,} steps of {check.name}. Each mean and drift "
        "is that of these steps: they may differ later in training. The intervals "
        f"allow a chance of {100 * check.false_alarms:g}% for any false alarm."
    )
    for number, settings in enumerate(check.settings):
        label = f"Group {number}" if len(check.settings) > 1 else "Settings"
        yield f"{label}: " + " ".join(f"{name}={value}" for name, value in settings.named.items())


def remedy_guide(check: "Check") -> Iterator[str]:
    yield (
        "Apply one row a group. 'sign' is the least change that makes Adam follow these "
        "gradients. 'lasting' holds until training has cut the mean gradient to "
        f"{REMAINING_GRADIENT:.0%}: choose it to repair a run. lam is a factor on the loss."
    )
    yield (
        "'step lost' is the median loss of step size on the flagged coordinates, and 'elsewhere' "
        "on the others. 'peak step' is in learning rates, and is now "
        f"{check.flagged['peak_step'].max():.2g}. A large eps or a small lam turns Adam into "
        "momentum SGD, whose learning rate needs tuning anew. A large beta2 is slow to notice "
        "growing gradients, so it allows larger steps and risks loss spikes."
    )
    if check.remedies["value"].isna().any():
        yield "A row without a value: no such change helps, as far as a log of this length shows."


def worst_parameters(check: "Check") -> pd.DataFrame:
    return check.parameters.sort_values(list(ALARMS), ascending=False, kind="stable")


def summary(check: "Check") -> str:
    parts = [_wrapped([headline(check), *conditions(check)])]
    if len(check.parameters) < len(check.coordinates):
        parts.append(_table(worst_parameters(check), PARAMETERS, "parameters"))
    parts += [_table(check.ranked, COORDINATES, "coordinates"), _wrapped([COORDINATES_KEY])]
    if len(check.remedies):
        parts.append("Remedies\n" + _table(check.remedies, REMEDIES))
        parts.append(_wrapped(list(remedy_guide(check))))
    if check.notes:
        parts.append(_wrapped([f"Note: {note}" for note in check.notes]))
    return "\n\n".join(parts)


def _wrapped(paragraphs: list[str]) -> str:
    wrapper = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(_printable(text)) for text in paragraphs)


def _table(table: pd.DataFrame, formats: Formats, cut_rows: str = "") -> str:
    shown = table.head(_MOST_ROWS) if cut_rows else table
    columns = []
    for name, (heading, text) in formats.items():
        cells = [heading, *("-" if pd.isna(value) else text(value) for value in shown[name])]
        align = str.rjust if shown[name].dtype.kind in "fi" else str.ljust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    lines = ["  ".join(row) for row in zip(*columns, strict=True)]
    rest = [f"... and {len(table) - len(shown):,} more {cut_rows}"] * (len(shown) < len(table))
    return "\n".join(lines + rest)
