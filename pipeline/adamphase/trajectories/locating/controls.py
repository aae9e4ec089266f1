"""Control variates: sums over a run's gradients, whose true mean is 0 whatever the rule does.

Let d be the cut gradient less its mean, z a moving average of the earlier d with about unit spread,
and s = z / (1 + |z|). z stands for the rule's memory. The controls are:

- the sum of d: how many large gradients the run met;
- the changes of z and s over the run, which is stationary: what the memory carries in and out;
- the sums of d s, d s^2, d s^3 and d s^4: when the large gradients came. These need a d that the
  past cannot foretell. So in bursts, d loses the part that it keeps from the step before.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.elementary import fma
from adamphase.jit import borrowing
from adamphase.optimizers.arithmetic import clamp
from adamphase.problems.distributions import Continuous, Markov
from adamphase.problems.distributions.continuous import panels_of
from adamphase.problems.drawing.fill import fill
from adamphase.problems.gradients import Gradients
from adamphase.problems.source import CHUNK, WIDTH, Draws, Source, Window
from adamphase.problems.tuples import promise_no_overlap, read, write
from adamphase.trajectories.evidence.traits import MEMORIES_TO_FORGET
from adamphase.trajectories.mean_gradient import mean_gradient
from adamphase.trajectories.stepper.tiles import aligned_zeros

CONTROLS = 7
_KNOWN_ON_ANY_LAW = 3
_RAREST_UNCUT = 1e-4
_MOST_BEYOND = 0.01
"""Of the variance, in rare values that stay uncut. Its root bounds their bias, in plain errors."""
_STRIDES_A_MEMORY = 128


class Recipe(NamedTuple):
    """How to form the controls at one point. Gradients are those after lam."""

    cut: float
    mean: float
    """Of the cut gradients."""
    scale: float
    """It multiplies d."""
    kept: float
    """The chance that a burst goes on."""
    decay: float
    """Of z, in a stride."""
    stride: float
    """z moves once in so many steps, which saves time where the memory is long."""
    known: float
    """How many of the controls truly have the mean 0 on this law."""


def recipe_for(
    gradients: Gradients, lam: float, forgetting: float, burn_in: int, rarest: float
) -> Recipe:
    """`forgetting` is the rule's, in a step. z must also forget its start within the burn-in.

    `rarest` is the least chance of a gradient that any sample of runs meets many times.
    """
    if isinstance(gradients.distribution, Continuous):  # its tail would swamp a regression
        rarest = max(rarest, _RAREST_UNCUT, 1 / burn_in)
    cut, spread, has_mean = _cut_and_spread(gradients, rarest)
    mean = mean_gradient(replace(gradients, clip=cut if cut < math.inf else 0))
    if not (has_mean and math.isfinite(mean)):
        return Recipe(0.0, 0.0, 0.0, 0.0, 0.0, CHUNK, 0)
    # A chain's state, or a burst's value under noise, is not told by the last gradient alone.
    is_hidden = isinstance(gradients.distribution, Markov) or (
        gradients.burst > 1 and gradients.noise > 0
    )
    # A probed rate is rounded, since systems differ in its last bits.
    forgetting = max(float(f"{forgetting or 1:.4g}"), MEMORIES_TO_FORGET / burn_in)
    stride = min(2 ** max(math.frexp(1 / (forgetting * _STRIDES_A_MEMORY))[1] - 1, 0), CHUNK)
    kept, decay = 1 - 1 / gradients.burst, 1 - stride * forgetting
    echo = kept * (1 - forgetting)
    spread *= lam * math.sqrt(stride * (1 + echo) / (1 - echo) / (1 - decay * decay))
    kept, known = (0.0, _KNOWN_ON_ANY_LAW) if is_hidden else (kept, CONTROLS)
    return Recipe(lam * cut, lam * mean, 1 / (spread or 1), kept, decay, stride, known)


def _cut_and_spread(gradients: Gradients, rarest: float) -> tuple[float, float, bool]:
    """Where to cut, about the deviation of what is left, and whether its mean is of any use.

    Rare large values are cut. Runs that lack them would seem to have been unlucky, and the fit
    would make up for that at the rate of the usual values, which no adaptive rule keeps to.
    """
    law = gradients.batched or gradients.distribution
    draws = 1.0 if gradients.batched else gradients.batch
    if isinstance(law, Continuous):
        values, masses = (each.ravel() for each in panels_of(law)[:2])
    else:
        values, masses = law.values, law.probabilities
    sizes = np.abs(values)
    falling = np.argsort(sizes, kind="stable")[::-1]
    place = np.searchsorted(masses[falling].cumsum(), min(rarest / draws, 0.5))
    reach = float(sizes[falling[place]]) + 4 * gradients.noise
    edge, cut = math.ldexp(1.0, math.frexp(reach)[1]), gradients.clip or math.inf
    if draws == 1 and edge < sizes[falling[0]]:
        cut = min(cut, edge)
    inner = values.clip(-min(edge, cut), min(edge, cut))
    away, beyond = inner - (masses * inner).sum(), values - inner
    variance = float((masses * away * away).sum())
    # The mean of a cut batch is known only if the batch can be listed.
    has_mean = draws == 1 or (masses * beyond * beyond).sum() <= _MOST_BEYOND * variance
    spread = math.sqrt(variance / draws + gradients.noise * gradients.noise)
    return cut, min(spread, cut), bool(has_mean and reach > 0)


_ROWS = range(0, 14 * WIDTH, WIDTH)
_GIVEN, _STRIDE, _TOTAL = tuple(_ROWS[:5]), _ROWS[5], _ROWS[6]
_STATE, _SUMS = tuple(_ROWS[7:9]), tuple(_ROWS[9:])
"""Offsets in a tile, which starts with the fields of the Recipe. The state is the last d, and z."""


class Tally:
    """The controls of some blocks of WIDTH runs, summed as their gradients are drawn."""

    def __init__(self, recipes: Columns) -> None:
        count = len(recipes["cut"])
        self._tiles = aligned_zeros(count * _ROWS.stop).reshape(count, -1)
        self._rows = self._tiles.reshape(count, -1, WIDTH)
        for row, name in enumerate(Recipe._fields[:-1]):
            self._rows[:, row] = recipes[name][:, None]

    def watching(self, source: Source) -> Source:
        return replace(source, code="tallied", fill=_tallying, inputs=(source.inputs, self._tiles))

    def so_far(self) -> Floats:
        """By block, control and run. Those of a stretch are the difference of two of these."""
        z, sums = self._rows[:, _STATE[1] // WIDTH, None], self._rows[:, _SUMS[0] // WIDTH :]
        return np.concatenate([sums[:, :1], z, z / (1 + np.abs(z)), sums[:, 1:]], axis=1)


@borrowing
def _add_up(values: Floats, steps: int, tile: Floats, stride: int) -> None:
    promise_no_overlap()
    for first in range(0, steps, stride):
        last = min(first + stride, steps) - 1
        for row in range(first, last):
            for lane in range(WIDTH):
                tile[_TOTAL + lane] += clamp(values[np.uint64(row * WIDTH + lane)], tile[lane])
        for lane in range(WIDTH):
            cut, mean, scale, kept, decay = read(tile, lane, _GIVEN)
            before, z = read(tile, lane, _STATE)
            latest = (clamp(values[np.uint64(last * WIDTH + lane)], cut) - mean) * scale
            d = fma(fma(float(first - last), mean, tile[_TOTAL + lane]), scale, latest)
            news, s = fma(kept, latest - before - d, d), z / (1.0 + abs(z))
            once, square = news * s, s * s
            twice, sums = news * square, read(tile, lane, _SUMS)
            higher = fma(once, square, sums[3]), fma(twice, square, sums[4])
            write(tile, lane, _SUMS, (sums[0] + news, sums[1] + once, sums[2] + twice, *higher))
            write(tile, lane, _STATE, (latest, fma(decay, z, d)))
            tile[_TOTAL + lane] = 0.0


@borrowing
def _tallying(draws: Draws, window: Window, cursors: Floats, inputs: Any) -> None:
    drawn, tiles = inputs
    fill(draws, window, cursors, drawn)
    tile = tiles[window.first // WIDTH]
    _add_up(draws.values, window.steps, tile, int(tile[_STRIDE]))
