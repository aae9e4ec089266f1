"""What a run returns."""

from dataclasses import dataclass
from typing import Self

from adamphase.errors import AdamphaseError
from adamphase.store.manifest import Manifest
from adamphase.store.store import FAILURES, REPORT_PAGE, table_name
from adamphase.workflow.sweep_state import Failure, SweepState

FAILURES_SHOWN = 20


@dataclass(frozen=True)
class RunResult:
    """What a run has written, and how far it came."""

    out: str
    """The run's folder or s3:// address."""
    report: str
    """The address of the report's page."""
    tables: dict[str, str]
    """The address of each stage's table."""
    cells: int
    """The number of cells in all stages."""
    unfinished: int
    """Cells that are pending or failed."""
    computed: int
    """Cells that this call finished. The others were in the store."""
    failures: list[Failure]
    """The failed cells, each with its `stage`, `parameters` and `error`."""

    @classmethod
    def of(cls, state: SweepState, manifest: Manifest, reused: int | None = None) -> Self:
        describe = state.store.location.describe
        cells = sum(map(manifest.cells, manifest.status_counts))
        unfinished = cells - sum(map(manifest.finished, manifest.status_counts))
        return cls(
            out=state.store.address,
            report=describe(REPORT_PAGE),
            tables={name: describe(table_name(name)) for name in manifest.status_counts},
            cells=cells,
            unfinished=unfinished,
            computed=0 if reused is None else cells - unfinished - reused,
            failures=state.failures(),
        )


class CellsFailedError(AdamphaseError):
    """Some cells failed. The rest are stored, merged and reported. `result` is the `RunResult`."""

    def __init__(self, result: RunResult) -> None:
        self.result = result
        lines = [f"  {failure}" for failure in result.failures[:FAILURES_SHOWN]]
        super().__init__(
            f"{len(result.failures):,} of {result.cells:,} cells failed. The next run tries them "
            f"again. {FAILURES} in {result.out} lists them all:\n" + "\n".join(lines)
        )
