"""Runs of one optimizer side by side, each with its own hyperparameters and gradients."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Floats, Ints
from adamphase.errors import InputError
from adamphase.optimizers.checks import check_rule
from adamphase.optimizers.presets import Preset
from adamphase.problems.compiling import short_compile_errors
from adamphase.problems.source import CHUNK, WIDTH, Draws, Source
from adamphase.trajectories.stepper.layout import Layout
from adamphase.trajectories.stepper.tiles import aligned_zeros, from_tiles, to_tiles
from adamphase.trajectories.stepper.windows import Course, Scratch, make_stepper

_steppers: dict[str, Callable[..., None]] = {}


class Lanes:
    """The state of several runs, all at the same step. No lane's bits depend on the others.

    `hyperparameters` holds one value for all lanes or one for each. Those left out take the
    preset's defaults, and other names are ignored. With `schedule="sqrt"` the step size is
    lr/sqrt(k) in epoch k. With `project`, x starts and stays in [-1, 1]. Then, and for a rule with
    `weight_decay`, "x_sum" adds x up.
    """

    def __init__(
        self,
        optimizer: Preset,
        source: Source,
        hyperparameters: Mapping[str, ArrayLike],
        schedule: str = "constant",
        project: bool = False,
    ) -> None:
        check_rule(optimizer)
        rule = optimizer.rule()
        if project:
            source = replace(source, start=source.start.clip(-1, 1))
        self.source, self.step = source, 0
        self._decays = schedule == "sqrt"
        dimension, self._count = source.start.shape
        layout = Layout.of(rule, source)
        self._rows, self._height = layout.rows, layout.state_height

        values: dict[str, ArrayLike] = {"beta1": 0.0, "beta2": 0.0, **rule.hyperparameters}
        for name, default in optimizer.defaults.items():
            values[name] = hyperparameters.get(name, default)
        rows = np.zeros((layout.height, self._count))
        rows[self._rows["x"]], rows[self._rows["parameters"]] = source.start, source.parameters
        for name, value in {"powers": float(rule.corrects_bias), **rule.memory}.items():
            rows[self._rows[name]] = value
        constants = ("lr", "beta1", "beta2", *rule.hyperparameters)
        for row, name in enumerate(constants, self._rows["lr_and_betas"].start):
            rows[row] = values[name]
        self._tiles = to_tiles(rows)
        self._cursors = np.zeros((self._count, source.cursor_size))
        draws = Draws(aligned_zeros((CHUNK + 1) * WIDTH), np.arange(CHUNK) * WIDTH)
        self._scratch = Scratch(draws, np.ones(CHUNK), aligned_zeros(self._height * WIDTH))

        key = repr((optimizer.identity, source.code, dimension, bool(project)))
        if key not in _steppers:
            _steppers[key] = make_stepper(optimizer, source, bool(project), key)
        self._stepper = _steppers[key]

    def advance(self, until: int, record_at: ArrayLike = ()) -> Floats:
        """Take the steps up to `until`, and return x after each of the steps in `record_at`.

        The result is indexed by record, lane and coordinate. From its overflow on, a lane is NaN.
        """
        marks = np.append(np.asarray(record_at, np.int64), until + 1)
        if marks[0] <= self.step or (marks[1:] <= marks[:-1]).any():
            raise InputError(f"record_at must rise from {self.step + 1} to at most {until}.")
        recorded = np.empty((len(marks) - 1, *self.source.start.shape))
        course = Course(self.step, int(until), self._count, self.source.epoch, self._decays)
        lanes = self._tiles, self._cursors, self.source.inputs
        with short_compile_errors():
            self._stepper(*lanes, course, marks, recorded, self._scratch)
        self.step = int(until)
        x, diverged_at = recorded.swapaxes(1, 2), self.diverged_at
        if diverged_at.any():
            x[(diverged_at > 0) & (marks[:-1, None] >= diverged_at)] = np.nan
        return x

    @property
    def diverged_at(self) -> Ints:
        """For each lane, the step at which x or the rule's memory overflowed, or 0."""
        return (
            from_tiles(self._tiles, self._rows["diverged_at"], self._count).ravel().astype(np.int64)
        )

    def __getitem__(self, name: str) -> Floats:
        """One of x, x_sum and the rule's memory, by lane and coordinate. NaN if diverged."""
        values = from_tiles(self._tiles, self._rows[name], self._count).T
        values[self.diverged_at > 0] = np.nan
        return values

    def __setitem__(self, name: str, values: Floats) -> None:
        self._set_rows(self._rows[name], values.T)

    def save(self) -> Floats:
        """A row of `state_size` numbers for each lane, from which `restore` continues."""
        rows = from_tiles(self._tiles, slice(self._height), self._count)
        state = np.column_stack([np.full(self._count, float(self.step)), rows.T, self._cursors])
        state[self.diverged_at > 0, 2:] = 0.0  # what follows an overflow depends on the neighbours
        return state

    def restore(self, state: Floats) -> None:
        """Continue from saved rows, which must all be at the same step."""
        if (state[:, 0] != state[0, 0]).any():
            raise ValueError("Lanes that run together must be at the same step.")
        self.step = int(state[0, 0])
        self._set_rows(slice(self._height), state[:, 1 : 1 + self._height].T)
        self._cursors[:] = state[:, 1 + self._height :]

    @property
    def state_size(self) -> int:
        return 1 + self._height + self.source.cursor_size

    def _set_rows(self, rows: slice, values: Floats) -> None:
        shape = len(self._tiles), -1, WIDTH
        self._tiles.reshape(shape)[:, rows] = to_tiles(values).reshape(shape)
