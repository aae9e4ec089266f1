"""What a watch returns. Only `rows`, `parameters` and `plot` use more than numpy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from adamphase.arrays import Columns
from adamphase.audit.bias import BIAS_VERDICTS, FALSE_SHARE, THRESHOLD
from adamphase.audit.printing import Formats, printable, table, wrapped
from adamphase.audit.watching.findings import Finding
from adamphase.audit.watching.fix import Fix
from adamphase.display import Displayed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_PARAMETERS: Formats = {
    "parameter": ("parameter", printable),
    **{verdict: (verdict, "{:,}".format) for verdict in BIAS_VERDICTS},
    "beta2": ("beta2", "{:.12g}".format),
    "eps_share": ("eps dominates", "{:.0%}".format),
}
_ROWS: Formats = {
    "parameter": ("parameter", printable),
    "row": ("row", str),
    "token": ("token", repr),
    "bias": ("bias", "{:.2f}".format),
    "rarity": ("rarity", "{:,.0f}".format),
}
_NO_ROWS = {"row": int, "bias": float, "bias_high": float, "verdict": str, "rarity": float}


@dataclass(frozen=True, eq=False, repr=False)
class Watched(Displayed):
    """The verdicts of a watch. Printing it gives a summary, and the fix if one is needed."""

    findings: tuple[Finding, ...]
    """The arrays behind `rows`, parameter by parameter."""
    steps: int
    """How many were judged. The latest, unfinished block is not."""
    false_alarms: float
    """The chance of any alarm on a healthy model."""
    fix: Fix | None
    """None, or the harmed `parameters`, the `beta2` for them, and the `code` to paste."""
    failure: str
    """Why watching stopped early, if it did."""

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows with each verdict."""
        return {name: int(self._parameters[name].sum()) for name in BIAS_VERDICTS}

    @property
    def verdict(self) -> str:
        """`biased` if any row is, `unbiased` if all that had a gradient are, else `undecided`."""
        counts = self.counts
        is_open = counts["undecided"] or self._rows_elsewhere or self.failure
        if counts["biased"]:
            return "biased"
        return "unbiased" if counts["unbiased"] and not is_open else "undecided"

    @cached_property
    def rows(self) -> "pd.DataFrame":
        """For each `parameter` and `row`: `bias`, `bias_high`, `verdict`, `rarity` and any `token`.

        Without pandas, this table and `parameters` are numpy record arrays.
        """
        return _frame(self._rows)

    @cached_property
    def parameters(self) -> "pd.DataFrame":
        """Each parameter's numbers of verdicts, its beta2, and the share where eps dominates."""
        return _frame(self._parameters)

    def plot(self, path: str | PathLike[str] | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each row's bias against its rarity, and save that to `path` if given."""
        from adamphase.audit.watching.figure import draw_bias

        return draw_bias(self._rows, path, ax)

    def __repr__(self) -> str:
        parameters, rows = self._parameters, self._rows
        keys = [-parameters[name] for name in ("eps_share", "undecided", "biased")]
        parts = [wrapped(self._headline())]
        if self.steps:
            parts.append(table(_taken(parameters, np.lexsort(keys)), _PARAMETERS, "parameters"))
        if self.fix:
            flagged = np.flatnonzero(rows["verdict"] == "biased")
            worst = _taken(rows, flagged[np.argsort(-rows["bias"][flagged])])
            formats = {name: each for name, each in _ROWS.items() if name in rows}
            parts += [table(worst, formats, "biased rows"), wrapped(self._advice(self.fix))]
            parts += [self.fix.code] * bool(self.fix.code)
        return "\n\n".join(parts)

    def _headline(self) -> Iterator[str]:
        counts = self.counts
        if self.fix:
            yield (
                f"Alarm: Adam's steps are biased in {counts['biased']:,} of "
                f"{sum(counts.values()):,} rows. It discounts their rare large gradients, so they "
                "settle in the wrong place."
            )
        elif self.verdict == "unbiased":
            yield f"No alarm: every row that had a gradient has a bias below {THRESHOLD}."
        else:
            yield (
                f"Undecided: no row is shown to be biased, and {counts['unbiased']:,} are shown "
                f"not to be. {counts['undecided']:,} need more steps."
            )
        yield (
            f"Judged {self.steps:,} steps. A healthy model raises an alarm with a chance of at "
            f"most {100 * self.false_alarms:g}%."
            + f" Up to {FALSE_SHARE:.0%} of the flagged rows may be healthy."
            * bool(self.fix)
        )
        if self._rows_elsewhere:
            yield (
                f"Other ranks hold {self._rows_elsewhere:,} more rows. To include them, call "
                "result(all_ranks=True) on every rank."
            )
        if self.failure:
            yield self.failure

    def _advice(self, fix: Fix) -> Iterator[str]:
        how = (
            "Pass these param_groups to the optimizer in place of the parameters, and keep its "
            "other arguments. `model` is the module that is watched."
            if fix.code
            else "Give watch the model, with all of the optimizer's parameters in it, for the code."
        )
        yield f"Fix: train again with beta2 = {fix.beta2} on the biased parameters. {how}"
        if any(each.state_bits < 32 for each in self.findings if each.name in fix.parameters):
            yield "Keep their state in float32 too: in 16 bits, v cannot decay so slowly."

    @property
    def _rows_elsewhere(self) -> int:
        return sum(each.whole_rows - len(each.rows["row"]) for each in self.findings)

    @cached_property
    def _rows(self) -> Columns:
        parts = [each.rows for each in self.findings]
        names = np.array([each.name for each in self.findings], object)
        names = np.repeat(names, [len(part["row"]) for part in parts])
        parts = parts or [{name: np.empty(0, kind) for name, kind in _NO_ROWS.items()}]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return {"parameter": names, **columns}

    @cached_property
    def _parameters(self) -> Columns:
        counts = [each.counts for each in self.findings]
        return {
            "parameter": np.array([each.name for each in self.findings], object),
            **{name: np.array([each[name] for each in counts], int) for name in BIAS_VERDICTS},
            "beta2": np.array([each.beta2 for each in self.findings]),
            "eps_share": np.array([each.eps_share for each in self.findings]),
        }


def _taken(columns: Columns, at: Any) -> Columns:
    return {name: column[at] for name, column in columns.items()}


def _frame(columns: Columns) -> "pd.DataFrame":
    try:
        import pandas as pd
    except ImportError:
        types = [(name, column.dtype) for name, column in columns.items()]
        return cast("pd.DataFrame", np.rec.fromarrays(list(columns.values()), types))
    return pd.DataFrame(columns)
