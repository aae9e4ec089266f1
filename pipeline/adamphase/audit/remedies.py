"""The least changes of eps, beta2 or the loss scale that cure a group's flagged coordinates.

Every value offered has been tried by replaying the log with it.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from adamphase.arrays import Bools, Columns, Floats, Ints
from adamphase.audit.bias import FLAGGED_FROM, THRESHOLD, Tally
from adamphase.audit.intervals import Interval, Series, interval
from adamphase.audit.log import Track
from adamphase.audit.notes import on_the_type
from adamphase.audit.passes import replay_steps
from adamphase.audit.settings import Settings
from adamphase.audit.verdicts import ALARMS, WRONG_DRIFTS, Evidence, ratio
from adamphase.parameters import LAM

REMAINING_GRADIENT = 0.1
"""A lasting remedy keeps the sign until the mean gradient has fallen to this share."""
_RUNGS_A_DECADE = 20
_SUSPECTS = 16
_BYSTANDERS = 64
_MOST = 0.75
_SMALLEST_GRADIENT = {"float16": 1e-5, "bfloat16": 1e-15, "float32": 1e-15, "float64": 1e-25}
"""The size below which no loss scale may take the gradients, for each type of state."""

_Test: TypeAlias = Callable[[Settings, Ints], Bools]


@dataclass(frozen=True)
class Remedy:
    change: str
    """eps, beta2 or lam."""
    goal: str
    """`sign`: the drift follows the mean. `lasting`: see REMAINING_GRADIENT. `bias`: it goes."""
    current: float
    value: float = np.nan
    """NaN if no value that this log can vouch for helps."""
    restored: int = 0
    step_lost: float = np.nan
    """The median share of the mean step size that flagged coordinates lose."""
    step_lost_elsewhere: float = np.nan
    peak_step: float = np.nan
    """The largest step of a flagged coordinate, in units of the learning rate."""
    caveat: str = ""
    """What the state's type then does to the steps, if that is notable."""


@dataclass(frozen=True)
class Case:
    """One group's tracks, with the log's findings as arrays indexed by position."""

    tracks: Sequence[Track]
    settings: Settings
    findings: Columns
    miss_rate: float
    _tried: dict[tuple[str, Settings], dict[int, Floats]] = field(default_factory=dict)

    @cached_property
    def _positions(self) -> Ints:
        return np.sort(np.concatenate([track.positions for track in self.tracks]))

    @cached_property
    def _flagged(self) -> Ints:
        return self._positions[np.isin(self.findings["verdict"][self._positions], ALARMS)]

    @cached_property
    def _bystanders(self) -> Ints:
        others = np.setdiff1d(self._positions, self._flagged)
        others = others[self.findings["step_size"][others] > 0]
        return others[:: len(others) // _BYSTANDERS + 1]

    @cached_property
    def _goals(self) -> dict[str, Ints]:
        """Each with the coordinates that it is for."""
        flagged = self._flagged
        astray = flagged[np.isin(self.findings["verdict"][flagged], WRONG_DRIFTS)]
        biased = flagged[self.findings["bias"][flagged] >= FLAGGED_FROM]
        goals = {"sign": astray, "lasting": astray, "bias": biased}
        return {goal: patients for goal, patients in goals.items() if len(patients)}

    def remedies(self) -> Iterator[Remedy]:
        if not len(flagged := self._flagged):
            return
        now, own = self.settings, dict(self.settings.hyperparameters)
        if "beta2" in own:
            gaps = _rungs(0.99 / self.findings["steps"][flagged].min(), 1)
            betas = [beta for gap in gaps[::-1] if (beta := round(1 - gap, 15)) > now.beta2]
            yield from self._search("beta2", betas)
        by_eps: list[Remedy] = []
        if "eps" in own:
            highest = 1e4 * now.lam * self.findings["peak_gradient"][flagged].max()
            highest = min(highest, 1e100 ** (1 / now.eps_power)) ** now.eps_power
            ladder = _rungs(max(now.eps, 1e-30**now.eps_power * highest, 1e-300), highest)
            by_eps = self._search("eps", [eps for eps in ladder if eps > now.eps])
        yield from by_eps
        yield from self._by_loss_scale(by_eps)

    def _search(self, name: str, values: list[float]) -> list[Remedy]:
        steps = self.findings["steps"][self._flagged].min()
        ladder = [self.settings.changed(name, value) for value in values]
        ladder = [rung for rung in ladder if rung.fewest_steps <= steps]
        remedies, rung = [], 0
        for goal, patients in self._goals.items():
            remedy = Remedy(name, goal, getattr(self.settings, name))
            lowest = rung if goal == "lasting" else 0  # it must restore the sign as well
            rung = lowest + _lowest_passing(ladder[lowest:], partial(self._passes, goal), patients)
            remedies.append(self._priced(remedy, ladder[rung]) if rung < len(ladder) else remedy)
        return remedies

    def _priced(self, remedy: Remedy, settings: Settings) -> Remedy:
        goal = "sign" if remedy.goal == "lasting" else remedy.goal  # on the gradients as they are
        at = np.concatenate([self._flagged, self._bystanders])
        cured, size, peak = self._trial(goal, settings, at)
        lost = 1 - ratio(size, self.findings["step_size"][at], np.nan)
        here, elsewhere = np.split(lost, [len(self._flagged)])
        return replace(
            remedy,
            value=getattr(settings, remedy.change),
            restored=int(cured[np.isin(at, self._goals[goal])].sum()),
            step_lost=float(np.median(here)),
            step_lost_elsewhere=float(np.median(elsewhere)) if len(elsewhere) else np.nan,
            peak_step=float(peak[: len(here)].max()),
            caveat=self._caveat(goal, settings, at, size),
        )

    def _caveat(self, goal: str, settings: Settings, at: Ints, size: Floats) -> str:
        if not settings.can_distort(self.findings["rms_gradient"][at]):
            return ""
        unrounded = self._trial(goal, settings.changed("dtype", "float64"), at)[1]
        return " ".join(on_the_type(settings, ratio(size, unrounded, 1), np.isnan(size)))

    def _by_loss_scale(self, by_eps: list[Remedy]) -> list[Remedy]:
        """A smaller loss scale does just what a larger eps does, until the state underflows."""
        now, flagged = self.settings, self._flagged
        rms = max(self.findings["rms_gradient"][flagged].min(), 1e-200)
        lowest = max(LAM.low, _SMALLEST_GRADIENT[now.dtype] / rms)
        lams = [now.lam * (each.current / each.value) ** (1 / now.eps_power) for each in by_eps]
        is_rounded = now.is_narrow or (self.findings["rounding_factor"][flagged] != 1).any()
        rule = now.preset.rule()
        has_own_scale = rule.centres_v or rule.memory.get("v") or now.preset.user_code
        if lams and not (is_rounded or has_own_scale) and all(lam >= lowest for lam in lams):
            return [
                replace(each, change="lam", current=now.lam, value=lam)
                for each, lam in zip(by_eps, lams, strict=True)
            ]
        return self._search("lam", [lam for lam in _rungs(lowest, now.lam)[::-1] if lam < now.lam])

    def _passes(self, goal: str, settings: Settings, positions: Ints) -> Bools:
        return np.asarray(self._trial(goal, settings, positions)[0] > 0)

    def _trial(self, goal: str, settings: Settings, positions: Ints) -> Floats:
        """Whether each meets the goal, its mean step size and its peak. None is replayed twice."""
        known = self._tried.setdefault((goal, settings), {})
        for track in self._tracks_of(np.setdiff1d(positions, list(known))):
            results = np.column_stack(self._replayed(goal, settings, track))
            known.update(zip(track.positions.tolist(), results, strict=True))
        return np.reshape([known[at] for at in positions.tolist()], (-1, 3)).T

    def _replayed(
        self, goal: str, settings: Settings, track: Track
    ) -> tuple[Bools, Floats, Floats]:
        mean = self.findings["mean"][track.positions]
        shift = (1 - REMAINING_GRADIENT) * mean if goal == "lasting" else None
        add_bias = Tally.add_to_rows if goal == "bias" else None
        run = replay_steps(track, settings, add_bias=add_bias, shift=shift)
        if goal == "sign":
            cured = self._evidence(track.positions, run.steps).follows
        elif goal == "lasting":
            cured = run.steps.mean * np.sign(mean) > 0
        else:
            cured = _is_rid_of(run.bias)
        return cured, run.steps.size, run.steps.peak

    def _tracks_of(self, positions: Ints) -> list[Track]:
        """Most of a track's columns take longer to pick out than all of them to replay."""
        chosen = ((track, np.isin(track.positions, positions)) for track in self.tracks)
        return [t if at.mean() > _MOST else t.select(at) for t, at in chosen if at.any()]

    def _evidence(self, at: Ints, steps: Series) -> Evidence:
        mean = Interval.of_columns(self.findings, "mean", at)
        gain = ratio(steps.size, self.findings["momentum_size"][at], 0)
        return Evidence.of(mean, interval(steps, self.miss_rate), gain)


def _is_rid_of(bias: Tally) -> Bools:
    """Too small to be flagged, and bounded below the threshold if the log gives any bound."""
    found = bias.judge(0.0)
    is_bounded = (found["bias_high"] < THRESHOLD) | np.isinf(found["bias_high"])
    return np.asarray((found["bias"] < FLAGGED_FROM) & is_bounded)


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
