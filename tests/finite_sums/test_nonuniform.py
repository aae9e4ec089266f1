"""The packaged sweep, at full size, against values from an independent implementation."""

import numpy as np
import pandas as pd
import pytest

import adamphase
from driving import run_inline
from sum_running import to_digits

pytestmark = pytest.mark.slow

FIGURES = {"plateau_runs", "plateau", "divergence", "adaptivity", "smoothness", "clipping"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nonuniform")
    run_inline("nonuniform", folder)
    return folder


def shown(out, name):
    return pd.read_parquet(out / "report" / "tables" / f"{name}.parquet")


def figures(out):
    return {path.stem for path in (out / "report" / "figures").glob("*.png")}


def test_plateaus(out):
    table = shown(out, "plateau_heights").set_index("run")
    cyclic, reshuffled = table.loc["Adam, cyclic"], table.loc["Adam, reshuffled"]
    assert to_digits(cyclic.gradient_mean, 3) == [0.468, 2.65e-2, 2.47e-3, 1.82e-4]
    assert to_digits(cyclic.limit, 4) == [0.4681, 2.653e-2, 2.541e-3, 2.530e-4]
    assert list(reshuffled.gradient_mean) == pytest.approx([1.45, 4.43e-2, 3.95e-3, 2.8e-4], 0.01)
    assert to_digits(table.gradient_mean[["SGD, cyclic", "SGD, reshuffled"]], 1) == [7e-4, 8e-4]
    assert (adamphase.load(out, "plateau").query("optimizer == 'wang_adam'").x_mean < 0).all()
    # The theorem's quantity goes like (1 - beta2)^2.
    assert cyclic.theorem_quantity.iloc[1] / cyclic.theorem_quantity.iloc[2] == pytest.approx(
        100, rel=0.2
    )


def test_divergence_diagram(out):
    table = shown(out, "divergence_shares")
    cyclic, reshuffled = table[:4], table[4:]
    # At n = 20 one cell is chaotic, so that its share is 0.983 or 0.984.
    assert list(cyclic.divergent_share.round(3)) in (
        [0.539, 0.872, share, 0.994] for share in (0.983, 0.984)
    )
    assert list(cyclic.agreement.round(3)) == [1, 1, 1, 0.995]
    assert list(reshuffled.divergent_share) == pytest.approx([0.608, 0.897, 0.988, 0.9996], 0.003)
    critical = cyclic.filter(like="critical").to_numpy()
    assert np.array_equal(
        critical[:2].round(3), [[0.811, 0.690, np.nan], [0.955, 0.943, 0.775]], equal_nan=True
    )
    assert critical[2:].round(4).tolist() == [[0.9894, 0.9882, 0.9695], [0.9984, 0.9983, 0.9975]]


def test_step_counts(out):
    table = shown(out, "step_counts").set_index("M").loc[[1e1, 1e2, 1e3, 1e4, 1e6, 1e9]]
    assert table.filter(like="Adam").to_numpy().T.tolist() == [
        [66, 82, 118, 178, 284, 458],
        [111, 423, 1155, 1679, 2686, 4202],
        [153, 1857, 9023, 14332, 24193, 38602],
    ]
    assert list(table["clipped GD"]) == [127, 152, 181, 213, 285, 413]
    assert to_digits(table["lower bound for GD"], 2) == [130, 4.4e3, 2.2e5, 1.3e7, 6.3e10, 2.9e16]
    # These depend on the step sizes tried. The sweep's come closer to the largest stable one.
    gain = table["best GD"].dropna() / [210, 7108, 359_367, 21_765_999]
    assert gain.between(0.997, 1).all()


def test_descent_diverges_above_one_step_size_and_says_when(out):
    table = adamphase.load(out, "descent")
    for M, rows in table.groupby("M"):
        stable, diverged = rows[rows.status == "ok"], rows[rows.status == "diverged"]
        assert stable.lr.max() < diverged.lr.min()
        assert 2.02 < stable.lr.max() * M / (1 + np.log(M)) < 2.135
        assert diverged.diverged_at.between(2, 20).all()
        assert diverged.x_final.isna().all()
        assert stable.diverged_at.isna().all()


def test_smoothness_fits(out):
    fits = shown(out, "smoothness_fits").set_index("run")
    assert list(fits.loc["plateau"]) == pytest.approx([0.2, 0], abs=1e-6)
    assert list(fits.loc["lower_bound"]) == pytest.approx([1, 1], abs=0.05)


def test_the_report_survives_other_values_and_missing_results(out, tmp_path):
    assert figures(out) == FIGURES
    overrides = [
        *(f"stages.{stage}.grid.steps=100" for stage in ("plateau", "divergence", "clipping")),
        *(f"stages.{stage}.grid.steps=5" for stage in ("adaptive", "descent")),
        "stages.plateau.grid.points=0",
        "stages.plateau.grid.beta2=0.5",
        "stages.divergence.grid.beta1=0.3",
        "stages.divergence.grid.n=3",
        "stages.clipping.grid.lr=[0.1,1e90]",
    ]
    run_inline("nonuniform", tmp_path, *overrides)
    assert figures(tmp_path) == FIGURES - {"plateau_runs", "adaptivity"}
