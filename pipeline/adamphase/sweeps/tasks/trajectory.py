"""The task kind `trajectory`: runs of an optimizer on a law of gradients, and their slopes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from adamphase.arrays import Bools, Columns, Floats, Ints
from adamphase.errors import InputError
from adamphase.looks import Looks
from adamphase.optimizers.presets import OPTIMIZER
from adamphase.parameters import LAM, PROJECT, SCHEDULE, Number
from adamphase.problems.drawing import require_drawable
from adamphase.store.columns import FLOAT, INTEGER, Schema, float_list
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.task import Records, Work, row_count, same_as_previous, take
from adamphase.sweeps.tasks.stepping import SEEDS, SteppingTask, batches, places_in_groups
from adamphase.sweeps.tasks.targets import TARGET, WIDTH, TargetTask
from adamphase.sweeps.tasks.trajectory_results import Progress, Summary
from adamphase.sweeps.tasks.with_law import LAW_SETTINGS, LawTask
from adamphase.trajectories.evidence.intervals import RISK
from adamphase.trajectories.law_runs import LawRuns
from adamphase.trajectories.runs import Runs
from adamphase.trajectories.slopes import MARKS
from adamphase.trajectories.spike_runs import SpikeRuns

STEPS = Number("steps", 2_000_000, MARKS, 1e13, whole=True)
POINTS = Number("points", 10, 0, MARKS, whole=True)

_FIRST_LOOK = 8
_LANES_TOGETHER, _LANES_A_VECTOR = 8, 4
_SECONDS_A_RECORD = 2e-6


class TrajectoryTask(TargetTask, LawTask, SteppingTask):
    """A record is one segment of one seed's run. A round adds a segment to each unfinished run.

    With a target, a cell looks at its interval after 8, 16, 32, ... seeds and at the budget, and
    stops at the first look that meets the target. The looks share the risk equally.
    """

    name = "trajectory"
    version = 1
    settings = (
        *(OPTIMIZER, *LAW_SETTINGS, SCHEDULE, STEPS, SEEDS),
        *(PROJECT, POINTS, TARGET, WIDTH, RISK),
    )
    budgets = ("seeds", "target", "width", "risk")
    part_keys = ("replicate", "segment")
    looks = Looks(most=18)  # up to the largest budget

    def __init__(self, chosen: Mapping[str, Any], seed: int) -> None:
        super().__init__(chosen, seed)
        if MARKS % (chosen["points"] or 1):
            raise InputError(
                f"points = {chosen['points']} is not allowed: it must be 0 or divide {MARKS}."
            )

    @property
    def runs(self) -> Runs:
        schedule, steps, project = (self.chosen[name] for name in ("schedule", "steps", "project"))
        kind, modifiers = SpikeRuns if self.is_plain_spike else LawRuns, tuple(sorted(self.in_use))
        return kind(self.optimizer, schedule, steps, project, self.seed, self.law, modifiers)

    @property
    def axes(self) -> tuple[Number, ...]:
        return *self.law_axes, *self.optimizer.hyperparameters, LAM

    @property
    def record_schema(self) -> Schema:
        runs = self.runs
        schema = dict.fromkeys(("x", "slope", "predicted_slope"), FLOAT) | {"diverged_at": INTEGER}
        extras = {"distance": runs.project, "rest": runs.may_rest, "denominator": runs.has_maximum}
        lists = {"path": self.chosen["points"], "state": runs.state_size}
        schema |= {name: FLOAT for name, is_kept in extras.items() if is_kept}
        return schema | {name: float_list(length) for name, length in lists.items() if length}

    @property
    def result_schema(self) -> Schema:
        return self._summary.schema

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        if self.chosen["project"]:
            return (Quantity("distance", "distance from +1", ("distance_lower", "distance_upper")),)
        slope = Quantity("slope", "slope of x", ("slope_lower", "slope_upper"), ascent=1)
        if not self.runs.may_rest:
            return (slope,)
        rest = Quantity("rest", "where x comes to rest", ("rest_lower", "rest_upper"), ascent=1)
        return (rest, slope) if self.optimizer.defaults["weight_decay"] else (slope, rest)

    def records_per_cell(self, values: Columns) -> int:
        segments = -(-self.chosen["steps"] // self.runs.shortest_segment(values))
        return int(self.chosen["seeds"] * segments)

    def validate(self, cells: Columns) -> None:
        shape = {axis.name: cells[axis.name] for axis in (*self.law_axes, LAM)}
        super().validate(shape)
        require_drawable(self.law, shape)

    def pending(self, cells: Columns, stored: Records) -> Work:
        runs = self.runs
        progress = Progress.of(runs, cells, stored)
        seeds = self._seeds(cells, progress)
        cell, parts = progress.next_segments(seeds)

        # Neighbours on the stepper share its vectors, and a vector costs the same however full.
        is_lane = ~runs.uses_sums(cells)[cell]
        follows = same_as_previous({"segment": parts["segment"], "is_lane": is_lane}) & is_lane
        lane = places_in_groups(follows)
        share = np.where(is_lane, (lane % _LANES_A_VECTOR == 0) * _LANES_A_VECTOR, 1)
        lengths, cost = runs.segment_steps(cells)[cell], share * runs.seconds_a_step(cells)[cell]
        left = runs.steps - parts["segment"] * lengths
        now = np.minimum(left, lengths)
        seconds = cost * now + _SECONDS_A_RECORD + runs.seconds_a_prediction * self._predicts(parts)
        later = (cost * (left - now)).sum() + self._seconds_to_cap(cells, seeds)[
            np.unique(cell)
        ].sum()
        return Work(cell, seconds, parts, lane % _LANES_TOGETHER > 0, float(later))

    def compute(self, cells: Columns, parts: Columns) -> Columns:
        runs, count = self.runs, row_count(cells)
        records = self.blank_records(count)
        inputs = cells | {"replicate": parts["replicate"]}
        states = parts.get("state", np.zeros((count, 0)))
        stride = MARKS // (self.chosen["points"] or 1)

        kinds = {"sums": runs.uses_sums(cells), "length": runs.segment_steps(cells)}
        for rows in batches(kinds | {"segment": parts["segment"]}, runs.most_at_once):
            results = runs.segment(take(inputs, rows), int(parts["segment"][rows[0]]), states[rows])
            results["path"] = results["path"][:, stride - 1 :: stride]
            for name in records.keys() & results.keys():
                records[name][rows] = results[name]

        if (rows := np.flatnonzero(self._predicts(parts))).size:
            records["predicted_slope"][rows] = runs.predicted_slope(take(cells, rows))
        return records

    def merge(self, cells: Columns, stored: Records) -> Columns:
        progress = Progress.of(self.runs, cells, stored)
        return self._summary.results(cells, progress.finished_runs(self._seeds(cells, progress)))

    def _predicts(self, parts: Columns) -> Bools:
        """A cell's first record carries its prediction."""
        is_first: Bools = (parts["replicate"] == 0) & (parts["segment"] == 0)
        return is_first & (not self.chosen["project"])

    def _seconds_to_cap(self, cells: Columns, seeds: Ints) -> Floats:
        """What the runs beyond `seeds` would cost each cell, if it never met its target."""
        run = self.runs.steps * self.runs.seconds_a_step(cells) + _SECONDS_A_RECORD
        seconds: Floats = (self.chosen["seeds"] - seeds) * run
        return seconds

    @property
    def _summary(self) -> Summary:
        return Summary(self.runs, self.chosen["points"], self.risk_of_a_look)

    def _seeds(self, cells: Columns, progress: Progress) -> Ints:
        """Each cell's first look that meets the target, ends the budget or still lacks runs."""
        sign, width = self.chosen["target"] == "sign", self.chosen["width"] or np.inf

        def goes_on(seeds: Ints, is_open: Bools) -> Bools:
            if (marks := is_open & progress.has_finished(seeds)).any():
                finished = progress.finished_runs(np.where(marks, seeds, 0))
                marks[marks] = ~self._summary.stops(take(cells, marks), finished, sign, width)
            return marks

        budget = np.full(row_count(cells), self.chosen["seeds"])
        return self.sizes(np.full_like(budget, _FIRST_LOOK), budget, goes_on)
