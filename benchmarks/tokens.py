"""`tokens` against training the model that it forecasts, and through each interface."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import adamphase
import shell
from harness import Figure, Ratio, Timing, best_seconds, one_core

SIZE, STEPS, TIMED_STEPS = 50_257, 40_000, 2_000
SETTINGS = {"batch": 1024, "beta2": 0.95}
CASES = {
    "batch 1,024": SETTINGS,
    "batch 1": {"batch": 1, "beta2": 0.9},
    "batch 4e6": {"batch": 4_000_000, "beta2": 0.95},
    "beta2 = 0.999999": {"batch": 1, "beta2": 0.999999},
    "eps = 0": SETTINGS | {"eps": 0},
}


def training_seconds():
    """With the gradient in closed form and the fused optimizer, which is torch at its quickest."""
    import torch

    torch.set_num_threads(1)
    frequencies = 1 / np.arange(1, SIZE + 1)
    frequencies /= frequencies.sum()
    batch = SETTINGS["batch"]
    text = torch.tensor(np.random.default_rng(0).choice(SIZE, (TIMED_STEPS, batch), p=frequencies))
    shares = torch.full((batch,), -1 / batch)

    def train():
        logits = torch.zeros(SIZE)
        optimizer = torch.optim.Adam([logits], 1e-2, (0.9, SETTINGS["beta2"]), fused=True)
        for ids in text:
            logits.grad = logits.softmax(0).index_add_(0, ids, shares)
            optimizer.step()

    return best_seconds(train, 2, warm_up=False) * STEPS / TIMED_STEPS


def ratios_of(counts, **settings):
    return adamphase.tokens(counts, **settings).tokens["ratio"]


def remedies_of(counts, **settings):
    return adamphase.tokens(counts, **settings).remedies


def ratios(script):
    with one_core():
        yield Ratio(
            f"The forecast for {SIZE:,} tokens, without remedies",
            f"{STEPS:,} steps of a bias-only model in torch, scaled from {TIMED_STEPS:,}",
            training_seconds(),
            best_seconds(partial(ratios_of, SIZE, **SETTINGS), 5),
            30,
        )


def timings():
    for case, settings in CASES.items():
        seconds = best_seconds(partial(ratios_of, SIZE, **settings))
        yield Timing("tokens", "Python", case, seconds, 1, "call")
        seconds = best_seconds(partial(remedies_of, SIZE, **settings, target=1e-7))
        yield Timing("tokens with remedies", "Python", case, seconds, 1, "call")
        words = [f"{name}={value}" for name, value in settings.items()]
        seconds = best_seconds(partial(shell.adamphase, "tokens", SIZE, *words), 2)
        yield Timing("tokens", "command", case, seconds, 1, "call")
    with tempfile.TemporaryDirectory() as folder:
        for size in (4096, 1_000_000):
            words = (
                "run",
                "tokens",
                f"grid.counts={size}",
                "engine=inline",
                f"out={folder}/{size}",
            )
            seconds = shell.adamphase(*words).seconds
            yield Timing("tokens", "sweep", f"{size:,} tokens", seconds, 33 * 33, "cell")


def figures():
    counts = np.random.default_rng(0).pareto(1, 1_000_000).round().astype(np.int64)
    named = {f"t{at}": count for at, count in enumerate(counts.tolist())}
    seconds = best_seconds(partial(ratios_of, counts, **SETTINGS))
    yield Figure("A million tokens from an array", seconds, "s")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "counts.json").write_text(json.dumps(named))
        Path(folder, "counts.csv").write_text("".join(f"{t},{n}\n" for t, n in named.items()))
        for name in ("counts.json", "counts.csv"):
            seconds = best_seconds(partial(ratios_of, Path(folder, name), **SETTINGS), 1)
            yield Figure(f"The same from {name}", seconds, "s")
        env = {**os.environ, "NUMBA_CACHE_DIR": folder}
        seconds = shell.adamphase("tokens", SIZE, "batch=1024", "beta2=0.95", env=env).seconds
        yield Figure("adamphase tokens, cold", seconds, "s")
