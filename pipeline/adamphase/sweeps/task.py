"""What a task kind tells the engine and the store. They know nothing else about it.

A *cell* is one combination of parameter values and one row of a table. A task computes a cell as
one or more *records* (one for each block of samples, say), which the store keeps, and merges a
cell's records into its results.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from adamphase.arrays import Bools, Columns, Floats, Ints
from adamphase.errors import InputError
from adamphase.parameters import Number, Parameter, Scalar
from adamphase.store.columns import Schema
from adamphase.sweeps.quantity import Quantity
from adamphase.user_code import digest_of_data, load_attribute
from adamphase.user_code.modules import digest_of_module, find
from adamphase.user_code.objects import is_object
from adamphase.user_code.syntax import digest

Former = tuple[dict[str, Any], dict[str, float]]
"""An identity, and the value that it gives to what is now an axis."""


@dataclass(frozen=True)
class Records:
    """Stored records, sorted by cell and then by the task's `part_keys`, each of them once."""

    cell: Ints
    """For each record, the position of its cell in the `cells` that come with it."""
    columns: Columns
    """The part keys and the columns of `record_schema`."""

    def select(self, rows: Bools | Ints | slice) -> "Records":
        return Records(self.cell[rows], take(self.columns, rows))


@dataclass(frozen=True)
class Work:
    """Records that can be computed now, in the order in which to hand them out."""

    cell: Ints
    """For each record, the position of its cell."""
    seconds: Floats
    """Rough time on one core for each record. The engine calibrates the overall scale."""
    parts: Columns = field(default_factory=dict)
    """The part keys, and any other input for `compute`, such as a saved state."""
    joins_previous: Bools | None = None
    """Marks records that share work with the one before, and so must share its batch."""
    later_seconds: float = 0.0
    """Rough time for the work that later rounds will ask for.

    With this or a target, a cell's next round starts as soon as its own records are back.
    """


class Task(ABC):
    """A task kind, with one value for each of its settings.

    Parameters come in two sorts. `axes` are numbers that vary from cell to cell and arrive as
    float64 columns. `settings` (names, flags and budgets) have one value in a task: a grid that
    lists several values of a setting becomes several tasks.

    Tasks are pickled to workers. The driver calls everything but `compute`, so a module that
    defines a task imports its kernels where they are used.
    """

    name: ClassVar[str]
    version: ClassVar[int]
    """Raise it when the same parameters would give other bits: stored records then go unused."""
    revision: ClassVar[int] = 0
    """Raise this instead when only some records change, and name them in `outdated`."""
    settings: ClassVar[tuple[Parameter, ...]] = ()
    budgets: ClassVar[tuple[str, ...]] = ()
    """Settings that say how much to compute, and so are no part of a record's identity."""
    is_random: ClassVar[bool] = False
    part_keys: ClassVar[tuple[str, ...]] = ()
    """Whole-number columns that tell a cell's records apart."""
    in_use: frozenset[str] = frozenset()
    """The names of the `optional_axes` that are among its `axes`."""
    yielded: frozenset[str] = frozenset()
    """The names of those that mean something else to another task of its stage."""
    shows_seed = False
    """Whether its stage has several seeds, so that the table needs a column for them."""

    def __init__(self, chosen: Mapping[str, Any], seed: int) -> None:
        self.chosen = dict(chosen)
        """The parsed value of every setting."""
        self.seed = seed

    def __reduce__(self) -> Any:
        """By name: pickle's own way fails once the class's module has been imported again."""
        return _blank_task, (type(self).__module__, type(self).__qualname__), self.__getstate__()

    def reduce_to_settings(self) -> Any:
        """The `__reduce__` of a kind that holds users' functions: a worker loads its own."""
        arguments = type(self).__module__, type(self).__qualname__, self.chosen, self.seed
        return new_task, arguments, {"in_use": self.in_use, "shows_seed": self.shows_seed}

    @property
    @abstractmethod
    def axes(self) -> tuple[Number, ...]:
        """The cell's parameters with their defaults. In a table the last one varies fastest."""

    @property
    def optional_axes(self) -> tuple[Number, ...]:
        """Axes that do nothing at their defaults, where cells are stored without them.

        So one can be added and leave stored results as they are. A grid that lists the default
        and other values becomes two tasks, and the second has the name `in_use`.
        """
        return ()

    @property
    def shown(self) -> dict[str, Scalar]:
        """The columns of its table that are the same in every row."""
        axes = {axis.name for axis in self.axes} | self.yielded
        unused = (axis for axis in self.optional_axes if axis.name not in axes)
        seed = {"seed": self.seed} if self.shows_seed else {}
        return self.chosen | seed | {axis.name: axis.typed(axis.default) for axis in unused}

    @property
    @abstractmethod
    def record_schema(self) -> Schema:
        """The columns that `compute` returns."""

    @property
    def result_schema(self) -> Schema:
        """The columns that `merge` returns. A `status` column of labels replaces "ok"."""
        return self.record_schema

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """The results that a report draws, the main one first. By default, the first numbers."""
        return ()

    @property
    def has_target(self) -> bool:
        """Whether cells may stop before their budget, so that `later_seconds` is an upper bound."""
        return False

    def identity(self) -> dict[str, Any]:
        """Everything besides the cell and the part that determines a record, as JSON values."""
        identity = {name: value for name, value in self.chosen.items() if name not in self.budgets}
        identity.update(task=self.name, version=self.version)
        if own := own_code(type(self)):
            # The source as it is now, since `compute` may yet import some of it.
            identity["task_code"] = digest((digest_of_module(own.path), own.data))
        return {**identity, "seed": self.seed} if self.is_random else identity

    def user_modules(self) -> list[Path]:
        """The users' own modules or packages that workers need in order to run this task."""
        return [own.path] if (own := own_code(type(self))) else []

    def objects(self) -> list[str]:
        """The references of what its settings were given as objects."""
        return [value for value in self.chosen.values() if is_object(value)]

    def records_per_cell(self, values: Columns) -> int:
        """About how many records a cell can have, given the distinct values of each axis."""
        return 1

    def outdated(self, records: Columns, revision: int) -> Bools:
        """Marks the records of an earlier `revision` that must be computed again.

        They come with their cells' values.
        """
        return np.ones(row_count(records), np.bool_)

    def refuse(self, name: str) -> None:  # noqa: B027
        """Raise InputError for a parameter that it lacks, if there is more to say than that."""

    def former_identities(self, values: Columns) -> Iterator[Former]:
        """Where a released version stored these cells, if one of its settings is now an axis.

        `values` are the distinct ones of each axis.
        """
        return iter(())

    def validate(self, cells: Columns) -> None:  # noqa: B027
        """Raise InputError for a cell whose values are allowed singly but not together."""

    @abstractmethod
    def pending(self, cells: Columns, stored: Records) -> Work:
        """The work that is next. A cell is finished once none of it is its own.

        `stored` can hold more than the budget asks for, left by a larger run.
        """

    @abstractmethod
    def compute(self, cells: Columns, parts: Columns) -> Columns:
        """One record for each row. Its bits must not depend on the other rows."""

    def merge(self, cells: Columns, stored: Records) -> Columns:
        """One row of results for each of these finished cells. NaN becomes null in the table."""
        return stored.columns


class CellTask(Task):
    """A task that computes each cell in one piece."""

    shared_axes: ClassVar[tuple[str, ...]] = ()
    """Trailing axes along which cells share their costly part."""

    @abstractmethod
    def seconds(self, cells: Columns, joins_previous: Bools) -> Floats:
        """Rough time on one core for each cell."""

    def pending(self, cells: Columns, stored: Records) -> Work:
        is_missing = np.ones(row_count(cells), np.bool_)
        is_missing[stored.cell] = False
        missing = np.flatnonzero(is_missing)
        todo = take(cells, missing)
        joins = same_as_previous(
            {name: todo[name] for name in todo if name not in self.shared_axes}
        )
        given = self.seconds(todo, joins)
        try:
            seconds = np.broadcast_to(np.asarray(given, np.float64), len(missing))
        except (TypeError, ValueError):
            seconds = np.array([np.nan])
        if not ((seconds >= 0) & (seconds < np.inf)).all():
            raise InputError(
                f"`seconds` of the task {self.name} gave {given!r:.60}. Return a rough time of at "
                "least 0 for each cell, such as np.full(len(joins_previous), 1e-3)."
            )
        return Work(missing, seconds, joins_previous=joins)


@dataclass(frozen=True)
class OwnCode:
    path: Path
    """The top-level module or package of a user's task kind."""
    data: str
    """A hash of the kind's name, and of what its module read at import."""


_own_code: WeakKeyDictionary[type, OwnCode] = WeakKeyDictionary()


def own_code(kind: type[Task], renew: bool = False) -> OwnCode | None:
    """Taken when a sweep names the kind, and kept while it runs."""
    top = kind.__module__.partition(".")[0]
    if top == "adamphase":
        return None
    if renew or kind not in _own_code:
        data = digest((kind.__module__, kind.__qualname__, digest_of_data(kind.__module__)))
        _own_code[kind] = OwnCode(find(top), data)
    return _own_code[kind]


def _blank_task(module: str, name: str) -> Task:
    is_packaged = module.startswith("adamphase.")
    kind = (resolve_name if is_packaged else load_attribute)(f"{module}:{name}")
    own_code(kind, renew=True)
    return cast(Task, object.__new__(kind))


def new_task(module: str, name: str, chosen: Mapping[str, Any], seed: int) -> Task:
    return type(_blank_task(module, name))(chosen, seed)


def row_count(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def take(columns: Columns, rows: Bools | Ints | slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def concatenate(pieces: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def same_as_previous(columns: Columns) -> Bools:
    """Marks the rows that equal the row before them."""
    same = np.ones(row_count(columns), np.bool_)
    same[:1] = False
    for column in columns.values():
        same[1:] &= column[1:] == column[:-1]
    return same
