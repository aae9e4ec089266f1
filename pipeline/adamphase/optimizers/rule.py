"""What an update rule is, be it packaged or a user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from adamphase.errors import InputError
from adamphase.optimizers.stationary_form import StationaryForm
from adamphase.problems.declarations import require_function, require_named_numbers

Values: TypeAlias = tuple[float, ...]


class Step(NamedTuple):
    """What a rule can know besides its gradient. Fields that it does not read cost nothing."""

    t: float
    """The number of this step, from 1."""
    c1: float
    """The bias correction 1 - beta1^t."""
    c2: float
    """The bias correction 1 - beta2^t."""
    x: float
    """The coordinate, before the step."""
    gradient_norm: float
    """The Euclidean norm of the gradient over all coordinates."""


@dataclass(frozen=True)
class Rule:
    """An optimizer's update for one coordinate. Each step is x <- x - lr u.

    Give it as `optimizer`, or name it as "module:attribute". Most rules need only the first three
    fields. Those from `stationary` on, but for `decays_x`, serve the packaged rules.
    """

    update: Callable[[float, Values, Values, Step], tuple[Any, Values]]
    """`update(g, memory, hyperparameters, step)` returns u and the new memory. numba compiles it.

    g is a float, and the next two are tuples of floats. `step` has the fields `t` (from 1), the
    bias corrections `c1` and `c2`, the coordinate `x`, and `gradient_norm` over all coordinates.
    """
    memory: Mapping[str, float] = field(default_factory=dict)
    """What the rule remembers, in the order of its tuple, with the values at the start."""
    hyperparameters: Mapping[str, float] = field(default_factory=dict)
    """Their defaults, in the order of their tuple."""
    lr: float = 1e-3
    """The default step size."""
    corrects_bias: bool = True
    """False promises that `update` reads neither `step.c1` nor `step.c2`, which saves time."""
    is_fraction: bool = False
    """True says that u is a pair, numerator and denominator, and that `step.x` goes unread.

    The stepper then divides, faster than the rule could. A denominator of 0 means no step.
    """
    settles: Literal["averages", "maximum", "clip"] | None = None
    """What limits how soon its runs settle. Leave it out, and the rule is probed.

    "averages": only moving averages, whose decays are beta1, beta2 and beta3. "maximum": those, and
    a running maximum of v. "clip": those, and a bound of t^(1/4) on g / max(sqrt(v), eps).
    """
    stationary: StationaryForm | str = "nothing is known about the form of its step"
    """What the exact drift needs to know of it, or the reason why that does not cover it."""
    decays_x: bool = False
    """True has the stepper add weight_decay x to u, from the hyperparameter of that name.

    So a rule with decoupled weight decay need not read `step.x`, and can be a fraction.
    """
    follows_gradient: bool = False
    """True says that u is g itself, cut to the hyperparameter `clip` if there is one."""
    centres_v: bool = False
    """True says that v averages (g - m)^2 and gains eps at each step, as AdaBelief's does."""
    has_spike_sums: bool = False
    """True says that its memory is the first of Adam's m, v and the maximum of v, and that it reads
    only `step.c1` and `step.c2`. A packaged rule then goes from spike to spike."""
    scalars: tuple[str, ...] = ()
    """The memory that no gradient enters, such as a schedule's. A narrow type does not round it."""
    nanoseconds: float = 1.0
    """Roughly what a step takes. With `has_spike_sums` it chooses the method, and so the bits."""

    def __post_init__(self) -> None:
        require_function("Rule.update", self.update)
        require_named_numbers("Rule.memory", self.memory)
        require_named_numbers("Rule.hyperparameters", self.hyperparameters)
        if self.settles not in (None, "averages", "maximum", "clip"):
            raise InputError(f"Rule.settles = {self.settles!r} is not known. Leave it out.")
        if self.decays_x and "weight_decay" not in self.hyperparameters:
            raise InputError("Rule.decays_x needs a hyperparameter named weight_decay. Add it.")
        if "lr" in self.hyperparameters:
            raise InputError("The stepper multiplies u by lr itself. Set its default as Rule.lr.")
