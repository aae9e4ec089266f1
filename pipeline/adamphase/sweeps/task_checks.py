"""Refusing a task kind that is declared wrongly, before anything is stored."""

import inspect
import re
from collections.abc import Mapping
from typing import cast, get_args

import numpy as np

from adamphase.arrays import Columns
from adamphase.errors import InputError
from adamphase.parameters import Number, Parameter, folded
from adamphase.store.columns import Labels
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.task import Task, own_code

_METHODS = {
    "__init__": ("chosen", "seed"),
    "records_per_cell": ("values",),
    "validate": ("cells",),
    "seconds": ("cells", "joins_previous"),
    "pending": ("cells", "stored"),
    "compute": ("cells", "parts"),
    "merge": ("cells", "stored"),
}
_EXAMPLES = {
    "name": 'name = "my_task", in letters, digits, _ and -',
    "version": "version = 1",
    "axes": 'axes = (Number("a", 0.0),), with Number from adamphase.parameters',
    "settings": 'settings = (Number("n", 1),), with Number from adamphase.parameters',
    "budgets": 'budgets = ("n",)',
    "part_keys": 'part_keys = ("block",)',
    "record_schema": 'record_schema = {"y": FLOAT}, with FLOAT from adamphase.store.columns',
    "result_schema": 'result_schema = {"y": FLOAT}, with FLOAT from adamphase.store.columns',
    "quantities": 'quantities = (Quantity("y"),), with Quantity from adamphase.sweeps.quantity and '
    "columns of numbers from its results",
} | {name: f"def {name}(self, {', '.join(each)})" for name, each in _METHODS.items()}


class WrongRecords(InputError):
    """`compute` is at fault, whatever the cell."""


def check_kind(kind: type[Task]) -> None:
    """What a user's class shows by itself."""
    absent = [name for name in ("name", "version") if not hasattr(kind, name)]
    if missing := [*absent, *sorted(kind.__abstractmethods__)]:
        cures = "; ".join(_EXAMPLES.get(name, name) for name in missing)
        raise InputError(f"The task {kind.__name__} lacks {', '.join(missing)}. Add: {cures}.")
    is_word = isinstance(kind.name, str) and re.fullmatch(r"\w[\w.-]{0,99}", kind.name)
    _require(kind, "name", bool(is_word))
    _require(kind, "version", isinstance(kind.version, int | float | str))
    _require(kind, "settings", _all_are(kind.settings, get_args(Parameter)))
    for name in ("budgets", "part_keys"):
        _require(kind, name, _all_are(getattr(kind, name), (str,)))
    for name, arguments in _METHODS.items():
        if inspect.isfunction(method := inspect.getattr_static(kind, name, None)):
            try:
                inspect.signature(method).bind("self", *arguments)
            except TypeError:
                _require(kind, name, False)


def check_columns(task: Task) -> None:
    """What can depend on a task's settings."""
    if own_code(kind := type(task)):
        _require(kind, "axes", _all_are(task.axes, (Number,)) and len(task.axes) > 0)
        for name in ("record_schema", "result_schema"):
            schema = getattr(task, name)
            types = list(schema.values()) if isinstance(schema, Mapping) else []
            _require(kind, name, bool(types) and _all_are(types, (np.dtype, Labels)))
        _require(kind, "quantities", _all_are(task.quantities, (Quantity,)))
        _require(kind, "quantities", all(_is_drawable(each, task) for each in task.quantities))
    others = [*task.chosen, *task.part_keys, *task.record_schema, *task.result_schema]
    taken = set(map(folded, others + ["seed"] * task.shows_seed))
    for axis in task.axes:
        if folded(axis.name) in taken:
            raise InputError(
                f"The task {task.name} has two uses for the name {axis.name!r}. "
                "Rename that parameter of your own rule, law, problem or task."
            )
        taken.add(folded(axis.name))


def checked_records(task: Task, records: object, count: int) -> Columns:
    """The columns of `record_schema`, from what `compute` returned for `count` rows."""
    subject = f"`compute` of the task {task.name}"
    if not hasattr(records, "keys"):
        raise WrongRecords(f"{subject} must return a dict of columns, not {records!r:.40}.")
    given = dict(cast(Columns, records))
    for name, kind in task.record_schema.items():
        if name not in given:
            raise WrongRecords(f"What {subject} returns lacks the column {name!r}. Add it.")
        shape, wanted = np.shape(given[name]), (count, *getattr(kind, "shape", ()))
        if shape != wanted:
            raise WrongRecords(
                f"The column {name!r} from {subject} has the shape {shape}, not {wanted}. "
                "Return one value for each row of `cells`."
            )
    return {name: given[name] for name in task.record_schema}


def _is_drawable(quantity: Quantity, task: Task) -> bool:
    interval = quantity.interval
    if not (isinstance(interval, tuple) and len(interval) <= 2 and quantity.ascent in (-1, 0, 1)):
        return False
    kinds = (task.result_schema.get(name) for name in (quantity.column, *interval))
    return all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds)


def _all_are(values: object, kinds: tuple[type, ...]) -> bool:
    return isinstance(values, tuple | list) and all(isinstance(each, kinds) for each in values)


def _require(kind: type[Task], name: str, is_right: bool) -> None:
    if not is_right:
        raise InputError(
            f"The task {kind.__name__} has a wrong `{name}`. Write it like {_EXAMPLES[name]}."
        )
