"""What a run returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from adamphase.display import Block, Link, Printed
from adamphase.errors import AdamphaseError
from adamphase.store.manifest import Manifest
from adamphase.store.store import FAILURES, REPORT_PAGE, Store, table_name
from adamphase.workflow.sweep_state import Failure

FAILURES_SHOWN = 20


@dataclass(frozen=True)
class RunResult(Printed):
    """What a run has written, and how far it came."""

    out: str
    """The run's folder or s3:// address."""
    report: str
    """The address of the report's page, or "" with `report=none`."""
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
    def of(
        cls, store: Store, manifest: Manifest, failures: list[Failure], reused: int | None = None
    ) -> Self:
        describe = store.location.describe
        cells = sum(map(manifest.cells, manifest.status_counts))
        unfinished = cells - sum(map(manifest.finished, manifest.status_counts))
        return cls(
            out=store.address,
            report=describe(REPORT_PAGE) if REPORT_PAGE in manifest.files else "",
            tables={name: describe(table_name(name)) for name in manifest.status_counts},
            cells=cells,
            unfinished=unfinished,
            computed=0 if reused is None else cells - unfinished - reused,
            failures=failures,
        )

    def _blocks(self) -> Iterator[Block]:
        reused = self.cells - self.unfinished - self.computed
        left = f", {self.unfinished:,} unfinished" if self.unfinished else ""
        yield f"Cells:  {self.computed:,} computed, {reused:,} reused{left}"
        first, *others = self.tables.values()
        yield f"Tables: {first.rpartition('/')[0]}" if others else f"Table:  {first}"
        if self.report:
            line = f"Report: {self.report}" + (" (partial)" if self.unfinished else "")
            is_served = not (self.report.startswith("/") or "://" in self.report)  # by Jupyter
            yield Link(line, self.report) if is_served else line


class CellsFailedError(AdamphaseError):
    """Some cells failed. The rest are stored, merged and reported. `result` is the `RunResult`."""

    def __init__(self, result: RunResult) -> None:
        self.result = result
        lines = [f"  {failure}" for failure in result.failures[:FAILURES_SHOWN]]
        super().__init__(
            f"{len(result.failures):,} of {result.cells:,} cells failed. The next run tries them "
            f"again. {FAILURES} in {result.out} lists them all:\n" + "\n".join(lines)
        )
