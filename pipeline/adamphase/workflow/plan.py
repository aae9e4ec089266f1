"""What a run would compute, and a forecast of its time and disk from a measured sample."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import psutil
from rich.filesize import decimal

from adamphase.display import Block, Printed, Table
from adamphase.store.store import Out
from adamphase.sweeps.backlog import Backlog
from adamphase.sweeps.config import Sweep, config_of_sweep
from adamphase.sweeps.engines.private_ray import local_workers
from adamphase.sweeps.engines.ray_session import cluster_address, import_ray, ray_session
from adamphase.sweeps.schema import EngineConfig, SweepConfig
from adamphase.workflow.early_stops import shares_used
from adamphase.workflow.measured_costs import ray_seconds, recall_cost, report_cost_name
from adamphase.workflow.outline import outline
from adamphase.workflow.probes import IMPORT_SECONDS, Probe, most_alike, take_probes
from adamphase.workflow.progress import duration
from adamphase.workflow.stage_notes import StageCount, count_by_stage
from adamphase.workflow.sweep_state import SweepState

_REPORT_SECONDS = 1.5
"""Until a run on this machine has measured it."""
_MERGE_SECONDS_A_CELL = 1e-6


@dataclass(frozen=True)
class Plan(Printed):
    """What `plan` forecasts for a run."""

    out: str
    """The run's folder or s3:// address."""
    stages: list[StageCount]
    """For each stage: its name in `stage`, and its `cells`, `finished`, `begun` and `failed`."""
    axes: dict[str, str]
    """Each stage's axes and their ranges, in words."""
    workers: int
    """The cores that the forecast assumes."""
    core_seconds: float
    """The time that the missing work takes on one core."""
    seconds: float
    """Wall time of the whole command."""
    disk_bytes: int
    """New shards, and the tables."""
    is_upper_bound: bool = False
    """With a stopping target, the three figures above mean "at most": no cell stops early."""
    likely_seconds: float | None = None
    """Then, the wall time if cells stop as early as a few that were tried, if those all did."""

    def _blocks(self) -> Iterator[Block]:
        yield from (f"{stage}: {axes}" for stage, axes in self.axes.items())
        yield Table(
            ("stage", "cells", "reused", "to top up", "new"),
            [
                (s.stage, s.cells, s.finished, s.begun, s.cells - s.finished - s.begun)
                for s in self.stages
            ],
        )
        if not self.workers:
            yield f"Nothing to compute: {self.out} holds every cell."
            return
        workers = f"{self.workers} worker{'s' * (self.workers != 1)}"
        about = "at most" if self.is_upper_bound else "about"
        yield (
            f"Time: {about} {duration(self.seconds)} on {workers} "
            f"({duration(self.core_seconds)} of computing on one core)"
        )
        if self.likely_seconds is not None:
            yield (
                f"      about {duration(self.likely_seconds)} if all cells meet their target as "
                "early as a few that were tried"
            )
        yield f"Disk: {about} {decimal(self.disk_bytes)} in {self.out}"


def plan(
    sweep: Sweep,
    overrides: Sequence[str] = (),
    *,
    out: Out | None = None,
    config_dir: Out | None = None,
    multirun: bool = False,
) -> Plan:
    """Forecast `run` by timing a sample of its missing work. Stores nothing.

    Args:
        sweep: A packaged sweep's name, a YAML file, or the same keys in a dict or DictConfig.
            There an axis may be an array, a range or a tuple, and a rule or a law an object.
        overrides: Those of the command, such as "seed=1" or "grid.C=[1e3,1e4]".
        out: The run's folder or s3:// address. It wins over the sweep's own and the overrides'.
        config_dir: A folder with your own config groups, as for `--config-dir`.
        multirun: As for `-m`: overrides such as "seed=0,1" make one sweep of all their choices.
    """
    config = config_of_sweep(sweep, overrides, out=out, config_dir=config_dir, multirun=multirun)
    return plan_config(config)


def plan_config(config: SweepConfig) -> Plan:
    began = time.perf_counter()
    state = SweepState(config)
    backlogs = state.survey()
    checking = time.perf_counter() - began + _seconds_to_import()
    out, stages = state.store.address, count_by_stage(backlogs)
    axes = {stage.name: outline(stage) for stage in state.stages}
    engine = state.config.engine
    open_backlogs = [backlog for backlog in backlogs if backlog.parcels]
    if not open_backlogs:
        return Plan(out, stages, axes, 0, 0.0, checking, 0)

    on_ray = _workers_and_start(engine) if state.needs_ray else None  # a bad address fails at once
    probes = take_probes(open_backlogs)
    starting = checking + sum(probe.loading_seconds for probe in probes)
    merging = sum(stage.cells for stage in stages) * _MERGE_SECONDS_A_CELL
    fixed = starting + merging + recall_cost(report_cost_name(config), _REPORT_SECONDS)

    def costs(shares: Mapping[str, float]) -> tuple[int, float, float, float]:
        """Workers, seconds on one core and in all, and bytes."""
        is_short = _costs(open_backlogs, probes, 1, engine, shares)[0] <= ray_seconds()
        workers, start = on_ray or ((1, 0.0) if is_short else _workers_and_start(engine))
        core_seconds, computing, disk = _costs(open_backlogs, probes, workers, engine, shares)
        return workers, core_seconds, fixed + start + computing, disk

    workers, core_seconds, seconds, disk = costs({})
    disk += sum(_table_bytes(backlog) for backlog in backlogs)
    forecast = Plan(out, stages, axes, workers, core_seconds, seconds, round(disk))
    if not any(backlog.may_stop_early for backlog in open_backlogs):
        return forecast

    shares = shares_used(probes, state.store)
    likely = costs(shares)[2] if shares else None
    return replace(forecast, is_upper_bound=True, likely_seconds=likely)


def _costs(
    backlogs: list[Backlog],
    probes: list[Probe],
    workers: int,
    engine: EngineConfig,
    shares: Mapping[str, float],
) -> tuple[float, float, float]:
    """Seconds on one core and on the workers, and bytes. `shares` are those of `shares_used`."""
    core_seconds = longest = largest = disk = 0.0
    for backlog in backlogs:
        alike = most_alike(probes, backlog)
        pace = fmean(probe.pace for probe in alike)
        share = shares.get(backlog.ledger.product.task.name, 1) if backlog.may_stop_early else 1
        rough_seconds = backlog.seconds + share * backlog.later_seconds
        seconds = pace * rough_seconds
        largest = max(largest, pace * max(parcel.seconds for parcel in backlog.parcels))
        core_seconds += seconds
        longest = max(longest, seconds / len(backlog.parcels))  # rounds follow one another
        records = sum(parcel.lengths.sum() for parcel in backlog.parcels)
        records *= rough_seconds / (backlog.seconds or 1)
        disk += records * fmean(probe.record_bytes for probe in alike)
        disk += (seconds / engine.shard_seconds + 1) * alike[0].shard_bytes
    idling = largest * (1 - 1 / workers)  # while the last parcel is computed
    return core_seconds, max(core_seconds / workers + idling, longest), disk


def _table_bytes(backlog: Backlog) -> int:
    kinds = backlog.ledger.product.task.result_schema.values()
    return backlog.cells * sum(getattr(kind, "itemsize", 0) for kind in kinds)


def _workers_and_start(engine: EngineConfig) -> tuple[int, float]:
    """How many workers long work would have, and the seconds that it would take to get them."""
    if engine.kind == "inline":
        return 1, 0.0
    address, workers = cluster_address(engine.address), engine.workers
    if not address:
        import_ray()  # quietly: counting cores would import it
        workers = local_workers(workers)
    elif not workers:
        with ray_session(address, None):
            from adamphase.sweeps.engines.nodes import Nodes

            workers = max(1, Nodes().cores)
    return workers, ray_seconds(address) + IMPORT_SECONDS


def _seconds_to_import() -> float:
    """What a fresh command takes to get this far: no more than this process has used."""
    return min(sum(psutil.Process().cpu_times()[:2]), IMPORT_SECONDS)
