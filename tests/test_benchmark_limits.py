"""A stated limit excuses its own row, and only as far as its bound."""

from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    run = import_module("run")
    limit = import_module("harness").Limit
    limits = {"slow": limit(1.1, "of physics"), "f, Python, hard": limit(8, "it is hard")}
    monkeypatch.setattr(run, "LIMITS", limits)
    return run


@pytest.mark.parametrize(
    ("work", "ratio", "standing"),
    [("slow", 2.5, ""), ("slow", 1.4, "LIMIT"), ("slow", 1.0, "MISSED"), ("other", 1.4, "MISSED")],
)
def test_a_ratio_is_held_to_its_bound_and_keeps_its_target_on_show(bench, work, ratio, standing):
    ((line, found),) = bench.lines([bench.Ratio(work, "peer", ratio, 1.0, target=2)])
    assert found == standing
    assert "target 2x" in line
    assert ("because of physics" in line) == (work == "slow" and ratio < 2)


@pytest.mark.parametrize(("cost", "standing"), [(4, ""), (7, "LIMIT"), (9, "MISSED")])
def test_an_outlier_is_held_to_its_bound(bench, cost, standing):
    costs = {"a": 1, "b": 1, "hard": cost}
    timings = [bench.Timing("f", "Python", case, each, 1, "cell") for case, each in costs.items()]
    assert [found for _, found in bench.lines(timings)] == ["", "", standing]
