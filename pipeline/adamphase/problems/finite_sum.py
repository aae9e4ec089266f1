"""Finite sums f = f_0 + ... + f_(n-1), packaged or a user's own, and their names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.errors import InputError
from adamphase.parameters import Number, Text, spelling
from adamphase.problems.declarations import require_function, require_named_numbers
from adamphase.user_code import UserObject, is_reference, load_user_object

Point = tuple[float, ...]

NAMES = ("plateau", "divergence", "reddi", "lower_bound", "clipping")
MOST_COMPONENTS = 1_000_000
MOST_COORDINATES = 256


@dataclass(frozen=True)
class FiniteSum:
    """A loss f_0 + ... + f_(n-1), to give as the `problem` of the task `finite_sum`."""

    gradient: Callable[[Point, float, Point], Point]
    """`gradient(x, j, parameters)`: the gradient of f_j, as a tuple like x. numba compiles it."""
    start: Point | Callable[[Point], Point]
    """The first x, or a function of the parameters that returns it."""
    components: int | str = 1
    """n, or the name of the parameter that holds it."""
    parameters: Mapping[str, float | Number] = field(default_factory=dict)
    """Their defaults, in the order of their tuple. Each can be an axis of a sweep."""

    def __post_init__(self) -> None:
        require_function("FiniteSum.gradient", self.gradient)
        require_named_numbers("FiniteSum.parameters", self.parameters, with_ranges=True)


def component_count(default: int) -> Number:
    return Number("n", default, 2, MOST_COMPONENTS, whole=True)


@dataclass(frozen=True)
class Problem:
    """A finite sum under its name. `cells` hold a column for each of its parameters."""

    name: str
    definition: FiniteSum
    user_code: UserObject | None = None

    @property
    def identity(self) -> dict[str, Any]:
        code = {"code": self.user_code.fingerprint} if self.user_code else {}
        return {"problem": self.name, **code}

    @property
    def user_modules(self) -> list[Path]:
        return self.user_code.modules if self.user_code else []

    @property
    def parameters(self) -> tuple[Number, ...]:
        def ranged(name: str, default: float) -> Number:
            if name == self.definition.components:
                return Number(name, default, 1, MOST_COMPONENTS, whole=True)
            return Number(name, default)

        given = self.definition.parameters.items()
        return tuple(
            each if isinstance(each, Number) else ranged(name, each) for name, each in given
        )

    def parameter_rows(self, cells: Columns) -> Floats:
        """A row for each parameter, a column for each cell."""
        rows = [cells[name] for name in self.definition.parameters]
        return np.array(rows, np.float64).reshape(len(rows), _count(cells))

    def components(self, cells: Columns) -> Floats:
        n = self.definition.components
        return cells[n] if isinstance(n, str) else np.full(_count(cells), float(n))

    def start(self, cells: Columns) -> Floats:
        """A row for each coordinate, a column for each cell."""
        start = self.definition.start
        parameters = map(tuple, self.parameter_rows(cells).T.tolist())
        wanted = (
            f"The start of problem {self.name!r} must be a tuple of 1 to {MOST_COORDINATES} "
            "numbers, such as (0.0,), or a function of the parameters' tuple that returns one."
        )
        try:
            points = np.array([start(p) if callable(start) else start for p in parameters], float)
        except Exception as error:  # a user's function can raise anything
            raise InputError(f"{wanted} It gave {type(error).__name__}: {error}") from error
        if points.ndim != 2 or not 0 < points.shape[1] <= MOST_COORDINATES:
            raise InputError(wanted)
        return np.ascontiguousarray(points.T)


def _count(cells: Columns) -> int:
    return len(next(iter(cells.values())))


def problem(name: object) -> Problem:
    """A packaged problem, or a user's FiniteSum, named `module:attribute`."""
    text = str(name)
    if not is_reference(text):
        text = spelling(text, (*NAMES, "module:your_problem"), "problem")
        return Problem(text, import_module(f"adamphase.problems.sums.{text}").DEFINITION)
    code = load_user_object(text)
    if not isinstance(code.value, FiniteSum):
        raise InputError(
            f"Problem {text!r} is a {type(code.value).__name__}: it must be an "
            "adamphase.FiniteSum, such as FiniteSum(gradient, start=(0.0,), components=10)."
        )
    n = code.value.components
    if n not in code.value.parameters:
        Number(f"{text}: components", 1, 1, MOST_COMPONENTS, whole=True).parse(n)
    return Problem(text, code.value, code)


PROBLEM = Text("problem", "plateau", lambda name: problem(name).name)
