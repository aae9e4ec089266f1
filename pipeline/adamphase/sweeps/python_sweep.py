"""A sweep that is given as a mapping, in the plain values that a sweep file would hold."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from adamphase.errors import InputError
from adamphase.parameters import folded
from adamphase.sweeps.axes import MAX_AXIS_VALUES
from adamphase.sweeps.long_lists import too_deep
from adamphase.user_code.objects import reference_to

_TAKE_OBJECTS = ("optimizer", "law", "problem")


def plain_sweep(sweep: Mapping[Any, Any]) -> dict[str, Any]:
    try:
        return dict(_plain(sweep, "the sweep"))
    except RecursionError:
        raise too_deep("The sweep") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}.") from None


def _plain(value: Any, key: str) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, DictConfig):
        value = _unresolved_if_closed(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(each, str(name)) for name, each in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range) and value[MAX_AXIS_VALUES:]:
        raise InputError(f"{key} has over {MAX_AXIS_VALUES:,} values. Use a larger step.")
    if hasattr(value, "__array__"):
        value = np.asanyarray(value)
        if not (folded(key) == "law" and value.dtype.kind in "fiu"):  # else its samples
            return _plain(value.tolist(), key)
    elif isinstance(value, Sequence | set) and not isinstance(value, str):
        return [_plain(each, key) for each in value]
    if folded(key) not in _TAKE_OBJECTS:
        raise InputError(
            f"{key} cannot be a {type(value).__name__}. Give numbers or text: only "
            f"{', '.join(_TAKE_OBJECTS)} take objects, and a task is named as module:Class."
        )
    return reference_to(value)


def _unresolved_if_closed(config: DictConfig) -> Any:
    """Its interpolations stay, and so follow overrides, unless they lead to a config around it."""
    written = OmegaConf.to_container(config)
    with suppress(OmegaConfBaseException):
        alone = OmegaConf.to_container(OmegaConf.create(written), resolve=True)
        if alone == OmegaConf.to_container(config, resolve=True):
            return written
    return OmegaConf.to_container(config, resolve=True)
