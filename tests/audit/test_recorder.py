"""The recorder, against real torch."""

import json
import resource

import numpy as np
import pytest

import adamphase
from adamphase import InputError
from adamphase.audit.recording import read_header
from peers import peer

torch = peer("torch")


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "run.grads"


def rows(path):
    header, offset = read_header(path)
    return np.fromfile(path, header.row_type, offset=offset).reshape(-1, header.width)


def parameter(*shape, **options):
    return torch.nn.Parameter(torch.randn(*shape, **options))


def train(optimizer, steps, loss):
    for step in range(steps):
        optimizer.zero_grad()
        loss(step).backward()
        optimizer.step()


@pytest.mark.parametrize(
    "options", [{}, {"maximize": True}, {"amsgrad": True}, {"weight_decay": 0.1}]
)
def test_replaying_a_recording_retraces_the_training(path, options):
    x = parameter(30, 20, dtype=torch.float64)
    before = x.detach().clone()
    optimizer = torch.optim.Adam([x], lr=1e-6, betas=(0.8, 0.9), **options)
    with adamphase.record(optimizer, path, coordinates=5):
        train(optimizer, 20, lambda _: (x * torch.randn_like(x)).sum())
    header, _ = read_header(path)
    settings = {name: value for name, value in header.groups[0].items() if name != "dtype"}
    moved = (x.detach() - before).flatten()[header.samples[0].indices]
    replayed = adamphase.replay(rows(path), lr=1e-6, **settings)[-1]
    np.testing.assert_allclose(replayed, moved, atol=1e-11)


def test_another_librarys_weight_decay_is_not_taken_for_a_gradient(path):
    class OwnAdamW(torch.optim.Optimizer):
        def step(self):
            pass

    x = parameter(2)
    optimizer = OwnAdamW([x], {"betas": (0.9, 0.95), "eps": 1e-8, "weight_decay": 0.1})
    adamphase.record(optimizer, path)
    train(optimizer, 1, lambda _: x.sum())
    assert rows(path).tolist() == [[1, 1]]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("clipped", [False, True])
def test_gradients_are_unscaled_and_clipped_and_skipped_steps_left_out(path, fused, clipped):
    x = parameter(2)
    optimizer = torch.optim.AdamW([x], fused=fused)
    scaler = torch.amp.GradScaler("cpu", init_scale=1024)
    adamphase.record(optimizer, path)
    for gradient in ([3.0, 4.0], [np.inf, 0.0], [0.3, 0.4]):
        optimizer.zero_grad()
        scaler.scale(x @ torch.tensor(gradient)).backward()
        if clipped:
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_([x], 1.0)
        scaler.step(optimizer)
        scaler.update()
    np.testing.assert_allclose(rows(path), [[0.6, 0.8] if clipped else [3, 4], [0.3, 0.4]], 1e-5)


def test_closures_and_half_precision(path):
    halves = [parameter(1, dtype=torch.float16), parameter(1, dtype=torch.bfloat16)]
    optimizer = torch.optim.RMSprop(halves, eps=1e-3)
    adamphase.record(optimizer, path)
    optimizer.step(lambda: (0.25 * halves[0] - 3 * halves[1]).backward())
    assert rows(path).tolist() == [[0.25, -3]]
    assert read_header(path)[0].groups[0]["dtype"] == "float16"


def test_sparse_gradients(path):
    table = torch.nn.Embedding(3, 2, sparse=True)
    optimizer = torch.optim.SparseAdam(table.parameters(), betas=(0.9, 0.9))
    adamphase.record(optimizer, path, model=table)
    weights = torch.tensor([1.0, -2.0])
    train(optimizer, 300, lambda step: (table(torch.tensor([0, 0, step % 2])) @ weights).sum())
    np.testing.assert_array_equal(rows(path)[1], [2, -4, 1, -2, np.nan, np.nan])
    found = adamphase.check(path).coordinates
    assert list(found["steps"]) == [300, 300, 150, 150, 0, 0]
    assert list(found["verdict"]) == ["follows"] * 4 + ["undecided"] * 2
    assert list(found["mean"][:4]) == [2.5, -5, 1, -2]


def test_groups_keep_their_settings_and_missing_gradients_are_no_steps(path):
    model = torch.nn.ParameterDict({name: parameter(1) for name in ("often", "seldom", "never")})
    groups = [{"params": [model.often], "eps": 1e-3}, {"params": [model.seldom, model.never]}]
    optimizer = torch.optim.Adam(groups, betas=(0.9, 0.95))
    adamphase.record(optimizer, path, model=model)
    train(optimizer, 400, lambda step: model.often - (model.seldom if step % 2 else 0))
    found = adamphase.check(path, start=100, dtype="float64")
    assert [(each.beta2, each.eps) for each in found.settings] == [(0.95, 1e-3), (0.95, 1e-8)]
    table = found.coordinates.set_index("parameter")
    assert table["steps"].to_dict() == {"often": 300, "seldom": 150, "never": 0}
    np.testing.assert_allclose(table["drift"], [1 / 1.001, -1, np.nan], rtol=1e-7)
    assert adamphase.check(path, eps=1).settings[0].eps == 1
    assert "too seldom" in str(found)


def test_a_recording_cut_anywhere_keeps_its_whole_rows(path):
    x = parameter(3)
    optimizer = torch.optim.Adam([x], betas=(0.9, 0.9))
    adamphase.record(optimizer, path)
    train(optimizer, 150, lambda step: x.sum() * (np.nan if step == 149 else 1))
    with pytest.raises(InputError, match=r"group0.param0\[0\] at row 149"):
        adamphase.check(path)
    content = path.read_bytes()
    path.write_bytes(content[:-17])
    assert set(adamphase.check(path).coordinates["steps"]) == {148}
    for damaged, words in {
        content[:40]: "damaged",
        content.replace(b" 1\n", b" 2\n"): "format",
    }.items():
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=words):
            adamphase.check(path)


def test_the_sample_is_seeded_and_no_file_is_replaced_unasked(path):
    optimizer = torch.optim.Adam([parameter(1000)])
    state = torch.get_rng_state()

    def indices(**options):
        adamphase.record(optimizer, path, **options).close()
        return json.loads(path.read_bytes().splitlines()[1])["samples"][0]["indices"]

    first = indices()
    with pytest.raises(InputError, match="overwrite=True"):
        indices(seed=1)
    assert read_header(path)[0].samples[0].indices == first
    assert indices(overwrite=True) == first != indices(overwrite=True, seed=1)
    assert torch.equal(torch.get_rng_state(), state)


def test_other_optimizers_are_refused_and_changed_settings_warn_once(path):
    x = parameter(1)
    with pytest.raises(InputError, match="betas and eps"):
        adamphase.record(torch.optim.SGD([x]), path)
    optimizer = torch.optim.Adam([x])
    adamphase.record(optimizer, path)
    train(optimizer, 1, lambda _: x.sum())
    optimizer.param_groups[0]["betas"] = (0.5, 0.9)
    with pytest.warns(UserWarning, match="have changed") as caught:
        train(optimizer, 3, lambda _: x.sum())
    assert (len(caught), len(rows(path))) == (1, 4)


def test_a_recording_too_wide_to_check_is_refused_before_training(path):
    optimizer = torch.optim.Adam([parameter(100_000) for _ in range(3)])
    with pytest.raises(InputError, match="200,000 in all"):
        adamphase.record(optimizer, path, coordinates=70_000)
    assert not path.exists()


def test_a_full_disk_ends_the_recording_but_not_the_training(path):
    x = parameter(4)
    optimizer = torch.optim.Adam([x])
    adamphase.record(optimizer, path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 3 * 16, limits[1]))
    try:
        with pytest.warns(UserWarning, match="has stopped"):
            train(optimizer, 10, lambda _: x.sum())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (len(rows(path)), optimizer.state[x]["step"]) == (3, 10)


class Clipping(torch.optim.Adam):
    """Clamps the gradients, skips those that are not finite, and clears them afterwards."""

    def step(self):
        (x,) = self.param_groups[0]["params"]
        if x.grad.isfinite().all():
            x.grad.clamp_(-1, 1)
            super().step()
            self.zero_grad()


def test_a_subclass_gives_one_row_for_each_step_that_it_takes(path):
    x = parameter(1)
    torch.optim.Adam([x])  # makes torch wrap Adam.step in hooks too
    optimizer = Clipping([x])
    adamphase.record(optimizer, path)
    gradients = [0.5, np.inf, 7, np.inf, -0.25]
    train(optimizer, 5, lambda step: gradients[step] * x.sum())
    assert rows(path).tolist() == [[0.5], [1], [-0.25]]


def test_a_subclass_that_counts_no_steps_is_recorded(path):
    class OwnStep(torch.optim.AdamW):
        def step(self):
            pass

    x = parameter(1)
    optimizer = OwnStep([x])
    adamphase.record(optimizer, path)
    train(optimizer, 3, lambda _: x.sum())
    assert len(rows(path)) == 3


def test_a_step_that_raises_does_not_silence_the_later_ones(path):
    x = parameter(1)
    optimizer = torch.optim.Adam([x])
    adamphase.record(optimizer, path)
    with pytest.raises(ZeroDivisionError):
        optimizer.step(lambda: 1 / 0)
    train(optimizer, 2, lambda _: x.sum())
    assert len(rows(path)) == 2


def test_the_header_holds_what_the_first_step_used(path):
    x, added = parameter(1), parameter(2)
    checkpoint = torch.optim.Adam([x], betas=(0.8, 0.95), eps=1e-3).state_dict()
    optimizer = torch.optim.Adam([x])
    adamphase.record(optimizer, path)
    optimizer.load_state_dict(checkpoint)
    optimizer.add_param_group({"params": [added]})
    train(optimizer, 1, lambda _: x.sum() + 2 * added.sum())
    groups = read_header(path)[0].groups
    assert [(group["beta2"], group["eps"]) for group in groups] == [(0.95, 1e-3), (0.999, 1e-8)]
    assert rows(path).tolist() == [[1, 2, 2]]


def test_the_l2_term_is_that_of_the_weights_before_the_step(path):
    x = torch.nn.Parameter(torch.tensor([4.0]))
    optimizer = torch.optim.Adam([x], lr=1, betas=(0.0, 0.9), weight_decay=0.5)
    adamphase.record(optimizer, path)
    used = []
    for _ in range(3):
        train(optimizer, 1, lambda _: x.sum())
        used.append(optimizer.state[x]["exp_avg"].tolist())
    assert rows(path).tolist() == used
    assert used[0] == [3]


@pytest.mark.parametrize("kind", ["NAdam", "Adamax"])
def test_adams_relatives_are_recorded_under_their_own_names(path, kind):
    x = parameter(3, dtype=torch.float64)
    before = x.detach().clone()
    optimizer = getattr(torch.optim, kind)([x], lr=0.1)
    adamphase.record(optimizer, path)
    train(optimizer, 20, lambda _: (x * torch.randn_like(x)).sum())
    name = read_header(path)[0].groups[0]["optimizer"]
    replayed = adamphase.replay(rows(path), optimizer=name, lr=0.1)[-1]
    np.testing.assert_allclose(replayed, x.detach() - before, atol=1e-6)


def test_a_path_that_cannot_be_written_is_refused(path):
    path.touch()
    with pytest.raises(InputError, match="Cannot write"):
        adamphase.record(torch.optim.Adam([parameter(1)]), path / "inside.grads")
