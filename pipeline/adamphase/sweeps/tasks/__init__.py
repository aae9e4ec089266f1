"""The task kinds that a sweep can name."""

from importlib import import_module
from typing import cast

from adamphase.errors import InputError
from adamphase.parameters import spelling
from adamphase.sweeps.task import Task, own_code
from adamphase.sweeps.task_checks import check_kind
from adamphase.user_code import is_reference, load_attribute

# A kind's module is imported when a sweep names it, so a run loads only the kernels it uses.
KINDS = {
    "drift": "DriftTask",
    "boundary": "BoundaryTask",
    "certify": "CertifyTask",
    "sample": "SampleTask",
    "sampled_boundary": "SampledBoundaryTask",
    "trajectory": "TrajectoryTask",
    "locate": "LocateTask",
    "finite_sum": "FiniteSumTask",
    "tokens": "TokensTask",
}


def task_kind(name: str) -> type[Task]:
    """The class of a packaged kind, or of a user's own, named as `module:Class`."""
    if not is_reference(name):
        name = spelling(name, KINDS, "task")
        return cast(type[Task], getattr(import_module(f"{__name__}.{name}"), KINDS[name]))
    kind = load_attribute(name)
    if not (isinstance(kind, type) and issubclass(kind, Task)):
        raise InputError(f"{name} is not a task kind: derive it from adamphase.sweeps.task.Task.")
    check_kind(kind)
    own_code(kind, renew=True)
    return kind
