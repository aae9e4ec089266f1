"""Judging whether Adam follows the gradients of a log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, fields

import pandas as pd

from adamphase.audit.bias import FALSE_ALARMS
from adamphase.audit.findings import find
from adamphase.audit.log import Log
from adamphase.audit.notes import notes
from adamphase.audit.readers.open import open_log
from adamphase.audit.remedies import Case, Remedy
from adamphase.audit.result import Check
from adamphase.audit.settings import (
    START,
    STOP,
    STRIDE,
    Settings,
    refuse_bad_values,
    resolve,
)
from adamphase.errors import InputError


def check(
    gradients: object,
    *,
    false_alarms: float = FALSE_ALARMS.default,
    start: int = 0,
    stop: int | None = None,
    columns: str | Iterable[object] | None = None,
    stride: int = 1,
    **settings: float | str,
) -> Check:
    """Judge each coordinate of a gradient log: does Adam follow it, or fail to?

    Args:
        gradients: An array with one row per step, a DataFrame, a mapping of names to arrays, or
            the path of a recording or a .npy, .npz, Parquet or CSV file.
        false_alarms: The chance that a healthy log raises an alarm.
        start, stop: The first row to judge, counted from 0, and the first to leave out.
        columns: The names of the gradients, or patterns such as `grad/*`.
        stride: The rise of a step column in one update.
        **settings: `optimizer`, its hyperparameters, `eps_inside`, the loss scale `lam`, and the
            `dtype` of its state. They default to a recording's own, or else to the preset's.

    Returns:
        A `Check`. Print it for a summary.

    >>> import numpy as np
    >>> spikes = np.where(np.random.default_rng(0).random(100_000) < 0.02, 100.0, -1.0)
    >>> check(spikes, beta2=0.9).coordinates.verdict[0]
    'opposes'
    """
    refuse_bad_values(settings)  # before a large file is read
    rate = FALSE_ALARMS.parse(false_alarms)
    window = slice(START.parse(start) or None, None if stop is None else STOP.parse(stop))
    with open_log(gradients, window, columns, STRIDE.parse(stride)) as log:
        groups = [resolve(recorded, settings) for recorded in log.groups]
        _refuse_short(log, groups)
        miss_rate = rate / 2 / len(log.indices)  # half for the signs, and half for the bias
        coordinates = _coordinates(log, groups, miss_rate)
        remedies = list(_remedy_rows(log, groups, coordinates, miss_rate))
    headings = ["group", *(field.name for field in fields(Remedy))]
    return Check(
        name=log.name,
        settings=tuple(groups),
        false_alarms=rate,
        coordinates=coordinates,
        remedies=pd.DataFrame(remedies, columns=headings),
        notes=(*log.notes, *notes(groups, coordinates)),
    )


def _refuse_short(log: Log, groups: Sequence[Settings]) -> None:
    if any(len(track.steps) >= groups[track.group].fewest_steps for track in log.tracks):
        return
    longest = max(log.tracks, key=lambda track: len(track.steps))
    settings, steps, width = groups[longest.group], len(longest.steps), len(log.indices)
    why = (
        f"beta1 = {settings.beta1} and beta2 = {settings.beta2} remember {settings.memory:,} steps"
    )
    hint = " Rows must be steps: if they are coordinates, transpose it." if width > steps else ""
    hint += " It also skips steps: log every one." * longest.is_thinned
    raise InputError(
        f"There are too few steps in {log.name}: {steps:,}, of {width:,} coordinates. A check "
        f"needs at least {settings.fewest_steps:,}"
        f"{f', since {why}' if settings.memory > steps else ''}.{hint}"
    )


def _coordinates(log: Log, groups: Sequence[Settings], miss_rate: float) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {
                "group": track.group,
                **find(log, track, groups[track.group], miss_rate),
                "thinned": track.is_thinned,
            },
            index=track.positions,
        )
        for track in log.tracks
    ]
    return pd.DataFrame({"parameter": log.parameters, "index": log.indices}).join(pd.concat(parts))


def _remedy_rows(
    log: Log, groups: Sequence[Settings], coordinates: pd.DataFrame, miss_rate: float
) -> Iterator[dict[str, object]]:
    findings = {name: coordinates[name].to_numpy() for name in coordinates.columns}
    for number in sorted({track.group for track in log.tracks}):
        tracks = [track for track in log.tracks if track.group == number]
        for remedy in Case(tracks, groups[number], findings, miss_rate).remedies():
            yield {"group": number, **asdict(remedy)}
