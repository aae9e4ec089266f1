"""Tables as loggers write them: which columns are gradients, and which rows hold their steps."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import adamphase
from adamphase import InputError
from adamphase.cli.main import main

STEPS = np.arange(600)
A, B, NOISE = np.random.default_rng(0).normal([[0.5], [-0.5], [0]], 1, (3, len(STEPS)))
POSITIVE = np.abs(A) + 0.1


def check(source, **options):
    return adamphase.check(source, beta2=0.9, **options)


def judged(source, **options):
    return check(source, **options).coordinates["parameter"].tolist()


def assert_judged_as(source, arrays, **options):
    found, expected = check(source, **options).coordinates, check(arrays).coordinates
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


@pytest.fixture(params=["frame", "csv", "parquet"])
def stored(request, tmp_path):
    def store(frame, index=False, **options):
        path = tmp_path / "log"
        if request.param == "csv":
            frame.to_csv(path, index=index, **options)
        elif request.param == "parquet":
            frame.to_parquet(path)
        return frame if request.param == "frame" else path

    return store


def test_a_thinned_log_gets_no_verdict(tmp_path):
    bursts = np.repeat(np.where(np.random.default_rng(0).random(1500) < 0.1, 20.0, -1.0), 2000)
    whole = pd.DataFrame({"step": np.arange(len(bursts)), "g": bursts})
    whole[::50].to_csv(path := tmp_path / "thinned.csv", index=False)
    found = adamphase.check(path)
    row = found.coordinates.iloc[0]
    assert (row["verdict"], row["steps_needed"]) == ("undecided", np.inf)
    assert row[["drift", "drift_low", "efficiency"]].isna().all()
    assert (row["mean"], row["drift_independent"] > 0) == (pytest.approx(bursts.mean()), True)
    assert row["thinned"]
    assert ("98% of the steps are missing" in found.notes[0], len(found.notes)) == (True, 2)
    assert main(["check", str(path), f"html={tmp_path / 'check.html'}"]) == 3


PLAIN = pd.DataFrame({"g": A})
THINNED = {
    "global step": PLAIN.assign(_step=STEPS, **{"train/global_step": 10 * STEPS}),
    "unknown counter": PLAIN.assign(t=10 * STEPS),
    "batches of each epoch": PLAIN.assign(batch_idx=STEPS % 100 * 10),
    "unknown counter of each epoch": PLAIN.assign(i=STEPS % 100 * 10),
    "even index": PLAIN.set_axis(pd.RangeIndex(0, 6000, 10)),
    "uneven index": PLAIN.set_axis(STEPS**2),
    "steps as index": PLAIN.assign(step=10 * STEPS).set_index("step"),
    "one of two levels": PLAIN.assign(epoch=0, step=10.0 * STEPS).set_index(["epoch", "step"]),
    "in bursts": PLAIN.assign(step=STEPS + STEPS // 100 * 900),
    "beside a loss": pd.DataFrame({"loss": POSITIVE, "g": np.where(STEPS % 2, A, np.nan)}),
}
WHOLE = {
    "a few skipped": PLAIN.assign(step=STEPS + STEPS // 200),
    "two calls of log a step": PLAIN.assign(_step=2 * STEPS, global_step=STEPS),
    "tokens": PLAIN.assign(tokens_seen=512 * STEPS + STEPS % 7),
    "samples and steps": PLAIN.assign(samples=32 * STEPS, step=STEPS),
    "seconds": PLAIN.assign(timestamp=1_700_000_000 + 3 * STEPS),
    "an index beside the steps": PLAIN.assign(step=STEPS).set_axis(3 * STEPS),
}


@pytest.mark.parametrize("form", THINNED)
@pytest.mark.parametrize("options", [{}, {"columns": "g"}])
def test_any_counter_shows_thinning(stored, form, options):
    found = check(stored(THINNED[form], index=True), **options)
    assert found.coordinates[["parameter", "verdict"]].to_numpy().tolist() == [["g", "undecided"]]


@pytest.mark.parametrize("form", WHOLE)
def test_other_counters_leave_the_verdict(stored, form):
    assert_judged_as(stored(WHOLE[form], index=True), {"g": A})


def test_thinned_arrays_and_series(tmp_path):
    np.savez(tmp_path / "log.npz", step=10 * STEPS, g=A)
    for source in tmp_path / "log.npz", {"step": 10 * STEPS, "g": A}, PLAIN["g"][::2]:
        assert check(source).coordinates["verdict"].tolist() == ["undecided"]


@pytest.mark.parametrize(
    ("steps", "words"), [(50 * STEPS[:50], "also skips steps"), ([*STEPS[:199], np.inf], "finite")]
)
def test_steps_that_cannot_be_used(steps, words):
    with pytest.raises(InputError, match=words):
        check(PLAIN[: len(steps)].assign(step=steps))


def test_the_cures_that_the_note_names():
    assert "stride=512" in " ".join(check(PLAIN.assign(step=512 * STEPS)).notes)
    assert_judged_as(PLAIN.assign(step=512 * STEPS), {"g": A}, stride=512)
    resumed = PLAIN.assign(step=STEPS + 900 * (STEPS >= 99))
    assert [check(resumed, start=start).counts["follows"] for start in (0, 99)] == [0, 1]


METRICS = {
    "train/grad_norm": POSITIVE,
    "gradNorm": POSITIVE,
    "grad_2.0_norm/fc.weight": POSITIVE,
    "grad_norm.fc.weight": POSITIVE,
    "layer_norm.weight_norm": POSITIVE,
    "abs_grad": POSITIVE,
    "grad_mean": A,
    "train/learning_rate": 1e-3,
    "lr-AdamW/pg1": POSITIVE,
    "train_loss_step": A,
    "val_acc1": POSITIVE,
    "train/advantage": A,
    "loss_scale": 65536.0,
    "tokens_per_second": POSITIVE,
    "exp_avg/fc.weight": A,
    "parameters/fc.weight": A,
    "weight_decay": 0.1,
    "temperature": 0.7,
}


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_gets_no_verdict(stored, name):
    found = check(stored(pd.DataFrame({"step": STEPS, name: METRICS[name], "grad": NOISE})))
    assert (found.coordinates["parameter"].tolist(), found.counts["follows"]) == (["grad"], 0)
    assert name in " ".join(found.notes)


def test_metrics_among_arrays():
    arrays = {"train/loss": A, "layer_norms": POSITIVE, "grad_norms": np.c_[POSITIVE, POSITIVE]}
    assert judged(arrays | {"mystery": POSITIVE, "fc": np.c_[POSITIVE, POSITIVE]}) == ["fc"] * 2


def test_gradients_of_one_sign_and_parameters_with_such_words_are_judged(stored):
    names = ["layer_norm.weight", "grad/model.norm.weight", "loss_head.bias", "val_proj.weight"]
    names += ["grads/LayerNorm_0/scale", "norm1.bias.grad", "fc_mean.weight[0, 1]", "loss_grad"]
    positive = pd.DataFrame(dict.fromkeys(names, POSITIVE))
    signed = {"final_norm": A, "att.time_decay": A, "mystery": A}
    assert judged(stored(positive.assign(loss=A, **signed))) == [*names, *signed]
    for source in POSITIVE, stored(pd.DataFrame({"step": STEPS, "a": POSITIVE})):
        assert check(source).counts["follows"] == 1


def test_a_download_from_tensorboard_needs_signs_or_a_name(stored):
    table = pd.DataFrame({"Wall time": 1.7e9 + STEPS / 3, "Step": STEPS, "Value": A})
    assert_judged_as(stored(table), {"Value": A})
    norms = stored(table.assign(Value=POSITIVE))
    with pytest.raises(InputError, match=r"signed gradients.* Value.* columns=NAME"):
        check(norms)
    assert_judged_as(norms, {"Value": POSITIVE}, columns="Value")


def test_columns_takes_names_and_patterns(stored):
    arrays = {"lr": A, "grad/a": B, "grad/grad_norm": POSITIVE, 17: NOISE, "file": "run-1"}
    for source in stored(pd.DataFrame(arrays).rename(columns=str)), arrays:
        assert judged(source, columns=["grad/*", "lr", 17]) == ["lr", "grad/a", "17"]
        with pytest.raises(InputError, match=r"named 'grad/b'.* grad/a"):
            check(source, columns="grad/b")
    with pytest.raises(InputError, match="have no names"):
        check(A, columns="a")


@pytest.mark.parametrize("text", ["17,250,w(0,1),w[2]", "[17, 250, w(0,1), w[2]]"])
def test_the_command_takes_columns(tmp_path, capsys, text):
    names = ["w(0,1)", "w[2]", "17", "250"]
    pd.DataFrame(dict.fromkeys(["a", *names], A)).to_csv(tmp_path / "log.csv", index=False)
    main(["check", str(tmp_path / "log.csv"), "beta2=0.9", f"columns={text}", "--json"])
    assert [row["parameter"] for row in json.loads(capsys.readouterr().out)["coordinates"]] == names


def lightning_metrics():
    """CSVLogger sorts the names, and gives each call of the logger a row."""
    rows = []
    for step in STEPS:
        rows.append({"lr-Adam": 1e-3, "step": step})
        logged = {"a": A[step], "b": B[step], "train_loss": POSITIVE[step]}
        rows.append({"epoch": step // 100, "step": step, **logged})
        if step % 100 == 99:
            rows.append({"epoch": step // 100, "step": step, "val_loss": 1.0, "val_gap": B[step]})
    return pd.DataFrame(rows).sort_index(axis=1).astype({"epoch": "Int64"})


def test_lightnings_metrics(stored):
    for options in {}, {"sep": ";", "decimal": ","}, {"sep": "\t"}:
        assert_judged_as(stored(lightning_metrics(), **options), {"a": A, "b": B})


def test_rows_that_repeat_a_step_without_any_metric(stored):
    table = pd.DataFrame({"g": np.c_[np.nan * A, A].ravel(), "step": STEPS.repeat(2)})
    assert_judged_as(stored(table), {"g": A})


def export(series):
    """W&B quotes every cell, and gives each series its range."""
    ends = "", "__MIN", "__MAX"
    columns = {name + end: pd.Series(series[name]) for name in series for end in ends}
    return pd.DataFrame({"Step": pd.Series(STEPS), **columns})


def test_an_export_of_two_runs_from_wandb(stored):
    runs = {"low-lr-1 - grad": A, "norm-2 - grad": B[:400]}
    table = export({"low-lr-1 - _step": STEPS, **runs, "norm-2 - train/loss": POSITIVE})
    assert_judged_as(stored(table, quoting=csv.QUOTE_ALL), runs)
    assert_judged_as(stored(table, quoting=csv.QUOTE_ALL), runs, columns="*grad*")


def test_an_export_in_lower_case(stored):
    assert judged(stored(export({"run - w": A}).rename(columns=str.lower))) == ["run - w"]


def test_each_run_has_its_own_steps(stored):
    table = export({"dense - grad": A, "thinned - grad": np.where(STEPS % 2, A, np.nan)})
    assert check(stored(table)).coordinates["verdict"].tolist() == ["follows", "undecided"]


def test_an_average_over_runs_is_no_gradient(stored):
    table = export({"Group: x - grad": A}).assign(**{"Group: x - grad__MIN": A - POSITIVE})
    with pytest.raises(InputError, match="an average"):
        check(stored(table))


def test_runs_of_unequal_length_side_by_side(stored):
    table = pd.DataFrame({"a": pd.Series(A), "b": pd.Series(B[:400])})
    assert_judged_as(stored(table), {"a": A, "b": B[:400]})


@pytest.mark.parametrize(
    ("column", "rows"), [("a", [500]), ("a", STEPS[500:]), ("step", [500])], ids=str
)
def test_a_blank_without_a_reason_is_refused(stored, column, rows):
    table = pd.DataFrame({"step": STEPS * 1.0, "a": A})
    table.loc[rows, column] = np.nan
    words = rf"{column} at row 500 .* is NaN|line 502, column '{column}' is empty"
    with pytest.raises(InputError, match=words):
        check(stored(table))
    assert_judged_as(stored(table), {"a": A[:500]}, stop=500)


def test_the_state_of_the_hugging_face_trainer(tmp_path):
    logged = {"epoch": STEPS / 600, "grad_norm": POSITIVE, "learning_rate": 1e-3, "loss": POSITIVE}
    history = pd.DataFrame({**logged, "step": STEPS + 1})
    last = {"step": 600, "total_flos": 1e9, "train_runtime": 5.1, "train_steps_per_second": 9.0}

    def sources(table):
        state = {"best_metric": None, "log_history": [*table.to_dict("records"), last]}
        (tmp_path / "trainer_state.json").write_text(json.dumps(state, indent=2))
        return tmp_path / "trainer_state.json", state, state["log_history"]

    for source in sources(history):
        with pytest.raises(InputError, match=r"signed gradients.* grad_norm"):
            check(source)
    for source in sources(history.assign(grad=A)):
        assert_judged_as(source, {"grad": A})


@pytest.mark.parametrize("other", [(B > 1) * 1, STEPS / 7, 100 + STEPS**2 % 7])
def test_a_flag_or_a_clock_gets_no_verdict(stored, other):
    table = stored(pd.DataFrame({"other": other, "a": NOISE}))
    assert judged(table) == ["a"]
    assert judged(table, columns=["other", "a"]) == ["other", "a"]


def test_whole_numbers_with_a_late_spike_are_a_gradient():
    spiky = np.r_[np.arange(1500) % 3, -900]
    assert judged(pd.DataFrame({"spiky": spiky, "a": np.resize(A, 1501)})) == ["spiky", "a"]


@pytest.mark.parametrize(
    "counter", [{"t": 10 * STEPS}, {"index": 10 * STEPS}, {"step": 10 * STEPS[:, None]}]
)
def test_any_counter_shows_that_arrays_are_thinned(counter):
    found = check(counter | {"g": A}).coordinates
    assert found[["parameter", "verdict"]].to_numpy().tolist() == [["g", "undecided"]]


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_rows_of_blanks_are_missing_steps(tmp_path, names):
    table = pd.DataFrame(dict.fromkeys(names, A))
    for kept, verdict in (STEPS % 3 > 0, "undecided"), (STEPS < 400, "follows"):
        table[kept].reindex(STEPS).to_csv(tmp_path / "log.csv", index=False)
        assert set(check(tmp_path / "log.csv").coordinates["verdict"]) == {verdict}


def test_numbers_in_another_form_are_not_passed_over_as_text(tmp_path):
    table = pd.DataFrame({"step": STEPS, "a": A})
    assert_judged_as(table.assign(b=B.astype(object)), {"a": A, "b": B})
    lists = table.assign(b=list(np.c_[B, B]))
    lists.to_parquet(tmp_path / "log.parquet")
    for source in lists, tmp_path / "log.parquet", table.assign(b=B.astype(str)):
        with pytest.raises(InputError, match=r"Column 'b' .* not numbers"):
            check(source)


def test_a_bias_may_have_fewer_steps_than_its_weight():
    assert judged({"fc.weight": np.c_[A, B], "fc.bias": A[:400]}) == ["fc.weight"] * 2 + ["fc.bias"]
