"""Drawing any slice of a run, or of several."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, TypeAlias

from matplotlib.axes import Axes

from adamphase.errors import InputError
from adamphase.report.layers import Request, layers_of
from adamphase.report.plotting import draw_layers
from adamphase.report.run_view import StageView
from adamphase.store.manifest import Manifest
from adamphase.store.store import Out, Store
from adamphase.sweeps.ledger import refresh
from adamphase.user_code.objects import MissingObject
from adamphase.workflow.load import chosen_stage
from adamphase.workflow.publish import committed_view, merged_view
from adamphase.workflow.result import RunResult
from adamphase.workflow.stage_notes import read_notes
from adamphase.workflow.sweep_state import SweepState

Run: TypeAlias = Out | RunResult


def plot(
    run: Run | Sequence[Run] | Mapping[str, Run],
    x: str | None = None,
    y: str | None = None,
    *,
    stage: str | Sequence[str] | None = None,
    quantity: str | None = None,
    ax: Axes | None = None,
    **fixed: Any,
) -> Axes:
    """Draw a slice of a run as curves or as a map, and return the matplotlib Axes.

    Args:
        run: A run's folder, s3:// address or `RunResult`. A list of them, or a dict by label, is
            overlaid: as curves, or as boundaries on the first one's map.
        x: The parameter along the horizontal axis. Without it, the axes are the report's.
        y: A second parameter, for a map. Without it, the picture is of curves.
        stage: The stage's name, if there are several. A list overlays stages, or has one a run.
        quantity: The result to draw, such as "drift". By default, the first that the report draws.
        ax: The Axes to draw on. By default, a new pyplot figure. If that needs several panels, the
            first is returned.
        fixed: Values of other parameters, such as `beta1=0.9`, or lists of values. Each choice of
            the parameters that still vary gets a curve, or a panel, with a label.
    """
    if not isinstance(ax, Axes | None):
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}. Pick a panel.")
    for name, column in (("x", x), ("y", y), ("quantity", quantity)):
        if not isinstance(column, str | None):
            raise InputError(f'{name} must be the name of a column, as in x="C".')
    with TemporaryDirectory(prefix="adamphase-") as scratch:
        stages = {
            label: _read(out, name, Path(mkdtemp(dir=scratch)))
            for label, (out, name) in _sources(run, stage).items()
        }
        layers = layers_of(stages, Request(x, y, quantity, fixed), Path(scratch))
        return draw_layers(layers, ax, is_reports_choice=not (x or y or fixed))


def _sources(run: Any, stage: str | Sequence[str] | None) -> dict[str, tuple[Out, str | None]]:
    """Each run's `out` and stage, by its label."""
    is_many = isinstance(run, Mapping | Sequence) and not isinstance(run, str)
    runs = list(run.values() if isinstance(run, Mapping) else run) if is_many else [run]
    outs = [each.out if isinstance(each, RunResult) else each for each in runs]
    if not outs or not all(isinstance(out, str | os.PathLike) for out in outs):
        raise InputError("run must be a run's out or its RunResult, or a list or dict of those.")
    if not isinstance(stage, Iterable | None):
        raise InputError(f"stage must be a stage's name or a list of names, not {stage!r}.")
    stages = [stage] * len(outs) if isinstance(stage, str | None) else list(stage)
    if len(stages) != len(outs) and (is_many or not stages):
        raise InputError(f"There are {len(outs)} runs and {len(stages)} stages. Give one for each.")
    if isinstance(run, Mapping):
        labels = list(map(str, run))
    elif len(stages) > len(outs):
        labels, outs = list(map(str, stages)), outs * len(stages)
    else:
        # An address can end in options, which are no part of its name.
        addresses = [os.fspath(out).partition("?")[0] for out in outs]
        labels = [Path(address).name or address for address in addresses]
        if len(set(labels)) < len(labels):
            labels = [" ".join(filter(None, each)) for each in zip(addresses, stages, strict=True)]
        labels = [label.replace("$", r"\$") for label in labels]  # a folder's name is no formula
    return dict(zip(labels, zip(outs, stages, strict=True), strict=True))


def _read(out: Out, name: str | None, scratch: Path) -> StageView:
    """The committed table if it is complete, or else whatever the shards hold by now."""
    store, state = Store.open(out), None
    try:
        state = SweepState.of_run(out)
        stages = list(state.stages)
    except MissingObject as error:  # merging shards takes the run's objects, but a table does not
        stages, lack = read_notes(store, error)[1], error
    name = chosen_stage(name, [each.name for each in stages])
    stage, manifest = next(s for s in stages if s.name == name), Manifest.of_latest_run(store)
    is_best = manifest and (state is None or manifest.finished(name) == manifest.cells(name))
    if manifest and is_best and (view := committed_view(store, manifest, stage, scratch)):
        return view
    if state is None:
        raise MissingObject(f"The run has no tables to draw. {lack}")
    refresh(state.ledgers_of(name))
    return merged_view(state, stage, scratch)
