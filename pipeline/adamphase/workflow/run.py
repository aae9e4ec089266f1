"""Running a sweep: compute what is missing, then merge and report."""

import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import import_module

from adamphase.errors import InputError
from adamphase.store.lease import BEAT_SECONDS, Lease, hold
from adamphase.store.manifest import Manifest
from adamphase.store.provenance import provenance
from adamphase.store.shards import checksum
from adamphase.store.store import CONFIG, HISTORY, Out, Store
from adamphase.sweeps.backlog import Backlog
from adamphase.sweeps.compiling_ahead import CompilingAhead
from adamphase.sweeps.config import Sweep, compose_config, config_of_sweep
from adamphase.sweeps.engines.driver_first import DriverFirstEngine
from adamphase.sweeps.engines.engine import Engine, InlineEngine, Tally
from adamphase.sweeps.engines.private_ray import usable_cores
from adamphase.sweeps.engines.ray_session import cluster_address, import_ray, ray_session
from adamphase.sweeps.scheduler import Limits, Scheduler
from adamphase.sweeps.schema import EngineConfig, SweepConfig, parse_duration
from adamphase.workflow.measured_costs import ray_cost_name, ray_seconds, remember_cost
from adamphase.workflow.outline import print_outline
from adamphase.workflow.progress import Clock, display
from adamphase.workflow.publish import publish
from adamphase.workflow.result import CellsFailedError, RunResult
from adamphase.workflow.stage_notes import save_notes
from adamphase.workflow.sweep_state import SweepState, stored_files

_NEEDED_AFTERWARDS = ("pandas", "adamphase.report.figures")


def run(
    sweep: Sweep,
    overrides: Sequence[str] = (),
    *,
    out: Out | None = None,
    config_dir: Out | None = None,
    multirun: bool = False,
    quiet: bool = False,
) -> RunResult:
    """Run a sweep. The same call again computes only what is missing.

    Raises CellsFailedError, after storing all else, if any cell failed.

    Args:
        sweep: A packaged sweep's name, a YAML file, or the same keys in a dict or DictConfig.
            There an axis may be an array, a range or a tuple, and a rule or a law an object.
        overrides: Those of the command, such as "seed=1" or "grid.C=[1e3,1e4]".
        out: The run's folder or s3:// address. It wins over the sweep's own and the overrides'.
        config_dir: A folder with your own config groups, as for `--config-dir`.
        multirun: As for `-m`: overrides such as "seed=0,1" make one sweep of all their choices.
        quiet: Hides the outline and the progress.
    """
    config = config_of_sweep(sweep, overrides, out=out, config_dir=config_dir, multirun=multirun)
    return run_config(config, overrides, quiet)


def rerun(
    out: Out, overrides: Sequence[str], *, multirun: bool = False, quiet: bool = False
) -> RunResult:
    """Run the config that a run has stored. It needs none of the files that it was composed from.

    Args:
        out: That run's folder or s3:// address.
        overrides: As for `run`. They must name the new `out=`, which may be the same.
        multirun: As for `run`.
        quiet: Hides the outline and the progress.
    """
    config = compose_config(stored_files(Store.open(out)), overrides, multirun=multirun)
    require_out(config, out)
    return run_config(config, overrides, quiet)


def require_out(config: SweepConfig, stored_in: Out) -> None:
    if config.out is None:
        raise InputError(
            f"Say where the rerun goes: add out=NEW, or out={stored_in} to resume in place."
        )


def run_config(config: SweepConfig, overrides: Sequence[str], quiet: bool = False) -> RunResult:
    """`overrides` are for the run's history: the config has them already."""
    deadline = time.monotonic() + parse_duration(config.time_limit)
    limits = Limits(config.engine.shard_seconds, deadline)
    state = SweepState(config)
    if not quiet:
        print_outline(state.stages)
    state.store.create()
    with hold(state.store) as lease:
        state.shelf.repairs = True
        _record_start(state, overrides)
        backlogs = state.survey()
        if state.has_objects:
            save_notes(state.store, state.stages, backlogs)
        reused = sum(backlog.finished for backlog in backlogs)
        if any(backlog.parcels for backlog in backlogs):
            _compute(state, backlogs, lease, limits, quiet)
        lease.confirm()
        state.store.location.write(CONFIG, state.config_text.encode())  # a rival may have, too
        result = RunResult.of(state.store, publish(state, lease), state.failures(), reused)
    if result.failures:
        raise CellsFailedError(result)
    return result


def _record_start(state: SweepState, overrides: Sequence[str]) -> None:
    _keep_edited_config(state)
    now = datetime.now(UTC)
    record = {
        "started": now.isoformat(timespec="seconds"),
        "overrides": list(overrides),
        "config": asdict(state.config),
        "config_checksum": checksum(state.config_text.encode()),
        **provenance(),
    }
    state.store.location.write_json(
        f"{HISTORY}/{now:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}.json", record
    )
    state.save_failures()  # none yet: those of the last run are about to be tried again
    state.store.location.write(CONFIG, state.config_text.encode())


def _keep_edited_config(state: SweepState) -> None:
    store, manifest = state.store, Manifest.read(state.store)
    found, new = store.config_checksum(), checksum(state.config_text.encode())
    if found in (new, manifest and manifest.config) or not store.location.exists(CONFIG):
        return
    records = map(store.location.read_json, reversed(store.location.files(HISTORY)))
    if not any(record.get("config_checksum") == found for record in records):
        store.keep(CONFIG, found)


def _compute(
    state: SweepState, backlogs: list[Backlog], lease: Lease, limits: Limits, quiet: bool
) -> None:
    clock = Clock()
    saved_failures, saved_at = 0, time.monotonic()

    def on_tick(tally: Tally) -> None:
        nonlocal saved_failures, saved_at
        lease.check()
        if ahead.look():
            clock.forget_rate()
        progress = clock.read(tally)
        lease.progress = {"progress": vars(progress)}
        if show:
            show(progress)
        if time.monotonic() > saved_at + BEAT_SECONDS + saved_failures * 1e-3:
            failures = sum(len(ledger.failures) for ledger in state.ledgers)
            if failures > saved_failures:
                state.save_failures()
            saved_failures, saved_at = failures, time.monotonic()

    with (
        closing(CompilingAhead(backlogs, _spare_cores(state.config.engine))) as ahead,
        _engine(state, lease, limits) as engine,
        nullcontext() if quiet else display(str(state.config.name)) as show,
    ):
        Scheduler(engine, state.store.location, limits, on_tick).run(backlogs)
    state.save_failures()


def _spare_cores(config: EngineConfig) -> int:
    return 0 if config.kind == "inline" else usable_cores(config.workers) - 1


@contextmanager
def _engine(state: SweepState, lease: Lease, limits: Limits) -> Iterator[Engine]:
    with ExitStack() as stack:

        def start_ray() -> Engine:
            return stack.enter_context(_ray_engine(state, lease))

        if state.config.engine.kind == "inline":
            yield InlineEngine()
        elif state.needs_ray:
            yield start_ray()
        else:
            engine = DriverFirstEngine(start_ray, ray_seconds(), limits.deadline)
            yield stack.enter_context(closing(engine))


@contextmanager
def _ray_engine(state: SweepState, lease: Lease) -> Iterator[Engine]:
    config, location = state.config.engine, state.store.location
    start = time.perf_counter()
    import_ray()
    from adamphase.store.bucket import Bucket
    from adamphase.sweeps.engines.ray_engine import ClusterEngine, RayEngine
    from adamphase.sweeps.engines.remote import Destination

    address = cluster_address(config.address)
    destination = Destination(location.place, lease.id) if isinstance(location, Bucket) else None
    with ExitStack() as stack:
        with ThreadPoolExecutor(1) as pool:  # Ray's start leaves a core idle
            pool.map(import_module, _NEEDED_AFTERWARDS)
            stack.enter_context(ray_session(address, config.workers))
        starting = time.perf_counter() - start
        if address:
            yield ClusterEngine(destination, config.workers, state.user_modules)
        else:
            yield RayEngine(destination)
        start = time.perf_counter()
    remember_cost(ray_cost_name(address), starting + time.perf_counter() - start)
