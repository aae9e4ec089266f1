"""The stepper's inner loop: some steps of a window, for the lanes of one tile.

A square root followed by a division is a longer chain than a CPU can overlap with the next lanes'
work. So where a rule returns a fraction, a pass over lanes leaves each division pending, and does
one that an earlier pass left. If nothing reads x, that is the same lane's from the step before.
Otherwise the two halves of the tile take turns.
"""

from collections.abc import Callable

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import fma
from adamphase.jit import borrowing
from adamphase.optimizers.arithmetic import clamp, norm, quotient, series_quotient
from adamphase.optimizers.rule import Rule, Step
from adamphase.problems.compiling import inlined
from adamphase.problems.source import WIDTH, Draws, Source, Window
from adamphase.problems.tuples import promise_no_overlap, read, write
from adamphase.trajectories.stepper.layout import POWER1, POWER2, Layout, X

_VECTOR, _HALF = 4, WIDTH // 2


@borrowing
def _begin_row(
    draws: Draws, rates: Floats, done: int, rows: range, row: int
) -> tuple[float, float, float, float, int]:
    """t and its rate, the rate and the weight of a move left pending, and where the draws start."""
    here, before = np.uint64(row), np.uint64(max(row - 1, 0))
    t, weight = float(done + row + 1), 1.0 * (row > rows.start)
    return t, rates[here], rates[before], weight, draws.starts[here]


def make_steps(rule: Rule, source: Source, projects: bool) -> Callable[..., None]:
    layout = Layout.of(rule, source)
    update, gradient, is_fraction = inlined(rule.update), source.gradient, rule.is_fraction
    x_rows, lr_and_betas, hyper_rows, parameter_rows = map(
        layout.offsets, ("x", "lr_and_betas", "hyperparameters", "parameters")
    )
    pending = layout.offsets("pending_move")[:: len(x_rows)]
    memory_rows = tuple(layout.offsets(name)[0] for name in rule.memory)
    x_sum, lr_row, dimension = layout.offsets("x_sum")[0], lr_and_betas[0], len(x_rows)
    lags_a_step = is_fraction and not source.depends_on_x
    takes_turns = is_fraction and source.depends_on_x
    divide = series_quotient if lags_a_step else quotient
    decays_x, sums_x = rule.decays_x, projects or "weight_decay" in rule.hyperparameters
    decay_row = hyper_rows[list(rule.hyperparameters).index("weight_decay")] if decays_x else 0

    @borrowing
    def move(tile: Floats, lane: int, place: int, u: float, size: float, weight: float) -> None:
        if decays_x:
            u = fma(weight * tile[decay_row + lane], tile[X + place], u)
        x = fma(-size, u, tile[X + place])
        if projects:
            x = clamp(x, 1.0)
        if sums_x:
            tile[x_sum + place] = fma(weight, x, tile[x_sum + place])
        tile[X + place] = x

    @borrowing
    def catch_up(tile: Floats, lane: int, rate: float, weight: float) -> None:
        """Make a lane's pending move. The first of a call is empty, and has the weight 0."""
        for axis in range(dimension):
            place = lane + axis * WIDTH
            above, below = read(tile, place, pending)
            move(tile, lane, place, divide(above, below), tile[lr_row + lane] * rate, weight)

    @borrowing
    def finish(tile: Floats, lanes: range, rate: float) -> None:
        for lane in lanes:
            catch_up(tile, lane, rate, 1.0)
            for axis in range(dimension):
                write(tile, lane + axis * WIDTH, pending, (0.0, 0.0))

    @borrowing
    def step_lane(
        tile: Floats, lane: int, draw: float, t: float, rate: float, corrects: bool, defers: bool
    ) -> None:
        lr, beta1, beta2 = read(tile, lane, lr_and_betas)
        c1 = c2 = 1.0
        if corrects:
            tile[POWER1 + lane] *= beta1
            tile[POWER2 + lane] *= beta2
            c1, c2 = 1.0 - tile[POWER1 + lane], 1.0 - tile[POWER2 + lane]
        x, hyper = read(tile, lane, x_rows), read(tile, lane, hyper_rows)
        g = gradient(x, draw, read(tile, lane, parameter_rows))
        length = norm(g)
        for axis in range(dimension):
            place, step = lane + axis * WIDTH, Step(t, c1, c2, x[axis], length)
            u, memory = update(g[axis], read(tile, place, memory_rows), hyper, step)
            write(tile, place, memory_rows, memory)
            if is_fraction:
                if defers:
                    write(tile, place, pending, u)
                else:
                    move(tile, lane, place, divide(u[0], u[1]), lr * rate, 1.0)
            else:
                move(tile, lane, place, u, lr * rate, 1.0)

    @borrowing
    def one_step(
        tile: Floats, draws: Draws, rates: Floats, done: int, rows: range, width: int
    ) -> None:
        """With no next step to overlap, nothing is left pending."""
        promise_no_overlap()
        t, rate, _, _, start = _begin_row(draws, rates, done, rows, rows.start)
        for lane in range(width):
            step_lane(tile, lane, draws.values[np.uint64(start + lane)], t, rate, False, False)

    @borrowing
    def in_order(
        tile: Floats,
        draws: Draws,
        rates: Floats,
        done: int,
        rows: range,
        width: int,
        corrects: bool,
    ) -> None:
        promise_no_overlap()
        for row in rows:
            t, rate, earlier_rate, weight, start = _begin_row(draws, rates, done, rows, row)
            for lane in range(width):
                above, below = read(tile, lane, pending)
                draw = draws.values[np.uint64(start + lane)]
                step_lane(tile, lane, draw, t, rate, corrects, lags_a_step)
                if lags_a_step:
                    size = tile[lr_row + lane] * earlier_rate
                    move(tile, lane, lane, divide(above, below), size, weight)
        if lags_a_step:
            finish(tile, range(width), rates[np.uint64(rows.stop - 1)])

    @borrowing
    def in_turns(tile: Floats, draws: Draws, rates: Floats, done: int, rows: range) -> None:
        promise_no_overlap()
        for row in rows:
            t, rate, earlier_rate, weight, start = _begin_row(draws, rates, done, rows, row)
            for lane in range(_HALF):
                step_lane(tile, lane, draws.values[np.uint64(start + lane)], t, rate, False, True)
                catch_up(tile, lane + _HALF, earlier_rate, weight)
            for lane in range(_HALF, WIDTH):
                step_lane(tile, lane, draws.values[np.uint64(start + lane)], t, rate, False, True)
                catch_up(tile, lane - _HALF, rate, 1.0)
        finish(tile, range(_HALF, WIDTH), rates[np.uint64(rows.stop - 1)])

    @borrowing
    def steps(
        tile: Floats, draws: Draws, rates: Floats, window: Window, rows: range, corrects: bool
    ) -> None:
        """All branches give the same bits. Each compiles to a loop fitted to its constants."""
        done, width = window.done, -(-window.lanes // _VECTOR) * _VECTOR
        if corrects:
            in_order(tile, draws, rates, done, rows, width, True)
        elif len(rows) == 1:
            one_step(tile, draws, rates, done, rows, 1 if window.lanes == 1 else width)
        elif window.lanes == 1:
            in_order(tile, draws, rates, done, rows, 1, False)
        elif takes_turns and width > _HALF:
            in_turns(tile, draws, rates, done, rows)
        elif not takes_turns and width == WIDTH:
            in_order(tile, draws, rates, done, rows, WIDTH, False)
        else:
            in_order(tile, draws, rates, done, rows, width, False)

    return steps
