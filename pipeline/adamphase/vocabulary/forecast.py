"""What Adam will do to the probabilities of a vocabulary's tokens."""

import textwrap
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from adamphase.arrays import Columns
from adamphase.display import Displayed
from adamphase.vocabulary.counts import Counts, CountsLike
from adamphase.vocabulary.logit import Training
from adamphase.vocabulary.pools import Pools
from adamphase.vocabulary.remedies import TokenRemedy, remedies
from adamphase.vocabulary.settings import BATCH, BETA1, BETA2, EPS, LIMITS, TARGET, check_eps
from adamphase.vocabulary.softmax import Settled, settle

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE_MEMORIES = 10


@dataclass(frozen=True, eq=False, repr=False)
class TokenForecast(Displayed):
    """Where a softmax over these tokens settles. Print it for a summary.

    `batch`, `beta1`, `beta2`, `eps` and `target` are the arguments of `tokens`.
    """

    batch: int
    beta1: float
    beta2: float
    eps: float
    target: float
    vocabulary: int
    """The number of tokens, with those whose count is 0."""
    excess_loss: float
    """In nats per token, over the loss of the true frequencies."""
    drift: float
    """Every logit sinks by lr times this per step, which the softmax does not see."""
    rarest_ratio: float
    """The ratio of the rarest token that occurs."""
    starved: int
    """How many tokens get under half of their due probability."""
    _counts: Counts = field(repr=False)
    _pools: Pools = field(repr=False)
    _columns: Columns = field(repr=False)

    @cached_property
    def tokens(self) -> "pd.DataFrame":
        """A row for each count, in their order, under the tokens' names if they have any.

        `frequency` is r, `probability` is the settled q, and `ratio` is q/r, or NaN where r = 0.
        """
        import pandas as pd

        names = self._counts.names
        if names is None:
            index: pd.Index = pd.RangeIndex(self.vocabulary)
        elif isinstance(names, pd.Index):
            index = names
        else:
            index = pd.Index(list(names), tupleize_cols=False)
        return pd.DataFrame(self._columns, index.rename("token") if index.nlevels == 1 else index)

    @cached_property
    def remedies(self) -> dict[str, TokenRemedy]:
        """For beta2, eps and batch, computed on first use. Empty if there is nothing to fix."""
        if self.excess_loss <= self.target:
            return {}
        training = Training(float(self.batch), self.beta1, self.beta2, self.eps)
        return remedies(self._pools, training, self.excess_loss, self.target)

    def __repr__(self) -> str:
        return (
            f"<TokenForecast: {self.excess_loss:.3g} nats for {self.vocabulary:,} tokens at "
            f"batch={self.batch} beta2={self.beta2:.15g} eps={self.eps:.15g}>"
        )

    def __str__(self) -> str:
        lines = [self._finding(), *self._advice(), self._doubt(), LIMITS]
        return "\n".join(textwrap.fill(line, 96) for line in lines if line)

    def _finding(self) -> str:
        text = (
            f"With batch={self.batch} beta1={self.beta1:.15g} beta2={self.beta2:.15g} "
            f"eps={self.eps:.15g}, Adam settles {self.excess_loss:.3g} nats above the best loss "
            f"on these {self.vocabulary:,} tokens. The rarest gets {self.rarest_ratio:.3g} of its "
            "due probability"
        )
        if self.starved:
            verb = "gets" if self.starved == 1 else "get"
            text += f", and {self.starved:,} {verb} under half of {_their(self.starved)}"
        if unseen := self._pools.unseen:
            text += f". {unseen:,} never {'occurs' if unseen == 1 else 'occur'}"
        return text + "."

    def _advice(self) -> list[str]:
        if not self.remedies:
            outcome = "" if self._doubt() else ": there is nothing to fix"
            return [f"That is under the target of {self.target:g} nats{outcome}."]
        lines = [f"The least change of one setting that brings it under {self.target:g} nats:"]
        for name, remedy in self.remedies.items():
            if remedy.value is None:
                lines.append(f"  no {name} does")
            else:
                lines.append(f"  {name}={remedy.value:.15g} leaves {remedy.excess_loss:.3g}")
        return lines

    def _doubt(self) -> str:
        """A sample misses about as much probability as it gives the tokens that it holds once."""
        least, memory = self._pools.frequencies[0], self.batch / (1 - self.beta2)
        if self._counts.once * least <= self.target or _SAMPLE_MEMORIES * memory * least <= 1:
            return ""
        return (
            f"But the counts add up to only {1 / least:,.0f}, and v remembers {memory:,.0f} "
            "tokens. If they are from a sample, it misses the rare tokens and the loss can be far "
            f"larger: count {_SAMPLE_MEMORIES * memory:,.0f} tokens or more."
        )


def _their(count: int) -> str:
    return "its own" if count == 1 else "theirs"


def tokens(
    counts: CountsLike,
    *,
    batch: float,
    beta1: float = BETA1.default,
    beta2: float = BETA2.default,
    eps: float = EPS.default,
    target: float = TARGET.default,
) -> TokenForecast:
    """Forecast each token's settled share of its due probability, and the loss that this costs.

    The forecast is for a softmax of one bias per token, trained at a small learning rate.

    Args:
        counts: How often each token occurs, on any scale: an array, list, tensor, mapping or
            Series, or a .npy, JSON, CSV or text file. A whole number stands for that many tokens
            with frequencies proportional to 1/rank.
        batch: Tokens per optimizer step, over all sequences, devices and accumulated batches.
        beta1, beta2, eps: Adam's, with eps outside the root.
        target: The excess loss, in nats, that `remedies` must reach.

    Returns:
        A `TokenForecast`. Print it for a summary.

    >>> forecast = tokens(4096, batch=256, beta2=0.95)
    >>> round(forecast.excess_loss, 4), forecast.tokens["ratio"].iloc[-1].round(4).item()
    (0.1226, 0.0252)
    """
    numbers = (BATCH, batch), (BETA1, beta1), (BETA2, beta2), (EPS, eps), (TARGET, target)
    batch, beta1, beta2, eps, target = (number.parse(raw) for number, raw in numbers)
    check_eps(beta1, beta2, eps)
    given = Counts.of(counts)
    pools = Pools.of(given.frequencies)
    settled = settle(pools, Training(float(batch), beta1, beta2, eps))
    columns = _columns(given, settled)
    return TokenForecast(
        *(int(batch), beta1, beta2, eps, target),
        vocabulary=len(given.frequencies),
        excess_loss=settled.excess_loss,
        drift=settled.drift,
        rarest_ratio=settled.rarest_ratio,
        starved=int(np.count_nonzero(columns["ratio"] < 0.5)),
        _counts=given,
        _pools=pools,
        _columns=columns,
    )


def _columns(counts: Counts, settled: Settled) -> Columns:
    frequencies = counts.frequencies
    is_seen = frequencies > 0
    ratios = np.full(len(frequencies), np.nan)
    ratios[is_seen] = settled.ratios(frequencies[is_seen])
    probabilities = np.where(is_seen, ratios * frequencies, settled.unseen_probability)
    total = np.sort(probabilities).sum()  # pooling leaves it up to 1e-4 from 1
    return {"frequency": frequencies, "probability": probabilities / total, "ratio": ratios / total}
