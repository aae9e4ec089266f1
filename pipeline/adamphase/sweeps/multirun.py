"""One sweep from the jobs of a multirun: the union of their cells."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from adamphase.errors import InputError
from adamphase.sweeps.axes import as_list
from adamphase.sweeps.schema import StageConfig, SweepConfig
from adamphase.sweeps.tasks import task_kind
from adamphase.user_code import look_first_in

_SHARED = ("out", "engine", "time_limit", "module_folder")


def union(jobs: Sequence[SweepConfig], name: str) -> SweepConfig:
    """`name` is for jobs that differ in theirs."""
    first = jobs[0]
    if len(jobs) == 1:
        return first
    for key in _SHARED:
        if any(getattr(job, key) != getattr(first, key) for job in jobs):
            raise InputError(
                f"The jobs of a multirun make one sweep, so they need the same `{key}`. Give one "
                "that does not depend on what varies, or run the jobs one by one."
            )
    look_first_in(*first.module_folders)
    joined = replace(
        first,
        name=first.name if len({job.name for job in jobs}) == 1 else name,
        report=first.report if len({job.report for job in jobs}) == 1 else SweepConfig.report,
        task=None,
        grid=None,
        stages=_stages(jobs),
    )
    stages = list(joined.stages.values())
    seeds = [stage.seed for stage in stages if stage.seed is not None]
    if seeds and all(seed == seeds[0] for seed in seeds):
        joined.seed = seeds[0]
        for stage in stages:
            stage.seed = None
    if len(stages) == 1 and not any(job.stages for job in jobs):
        joined.task, joined.grid, joined.stages = stages[0].task, stages[0].grid, {}
    return joined


def _stages(jobs: Sequence[SweepConfig]) -> dict[str, StageConfig]:
    """Stages of one name become one, unless they differ in their task or their seeds."""
    grids: dict[str, Any] = {}
    seeds: dict[tuple[str, str | None, str], set[int]] = defaultdict(set)
    for job in jobs:
        for name, stage in job.stages.items() or [("", StageConfig(job.task, job.grid))]:
            kind = task_kind(stage.task) if stage.task else None
            own = job.seed if stage.seed is None else stage.seed
            for grid in as_list({} if stage.grid is None else stage.grid):
                grids[repr(grid)] = grid
                key = name or (kind.name if kind else ""), stage.task, repr(grid)
                seeds[key].update(as_list(own) if kind and kind.is_random else ())
    alike: dict[str, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for (name, task, grid), used in seeds.items():
        alike[name][task, *sorted(used)] += [grids[grid]]
    return {
        f"{name}_{number}" if len(parts) > 1 else name: StageConfig(task, members, used or None)
        for name, parts in alike.items()
        for number, ((task, *used), members) in enumerate(parts.items(), 1)
    }
