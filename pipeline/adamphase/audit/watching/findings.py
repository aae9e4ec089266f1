"""What a watch has found out about one parameter."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from adamphase.arrays import Bools, Columns
from adamphase.audit.bias import BIAS_VERDICTS


@dataclass(frozen=True, eq=False)
class Finding:
    name: str
    whole_rows: int
    """Of the whole parameter. `rows` has fewer where other ranks hold the rest."""
    beta2: float
    state_bits: int
    eps_share: float
    rows: Columns

    def has(self, verdict: str) -> Bools:
        return np.asarray(self.rows["verdict"] == verdict)

    @property
    def counts(self) -> dict[str, int]:
        return {verdict: int(self.has(verdict).sum()) for verdict in BIAS_VERDICTS}


def merged(ranks: Iterable[list[Finding]]) -> list[Finding]:
    """One finding a parameter. A row that several ranks hold keeps its gravest verdict."""
    by_name = defaultdict(list)
    for findings in ranks:
        for finding in findings:
            by_name[finding.name].append(finding)
    return [_joined(shards) for shards in by_name.values()]


def _joined(shards: list[Finding]) -> Finding:
    rows = {name: np.concatenate([each.rows[name] for each in shards]) for name in shards[0].rows}
    mildness = np.argmax(rows["verdict"][:, None] == np.array(BIAS_VERDICTS), axis=1)
    order = np.argsort(mildness, kind="stable")
    kept = order[np.unique(rows["row"][order], return_index=True)[1]]
    shares = np.repeat([each.eps_share for each in shards], [len(s.rows["row"]) for s in shards])
    return replace(
        min(shards, key=lambda each: each.state_bits),
        eps_share=float(shares.mean()) if len(shares) else np.nan,
        rows={name: column[kept] for name, column in rows.items()},
    )
