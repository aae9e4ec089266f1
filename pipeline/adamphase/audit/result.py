"""What a check returns."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from adamphase.audit.settings import Settings
from adamphase.audit.summary import summary
from adamphase.audit.verdicts import ALARMS, VERDICTS, is_unresolved


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """The findings on one log. Printing it gives a summary."""

    name: str
    settings: tuple[Settings, ...]
    """For each parameter group."""
    false_alarms: float
    coordinates: pd.DataFrame
    remedies: pd.DataFrame
    notes: tuple[str, ...]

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
    def outcome(self) -> Literal["alarm", "undecided", "clear"]:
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
            bias=-table["bias"].fillna(0).where(is_open | (table["verdict"] == "biased")),
        )
        return table.loc[keys.sort_values(["rank", "bias", "steps_needed", "efficiency"]).index]

    @property
    def parameters(self) -> pd.DataFrame:
        """For each parameter, its verdicts' counts, two medians and its largest bias."""
        table = self.coordinates
        has_mean = (table["mean_low"] > 0) | (table["mean_high"] < 0)
        is_decided = has_mean & (table["verdict"] != "undecided")
        table = table.assign(
            **{name: table["verdict"] == name for name in VERDICTS},
            efficiency=table["efficiency"].where(is_decided),
        )
        groups = table.groupby(["parameter", "group"], sort=False)
        medians = groups[["efficiency", "steps_needed"]].median()
        return groups[list(VERDICTS)].sum().join(medians).join(groups["bias"].max()).reset_index()

    def __repr__(self) -> str:
        return summary(self)
