"""Overrides of `grid.*`, applied after composing, as OmegaConf cannot merge a list over a range."""

from typing import Any

from hydra.core.override_parser.types import ChoiceSweep, Glob, Override, QuotedString, Sweep
from omegaconf import DictConfig, ListConfig, OmegaConf

from adamphase.errors import InputError, unknown
from adamphase.parameters import folded, refuse_digit_groups
from adamphase.sweeps.axes import DEFAULT, TIED, as_list
from adamphase.sweeps.long_lists import LongLists
from adamphase.sweeps.overrides import GRID_KEY, parse_override


def apply_grid_override(config: DictConfig, word: str, lists: LongLists) -> None:
    """Replace an axis, or one key of its range, in every member of the grid."""
    refuse_digit_groups(word.partition("=")[2], word.partition("=")[0])
    override = parse_override(word)
    match = GRID_KEY.match(word)
    assert match
    owner = _owner(config, match[1], word)
    value = None if override.is_delete() else _value(override, lists)
    if match[2]:
        _set_axis(owner, match[2], override, value)
    elif word.startswith("+") and isinstance(value, dict):  # Hydra's + adds to what is there
        for name, axis in value.items():
            _set_axis(owner, str(name), override, axis)
    else:
        owner.grid = value


def _set_axis(owner: DictConfig, path: str, override: Override, value: Any) -> None:
    name, _, key = path.partition(".")
    # An axis that is replaced is not read: it may be ???, or refer to what has been deleted.
    grid = _editable(owner.get("grid"), name if key else TIED) or {}
    members = [member for member in as_list(grid) if isinstance(member, dict)]
    if key:
        for member in members:
            _edit_range(member, name, key, override, value)
    else:
        removed = [holder.pop(k) for member in members for holder, k in _places(member, name)]
        if not (override.is_delete() and removed):
            for member in members:
                member[name] = DEFAULT if override.is_delete() else value
    owner.grid = grid


def _owner(config: DictConfig, stage: str | None, word: str) -> Any:
    if stage is None and config.stages:
        raise InputError(
            f"This sweep has stages, so write stages.STAGE.{word.lstrip('+~')}, where STAGE is "
            f"one of {', '.join(config.stages)}."
        )
    if stage is None:
        return config
    if not config.stages:
        raise InputError(f"This sweep has no stages, so write {word[word.index('grid') :]}.")
    if stage not in config.stages:
        raise unknown("stage", stage, config.stages)
    return config.stages[stage]


def _value(override: Override, lists: LongLists) -> Any:
    value = override.value()
    if isinstance(value, ChoiceSweep):
        value = [item.text if isinstance(item, QuotedString) else item for item in value.list]
    value = lists.hide(value)
    if _holds_sweep(value):
        raise InputError(
            f"{override.input_line:.80}: give an axis one list of values, one range(a,b,step) or "
            "{linear:[a,b],num:n}."
        )
    return value


def _holds_sweep(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_sweep, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Sweep | Glob)


def _editable(node: Any, name: str) -> Any:
    """A plain copy. Other axes keep their interpolations, and so follow what they refer to."""
    if isinstance(node, ListConfig):
        return [_editable(member, name) for member in node]
    if not isinstance(node, DictConfig):
        return node
    written: Any = OmegaConf.to_container(node)
    return written | {
        k: _editable(node[k], name) for k in node if folded(k) in (TIED, folded(name))
    }


def _edit_range(
    member: dict[str, Any], name: str, key: str, override: Override, value: Any
) -> None:
    """In place, so that a tied axis stays tied."""
    old = next((holder[k] for holder, k in _places(member, name)), None)
    if not isinstance(old, dict):
        raise InputError(
            f"{override.input_line}: {name} is not a range. Replace the whole axis instead."
        )
    removed = [holder.pop(k) for holder, k in _places(old, key)]
    if not override.is_delete():
        old[key] = value
    elif not removed:
        raise unknown(f"key of {name}", key, map(str, old))


def _places(member: dict[str, Any], name: str) -> list[tuple[dict[str, Any], str]]:
    """The member or the ties that hold this name, each with its own spelling of it."""
    ties = [tie for key in member if folded(key) == TIED for tie in as_list(member[key])]
    holders = [member, *(tie for tie in ties if isinstance(tie, dict))]
    return [(holder, key) for holder in holders for key in holder if folded(key) == folded(name)]
