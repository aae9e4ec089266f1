"""What a law of gradients is, be it packaged or a user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from adamphase.arrays import Columns
from adamphase.errors import InputError
from adamphase.parameters import Number
from adamphase.problems.declarations import require_function, require_named_numbers


class Search(NamedTuple):
    """The values at which to look for a boundary: evenly spaced up to about `unit` above `low`,
    and logarithmically from there to `high`."""

    low: float
    unit: float
    high: float


@dataclass(frozen=True)
class Law:
    """A family of distributions of the gradient, at lam = 1.

    >>> from adamphase import Finite, Number
    >>> coin = Law(lambda p: Finite([-1, 9], [1 - p, p]), {"p": Number("p", 0.2, 0, 1)})
    >>> coin.distribution(p=0.5).mean
    4.0
    """

    distribution: Callable[..., Any]
    """Takes the parameters by name. It returns a `Finite`, a `Markov`, a frozen scipy law or an
    array of samples."""
    parameters: Mapping[str, float | Number] = field(default_factory=dict)
    """Their defaults. Each is an axis. A `Number` with two ends can be solved for."""
    validate: Callable[[Columns], None] | None = None
    """Raises InputError for arrays of values that are allowed singly but not together."""
    search: Callable[[str, Mapping[str, float]], Search] | None = None
    """The range of one parameter given the others, where its own ends do not tell it."""

    def __post_init__(self) -> None:
        require_function("Law.distribution", self.distribution)
        require_named_numbers("Law.parameters", self.parameters, with_ranges=True)
        for number in self.numbers:
            if not number.low <= number.default <= number.high:
                raise InputError(
                    f"The default of {number.name}, {number.default:g}, lies outside its range of "
                    f"{number.low:g} to {number.high:g}."
                )

    @property
    def numbers(self) -> tuple[Number, ...]:
        """The parameters, each as a `Number`."""
        return tuple(
            replace(each, name=name) if isinstance(each, Number) else Number(name, float(each))
            for name, each in self.parameters.items()
        )
