"""A hook must not hold a model's memory or its process group after the user lets go of them."""

import gc
import weakref

import pytest

import adamphase
from adamphase.audit.recording import read_header
from peers import peer

torch = peer("torch")


@pytest.fixture(autouse=True)
def _no_collector():
    train(*pair(), 1)  # torch's lazy imports keep the frames of the first step
    gc.disable()
    yield
    gc.enable()


def pair():
    model = torch.nn.Linear(2, 2)
    return model, torch.optim.Adam(model.parameters())


def train(model, optimizer, steps):
    for _ in range(steps):
        model(torch.ones(2)).sum().backward()
        optimizer.step()


def references(model, optimizer):
    return [weakref.ref(each) for each in (model, optimizer, model.weight)]


def test_a_recording_lasts_as_long_as_its_optimizer(tmp_path):
    (model, optimizer), path = pair(), tmp_path / "run.grads"
    model.optimizer = optimizer
    adamphase.record(optimizer, path, model=model)
    train(model, optimizer, 3)
    kept = references(model, optimizer)
    del model, optimizer
    assert [each() for each in kept] == [None] * 3
    header, offset = read_header(path)
    assert path.stat().st_size - offset == 3 * 4 * header.width


def test_a_closed_recorder_holds_nothing(tmp_path):
    model, optimizer = pair()
    with adamphase.record(optimizer, tmp_path / "run.grads", model=model) as recorder:
        kept = references(model, optimizer)
    del model, optimizer
    assert [each() for each in kept] == [None] * 3
    assert recorder.path.exists()


def test_a_watcher_answers_after_the_training_and_then_frees_it():
    model, optimizer = pair()
    watcher = adamphase.watch(optimizer, model=model)
    train(model, optimizer, 50)
    kept = references(model, optimizer)
    del model, optimizer
    result = watcher.result()
    del watcher
    assert [each() for each in kept] == [None] * 3
    assert (result.steps, list(result.parameters["parameter"])) == (40, ["weight", "bias"])


def test_a_replaced_watcher_is_freed_and_training_goes_on():
    model, optimizer = pair()
    watcher = adamphase.watch(optimizer, model=model)
    train(model, optimizer, 50)
    earlier, watcher = weakref.ref(watcher), adamphase.watch(optimizer, model=model)
    train(model, optimizer, 50)
    assert (earlier(), watcher.result().steps) == (None, 40)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_trainer_is_freed_with_its_hooks(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    transformers = peer("transformers")

    def trained(folder):
        config = transformers.GPT2Config(vocab_size=9, n_positions=4, n_embd=8, n_layer=1, n_head=1)
        arguments = transformers.TrainingArguments(
            folder, max_steps=2, use_cpu=True, report_to="none", save_strategy="no"
        )
        data = [dict.fromkeys(["input_ids", "labels"], torch.arange(4))] * 16
        model = transformers.GPT2LMHeadModel(config)
        trainer = transformers.Trainer(model, arguments, train_dataset=data)
        adamphase.watch(trainer)
        adamphase.record(trainer, folder / "run.grads")
        trainer.train()
        return [weakref.ref(model), weakref.ref(trainer.optimizer.optimizer)]

    trained(tmp_path / "imports")
    assert [each() for each in trained(tmp_path / "second")] == [None] * 2
