"""The interval for a mean over seeds, and the reasons for having none."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from adamphase.arrays import Bools, Columns, Floats, Ints
from adamphase.optimizers.presets import Preset
from adamphase.parameters import Number
from adamphase.trajectories.evidence.settling import Settling, settling
from adamphase.trajectories.evidence.traits import MEMORIES_TO_FORGET, Traits

RISK = Number("risk", 0.01, 1e-6, 0.5)

CAVEATS = ("none", "one seed", "transient", "heavy tails", "long bursts", "few spikes", "unsettled")
"""Why a cell has no interval or, if unsettled, one that holds only for the horizon that was run."""
HOPELESS = (CAVEATS.index("transient"), CAVEATS.index("heavy tails"))
"""More seeds do not mend these."""

_MEMORIES_TO_REST = 8.0
_FAR_MORE = 10**6


@dataclass(frozen=True)
class Evidence:
    """What `seeds` runs of `steps` steps can tell in each cell, known before they are run."""

    optimizer: Preset
    cells: Columns
    """lam and the hyperparameters."""
    traits: Traits
    steps: int
    schedule: str
    decay: Floats
    """lr times weight_decay where a run is judged by its place of rest, and else NaN."""
    seeds: Ints
    risk: float
    """The chance that an interval misses."""

    @property
    def caveat(self) -> Ints:
        """Positions in CAVEATS."""
        has_one_seed, is_transient, is_skewed = self._flaws
        has_heavy_tails = is_skewed & (not self.traits.has_one_large_size)
        if has_heavy_tails.any():
            later = self.traits.skew(self.settling.response, self.seeds * _FAR_MORE)
            has_heavy_tails &= self._is_too_large(later) & (later > self.skew / 30)
        is_bursty = is_skewed & ~self._is_too_large(self.skew / np.sqrt(self.traits.persistence))
        causes = [has_one_seed, is_transient, has_heavy_tails, is_bursty, is_skewed]
        return np.select([*causes, self.settling.keeps_changing], range(1, len(CAVEATS)), 0)

    def margin(self, mean: Floats, sd: Floats) -> Floats:
        """Student's half-width, widened by Cornish and Fisher's skew term. NaN if it has none."""
        from scipy.special import stdtrit

        is_flawed = np.any(self._flaws, axis=0)
        counts, which = np.unique(self.seeds, return_inverse=True)
        student = -stdtrit(np.maximum(counts - 1, 1), self.risk / 2)[which]
        widening = 1 + np.where(is_flawed, 0, self.skew) * (2 * self._z**2 + 1) / (6 * self._z)
        margin = student * widening * sd / np.sqrt(self.seeds) + self._bias * np.abs(mean)
        return np.where(is_flawed, np.nan, margin)

    @property
    def _bias(self) -> Floats:
        """What no spread between the runs reveals, as a share of their mean."""
        unseen_runs = 1 - self.risk ** (1 / self.seeds)
        bias = self.traits.unseen_share(self.seeds, self.risk)
        if not self.traits.has_one_large_size:
            # One rare gradient can all but stop a run for good.
            settled = self.settling
            bias = bias + unseen_runs * (settled.has_lasting_memory & settled.keeps_changing)
        elif self.optimizer.options.get("maximum") == "corrected":
            # An early spike, magnified by the bias correction, can halve a run's speed for good.
            bias = bias + unseen_runs / 2
        return np.asarray(bias + np.nan_to_num(np.exp(-self._memories_of_x.clip(0))))

    @cached_property
    def _flaws(self) -> list[Bools]:
        """What leaves a cell without an interval."""
        is_restless = self._memories_of_x < _MEMORIES_TO_REST
        is_transient = (self.steps_to_forget > self.steps / 2) | is_restless
        return [self.seeds < 2, is_transient, self._is_too_large(self.skew)]

    def _is_too_large(self, skew: Floats) -> Bools:
        """Beyond the reach of the skew term."""
        return skew > 1 / max(self._z, 2)

    @cached_property
    def settling(self) -> Settling:
        return settling(self.optimizer, self.cells, self.traits, self.steps)

    @cached_property
    def skew(self) -> Floats:
        return self.traits.skew(self.settling.response, self.seeds)

    @property
    def _z(self) -> float:
        return -NormalDist().inv_cdf(self.risk / 2)

    @cached_property
    def steps_to_forget(self) -> Floats:
        """The steps until even the largest v that the start could have had is forgotten."""
        traits, rate = self.traits, self.settling.rate
        if traits.has_one_large_size:
            waits = self.settling.has_lasting_memory
            rate = np.where(waits, np.minimum(rate, traits.top_rate), rate)
        initial_v = float(self.optimizer.options.get("initial_v", 0.0))
        if not (rule := self.optimizer.rule()).settles:  # any of its memory could be v, or its root
            start = max(map(abs, rule.memory.values()), default=0.0)
            initial_v = max(initial_v, start, start * start)
        largest = np.maximum(traits.largest**2, initial_v / self.cells["lam"] ** 2)
        steps: Floats = (np.log(largest) - 2 * np.log(traits.usual) + MEMORIES_TO_FORGET) / rate
        return steps

    @cached_property
    def _memories_of_x(self) -> Floats:
        """How often weight decay shrinks x by e, between the start being forgotten and halfway."""
        start, half = np.minimum(self.steps_to_forget, self.steps / 2), self.steps / 2
        if self.schedule == "sqrt":  # a step that overshoots is not counted
            start = np.maximum(start, np.minimum(self.decay, half**0.5) ** 2)
            return np.asarray(2 * self.decay * (half**0.5 - np.sqrt(start)))
        shrinkage = np.minimum(self.decay, 2 - self.decay).clip(0, 1 - 1e-16)
        return np.asarray(-np.log1p(-shrinkage) * (half - start))
