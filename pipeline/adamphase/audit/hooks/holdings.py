"""The parameters that an optimizer holds in this process: their names, and their shards."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module
    from torch.optim import Optimizer


@dataclass(frozen=True, eq=False)
class Holding:
    parameter: "Tensor"
    name: str
    group: int

    @property
    def shape(self) -> tuple[int, ...]:
        """That of this process's part. A scalar counts as one row."""
        return _shape(local(self.parameter))

    @property
    def whole_shape(self) -> tuple[int, ...]:
        return _shape(self.parameter)

    @property
    def offsets(self) -> tuple[int, ...]:
        """Where this process's part begins, along each axis of the whole."""
        if self.shape == self.whole_shape:
            return (0,) * len(self.shape)
        sharded: Any = self.parameter
        return tuple(sharded.__create_chunk_list__()[0].offsets)  # the protocol of checkpoints


def _shape(tensor: "Tensor") -> tuple[int, ...]:
    from torch.nn.parameter import is_lazy

    return (0,) if is_lazy(tensor) else tuple(tensor.shape) or (1,)


def holdings(optimizer: "Optimizer", model: "Module | None") -> list[Holding]:
    names = {parameter: name for name, parameter in named_parameters(model).items()}
    found = []
    for number, group in enumerate(optimizer.param_groups):
        for place, parameter in enumerate(group["params"]):
            name = group["param_names"][place] if "param_names" in group else None
            name = names.get(parameter) or name or f"group{number}.param{place}"
            found.append(Holding(parameter, name, number))
    return found


def named_parameters(model: "Module | None") -> dict[str, "Tensor"]:
    """Named as they were before `torch.compile`, whose wrapper answers to those names too."""
    pairs = () if model is None else model.named_parameters()
    return {name.replace("_orig_mod.", ""): parameter for name, parameter in pairs}


def local(tensor: "Tensor") -> "Tensor":
    """This process's part of a DTensor, or else the tensor itself."""
    return tensor.to_local() if hasattr(tensor, "to_local") else tensor


def rank_and_world() -> tuple[int, int]:
    from torch import distributed

    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1
