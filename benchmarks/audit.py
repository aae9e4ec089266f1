"""Checking gradients.

Measuring the peak memory writes a temporary file of 4 GB.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import adamphase
from harness import Figure, Ratio, Timing, best_seconds, one_core


def noise(steps, width):
    return np.random.default_rng(0).standard_normal((steps, width), np.float32)


def spikes(steps, width):
    is_spike = np.random.default_rng(1).random((steps, width), np.float32) < 0.01
    return noise(steps, width) + np.where(is_spike, np.float32(150), np.float32(-1))


def settled_spikes(steps, width):
    """With a mean of 0, only their bias shows."""
    is_spike = np.random.default_rng(1).random((steps, width), np.float32) < 0.01
    return np.where(is_spike, np.float32(99), np.float32(-1))


def ratios(script):
    import torch

    torch.set_num_threads(1)
    adamphase.check(spikes(20_000, 2), beta2=0.95)
    with one_core():
        log = noise(100_000, 1000)
        baseline = best_seconds(lambda: _step_through(log), repeats=1, warm_up=False)
        logs = {"healthy": noise, "all flagged": spikes, "all biased": settled_spikes}
        for name, draw in logs.items():
            log = draw(100_000, 1000)
            seconds = best_seconds(lambda log=log: adamphase.check(log, beta2=0.95), 1, False)
            work = f"Check 1e5 steps by 1e3 coordinates, {name}"
            yield Ratio(work, "torch.optim.Adam stepping through them", baseline, seconds, 1)


def _step_through(log):
    import torch

    x = torch.zeros(log.shape[1])
    optimizer = torch.optim.Adam([x])
    for x.grad in torch.from_numpy(log):
        optimizer.step()


def timings():
    sparse = noise(20_000, 200) * (noise(20_000, 200)[::-1] > 2)
    healthy = {
        "1e4 by 100": (noise(10_000, 100), {}),
        "1e5 by 200": (noise(100_000, 200), {}),
        "3e6 by 1": (noise(3_000_000, 1), {}),
        "sparse": (sparse, {"beta2": 0.95}),
        "beta2 = 0": (noise(20_000, 200), {"beta2": 0}),
        "beta2 = 0.999999": (noise(1_000_000, 8), {"beta2": 0.999999}),
        "bfloat16": (noise(20_000, 200), {"dtype": "bfloat16"}),
        "amsgrad": (noise(20_000, 200), {"optimizer": "amsgrad"}),
    }
    for case, (log, settings) in healthy.items():
        yield _timing("check", case, log, log.size, **settings)
    yield _timing("check of a short log", "1e3 by 1e3", noise(1000, 1000), 1_000_000)
    for case, log in {"5e4 by 200": spikes(50_000, 200), "1e6 by 1": spikes(10**6, 1)}.items():
        yield _timing("check with remedies", case, log, log.size, beta2=0.95)

    log = noise(20_000, 100)
    with tempfile.TemporaryDirectory() as folder:
        paths = {kind: Path(folder, f"log.{kind}") for kind in ("npy", "npz", "parquet", "csv")}
        np.save(paths["npy"], log)
        np.savez(paths["npz"], log)
        pd.DataFrame(log).add_prefix("g").to_parquet(paths["parquet"])
        pd.DataFrame(log).to_csv(paths["csv"])
        for kind, path in paths.items():
            yield _timing("check of text" if kind == "csv" else "check", kind, path, log.size)


def _timing(feature, case, source, count, **settings):
    seconds = best_seconds(lambda: adamphase.check(source, **settings), repeats=1)
    return Timing(feature, "Python", case, seconds, count, "gradient")


def peak_memory(steps, width=1000):
    """The megabytes that a fresh process needs to check a .npy file of this size."""
    script = (
        "import sys, adamphase; adamphase.check(sys.argv[1]); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.npy")
        log = np.lib.format.open_memmap(path, "w+", np.float32, (steps, width))
        log.reshape(-1, 10_000, width)[:] = noise(10_000, width)
        log.flush()
        return int(subprocess.check_output([sys.executable, "-c", script, path])) / 1024


def figures():
    adamphase.check(noise(1000, 1))  # so that no measured process compiles
    small = peak_memory(100_000)
    yield Figure("Check of 1e5 steps by 1e3, peak memory", small, "MB")
    yield Figure(
        "Check of 1e6 steps by 1e3, peak memory", peak_memory(1_000_000), "MB", most=1.5 * small
    )
