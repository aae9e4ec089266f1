"""Recording a sample of a PyTorch optimizer's gradients."""

import math
import warnings
import weakref
from collections.abc import Callable
from functools import cache
from io import BufferedWriter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from adamphase.audit.hooks.files import create, refuse_existing
from adamphase.audit.hooks.holdings import holdings, local, rank_and_world
from adamphase.audit.hooks.hook import StepHook, refuse_capture
from adamphase.audit.hooks.taps import Tap, draw_taps, take_sparse
from adamphase.audit.recording import Header
from adamphase.errors import InputError
from adamphase.parameters import Number
from adamphase.resources import user_path

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module
    from torch.optim import Optimizer

_COORDINATES = Number("coordinates", 16, 1, 1e5, whole=True)
_SEED = Number("seed", 0, 0, 2**53, whole=True)


def record(
    optimizer: Any,
    path: str | PathLike[str],
    *,
    model: "Module | None" = None,
    coordinates: int = 16,
    seed: int = 0,
    overwrite: bool = False,
) -> "Recorder":
    """Append the gradients that an optimizer uses to a file, at each of its steps from now on.

    Args:
        optimizer: A torch optimizer, a wrapper around one, or a Hugging Face Trainer.
        path: The file. `check` can read it at any time, and it needs no closing.
        model: Supplies the parameters' names.
        coordinates: The most entries to keep of each parameter.
        seed: Chooses those entries.
        overwrite: Replace an existing file, which is otherwise refused.

    Returns:
        A `Recorder`.
    """
    sampling = _COORDINATES.parse(coordinates), _SEED.parse(seed)
    return Recorder(optimizer, model, user_path(path), overwrite, sampling)


class Recorder(StepHook):
    """A recording in progress, made by `record`. Its `path` is the file that it writes.

    `close`, or the end of a `with` block, detaches it.
    """

    def __init__(
        self,
        target: Any,
        model: "Module | None",
        path: Path,
        overwrite: bool,
        sampling: tuple[int, int],
    ) -> None:
        self.path = path
        """Where this process records. A rank after the first settles that at its first step."""
        self._overwrite, self._sampling = overwrite, sampling
        self._file: BufferedWriter | None = None
        self._taps: list[Tap] = []
        self._has_rows = self._has_warned = False
        if rank_and_world()[1] == 1 and not overwrite:
            refuse_existing(path)
        super().__init__(target, model, f"Recording to {path}")

    def close(self) -> None:
        """Stop recording, and close the file."""
        super().close()
        self._model, self._taps = None, []
        if self._file:
            self._file.raw.close()  # all is flushed, but for a row that a full disk refused

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_file": None, "_taps": [], "_decays": {}}

    def _reference(self) -> Callable[[], Self]:
        """Strongly, since a recording goes on if the user keeps no recorder."""
        return lambda: self

    def _begin(self, optimizer: "Optimizer", whole: "Optimizer") -> None:
        if self._has_rows:
            raise InputError("the optimizer was replaced. Record the new one to another file.")
        self._prepare(optimizer)
        # The others wait for the first step, by which time rank 0 has taken the name if it wants.
        if rank_and_world()[0] == 0:
            self._write_header()

    def _prepare(self, optimizer: "Optimizer") -> None:
        import torch

        self._taps = draw_taps(holdings(optimizer, self._model), *self._sampling)
        self._first_values = _changeable(optimizer.param_groups)
        self._skips_absent_entries = isinstance(optimizer, torch.optim.SparseAdam)
        self._adds_decay = _adds_decay(optimizer)
        self._spans_devices = len({tap.index.device for tap in self._taps}) > 1
        is_double = any(tap.parameter.dtype == torch.float64 for tap in self._taps)
        self._dtype = torch.float64 if is_double else torch.float32
        rank, world = rank_and_world()
        self._header = Header(
            row_type="<f8" if is_double else "<f4",
            groups=[_settings(optimizer, group) for group in optimizer.param_groups],
            samples=[tap.sample for tap in self._taps],
            rank=rank if world > 1 else None,
        )

    def _write_header(self) -> None:
        if not self._file:
            try:
                self._file = create(self.path, self._overwrite, self._header.rank)
            except OSError as error:
                raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None
            weakref.finalize(self, self._file.raw.close)
            self.path = Path(self._file.name)
        self._file.seek(0)
        self._file.write(self._header.encode())
        self._file.truncate()

    def _before_step(self, optimizer: "Optimizer") -> None:
        if not self._has_rows:  # a checkpoint may have been loaded, or the model moved or sharded
            refuse_capture()
            self._prepare(optimizer)
            self._write_header()
            self._count = _step_count(optimizer, self._taps)
        self._decays = self._l2_terms(optimizer.param_groups) if self._adds_decay else {}

    def _l2_terms(self, groups: list[dict[str, Any]]) -> dict[int, "Tensor"]:
        """By tap. The step takes them from the weights that it begins with."""
        rates = [
            not group.get("decoupled_weight_decay") and group["weight_decay"] for group in groups
        ]
        return {
            number: local(tap.parameter.detach()).take(tap.index) * rate
            for number, tap in enumerate(self._taps if any(rates) else ())
            if (rate := rates[tap.sample.group])
        }

    def _after_step(self, optimizer: "Optimizer") -> None:
        before, self._count = self._count, _step_count(optimizer, self._taps)
        if (before and before == self._count) or getattr(optimizer, "found_inf", False):
            return  # a subclass skipped the step, or GradScaler made a fused optimizer do so
        groups = optimizer.param_groups
        assert self._file
        self._file.write(self._row(groups))
        self._file.flush()
        self._has_rows = True
        self._model = None  # the names are settled, and a model may hold its optimizer
        if not self._has_warned and self._first_values != _changeable(groups):
            self._has_warned = True
            warnings.warn(
                f"The optimizer's groups, betas or eps have changed. {self.path} keeps the "
                "parameters and settings of its first step.",
                stacklevel=2,
            )

    def _row(self, groups: list[dict[str, Any]]) -> bytes:
        import torch

        pieces: list[Tensor] = []
        passed_over: list[tuple[slice, Any]] = []
        for tap in self._taps:
            gradient = tap.parameter.grad
            if gradient is None:
                values = torch.zeros_like(tap.index, dtype=self._dtype)
                passed_over.append((tap.slot, True))
            elif gradient.is_sparse:
                values, present = take_sparse(gradient, tap.index)
                if self._skips_absent_entries:
                    passed_over.append((tap.slot, ~present.cpu().numpy()))
            else:
                values = (local(gradient) if tap.is_sharded else gradient).take(tap.index)
            pieces.append(values)
        if any(group.get("maximize") for group in groups):
            signs = [-1 if groups[tap.sample.group].get("maximize") else 1 for tap in self._taps]
            pieces = [sign * values for sign, values in zip(signs, pieces, strict=True)]
        for number, term in self._decays.items():
            pieces[number] = pieces[number] + term
        if self._spans_devices:
            pieces = [values.cpu() for values in pieces]
        joined = torch.cat(pieces).detach().to("cpu", self._dtype)
        row = joined.numpy().astype(self._header.row_type, copy=False)
        row[np.isnan(row)] = math.inf  # NaN is kept for the coordinates passed over
        for slot, where in passed_over:
            row[slot][where] = math.nan
        return row.tobytes()


def _step_count(optimizer: "Optimizer", taps: list[Tap]) -> tuple[int, float] | None:
    """The first tap that has a gradient and its steps so far, if a kind of torch's counts them."""
    if isinstance(optimizer, _torchs_own()):
        for number, tap in enumerate(taps):
            if tap.parameter.grad is not None:
                steps = optimizer.state.get(tap.parameter, {}).get("step")
                return None if steps is None else (number, float(steps))
    return None


def _settings(optimizer: "Optimizer", group: dict[str, Any]) -> dict[str, str | float]:
    from torch import optim

    settings: dict[str, str | float]
    if "betas" in group and isinstance(group.get("eps"), int | float):
        beta1, beta2 = map(float, group["betas"][:2])
        names = {
            "amsgrad": group.get("amsgrad"),
            "nadam": isinstance(optimizer, optim.NAdam),
            "adamax": isinstance(optimizer, optim.Adamax),
        }
        name = next((name for name, applies in names.items() if applies), "adam")
        settings = {"optimizer": name, "beta1": beta1, "beta2": beta2}
    elif "centered" in group and not (group["centered"] or group["momentum"]):
        settings = {"optimizer": "rmsprop", "beta2": float(group["alpha"])}
    else:
        raise InputError(
            "record needs Adam, AdamW, plain RMSprop, or another optimizer with betas and eps."
        )
    dtypes = (str(parameter.dtype).removeprefix("torch.") for parameter in group["params"])
    return settings | {"eps": float(group["eps"]), "dtype": next(dtypes, "float32")}


@cache
def _torchs_own() -> tuple[type, ...]:
    from torch import optim

    return optim.Adam, optim.AdamW, optim.Adamax, optim.NAdam, optim.RAdam, optim.RMSprop


def _adds_decay(optimizer: "Optimizer") -> bool:
    """Whether its weight decay is an L2 term, which enters the moments with the gradient.

    Other libraries' optimizers mostly decouple it, and there is no way to ask them.
    """
    from torch import optim

    return isinstance(optimizer, _torchs_own()) and not isinstance(optimizer, optim.AdamW)


def _changeable(groups: list[dict[str, Any]]) -> list[object]:
    return [(*group.get("betas", ()), group.get("alpha"), group.get("eps")) for group in groups]
