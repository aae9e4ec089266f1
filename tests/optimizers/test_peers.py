"""The presets against the libraries that they follow."""

import numpy as np
import pytest

import adamphase
from peers import peer

STEPS = 2000
RNG = np.random.default_rng(7)
# Gaussian columns of several scales, spiky ones, and a sparse one that starts with zeros.
GRADIENTS = np.column_stack(
    [
        RNG.normal(0.3, 1, (STEPS, 4)) * [1e-9, 1e-4, 1, 1e6],
        np.where(RNG.random((STEPS, 2)) < 0.01, 1e4, -1.0),
        np.where(np.arange(STEPS) % 97 == 50, 3.0, 0.0),
    ]
)


def assert_same_path(ours, theirs):
    """Within 1e-12 of the farthest that each column has gone so far."""
    assert (abs(ours - theirs) <= 1e-12 * np.maximum.accumulate(abs(theirs))).all()


def torch_path(kind, **options):
    torch = peer("torch")
    x = torch.zeros(GRADIENTS.shape[1], dtype=torch.float64)
    optimizer = getattr(torch.optim, kind)([x], **options)
    path = []
    for gradient in torch.tensor(GRADIENTS):
        x.grad = gradient
        optimizer.step()
        path.append(x.numpy().copy())
    return np.array(path)


@pytest.fixture
def torch_in_float64():
    """NAdam keeps the product of its momenta in the default type."""
    torch = peer("torch")
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(before)


@pytest.mark.usefixtures("torch_in_float64")
@pytest.mark.parametrize(
    ("name", "ours", "kind", "theirs"),
    [
        ("adam", {}, "Adam", {}),
        ("adam", {"beta1": 0, "beta2": 0.5, "eps": 3}, "Adam", {"betas": (0.0, 0.5), "eps": 3}),
        ("adam", {"beta1": 0.99, "beta2": 0.9999}, "Adam", {"betas": (0.99, 0.9999)}),
        ("amsgrad", {}, "Adam", {"amsgrad": True}),
        ("amsgrad", {"beta2": 0.9}, "Adam", {"amsgrad": True, "betas": (0.9, 0.9)}),
        ("rmsprop", {}, "RMSprop", {}),
        ("rmsprop", {"beta2": 0.9, "lr": 2}, "RMSprop", {"alpha": 0.9, "lr": 2}),
        ("sgd", {}, "SGD", {}),
        ("paper_rmsprop", {}, "Adam", {"betas": (0.0, 0.999)}),
        ("adamw", {}, "AdamW", {}),
        ("adamw", {"weight_decay": 30, "eps": 3}, "AdamW", {"weight_decay": 30, "eps": 3}),
        ("adamax", {}, "Adamax", {}),
        ("adamax", {"beta2": 0.9, "eps": 0.5}, "Adamax", {"betas": (0.9, 0.9), "eps": 0.5}),
        ("nadam", {}, "NAdam", {}),
        ("nadam", {"beta1": 0.99, "beta2": 0.9}, "NAdam", {"betas": (0.99, 0.9)}),
        (
            "nadam",
            {"weight_decay": 2},
            "NAdam",
            {"weight_decay": 2, "decoupled_weight_decay": True},
        ),
    ],
)
def test_matches_torch(name, ours, kind, theirs):
    assert_same_path(adamphase.replay(GRADIENTS, name, **ours), torch_path(kind, **theirs))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("optax_adam", "adam", {}),
        ("optax_amsgrad", "amsgrad", {}),
        ("paper_amsgrad", "amsgrad", {}),
        ("optax_rmsprop", "rmsprop", {}),
        ("adopt", "adopt", {}),
        ("adamw", "adamw", {"weight_decay": 0.5}),
        ("ademamix", "ademamix", {}),
        ("ademamix", "ademamix", {"beta3": 0.99, "alpha": 2, "weight_decay": 3, "eps": 0.1}),
        ("lion", "lion", {"weight_decay": 0}),
        ("lion", "lion", {"beta1": 0.95, "beta2": 0.8, "weight_decay": 3}),
        ("adamax", "adamaxw", {"weight_decay": 3, "eps": 0.1}),
        ("adabelief", "adabelief", {}),
        ("adabelief", "adabelief", {"beta1": 0.5, "beta2": 0.9, "eps": 0.1}),
    ],
)
def test_matches_optax(name, kind, options):
    jax, optax = peer("jax"), peer("optax")
    theirs = {key.replace("beta", "b"): value for key, value in options.items()}
    if kind == "adabelief" and "eps" in options:
        theirs["eps_root"] = options["eps"]
    optimizer = getattr(optax if hasattr(optax, kind) else optax.contrib, kind)(1e-3, **theirs)

    def step(carried, gradient):
        x, state = carried
        update, state = optimizer.update(gradient, state, x)
        return (x + update, state), x + update

    with jax.enable_x64():
        x = jax.numpy.zeros(GRADIENTS.shape[1])
        path = np.asarray(jax.lax.scan(step, (x, optimizer.init(x)), GRADIENTS)[1])
    assert_same_path(adamphase.replay(GRADIENTS, name, lr=1e-3, **options), path)


def test_the_papers_own_stream_gives_its_mean():
    spikes = np.random.default_rng(4242).random((2_000_000, 8)) < 1.1 / 10_001
    assert adamphase.replay(np.where(spikes, 1e4, -1.0))[-1].mean() == pytest.approx(
        701.616, abs=5e-4
    )
