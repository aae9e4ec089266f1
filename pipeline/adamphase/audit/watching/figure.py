"""The figure of a watch: each row's bias against its rarity."""

from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from adamphase.arrays import Columns
from adamphase.audit.bias import THRESHOLD
from adamphase.errors import AdamphaseError
from adamphase.resources import user_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = {"unbiased": "#0072b2", "undecided": "#999999", "biased": "#d55e00"}
_MOST_POINTS = 5000


def draw_bias(rows: Columns, path: str | PathLike[str] | None, ax: "Axes | None") -> "Axes":
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise AdamphaseError("The figure needs matplotlib: pip install matplotlib.") from None
    if ax is None and path is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax = ax or Figure((6.4, 4.2), layout="constrained").add_subplot()
    for verdict, colour in _COLOURS.items():
        if count := len(at := np.flatnonzero(rows["verdict"] == verdict)):
            at = np.random.default_rng(0).permutation(at)[:_MOST_POINTS]
            label = f"{verdict}: {count:,}" + f", {len(at):,} drawn" * (len(at) < count)
            points = rows["rarity"][at], rows["bias"][at]
            ax.scatter(*points, 6, colour, alpha=0.5, linewidths=0, label=label, rasterized=True)
    ax.axhline(THRESHOLD, color="black", linewidth=0.8, linestyle="--", label="harmful above")
    ax.set(
        xscale="log",
        xlabel="rarity: the gradient falls on about one step in this many",
        ylabel="bias of Adam's steps",
        title="Rows of all parameters",
    )
    ax.legend(loc="upper left", markerscale=2.5)
    if path is not None:
        ax.figure.figure.savefig(user_path(path), dpi=150)
    return ax
