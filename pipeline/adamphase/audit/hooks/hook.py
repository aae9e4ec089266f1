"""Running something after each true step of an optimizer, without ever ending the training."""

import sys
import warnings
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from adamphase.errors import InputError

if TYPE_CHECKING:
    from torch.nn import Module
    from torch.optim import Optimizer

# Where accelerate, Lightning, DeepSpeed and ZeroRedundancyOptimizer keep the real optimizer.
_INNER = ("optimizer", "optim")


class StepHook(ABC):
    """`close`, or the end of a `with` block, detaches it.

    It and its optimizer must not both hold the other. Such a cycle would keep a finished model on
    its device, and its process group's threads running into the interpreter's exit.
    """

    def __init__(self, target: Any, model: "Module | None", activity: str) -> None:
        self._hooked: weakref.ref[Optimizer] | None = None
        self._model = model
        self._activity = activity
        self._handles: list[Any] = []
        self._is_stepping = self._is_closed = False
        self._failure = ""
        if model is not None and not hasattr(model, "named_parameters"):
            raise InputError(f"model must be a torch.nn.Module, not a {type(model).__name__}.")
        if hasattr(target, "add_callback") and hasattr(target, "create_optimizer"):
            target.add_callback(_trainer_callback(self))
        else:
            self._attach(target)

    @abstractmethod
    def _reference(self) -> Callable[[], Self | None]:
        """How the optimizer holds this hook."""

    @abstractmethod
    def _begin(self, optimizer: "Optimizer", whole: "Optimizer") -> None:
        """Prepare for this optimizer, or refuse it.

        `whole` is the same, unless ZeRO shares the parameters out: then it lists them all.
        """

    def _before_step(self, optimizer: "Optimizer") -> None:
        """It may be called more than once for a step. The last call counts."""
        return

    @abstractmethod
    def _after_step(self, optimizer: "Optimizer") -> None:
        """By now a closure has run, and a fused optimizer has unscaled the gradients."""

    def close(self) -> None:
        self._is_closed = True
        self._unhook()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as in a saved model that keeps its watcher, is closed and holds no tensors."""
        return vars(self) | {"_hooked": None, "_model": None, "_handles": [], "_is_closed": True}

    def _attach(self, target: Any) -> None:
        import torch

        layers = _layers(target)
        optimizer = layers[-1]
        if self._hooked and self._hooked() is optimizer:
            return
        self._begin(optimizer, next((each for each in layers if "optim" in vars(each)), optimizer))
        self._unhook()
        hooked = self._hooked = weakref.ref(optimizer)
        reference = self._reference()

        def on_step(is_after: bool) -> None:
            if (hook := reference()) and (stepping := hooked()):
                hook._on_step(stepping, is_after)

        # The compiler would trace the hooks' counters, and compile again at every step.
        uncompiled: Any = torch.compiler.disable
        self._handles = [
            optimizer.register_step_pre_hook(uncompiled(lambda *_: on_step(False))),
            optimizer.register_step_post_hook(uncompiled(lambda *_: on_step(True))),
        ]

    def _unhook(self) -> None:
        # Removing a hook while torch loops over them would raise, so a step leaves them idle.
        while self._handles and not self._failure:
            self._handles.pop().remove()

    def _on_step(self, optimizer: "Optimizer", is_after: bool) -> None:
        # A subclass that calls `super().step()` runs the hooks twice. The inner call is the step.
        was_stepping, self._is_stepping = self._is_stepping, not is_after
        if self._is_closed:
            return
        try:
            if not is_after:
                self._before_step(optimizer)
            elif was_stepping:
                refuse_capture()
                self._after_step(optimizer)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._failure = f"{self._activity} has stopped, and training goes on: {error}"
        self.close()
        warnings.warn(self._failure, stacklevel=2)


def refuse_capture() -> None:
    """Waiting for the device would spoil the capture, and a replay calls no hook."""
    cuda = sys.modules["torch.cuda"]
    if cuda.is_initialized() and cuda.is_current_stream_capturing():
        raise InputError("a step inside a CUDA graph cannot be seen.")


def _layers(target: Any) -> list["Optimizer"]:
    """Its wrappers, and last the optimizer that keeps the state."""
    from torch.optim import Optimizer

    if not isinstance(target, Optimizer) and not hasattr(target, "optimizer"):
        hint = " With Lightning, call it in configure_optimizers." * hasattr(target, "fit_loop")
        raise InputError(
            "The first argument must be a torch.optim optimizer or a Hugging Face Trainer, not a "
            f"{type(target).__name__}.{hint}"
        )
    inner = next((each for name in _INNER if (each := getattr(target, name, None))), None)
    return (
        [target] if inner is None and isinstance(target, Optimizer) else [target, *_layers(inner)]
    )


def _trainer_callback(hook: StepHook) -> object:
    """The Trainer makes its optimizer only when it begins to train."""
    from transformers import TrainerCallback

    class Attach(TrainerCallback):  # type: ignore[misc]
        def __init__(self, hook: StepHook) -> None:
            self.hook = hook  # not in a closure, as only the garbage collector frees a class

        def on_train_begin(self, *_: object, model: "Module", optimizer: Any, **__: object) -> None:
            if (hook := self.hook)._is_closed:
                return
            hook._model = model
            try:
                hook._attach(optimizer)
            except Exception as error:
                hook._fail(error)

    return Attach(hook)
