"""Fixed costs that runs on this machine have measured, for `plan` and the choice of engine."""

import contextlib
import statistics
from pathlib import Path

from adamphase.resources import cache_root
from adamphase.sweeps.schema import SweepConfig

_KEPT = 3
_RAY_SECONDS = 3.5
"""Until a run on this machine has measured it."""


def remember_cost(name: str, seconds: float) -> None:
    with contextlib.suppress(OSError):  # a forecast is not worth failing a run for
        _path(name).parent.mkdir(parents=True, exist_ok=True)
        _path(name).write_text(" ".join(map(str, [*_measured(name), seconds][-_KEPT:])))


def recall_cost(name: str, default: float) -> float:
    return statistics.median_low(_measured(name) or [default])


def ray_cost_name(address: str | None) -> str:
    return "ray-joined" if address else "ray"


def ray_seconds(address: str | None = None) -> float:
    """What it takes to start and end a private Ray, or to join and leave a cluster."""
    return recall_cost(ray_cost_name(address), _RAY_SECONDS)


def report_cost_name(config: SweepConfig) -> str:
    return f"report-{config.report}"


def _measured(name: str) -> list[float]:
    try:
        return [float(word) for word in _path(name).read_text().split()]
    except (OSError, ValueError):
        return []


def _path(name: str) -> Path:
    return cache_root() / "costs" / name
