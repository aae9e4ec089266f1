"""Deriving tables and report from the shards, and committing them with the manifest."""

import json
import shutil
import time
from collections import defaultdict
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
from adamphase.store.store import PUBLISH_LOCK, REPORT, TABLES, Out, Store, table_name
from adamphase.sweeps.ledger import refresh
from adamphase.sweeps.merge import write_table
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.stages import Stage
from adamphase.workflow.measured_costs import remember_cost, report_cost_name
from adamphase.workflow.result import RunResult
from adamphase.workflow.status import cells_only_in_tables, count_by_stage, repair_command
from adamphase.workflow.sweep_state import SweepState


def make_report(out: Out) -> RunResult:
    """Merge what is finished in `out` into tables and a report. The run may be unfinished."""
    state = SweepState.of_run(out)
    if lost := cells_only_in_tables(state, count_by_stage(state.survey())):
        raise AdamphaseError(
            f"The tables hold {lost:,} cells that the shards no longer give: the code has changed, "
            "or shards are damaged or gone. The tables are left as they are. To compute those "
            f"cells again, use `{repair_command(state.store.address)}`."
        )
    return RunResult.of(state, publish(state, None))


def publish(state: SweepState, lease: Lease | None) -> Manifest:
    """Without the lease, tables that a run commits meanwhile stay: not every store has locks."""
    store = state.store
    with store.location.lock(PUBLISH_LOCK, wait=True):
        refresh(state.ledgers)
        config, inputs = checksum(state.config_text.encode()), _inputs_checksum(state)
        old = Manifest.read(store)
        if old and (old.config, old.inputs) == (config, inputs) and not old.damaged_files(store):
            return old
        with store.location.scratch() as scratch:
            views = {stage.name: _merge(state, stage, scratch) for stage in state.stages}
            counts = {name: dict(view.status_counts) for name, view in views.items()}
            failure = None
            try:
                _report(state, views, scratch / REPORT)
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


def _merge(state: SweepState, stage: Stage, scratch: Path) -> StageView:
    path = scratch / table_name(stage.name)
    path.parent.mkdir(exist_ok=True)
    counts = write_table(state.ledgers_of(stage.name), path)
    parameters = _parameter_values(stage)
    # In a table, `law` stands for `values` and `probabilities`.
    ties = ([n if n in parameters else LAW.name for n in group] for group in stage.tied)
    return StageView(
        name=stage.name,
        task=stage.task_name,
        path=path,
        link=quote(f"../{table_name(stage.name)}"),
        rows=sum(counts.values()),
        status_counts=counts,
        parameters=parameters,
        tied=[tuple(dict.fromkeys(group)) for group in ties if len(set(group)) > 1],
        quantities=_quantities(stage),
    )


def _report(state: SweepState, views: dict[str, StageView], folder: Path) -> None:
    start, config = time.perf_counter(), state.config
    folder.mkdir()
    write_report(
        RunView(str(config.name), config.report, views, state.config_text, provenance()), folder
    )
    remember_cost(report_cost_name(state), time.perf_counter() - start)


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
