"""A check in words and short tables, for the terminal and for its page."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from adamphase.audit.bias import THRESHOLD
from adamphase.audit.passes import steps_for_a_bound
from adamphase.audit.printing import Formats, printable, table, wrapped
from adamphase.audit.remedies import REMAINING_GRADIENT
from adamphase.audit.verdicts import ALARMS, VERDICTS, is_distorted, is_leaning, steps_to_resolve

if TYPE_CHECKING:
    from adamphase.audit.result import Check


def _steps(count: float) -> str:
    return "never" if math.isinf(count) else f"{count:,.0f}" if count < 1e6 else f"{count:.1e}"


def _setting(value: float) -> str:
    return f"{value:.{15 if 0.9 < value < 1 else 3}g}"


PARAMETERS: Formats = {
    "parameter": ("parameter", printable),
    **{verdict: (verdict, str) for verdict in VERDICTS},
    "bias": ("top bias", "{:z.2f}".format),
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
    "drift_independent": ("if indep.", "{:+.3g}".format),
    "bias": ("bias", "{:z.2f}".format),
    "bias_high": ("at most", "{:z.2f}".format),
    "steps_needed": ("steps needed", _steps),
}
COORDINATES_KEY = (
    "The drift is the mean step in learning rates, and should have the sign of the mean "
    "gradient. It is replayed in order, and also given for the same values drawn independently. "
    "The bias is how far the denominator shifts the mean gradient away from rare large values, "
    f"as a share of the mean |g|; from {THRESHOLD} on it does harm. "
    "'steps needed' is the length of log that would decide both signs, were the estimates true."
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
    shares = ", ".join(f"{verdict} {count:,}" for verdict, count in check.counts.items() if count)
    is_adam = all(each.preset.rule_name in ("adam", "adamw") for each in check.settings)
    name = "Adam" if is_adam else "the optimizer"
    if check.outcome == "alarm":
        return f"Alarm: {name} fails to follow the gradient on some coordinates ({shares})."
    if check.outcome == "clear":
        return (
            f"No alarm: {name} follows the gradient wherever both signs are clear, and elsewhere "
            f"the bias of its steps is below {THRESHOLD} ({shares})."
        )
    if not len(unresolved := check.unresolved):
        wait = check.coordinates["steps_needed"].min()
        return (
            f"Undecided: none of the {len(check.coordinates):,} coordinates has both a clear mean "
            "gradient and a clear drift."
        ) + (
            f" Every bias is below {THRESHOLD}. About {_steps(wait)} steps might decide the first."
            if math.isfinite(wait)
            else ""
        )
    return " ".join(
        [
            f"Undecided: this log cannot rule out harm to {len(unresolved):,} of "
            f"{len(check.coordinates):,} coordinates ({shares}).",
            *_what_would_decide(check, unresolved),
        ]
    )


def _what_would_decide(check: "Check", rows: pd.DataFrame) -> Iterator[str]:
    """Each coordinate counts under one of its reasons."""
    if (which := is_distorted(rows)).any():
        yield f"For {which.sum():,}, the state's type distorts the steps: see the notes."
    rows = rows[~which]
    if (which := is_leaning(rows) & ~(rows["bias_high"] >= THRESHOLD)).any():
        yield (
            f"For {which.sum():,}, the drift is at odds with the mean gradient. "
            "Long bursts do that, and so does a trend: record for longer, or set start after the "
            "first rapid descent."
        )
    rows = rows[~which]
    least = rows["group"].map(lambda group: steps_for_a_bound(check.settings[group].beta1))
    if (which := np.isinf(rows["bias_high"]) & (rows["steps"] < least)).any():
        yield (
            f"For {which.sum():,}, the steps are too few to bound the bias: that takes at least "
            f"{least[which].max():,}."
        )
    rows = rows[~which]
    is_bounded, is_missing = np.isfinite(rows["bias_high"]), rows["bias_high"].isna()
    is_replayed = rows["drift"].notna()
    if is_bounded.any():
        steps = np.median(steps_to_resolve(rows[is_bounded]))
        yield (
            f"For {is_bounded.sum():,}, the bias may be on either side of {THRESHOLD}: a log of "
            f"about {_steps(float(f'{steps:.2g}'))} steps would typically tell."
        )
    if count := (~is_bounded & ~is_missing).sum():
        yield (
            f"For {count:,}, a few gradients outweigh all the others: record for longer, or set "
            "start well after a huge early value, or after a unit has gone quiet."
        )
    if (which := is_missing & is_replayed).any():
        yield (
            f"For {which.sum():,}, no bias can be measured, so only a clear mean gradient would "
            "decide: see 'steps needed'."
        )
    if count := (is_missing & ~is_replayed).sum():
        yield f"For {count:,}, the steps could not be replayed: the notes say why."


def conditions(check: "Check") -> Iterator[str]:
    yield (
        f"Judged {check.coordinates['steps'].max():,} steps of {check.name}. Each mean and drift "
        "is that of these steps: they may differ later in training. A healthy log "
        f"raises an alarm with a chance of at most {100 * check.false_alarms:g}%."
    )
    for number, settings in enumerate(check.settings):
        label = f"Group {number}" if len(check.settings) > 1 else "Settings"
        yield f"{label}: " + " ".join(f"{name}={value}" for name, value in settings.named.items())


def remedy_guide(check: "Check") -> Iterator[str]:
    goals = {
        "sign": "is the least change that makes the drift follow these gradients' sign.",
        "lasting": f"holds until training has cut the mean gradient to {REMAINING_GRADIENT:.0%}.",
        "bias": f"is the least change that brings the bias below {THRESHOLD}; a mean gradient "
        "that is smaller than the bias left can still be opposed.",
    }
    shown = [f"'{goal}' {goals[goal]}" for goal in check.remedies["goal"].unique()]
    repair = " To repair a run, choose the goal that asks for most." * (len(shown) > 1)
    yield f"Apply one row a group. {' '.join(shown)}{repair} lam is a factor on the loss."
    yield (
        "'step lost' is the median loss of step size on the flagged coordinates, and 'elsewhere' "
        "on the others. 'peak step' is in learning rates, and is now "
        f"{check.flagged['peak_step'].max():.2g}. A large eps or a small lam turns Adam into "
        "momentum SGD, whose learning rate needs tuning anew. A large beta2 is slow to notice "
        "growing gradients, so it allows larger steps and risks loss spikes."
    )
    if check.remedies["value"].isna().any():
        yield "A row without a value: no such change helps, as far as a log of this length shows."
    for row in check.remedies[check.remedies["caveat"] != ""].to_dict("records"):
        yield "After the {goal} remedy of {change} in group {group}: {caveat}".format_map(row)


def worst_parameters(check: "Check") -> pd.DataFrame:
    return check.parameters.sort_values([*ALARMS, "bias"], ascending=False, kind="stable")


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
