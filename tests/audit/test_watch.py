"""`watch` on gradients whose truth is known, fed to real torch optimizers."""

import copy
import pickle
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from scipy.signal import lfilter

import adamphase
from adamphase import InputError
from adamphase.audit.bias import FALSE_SHARE, block_lengths
from peers import peer

torch = peer("torch")
STEPS = 2000


@pytest.fixture(autouse=True)
def _one_thread():
    torch.set_num_threads(1)


def rare_tokens(*shape, gap=100, seed=0):
    """A logit's gradient q - K at q = r, times a hidden state."""
    generator = np.random.default_rng(seed)
    occurs = generator.random((*shape[:2], *[1] * (len(shape) - 2))) < 1 / gap
    return (1 / gap - occurs) * (1 + 0.5 * generator.standard_normal(shape))


def noise(*shape):
    return np.random.default_rng(1).standard_normal(shape)


def model_for(gradients, dtype=torch.float32):
    zeros = {name: torch.zeros(each.shape[1:], dtype=dtype) for name, each in gradients.items()}
    return torch.nn.ParameterDict(zeros)


def feed(optimizer, model, gradients):
    tensors = {
        name: torch.as_tensor(each).to(model[name].dtype) for name, each in gradients.items()
    }
    for step in range(len(next(iter(tensors.values())))):
        for name, each in tensors.items():
            model[name].grad = each[step]
        optimizer.step()


def watched(gradients, kind=torch.optim.Adam, dtype=torch.float32, options=None, **settings):
    model = model_for(gradients, dtype)
    optimizer = kind(model.parameters(), **{"betas": (0.9, 0.95), **settings})
    watcher = adamphase.watch(optimizer, model=model, **options or {})
    feed(optimizer, model, gradients)
    return watcher.result()


def share(result, verdict, parameter="x"):
    rows = result.rows
    return (rows["verdict"][rows["parameter"] == parameter] == verdict).mean()


def test_the_bias_is_that_of_the_formula_on_the_true_gradients():
    """One block, so no weighting enters. The state begins at the first step."""
    g = rare_tokens(41, 30, 3, gap=20)
    m = lfilter([0.1], [1, -0.9], g, axis=0)
    v = lfilter([0.05], [1, -0.95], g * g, axis=0) / (1 - 0.95 ** np.arange(1, 42))[:, None, None]
    g, m, w = g[1:], m[1:], 1 / (np.sqrt(v[1:]) + 0.01)
    direction = np.clip(np.sign(g).sum(0) / (2 * np.sqrt(40)), -1, 1)
    excess = (m * w).mean(0) / w.mean(0) - m.mean(0)
    expected = (excess * direction).mean(1) / np.abs(g).mean((0, 2))
    result = watched({"x": rare_tokens(41, 30, 3, gap=20)}, dtype=torch.float64, eps=0.01)
    assert result.steps == 40
    np.testing.assert_allclose(result.rows["bias"], expected, atol=1e-9)
    assert expected.max() > 0.1


@pytest.mark.parametrize(
    ("kind", "dtype", "settings"),
    [
        ("Adam", torch.float32, {"maximize": True}),
        ("AdamW", torch.float32, {"fused": True}),
        ("AdamW", torch.bfloat16, {"foreach": True}),
        ("NAdam", torch.float64, {}),
        ("RAdam", torch.float32, {"betas": (0.0, 0.9)}),
    ],
)
def test_rare_rows_are_flagged_and_no_others(kind, dtype, settings):
    sparse = (1 + noise(STEPS, 50, 4)) * (noise(STEPS, 50, 1)[::-1] > 2)
    gradients = {"x": rare_tokens(STEPS, 50, 4), "dense": noise(STEPS, 9, 40), "sparse": sparse}
    result = watched(gradients, getattr(torch.optim, kind), dtype, **settings)
    assert result.verdict == "biased"
    assert share(result, "biased") > 0.9
    assert share(result, "unbiased", "dense") == 1
    assert share(result, "biased", "sparse") == 0
    assert result.fix.parameters == ("x",)
    assert result.rows.query("parameter == 'x'")["rarity"].median() == pytest.approx(30, rel=0.3)


@pytest.mark.parametrize("cure", [{"betas": (0.9, 0.999)}, {"eps": 10}, {"amsgrad": True}])
def test_a_cure_ends_the_alarm(cure):
    result = watched({"x": rare_tokens(STEPS, 50, 4)}, **cure)
    assert (result.counts["biased"], result.fix) == (0, None)
    assert result.rows["bias"].mean() < 0.05


NOISES = {
    "gauss": lambda r, shape: r.standard_normal(shape),
    "cauchy": lambda r, shape: r.standard_cauchy(shape),
    "tail 0.5": lambda r, shape: r.standard_t(0.5, shape).clip(-1e15, 1e15),
    "spikes": lambda r, shape: r.choice([-300, 0, 300], shape, p=[0.003, 0.994, 0.003]),
    "bursts": lambda r, shape: r.choice([-99, 0, 99], shape, p=[0.02, 0.96, 0.02])[::20].repeat(
        20, 0
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", NOISES)
def test_symmetric_noise_raises_no_more_alarms_than_stated(kind):
    """At a rate of 0.5 for the whole model, 36 parameters expect half an alarm between them."""
    generator, shape = np.random.default_rng(2), (STEPS, 60)
    time = np.arange(STEPS)[:, None]
    gradients = {}
    for number, rows in enumerate([1, 1, 1, 5, 60, 60]):
        z = NOISES[kind](generator, shape)
        if number == 5:
            z = z[:, :1] + 0.01 * generator.standard_normal(shape)  # the rows move together
        wander = lfilter([0.2], [1, -0.998], generator.standard_normal(shape), axis=0)
        cases = {
            "centred": z,
            "offset": z + 1,
            "fading": (z + 3 * np.cos(time / 400)) * 0.997**time,
            "growing": (z + time / 500) * 1.003**time,
            "wander": z + wander,
            "seldom": (z + 1) * (generator.random(shape) < 0.02),
        }
        gradients |= {f"{name}{number}": g[:, :rows] for name, g in cases.items()}
    result = watched(gradients, options={"false_alarms": 0.5}, foreach=True)
    assert (result.parameters["biased"] > 0).sum() <= 1


@pytest.mark.parametrize("kind", ["spikes", "tail 0.5"])
def test_the_way_back_from_symmetric_spikes_raises_no_alarm(kind):
    """On a quadratic, the gradients that undo a spike outnumber it, whichever its sign."""
    x = torch.zeros(50, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([x], lr=1e-2, betas=(0.9, 0.95))
    watcher = adamphase.watch(optimizer)
    scale = {"spikes": 1, "tail 0.5": 1e-4}[kind]
    for z in torch.tensor(scale * NOISES[kind](np.random.default_rng(4), (3000, 50))):
        x.grad = x.detach() + z
        optimizer.step()
    assert watcher.result().rows["bias"].mean() > 0.2
    assert watcher.result().verdict == "undecided"


def test_a_stricter_rate_needs_more_steps():
    rates = [{"false_alarms": rate} for rate in (0.01, 1e-9)]
    found = [watched({"x": rare_tokens(1000, 50)}, options=rate).verdict for rate in rates]
    assert found == ["biased", "undecided"]


def test_a_small_but_certain_bias_is_no_alarm():
    result = watched({"x": rare_tokens(4000, 300, gap=9)})
    assert 0.06 < result.rows["bias"].mean() < 0.1
    assert result.counts["biased"] == 0


def test_the_upper_bounds_hold_the_mean_bias():
    rows = watched({"x": rare_tokens(STEPS, 2000, gap=12)}).rows
    assert (rows["bias_high"] < rows["bias"].mean()).mean() < 0.03


@pytest.mark.slow
def test_rarer_rows_get_a_longer_memory():
    assert watched({"x": rare_tokens(6000, 300, gap=1000)}).fix.beta2 in (0.9997, 0.9999)


def test_a_row_is_sampled_along_its_length_and_idle_only_if_all_of_it_is():
    bordered, between = np.zeros((2, STEPS, 20, 100))
    bordered[..., 30:70], between[..., 0] = rare_tokens(STEPS, 20, 40), rare_tokens(STEPS, 20)
    result = watched({"x": bordered, "y": between})
    assert (share(result, "biased"), share(result, "undecided", "y")) == (1, 1)


@pytest.mark.slow
def test_a_new_beta2_is_judged_afresh():
    gradients = {"x": rare_tokens(STEPS, 30)}
    model = model_for(gradients)
    optimizer = torch.optim.Adam(model.parameters())
    watcher, found = adamphase.watch(optimizer), []
    for beta2 in (0.999, 0.95, 0.999):
        optimizer.param_groups[0]["betas"] = (0.9, beta2)
        feed(optimizer, model, gradients)
        found.append(watcher.result().verdict == "biased")
    assert found == [False, True, False]


@pytest.mark.parametrize("before", [1, 20, 41])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_parameter_may_be_replaced_or_resized(before, in_place):
    model = model_for({"x": noise(1, 5, 2)})
    optimizer = torch.optim.Adam(model.parameters())
    watcher = adamphase.watch(optimizer, model=model)
    feed(optimizer, model, {"x": noise(before, 5, 2)})
    del optimizer.state[model["x"]]
    if in_place:
        model["x"].grad, model["x"].data = None, torch.zeros(7, 2)
    else:
        model["x"] = torch.zeros(7, 2)
        optimizer.param_groups[0]["params"][0] = model["x"]
    feed(optimizer, model, {"x": noise(600, 7, 2)})
    assert len(optimizer.state_dict()["state"]) == 1
    assert list(watcher.result().rows["verdict"]) == ["unbiased"] * 7


def test_a_lazy_layer_is_watched_once_it_has_a_shape():
    model = torch.nn.LazyLinear(3)
    optimizer = torch.optim.Adam(model.parameters())
    watcher = adamphase.watch(optimizer, model=model)
    model(torch.ones(2)).sum().backward()
    optimizer.step()
    assert len(watcher.result().rows) == 6


def test_few_healthy_rows_are_flagged_beside_harmed_ones():
    heavy = 1 + np.random.default_rng(3).standard_cauchy((STEPS, 500))
    verdicts = watched({"x": np.hstack([rare_tokens(STEPS, 500), heavy])}).rows["verdict"]
    flagged = np.flatnonzero(verdicts == "biased")
    assert (flagged < 500).sum() > 450
    assert (flagged >= 500).mean() <= FALSE_SHARE


def test_tokens_that_never_occur_do_not_hide_the_harmed_ones():
    never = np.exp(noise(STEPS, 2000))
    verdicts = watched({"x": np.hstack([rare_tokens(STEPS, 30), never])}).rows["verdict"]
    assert (verdicts[:30] == "biased").mean() > 0.9
    assert (verdicts[30:] != "biased").all()


def test_what_cannot_be_decided_is_never_cleared():
    assert watched({"x": noise(1000, 5)}).verdict == "unbiased"
    diverged = noise(1000, 5)
    diverged[900, 2] = np.nan
    for g in (noise(1, 5), noise(200, 5), np.zeros((1000, 5)), diverged, rare_tokens(300, 20)):
        result = watched({"x": g})
        assert result.verdict == "undecided"
        assert str(result).startswith("Undecided")


@pytest.mark.slow
def test_bursts_that_outlast_a_block_are_not_cleared():
    """The mean is positive, and Adam's steps follow the sign that most steps have."""
    is_burst = (np.arange(6000)[:, None] + 300 * np.arange(10)) % 3000 < 300
    result = watched({"x": np.where(is_burst, 20, -1) * (1 + 0.1 * noise(6000, 10))})
    assert result.counts["unbiased"] == 0


def test_every_row_of_every_shape_is_judged():
    gradients = {"scalar": noise(600), "vector": noise(600, 3), "kernel": noise(600, 4, 3, 3, 3)}
    model = model_for(gradients)
    model["kernel"].data = model["kernel"].data.contiguous(memory_format=torch.channels_last)
    model.update({"unused": torch.zeros(2), "empty": torch.zeros(0, 3)})
    optimizer = torch.optim.Adam(model.parameters())
    watcher = adamphase.watch(optimizer, model=model)
    assert watcher.result().counts["undecided"] == 10
    feed(optimizer, model, gradients)
    rows = watcher.result().rows
    assert rows.groupby("parameter")["row"].agg(list).to_dict() == {
        "scalar": [0],
        "vector": [0, 1, 2],
        "kernel": [0, 1, 2, 3],
        "unused": [0, 1],
    }
    assert list(rows["verdict"]) == ["unbiased"] * 8 + ["idle"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("is_sparse", [False, True])
def test_steps_that_pass_a_parameter_over_do_not_count(is_sparse):
    g = torch.tensor(rare_tokens(STEPS, 30, 2, gap=50), dtype=torch.float32)
    x = torch.zeros(30, 2, requires_grad=True)
    optimizer = (torch.optim.SparseAdam if is_sparse else torch.optim.Adam)([x], betas=(0.9, 0.9))
    watcher = adamphase.watch(optimizer)
    for gradient in g:
        x.grad = gradient.to_sparse(1) if is_sparse else gradient
        optimizer.step()
        x.grad = (0 * gradient).to_sparse(1) if is_sparse else None
        optimizer.step()
    plain = watched({"x": g.numpy()}, betas=(0.9, 0.9)).rows["bias"].mean()
    assert watcher.result().rows["bias"].mean() == pytest.approx(plain, rel=0.2)
    assert "Give watch the model" in " ".join(str(watcher.result()).split())


def test_it_follows_checkpoints_resets_and_new_groups():
    first = {"x": rare_tokens(300, 20)}
    later = {"x": rare_tokens(STEPS, 20, seed=1), "y": rare_tokens(STEPS, 20, seed=2)}
    model = model_for(later)
    optimizer = torch.optim.Adam([model["x"]], betas=(0.9, 0.95))
    feed(optimizer, model, first)
    watcher = adamphase.watch(optimizer, model=model)
    feed(optimizer, model, {"x": first["x"][:20]})
    optimizer.state.clear()
    optimizer.step()
    optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    optimizer.add_param_group({"params": [model["y"]]})
    feed(optimizer, model, later)
    assert watcher.result().fix.parameters == ("x", "y")


def test_a_schedule_of_beta1_is_no_gradient():
    g = (1 + noise(STEPS, 30)) * (noise(STEPS, 30)[::-1] > 2)
    model = model_for({"x": g})
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.95))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=STEPS)
    watcher = adamphase.watch(optimizer, model=model)
    for gradient in g:
        feed(optimizer, model, {"x": gradient[None]})
        schedule.step()
    assert watcher.result().rows["bias"].max() < 0


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_share_where_eps_dominates(dtype):
    scales = np.where(np.arange(40) < 30, 1e-7, 1e-4)
    result = watched({"x": scales * np.ones((50, 3, 40))}, dtype=dtype, eps=1e-6)
    assert result.parameters["eps_share"].tolist() == [0.75]
    assert "75%" in str(result)


def test_the_pasted_groups_change_only_the_harmed_parameters_beta2():
    name = 'it\'s "x"\n'
    gradients = {name: rare_tokens(STEPS, 20, 2), "b": rare_tokens(STEPS, 20, seed=1)}
    gradients |= {"w": noise(STEPS, 2, 2), "gain": noise(STEPS, 2), "other": noise(STEPS, 2, 2)}
    model = model_for(gradients)
    shared = {"betas": (0.8, 0.95), "eps": 1e-9}
    groups = [
        {"params": [model[name], model["w"]], "weight_decay": 0.1, "lr": 0.01, "eps": 1e-7},
        {"params": [model["b"], model["gain"]], "weight_decay": 0.0, "eps": 1e-7},
    ]
    optimizer = torch.optim.AdamW(groups, **shared)

    def settings(optimizer):
        return {
            id(p): (group["lr"], group["weight_decay"], group["eps"], group["betas"])
            for group in optimizer.param_groups
            for p in group["params"]
        }

    expected = settings(optimizer)
    torch.optim.lr_scheduler.ConstantLR(optimizer, 0.1)
    watcher = adamphase.watch(optimizer, model=model)
    feed(optimizer, model, gradients)
    optimizer.param_groups[0].update(lr=1e-9, initial_lr=1e-9)
    fix, script = watcher.result().fix, {"model": model}
    assert fix.code in str(watcher.result())
    exec(fix.code, script)
    for harmed in (model[name], model["b"]):
        expected[id(harmed)] = (*expected[id(harmed)][:3], (0.8, 0.999))
    assert settings(torch.optim.AdamW(script["param_groups"], **shared)) == expected


WORDS = [f"w{number}" for number in range(99)]


@pytest.mark.parametrize(
    "tokenizer", [WORDS, dict(enumerate(WORDS)), {word: at for at, word in enumerate(WORDS)}]
)
def test_rows_of_a_padded_vocabulary_get_their_tokens(tokenizer):
    gradients = {"x": noise(2, 100), "y": noise(2, 120)}
    tokens = watched(gradients, options={"tokenizer": tokenizer}).rows["token"]
    assert list(tokens[:99]) == WORDS
    assert tokens[99:].isna().all()


def test_the_figure_shows_each_judged_row(tmp_path):
    result = watched({"x": rare_tokens(STEPS, 20), "y": noise(STEPS, 7)})
    points = np.vstack([each.get_offsets() for each in result.plot(tmp_path / "b.png").collections])
    assert sorted(points.tolist()) == sorted(result.rows[["rarity", "bias"]].to_numpy().tolist())
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")


def test_watching_changes_nothing_and_can_be_copied_and_closed():
    gradients = {"x": noise(100, 5, 3), "y": noise(100, 5)}
    plain, model = model_for(gradients), model_for(gradients)
    feed(torch.optim.Adam(plain.parameters()), plain, gradients)
    optimizer, state = torch.optim.Adam(model.parameters()), torch.get_rng_state()
    with adamphase.watch(optimizer, model=model) as model.watcher:
        feed(optimizer, model, gradients)
        copied = pickle.loads(pickle.dumps(model))
    assert all(torch.equal(plain[name], model[name]) for name in gradients)
    assert torch.equal(torch.get_rng_state(), state)
    feed(optimizer, model, gradients)
    assert (model.watcher.result().steps, copied.watcher.result().steps) == (82, 0)
    assert len(pickle.dumps(model)) < len(pickle.dumps(plain)) + 1000


def test_only_the_end_of_a_block_reads_from_the_device():
    """A meta tensor has no values, so reading one raises."""
    x = torch.zeros(5, 3, device="meta", requires_grad=True)
    optimizer = torch.optim.AdamW([x])
    watcher = adamphase.watch(optimizer)
    x.grad = torch.zeros_like(x)
    for _ in range(next(block_lengths(0.9))):
        optimizer.step()
    with pytest.warns(UserWarning, match="training goes on.*meta"):
        optimizer.step()
    optimizer.step()
    watcher.close()


def test_memory_does_not_grow_with_the_steps():
    gradients = {"x": noise(sum(islice(block_lengths(0.9), 10)), 2000)}
    model = model_for(gradients)
    optimizer = torch.optim.Adam(model.parameters())
    watcher = adamphase.watch(optimizer)
    sizes = set()
    for _ in range(3):
        feed(optimizer, model, gradients)
        sizes.add(len(pickle.dumps(vars(watcher) | dict.fromkeys(["_handles", "_hooked"]))) // 1000)
    assert len(sizes) == 1


def test_bad_input_is_refused_and_a_failure_ends_only_the_watch():
    x = torch.zeros(1, requires_grad=True)
    adam = torch.optim.Adam([x])
    refused = {
        "betas and eps": (torch.optim.SGD([x]), {}),
        "not a Linear": (torch.nn.Linear(1, 1), {}),
        "tokenizer must": (adam, {"tokenizer": "gpt2"}),
        "model must": (adam, {"model": [x]}),
        "false_alarms": (adam, {"false_alarms": 2}),
        "fully_shard": (torch.optim.Adam([torch.zeros(10**8, device="meta")]), {}),
    }
    for words, (optimizer, options) in refused.items():
        with pytest.raises(InputError, match=words):
            adamphase.watch(optimizer, **options)
    optimizer, x.grad = torch.optim.Adamax([x]), torch.ones(1)
    watcher = adamphase.watch(optimizer)
    with pytest.warns(UserWarning, match="lacks exp_avg"):
        optimizer.step()
    optimizer.step()
    assert optimizer.state[x]["step"] == 2
    assert "has stopped" in str(watcher.result())


BARE_SCRIPT = """
import sys, torch, numpy
torch.optim.Adam([torch.zeros(1)]).step()
allowed = {name.partition(".")[0] for name in sys.modules} | sys.stdlib_module_names
allowed -= {"pandas", "scipy", "numba", "matplotlib", "yaml", "pyarrow", "rich", "psutil"}

class OnlyTorchAndNumpy:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in allowed | {"adamphase"}:
            raise ModuleNotFoundError(name)

for name in [name for name in sys.modules if name.partition(".")[0] not in allowed]:
    del sys.modules[name]
sys.meta_path.insert(0, OnlyTorchAndNumpy())
import adamphase

model = torch.nn.ParameterDict({"x": torch.zeros(20)})
optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.95))
watcher = adamphase.watch(optimizer, model=model, tokenizer=list("abcdefghijklmnopqrst"))
adamphase.record(optimizer, "run.grads", model=model)
torch.manual_seed(0)
for _ in range(2000):
    model.x.grad = 0.01 - (torch.rand(20) < 0.01).float()
    optimizer.step()
result = watcher.result()
print(result, result.parameters.biased, (result.rows["verdict"] == "biased").sum())
"""


@pytest.mark.slow
def test_torch_and_numpy_are_enough(tmp_path):
    command = [sys.executable, "-W", "error::UserWarning", "-c", BARE_SCRIPT]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert output.startswith("Alarm")
    assert output.endswith("[20] 20\n")
    assert (tmp_path / "run.grads").stat().st_size > 2000 * 16 * 4
