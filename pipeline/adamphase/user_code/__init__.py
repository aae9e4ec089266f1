"""Users' own rules, problems, laws and tasks, named in a config as `module:attribute`.

Stored results and compiled kernels are keyed by a hash of that code. numba freezes the values that
a function reads, so those count. A task is plain Python, whose globals can be caches, buffers and
clocks, so what counts is the data that its module read at import.
"""

from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from adamphase.errors import InputError
from adamphase.user_code.fingerprint import Survey, fingerprint
from adamphase.user_code.importing import loaded_from, up_to_date
from adamphase.user_code.inputs import Inputs
from adamphase.user_code.modules import digest_of_module, find
from adamphase.user_code.modules import look_first_in as look_first_in
from adamphase.user_code.modules import with_neighbours as with_neighbours
from adamphase.user_code.objects import held, is_object
from adamphase.user_code.syntax import digest, parsed

readings: dict[str, dict[str, str]] = defaultdict(dict)
"""For each top-level module, hashes of what it read, by which to name a worker's difference."""
data_files: dict[Path, set[Path]] = defaultdict(set)
"""For each top-level module or package, the files that were read as it was imported."""


@dataclass(frozen=True)
class UserObject:
    value: Any
    modules: list[Path]
    """Its top-level module or package. One that was passed as an object has none."""
    fingerprint: str
    """A hash of those modules and their neighbours, and of all that the value holds and reads."""


def is_reference(name: str) -> bool:
    return ":" in name


def load_user_object(reference: str) -> UserObject:
    """The object as it is now. Keep the result for as long as it must not change."""
    if is_object(reference):
        given = held(reference)
        return UserObject(given.value, [], given.fingerprint)
    value, path, _ = _load(reference)
    survey = Survey(path.stem)
    found = UserObject(value, [path], survey.fingerprint((digest_of_module(path), value)))
    readings[path.stem] |= {f"the value {name}": each for name, each in survey.values.items()}
    return found


def load_attribute(reference: str) -> Any:
    return _load(reference)[0]


def digest_of_data(module: str) -> str:
    """A hash of what the module read at import, and of constants that the program has set since."""
    _, path, inputs = _load(f"{module}:__name__")
    changed = {
        f"the value {name}.{constant}": now
        for name, each in sorted(loaded_from(inputs.parts).items())
        for constant, written in parsed(Path(vars(each).get("__file__") or "")).constants.items()
        if (now := fingerprint(vars(each).get(constant))) != fingerprint(written)
    }
    readings[path.stem] |= changed
    return digest((inputs.data(), changed))


def _load(reference: str) -> tuple[Any, Path, Inputs]:
    name, _, attribute = reference.partition(":")
    try:
        path = find(name.partition(".")[0])
        module, inputs = up_to_date(name, path)
        value = attrgetter(attribute)(module)
    except FileNotFoundError as error:
        raise InputError(
            f"{name} reads a file that is missing: {str(error).rstrip('.')}. Put it there, or "
            f"correct the path. A relative one starts at {Path.cwd()}."
        ) from error
    except (Exception, SystemExit) as error:  # the module's own code can raise anything
        raise InputError(
            f"Cannot load {reference!r}: {type(error).__name__}: {error}. Write it as "
            "module:name, and keep the module beside the sweep file or in the current folder."
        ) from error
    readings[path.stem] |= dict(inputs.data())
    data_files[path] |= inputs.files
    return value, path, inputs
