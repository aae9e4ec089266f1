"""How far a run has come, and whether its files are whole. Neither changes anything."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from pathlib import PurePosixPath

from adamphase.display import Block, Printed, Table
from adamphase.store.lease import is_running
from adamphase.store.manifest import Manifest
from adamphase.store.shards import CHECKSUM_DIGITS
from adamphase.store.store import MANIFEST, PROGRESS, Out, Store
from adamphase.user_code.objects import MissingObject
from adamphase.workflow.progress import Progress
from adamphase.workflow.result import FAILURES_SHOWN
from adamphase.workflow.stage_notes import StageCount, count_by_stage, read_notes
from adamphase.workflow.sweep_state import Failure, SweepState, recorded_failures

log = logging.getLogger("adamphase")

_SENTENCES = {
    "running": "The run is running",
    "complete": "The run is complete",
    "failed": "The run ended with failed cells. Repeat its command to try them again",
    "stopped": "The run has stopped unfinished. Repeat its command to resume",
}


@dataclass(frozen=True)
class Status(Printed):
    """How far a run has come, as `status` finds it."""

    state: str
    """running, complete, failed (all that is left has failed) or stopped."""
    stages: list[StageCount]
    """For each stage: its name in `stage`, and its `cells`, `finished`, `begun` and `failed`."""
    progress: Progress | None
    """While the run computes: its `fraction`, `seconds`, `seconds_left` and `workers`."""
    failures: list[Failure]
    """The failed cells, each with its `stage`, `parameters` and `error`."""

    def _blocks(self) -> Iterator[Block]:
        yield _SENTENCES[self.state] + (f": {self.progress}." if self.progress else ".")
        yield Table(("stage", "cells", "finished", "begun", "failed"), [*map(astuple, self.stages)])
        yield from map(str, self.failures[:FAILURES_SHOWN])


@dataclass(frozen=True)
class Verification:
    """What `verify` found."""

    shards: int
    """The number of shards that were checked."""
    damaged_shards: list[str]
    """Those that failed their checksum."""
    damaged_files: list[str]
    """Tables and report files that differ from what the manifest committed."""
    missing_cells: int
    """Cells that the tables hold and that the shards no longer do."""
    unfinished_cells: int
    """Cells of the config that the shards do not complete."""

    @property
    def is_sound(self) -> bool:
        """Whether nothing is damaged or missing."""
        return not (self.damaged_shards or self.damaged_files or self.missing_cells)


def status(out: Out) -> Status:
    """The state of the latest run in `out`, counted from its shards."""
    store = Store.open(out)
    beat = store.location.read_json(PROGRESS)
    stages, failures = _counts_and_failures(store)
    left = sum(stage.cells - stage.finished for stage in stages)
    if is_running(beat):
        progress = Progress(**beat["progress"]) if "progress" in beat else None
        return Status("running", stages, progress, failures)
    word = "complete" if not left else "failed" if left == len(failures) else "stopped"
    return Status(word, stages, None, failures)


def verify(out: Out) -> Verification:
    """Check every shard, table and report file in `out` against its checksum."""
    store = Store.open(out)
    stages, _ = _counts_and_failures(store)
    manifest = Manifest.read(store)
    if manifest is None:
        damaged_files = [MANIFEST] if store.location.exists(MANIFEST) else []
    else:
        damaged_files = manifest.damaged_files(store)
    missing = cells_only_in_tables(store, stages)
    names = list(store.shard_sizes())
    unfinished = sum(stage.cells - stage.finished for stage in stages)
    return Verification(len(names), _damaged(store, names), damaged_files, missing, unfinished)


def _counts_and_failures(store: Store) -> tuple[list[StageCount], list[Failure]]:
    try:
        state = SweepState.of_run(store.address)
    except MissingObject as error:
        counts = read_notes(store, error)[0]
    else:
        return count_by_stage(state.survey()), state.failures()
    failures = [failure for failure, _, _ in recorded_failures(store)]
    manifest = Manifest.of_latest_run(store)
    for at, count in enumerate(counts):
        finished = max(count.finished, manifest.finished(count.stage) if manifest else 0)
        failed = sum(failure.stage == count.stage for failure in failures)
        counts[at] = replace(count, finished=finished, begun=0, failed=failed)
    if any(count.finished + count.failed < count.cells for count in counts):
        log.warning("More may be finished: only the program with this run's objects can count it.")
    return counts, failures


def cells_only_in_tables(store: Store, stages: Sequence[StageCount]) -> int:
    if not (manifest := Manifest.of_latest_run(store)):
        return 0
    return sum(max(0, manifest.finished(stage.stage) - stage.finished) for stage in stages)


def repair_command(out: str) -> str:
    return shlex.join(["adamphase", "rerun", out, f"out={out}"])


def _damaged(store: Store, names: list[str]) -> list[str]:
    with ThreadPoolExecutor(8) as pool:
        digests = list(pool.map(store.location.sha256, names))
    return [
        name
        for name, digest in zip(names, digests, strict=True)
        if digest and digest[:CHECKSUM_DIGITS] != PurePosixPath(name).stem
    ]
