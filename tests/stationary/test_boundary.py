import math
from pathlib import Path

import numpy as np
import pytest

from adamphase import InputError, boundary, certify, drift, kappa
from adamphase.stationary import bounds
from adamphase.stationary.exact.drift import exact_drifts
from adamphase.stationary.exact.model import build_model
from plain_drift import plain_drift, random_cell, spike_law

FIVE_TURNS = {
    "values": [0.0122052051, -24.7348965, -916.657352, 199.708754, -0.176681283],
    "probabilities": [0.875462017, 3.20391e-4, 1.3523e-5, 1.54286e-4, 0.124049783],
    "beta1": 0.5897,
    "eps": 0,
}


def random_cells(seed, count):
    rng = np.random.default_rng(seed)
    cells = [random_cell(rng) for _ in range(count)]
    return {name: np.array([cell[name] for cell in cells]) for name in cells[0]}


def decided_signs(cells, **settings):
    model = build_model(**settings)
    found, error, _ = exact_drifts(model, model.cells(cells))
    return np.where(abs(found) > error, np.sign(found), 0)


def test_matches_the_reference_values():
    path = Path(__file__).with_name("boundary_values.csv")
    table = np.genfromtxt(path, delimiter=",", names=True)
    found = boundary(**{name: table[name] for name in table.dtype.names[:-1]})
    np.testing.assert_allclose(found, table["eps_star"], rtol=1e-11)
    assert type(boundary()) is float


@pytest.mark.parametrize("inside", [False, True])
def test_the_plain_drift_changes_sign_within_1e_10_of_eps_star(inside):
    rng, crossed = np.random.default_rng(5), 0
    for _ in range(200):
        cell = random_cell(rng, least_forgetting=3e-3)
        if star := boundary(**cell, eps_inside=inside):
            law, eps = spike_law(cell["C"], cell["delta"]), star * (1 + np.array([-1e-10, 1e-10]))
            below, above = plain_drift(*law, cell["beta1"], cell["beta2"], eps, inside)
            assert below < 0 < above, cell
            crossed += 1
    assert crossed > 30


def test_at_the_onset_eps_star_rises_from_zero():
    onset = float(boundary(solve_for="C", beta2=0.95, eps=0))
    assert boundary(beta2=0.95, C=onset * (1 - 1e-9)) == 0
    for excess in (1e-9, 1e-6, 1e-3):
        C = onset * (1 + excess)
        star = boundary(beta2=0.95, C=C)
        assert excess < star < 100 * excess
        assert abs(plain_drift(*spike_law(C, 0.1), 0.9, 0.95, [star])[0]) < 1e-14


def test_a_tiny_delta_keeps_its_digits():
    delta = np.array([1e-12, 1e-20, 1e-30])
    products = delta * boundary(delta=delta)
    np.testing.assert_allclose(products, products[0], rtol=1e-10)


def corner_cells(seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        beta1, beta2 = rng.choice([0, 1 - 2**-53, *(1 - 10 ** -rng.uniform(0, 15, 4))], 2)
        C, delta = 1 + 10 ** rng.uniform(-15, 15), 10 ** rng.uniform(-30, -9)
        yield {"beta1": beta1, "beta2": beta2, "C": C, "delta": delta}


@pytest.mark.slow
def test_eps_star_agrees_with_its_certificate_where_the_drift_is_faint():
    corner = {"C": 1e4, "delta": 1e-30, "beta2": 1 - 2**-53}
    assert boundary(**corner) == pytest.approx(5.55e19, rel=1e-3)
    cells = [corner, *corner_cells(9, 30)]
    proved = [certify(**cell).eps_star_upper for cell in cells]
    assert 5 < np.count_nonzero(proved) < 30
    np.testing.assert_allclose([boundary(**cell) for cell in cells], proved, rtol=1e-10)
    assert float(boundary(solve_for="lam", eps=1, **corner)) * proved[0] == pytest.approx(1, 1e-10)


@pytest.mark.slow
def test_a_faint_drift_has_the_sign_of_its_certificate():
    for cell in corner_cells(10, 12):
        assert decided_signs(cell) == np.sign(certify(**cell).upper) != 0, cell


@pytest.mark.parametrize("axis", ["C", "delta", "beta1", "beta2"])
def test_a_faint_crossing_on_any_axis_lies_between_opposite_certificates(axis):
    cell = {"beta1": 1 - 1e-5, "beta2": 1 - 1e-5, "C": 1 + 1e-5, "delta": 1e-16, "eps": 1e5}
    del cell[axis]
    found = boundary(solve_for=axis, **cell)
    assert found.decided
    gap = max(1e-10 * min(found.star, abs(1 - found.star)), 2 * np.spacing(found.star))
    sides = [certify(**cell, **{axis: found.star + side}).verdict for side in (-gap, gap)]
    assert sorted(sides) == ["ascends", "descends"]


def test_a_sign_that_rounding_hides_at_eps_0_is_not_taken_for_descent():
    onset = float(boundary(solve_for="C", beta2=0.95, eps=0))
    assert certify(beta2=0.95, C=onset * (1 + 3e-13)).eps_star_lower > 0
    assert math.isnan(boundary(beta2=0.95, C=onset * (1 + 3e-13)))


@pytest.mark.parametrize("inside", [False, True])
def test_the_drift_crosses_zero_once_in_eps(inside):
    cells = random_cells(6, 300)
    eps = np.append(0, np.logspace(-4, 15, 200))[:, None] ** (1 + inside)
    signs = decided_signs({**cells, "eps": eps}, eps_inside=inside)
    assert (signs == np.where(eps < boundary(**cells, eps_inside=inside), -1, 1)).all()


def test_both_bounds_of_theorem_4_hold():
    cells = random_cells(7, 2000)
    spike, eps = {"C": cells["C"], "delta": cells["delta"]}, np.array([[0], [1], [30], [1e6]])
    found, star, ascent = drift(**cells, eps=eps), boundary(**cells), bounds.ascent_bound(**cells)
    slack = 1e-13 * cells["delta"].clip(1)
    assert (found >= bounds.drift_lower_bound(**spike, eps=eps) - slack).all()
    assert (found <= ascent.drift_upper_bound(eps) + slack).all()
    assert (star <= bounds.descent_threshold(**spike).clip(0)).all()
    assert (star >= ascent.threshold).all()
    assert (ascent.threshold > 0).sum() > 20


def test_corollary_5_and_proposition_3():
    cell = {"beta1": 0.9, "beta2": 0.999, "C": 1e4}
    bound = bounds.ascent_bound(**cell, delta=0.1)
    assert (bound.lags, round(bound.quiet, 6)) == (18412, 0.131964)
    assert (round(bound.spike_term, 5), round(bound.threshold, 4)) == (0.00349, 17.4688)
    low, high = bounds.pinning_bound(**cell, drift=drift(), lr=[1.29e-9, 1.3e-9])
    assert low < 2 < high
    assert bounds.pinning_bound(**cell, drift=0.1, lr=1e-3) == math.inf


def test_kappa_is_the_limit_of_eps_star_over_c():
    assert kappa() == pytest.approx(0.3148101242, abs=1e-10)
    assert kappa(beta2=0.95) == pytest.approx(1.814327321, abs=1e-9)
    assert kappa(beta1=0, beta2=0.99, delta=3) == pytest.approx(0.1 / 3, rel=1e-14)
    assert kappa(beta1=0.95, beta2=0) == 0
    beta1, beta2, delta = np.ix_([0, 0.5, 0.9], [0.9, 0.999, 0.999999], [1e-3, 0.1, 5])
    cell = {"beta1": beta1, "beta2": beta2, "delta": delta}
    np.testing.assert_allclose(boundary(**cell, C=1e15) / 1e15, kappa(**cell), rtol=1e-6)


def test_kappa_keeps_its_digits_at_a_huge_delta():
    # kappa / sqrt(w_k) is then tiny at every lag that counts, which leaves a geometric sum.
    limit = math.sqrt(1 - 0.999) * (1 - 0.9 / math.sqrt(0.999)) / (1 - 0.9)
    assert kappa(delta=1e14) * 1e14 == pytest.approx(limit, rel=1e-12)


def test_critical_values_on_other_axes():
    found = boundary(solve_for="C", beta2=[0.95, 0.99, 0.999])
    np.testing.assert_allclose(found.star, [6.58199872, 22.5687367, 202.560852], rtol=1e-9)
    assert str(found[1]) == "descends for C < 22.5687367, ascends for C > 22.5687367"
    assert float(boundary(solve_for="beta2", C=1e3)) == pytest.approx(0.999799487, abs=1e-9)


@pytest.mark.parametrize("inside", [False, True])
def test_lam_undoes_eps(inside):
    found = boundary(solve_for="lam", eps=[0, 0.01], C=[[100], [1e4]], eps_inside=inside)
    assert found.count.tolist() == [[0, 0], [0, 1]]
    assert found.below.tolist() == [["descends", "descends"], ["ascends", "descends"]]
    assert boundary(lam=float(found[1, 1]), eps_inside=inside) == pytest.approx(0.01, rel=1e-14)


@pytest.mark.parametrize("axis", ["C", "delta", "beta1", "beta2"])
def test_a_scan_agrees_with_a_fine_grid(axis):
    rng = np.random.default_rng(8)
    odds = np.append(0, np.logspace(-14, 14, 400))
    for _ in range(40):
        cell = random_cell(rng) | {"eps": rng.choice([0, 10 ** rng.uniform(-2, 5)])}
        grid = {
            "C": max(1, cell["delta"]) + odds[odds > 1e-5],
            "delta": cell["C"] * odds[1:] / (1 + odds[1:]),
        }.get(axis, odds / (1 + odds))
        del cell[axis]
        found = boundary(solve_for=axis, **cell)
        first = 1 if found.below == "descends" else -1
        expected = first * (-1) ** np.searchsorted(found.values, grid)
        assert found.decided
        signs = decided_signs({**cell, axis: grid})
        assert (signs != -expected).all(), cell
        assert (signs == 0).mean() < 0.01


def test_every_crossing_is_reported():
    found = boundary(solve_for="beta2", **FIVE_TURNS)
    assert found.count == 5
    assert found.star == found.values[-1]
    assert abs(drift(beta2=found.values, **FIVE_TURNS)).max() < 1e-11
    assert [side for *_, side in found.stretches] == ["ascends", "descends"] * 3
    with pytest.raises(InputError, match="5 crossings"):
        float(found)


def test_two_crossings_between_neighbouring_points_of_the_scan_are_found():
    cell = {"beta1": 0.996, "C": 44, "eps": 0}
    beta2 = 1 - np.logspace(-0.01, -3, 300)
    deltas = boundary(solve_for="delta", beta2=beta2, **cell).star
    found = boundary(solve_for="beta2", delta=deltas.max() * (1 - 1e-7), **cell)
    low, high = found.values
    assert low < beta2[deltas.argmax()] < high
    assert (1 - low) / (1 - high) < 1.05


def test_ascent_is_against_the_mean_gradient_whatever_its_sign():
    values, masses = np.array(spike_law(1e4, 0.1), float)
    found = boundary(values=-values, probabilities=masses)
    assert (found.below, float(found)) == ("ascends", pytest.approx(boundary(), rel=1e-12))
    with pytest.raises(InputError, match="mean gradient is 0"):
        boundary(values=[-0.1, 0.3], probabilities=[0.75, 0.25])


def test_clipping_away_the_mean_leaves_no_safe_eps():
    assert str(boundary(clip=100)) == "ascends at every eps"
    assert math.isnan(boundary(clip=100).star)
    assert boundary(clip=100, C=50).star == 0
    assert float(boundary(clip=1e5)) == pytest.approx(boundary(), rel=1e-12)


def test_a_crossing_beyond_the_largest_float_is_none():
    law = {"values": [-1e95, 1e100], "probabilities": [1 - 2e-5, 2e-5]}
    assert boundary(**law, eps_inside=True).count == 1
    assert str(boundary(**law, eps_inside=True, lam=1e100)) == "ascends at every eps"


def test_a_range_that_rounding_hides_is_flagged():
    found = boundary(values=[-1, 1 + 2**-43], probabilities=[0.5, 0.5])
    assert not found.decided
    assert math.isnan(found.star)
    found = boundary(values=[-3, 1 + 2**-43], probabilities=[0.25, 0.75])
    assert (found.below, found.decided) == ("descends", False)
    assert math.isnan(found.star)
    assert str(found).startswith("undecided at some eps")
    with pytest.raises(InputError, match="not certain"):
        float(found)


def test_the_unknown_cannot_be_given():
    with pytest.raises(InputError, match="eps is the unknown"):
        boundary(eps=1e-8)
    with pytest.raises(InputError, match="Did you mean 'beta2'"):
        boundary(solve_for="beta_2")
