"""Rules, laws and problems that a program passes as objects, and that no module can name.

A config names one as `object:LABEL#HASH`, which only a process that holds the object can load.
"""

import re
from dataclasses import dataclass
from typing import Any

from adamphase.errors import InputError
from adamphase.user_code.fingerprint import Survey

PREFIX = "object:"
_DIGITS_SHOWN = 8


class MissingObject(InputError):
    """This process does not have the object, or it has changed."""


@dataclass(frozen=True)
class Held:
    value: Any
    fingerprint: str
    modules: frozenset[str]
    """The user's own top-level modules that its code comes from."""


_given: dict[str, Any] = {}
trusted: dict[str, Held] = {}
"""Those whose hashes stand. It is cleared as a sweep is composed, so they hold while it runs.

A worker takes the driver's, since it has none of their source.
"""


def reference_to(value: Any) -> str:
    survey = Survey("__main__")
    found = Held(value, survey.fingerprint(value), frozenset(survey.modules))
    reference = f"{PREFIX}{_label(value)}#{found.fingerprint[:_DIGITS_SHOWN]}"
    _given[reference], trusted[reference] = value, found
    return reference


def is_object(reference: object) -> bool:
    return isinstance(reference, str) and reference.startswith(PREFIX)


def held(reference: str) -> Held:
    if reference in _given and reference not in trusted:
        reference_to(_given[reference])  # which gives another reference if it has changed
    if reference in trusted:
        return trusted[reference]
    raise MissingObject(
        f"{reference} was given as a Python object, and a store keeps no code. Repeat the call of "
        "adamphase.run in the script or notebook that defines it: finished cells are reused. To "
        "use commands instead, move it to a module and name it as module:attribute."
    )


def _label(value: Any) -> str:
    """The name of its function, or how a frozen scipy law was made."""
    if hasattr(value, "dist") and hasattr(value, "kwds"):
        given = [*map(str, value.args), *(f"{name}={x}" for name, x in value.kwds.items())]
        return f"{value.dist.name}({','.join(given)})"
    functions = (getattr(value, field, None) for field in ("update", "distribution", "gradient"))
    name = getattr(next(filter(None, functions), None), "__name__", "")
    return name if re.fullmatch(r"\w+", name) else type(value).__name__.lower()
