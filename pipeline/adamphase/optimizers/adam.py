"""Adam (Kingma and Ba, 2015), and AMSGrad and RMSprop as its options.

    m <- beta1 m + (1 - beta1) g        v <- beta2 v + (1 - beta2) g^2
    u = (m/c1) / (sqrt(v/c2) + eps)     c1 = 1 - beta1^t,  c2 = 1 - beta2^t

That is PyTorch's rule. Where the denominator is 0 there is no step.
"""

import math
from typing import Literal

from adamphase.elementary import fma
from adamphase.optimizers.arithmetic import average, larger
from adamphase.optimizers.rounding import average_square
from adamphase.optimizers.rule import Rule, Step, Values
from adamphase.optimizers.stationary_form import StationaryForm


def rule(
    correction: Literal["moments", "in_lr", "none"] = "moments",
    maximum: Literal["none", "raw", "corrected"] = "none",
    eps_inside: bool = False,
    initial_v: float = 0.0,
) -> Rule:
    """One member of the family.

    correction: "in_lr" scales the step by sqrt(c2)/c1 instead, so eps acts as eps/sqrt(c2).
    maximum: AMSGrad's running maximum, of v before ("raw") or after its correction.
    eps_inside: sqrt(v + eps) in place of sqrt(v) + eps.
    """
    max_of_raw, max_of_corrected = maximum == "raw", maximum == "corrected"
    corrects_m, corrects_lr = correction != "none", correction == "in_lr"
    corrects_v = correction == "moments" and not max_of_corrected
    size = 2 if maximum == "none" else 3

    def update(g: float, memory: Values, hyper: Values, step: Step) -> tuple[Values, Values]:
        beta1, beta2, eps = hyper[:3]
        m = average(memory[0], g, beta1)
        square = v = average_square(memory[1], g, beta2, step)
        peak = memory[-1]
        if max_of_raw:
            square = peak = larger(square, peak)
        if max_of_corrected:
            square /= step.c2
            square = peak = larger(square, peak)
        # Multiplying through by c2 corrects v without a division.
        c = step.c2 if corrects_v else 1.0
        if eps_inside:
            root = math.sqrt(c * fma(eps, c, square))
        else:
            root = fma(eps, c, math.sqrt(c * square))
        above = m * (math.sqrt(step.c2) if corrects_lr else c)
        below = root * step.c1 if corrects_m else root
        return (above, below), (m, v, peak)[:size]

    memory = {"m": 0.0, "v": initial_v} | ({} if maximum == "none" else {"v_max": 0.0})
    hyperparameters = {"beta1": 0.0, "beta2": 0.0, "eps": 0.0}
    return Rule(
        update,
        memory,
        hyperparameters,
        corrects_bias=corrects_m,
        is_fraction=True,
        has_spike_sums=True,
        settles="averages" if maximum == "none" else "maximum",
        stationary=StationaryForm(eps="inside" if eps_inside else "outside")
        if maximum == "none"
        else "its denominator is a running maximum, which depends on the whole past",
    )
