"""What `watch` and `record` add to a training step. It trains on a GPU if there is one."""

import os
import runpy
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

import adamphase
from adamphase.audit.bias import block_lengths
from harness import Figure, Ratio, Timing

_EXAMPLES = Path(__file__).parents[1] / "examples"


def _distilgpt2(windows, tokens):
    """Its shape with random weights, which cost the same and need no download."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = GPT2LMHeadModel(GPT2Config(n_layer=6)).to(device)
    text = torch.randint(model.config.vocab_size, (windows, tokens), device=device)

    def loss():
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            return model(text, labels=text).loss

    return model, loss


def _small_transformer():
    import torch

    example = runpy.run_path(str(_EXAMPLES / "small_transformer.py"))
    model, text = example["Transformer"](), example["windows"](16, torch.Generator())
    return model, lambda: model(text)


def _costs(model, loss, attach, steps, is_fused=True):
    """The median time of a step without the hook, and the hook's time within each step.

    Hooks on either side time it, since a step's own jitter is larger. On a GPU they wait for the
    device, so this counts launches and kernels that would otherwise overlap with the step.
    """
    import torch

    def stamp(*_):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        stamps.append(time.perf_counter())

    def stamp_both_ends():
        optimizer.register_step_pre_hook(stamp)
        optimizer.register_step_post_hook(stamp)

    optimizer, stamps = torch.optim.AdamW(model.parameters(), fused=is_fused), []
    stamp_both_ends()
    with attach(optimizer) as hook:
        stamp_both_ends()
        for _ in range(steps + 1):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()
    between, before, within, after = np.diff(stamps[3:]).reshape(-1, 4).T
    return float(np.median(between + within)), before + after, hook


def ratios(script):
    import torch

    # Whole blocks, and the shortest ones, so that the work at a block's end counts in full.
    is_gpu = torch.cuda.is_available()
    steps = sum(islice(block_lengths(0.9), 10 if is_gpu else 1))
    windows, tokens = (8, 1024) if is_gpu else (2, 128)
    model, loss = _distilgpt2(windows, tokens)
    step, own, _ = _costs(model, loss, lambda each: adamphase.watch(each, model=model), steps)
    yield Ratio(
        "Watch one step", f"distilgpt2's step of {windows} x {tokens} tokens", step, own.mean(), 50
    )

    with tempfile.TemporaryDirectory() as folder:
        path, (model, loss) = Path(folder, "run.grads"), _small_transformer()
        torch.set_num_threads(1)
        step, own, _ = _costs(model, loss, lambda each: adamphase.record(each, path), 500, False)
    yield Ratio("Record one step", "a small transformer's step", step, np.median(own), 100 / 3)


def _linear_loss(shapes):
    import torch

    model = torch.nn.ParameterList([torch.zeros(shape) for shape in shapes])
    return model, lambda: sum(each.sum() for each in model)


def timings():
    cases = {
        "a table of 250,000 rows": [(250_000, 32)],
        "500 matrices": [(256, 64)] * 500,
        "100 kernels": [(256, 16, 3, 3)] * 100,
    }
    for case, shapes in cases.items():
        rows = sum(shape[0] for shape in shapes)
        _, own, watcher = _costs(*_linear_loss(shapes), adamphase.watch, 82)
        yield Timing("watch, one step", "Python", case, own.mean(), rows, "row")
        start = time.perf_counter()
        str(watcher.result())
        yield Timing("watch, its result", "Python", case, time.perf_counter() - start, rows, "row")


def figures():
    step, own, _ = _costs(*_small_transformer(), adamphase.watch, 500)
    yield Figure("Watch, as a share of a small transformer's step", 100 * own.mean() / step, "%")
