"""Access to the optional libraries that results are compared against."""

import importlib
import os

import pytest


def peer(name):
    """Import a library of the `peers` extra. CI must have it; elsewhere its tests are skipped."""
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)
