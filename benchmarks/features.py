"""Every feature through every interface that has it: small and large, cold and warm.

Each time is that of a whole process, imports included. "Cold" is with an empty kernel cache.
"""

import os
import re
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from harness import Row
from shell import adamphase, python, sweep_file

LOG_SHAPES = {"small": (2_000, 3), "large": (100_000, 300)}


def between(first, last, count):
    return np.geomspace(first, last, count).tolist()


# A small and a large input of each feature. The list in an input holds its cells.
FEATURES = {
    "drift": ("drift", {"C": 700}, {"C": between(3, 3e8, 5_000)}),
    "boundary in eps": ("boundary", {"C": 7e3}, {"C": between(3, 3e8, 5_000)}),
    "boundary in beta2": (
        "boundary",
        {"solve_for": "beta2", "C": 700},
        {"solve_for": "beta2", "C": between(30, 3e5, 1_000)},
    ),
    "drift of lomax": (
        "drift",
        {"law": "lomax", "tail": 1.7},
        {"law": "lomax", "tail": between(1.2, 4, 1_000)},
    ),
    "boundary with batch": ("boundary", {"batch": 24}, {"batch": 24, "C": between(30, 3e6, 5_000)}),
    "boundary with burst": ("boundary", {"burst": 6}, {"burst": 6, "C": between(30, 3e6, 1_000)}),
    "kappa": ("kappa", {"beta2": 0.98}, {"delta": between(0.01, 1, 5_000)}),
    "certify": ("certify", {"C": 700}, {"C": between(3, 3e8, 40)}),
    "sample": ("sample", {"samples": 1e4}, {"C": between(3e3, 3e6, 30), "samples": 3e6}),
    "trajectory": (
        "trajectory",
        {"C": 70, "steps": 1e4},
        {"C": between(3, 3e4, 30), "steps": 3e6, "seeds": 16},
    ),
    "locate": (
        "locate",
        {"beta2": 0.93, "tolerance": 0.1},
        {"optimizer": "lion", "beta1": 0.87, "tolerance": 0.002},
    ),
    "finite_sum": (
        "finite_sum",
        {"steps": 1e3},
        {"lr": between(1e-3, 1, 300), "seeds": 8, "steps": 1e5},
    ),
    "replay": ("replay", {"log": "small"}, {"log": "large"}),
    "check": ("check", {"log": "small"}, {"log": "large"}),
    "tokens": (
        "tokens",
        {"counts": 3_000, "batch": 256},
        {"counts": 2_000_000, "batch": 65_536, "beta2": 0.95},
    ),
}


def through_python(verb, given, folder):
    named = dict(given)
    first = f"numpy.load('{folder}/{named.pop('log')}.npy'), " if "log" in named else ""
    script = folder / "script.py"
    script.write_text(f"import numpy, adamphase\nadamphase.{verb}({first}**{named!r})")
    return partial(python, script)


def through_command(verb, given, folder):
    named = dict(given)
    target = [folder / f"{named.pop('log')}.npy"] if "log" in named else []
    target += [named.pop("counts")] if "counts" in named else []
    words = (f"{name}={','.join(map(str, np.ravel(value)))}" for name, value in named.items())
    return partial(adamphase, verb, *target, *words)


def through_sweep(verb, given, folder):
    sweep = sweep_file(folder, verb, given)
    return lambda env: adamphase("run", sweep, f"out={tempfile.mkdtemp(dir=folder)}", env=env)


_EVERYWHERE = {"drift", "boundary", "certify", "locate", "tokens"}
INTERFACES = {
    "Python": (through_python, _EVERYWHERE | {"kappa", "replay", "check"}),
    "command": (through_command, _EVERYWHERE | {"check"}),
    "sweep": (through_sweep, _EVERYWHERE | {"sample", "trajectory", "finite_sum"}),
}


def rows(pattern):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size, shape in LOG_SHAPES.items():
            log = 1 + np.random.default_rng(0).standard_normal(shape, np.float32)
            np.save(folder / f"{size}.npy", log)
        for feature, (verb, *inputs) in FEATURES.items():
            for interface, (through, verbs) in INTERFACES.items():
                label = f"{feature}, {interface}"
                if verb in verbs and re.search(pattern, label):
                    yield Row(label, _times(partial(through, verb, folder=folder), inputs, folder))


def _times(prepare, inputs, folder):
    """A small job may compile nothing, so its warm cache also holds the large job's kernels."""

    def seconds(given, cache):
        return prepare(given)(env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}).seconds

    caches = [tempfile.mkdtemp(dir=folder) for _ in inputs]
    cold = list(map(seconds, inputs, caches))
    shutil.copytree(*caches, dirs_exist_ok=True)
    warm = [seconds(given, caches[1]) for given in inputs]
    names = ("small, cold", "small, warm", "large, cold", "large, warm")
    return dict(zip(names, (cold[0], warm[0], cold[1], warm[1]), strict=True))
