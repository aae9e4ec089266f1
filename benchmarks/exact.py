"""The exact boundary against the paper's script, and the exact functions on hard inputs."""

import itertools
import math
from functools import partial

import numpy as np

import adamphase
from harness import Figure, Ratio, Skipped, Timing, best_seconds, script_functions

SCRIPT_SAMPLES = 6_000_000
SCRIPT_BISECTIONS = 50
SCRIPT_FURTHER_DRIFTS = 5  # at both ends of the bracket, and three for the interval

SPIKE_CASES = [
    {},
    {"beta2": 0.0},
    {"beta2": 1e-9, "C": 1e10},
    {"beta2": 0.95},
    {"beta2": 0.999999},
    {"beta2": 0.999999, "C": 1e10},
    {"beta1": 0.9999, "beta2": 0.97, "C": 1e10},
    {"beta1": 0.0, "C": 2.0},
    {"C": 1e10, "eps_inside": True},
    {"clip": 5e3},
]
LAW_CASES = [
    (20, 5_000, "C", 1e4, {"noise": 3}),
    (20, 2_000, "C", 1e4, {"batch": 8}),
    (20, 2_000, "C", 1e4, {"batch": 990}),
    (300, 300, "C", 1e4, {"burst": 10}),
    (300, 100, "tail", 1.5, {"law": "lomax"}),
    (300, 100, "sigma", 3.0, {"law": "lognormal"}),
    (300, 100, "tail", 1.5, {"law": "student"}),
]
"""The most that a cell may cost over a plain one, the cells to time, and what varies among them."""


def script_cell(script, C):
    """The work of the script's boundary table for one cell."""
    *draws, _, _ = script.sample_W(C, 0.1, 0.9, 0.999, SCRIPT_SAMPLES, seed=0)
    low, high = 1e-6, 1e7
    for _ in range(SCRIPT_BISECTIONS + SCRIPT_FURTHER_DRIFTS):
        middle = math.sqrt(low * high)
        ascends = script.drift_from_W(*draws, C, 0.9, 0.999, middle)[0] < 0
        low, high = (middle, high) if ascends else (low, middle)


def nearby(value, count):
    """Distinct values, so that no two cells share a transform."""
    return value * np.linspace(1, 0.999, count)


def ratios(script):
    if script is None:
        yield Skipped("One boundary cell against the paper's script")
        return
    baseline = partial(script_cell, script_functions(script), 1e4)
    C = nearby(1e4, 20_000)
    yield Ratio(
        "One boundary cell, C = 1e4",
        "script",
        best_seconds(baseline, repeats=1, warm_up=False),
        best_seconds(partial(adamphase.boundary, C=C)) / C.size,
        target=100_000,
    )


def figures():
    """A cell of each kind of law over a plain one. No two cells share their atoms."""
    rounds = itertools.count()

    def seconds(function, count, varied, value, **case):
        def call():
            function(**case, **{varied: nearby(value * (1 + 1e-9 * next(rounds)), count)})

        return best_seconds(call) / count

    for function in (adamphase.drift, adamphase.boundary):
        plain = seconds(function, 20_000, "C", 1e4)
        for limit, count, varied, value, case in LAW_CASES:
            ratio = seconds(function, count, varied, value, **case) / plain
            words = " ".join(f"{name}={each}" for name, each in case.items())
            yield Figure(f"{function.__name__} with {words}, over plain", ratio, "x", most=limit)


def label(case):
    return " ".join(f"{name}={value:g}" for name, value in case.items()) or "defaults"


def repeated(function, arguments, count):
    for _ in range(count):
        function(**arguments)


def spike_timings():
    for case in SPIKE_CASES:
        for function in (adamphase.drift, adamphase.boundary):
            name = function.__name__
            seconds = best_seconds(partial(repeated, function, case, 200))
            yield Timing(name, "Python scalars", label(case), seconds, 200, "call")
            seconds = best_seconds(partial(function, delta=nearby(0.1, 5_000), **case))
            yield Timing(name, "Python arrays", label(case), seconds, 5_000, "cell")
        seconds = best_seconds(partial(adamphase.drift, eps=np.logspace(-8, 8, 100_000), **case))
        yield Timing("drift along eps", "Python arrays", label(case), seconds, 100_000, "eps")
        for axis in ("lam", "C", "beta2", "beta1", "delta"):
            fixed = {name: value for name, value in case.items() if name != axis}
            varied = {"eps": nearby(1e-8, 30)} if axis == "delta" else {"delta": nearby(0.1, 30)}
            seconds = best_seconds(partial(adamphase.boundary, solve_for=axis, **fixed, **varied))
            yield Timing(f"boundary in {axis}", "Python arrays", label(fixed), seconds, 30, "cell")


def law_timings():
    rng = np.random.default_rng(0)
    for size in (5, 300, 10_000):
        for share_of_zeros, beta2 in ((0, 0.999), (0, 0.95), (0, 0.999999), (0.9, 0.999), (0.9, 0)):
            values = np.append(0.1 + rng.standard_t(2, size - 1), 0)
            masses = np.append(np.full(size - 1, (1 - share_of_zeros) / (size - 1)), share_of_zeros)
            count = max(3_000 // size, 1)
            law = {"values": values, "probabilities": masses, "beta1": nearby(0.9, count)}
            case = f"values={size} zeros={share_of_zeros:g} beta2={beta2:g}"
            for function in (adamphase.drift, adamphase.boundary):
                seconds = best_seconds(partial(function, beta2=beta2, **law))
                name = f"{function.__name__} of a finite law"
                yield Timing(name, "Python arrays", case, seconds, count * (size + 2), "value")


def search_timings():
    """Boundaries along the axes that change the atoms."""
    for axis, case in (
        ("batch", {}),
        ("noise", {}),
        ("burst", {"C": 100}),
        ("clip", {"law": "lomax"}),
        ("tail", {"law": "lomax"}),
        ("sigma", {"law": "lognormal"}),
    ):
        call = partial(adamphase.boundary, solve_for=axis, delta=nearby(0.1, 10), **case)
        yield Timing(
            f"boundary in {axis}", "Python arrays", str(case), best_seconds(call), 10, "cell"
        )


def timings():
    yield from search_timings()
    yield from spike_timings()
    yield from law_timings()
    for beta1, beta2 in ((0.9, 0.999), (0.9, 0.95), (0.0, 0.0), (0.9999, 0.5), (0.9999, 0.999999)):
        case = {"beta1": beta1, "beta2": beta2}
        seconds = best_seconds(partial(adamphase.kappa, delta=nearby(0.1, 2_000), **case))
        yield Timing("kappa", "Python arrays", label(case), seconds, 2_000, "cell")
