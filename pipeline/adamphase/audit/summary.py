"""A check in words and short tables, for the terminal and for its page."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from adamphase.audit.printing import Formats, printable, table, wrapped
from adamphase.audit.remedies import REMAINING_GRADIENT
from adamphase.audit.verdicts import ALARMS, VERDICTS

if TYPE_CHECKING:
    from adamphase.audit.result import Check


def _steps(count: float) -> str:
    return "never" if math.isinf(count) else f"{count:,.0f}" if count < 1e6 else f"{count:.1e}"


def _setting(value: float) -> str:
    return f"{value:.{15 if 0.9 < value < 1 else 3}g}"


PARAMETERS: Formats = {
    "parameter": ("parameter", printable),
    **{verdict: (verdict, str) for verdict in VERDICTS},
    "efficiency": ("efficiency", "{:.2f}".format),
    "steps_needed": ("steps needed", _steps),
}
COORDINATES: Formats = {
    "parameter": ("parameter", printable),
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
    parts = [wrapped([headline(check), *conditions(check)])]
    if len(check.parameters) < len(check.coordinates):
        parts.append(table(worst_parameters(check), PARAMETERS, "parameters"))
    parts += [table(check.ranked, COORDINATES, "coordinates"), wrapped([COORDINATES_KEY])]
    if len(check.remedies):
        parts.append("Remedies\n" + table(check.remedies, REMEDIES))
        parts.append(wrapped(list(remedy_guide(check))))
    if check.notes:
        parts.append(wrapped([f"Note: {note}" for note in check.notes]))
    return "\n\n".join(parts)
