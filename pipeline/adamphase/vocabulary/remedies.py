"""The least change of one setting that brings the excess loss under a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cache

from adamphase.vocabulary.logit import Training
from adamphase.vocabulary.pools import Pools
from adamphase.vocabulary.rising import Rising
from adamphase.vocabulary.settings import BATCH, BETA2, EPS, LEAST_EPS, is_unbounded
from adamphase.vocabulary.softmax import settle

_UP, _DOWN = Context(3, ROUND_CEILING), Context(3, ROUND_FLOOR)
_STRIDE = math.log(10)


@dataclass(frozen=True)
class TokenRemedy:
    """A new value for one setting, with the others as they are."""

    parameter: str
    """"beta2", "eps" or "batch"."""
    value: float | None
    """To three digits (for beta2, of 1 - beta2). None if no allowed value reaches the target."""
    excess_loss: float | None
    """Computed at that very value."""


@dataclass(frozen=True)
class _Dial:
    """A setting, read as a positive size on whose logarithm the loss depends gently."""

    name: str
    least: float
    most: float
    helps: int
    """The direction of the size that usually lowers the loss."""

    def size(self, value: float) -> float:
        return max(1 - value if self.name == "beta2" else value, self.least)

    def value(self, size: Decimal) -> float:
        """Within the limits, and for the batch whole."""
        size = min(max(size, Decimal(f"{self.least:.3g}")), Decimal(f"{self.most:.3g}"))
        if self.name == "batch":
            return math.ceil(size)
        return float(1 - size if self.name == "beta2" else size)


_DIALS = (
    _Dial("beta2", 1 - BETA2.high, 1 - BETA2.low, -1),
    _Dial("eps", LEAST_EPS, EPS.high, 1),
    _Dial("batch", BATCH.low, BATCH.high, 1),
)


def remedies(
    pools: Pools, training: Training, loss: float, target: float
) -> dict[str, TokenRemedy]:
    return {dial.name: _remedy(dial, pools, training, loss, target) for dial in _DIALS}


def _remedy(
    dial: _Dial, pools: Pools, training: Training, loss: float, target: float
) -> TokenRemedy:
    current = getattr(training, dial.name)

    @cache
    def loss_at(value: float) -> float:
        if value == current:
            return loss
        changed = replace(training, **{dial.name: float(value)})
        if is_unbounded(changed.beta1, changed.beta2, changed.eps):
            return 1e100
        return settle(pools, changed).excess_loss

    start = dial.size(current)
    value = _nearest(dial, loss_at, start, dial.helps, target, math.inf)
    # The loss can also fall the other way, as when a smaller eps takes less from unseen tokens.
    reach = math.inf if value is None else abs(math.log(dial.size(value) / start))
    other = _nearest(dial, loss_at, start, -dial.helps, target, reach)
    if other is not None and abs(math.log(dial.size(other) / start)) < reach:
        value = other
    return TokenRemedy(dial.name, value, None if value is None else loss_at(value))


def _nearest(
    dial: _Dial,
    loss_at: Callable[[float], float],
    start: float,
    direction: int,
    target: float,
    reach: float,
) -> float | None:
    """The first value in this direction that meets the target. Distances are logarithms."""

    def value_at(distance: float) -> float:
        return dial.value(Decimal(f"{start * math.exp(direction * distance):.7g}"))

    def gain(distance: float) -> float:
        return math.log(target / max(loss_at(value_at(distance)), 1e-300))

    last = min(reach, abs(math.log((dial.most if direction > 0 else dial.least) / start)))
    near = far = 0.0
    while gain(far) < 0:
        if far >= last or (direction != dial.helps and far and gain(far) < gain(near) + 1e-3):
            return None
        near, far = far, min(far + _STRIDE, last)
    distance = far
    if far > near:
        slope = (gain(far) - gain(near)) / (far - near)
        distance = Rising(gain, near, far).solve(0, near - gain(near) / slope, slope, 0, 2e-4)

    # Rounding starts just short of the crossing, and goes on until the loss is under the target.
    outwards, inwards = (_UP, _DOWN)[::direction]
    size = inwards.create_decimal(start * math.exp(direction * distance))
    size = Decimal(math.floor(size) - direction) if dial.name == "batch" and size < 100 else size
    for _ in range(20):
        if loss_at(value := dial.value(size)) <= target:
            return value
        following = outwards.next_toward(size, direction * Decimal("inf"))
        size = size + direction if dial.name == "batch" and size < 100 else following
    return value_at(far)
