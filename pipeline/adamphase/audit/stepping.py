"""An optimizer's rule run on a log, in the type of its state.

`replay` gives only x. A check needs each step by itself, since differences of x lose the small
steps after a large one, and it needs sums of the momentum and the denominator as well.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from adamphase.arrays import Floats, Ints
from adamphase.audit.settings import Settings
from adamphase.elementary import fma
from adamphase.jit import borrowing, jitable, kernel
from adamphase.optimizers.checks import check_rule
from adamphase.optimizers.presets import Preset
from adamphase.optimizers.rounding import BITS, NarrowStep, rounded
from adamphase.optimizers.rule import Rule, Step
from adamphase.problems.compiling import inlined, short_compile_errors
from adamphase.problems.source import WIDTH
from adamphase.problems.tuples import add, promise_no_overlap, read, write
from adamphase.trajectories.stepper.tiles import to_tiles

_SUMS = 6
_SUM_ROWS = tuple(row * WIDTH for row in range(_SUMS))
_MOMENTUM, _MEMORY = _SUMS * WIDTH, (_SUMS + 1) * WIDTH
_NEGLIGIBLE_POWER = 2.0**-55  # 1 less this rounds to 1
_SMALLEST_NORMAL = float(np.finfo(np.float64).tiny)

_kernels: dict[str, Callable[..., tuple[float, float]]] = {}


class _Constants(NamedTuple):
    beta1: float
    beta2: float
    lam: float
    inverse_of_zero: float


class Stepping:
    """Runs from the optimizer's initial state, one for each column."""

    def __init__(self, settings: Settings, columns: int) -> None:
        check_rule(settings.preset)
        rule, bits = settings.preset.rule(), BITS[settings.dtype]
        key = repr((settings.preset.identity, bits))
        if key not in _kernels:
            _kernels[key] = _make_kernel(settings.preset, bits, key)
        self._kernel, self._columns = _kernels[key], columns
        start = [0.0] * (_SUMS + 1) + list(rule.memory.values())
        self._tiles = to_tiles(np.repeat(np.array(start)[:, None], columns, axis=1))
        values = {**rule.hyperparameters, **dict(settings.hyperparameters)}
        # With eps = 0 a denominator of 0 is no step. An eps that the type loses makes it a crash.
        with np.errstate(all="ignore"):
            is_eps_lost = settings.eps > 0 and rounded(settings.eps, bits) == 0
        inverse_of_zero = math.nan if is_eps_lost else 0.0
        values |= {"eps": 0.0} if is_eps_lost else {}
        self._hyper = tuple(float(values[name]) for name in rule.hyperparameters)
        self._constants = _Constants(settings.beta1, settings.beta2, settings.lam, inverse_of_zero)
        self._done, self._powers = 0, (1.0, 1.0)

    def feed(self, chunk: Floats, ends: Ints) -> Floats:
        """Turn these gradients into their steps u, in place.

        Returns the sums of m, w, m w, |g|, sign(g) and |m| over each block that ends after one of
        the row counts `ends`, indexed by quantity, block and column. m is the gradients' average
        by beta1, and w is 1/denominator, both for the gradients before `lam`.
        """
        sums = np.empty((_SUMS, len(ends), self._columns))
        clock = self._done, *self._powers
        with short_compile_errors():
            self._powers = self._kernel(
                self._tiles, chunk, ends, sums, self._hyper, self._constants, clock
            )
        self._done += len(chunk)
        return sums


def has_denominator(rule: Rule) -> bool:
    """Whether its step is a momentum of the gradients over a denominator."""
    return rule.is_fraction or "peak" in rule.memory


@jitable
def _plain_step(t: float, c1: float, c2: float, size: float, bits: int) -> Step:
    return Step(t, c1, c2, 0.0, size)


@jitable
def _narrow_step(t: float, c1: float, c2: float, size: float, bits: int) -> Any:
    return NarrowStep(t, c1, c2, 0.0, size, float(bits))


def _make_kernel(optimizer: Preset, bits: int, key: str) -> Callable[..., tuple[float, float]]:
    rule, make_step = optimizer.rule(), _plain_step if optimizer.user_code else _narrow_step
    update, is_fraction, corrects = inlined(rule.update), rule.is_fraction, rule.corrects_bias
    rows = {name: _MEMORY + row * WIDTH for row, name in enumerate(rule.memory)}
    memory_rows = tuple(rows.values())
    narrow_rows = tuple(row for name, row in rows.items() if name not in rule.scalars)
    has_narrow_rows, peak_row = bool(narrow_rows), rows.get("peak", 0)

    @borrowing
    def step_lane(
        tile: Floats,
        lane: int,
        given: float,
        hyper: tuple[float, ...],
        constants: _Constants,
        now: tuple[float, float, float, float],
    ) -> Any:
        (t, c1, c2, weight), lam = now, constants.lam
        g = rounded(lam * given, bits)
        step = make_step(t, c1, c2, abs(g), bits)
        move, memory = update(g, read(tile, lane, memory_rows), hyper, step)
        write(tile, lane, memory_rows, memory)
        if has_narrow_rows:
            for index in range(len(narrow_rows)):
                tile[narrow_rows[index] + lane] = rounded(tile[narrow_rows[index] + lane], bits)
        if is_fraction:
            inverse = constants.inverse_of_zero if move[1] == 0.0 else 1.0 / move[1]
            u, w = move[0] * inverse, lam * c1 * c2 * inverse
        else:
            u, w = move, lam / tile[peak_row + lane] if peak_row else 1.0
        m = tile[_MOMENTUM + lane] = fma(1.0 - weight, tile[_MOMENTUM + lane], weight * given)
        sign = (1.0 if given > 0.0 else 0.0) - (1.0 if given < 0.0 else 0.0)
        terms = m, w, m * w, abs(given), sign, abs(m)
        write(tile, lane, _SUM_ROWS, add(read(tile, lane, _SUM_ROWS), terms))
        return u

    @borrowing
    def take_steps(
        tile: Floats,
        chunk: Floats,
        rows: range,
        first: int,
        lanes: int,
        hyper: tuple[float, ...],
        constants: _Constants,
        clock: tuple[int, float, float],
    ) -> tuple[int, float, float]:
        promise_no_overlap()
        beta1, beta2 = constants.beta1, constants.beta2
        done, power1, power2 = clock
        for row in rows:
            done += 1
            power1 = power1 * beta1 if power1 > _NEGLIGIBLE_POWER else 0.0
            power2 = power2 * beta2 if power2 > _NEGLIGIBLE_POWER else 0.0
            c1, c2 = (1.0 - power1, 1.0 - power2) if corrects else (1.0, 1.0)
            now = float(done), c1, c2, (1.0 - beta1) / (1.0 - power1)
            for lane in range(lanes):
                at = np.uint64(row), np.uint64(first + lane)
                chunk[at] = step_lane(tile, lane, chunk[at], hyper, constants, now)
        return done, power1, power2

    def advance(
        tiles: Floats,
        chunk: Floats,
        ends: Ints,
        sums: Floats,
        hyper: tuple[float, ...],
        constants: _Constants,
        start: tuple[int, float, float],
    ) -> tuple[float, float]:
        clock = start
        for index in range(len(tiles)):
            tile, first = tiles[index], index * WIDTH
            lanes, row, clock = min(WIDTH, chunk.shape[1] - first), 0, start
            for block in range(len(ends) + 1):
                rows = range(row, ends[block] if block < len(ends) else len(chunk))
                if lanes == WIDTH:  # each branch compiles to a loop fitted to its width
                    clock = take_steps(tile, chunk, rows, first, WIDTH, hyper, constants, clock)
                elif lanes == 1:
                    clock = take_steps(tile, chunk, rows, first, 1, hyper, constants, clock)
                else:
                    clock = take_steps(tile, chunk, rows, first, lanes, hyper, constants, clock)
                row = rows.stop
                if block < len(ends):
                    _close_block(tile, sums, block, first, lanes)
        return clock[1:]

    seconds = None if optimizer.user_code else lambda _, chunk, *__: 1e-5 * chunk.size
    return kernel(f"the steps of {optimizer.name} on a log", key=key, seconds=seconds)(advance)


@borrowing
def _close_block(tile: Floats, sums: Floats, block: int, first: int, lanes: int) -> None:
    for quantity in range(_SUMS):
        for lane in range(lanes):
            sums[quantity, block, np.uint64(first + lane)] = tile[quantity * WIDTH + lane]
            tile[quantity * WIDTH + lane] = 0.0
    for lane in range(lanes):
        for place in range(_MOMENTUM + lane, len(tile), WIDTH):
            tile[place] *= abs(tile[place]) >= _SMALLEST_NORMAL  # subnormals stick, and are slow
