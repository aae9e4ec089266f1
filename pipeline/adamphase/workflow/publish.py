"""Deriving tables and report from the shards, and committing them with the manifest."""

import json
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from adamphase.errors import AdamphaseError
from adamphase.parameters import Scalar
from adamphase.problems.named_laws import LAW
from adamphase.report.run_view import RunView, StageView
from adamphase.report.write import write_report
from adamphase.store.lease import Lease
from adamphase.store.location import sha256_of_file
from adamphase.store.manifest import Manifest
from adamphase.store.provenance import provenance, source_digest
from adamphase.store.shards import checksum
from adamphase.store.store import (
    CONFIG,
    PUBLISH_LOCK,
    REPORT,
    REPORT_PAGE,
    TABLES,
    Out,
    Store,
    table_name,
)
from adamphase.sweeps.config import compose_config
from adamphase.sweeps.ledger import refresh
from adamphase.sweeps.merge import write_table
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.schema import NO_REPORT, SweepConfig
from adamphase.sweeps.stages import Stage
from adamphase.user_code.objects import MissingObject
from adamphase.workflow.measured_costs import remember_cost, report_cost_name
from adamphase.workflow.result import RunResult
from adamphase.workflow.stage_notes import count_by_stage, read_notes
from adamphase.workflow.status import cells_only_in_tables, repair_command
from adamphase.workflow.sweep_state import SweepState, recorded_failures, stored_files


def make_report(out: Out) -> RunResult:
    """Merge what is finished in `out` into tables and a report. The run may be unfinished."""
    try:
        state = SweepState.of_run(out)
    except MissingObject as error:
        return _report_from_tables(Store.open(out), error)
    if lost := cells_only_in_tables(state.store, count_by_stage(state.survey())):
        raise AdamphaseError(
            f"The tables hold {lost:,} cells that the shards no longer give: the code has changed, "
            "or shards are damaged or gone. The tables are left as they are. To compute those "
            f"cells again, use `{repair_command(state.store.address)}`."
        )
    _ask_for_report(state.config)
    return RunResult.of(state.store, publish(state, None), state.failures())


def _ask_for_report(config: SweepConfig) -> None:
    config.report = SweepConfig.report if config.report == NO_REPORT else config.report


def _report_from_tables(store: Store, error: MissingObject) -> RunResult:
    """Merging shards takes the run's objects, but a report takes only the tables."""
    config = compose_config(stored_files(store), ())
    _ask_for_report(config)
    with store.location.lock(PUBLISH_LOCK, wait=True), store.location.scratch() as scratch:
        old, views = Manifest.of_latest_run(store), {}
        for stage in read_notes(store, error)[1]:
            if not (view := old and committed_view(store, old, stage, scratch)):
                raise MissingObject(f"The run has no tables to report on. {error}")
            views[stage.name] = view
        assert old
        _report(config, (store.location.read(CONFIG) or b"").decode(), views, scratch / REPORT)
        manifest = _commit(store, scratch, replace(old, files={}), old)
    return RunResult.of(store, manifest, [failure for failure, _, _ in recorded_failures(store)])


def publish(state: SweepState, lease: Lease | None) -> Manifest:
    """Without the lease, tables that a run commits meanwhile stay: not every store has locks."""
    store = state.store
    with store.location.lock(PUBLISH_LOCK, wait=True):
        refresh(state.ledgers)
        config, inputs = checksum(state.config_text.encode()), _inputs_checksum(state)
        old = Manifest.read(store)
        wants_report = state.config.report != NO_REPORT
        lacks_report = wants_report and not (old and REPORT_PAGE in old.files)
        is_current = old and (old.config, old.inputs) == (config, inputs) and not lacks_report
        if old and is_current and not old.damaged_files(store):
            return old
        with store.location.scratch() as scratch:
            views = {stage.name: merged_view(state, stage, scratch) for stage in state.stages}
            counts = {name: dict(view.status_counts) for name, view in views.items()}
            failure = None
            try:
                if wants_report:
                    _report(state.config, state.config_text, views, scratch / REPORT)
            except Exception as error:  # a fault in a figure must not withhold the tables
                shutil.rmtree(scratch / REPORT)
                failure, inputs = error, ""
            if lease:
                lease.confirm()
            elif (newer := Manifest.read(store)) and newer != old:
                return newer
            manifest = _commit(store, scratch, Manifest(config, inputs, counts, {}), old)
    if failure:
        raise AdamphaseError(
            f"The tables are in {store.location.describe(TABLES)}, but the report failed: "
            f"{type(failure).__name__}: {failure}. Try report=auto, or a smaller grid."
        ) from failure
    return manifest


def _commit(store: Store, scratch: Path, manifest: Manifest, old: Manifest | None) -> Manifest:
    """Put the prepared files in place, list them in the manifest, and write it."""
    prepared = sorted(path for path in scratch.rglob("*") if path.is_file())
    manifest.files.update({p.relative_to(scratch).as_posix(): sha256_of_file(p) for p in prepared})
    earlier = old.files if old else {}
    present = {name for folder in (TABLES, REPORT) for name in store.location.files(folder)}
    # Only what an earlier manifest lists, unchanged, is ours to replace or remove.
    for name in sorted(present & {*earlier, *manifest.files}):
        found = store.location.sha256(name)
        if found and found not in (earlier.get(name), manifest.files.get(name)):
            store.keep(name, found)
    for name in manifest.files:
        store.location.put(scratch / name, name)
    for name in present & earlier.keys() - manifest.files.keys():
        store.location.delete(name)
    manifest.write(store)
    return manifest


def _inputs_checksum(state: SweepState) -> str:
    held = [
        (ledger.product.shard_format.folder, ledger.shard_names, sorted(ledger.failures))
        for ledger in state.ledgers
    ]
    return checksum(json.dumps([source_digest(), held]).encode())


def merged_view(state: SweepState, stage: Stage, scratch: Path) -> StageView:
    counts = write_table(state.ledgers_of(stage.name), _table_path(stage.name, scratch))
    return _view(stage, counts, scratch)


def committed_view(
    store: Store, manifest: Manifest, stage: Stage, scratch: Path
) -> StageView | None:
    """None if the table is missing or has changed."""
    if not (table := manifest.read_file(store, table_name(stage.name))):
        return None
    _table_path(stage.name, scratch).write_bytes(table)
    return _view(stage, manifest.status_counts[stage.name], scratch)


def _table_path(stage: str, scratch: Path) -> Path:
    (scratch / TABLES).mkdir(exist_ok=True)
    return scratch / table_name(stage)


def _view(stage: Stage, counts: Mapping[str, int], scratch: Path) -> StageView:
    parameters = _parameter_values(stage)
    # In a table, `law` stands for `values` and `probabilities`.
    ties = ([n if n in parameters else LAW.name for n in group] for group in stage.tied)
    return StageView(
        name=stage.name,
        task=stage.task_name,
        path=_table_path(stage.name, scratch),
        link=quote(f"../{table_name(stage.name)}"),
        rows=sum(counts.values()),
        status_counts=counts,
        parameters=parameters,
        tied=[tuple(dict.fromkeys(group)) for group in ties if len(set(group)) > 1],
        quantities=_quantities(stage),
        products=stage.products,
    )


def _report(config: SweepConfig, text: str, views: dict[str, StageView], folder: Path) -> None:
    start = time.perf_counter()
    folder.mkdir()
    write_report(RunView(str(config.name), config.report, views, text, provenance()), folder)
    remember_cost(report_cost_name(config), time.perf_counter() - start)


def _quantities(stage: Stage) -> dict[Quantity, list[dict[str, Scalar]]]:
    settings = defaultdict(list)
    for product in stage.products:
        for quantity in product.task.quantities:
            settings[quantity].append(product.task.shown)
    return dict(settings)


def _parameter_values(stage: Stage) -> dict[str, list[Scalar]]:
    values: dict[str, set[Scalar]] = defaultdict(set)
    for product in stage.products:
        for name, value in product.task.shown.items():
            values[name].add(value)
        for axis, column in zip(product.task.axes, product.distinct_values.values(), strict=True):
            values[axis.name].update(column.astype(int if axis.whole else float).tolist())
    return {name: sorted(distinct) for name, distinct in values.items()}
