"""Adam's hyperparameters as they are often set, for marking on maps."""

COMMON_SETTINGS = {
    "PyTorch, optax": {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8},
    "Keras": {"beta1": 0.9, "beta2": 0.999, "eps": 1e-7},
    "language models": {"beta1": 0.9, "beta2": 0.95, "eps": 1e-8},
    "Transformer recipe": {"beta1": 0.9, "beta2": 0.98, "eps": 1e-9},
}
