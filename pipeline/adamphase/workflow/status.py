"""How far a run has come, and whether its files are whole. Neither changes anything."""

import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import PurePosixPath

from adamphase.store.lease import is_running
from adamphase.store.manifest import Manifest
from adamphase.store.shards import CHECKSUM_DIGITS
from adamphase.store.store import MANIFEST, PROGRESS, Out, Store
from adamphase.sweeps.backlog import Backlog
from adamphase.workflow.progress import Progress
from adamphase.workflow.sweep_state import Failure, SweepState


@dataclass(frozen=True)
class StageCount:
    stage: str
    cells: int
    finished: int
    begun: int
    """Unfinished cells that have some of their blocks."""
    failed: int


@dataclass(frozen=True)
class Status:
    """How far a run has come, as `status` finds it."""

    state: str
    """running, complete, failed (all that is left has failed) or stopped."""
    stages: list[StageCount]
    """For each stage: its name in `stage`, and its `cells`, `finished`, `begun` and `failed`."""
    progress: Progress | None
    """While the run computes: its `fraction`, `seconds`, `seconds_left` and `workers`."""
    failures: list[Failure]
    """The failed cells, each with its `stage`, `parameters` and `error`."""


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
    state = SweepState.of_run(out)
    beat = state.store.location.read_json(PROGRESS)
    stages = count_by_stage(state.survey())
    left = sum(stage.cells - stage.finished for stage in stages)
    failures = state.failures()
    if is_running(beat):
        progress = Progress(**beat["progress"]) if "progress" in beat else None
        return Status("running", stages, progress, failures)
    word = "complete" if not left else "failed" if left == len(failures) else "stopped"
    return Status(word, stages, None, failures)


def verify(out: Out) -> Verification:
    """Check every shard, table and report file in `out` against its checksum."""
    state = SweepState.of_run(out)
    store = state.store
    stages = count_by_stage(state.survey())
    manifest = Manifest.read(store)
    if manifest is None:
        damaged_files = [MANIFEST] if store.location.exists(MANIFEST) else []
    else:
        damaged_files = manifest.damaged_files(store)
    missing = cells_only_in_tables(state, stages)
    names = list(store.shard_sizes())
    unfinished = sum(stage.cells - stage.finished for stage in stages)
    return Verification(len(names), _damaged(store, names), damaged_files, missing, unfinished)


def cells_only_in_tables(state: SweepState, stages: Sequence[StageCount]) -> int:
    manifest = Manifest.read(state.store)
    if manifest is None or manifest.config != state.store.config_checksum():
        return 0
    return sum(max(0, manifest.finished(stage.stage) - stage.finished) for stage in stages)


def repair_command(out: str) -> str:
    return shlex.join(["adamphase", "rerun", out, f"out={out}"])


def count_by_stage(backlogs: Sequence[Backlog]) -> list[StageCount]:
    counts = []
    for stage in dict.fromkeys(backlog.ledger.stage for backlog in backlogs):
        own = [backlog for backlog in backlogs if backlog.ledger.stage == stage]
        rows = [(b.cells, b.finished, b.begun, len(b.ledger.failures)) for b in own]
        counts.append(StageCount(stage, *map(sum, zip(*rows, strict=True))))
    return counts


def _damaged(store: Store, names: list[str]) -> list[str]:
    with ThreadPoolExecutor(8) as pool:
        digests = list(pool.map(store.location.sha256, names))
    return [
        name
        for name, digest in zip(names, digests, strict=True)
        if digest and digest[:CHECKSUM_DIGITS] != PurePosixPath(name).stem
    ]
