"""What a report is made from: a run's merged tables and what is known about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adamphase.parameters import Scalar
from adamphase.problems.gradients import MODIFIERS
from adamphase.problems.named_laws import SPIKE
from adamphase.sweeps.grid import Product
from adamphase.sweeps.quantity import Quantity

NEUTRAL: dict[str, Scalar] = {"eps_inside": False, **{m.name: m.default for m in MODIFIERS}}
"""The values at which these parameters do nothing."""
PAPERS_PROBLEM: dict[str, Scalar] = {**NEUTRAL, "law": SPIKE}


@dataclass(frozen=True)
class StageView:
    name: str
    task: str
    path: Path
    """A local copy of the table, which can be far too large to read whole."""
    link: str
    """The table's address relative to the report's page."""
    rows: int
    status_counts: Mapping[str, int]
    """Rows by status. Those that are "pending" or "failed" have null results."""
    parameters: Mapping[str, Sequence[Scalar]]
    """The distinct, sorted values of each parameter column, in the table's column order."""
    tied: Sequence[Sequence[str]]
    """Groups of parameters that vary together, as one axis."""
    quantities: Mapping[Quantity, Sequence[Mapping[str, Scalar]]]
    """What its tasks declare, each with the settings of the tasks that do."""
    products: Sequence[Product] = ()
    """The grids whose union it is, each with its task."""

    def has_only(self, wanted: Mapping[str, Scalar]) -> bool:
        """Whether every row that has one of these parameters has this value of it."""
        return all({*self.parameters.get(name, ())} <= {wanted[name]} for name in wanted)


@dataclass(frozen=True)
class RunView:
    name: str
    report: str
    """The config's `report`: "auto", or a packaged report such as "paper"."""
    stages: Mapping[str, StageView]
    config_text: str
    """The resolved config, as YAML."""
    provenance: Mapping[str, Any]
    """Code version, library versions and hardware, as JSON values."""
