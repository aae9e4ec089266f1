import numpy as np
import pytest
from scipy import stats

from adamphase import elementary
from adamphase.jit import kernel
from adamphase.problems.spike import gap_scale, quiet_steps, spike_stream

RNG = np.random.default_rng(1)
SMALL = RNG.choice([-1, 1], 20_000) * 10 ** RNG.uniform(-300, 0, 20_000)
EXPONENTS = np.concatenate([RNG.uniform(-700, 700, 20_000), RNG.uniform(-2, 2, 20_000), SMALL])
POSITIVE = np.concatenate([10 ** RNG.uniform(-300, 300, 20_000), RNG.uniform(0.4, 2.5, 20_000)])
INPUTS = {
    "exp": EXPONENTS,
    "expm1": EXPONENTS,
    "log": POSITIVE,
    "log1p": np.concatenate([POSITIVE, SMALL, RNG.uniform(-1, 1, 20_000)]),
}


def elementwise(name):
    function = getattr(elementary, name)

    def apply(values):
        results = np.empty_like(values)
        for index in range(values.size):
            results[index] = function(values[index])
        return results

    return kernel(name, key=name)(apply)


@pytest.mark.parametrize("name", INPUTS)
def test_agrees_with_numpy_to_two_units_in_the_last_place(name):
    values = INPUTS[name]
    np.testing.assert_array_max_ulp(elementwise(name)(values), getattr(np, name)(values), 2)


def test_exp_underflows_to_zero():
    assert elementwise("exp")(np.array([-710.0, -1e300, -np.inf])).tolist() == [0, 0, 0]


@kernel("gaps")
def gaps(replicate, p, count):
    key = spike_stream(0, 100.0, 0.1, replicate)
    return np.array([quiet_steps(key, index, gap_scale(p)) for index in range(count)])


def test_gaps_are_geometric_and_replicates_independent():
    first, second = gaps(0, 0.2, 200_000), gaps(1, 0.2, 200_000)
    observed = np.bincount(np.minimum(first, 30).astype(int))
    expected = np.append(0.2 * 0.8 ** np.arange(30), 0.8**30) * first.size
    assert stats.chisquare(observed, expected).pvalue > 1e-3
    assert abs(np.corrcoef(first, second)[0, 1]) < 4 / np.sqrt(first.size)
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 4 / np.sqrt(first.size)
