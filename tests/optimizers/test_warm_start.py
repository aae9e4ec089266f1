"""A warm start sets only the memory that holds raw gradients or their squares."""

import pytest

import adamphase
from adamphase.sweeps.tasks.finite_sum import FiniteSumTask
from driving import run_inline, write_sweep
from sum_running import prepare


@pytest.mark.parametrize("start", ["warm", "shi"])
def test_adopt_starts_with_an_empty_average_of_normalised_gradients(start):
    def path(start):
        runs, cells, _ = prepare("divergence", "adopt", 100, start=start)
        return runs.lanes(cells).advance(100, [1, 2, 100]).ravel().tolist()

    assert path(start) == path("zero")


def test_adamax_refuses_a_start_that_would_set_m_but_not_its_denominator():
    with pytest.raises(adamphase.InputError, match=r"'adamax' has m, peak\. Use start=zero"):
        prepare("divergence", "adamax", 100, start="warm")


@pytest.mark.slow
def test_only_adopts_warm_runs_of_the_first_revision_are_computed_again(tmp_path, monkeypatch):
    grid = {"optimizer": ["adam", "adopt"], "start": ["zero", "warm"], "steps": 100}
    sweep, out = write_sweep(tmp_path / "sweep.yaml", "finite_sum", grid), tmp_path / "out"
    with monkeypatch.context() as earlier:
        earlier.setattr(FiniteSumTask, "revision", 0)
        assert run_inline(sweep, out).computed == 4
    assert [run_inline(sweep, out).computed for _ in range(2)] == [1, 0]
