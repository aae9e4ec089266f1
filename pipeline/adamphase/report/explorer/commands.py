"""The command that recomputes a cell, as far as the cells of one product share it."""

import shlex
from collections.abc import Sequence

from adamphase.report.explorer.packing import Json, exact
from adamphase.report.explorer.parameters import Coded
from adamphase.sweeps.task import Task, own_code
from adamphase.user_code.objects import is_object


def command_of(task: Task, parameters: Sequence[Coded]) -> Json:
    """Its first words, the axes whose values follow, and the settings that mark its cells."""
    kind = type(task)
    name = f"{kind.__module__}:{kind.__qualname__}" if own_code(kind) else task.name
    given = {s.name: task.chosen[s.name] for s in task.settings if task.chosen[s.name] != s.default}
    if task.is_random:
        given["seed"] = task.seed
    if modules := task.user_modules():
        given["module_folder"] = str(modules[0].parent)
    words = (f"{key}={exact(value)}" for key, value in given.items())
    shown = task.shown
    return {
        "start": shlex.join(["adamphase", "cell", name, *words]),
        "objects": list(filter(is_object, given.values())),
        "axes": [(axis.name, shlex.quote(f"{axis.name}=")) for axis in task.axes],
        "settings": {
            each.name: exact(shown[each.name])
            for each in parameters
            if each.name in shown and len(each.values) > 1
        },
    }
