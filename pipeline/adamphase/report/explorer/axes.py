"""A parameter as an axis: where its values, its ticks and the common settings lie."""

import numpy as np
from matplotlib.axis import Axis

from adamphase.report.common_settings import COMMON_SETTINGS
from adamphase.report.explorer.packing import Json
from adamphase.report.explorer.parameters import Coded
from adamphase.report.explorer.rulers import Ruler
from adamphase.report.notation import parameter_value
from adamphase.report.scales import fitting_scale, mark_off


def axis_of(parameter: Coded, ruler: Ruler) -> Json:
    labels = [parameter_value(value) or "default" for value in parameter.values]
    if parameter.is_word or not np.isfinite(parameter.values).all():
        return {"isNames": True, "labels": labels, "positions": list(range(len(labels)))}
    name, points = parameter.name, np.array(parameter.values, np.float64)
    if parameter.off is not None:
        points[-1], labels[-1] = parameter.off, "none"

    def set_scale(axis: Axis) -> None:
        fitting_scale(axis, name, points)
        mark_off(axis, parameter.off)

    place = ruler.fit(set_scale)
    positions = place(points).tolist()
    axis = {"labels": labels, "positions": positions, "ticks": ruler.ticks(*place(points[[0, -1]]))}
    if common := {label: each[name] for label, each in COMMON_SETTINGS.items() if name in each}:
        axis["marks"] = {
            label: place(np.array([value])).item()
            for label, value in common.items()
            if points[0] <= value <= points[-1]
        }
    return axis
