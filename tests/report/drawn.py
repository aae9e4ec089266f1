"""What a report's figures hold, read from matplotlib's objects."""

from dataclasses import replace

import numpy as np

from adamphase.report import style
from adamphase.report.auto import overview
from adamphase.report.figures import render_figure
from adamphase.report.page import Figure


def drawn_figures(run):
    """The panels of each figure of the automatic report, by its name."""
    return panels_of(overview.page(run))


def panels_of(page):
    blocks = [block for section in page.sections for block in section.blocks]
    return {block.name: _panels(block) for block in blocks if isinstance(block, Figure)}


def legend(panels):
    return {text.get_text() for box in panels[0].figure.legends for text in box.get_texts()}


def black_line(panel, colour=style.INK):
    """The points of a map's boundary."""
    (line,) = (
        line.get_xydata()
        for line in panel.lines
        if line.get_color() == colour and line.get_linestyle() != "None" and len(line.get_xdata())
    )
    return line[~np.isnan(line[:, 0])]


def _panels(figure):
    kept = []

    def draw(panels):
        kept.extend(panels)
        figure.draw(panels)

    render_figure(replace(figure, draw=draw), formats=())
    return kept
