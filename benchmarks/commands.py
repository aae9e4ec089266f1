"""First use beside the released commit, and commands and sweeps on hard inputs, from outside."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from harness import Figure, Ratio, Skipped, Timing, best_seconds
from released import RELEASED, has_released, present_environment, released_environment
from shell import adamphase, python, sweep_file

FIRST_COMMANDS = ("boundary C=1e4", "run quick", "run paper")
ROUNDS = 3
CORNERS = ("", "beta2=0 C=2", "beta2=0.999999 C=1e10", "beta1=0.9999 beta2=0.95")
LAW = "values=0,-1,300 probabilities=0.9,0.0996,0.0004 beta2=0.99"
QUESTIONS = {
    "drift": (*CORNERS, LAW, "eps_inside=true"),
    "boundary": (*CORNERS, LAW, "solve_for=beta2", "solve_for=C"),
    "certify": ("", "beta2=0 C=2", "beta2=0.99999 C=1e10"),
}


def log_axis(first, last, count):
    return {"log": [first, last], "num": count}


# For each task kind: its unit of work, and grids with their number of units.
SWEEPS = {
    "drift": (
        "cell",
        {
            "beta2 = 0": ({"beta2": 0, "C": log_axis(2, 1e10, 100_000)}, 1e5),
            "beta2 = 0.999999": ({"beta2": 0.999999, "C": log_axis(2, 1e10, 100_000)}, 1e5),
            "every beta2": ({"beta2": {"near_one": [1, 1e-6], "num": 100_000}}, 1e5),
        },
    ),
    "boundary": (
        "cell",
        {
            "C = 2": ({"beta2": {"near_one": [1, 1e-6], "num": 100_000}, "C": 2}, 1e5),
            "C = 1e10": ({"beta2": {"near_one": [1, 1e-6], "num": 100_000}, "C": 1e10}, 1e5),
            "every C": ({"C": log_axis(2, 1e10, 100_000)}, 1e5),
        },
    ),
    "certify": (
        "cell",
        {
            "beta2 = 0.9": ({"beta2": 0.9, "C": log_axis(2, 1e10, 20)}, 20),
            "beta2 = 0.99999": ({"beta2": 0.99999, "C": log_axis(2, 1e10, 20)}, 20),
        },
    ),
    "sample": (
        "sample",
        {
            "one cell": ({"samples": 1e8}, 1e8),
            "many cells": ({"C": log_axis(1e3, 1e10, 1000), "samples": 1e5}, 1e8),
        },
    ),
    "sampled_boundary": (
        "sample",
        {
            "one cell": ({"samples": 5e7}, 5e7),
            "many cells": ({"C": log_axis(1e3, 1e10, 500), "samples": 1e5}, 5e7),
        },
    ),
    "trajectory": (
        "step",
        {
            "one seed": ({"C": 2, "seeds": 1, "steps": 5e8}, 5e8),
            "10,000 seeds": ({"C": 2, "seeds": 10_000, "steps": 1e5}, 1e9),
            "many cells": ({"C": log_axis(2, 100, 1000), "seeds": 8, "steps": 1e5}, 8e8),
            "decaying steps": ({"C": 2, "schedule": "sqrt", "steps": 1e8}, 8e8),
            "projection": ({"project": True, "steps": 1e8}, 8e8),
        },
    ),
    "finite_sum": (
        "step",
        {
            "few long runs": ({"problem": "plateau", "seeds": 4, "steps": 5e7}, 2e8),
            "10,000 seeds": ({"order": "reshuffled", "seeds": 10_000, "steps": 2e4}, 2e8),
            "many cells": ({"lr": log_axis(1e-3, 1, 10_000), "seeds": 1, "steps": 2e4}, 2e8),
        },
    ),
}


def timings():
    for command, cases in QUESTIONS.items():
        for case in cases:
            seconds = best_seconds(partial(adamphase, command, *case.split()), 2)
            yield Timing(command, "command", case or "defaults", seconds, 1, "call")
    with tempfile.TemporaryDirectory() as folder:
        for shape in ((2_000_000, 1), (20_000, 1000), (200_000, 100)):
            log = Path(folder) / "log.npy"
            np.save(log, 1 + np.random.default_rng(0).standard_normal(shape, np.float32))
            seconds = best_seconds(partial(adamphase, "check", log), 1)
            yield Timing("check", "command", f"{shape[0]:,} by {shape[1]:,}", seconds, 1, "call")
        for task, (unit, cases) in SWEEPS.items():
            for number, (case, (grid, count)) in enumerate(cases.items()):
                words = ("run", sweep_file(folder, task, grid), "engine=inline")
                out = f"out={folder}/{task}{number}"
                seconds = min(adamphase(*words, out + again).seconds for again in "ab")
                yield Timing(task, "sweep", case, seconds, count, unit)
        for command in ("status", "verify", "report"):
            seconds = best_seconds(partial(adamphase, command, f"{folder}/boundary0a"), 2)
            yield Timing(command, "command", "1e5 cells", seconds, 1, "call")


def first_use(words, env, folder):
    """Seconds with an empty kernel cache, and then with what that has left."""
    env = env | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}

    def seconds():
        out = [f"out={tempfile.mkdtemp(dir=folder)}"] * (words[0] == "run")
        return adamphase(*words, *out, env=env).seconds

    return seconds(), min(seconds(), seconds())


def ratios(script):
    """First use, beside the released commit. The two take turns, and each time is a median."""
    if not has_released():
        yield Skipped("First use beside the released commit", f"this clone lacks {RELEASED}")
        return
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        sides = released_environment(Path(folder, "a")), present_environment(Path(folder, "b"))
        for _ in range(ROUNDS):
            times["import numba"].append(best_seconds(partial(python, "-c", "import numba")))
            for command in FIRST_COMMANDS:
                times[command].append([first_use(command.split(), env, folder) for env in sides])
    importing = np.median(times["import numba"])
    for command in FIRST_COMMANDS:
        (old_cold, old_warm), (cold, warm) = np.median(times[command], axis=0)
        for side, pair in ((RELEASED, (old_cold, old_warm)), ("now", (cold, warm))):
            for start, seconds in zip(("cold", "warm"), pair, strict=True):
                yield Figure(f"adamphase {command}, {start}, {side}", seconds, "s")
        if command.startswith("boundary"):
            name = f"adamphase {command}, cold, over importing numba"
            yield Figure(f"{name}, {RELEASED}", old_cold / importing, "x")
            yield Figure(f"{name}, now", cold / importing, "x", most=3)
        else:
            waiting = max(cold - warm, 1e-3)
            yield Ratio(f"{command}, cold less warm", RELEASED, old_cold - old_warm, waiting, 2)
        if command == "run quick":
            yield Ratio(f"{command}, warm", RELEASED, old_warm, warm, 2)


def figures():
    importing = best_seconds(partial(python, "-c", "import numba"), 7)
    warm = best_seconds(lambda: adamphase("boundary"), 7)
    yield Figure("adamphase --help", best_seconds(lambda: adamphase("--help")), "s")
    yield Figure("adamphase boundary, warm", warm, "s")
    yield Figure("The same against importing numba", warm / importing, "x", most=4)
