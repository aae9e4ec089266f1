"""The atlas's three maps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from adamphase.report import style
from adamphase.report.auto.choices import Choices
from adamphase.report.auto.pictures import map_figure
from adamphase.report.common_settings import COMMON_SETTINGS
from adamphase.report.page import Block
from adamphase.report.quantities import Plotted

_THRESHOLD = Plotted("eps_star", "threshold ε*/λ", solves_for="eps")
_DRIFT = Plotted("drift", "drift D", ascent=-1)


def threshold(choices: Choices) -> list[Block]:
    def annotate(panel: Axes) -> Sequence[Artist]:
        return _marks(panel, {"the paper's instance": (0.999, 1e4)})

    return [
        "Adam can ascend once spikes are so rare that v forgets one before the next arrives, so "
        "a β₂ nearer to 1 needs a larger C. Well past that onset, ε* grows in proportion to C. "
        "White lines mark its powers of ten.",
        map_figure(choices, _THRESHOLD, ("beta2", "C"), annotate),
    ]


def momentum(choices: Choices) -> list[Block]:
    def annotate(panel: Axes) -> Sequence[Artist]:
        beta1 = 1 - np.logspace(0, -9, 200)
        line = panel.plot(beta1, beta1**2, "--", color=style.VERMILION, lw=1.2, label="β₁² = β₂")
        return [*line, *_marks(panel, {"defaults": (0.9, 0.999), "language models": (0.9, 0.95)})]

    return [
        "Momentum hardly matters while its memory is much shorter than that of v. Once it is "
        "longer, part of a spike's push arrives after v has forgotten the spike, and ε* falls.",
        map_figure(choices, _THRESHOLD, ("beta1", "beta2"), annotate),
    ]


def phases(choices: Choices) -> list[Block]:
    return [
        "Only ε/λ matters, and the marks place common settings at λ = 1. Multiplying the loss by "
        "ten moves a mark down one decade. While ε is far below λ, its value hardly matters.",
        map_figure(choices, _DRIFT, ("beta2", "eps"), _mark_common_settings),
    ]


def _mark_common_settings(panel: Axes) -> Sequence[Artist]:
    if panel.get_ylabel():
        panel.set_ylabel("ε/λ")
    return _marks(panel, {name: (s["beta2"], s["eps"]) for name, s in COMMON_SETTINGS.items()})


def _marks(panel: Axes, points: dict[str, tuple[float, float]]) -> list[Artist]:
    return [
        panel.plot(x, y, marker, color="white", mec=style.INK, ms=6, label=label)[0]
        for marker, (label, (x, y)) in zip(style.MARKERS, points.items(), strict=False)
    ]
