"""Finding out how a rule settles by feeding it a few thousand chosen gradients.

It chooses only the rule's inputs, and keeps the clock within the run, so the rule meets no memory
or step number that it could not have met by itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.jit import kernel
from adamphase.optimizers.arithmetic import quotient
from adamphase.optimizers.presets import Preset
from adamphase.optimizers.rule import Rule, Step
from adamphase.problems.compiling import inlined
from adamphase.problems.tuples import read, write
from adamphase.trajectories.evidence.traits import Traits

_HISTORY = 16
_WINDOWS = [2**power for power in range(11)]
_ALMOST_ZERO = 1e-100  # an exact 0 could be divided by
_ROUNDING, _NO_DECAY, _SAME_STEP = 1e-13, 1e-14, 1e-3
_FAR_AWAY, _RESTS_AWAY, _HUGE = 1e12, 1e3, 1e6

_kernels: dict[str, Callable[..., None]] = {}


class RuleProbe:
    def __init__(self, optimizer: Preset, cells: Columns, traits: Traits, steps: int) -> None:
        self._rule, self._cells, self._steps = optimizer.rule(), cells, steps
        self._quiet, self._count = -cells["lam"] * traits.usual, len(cells["lam"])
        self._spike = cells["lam"] * traits.largest
        self._hyper = self._side_by_side(
            [cells.get(*each) for each in self._rule.hyperparameters.items()]
        )
        key = repr(optimizer.identity)
        if key not in _kernels:
            _kernels[key] = _make_kernel(self._rule, key)
        self._kernel = _kernels[key]

    def forgetting(self) -> tuple[Floats, Bools]:
        """The rate of the slowest memory that fades, and whether there is one that does not.

        Once the gradients stop, two things should fade: what tells two histories apart, which a
        maximum or a sum keeps, and the change from step to step, which a counter keeps.
        """
        spikes = np.maximum(self._spike, -2 * self._quiet)
        twins = self._after_history(self._quiet), self._after_history(spikes)
        silence, halfway = _ALMOST_ZERO * self._quiet, self._steps // 2
        rates, size = np.ones((2, *twins[0].shape)), np.abs(twins[0])
        with np.errstate(all="ignore"):
            before = np.zeros_like(rates)
            for window in _WINDOWS:
                for memory in twins:
                    self._feed(memory, silence, halfway, times=window)
                following = twins[0].copy()
                self._feed(following, silence, halfway)
                gaps = np.abs([twins[1], following] - twins[0])
                size = np.maximum(size, np.abs(twins[0]))
                is_clear = (gaps > _ROUNDING * size) & (before > 0)
                rates = np.where(is_clear, -np.expm1(np.log(gaps / before) / window), rates)
                before = gaps
        lasts = ~(rates > _NO_DECAY) | ~np.isfinite(before)
        slowest = np.where(lasts, 1.0, rates).min(axis=(0, 2), initial=1.0)
        return slowest, np.asarray(lasts.any(axis=(0, 2)))

    def depends_on_progress(self) -> Bools:
        """Whether a spike and its aftermath move it otherwise at the run's end than halfway."""
        early = self._aftermath(self._spike, self._steps // 2, 0.0)
        size = np.abs(early).max(axis=0)
        # A rule may add its weight decay to u itself. The runs' results allow for just that.
        decay = self._cells.get("weight_decay", 0.0) * np.array(not self._rule.decays_x)
        with np.errstate(all="ignore"):
            x = np.where(decay > 0, _RESTS_AWAY * size / decay, _FAR_AWAY)
            late = self._aftermath(self._spike, self._steps - _HISTORY, x) - decay * x
            is_same = np.abs(late - early).max(axis=0) <= _SAME_STEP * size
        return np.asarray(~is_same)

    def saturation(self) -> tuple[Floats, Floats]:
        """The size of g, before lam, up to which the moves follow it, and their power beyond."""
        plain, large, larger = (
            np.abs(self._aftermath(g, self._steps // 2, 0.0)).max(axis=0)
            for g in (self._quiet, self._spike * _HUGE, self._spike * _HUGE**2)
        )
        with np.errstate(all="ignore"):
            growth = np.nan_to_num(np.log(larger / large) / np.log(_HUGE), nan=1.0).clip(0, 1)
            knee = np.nan_to_num(large / plain, nan=1.0) * -self._quiet / self._cells["lam"]
            return np.where(growth > _SAME_STEP, -self._quiet / self._cells["lam"], knee), growth

    def _aftermath(self, spike: Floats, done: int, x: Floats | float) -> Floats:
        """u at this spike, and at the quiet steps that follow it."""
        memory, gradients = self._after_history(self._quiet), [self._quiet] * _HISTORY
        gradients[0] = spike
        return np.array([self._feed(memory, g, t, x) for t, g in enumerate(gradients, done + 1)])

    def _after_history(self, gradient: Floats) -> Floats:
        memory = self._side_by_side(list(self._rule.memory.values()))
        for t in range(1, _HISTORY + 1):
            self._feed(memory, gradient, t)
        return memory

    def _feed(self, memory: Floats, g: Floats, t: int, x: Any = 0.0, times: int = 1) -> Floats:
        """Update `memory` in place, with the clock held at t, and return the last u."""
        c1, c2 = (1 - self._cells.get(beta, 0.0) ** t for beta in ("beta1", "beta2"))
        inputs, moves = self._side_by_side([g, t, c1, c2, x]), np.empty(self._count)
        self._kernel(inputs, memory.reshape(-1), self._hyper.reshape(-1), times, moves)
        return moves

    def _side_by_side(self, columns: list[Any]) -> Floats:
        table = np.empty((self._count, len(columns)))
        for index, column in enumerate(columns):
            table[:, index] = column
        return table


def _make_kernel(rule: Rule, key: str) -> Callable[..., None]:
    update, is_fraction = inlined(rule.update), rule.is_fraction
    slots, names = tuple(range(len(rule.memory))), tuple(range(len(rule.hyperparameters)))

    def feed(inputs: Floats, memory: Floats, hyper: Floats, times: int, moves: Floats) -> None:
        for row in range(len(moves)):
            g, t, c1, c2, x = inputs[row]
            place, step = row * len(slots), Step(t, c1, c2, x, abs(g))
            values = read(hyper, row * len(names), names)
            for _ in range(times):
                u, kept = update(g, read(memory, place, slots), values, step)
                write(memory, place, slots, kept)
                if is_fraction:
                    moves[row] = quotient(u[0], u[1])
                else:
                    moves[row] = u

    return kernel("a probe of the rule", key=key)(feed)
