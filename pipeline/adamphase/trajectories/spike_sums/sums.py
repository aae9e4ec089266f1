"""Runs on the spike family whose cost follows the spikes, not the steps.

Between two spikes the averages m and v are known in closed form, also at fractional steps. So the
rule's own update, taken at the nodes of a Gauss rule, sums a whole panel of steps.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Floats, Ints
from adamphase.elementary import fma
from adamphase.jit import borrowing, jitable, kernel
from adamphase.optimizers.arithmetic import average, quotient
from adamphase.optimizers.presets import Preset
from adamphase.optimizers.rule import Rule, Step, Values
from adamphase.problems.spike import gap_scale, quiet_steps, spike_probability, spike_stream
from adamphase.problems.tuples import read, write
from adamphase.trajectories.spike_sums.lattice_gauss import NODES, gauss_table
from adamphase.trajectories.spike_sums.panels import (
    LENGTH,
    NODE,
    TOTAL,
    WEIGHT,
    Relaxation,
    averages_at,
    begin_run,
    empty_panels,
    is_at_rest,
    next_panel,
    take_totals,
)

_STATE = ("step", "x", "drawn", "due", "v_max", "m", "v", "c1", "c2")
_CONSTANTS = ("lr", "beta1", "beta2", "lam", "C", "delta", "replicate")
_STATE_PLACES, _CONSTANT_PLACES = tuple(range(len(_STATE))), tuple(range(len(_CONSTANTS)))
_NO_MEMORY = (0.0, 0.0, 0.0)

_kernels: dict[str, Callable[..., None]] = {}


class SpikeSums:
    """Like `Lanes` on a `spike_source`, with the same spikes, for a rule that `has_spike_sums`.

    `values` holds lam, C, delta, replicate and hyperparameters: one for all runs, or one for each.
    Within the parameters' limits, these rules cannot overflow.
    """

    state_size = len(_STATE)

    def __init__(
        self, optimizer: Preset, seed: int, values: Mapping[str, ArrayLike], schedule: str
    ) -> None:
        rule = optimizer.rule()
        given = {"beta1": 0.0, "beta2": 0.0, "lam": 1.0, **optimizer.defaults, **values}
        columns = [given[name] for name in (*_CONSTANTS, *rule.hyperparameters)]
        self._constants = np.column_stack(np.broadcast_arrays(*columns)).astype(np.float64, "C")
        start = [rule.memory.get(name, 0.0) for name in _STATE]
        self._states = np.tile(start, (len(self._constants), 1))
        self._seed, self._decays = np.uint64(seed), schedule == "sqrt"
        key = repr(optimizer.identity)
        if key not in _kernels:
            _kernels[key] = _make_kernel(rule, key)
        self._kernel = _kernels[key]

    def advance(self, until: int, record_at: ArrayLike = ()) -> Floats:
        """Go on to step `until`, and return x at the rising steps `record_at`, as `Lanes` does."""
        marks = np.append(np.asarray(record_at, np.float64), float(until))
        recorded = np.empty((len(self._states), len(marks)))
        scratch = gauss_table(), empty_panels()
        self._kernel(
            self._states, self._constants, self._seed, self._decays, marks, recorded, scratch
        )
        return recorded.T[:-1, :, None]

    @property
    def diverged_at(self) -> Ints:
        return np.zeros(len(self._states), np.int64)

    def __getitem__(self, name: str) -> Floats:
        return self._states[:, [_STATE.index(name)]]

    def save(self) -> Floats:
        return self._states.copy()

    def restore(self, state: Floats) -> None:
        self._states[:] = state


def _make_kernel(rule: Rule, key: str) -> Callable[..., None]:
    update, size, is_fraction = jitable(rule.update), len(rule.memory), rule.is_fraction
    hyper_places = tuple(range(len(_CONSTANTS), len(_CONSTANTS) + len(rule.hyperparameters)))

    @jitable
    def step(
        g: float, averages: Values, peak: float, run: Relaxation, hyper: Values
    ) -> tuple[float, Values, float]:
        """One step of the rule. v is monotone between spikes, so its peak need not be fresh."""
        m, v, c1, c2 = averages
        c1, c2 = average(c1, 1.0, run.beta1), average(c2, 1.0, run.beta2)
        u, memory = update(g, (m, v, peak)[:size], hyper, Step(0.0, c1, c2, 0.0, abs(g)))
        m, v, peak = (memory + _NO_MEMORY)[:3]
        return quotient(u[0], u[1]) if is_fraction else u, (m, v, c1, c2), peak

    @borrowing
    def add_panel(
        panel: Floats, start: Values, peak: float, run: Relaxation, hyper: Values, first: float
    ) -> None:
        """`first` is the number of the panel's first step if step sizes decay, and else 0."""
        for j in range(NODES):
            u = step(-run.lam, averages_at(panel, j, run.lam, start), peak, run, hyper)[0]
            if first:
                u /= math.sqrt(first + panel[NODE + j])
            panel[TOTAL + j] = fma(panel[WEIGHT + j], u, panel[TOTAL + j])

    @borrowing
    def cross(
        scratch: tuple[Floats, Floats],
        averages: Values,
        peak: float,
        run: Relaxation,
        hyper: Values,
        t: float,
        last: float,
        decays: bool,
    ) -> tuple[float, Values]:
        """Take the quiet steps after t up to `last`. Return what the panels' totals do not hold."""
        table, panels = scratch
        while t < last:
            if not decays and is_at_rest(run, averages):  # from here on all steps are alike
                rest = (-run.lam, run.lam * run.lam, 1.0, 1.0)
                return (last - t) * step(-run.lam, rest, peak, run, hyper)[0], rest
            panel = panels[next_panel(panels, table, run, averages, t, last - t) :]
            if decays:  # a loop of its own spares constant steps the root
                add_panel(panel, averages, peak, run, hyper, t + 1.0)
            else:
                add_panel(panel, averages, peak, run, hyper, 0.0)
            t, averages = t + panel[LENGTH], averages_at(panel, NODES, run.lam, averages)
        return 0.0, averages

    def advance(
        states: Floats,
        constants: Floats,
        seed: int,
        decays: bool,
        marks: Floats,
        recorded: Floats,
        scratch: tuple[Floats, Floats],
    ) -> None:
        panels = scratch[1]
        for row in range(len(states)):
            lr, beta1, beta2, lam, C, delta, replicate = read(constants[row], 0, _CONSTANT_PLACES)
            run, hyper = begin_run(panels, lam, beta1, beta2), read(constants[row], 0, hyper_places)
            stream = spike_stream(seed, C, delta, int(replicate))
            scale = gap_scale(spike_probability(C, delta))
            t, x, drawn, due, peak, m, v, c1, c2 = read(states[row], 0, _STATE_PLACES)
            averages: Values = (m, v, c1, c2)
            if not drawn:
                drawn, due = 1.0, quiet_steps(stream, 0, scale) + 1.0

            for mark in range(len(marks)):
                total = 0.0
                while t < marks[mark]:
                    stop, g = marks[mark], -lam
                    if due <= stop:
                        stop, g = due, lam * C
                        drawn, due = drawn + 1.0, due + quiet_steps(stream, int(drawn), scale) + 1.0
                    u, averages = cross(scratch, averages, peak, run, hyper, t, stop - 1.0, decays)
                    total += u
                    u, averages, peak = step(g, averages, peak, run, hyper)
                    t, total = stop, total + (u / math.sqrt(stop) if decays else u)
                recorded[row, mark] = x = fma(-lr, total + take_totals(panels), x)
            m, v, c1, c2 = averages
            write(states[row], 0, _STATE_PLACES, (t, x, drawn, due, peak, m, v, c1, c2))

    return kernel("the sums from spike to spike", key=key)(advance)
