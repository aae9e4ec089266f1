"""The stepper: one compiled loop for each pair of an update rule and a source of gradients."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from adamphase.arrays import Floats, Ints
from adamphase.jit import borrowing, kernel
from adamphase.optimizers.presets import Preset
from adamphase.problems.source import CHUNK, GIVEN, WIDTH, Draws, Source, Window
from adamphase.trajectories.stepper.layout import (
    DIVERGED_AT,
    Layout,
    X,
    copy,
    flush,
    is_settled,
    mark_overflows,
)
from adamphase.trajectories.stepper.steps import make_steps
from adamphase.trajectories.stepper.tiles import align_stack


class Course(NamedTuple):
    """What all lanes of a call have in common."""

    done: int
    until: int
    lanes: int
    epoch: int
    decays: bool


class Scratch(NamedTuple):
    draws: Draws
    rates: Floats
    """The factor on lr for each step of the window."""
    saved: Floats
    """The tile's state before the window."""


@borrowing
def _fill_rates(rates: Floats, done: int, epoch: int) -> None:
    """1/sqrt(k) for the steps after `done`, where k counts epochs from 1."""
    if epoch == 1:
        for row in range(CHUNK):
            rates[row] = 1.0 / math.sqrt(float(done + 1) + np.int32(row))
    else:
        k, left = done // epoch + 1, epoch - done % epoch
        rate = 1.0 / math.sqrt(k)
        for row in range(CHUNK):
            if not left:
                k, left = k + 1, epoch
                rate = 1.0 / math.sqrt(k)
            rates[row], left = rate, left - 1


def _interpreted_seconds(tiles: Floats, _: Floats, __: Any, course: Course, *___: Any) -> float:
    return 1e-5 * (course.until - course.done) * (course.lanes + 3) + 1e-3 * len(tiles)


def make_stepper(
    optimizer: Preset, source: Source, projects: bool, key: str
) -> Callable[..., None]:
    """The kernel for this pair. `key` names all in the other arguments that shapes its code."""
    rule = optimizer.rule()
    # Python's arithmetic on a user's code, and on the words of random streams, is not numba's.
    seconds = _interpreted_seconds if source.code == GIVEN and not optimizer.user_code else None
    steps, fill, corrects_bias = make_steps(rule, source, projects), source.fill, rule.corrects_bias
    dimension, state_end = len(source.start), Layout.of(rule, source).state_height * WIDTH

    def advance(
        tiles: Floats,
        cursors: Floats,
        inputs: Any,
        course: Course,
        marks: Ints,
        recorded: Floats,
        scratch: Scratch,
    ) -> None:
        align_stack()
        draws, rates, saved = scratch
        for index in range(len(tiles)):
            tile, first = tiles[index], index * WIDTH
            lanes = running = min(WIDTH, course.lanes - first)
            for lane in range(lanes):
                running -= tile[DIVERGED_AT + lane] != 0.0
            done, mark = course.done, 0
            while running and done < course.until:
                # Windows end at multiples of CHUNK, so a resumed run flushes at the same steps.
                count = min(CHUNK - done % CHUNK, course.until - done)
                window = Window(done, count, first, lanes)
                fill(draws, window, cursors, inputs)
                if course.decays:
                    _fill_rates(rates, done, course.epoch)
                corrects = corrects_bias and not is_settled(tile, lanes)
                copy(tile, saved, state_end)
                row, first_mark, singly = 0, mark, False
                while row < count:
                    rows = range(row, row + 1 if singly else min(count, marks[mark] - done))
                    steps(tile, draws, rates, window, rows, corrects)
                    row = rows.stop
                    if done + row == marks[mark]:
                        for axis in range(dimension):
                            for lane in range(lanes):
                                x = tile[X + axis * WIDTH + lane]
                                recorded[mark, axis, np.uint64(first + lane)] = x
                        mark += 1
                    if singly or row == count:
                        overflows = mark_overflows(tile, state_end, lanes, done + row)
                        if overflows and not singly:  # go through it again, to find the step
                            copy(saved, tile, state_end)
                            row, mark, singly = 0, first_mark, True
                        else:
                            running -= overflows
                done += count
                if done % CHUNK == 0:
                    flush(tile, state_end)

    return kernel(f"the steps of {optimizer.name}", key=key, seconds=seconds)(advance)
