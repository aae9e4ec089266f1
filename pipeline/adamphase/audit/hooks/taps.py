"""The entries of each torch parameter that a recording keeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from adamphase.audit.hooks.holdings import Holding, local
from adamphase.audit.log import MOST_COORDINATES
from adamphase.audit.recording import Sample
from adamphase.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Tap:
    parameter: "Tensor"
    sample: Sample
    index: "Tensor"
    slot: slice
    is_sharded: bool


def draw_taps(held: Sequence[Holding], coordinates: int, seed: int) -> list[Tap]:
    """They are drawn from this process's part, and named by their places in the whole."""
    import torch

    generator = np.random.default_rng(seed)
    taps: list[Tap] = []
    for each in held:
        if each.parameter.is_complex():
            raise InputError(f"{each.name} is complex. Only real parameters can be recorded.")
        if not (size := math.prod(each.shape)):
            continue
        indices = np.sort(generator.choice(size, min(size, coordinates), replace=False))
        start = taps[-1].slot.stop if taps else 0
        if start + len(indices) > MOST_COORDINATES:
            raise InputError(
                f"coordinates = {coordinates} for each parameter makes more than the "
                f"{MOST_COORDINATES:,} in all that a check can read. Lower it."
            )
        places = np.unravel_index(indices, each.shape) + np.array(each.offsets)[:, None]
        sample = Sample(
            each.name, each.group, np.ravel_multi_index(places, each.whole_shape).tolist()
        )
        index = torch.as_tensor(indices, dtype=torch.int64, device=each.parameter.device)
        slot, is_sharded = (
            slice(start, start + len(indices)),
            local(each.parameter) is not each.parameter,
        )
        taps.append(Tap(each.parameter, sample, index, slot, is_sharded))
    return taps


def take_sparse(gradient: "Tensor", index: "Tensor") -> tuple["Tensor", "Tensor"]:
    """The entries at these flat indices, and which are stored, without a dense copy."""
    import torch

    gradient = gradient.coalesce()
    stored, values = gradient.indices(), gradient.values()
    if not len(values):
        return values.new_zeros(len(index)), torch.zeros_like(index, dtype=torch.bool)
    rows = stored[0]
    for size, positions in zip(gradient.shape[1:], stored[1:], strict=False):
        rows = rows * size + positions
    width = values[0].numel()
    found = torch.searchsorted(rows, index // width).clamp(max=len(rows) - 1)
    present = rows[found] == index // width
    return torch.where(present, values.take(found * width + index % width), 0), present
