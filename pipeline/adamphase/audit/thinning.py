"""What can still be said of a log that holds only some of the optimizer's steps."""

import numpy as np

from adamphase.arrays import Columns

_ORDER_FREE = ("steps", "mean", "drift_independent", "rms_gradient", "peak_gradient", "spike_")


def without_order(found: Columns) -> Columns:
    """The findings on the values alone. Every verdict needs the steps between them too."""
    width = len(found["verdict"])
    kept = {
        name: values if name.startswith(_ORDER_FREE) else np.full(width, np.nan)
        for name, values in found.items()
    }
    return kept | {"verdict": np.full(width, "undecided"), "steps_needed": np.full(width, np.inf)}
