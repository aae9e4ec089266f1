"""An optimizer's steps on gradients that are given in advance."""

import math

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.errors import InputError
from adamphase.optimizers.presets import preset
from adamphase.optimizers.rule import Rule
from adamphase.parameters import PROJECT, SCHEDULE, Number
from adamphase.problems.source import given_gradients
from adamphase.trajectories.lanes import Lanes

_COLUMNS = Number("columns", 1, 1, whole=True)


class Replay:
    """`replay` for a log that comes in chunks, with the bits of one pass.

    Args:
        columns: The number of gradients per step.
        optimizer, schedule, project, **hyperparameters: As for `replay`.
    """

    def __init__(
        self,
        columns: int,
        optimizer: str | Rule = "adam",
        *,
        schedule: str = SCHEDULE.default,
        project: bool = False,
        **hyperparameters: ArrayLike,
    ) -> None:
        chosen, columns = preset(optimizer), _COLUMNS.parse(columns)
        chosen.refuse_others(hyperparameters)
        values = {
            number.name: number.array(hyperparameters.get(number.name, number.default))
            for number in chosen.hyperparameters
        }
        for name, value in values.items():
            if value.shape not in ((), (1,), (columns,)):
                raise InputError(
                    f"{name} has shape {value.shape}: give one value, or one for each of the "
                    f"{columns} columns."
                )
        self._columns = columns
        source = given_gradients(np.empty((0, columns)))
        project = PROJECT.parse(project)
        self.lanes = Lanes(chosen, source, values, SCHEDULE.parse(schedule), project)
        """The state so far, such as `lanes["v"]` and `lanes.diverged_at`."""

    def feed(self, gradients: ArrayLike, record_at: ArrayLike | None = None) -> Floats:
        """Take a step for each row, and return x after each, or after the steps in `record_at`.

        Steps count from 1 over all chunks. A column is NaN from the step at which it overflows.
        """
        given = _real_array(gradients)
        table = given[:, None] if given.ndim == 1 else given
        if table.shape[1] != self._columns:
            raise InputError(f"Expected {self._columns} columns, not the shape {given.shape}.")
        done = self.lanes.step
        until = done + len(table)
        self.lanes.source = given_gradients(table, done)
        steps = np.arange(done + 1, until + 1) if record_at is None else record_at
        return self.lanes.advance(until, steps)[:, :, 0]


def replay(
    gradients: ArrayLike,
    optimizer: str | Rule = "adam",
    *,
    schedule: str = SCHEDULE.default,
    project: bool = False,
    **hyperparameters: ArrayLike,
) -> Floats:
    """x after each step of an optimizer on these gradients, starting from x = 0.

    Args:
        gradients: An array of the shape (steps,) or (steps, n). Columns are separate runs.
        optimizer: A preset, or your own `Rule`, as the object or as "module:attribute".
        schedule: "constant", or "sqrt" to step by lr/sqrt(t).
        project: Keep x in [-1, 1].
        **hyperparameters: lr, beta1, beta2, eps and so on, with the optimizer's own defaults.
            Each is one number, or one for each column.

    Returns:
        An array of the shape of `gradients`. A column that overflows is NaN from that step on.

    >>> replay([1.0, 1.0, -4.0], "sgd", lr=0.5).tolist()
    [-0.5, -1.0, 1.0]
    """
    given = _real_array(gradients)
    columns = math.prod(given.shape[1:])
    run = Replay(columns, optimizer, schedule=schedule, project=project, **hyperparameters)
    x = run.feed(given)
    # Every packaged rule turns a gradient that is not finite into an overflow, or projects it.
    if (project or run.lanes.diverged_at.any()) and not np.isfinite(given).all():
        place = np.argwhere(~np.isfinite(given))[0].tolist()
        raise InputError(f"gradients{place} is {given[tuple(place)]}: gradients must be finite.")
    return x.reshape(given.shape)


def _real_array(gradients: ArrayLike) -> Floats:
    wanted = "gradients must be real numbers, with the shape (steps,) or (steps, n)"
    try:
        given = np.asarray(gradients)
    except (TypeError, ValueError, RuntimeError) as error:  # ragged rows, or a tensor on a GPU
        raise InputError(f"{wanted}: {error}") from None
    if given.dtype.kind not in "fiu" or given.ndim not in (1, 2) or 0 in given.shape[1:]:
        raise InputError(f"{wanted}, not {given.dtype} with the shape {given.shape}.")
    return given
