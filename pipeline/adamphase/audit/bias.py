"""Whether Adam's steps are a biased estimate of the gradient. `watch` and `check` share this.

With w = 1/(sqrt(v) + eps), and means over a short block of steps, a coordinate's bias is

    (mean(m w)/mean(w) - mean(m)) / mean|g|

It is counted as positive in the direction that most of the block's gradients point. Rare large
gradients of the other sign make it positive, since they lower w just when m carries them.
Symmetric noise cannot, whatever its mean: w falls as |g| grows, which pulls the weighted mean
towards 0. Taking the ratio within blocks keeps trends out of it.

A large gradient also moves the weights, and the gradients that bring them back then outnumber it.
That harms nothing if it happens either way round. So an alarm needs the bias to hold along the
direction of the earlier blocks too.
"""

import math
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.parameters import Number

FALSE_ALARMS = Number("false_alarms", 0.01, 1e-9, 0.5)
THRESHOLD = 0.1
"""A family is harmed if some of its rows exceed this bias. A row below it is unbiased."""
FLAGGED_FROM = 0.07
"""The least estimate at which a row of a harmed family is flagged."""
FALSE_SHARE = 0.05
"""The expected share of rows without a bias, among those flagged in a harmed family."""
FEWEST_BLOCKS = 8
BIAS_VERDICTS = ("biased", "undecided", "unbiased", "idle")

_LEVEL_BLOCKS = 10
_BOUND_DEVIATIONS = 2.33  # one-sided, 99%
_TINY = 1e-37
_erfc = np.frompyfunc(math.erfc, 1, 1)


def block_lengths(beta1: float, first: int = 0) -> Iterator[int]:
    """A few of the momentum's memories at first; then about twice the root of the steps so far."""
    return count(round(4 / (1 - max(beta1, 0.9))) + 2 * first, 2)


class Sums(NamedTuple):
    """Sums over a block's steps, as numpy arrays or torch tensors of rows by columns.

    w is 1/denominator, and `sign_g` counts a gradient of 0 as neither sign.
    """

    steps: Any
    """One number, or one for each coordinate."""
    m: Any
    w: Any
    mw: Any
    abs_g: Any
    sign_g: Any

    def by_row(self, earlier_signs: Any) -> tuple[Any, Any, Any]:
        """Each row's bias along this block's direction and along the earlier one, and its mean |g|.

        `earlier_signs` is 0 for the first block, and then comes from `carried_signs`.
        """
        steps = self.steps + _TINY
        size = (self.abs_g / steps).mean(-1)
        excess = self.mw / (self.w + _TINY) - self.m / steps
        # A majority within two standard deviations of a tie names the direction only in part.
        directions = self.sign_g / (2 * steps**0.5), earlier_signs / 2
        now, lasting = (
            (excess * each.clip(-1, 1)).mean(-1) / (size + _TINY) for each in directions
        )
        # Only momentum left over from before the block, or stuck by rounding, takes it past 2.
        return now.clip(-2, 2), lasting.clip(-2, 2), size


def carried_signs(earlier_signs: Any, sign_g: Any) -> Any:
    """The majority of the last few blocks, after one more."""
    return 0.6 * earlier_signs + sign_g


class _WeightedMean:
    """Running sums for the weighted mean of one value a block, and for its uncertainty."""

    def __init__(self, size: int) -> None:
        self._sums = np.zeros((5, size))

    def add(self, value: Floats, weight: Floats) -> None:
        term = weight * value
        self._sums += weight, term, weight * weight, term * weight, term * term

    @property
    def weight(self) -> Floats:
        return np.asarray(self._sums[0])

    @property
    def mean(self) -> Floats:
        return np.asarray(self._sums[1] / (self.weight + _TINY))

    @property
    def reach(self) -> Floats:
        """The mean's standard deviation, were each block's sign drawn by a coin."""
        return np.asarray(np.sqrt(self._sums[4]) / (self.weight + _TINY))

    @property
    def score(self) -> Floats:
        """At most the root of the number of blocks, so no few huge values can make it large."""
        return self.mean / (self.reach + _TINY)

    @property
    def upper_bound(self) -> Floats:
        """Infinite until enough blocks carry weight."""
        weight, _, weights2, cross, terms2 = self._sums
        blocks, mean = weight**2 / (weights2 + _TINY), self.mean
        spread = np.maximum(terms2 - 2 * mean * cross + mean**2 * weights2, 0)
        freedom = np.maximum(blocks - 1, 1)
        # A little above Student's quantile, without scipy.
        student = np.sqrt(freedom * np.expm1(_BOUND_DEVIATIONS**2 / np.maximum(freedom - 1, 1)))
        error = np.sqrt(spread * blocks / freedom) / (weight + _TINY)
        return np.where(blocks >= FEWEST_BLOCKS - 0.5, mean + student * error, np.inf)


class Tally:
    """The evidence on a family of rows, in memory that does not grow with the steps.

    A rare row sees too few large gradients to be judged alone, so the rows share their evidence.
    """

    def __init__(self, rows: int) -> None:
        self._level, self._blocks = np.zeros((2, rows))
        self._added = 0
        self._now, self._lasting = _WeightedMean(rows), _WeightedMean(rows)
        self._suspects = _WeightedMean(1)

    @np.errstate(invalid="ignore", over="ignore")  # a diverged row becomes NaN, and undecided
    def add(self, now: Floats, lasting: Floats, size: Floats) -> Floats:
        """Take in a block, as `Sums.by_row` gives it. Returns its weight in each row."""
        # Suspects are chosen before their block is seen, so the block is a fair test of them.
        is_suspect = np.minimum(self._now.mean, self._lasting.mean) >= THRESHOLD
        weight = self.add_to_rows(now, lasting, size)
        if len(at := np.flatnonzero(is_suspect & np.isfinite(now * weight))):
            total = weight[at].sum(keepdims=True)
            least = min((weight[at] * each[at]).sum() for each in (now, lasting))
            self._suspects.add(least / (total + _TINY) - THRESHOLD, total / len(at))
        return weight

    def add_to_rows(self, now: Floats, lasting: Floats, size: Floats) -> Floats:
        """The part of `add` that the estimates and their bounds need, but not `biased`."""
        # A block weighs as much as its gradients, against their recent level.
        self._added += 1
        self._blocks += size > 0
        self._level += (size - self._level) / np.minimum(np.maximum(self._blocks, 1), _LEVEL_BLOCKS)
        weight = size / (self._level + _TINY)
        self._now.add(now, weight)
        self._lasting.add(lasting, weight)
        return weight

    @np.errstate(invalid="ignore", over="ignore")
    def judge(self, miss_rate: float) -> Columns:
        """Each row's `bias`, its 99% upper bound `bias_high`, and one of `BIAS_VERDICTS`.

        `miss_rate` is the chance that a healthy family has any row called biased. An idle row has
        had no gradient in any block.
        """
        rows = self._now
        bias, scores, high = rows.mean, rows.score, rows.upper_bound
        is_large = bias >= FLAGGED_FROM
        could_be_large = is_large | (rows.reach >= FLAGGED_FROM / 3)
        is_biased = np.zeros(len(bias), bool)
        if _upper_tail(self._suspects.score)[0] <= miss_rate:
            is_biased[could_be_large] = _discoveries(
                scores[could_be_large], is_large[could_be_large]
            )
        is_idle = (rows.weight == 0) & (self._added >= FEWEST_BLOCKS)
        cases = {"idle": is_idle, "unbiased": high < THRESHOLD, "biased": is_biased}
        return {
            "bias": np.where(rows.weight == 0, np.nan, bias),
            "bias_high": high,
            "verdict": np.select(list(cases.values()), list(cases), "undecided"),
        }


def _upper_tail(scores: Floats) -> Floats:
    return np.asarray(_erfc(scores / math.sqrt(2)) / 2, float)


def _discoveries(scores: Floats, is_large: Bools) -> Bools:
    """Benjamini and Hochberg's choice among the large, with the healthy rows' number estimated.

    Nearly half of the healthy rows score between -2 and 0. Those below would never be chosen.
    """
    healthy = min((np.count_nonzero((scores > -2) & (scores <= 0)) + 1) / 0.477, len(scores))
    chances = np.where(is_large, _upper_tail(scores), 1)
    ranked = np.sort(chances)
    passing = ranked[healthy * ranked <= FALSE_SHARE * np.arange(1, len(ranked) + 1)]
    return np.asarray(chances <= min(passing.max(initial=-1), 0.5))
