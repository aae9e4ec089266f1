"""The keys of a sweep, and the values that they take.

Grids are left untyped. `stages.py` checks them against the parameters of their task.
"""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from adamphase.errors import InputError
from adamphase.parameters import SEED, Choice, Number, folded, respelled
from adamphase.sweeps.axes import as_list

NO_REPORT = "none"
ENGINE = Choice("engine", "ray", ("ray", "inline"))
_WORKERS = Number("engine.workers", 1, 1, 1e6, whole=True)
_SHARD_SECONDS = Number("engine.shard_seconds", 5, 0, 3600, "(]")
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*([dhms])\s*"


@dataclass
class EngineConfig:
    kind: str = "ray"
    address: str | None = None
    workers: int | None = None
    shard_seconds: float = 5.0

    def __post_init__(self) -> None:
        self.kind = ENGINE.parse(self.kind)
        self.shard_seconds = _SHARD_SECONDS.parse(self.shard_seconds)
        if self.workers is not None:
            self.workers = _WORKERS.parse(self.workers)
        self.address = _text(self.address)
        if self.address and self.kind == "inline":
            raise InputError("engine=inline cannot join a cluster. Drop it, or engine.address.")


@dataclass
class StageConfig:
    task: str | None = None
    grid: Any = None
    seed: Any = None
    """In place of the sweep's."""

    def __post_init__(self) -> None:
        self.task = _text(self.task)
        self.seed = None if self.seed is None else _seeds(self.seed)


@dataclass
class SweepConfig:
    name: str | None = None
    task: str | None = None
    grid: Any = None
    stages: dict[str, StageConfig] = field(default_factory=dict)
    seed: Any = 0
    """One, or a list."""
    report: str = "auto"
    module_folder: str | None = None
    """Where to look for the modules that `module:name` values refer to."""
    out: str | None = None
    time_limit: str | None = None
    engine: EngineConfig = field(default_factory=EngineConfig)

    def __post_init__(self) -> None:
        if self.stages and (self.task or self.grid):
            raise InputError("A sweep has either `task` and `grid`, or `stages`. Remove one.")
        self.seed = _seeds(self.seed)
        self.report = NO_REPORT if folded(self.report) == NO_REPORT else str(self.report)
        for key in ("name", "task", "module_folder", "out", "time_limit"):
            setattr(self, key, _text(getattr(self, key)))
        parse_duration(self.time_limit)

    @property
    def module_folders(self) -> list[str]:
        return [*filter(None, [self.module_folder]), str(Path.cwd())]

    @classmethod
    def of(cls, job: dict[str, Any]) -> Self:
        """From a composed and resolved config."""
        given = with_one_spelling(job)
        refuse_parts_of_plain_values(given)
        if not isinstance(given.setdefault("engine", {}), dict):
            raise InputError("Choose an engine by its name, as in engine=inline.")
        given["stages"] = {name: StageConfig(**stage) for name, stage in given["stages"].items()}
        given["engine"] = EngineConfig(**given["engine"])
        return cls(**given)


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _seeds(raw: Any) -> int | list[int]:
    seeds: list[int] = sorted({SEED.parse(seed) for seed in as_list(raw) or [None]})
    return seeds if seeds[1:] else seeds[0]


def keys_of(schema: type) -> list[str]:
    return [field.name for field in fields(schema)]


def with_one_spelling(raw: dict[Any, Any]) -> dict[str, Any]:
    """The schema's keys may have any letter case. Others at the top are the user's variables."""
    known = [*keys_of(SweepConfig), "defaults"]
    sweep = respelled({k: x for k, x in raw.items() if folded(k) in known}, known, "sweep key")
    if isinstance(sweep.get("engine"), dict):
        sweep["engine"] = respelled(sweep["engine"], keys_of(EngineConfig), "engine key")
    if "stages" in sweep:
        check_stages(sweep["stages"])
        sweep["stages"] = {
            str(name): respelled(stage, keys_of(StageConfig), f"key of stage {name}")
            for name, stage in sweep["stages"].items()
        }
    return {str(key): value for key, value in raw.items() if folded(key) not in known} | sweep


def check_stages(stages: Any) -> None:
    if not isinstance(stages, dict) or not all(isinstance(s, dict) for s in stages.values()):
        raise InputError("`stages` must map each stage's name to its `task` and `grid`.")


def refuse_parts_of_plain_values(node: Any, *path: str) -> None:
    """Only grids, `engine` and `stages` have parts. `node` is what the keys in `path` lead to."""
    length = {"engine": 2, "stages": 3}.get(path[0], 1) if path else 1
    if len(path) < length:
        for key, value in node.items() if isinstance(node, dict) else ():
            refuse_parts_of_plain_values(value, *path, str(key))
    elif path[0] in keys_of(SweepConfig) and path[length - 1] != "grid":
        with_parts = dict if path[length - 1] == "seed" else dict | list
        if path[length:] or isinstance(node, with_parts):
            plain = ".".join(path[:length])
            raise InputError(f"{plain} takes one plain value, with no keys or list. Give it one.")


def parse_duration(text: str | None) -> float:
    """Seconds in a time limit such as `8h` or `1h30m`. Infinite if there is none."""
    if text is None:
        return float("inf")
    parts = re.findall(_DURATION_PART, text.lower())
    seconds = sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text.lower()) or seconds == 0:
        raise InputError(
            f"time_limit = {text} is not allowed: it must be a positive time with its unit, "
            "such as 90s, 45m, 8h, 1h30m or 2d."
        )
    return seconds
