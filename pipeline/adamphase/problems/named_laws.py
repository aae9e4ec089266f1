"""Finding the law that a user means, from `law`, or from `values` and `probabilities`."""

import hashlib
import json
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.errors import InputError
from adamphase.parameters import Number, Text, folded, spelling
from adamphase.problems import laws
from adamphase.problems.distributions import Distribution, Finite, as_distribution
from adamphase.problems.distributions.finite import PROBABILITY, VALUE, flat_list
from adamphase.problems.law import Law
from adamphase.user_code import UserObject, is_reference, load_user_object

SPIKE = "spike"
_RESERVED = (
    "law values probabilities batch burst noise clip lam optimizer eps_inside solve_for tied"
)
_MOST_REMEMBERED, _MOST_SPELT = 8, 20
_LISTS = ("values", "probabilities")
_UNNAMED = ('law:"your_module:your_law"',)


@dataclass(frozen=True, eq=False)
class NamedLaw:
    label: str
    """Short, for tables and legends. Different laws of one sweep have different labels."""
    definition: Law
    as_overrides: tuple[str, ...] = ()
    """How the grid of a command names it, such as ("law:lomax",)."""
    user_code: UserObject | None = None
    _remembered: dict[tuple[float, ...], Distribution] = field(default_factory=dict)

    @cached_property
    def is_spike(self) -> bool:
        # Not by identity: threads that first ask for a law at once each get their own object.
        return self.as_overrides == (f"law:{SPIKE}",)

    @cached_property
    def parameters(self) -> tuple[Number, ...]:
        return self.definition.numbers

    @property
    def user_modules(self) -> list[Path]:
        return self.user_code.modules if self.user_code else []

    def at(self, cell: Mapping[str, float]) -> Distribution:
        """The distribution at these values. Recent ones are kept, with what was derived of them."""
        given = {each.name: each.typed(cell[each.name]) for each in self.parameters}
        key = tuple(given.values())
        if key not in self._remembered:
            try:
                distribution = as_distribution(self.definition.distribution(**given))
            except Exception as error:  # a user's function can raise anything
                where = " ".join(f"{name}={value:.15g}" for name, value in given.items())
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                raise InputError(f"The law {self.label} fails at {where}: {kind}{error}") from error
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[key] = distribution
            return distribution
        return self._remembered[key]


def named_law(law: Any = None, values: Any = None, probabilities: Any = None) -> NamedLaw:
    """`law` is a name, `module:attribute`, a `Law`, or anything that a `Law` may return."""
    if values is not None or probabilities is not None:
        if not (law is None or (isinstance(law, str) and folded(law) == SPIKE)):
            raise InputError("values and probabilities are a law of their own. Leave law out.")
        if values is None or probabilities is None:
            raise InputError(
                "A finite law needs both lists, such as values=[-1,300] probabilities=[0.99,0.01]."
            )
        finite = Finite(values, probabilities)
        lists = np.array([flat_list(VALUE, values), flat_list(PROBABILITY, probabilities)], "<f8")
        tag = hashlib.sha256(lists.tobytes()).hexdigest()[:6]
        named = _of_object(finite, f"{finite}, mean {finite.mean:.3g} ({tag})")
        if lists.shape[1] > _MOST_SPELT:
            return named
        spelt = (f"{n}:{x}".replace(" ", "") for n, x in zip(_LISTS, lists.tolist(), strict=True))
        return replace(named, as_overrides=tuple(spelt))
    if law is None:
        return _packaged(SPIKE)
    if not isinstance(law, str):
        return _of_object(law, "")
    if not is_reference(law):
        return _packaged(spelling(law, (*law_names(), "module:your_law"), "law"))
    code = load_user_object(law)
    return replace(_of_object(code.value, law), as_overrides=(f'law:"{law}"',), user_code=code)


@cache
def law_names() -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(laws.__path__))


@cache
def _packaged(name: str) -> NamedLaw:
    return NamedLaw(name, import_module(f"{laws.__name__}.{name}").LAW, (f"law:{name}",))


def _of_object(given: Any, label: str) -> NamedLaw:
    if not isinstance(given, Law):
        distribution = as_distribution(given)
        return NamedLaw(label or str(distribution), Law(lambda: distribution), _UNNAMED)
    if taken := {*map(folded, given.parameters)} & {*_RESERVED.split()}:
        raise InputError(f"A law's parameter cannot be called {taken.pop()!r}. Rename it.")
    return NamedLaw(label or getattr(given.distribution, "__name__", "your law"), given, _UNNAMED)


def _list_setting(number: Number) -> Text:
    def spell(raw: object) -> str:
        if isinstance(raw, str):  # as a stored config spells it
            raw = raw.strip("[] ").split(",") if raw.strip("[] ") else []
        entries = flat_list(number, raw).tolist()
        return json.dumps(entries) if entries else ""

    return Text(number.name, "", spell, is_list=True)


LAW = Text("law", SPIKE, lambda name: named_law(str(name)).label)
VALUES, PROBABILITIES = _list_setting(VALUE), _list_setting(PROBABILITY)
"""The two lists as settings of a sweep: JSON text, or "" if they are not given."""
