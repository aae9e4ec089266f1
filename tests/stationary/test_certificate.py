import math
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest
from flint import arb, ctx

import adamphase
from adamphase import InputError, certify
from adamphase.cli.main import main
from adamphase.stationary.certified import ball_drift
from adamphase.stationary.certified.ball_drift import BallDrift
from adamphase.stationary.certified.ball_lags import LagSums

CELLS = [
    (0.9, 0.999, 1e4, 0.1),
    (0.9, 0.99999, 1e6, 0.1),
    (0.99, 0.3, 50.0, 1.0),
    (0.5, 0.0, 3.0, 0.02),
    (0.0, 0.97, 10.0, 9.99),
]


@pytest.mark.parametrize("tolerance", [1e-3, 1e-20])
@pytest.mark.parametrize(
    ("beta1", "beta2", "p"),
    [(0.9, 0.97, 1e-4), (0.0, 0.95, 0.5), (0.95, 0.3, 0.01), (0.5, 0.98, 0.99)],
)
def test_the_lag_sums_hold_the_sums_term_by_term(beta1, beta2, p, tolerance):
    with ctx.workprec(160):
        p, first = arb(p), arb(0.1)
        lags = LagSums(beta1, beta2, p, 0.2, tolerance)
        for node, (f, sigma) in islice(enumerate(lags.along(first)), 0, 60, 11):
            x, weight, f_sum, sigma_sum = first * (node * lags.step).exp(), arb(1), 0, 0
            while x > 1e-28 or weight > 1e-28:
                tilted = p * (-x).exp()
                f_sum += (1 - p + tilted).log()
                sigma_sum += weight * tilted / (1 - p + tilted)
                x, weight = x * beta2, weight * beta1
            for ball, direct in (f, f_sum), (sigma, sigma_sum):
                assert ball.overlaps(direct + arb(0, 1e-26))
                assert ball.rad() < 1e3 * tolerance


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("tolerance", [1e-2, 1e-8])
def test_the_error_bounds_hold_where_the_errors_are_large(cell, tolerance, monkeypatch):
    tight = BallDrift(*cell)
    monkeypatch.setattr(ball_drift, "_TOLERANCE", tolerance)
    loose = BallDrift(*cell)
    for eps in 0.0, 1.0, 1e4, 1e100:
        assert loose(eps).contains(tight(eps))


@pytest.mark.parametrize(("beta1", "C", "delta", "eps"), [(0, 2, 0.1, 0), (0.9, 1e10, 1e-3, 7.5)])
def test_without_a_memory_in_v_the_drift_is_rational_and_enclosed(beta1, C, delta, eps):
    proof = certify(beta1=beta1, beta2=0, C=C, delta=delta, eps=eps)
    beta1, C, delta, eps = map(Fraction, (beta1, C, delta, eps))
    p = (1 + delta) / (C + 1)
    spike, quiet = p * (beta1 * delta + (1 - beta1) * C), (1 - p) * (beta1 * delta - 1 + beta1)
    assert proof.lower <= spike / (C + eps) + quiet / (1 + eps) <= proof.upper
    assert proof.eps_star_lower <= -(spike + quiet * C) / (spike + quiet) <= proof.eps_star_upper


def test_the_headline_instance():
    assert BallDrift(*CELLS[0])(1e-8).overlaps(arb("[-0.335688954323497476 +/- 1e-18]"))
    proof = certify(lam=1e-6, eps=1e-2)
    assert proof.verdict == "descends"
    assert proof.eps_star_lower == pytest.approx(2667.36339721e-6, rel=1e-11)


def test_a_drift_of_exactly_zero_is_undecided():
    proof = certify(beta1=0, beta2=0, C=3, delta=1, eps=0)  # steps of 1 and -1, equally likely
    assert proof.lower < 0 < proof.upper
    assert proof.verdict == "undecided"
    assert proof.eps_star_lower == 0 < proof.eps_star_upper < 1e-15


def test_the_smallest_mean_gradient_is_resolved():
    proof = certify(beta1=0, C=1e15, delta=1e-30, eps=1e100)
    assert proof.verdict == "descends"
    assert proof.eps_star_upper == pytest.approx(proof.eps_star_lower, rel=1e-9)


def test_a_cell_that_never_ascends_has_the_boundary_zero():
    proof = certify(C=100)
    assert (proof.verdict, proof.eps_star_lower, proof.eps_star_upper) == ("descends", 0, 0)


@pytest.mark.parametrize(
    "values", [{"beta2": 1}, {"C": 2, "delta": 2}, {"C": [10, 100], "eps": [0, 1, 2]}]
)
def test_bad_values_are_refused(values):
    with pytest.raises(InputError):
        certify(**values)


def test_arrays_broadcast_and_give_each_cells_certificate():
    C, eps = np.array([1e4, 100]), np.array([[0], [1e4], [1]])
    proofs = certify(C=C, eps=eps)
    for row, column in np.ndindex(3, 2):
        fields = {name: field[row, column] for name, field in vars(proofs).items()}
        assert fields == vars(certify(C=C[column], eps=eps[row, 0]))
    assert set(proofs.verdict.flat) == {"ascends", "descends"}
    assert certify(C=[]).lower.shape == (0,)


@pytest.mark.parametrize(("name", "value"), [("law", "lomax"), ("batch", 8), ("noise", 1)])
def test_other_gradients_are_refused_with_the_reason(name, value, tmp_path, capsys):
    reason = f"certify has no parameter '{name}'. It covers only Adam on the plain spike family"
    with pytest.raises(InputError, match=reason):
        certify(**{name: value})
    assert main(["certify", f"{name}={value}"]) == 2
    assert reason in capsys.readouterr().err
    (tmp_path / "proofs.yaml").write_text(f"task: certify\ngrid: {{{name}: {value}}}")
    with pytest.raises(InputError, match=reason):
        adamphase.run(tmp_path / "proofs.yaml", overrides=[f"out={tmp_path / 'out'}"])


def test_the_task_gives_the_certificates(tmp_path):
    sweep = tmp_path / "proofs.yaml"
    sweep.write_text("task: certify\ngrid: {C: [100, 1e4], eps: [0, 1e4]}")
    adamphase.run(sweep, overrides=[f"out={tmp_path / 'out'}", "engine=inline"])
    table = adamphase.load(tmp_path / "out", "certify")
    assert list(table.verdict) == ["descends", "descends", "ascends", "descends"]
    np.testing.assert_equal(table.upper[2], certify(eps=0).upper)


def random_cells(count):
    rng = np.random.default_rng(2027)
    for _ in range(count):
        C = 1 + 10 ** rng.uniform(-1, 10)
        yield {
            "beta1": rng.choice([0, 1 - 10 ** -rng.uniform(0, 4)], p=[0.15, 0.85]),
            "beta2": rng.choice([0, 1 - 10 ** -rng.uniform(0, 6)], p=[0.05, 0.95]),
            "C": C,
            "delta": 10 ** rng.uniform(-3, np.log10(min(0.99 * C, 100))),
            "lam": 10 ** rng.uniform(-3, 3),
            "eps": rng.choice([0, 10 ** rng.uniform(-8, 9)], p=[0.1, 0.9]),
        }


@pytest.mark.slow
def test_the_fast_values_lie_within_their_accuracy_of_narrow_certificates():
    crossing_cells = 0
    for cell in random_cells(200):
        proof, drift = certify(**cell), adamphase.drift(**cell)
        assert proof.upper - proof.lower < max(1e-15, 2.5 * math.ulp(proof.upper)), cell
        accuracy = 1e-11 * max(1, cell["delta"]) / (1 + cell.pop("eps") / cell["lam"])
        assert proof.lower - accuracy <= drift <= proof.upper + accuracy, cell
        ends = [proof.eps_star_lower, proof.eps_star_upper]
        assert ends == pytest.approx([adamphase.boundary(**cell)] * 2, rel=1e-9, abs=0), cell
        crossing_cells += proof.eps_star_lower > 0
    assert 50 < crossing_cells < 190
