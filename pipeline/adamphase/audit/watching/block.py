"""Summing an optimizer's moments over one block of steps, on the device that holds them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from adamphase.arrays import Bools, Floats
from adamphase.audit.bias import Sums
from adamphase.audit.hooks.holdings import Holding, local

if TYPE_CHECKING:
    from torch import Tensor
    from torch.optim import Optimizer

_RUNS, _RUN = 4, 4
_COLUMNS = _RUNS * _RUN
"""A row is judged by a few runs of entries, spread along it. Each run costs one read of memory."""
_LEAST_EPS = 1e-30  # keeps w finite where eps and v are 0


def second_moment(state: dict[str, Any]) -> "Tensor | None":
    """What Adam takes the root of, or None unless the state is like Adam's."""
    v = state.get("max_exp_avg_sq")
    v = state.get("exp_avg_sq") if v is None else v
    return None if v is None or state.get("exp_avg") is None or v.is_complex() else local(v)


def eps_share(state: dict[str, Any], group: dict[str, Any]) -> float:
    """The share of a parameter's entries whose denominator is now mostly eps."""
    v = second_moment(state)
    if v is None or not v.numel():
        return math.nan
    bar = float(group["eps"]) ** 2 * _correction(group, _steps_taken(state, group))
    # `v < bar` would round the bar to v's type, in which it may be 0.
    below = [int((part.double() < bar).sum()) for part in v.flatten().chunk(v.numel() // 2**20 + 1)]
    return sum(below) / v.numel()


def on_host(tensor: "Tensor") -> Floats:
    return tensor.cpu().numpy().astype(np.float64)


def has_had_gradient(state: dict[str, Any], rows: int) -> Bools:
    """For each row, whether any of its entries has, sampled or not."""
    v = second_moment(state)
    if v is None or not v.numel() or (v.shape[:1] or (1,)) != (rows,):
        return np.zeros(rows, bool)
    return np.asarray(v.reshape(rows, -1).amax(1).ne(0).cpu())


def _sample(matrix: "Tensor") -> "Tensor":
    rows, width = matrix.shape
    if width <= _COLUMNS:
        return matrix
    (down, across), part = matrix.stride(), width // _RUNS
    first = int(matrix.storage_offset()) + (part - _RUN) // 2 * across
    return matrix.as_strided((rows, _RUNS, _RUN), (down, part * across, across), first)


def _steps_taken(state: dict[str, Any], group: dict[str, Any]) -> float:
    return float(state.get("step", group.get("step", math.inf)))


def _correction(group: dict[str, Any], steps: float) -> float:
    return float(1 - float(group["betas"][1]) ** max(steps, 1))


def open_banks(optimizer: "Optimizer", held: Sequence[Holding]) -> list["Bank"]:
    """Parameters whose samples can be stacked share a bank, so a step costs few operations."""
    alike = defaultdict(list)
    for each in held:
        state, group = optimizer.state.get(each.parameter, {}), optimizer.param_groups[each.group]
        v = second_moment(state)
        if v is not None and v.numel() and v.shape == local(each.parameter).shape:
            columns = min(math.prod(each.shape[1:]), _COLUMNS + 1) if v.dim() > 1 else 0
            steps = _steps_taken(state, group)
            alike[each.group, steps, v.device, v.dtype, v.dim() > 0, columns].append(each)
    return [Bank(optimizer, members, key[1]) for key, members in alike.items()]


class Bank:
    """The sums for some parameters of one group. It reads their moments and never a gradient."""

    def __init__(self, optimizer: "Optimizer", members: list[Holding], steps_taken: float) -> None:
        import torch

        self.members, self._steps_taken, self._steps = members, steps_taken, 0
        self._is_sparse = isinstance(optimizer, torch.optim.SparseAdam)
        stored = optimizer.state[members[0].parameter]["exp_avg"].dtype
        self._rounding = 2 * torch.finfo(stored).eps
        self._dtype = torch.promote_types(stored, torch.float32)
        self._m, _ = self._moments(optimizer)
        self._sums = self._m.new_zeros((7, *self._m.shape))

    def add_step(self, optimizer: "Optimizer") -> None:
        group = optimizer.param_groups[self.members[0].group]
        before, (m, v) = self._m, self._moments(optimizer)
        self._m = m
        self._steps += 1
        correction = _correction(group, self._steps_taken + self._steps)
        w = v.div_(correction).sqrt_().add_(max(group["eps"], _LEAST_EPS)).reciprocal_()

        # The change in m gives (1 - beta1) g as the optimizer used it. Rounding is no gradient.
        self._beta1 = group["betas"][0]
        g = m - before * self._beta1
        size = g.abs().sub_(before.abs(), alpha=self._rounding).clamp_min_(0)

        skipped, sum_m, sum_w, sum_mw, sum_size, sum_sign, sum_square = self._sums
        if self._is_sparse or any(each.parameter.grad is None for each in self.members):
            has_moved = m != before
            skipped += ~has_moved
            m, w, size = m * has_moved, w * has_moved, size * has_moved
        sum_m += m
        sum_w += w
        sum_mw.addcmul_(m, w)
        sum_size += size
        sum_square.addcmul_(size, size)
        sum_sign.addcmul_(g.sign_(), size.sign_())

    def close(self, earlier_signs: list["Tensor | None"]) -> Iterator[tuple["Tensor", Floats]]:
        """For each member: its `Sums` as one tensor, and their `by_row` with the mean of g^2.

        This waits for the device.
        """
        import torch

        skipped, _, _, _, size, _, square = self._sums
        steps, gain = skipped.neg_().add_(self._steps), 1 / (1 - self._beta1)
        size *= gain
        sums = self._sums[:-1]
        mean_square = (square / steps.clamp_min(1)).mean(-1) * gain**2
        counts = [each.shape[0] for each in self.members]
        signs = [
            size.new_zeros(count, size.shape[1]) if each is None else each.to(size)
            for each, count in zip(earlier_signs, counts, strict=True)
        ]
        rows = on_host(torch.stack([*Sums(*sums).by_row(torch.cat(signs)), mean_square]))
        ends = np.cumsum(counts)[:-1].tolist()
        return zip(sums.tensor_split(ends, 1), np.split(rows, ends, 1), strict=True)

    def _moments(self, optimizer: "Optimizer") -> tuple["Tensor", "Tensor"]:
        states = [optimizer.state.get(each.parameter, {}) for each in self.members]
        return (
            self._stacked([local(state["exp_avg"]) for state in states]),
            self._stacked([second_moment(state) for state in states]),
        )

    def _stacked(self, tensors: list[Any]) -> "Tensor":
        import torch

        if tensors[0].dim() > 1:
            joined = torch.cat([_sample(each.flatten(1)) for each in tensors]).flatten(1)
        else:
            joined = (torch.cat if tensors[0].dim() else torch.stack)(tensors).unsqueeze(1)
        return joined.to(self._dtype)
