"""From a config's grids to checked stages: each a union of products, one for each task."""

import copy
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adamphase.arrays import Ints
from adamphase.errors import InputError, unknown
from adamphase.parameters import Number, Parameter, folded
from adamphase.store.store import file_stem
from adamphase.sweeps.axes import (
    DEFAULT,
    TIED,
    as_list,
    declared_length,
    number_values,
    setting_values,
)
from adamphase.sweeps.embedding import embed_files
from adamphase.sweeps.grid import Axis, Product, overlap
from adamphase.sweeps.schema import StageConfig, SweepConfig
from adamphase.sweeps.task import Task
from adamphase.sweeps.task_checks import check_columns
from adamphase.sweeps.tasks import KINDS, task_kind
from adamphase.user_code import look_first_in

MAX_RECORDS = 1_000_000_000
"""In a stage. A cell is one record, or one for each block of its samples or seeds."""
MAX_PRODUCTS = 2_000

Group = dict[str, Any]
"""The raw values of one axis, or of several tied ones. Names are folded before use."""
Rows = list[int] | slice | Ints
"""Some of a group's values."""
Block = tuple[Task, list[tuple[Group, Rows]]]
"""The cells of a member that agree in their settings."""


@dataclass(frozen=True)
class Stage:
    name: str
    products: tuple[Product, ...]
    tied: tuple[tuple[str, ...], ...]

    @property
    def task_name(self) -> str:
        return self.products[0].task.name


def build_stages(config: SweepConfig) -> list[Stage]:
    """The config's stages. Every cell has been checked when this returns."""
    look_first_in(*config.module_folders)
    embed_files(config)
    if config.stages:
        stages = [_named_stage(name, stage, config.seed) for name, stage in config.stages.items()]
    else:
        stages = [_stage(None, StageConfig(config.task, config.grid), config.seed)]
    if len({stage.name.lower() for stage in stages}) < len(stages):
        raise InputError("Two stages have names that differ in letter case alone. Rename one.")
    for stage in stages:
        for product in stage.products:
            for window in product.windows():
                product.task.validate(window.cells)
    return stages


def _named_stage(name: str, config: StageConfig, seed: Any) -> Stage:
    # Overrides give "." a meaning, and interpolations "$".
    if not (name.isprintable() and re.fullmatch(r"[^.$]+", name)) or file_stem(name)[100:]:
        raise InputError(f"The stage name {name!r} names a file: use a short one, without . or $.")
    try:
        return _stage(name, config, seed)
    except InputError as error:
        raise type(error)(f"Stage {name}: {error}") from None


def _stage(name: str | None, config: StageConfig, seed: Any) -> Stage:
    if not config.task:
        raise InputError(f"`task` is missing. Give one of {', '.join(KINDS)}.")
    kind = task_kind(config.task)
    written = [_groups(member) for member in as_list({} if config.grid is None else config.grid)]
    members = [
        [{folded(k): raw for k, raw in g.items()} for g in groups if DEFAULT not in g.values()]
        for groups in written
    ]
    if not members:
        raise InputError("`grid` is an empty list. Give at least one grid.")
    _refuse_over(MAX_RECORDS, sum(_declared_size(kind, groups) for groups in members), "cells")
    seeds = as_list(seed if config.seed is None else config.seed)[: None if kind.is_random else 1]
    blocks: list[Block] = []
    for groups, own_seed in itertools.product(members, seeds):
        blocks += _blocks(kind, groups, own_seed, shows_seed=len(seeds) > 1)
        _refuse_over(MAX_PRODUCTS, len(blocks), "grids and combinations of settings")
    # A name means one thing in a stage: beside clipped_sgd, `clip` is that optimizer's alone.
    taken = {folded(axis.name) for task, _ in blocks for axis in task.axes}
    products = [product for block in blocks for product in _products(*block, taken)]
    names = _parameter_names(kind, products)
    for given in (name for groups in written for group in groups for name in group):
        if folded(given) not in names:
            products[0].task.refuse(given)
            raise _not_taken(products[0].task, given, names.values())
    records = sum(p.size * p.task.records_per_cell(p.distinct_values) for p in products)
    _refuse_over(MAX_RECORDS, records, "blocks of work")
    ties = [tuple(names[n] for n in group) for groups in members for group in groups]
    tied = tuple(dict.fromkeys(tie for tie in ties if len(tie) > 1))
    return Stage(name or kind.name, _without_overlap(products), tied)


def _groups(member: Any) -> list[Group]:
    if not isinstance(member, dict):
        raise InputError(f"A grid maps parameters to their values, but this one is {member!r:.60}.")
    groups: list[Any] = []
    for key, raw in member.items():
        groups += as_list(raw) if folded(key) == TIED else [{key: raw}]
    if not all(isinstance(group, dict) for group in groups):
        raise InputError("Write tied axes as `tied: {beta1: [0, 0.9], beta2: [0.99, 0.999]}`.")
    names = [folded(key) for group in groups for key in group]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{repeated[0]} is given twice in one grid. Give it once.")
    return [group for group in groups if group]


def _declared_size(kind: type[Task], groups: list[Group]) -> int:
    """A member's cells, counted before any axis is made. Settings are few and are parsed."""
    settings = {folded(setting.name): setting for setting in kind.settings}
    size = 1
    for group in groups:
        lengths = {
            name: len(setting_values(settings[name], raw))
            if name in settings and not isinstance(raw, dict)
            else declared_length(name, raw)
            for name, raw in group.items()
        }
        if len(set(lengths.values())) > 1:
            counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise InputError(f"Tied axes need equally many values, but {counts}.")
        size *= max(lengths.values())
    return size


def _blocks(kind: type[Task], groups: list[Group], seed: int, shows_seed: bool) -> Iterator[Block]:
    """One for each combination of the member's settings."""
    choices = [_split_by_settings(kind.settings, group) for group in groups]
    _refuse_over(MAX_PRODUCTS, math.prod(map(len, choices)), "combinations of settings")
    defaults = {
        setting.name: setting.parse(setting.default)
        if isinstance(setting, Number)
        else setting.default
        for setting in kind.settings
    }
    combinations = [
        (defaults | {name: value for part, _ in parts for name, value in part.items()}, parts)
        for parts in itertools.product(*choices)
    ]
    for chosen, parts in sorted(combinations, key=lambda pair: tuple(pair[0].values())):
        task = kind(chosen, seed)
        task.shows_seed = shows_seed
        check_columns(task)
        yield task, [(group, rows) for group, (_, rows) in zip(groups, parts, strict=True)]


def _products(task: Task, groups: list[tuple[Group, Rows]], taken: set[str]) -> Iterator[Product]:
    """One product for each set of optional axes that some cells have in use."""
    optional = [axis for axis in task.optional_axes if folded(axis.name) not in taken]
    if names := {axis.name for axis in task.optional_axes} & taken:
        task.yielded = frozenset(names)
    for parts in itertools.product(*(_split_by_use(optional, *pair) for pair in groups)):
        variant = copy.copy(task) if optional else task
        if in_use := frozenset().union(*(used for used, _, _ in parts)):
            variant.in_use = in_use
        yield Product(variant, _axes(variant, [(group, rows) for _, group, rows in parts]))


def _split_by_use(
    optional: list[Number], group: Group, rows: Rows
) -> list[tuple[frozenset[str], Group, Rows]]:
    own = [axis for axis in optional if folded(axis.name) in group]
    if not own:
        return [(frozenset(), group, rows)]
    is_used = np.array([number_values(a, group[folded(a.name)]) != a.default for a in own])
    patterns = (is_used * 2 ** np.arange(len(own))[:, None]).sum(axis=0)
    chosen = np.arange(len(patterns))[rows]
    splits = [chosen[patterns[chosen] == pattern] for pattern in np.unique(patterns[chosen])]
    return [
        (frozenset(a.name for a, used in zip(own, is_used[:, s[0]], strict=True) if used), group, s)
        for s in splits
    ]


def _split_by_settings(
    settings: tuple[Parameter, ...], group: Group
) -> list[tuple[dict[str, Any], Rows]]:
    """The group's distinct values of settings, each with the rows that have them."""
    own = [setting for setting in settings if folded(setting.name) in group]
    if not own:
        return [({}, slice(None))]
    for setting in own:
        length = declared_length(setting.name, group[folded(setting.name)])
        _refuse_over(MAX_PRODUCTS, length if len(group) == 1 else 0, f"values of {setting.name}")
    columns = [setting_values(setting, group[folded(setting.name)]) for setting in own]
    rows: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for row, values in enumerate(zip(*columns, strict=True)):
        rows[values].append(row)
    names = [setting.name for setting in own]
    return [(dict(zip(names, values, strict=True)), rows[values]) for values in rows]


def _axes(task: Task, groups: list[tuple[Group, Rows]]) -> tuple[Axis, ...]:
    """The task's axes in its own order, whatever order the file gives them in."""
    remaining = list(task.axes)
    axes = []
    while remaining:
        first = remaining[0]
        group, rows = next(
            (pair for pair in groups if folded(first.name) in pair[0]),
            ({folded(first.name): first.default}, slice(None)),
        )
        tied = [parameter for parameter in remaining if folded(parameter.name) in group]
        axes.append(Axis({p.name: number_values(p, group[folded(p.name)])[rows] for p in tied}))
        remaining = [parameter for parameter in remaining if parameter not in tied]
    return tuple(axes)


def _parameter_names(kind: type[Task], products: list[Product]) -> dict[str, str]:
    tasks = [product.task for product in products]
    parameters = [*(a for task in tasks for a in (*task.axes, *task.optional_axes)), *kind.settings]
    return {folded(parameter.name): parameter.name for parameter in parameters}


def _not_taken(task: Task, name: str, allowed: Iterable[str]) -> InputError:
    """Settings decide which parameters a task takes, so the error names them."""
    chosen = [
        s.name
        for s in task.settings
        if s.name not in task.budgets and task.chosen[s.name] != s.default
    ]
    values = task.chosen | task.shown
    settings = " ".join(f"{setting}={values[setting]}" for setting in chosen)
    context = f"{task.name} with {settings}" if settings else task.name
    return InputError(f"Task {context}: {unknown('parameter', name, allowed)}")


def _without_overlap(products: list[Product]) -> tuple[Product, ...]:
    alike: dict[tuple[Any, ...], list[Product]] = defaultdict(list)
    linked = []
    for product in products:
        others = alike[(*product.task.chosen.values(), product.task.in_use, product.task.seed)]
        linked.append(
            replace(product, earlier=tuple(o for o in others if overlap(o.box, product.box)))
        )
        others.append(product)
    return tuple(linked)


def _refuse_over(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise InputError(
            f"The grid has {count:,} {things}, and the limit is {limit:,}. Use fewer values, or "
            "split the sweep."
        )
