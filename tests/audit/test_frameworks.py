"""`watch` and `record` inside real training frameworks, on the CPU and on loopback."""

import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adamphase
from adamphase.audit.recording import read_header
from peers import peer

torch = peer("torch")
RANKS = Path(__file__).with_name("ranks.py")
# The frameworks warn of deprecations and of the small machine. A hook that stops still fails.
pytestmark = pytest.mark.filterwarnings("ignore", "error:.*(has stopped|have changed)")


@pytest.fixture(autouse=True)
def _quiet(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(RANKS))


def recorded(path):
    header, offset = read_header(path)
    rows = np.fromfile(path, header.row_type, offset=offset).reshape(-1, header.width)
    names = [
        (each.name.removeprefix("module."), at) for each in header.samples for at in each.indices
    ]
    return dict(zip(names, rows.T, strict=True))


@pytest.fixture(scope="module")
def alone(script, tmp_path_factory):
    """The result and the recording of plain torch, which every framework must reproduce."""
    path = tmp_path_factory.mktemp("alone") / "run.grads"
    watcher, _ = script["train"](script["Classifier"](), script["labels"](), path, coordinates=500)
    assert watcher.result().counts["biased"] > 0.9 * script["CLASSES"]
    return watcher.result(), recorded(path)


def assert_same(alone, result, gradients):
    np.testing.assert_allclose(result.rows["bias"], alone[0].rows["bias"], atol=2e-3)
    assert list(result.rows["verdict"]) == list(alone[0].rows["verdict"])
    assert gradients.keys() == alone[1].keys()
    np.testing.assert_allclose([gradients[k] for k in alone[1]], list(alone[1].values()), atol=1e-5)


@pytest.mark.slow
def test_ddp_fsdp2_and_zero_on_two_ranks(alone, script, tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    commands = [[sys.executable, RANKS, str(rank), tmp_path] for rank in (0, 1)]
    ranks = [subprocess.Popen(command, env=environment) for command in commands]
    try:
        assert [rank.wait(600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (pickle.loads((tmp_path / f"found{rank}").read_bytes()) for rank in (0, 1))
    for found in first, second:
        own, whole, path = found["ddp"]
        assert_same(alone, own, recorded(path))
        assert_same(alone, whole, recorded(path))
        own, whole, _ = found["fsdp2"]
        assert_same(alone, whole, recorded(first["fsdp2"][2]) | recorded(second["fsdp2"][2]))
        assert "all_ranks=True" in str(own)
        assert "all_ranks=True" not in str(whole)
        own, whole = found["zero"]
        assert "all_ranks=True" in str(own)
        assert list(whole.rows["verdict"]) == list(alone[0].rows["verdict"])
        pasted = {"model": script["Classifier"]()}  # before it is wrapped
        exec(whole.fix.code, pasted)
        assert [len(group["params"]) for group in pasted["param_groups"]] == [1, 1]
    assert [found["zero"][0].verdict for found in (first, second)] == ["biased", "undecided"]
    assert list(second["fsdp2"][0].rows["row"]) == list(range(101, 201))
    assert [path.stem for path in first["paths"]] == [
        "again",
        "again.rank0",
        "again",
        "own0",
        "own0",
    ]
    assert [path.stem for path in second["paths"]] == [
        *("again.rank1", "again.rank1.2", "again.rank1", "own1", "own1")
    ]
    assert [len(found["warnings"]) for found in (first, second)] == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("fused", [False, True])
def test_accumulation_loss_scaling_and_compiling(alone, script, tmp_path, fused):
    model = torch.compile(script["Classifier"](), backend="aot_eager")
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, betas=(0.9, 0.95), fused=fused)
    watcher = adamphase.watch(optimizer, model=model)
    adamphase.record(optimizer, tmp_path / "run.grads", model=model, coordinates=500)
    scaler = torch.amp.GradScaler("cpu", init_scale=1024)
    for batch in script["labels"]():
        optimizer.zero_grad()
        for label in batch:
            scaler.scale(model(label[None]) / 2).backward()
        scaler.step(optimizer)
        scaler.update()
    assert_same(alone, watcher.result(), recorded(tmp_path / "run.grads"))
    assert "get_parameter('bias')" in watcher.result().fix.code


@pytest.mark.slow
def test_a_compiled_optimizer_is_not_compiled_again_at_each_step(alone, script, tmp_path):
    graphs, model = [], script["Classifier"]()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, betas=(0.9, 0.95))
    watcher = adamphase.watch(optimizer, model=model)
    adamphase.record(optimizer, tmp_path / "run.grads", model=model, coordinates=500)
    step = torch.compile(lambda: optimizer.step(), backend=lambda g, _: graphs.append(g) or g)
    for batch in script["labels"]():
        optimizer.zero_grad()
        model(batch).backward()
        step()
    assert 1 <= len(graphs) <= 2
    assert_same(alone, watcher.result(), recorded(tmp_path / "run.grads"))


@pytest.mark.slow
@pytest.mark.parametrize("place", ["configure_optimizers", "on_train_start"])
def test_lightning(alone, script, tmp_path, place):
    lightning = peer("lightning")

    class Module(script["Classifier"], lightning.LightningModule):
        def training_step(self, batch):
            return self(batch)

        def attach(self, optimizer):
            self.watcher = adamphase.watch(optimizer, model=self)
            adamphase.record(optimizer, tmp_path / "run.grads", model=self, coordinates=500)

        def configure_optimizers(self):
            optimizer = torch.optim.Adam(self.parameters(), lr=1e-4, betas=(0.9, 0.95))
            if place == "configure_optimizers":
                self.attach(optimizer)
            return optimizer

        def on_train_start(self):
            if place == "on_train_start":
                self.attach(self.optimizers())

    module = Module()
    options = {"accelerator": "cpu", "barebones": True, "default_root_dir": tmp_path}
    trainer = lightning.Trainer(max_epochs=1, accumulate_grad_batches=2, **options)
    with pytest.raises(adamphase.InputError, match="configure_optimizers"):
        adamphase.watch(trainer)
    trainer.fit(module, torch.utils.data.DataLoader(script["labels"]().flatten()))
    assert_same(alone, module.watcher.result(), recorded(tmp_path / "run.grads"))


@pytest.mark.slow
def test_the_hugging_face_trainer(tmp_path):
    transformers, tokenizers = peer("transformers"), peer("tokenizers")
    size, steps = 400, 1000
    words = tokenizers.models.WordLevel({f"w{at}": at for at in range(size)}, "w0")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(words))
    config = transformers.GPT2Config(vocab_size=size, n_positions=4, n_embd=8, n_layer=1, n_head=1)
    texts = torch.multinomial(1 / torch.arange(1.0, size + 1), 8 * steps, True).view(-1, 4)
    arguments = transformers.TrainingArguments(
        tmp_path,
        max_steps=steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        learning_rate=1e-2,
        adam_beta2=0.9,
        weight_decay=0.02,
        bf16=True,
        use_cpu=True,
        save_steps=steps,
        report_to="none",
        disable_tqdm=True,
    )
    model = transformers.GPT2LMHeadModel(config)
    data = [{"input_ids": text, "labels": text} for text in texts]
    trainer = transformers.Trainer(model, arguments, train_dataset=data)
    watcher = adamphase.watch(trainer, tokenizer=tokenizer)
    adamphase.record(trainer, tmp_path / "whole.grads")
    assert watcher.result().verdict == "undecided"

    class Halfway(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, model, optimizer, **_):
            if state.global_step == steps // 2:
                assert type(optimizer).__name__ == "AcceleratedOptimizer"
                adamphase.record(optimizer, tmp_path / "half.grads", model=model)

    trainer.add_callback(Halfway())
    trainer.train()
    whole, half = (recorded(tmp_path / f"{name}.grads") for name in ("whole", "half"))
    assert {len(column) for column in whole.values()} == {steps}
    np.testing.assert_array_equal([whole[key][steps // 2 :] for key in half], list(half.values()))

    result = watcher.result()
    flagged = result.rows.query("verdict == 'biased'")
    assert set(flagged["parameter"]) == {"transformer.wte.weight"}
    assert len(flagged) > size / 2
    assert list(flagged["token"]) == [f"w{row}" for row in flagged["row"]]
    pasted = {"model": model}
    exec(result.fix.code, pasted)
    groups = torch.optim.AdamW(pasted["param_groups"]).param_groups
    assert [(len(g["params"]), g["weight_decay"]) for g in groups] == [
        *((1, 0.02), (5, 0.02), (10, 0))
    ]
