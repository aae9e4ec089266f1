"""What a check returns."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from adamphase.audit.settings import Settings
from adamphase.audit.summary import summary
from adamphase.audit.verdicts import ALARMS, VERDICTS, has_clear, is_leaning, is_unresolved
from adamphase.display import Displayed


@dataclass(frozen=True, eq=False, repr=False)
class Check(Displayed):
    """The findings on one log. Printing it gives a summary."""

    name: str
    """What the log is called in the summary."""
    settings: tuple[Settings, ...]
    """For each parameter group: the optimizer and the settings that were replayed."""
    false_alarms: float
    """The chance that a healthy log raises an alarm."""
    coordinates: pd.DataFrame
    """A row for each coordinate, with its `verdict`, `mean`, `drift`, `bias` and more."""
    remedies: pd.DataFrame
    """For each group with an alarm: what to `change`, to which `value`, and at what cost."""
    notes: tuple[str, ...]
    """Remarks on the log and the settings, such as the columns that were left out."""

    @property
    def counts(self) -> dict[str, int]:
        """The number of coordinates with each verdict."""
        return {name: int((self.coordinates["verdict"] == name).sum()) for name in VERDICTS}

    @property
    def flagged(self) -> pd.DataFrame:
        """The coordinates that Adam opposes, stalls on, or takes biased steps on."""
        return self.coordinates[self.coordinates["verdict"].isin(ALARMS)]

    @property
    def unresolved(self) -> pd.DataFrame:
        """The coordinates that are not flagged, but that this log cannot show to be unharmed."""
        return self.coordinates[is_unresolved(self.coordinates)]

    @property
    def leaning(self) -> pd.DataFrame:
        """The unresolved coordinates whose drift is at odds with their mean gradient."""
        return self.coordinates[is_leaning(self.coordinates)]

    @property
    def outcome(self) -> Literal["alarm", "undecided", "clear"]:
        """`alarm` if any is flagged, `clear` if one follows and none is unresolved."""
        if len(self.flagged):
            return "alarm"
        return "clear" if self.counts["follows"] and not len(self.unresolved) else "undecided"

    @property
    def ranked(self) -> pd.DataFrame:
        """The coordinates, those most in need of attention first."""
        table = self.coordinates
        is_open, rank = is_unresolved(table), table["verdict"].map(VERDICTS.index)
        keys = table.assign(
            rank=rank.mask(is_open, VERDICTS.index("undecided")),
            is_calm=~is_leaning(table),
            bias=-table["bias"].fillna(0).where(is_open | (table["verdict"] == "biased")),
        )
        order = ["rank", "is_calm", "bias", "steps_needed", "efficiency"]
        return table.loc[keys.sort_values(order).index]

    @property
    def parameters(self) -> pd.DataFrame:
        """For each parameter, its verdicts' counts, two medians and its largest bias."""
        table = self.coordinates
        is_decided = has_clear(table, "mean") & (table["verdict"] != "undecided")
        table = table.assign(
            **{name: table["verdict"] == name for name in VERDICTS},
            efficiency=table["efficiency"].where(is_decided),
        )
        groups = table.groupby(["parameter", "group"], sort=False)
        medians = groups[["efficiency", "steps_needed"]].median()
        return groups[list(VERDICTS)].sum().join(medians).join(groups["bias"].max()).reset_index()

    def __repr__(self) -> str:
        return summary(self)
