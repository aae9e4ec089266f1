"""Targets that are out of reach. Each is held to a bound near its figure, so that worse fails.

"Limits" in docs/benchmarks.md lists the same ones.
"""

from llvmlite.binding import get_host_cpu_features

from harness import Limit

_NO_OVERLAP = "the rule has little to overlap, and each lane has its own step size"
_WHOLE_RANGE = "it also proves the sign over the whole range"
_DIVIDER = "this CPU's root and division take most of a step"
_ZEROS = "exact zeros widen the range of v"
_WHOLE_BATCH = "each step draws the whole batch"
_FIVE_VALUES = "of a finite law, Python arrays, values=5 zeros=0.9"

LIMITS = {
    "Divergence diagram, optax_rmsprop": Limit(1.1, _NO_OVERLAP),
    "Divergence diagram, sgd": Limit(0.42, _NO_OVERLAP),
    "Adam, beta2 = 0.95, to 1%": Limit(15, _WHOLE_RANGE),
    f"boundary {_FIVE_VALUES} beta2=0": Limit(90, _ZEROS),
    f"boundary {_FIVE_VALUES} beta2=0.999": Limit(8, _ZEROS),
    f"drift {_FIVE_VALUES} beta2=0": Limit(10, _ZEROS),
    "kappa, Python arrays, beta1=0.9999 beta2=0.5": Limit(12, "its sum is long"),
    "sample, Python, lomax batch=16": Limit(19, _WHOLE_BATCH),
    "sampled_boundary, Python, lomax batch=16": Limit(7.5, _WHOLE_BATCH),
    "stepper on a law, Python, lomax, batch = 8": Limit(9, _WHOLE_BATCH),
    "stepper, Python, 1 seeds": Limit(11, "a vector costs the same however full it is"),
    "finite sum, Python, one run": Limit(18, "each step waits for the last"),
    "finite sum, Python, lower_bound": Limit(7, "every step ends an epoch"),
    "trajectory, Python, steps=1e+13 C=1e+10 beta2=0.88 schedule=sqrt": Limit(
        7, "a spike fades in log C memories"
    ),
}

# Measured on Zen 3. A CPU with AVX-512 is held to the targets, or to the bounds above.
if not get_host_cpu_features().get("avx512f"):
    LIMITS |= {
        "Step by step, 1,024 seeds, adamw": Limit(1.3, _DIVIDER),
        "Step by step, 1,024 seeds, nadam": Limit(1.2, _DIVIDER),
        "Step by step, 1,024 seeds, laprop": Limit(1.2, _DIVIDER),
        "Step by step, 1,024 seeds, ademamix": Limit(1.45, _DIVIDER),
        "Step by step, 1,024 seeds, adabelief": Limit(1.4, _DIVIDER),
        "Step by step, 1,024 seeds, adamax": Limit(1.6, "optax's step is short too, with no root"),
        "Step by step, burst = 10": Limit(1.3, "every step needs a draw from a table"),
        "Divergence diagram, adopt": Limit(1.35, _DIVIDER),
        "Adam, beta2 = 0.95, to 1%": Limit(12, _WHOLE_RANGE),
        "Adam, beta2 = 0.999, to 1%": Limit(52, _WHOLE_RANGE),
    }
