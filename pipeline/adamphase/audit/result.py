"""What a check returns."""

from dataclasses import dataclass

import pandas as pd

from adamphase.audit.settings import Settings
from adamphase.audit.summary import summary
from adamphase.audit.verdicts import ALARMS, VERDICTS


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
        """The coordinates that Adam opposes or stalls on."""
        return self.coordinates[self.coordinates["verdict"].isin(ALARMS)]

    @property
    def ranked(self) -> pd.DataFrame:
        """The coordinates, those most in need of attention first."""
        table = self.coordinates
        keys = table.assign(rank=table["verdict"].map(VERDICTS.index))
        return table.loc[keys.sort_values(["rank", "steps_needed", "efficiency"]).index]

    @property
    def parameters(self) -> pd.DataFrame:
        """For each parameter, its verdicts' counts and the medians over its coordinates."""
        table = self.coordinates
        is_decided = table["verdict"] != "undecided"
        table = table.assign(
            **{name: table["verdict"] == name for name in VERDICTS},
            efficiency=table["efficiency"].where(is_decided),
        )
        groups = table.groupby(["parameter", "group"], sort=False)
        medians = groups[["efficiency", "steps_needed"]].median()
        return groups[list(VERDICTS)].sum().join(medians).reset_index()

    def __repr__(self) -> str:
        return summary(self)
