"""Rules, laws and problems that a program passes as objects, and that no module can name.

A config names one as `object:LABEL#HASH`, which only a process that holds the object can load.
"""

import dis
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

from adamphase.errors import InputError
from adamphase.user_code.fingerprint import Survey
from adamphase.user_code.inputs import content_of
from adamphase.user_code.modules import FOUNDATIONS, find, is_installed
from adamphase.user_code.syntax import digest, nested_code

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
    hashes = survey.fingerprint(value), _looked_up(survey)
    found = Held(value, digest(hashes), frozenset(survey.modules))
    reference = f"{PREFIX}{_label(value)}#{found.fingerprint[:_DIGITS_SHOWN]}"
    _given[reference], trusted[reference] = value, found
    return reference


def _looked_up(survey: Survey) -> list[object]:
    """What the surveyed functions may find by a name as they run, which Python, unlike numba, can.

    That is a file, an environment variable, or a member of a module that is imported or passed on.
    """
    functions = [each for each, _ in survey.functions if isinstance(each, FunctionType)]
    codes = [code for each in functions for code in nested_code(each.__code__)]
    names = {name for code in codes for name in code.co_names}
    texts = survey.texts | {x for code in codes for x in code.co_consts if isinstance(x, str)}
    modules = survey.modules - {"__main__"}
    for step in (step for code in codes for step in dis.get_instructions(code)):
        if step.opname == "IMPORT_NAME" and (top := step.argval.split(".")[0]) not in FOUNDATIONS:
            with suppress(Exception):  # the function itself will meet what its import raises
                if not is_installed(find(top)):
                    import_module(step.argval)
                    modules.add(top)
    members = frozenset(name for name in names | texts if not name.startswith("__"))
    spaces: list[Any] = [each.__globals__ for each in functions if "globals" in names]
    spaces += [os.environ] if names & {"environ", "getenv"} else []
    folders = ["", *filter(os.path.isdir, texts)]
    paths = {Path(folder, text) for folder in folders for text in texts}
    return [
        [survey.fingerprint(sys.modules.get(name), members) for name in sorted(modules)],
        [survey.fingerprint({x: space[x] for x in sorted(texts & {*space})}) for space in spaces],
        [content_of(file) for file in sorted(filter(os.path.isfile, paths))],
    ]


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
