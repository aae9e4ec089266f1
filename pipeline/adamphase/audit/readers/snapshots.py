"""Refusing the state of a model or an optimizer, whose rows would be taken for steps."""

from collections.abc import Collection, Mapping

from adamphase.errors import InputError

_STATE_KEYS = (
    {"param_groups"},
    {"exp_avg", "exp_avg_sq"},
    {"exp_avg", "exp_inf"},
    {"step", "square_avg"},
    {"momentum_buffer"},
    {"count", "mu", "nu"},
    {"optimizer_states"},
    {"optimizer_state_dict"},
    {"state_dict"},
)
_CURE = (
    "A check needs the gradients of many steps, with one row a step. Record them during training "
    "with adamphase.record."
)


def snapshot_error(name: str, what: str) -> InputError:
    return InputError(f"{name} is {what} at one moment, and no log of gradients. {_CURE}")


def refuse_state(name: str, source: object) -> None:
    """Raise for a torch or optax optimizer, or any level of its state."""
    if _is_state(source):
        raise snapshot_error(name, "an optimizer's state")
    if hasattr(source, "named_parameters") or (
        isinstance(source, Mapping) and hasattr(source, "_metadata")  # a module's state_dict
    ):
        raise snapshot_error(name, "a model's weights")


def _is_state(source: object) -> bool:
    keys: Collection[object] = getattr(source, "_fields", ())
    inner: Collection[object] = source if isinstance(source, tuple) else ()
    if isinstance(source, Mapping):
        keys, inner = source.keys(), source.values()
    return (
        hasattr(source, "param_groups")
        or any(all(key in keys for key in state) for state in _STATE_KEYS)
        or any(_is_state(each) for each in inner if isinstance(each, Mapping | tuple))
    )


def refuse_one_step(name: str, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Raise for tensors in their parameters' own shapes, which stacking steps would not give."""
    own = [shape for key, shape in shapes.items() if key.endswith(("weight", "bias")) and shape]
    sizes = {size for shape in own if len(shape) > 1 for size in shape}
    # A bias is as long as a side of its weight.
    has_bias = any(len(shape) == 1 and shape[0] in sizes for shape in own)
    if has_bias and len({shape[0] for shape in own}) > 1:
        raise snapshot_error(name, "a model's weights or gradients")
