"""Putting the content of a grid's files into the grid, so that a stored config stands alone."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from adamphase.errors import InputError
from adamphase.parameters import Text, folded
from adamphase.resources import user_path
from adamphase.sweeps.axes import DEFAULT
from adamphase.sweeps.schema import StageConfig, SweepConfig
from adamphase.sweeps.sweep_file import MAX_BYTES
from adamphase.sweeps.tasks import task_kind

_MOST_BYTES = MAX_BYTES * 3 // 4  # the stored config must serve as a sweep file


def embed_files(config: SweepConfig) -> None:
    """In place, for each setting that has an `embed`."""
    find, size = partial(_find, config.module_folder), 0
    owners: list[SweepConfig | StageConfig] = [config, *config.stages.values()]
    for owner in owners:
        for name, embed in _embedders(owner):
            for holder, key in _values_of(name, owner.grid):
                holder[key] = embed(holder[key], find)
                if (size := size + len(str(holder[key]))) > _MOST_BYTES:
                    raise InputError(
                        f"What the config must keep of its files is over {_MOST_BYTES:,} bytes. "
                        "Name fewer files, or split the sweep."
                    )


def _find(sweep_folder: str | None, name: str) -> Path:
    """A relative path starts from the working folder, or else from the sweep file's."""
    path = user_path(name)
    beside = Path(sweep_folder or "", path)
    return beside if beside.exists() and not path.exists() else path


def _embedders(owner: SweepConfig | StageConfig) -> list[tuple[str, Callable[..., Any]]]:
    try:
        settings = task_kind(owner.task).settings if owner.task else ()
    except InputError:  # it is raised again as the stage is built, with the stage's name
        return []
    return [(folded(s.name), s.embed) for s in settings if isinstance(s, Text) and s.embed]


def _values_of(name: str, node: Any) -> Iterator[tuple[Any, Any]]:
    """The container and the key of each value of this setting, in unions and tied axes too."""
    if isinstance(node, list):
        for member in node:
            yield from _values_of(name, member)
    for key, raw in node.items() if isinstance(node, dict) else ():
        if folded(key) != name:
            yield from _values_of(name, raw)
        elif isinstance(raw, list):
            yield from ((raw, at) for at in range(len(raw)))
        elif raw != DEFAULT:
            yield node, key
