"""Predictions and worked examples, against real training."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import adamphase
from peers import peer

EXAMPLES = Path(__file__).parents[2] / "examples"
RARE_LABELS = {(0.999, 1e-8): 0.009514, (0.99, 1e-8): 0.005356, (0.95, 1e-2): 0.001488}
RARE_LABELS[0.95, 1e-8] = 4.41e-5


@pytest.fixture
def torch():
    torch = peer("torch")
    torch.set_num_threads(1)
    return torch


def test_the_rare_label_table():
    for (beta2, eps), q in RARE_LABELS.items():
        assert adamphase.settled_probability(0.01, beta2=beta2, eps=eps) == pytest.approx(q, 1e-3)
    assert adamphase.settled_probability(1e-4, beta2=0.9, eps=0) == 0


def test_torch_moves_towards_the_predicted_probability_from_both_sides(torch):
    """The steps are too small to change the gradients, so their sum shows the drift alone."""
    sides = torch.tensor([[0.9], [1.1]], dtype=torch.float64)
    predictions = [q * sides for q in RARE_LABELS.values()]
    logits = [torch.zeros(2, 4096, dtype=torch.float64) for _ in RARE_LABELS]
    groups = [
        {"params": [x], "betas": (0.9, beta2), "eps": eps}
        for x, (beta2, eps) in zip(logits, RARE_LABELS, strict=True)
    ]
    optimizer = torch.optim.Adam(groups, lr=1e-9, fused=True)
    generator = torch.Generator().manual_seed(0)
    for step in range(4000):
        labels = (torch.rand(4096, generator=generator) < 0.01).double()
        for x, q in zip(logits, predictions, strict=True):
            x *= step != 1500  # forget the start-up
            x.grad = q - labels
        optimizer.step()
    assert [x.mean(dim=1).sign().tolist() for x in logits] == [[1, -1]] * 4


@pytest.mark.slow
@pytest.mark.usefixtures("torch")
def test_the_check_finds_the_rare_classes_and_its_remedy_repairs_the_run(tmp_path):
    before, found, after, again = runpy.run_path(EXAMPLES / "rare_classes.py")["main"](tmp_path)
    assert (before < 0.3).all()
    flagged = set(zip(found.flagged["parameter"], found.flagged["index"], strict=True))
    assert {("bias", 3), ("bias", 4)} <= flagged
    assert all(index >= 12 for name, index in flagged if name == "weight")  # the rare rows
    np.testing.assert_allclose(after, 1, atol=0.3)
    assert again.flagged.empty


@pytest.mark.slow
@pytest.mark.usefixtures("torch")
def test_the_transformer_example_learns_and_its_fit_bounds_its_points(tmp_path):
    main = runpy.run_path(EXAMPLES / "small_transformer.py")["main"]
    runs = main(tmp_path / "figure.png", steps=3, rates={"Adam": [3e-3], "SGD": [1e-9, 0.1]})
    assert runs["SGD"][0] == 0.1
    for _, losses, (norms, smoothness), (L0, L1) in runs.values():
        assert losses[-1] < losses[0]
        assert (smoothness <= (L0 + L1 * norms) * (1 + 1e-9)).all()
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
