"""The least changes of eps, beta2 or the loss scale that cure a group's flagged coordinates.

Every value offered has been tried by replaying the log with it.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from adamphase.arrays import Bools, Columns, Ints
from adamphase.audit.intervals import Interval, Series, interval
from adamphase.audit.log import Track
from adamphase.audit.passes import replay_steps
from adamphase.audit.settings import Settings
from adamphase.audit.verdicts import ALARMS, Evidence, ratio
from adamphase.parameters import LAM

REMAINING_GRADIENT = 0.1
"""A lasting remedy keeps the sign until the mean gradient has fallen to this share."""
_RUNGS_A_DECADE = 20
_SUSPECTS = 16
_BYSTANDERS = 64
_SMALLEST_GRADIENT = {"float16": 1e-5, "bfloat16": 1e-15, "float32": 1e-15, "float64": 1e-100}
"""The size below which no loss scale may take the gradients, for each type of state."""

_Test: TypeAlias = Callable[[Settings, Ints], Bools]


@dataclass(frozen=True)
class Remedy:
    change: str
    """eps, beta2 or lam."""
    goal: str
    """`sign`: the verdict on this log becomes follows. `lasting`: see REMAINING_GRADIENT."""
    current: float
    value: float = np.nan
    """NaN if no value that this log can vouch for helps."""
    restored: int = 0
    step_lost: float = np.nan
    """The median share of the mean step size that flagged coordinates lose."""
    step_lost_elsewhere: float = np.nan
    peak_step: float = np.nan
    """The largest step of a flagged coordinate, in units of the learning rate."""


@dataclass(frozen=True)
class Case:
    """One group's tracks, with the log's findings as arrays indexed by position."""

    tracks: Sequence[Track]
    settings: Settings
    findings: Columns
    miss_rate: float

    def remedies(self) -> Iterator[Remedy]:
        positions = np.sort(np.concatenate([track.positions for track in self.tracks]))
        is_flagged = np.isin(self.findings["verdict"][positions], ALARMS)
        flagged, others = positions[is_flagged], positions[~is_flagged]
        if not len(flagged):
            return
        others = others[self.findings["step_size"][others] > 0]
        others = others[:: len(others) // _BYSTANDERS + 1]
        now, own = self.settings, dict(self.settings.hyperparameters)
        if "beta2" in own:
            gaps = _rungs(0.99 / self.findings["steps"][flagged].min(), 1)
            betas = [beta for gap in gaps[::-1] if (beta := round(1 - gap, 15)) > now.beta2]
            yield from self._search("beta2", betas, flagged, others)
        by_eps: list[Remedy] = []
        if "eps" in own:
            highest = 1e4 * now.lam * self.findings["peak_gradient"][flagged].max()
            highest = min(highest, 1e100 ** (1 / now.eps_power)) ** now.eps_power
            ladder = _rungs(max(now.eps, 1e-30**now.eps_power * highest, 1e-300), highest)
            by_eps = self._search("eps", [eps for eps in ladder if eps > now.eps], flagged, others)
        yield from by_eps
        yield from self._by_loss_scale(by_eps, flagged, others)

    def _search(self, name: str, values: list[float], flagged: Ints, others: Ints) -> list[Remedy]:
        steps = self.findings["steps"][flagged].min()
        ladder = [self.settings.changed(name, value) for value in values]
        ladder = [rung for rung in ladder if rung.fewest_steps <= steps]
        remedies = []
        for goal, test in {"sign": self._follows, "lasting": self._lasts}.items():
            remedy = Remedy(name, goal, getattr(self.settings, name))
            ladder = ladder[_lowest_passing(ladder, test, flagged) :]
            remedies.append(self._priced(remedy, ladder[0], flagged, others) if ladder else remedy)
        return remedies

    def _priced(self, remedy: Remedy, settings: Settings, flagged: Ints, others: Ints) -> Remedy:
        lost, peak = np.zeros((2, len(self.findings["mean"])))
        restored = 0
        for at, steps in self._replays(settings, np.union1d(flagged, others)):
            lost[at] = 1 - ratio(steps.size, self.findings["step_size"][at], np.nan)
            peak[at] = steps.peak
            restored += int(self._evidence(at, steps).follows[np.isin(at, flagged)].sum())
        return replace(
            remedy,
            value=getattr(settings, remedy.change),
            restored=restored,
            step_lost=float(np.median(lost[flagged])),
            step_lost_elsewhere=float(np.median(lost[others])) if len(others) else np.nan,
            peak_step=float(peak[flagged].max()),
        )

    def _by_loss_scale(self, by_eps: list[Remedy], flagged: Ints, others: Ints) -> list[Remedy]:
        """A smaller loss scale does just what a larger eps does, until the state underflows."""
        now, rms = self.settings, self.findings["rms_gradient"][flagged].min()
        lowest = max(LAM.low, _SMALLEST_GRADIENT[now.dtype] / max(rms, 1e-200))
        lams = [now.lam * (each.current / each.value) ** (1 / now.eps_power) for each in by_eps]
        is_rounded = now.is_narrow or (self.findings["rounding_factor"][flagged] != 1).any()
        is_like_eps = bool(lams) and not (is_rounded or now.preset.rule().centres_v)
        if is_like_eps and all(lam >= lowest for lam in lams):
            return [
                replace(each, change="lam", current=now.lam, value=lam)
                for each, lam in zip(by_eps, lams, strict=True)
            ]
        ladder = [lam for lam in _rungs(lowest, now.lam)[::-1] if lam < now.lam]
        return self._search("lam", ladder, flagged, others)

    def _follows(self, settings: Settings, positions: Ints) -> Bools:
        passed = np.zeros(len(self.findings["mean"]), bool)
        for at, steps in self._replays(settings, positions):
            passed[at] = self._evidence(at, steps).follows
        return passed[positions]

    def _lasts(self, settings: Settings, positions: Ints) -> Bools:
        passed = np.zeros(len(self.findings["mean"]), bool)
        for track in self._tracks_of(positions):
            mean = self.findings["mean"][track.positions]
            drift = replay_steps(track, settings, (1 - REMAINING_GRADIENT) * mean).steps.mean
            passed[track.positions] = drift * np.sign(mean) > 0
        return passed[positions]

    def _replays(self, settings: Settings, positions: Ints) -> Iterator[tuple[Ints, Series]]:
        for track in self._tracks_of(positions):
            yield track.positions, replay_steps(track, settings).steps

    def _tracks_of(self, positions: Ints) -> list[Track]:
        chosen = (track.select(np.isin(track.positions, positions)) for track in self.tracks)
        return [track for track in chosen if len(track.positions)]

    def _evidence(self, at: Ints, steps: Series) -> Evidence:
        mean = Interval.of_columns(self.findings, "mean", at)
        gain = ratio(steps.size, self.findings["momentum_size"][at], 0)
        return Evidence.of(mean, interval(steps, self.miss_rate), gain)


def _rungs(low: float, high: float) -> list[float]:
    """Two-digit numbers about 12% apart."""
    first, last = np.round(_RUNGS_A_DECADE * np.log10([low, high])).astype(int)
    return [float(f"{10 ** (k / _RUNGS_A_DECADE):.1e}") for k in range(first, last + 1)]


def _lowest_passing(ladder: Sequence[Settings], test: _Test, flagged: Ints) -> int:
    """The first rung that cures all that the last rungs cure; past the end if that is none.

    It bisects on a few suspects, and tries the result on the rest, whose failures come next.
    """
    rung, failing, helps = -1, flagged, False
    while len(failing) and rung + 1 < len(ladder):
        suspects, failing = failing[:_SUSPECTS], failing[_SUSPECTS:]
        top, curable = _best_of_the_last(ladder, test, suspects, rung + 1)
        if len(curable):
            helps = True

            def cures(settings: Settings, curable: Ints = curable) -> bool:
                return bool(test(settings, curable).all())

            rung = bisect_left(ladder, True, rung + 1, top, key=cures)
            failing = failing[~test(ladder[rung], failing)]
    return rung if helps else len(ladder)


def _best_of_the_last(
    ladder: Sequence[Settings], test: _Test, suspects: Ints, first: int
) -> tuple[int, Ints]:
    """A high rung, and the suspects that it cures. The very last may never leave its start-up."""
    best = len(ladder) - 1, suspects[:0]
    for rung in range(len(ladder) - 1, first - 1, -_RUNGS_A_DECADE)[:3]:
        if len(cured := suspects[test(ladder[rung], suspects)]) > len(best[1]):
            best = rung, cured
        if len(cured) == len(suspects):
            break
    return best
