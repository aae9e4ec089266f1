"""Every way of storing one log gives one result; a bad log gets a message that names the place."""

from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import adamphase
from adamphase import InputError
from peers import peer

VALUES = np.random.default_rng(0).normal(0.3, 1, (200, 2)).round(4)
FRAME = pd.DataFrame(VALUES, columns=["a", "b"])
STEPPED = FRAME.assign(step=np.arange(1, 201))[["step", "a", "b"]]
CSV = STEPPED.to_csv(index=False)
LINES = CSV.splitlines(keepends=True)


def means(source, **options):
    return adamphase.check(source, beta2=0.9, **options).coordinates["mean"].to_numpy()


def with_line(number, text):
    return "".join([*LINES[: number - 1], text + "\n", *LINES[number:]])


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


TEXTS = {
    "step column": CSV,
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "semicolons and decimal commas": STEPPED.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": STEPPED.to_csv(index=False, decimal=","),
    "tabs": CSV.replace(",", "\t"),
    "aligned": STEPPED.to_string(index=False),
    "commented header": "# " + CSV.replace(",", " "),
    "title": "Gradients, run 3,\nbeta2,0.9,\n,,\n" + CSV,
    "no header": FRAME.to_csv(index=False, header=False),
    "no header, but steps": STEPPED.to_csv(index=False, header=False),
    "empty rows": CSV.replace("\n", "\n\n,,\n"),
    "unnamed index": FRAME.to_csv(),
    "index without a header cell": FRAME.to_csv(index_label=False),
    "numbered columns": pd.DataFrame(VALUES).to_csv(index=False),
    "numbered columns and index": pd.DataFrame(VALUES).to_csv(),
    "trailing separators": CSV.replace("\n", ",\n"),
    "bookkeeping": STEPPED.assign(Loss=1.5, timestamp="2026-01-02 10:00").to_csv(index=False),
    "words": STEPPED.assign(phase="warm-up").to_csv(index=False),
    "units": STEPPED.assign(loss=1.5).to_csv(index=False).replace("\n", "\n(n),(1),(1),nats\n", 1),
    "minus signs": CSV.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(saved, form):
    np.testing.assert_allclose(means(saved(TEXTS[form])), VALUES.mean(axis=0), rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"header": False}, {"sep": ";", "decimal": ","}])
def test_a_single_column(saved, options):
    path = saved(FRAME["a"].to_csv(index=False, **options))
    np.testing.assert_allclose(means(path), [VALUES[:, 0].mean()], rtol=1e-12)


BAD_TEXTS = {
    "line 7, column 'b' is NaN": with_line(7, "6,0.1,nan"),
    "line 150, column 'a' is -inf": with_line(150, "149,-inf,0.1"),
    "line 2, column 'a' is 'N/A'": with_line(2, "1,N/A,0.1"),
    "line 2, column 'step' is 'one'": with_line(2, "one,0.5,0.1"),
    "line 2, column 'g' is 'n/a'": "g\nn/a\n" + "0.5\n" * 200,
    "line 2, column 'layer' is 'x'": "layer,g\n" + "x,0.5\ny,0.1\n" * 200,
    "line 2 has 2 cells": "g\nabout 0.6\n" + "0.5\n" * 200,
    "line 9, column 'a' is empty": with_line(9, "8,,0.1"),
    "line 201 has 2 cells": with_line(201, "200,0.1"),
    "line 202, column 'step' is 'Total'": CSV + "Total,1,2\n",
    "line 5, column 'a' is '1,234', whose mark": with_line(5, '4,"1,234",0.1'),
    "line 2, column 'b' is '1.000', whose mark": "a;b\n" + "-1;1.000\n" * 200,
    "could be two whole numbers": FRAME["a"].to_csv(
        index=False, header=False, sep=";", decimal=","
    ),
    "step 199 follows 200": STEPPED[::-1].to_csv(index=False),
    "step 3 follows 3": with_line(5, "3,0.1,0.1"),
    "not UTF-8": CSV.encode("utf-16"),
    "it is empty": "",
    "no cell holds a plain number": "step,a\n",
    "only step numbers": STEPPED["step"].to_csv(index=False),
    "too few steps in .*log.csv: 9,": "".join(LINES[:10]),
    "is JSON, but no complete trainer_state": '{"step": 1, "g": 0.5}\n' * 200,
    "damaged or incomplete": b"PAR1 and no more",
}


@pytest.mark.parametrize("words", BAD_TEXTS)
def test_bad_files_get_a_message(saved, words):
    with pytest.raises(InputError, match=words):
        means(saved(BAD_TEXTS[words]))


def test_binary_files_and_objects(tmp_path):
    np.save(tmp_path / "c.npy", VALUES)
    np.save(tmp_path / "f.npy", np.asfortranarray(VALUES.astype(">f8")))
    np.savez_compressed(tmp_path / "named.npz", step=np.arange(200), beta2=0.9, **FRAME)
    STEPPED.set_index(STEPPED["step"].to_numpy() ** 2).to_parquet(tmp_path / "table.parquet")
    objects = [VALUES.tolist(), STEPPED, dict(FRAME), np.asfortranarray(VALUES[:, :, None])]
    for source in [*tmp_path.iterdir(), *objects]:
        np.testing.assert_allclose(means(source), VALUES.mean(axis=0), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8])
def test_narrow_types_are_widened_first(dtype):
    narrow = (30 * VALUES).astype(dtype)
    np.testing.assert_array_equal(means(narrow), means(narrow.astype(float)))


def test_start_and_stop_choose_the_rows():
    spoilt = np.r_[VALUES, [[np.nan, 0]]]
    np.testing.assert_array_equal(means(spoilt, start=50, stop=200), means(VALUES[50:]))


@pytest.mark.parametrize(
    ("gradients", "options", "words"),
    [
        (np.r_[VALUES, [[0, np.nan]]], {"beta2": 0.9, "start": 5}, r"\[1\] at row 200 .* is NaN"),
        (np.r_[np.ones(2000), 1e300], {}, "row 2000 .* is 1e.300"),
        (np.empty((0, 3)), {}, "empty"),
        (np.empty((3000, 0)), {}, "empty"),
        (VALUES, {}, "at least 1,000, since .* beta2 = 0.999"),
        (VALUES.T, {}, "transpose"),
        (np.zeros((2, 1_000_000)), {}, "limit is 200,000"),
        (VALUES + 0j, {}, "real numbers"),
        ([[1, 2], [3]], {}, "cannot be read"),
        (FRAME.assign(layer="x"), {}, "Column 'layer'"),
        ("absent.npy", {}, "absent.npy is not a file"),
        ("~$absent.csv", {}, "absent.csv is not a file"),
        (VALUES, {"beta2": 1}, "beta2 = 1 is not allowed"),
        (VALUES, {"optimizer": "rmsprop", "beta1": 0.9}, "has no momentum"),
        (VALUES, {"betta2": 0.9}, "Did you mean 'beta2'"),
    ],
)
def test_bad_arrays_get_a_message(gradients, options, words):
    with pytest.raises(InputError, match=words):
        adamphase.check(gradients, **options)


def test_names_carry_no_control_characters_to_the_terminal():
    found = adamphase.check({"a\x1b[2J": VALUES, "b\x1b[2J": 0.9}, beta2=0.9)
    assert ("\x1b" in str(found), str(found).count(r"\x1b")) == (False, 4)


def test_pickles_and_cut_files_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "cut.npy", VALUES)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-8])
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="no complete array of plain numbers"):
            adamphase.check(path)


SMALL = 1e-4 * np.random.default_rng(1).normal(0.3, 1, (200, 2))


@pytest.mark.parametrize("labels", [[17, 250], [250, 0], [17], [0], [17, "step"]], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"sep": "\t"}, {"index": True, "sep": ";", "decimal": ","}]
)
def test_a_header_of_whole_numbers(saved, labels, options):
    frame = pd.DataFrame(SMALL[:, : len(labels)], columns=labels)
    frame = frame.assign(step=range(200)) if "step" in labels else frame
    path = saved(frame.to_csv(**{"index": False, **options}))
    found, expected = (adamphase.check(source, beta2=0.9) for source in (path, frame))
    pd.testing.assert_frame_equal(found.coordinates, expected.coordinates)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(SMALL, columns=[0.5, 1.0]),
        pd.DataFrame(VALUES, columns=[17.0, 250.0]),
        pd.DataFrame(np.sign(SMALL).astype(int), columns=[170, 250]),
        pd.DataFrame(SMALL, columns=pd.MultiIndex.from_product([["w"], [17, 250]])),
    ],
)
def test_a_first_row_that_could_be_a_header_gets_a_message(saved, frame):
    with pytest.raises(InputError, match="could be a header of numbers or the first step"):
        means(saved(frame.to_csv(index=False, sep="\t")))


def test_a_first_row_of_whole_numbers_can_be_a_step(saved):
    spikes = np.where(np.arange(600) % 300, -1, 329)
    assert means(saved("\n".join(map(str, spikes)))) == pytest.approx([spikes.mean()])
    assert means(saved("a,b\n0,1\n" + "0.5,1\n" * 199)) == pytest.approx([0.4975, 1])


def test_a_huge_first_step_in_decimals_is_read_as_the_message_promises(saved):
    assert means(saved("a\n500.0\n" + "0.5\n" * 199)) == pytest.approx([2.9975])


@pytest.mark.parametrize("cut", ["7.25e-0", "7.25", "7"])
def test_a_last_number_cut_before_its_exponent(saved, cut):
    text = pd.DataFrame(SMALL, columns=["a", "b"]).to_csv(index=False) + "1e-05,"
    with pytest.raises(InputError, match=r"line 202, column 'b'.* cut before its exponent"):
        means(saved(text + cut))
    for whole in "7.25e-05", "7.25e+00", "7.25\n":
        assert means(saved(text + whole))[1] == pytest.approx(
            np.r_[SMALL[:, 1], float(whole)].mean()
        )


@pytest.mark.parametrize(
    "names",
    [
        ["w(0,0)", "w(0,1)"],
        ["layer 1.0", "layer 2.0"],
        ["(0,0)", "(0,1)"],
        ["first\nlayer", 'the "second",\n\nlayer'],
        ["w(0,0)"],
        ["layer 1.0"],
        ["first\nlayer"],
    ],
    ids=str,
)
@pytest.mark.parametrize("stepped", [False, True])
def test_names_with_numbers_and_line_breaks(saved, names, stepped):
    frame = pd.DataFrame(VALUES[:, : len(names)], columns=names).rename_axis("step")
    found = adamphase.check(saved(frame.to_csv(index=stepped)), beta2=0.9).coordinates
    assert dict(zip(found["parameter"], found["mean"], strict=True)) == pytest.approx(
        frame.mean().to_dict()
    )


def test_names_with_commas_and_no_quotes(saved):
    path = saved("# w(0,0),w[0,1]\n" + FRAME.to_csv(index=False, header=False))
    assert adamphase.check(path, beta2=0.9).coordinates["parameter"].tolist() == [
        "w(0,0)",
        "w[0,1]",
    ]


def test_parquet_with_columns_of_several_types(tmp_path):
    mixed = STEPPED.astype({"a": np.float16}).assign(c=(9 * FRAME["a"]).astype(np.int8))
    mixed.to_parquet(tmp_path / "log.parquet")
    expected = mixed[["a", "b", "c"]].astype(float).mean()
    np.testing.assert_allclose(means(tmp_path / "log.parquet"), expected, rtol=1e-12)


def test_the_state_of_an_optimizer_is_no_log(tmp_path):
    state = {"step": np.array(9.0), "exp_avg": VALUES, "exp_avg_sq": VALUES**2}
    np.savez(tmp_path / "state.npz", **state)
    optax = namedtuple("ScaleByAdamState", "count mu nu")(9, VALUES, VALUES**2)
    for source in (
        state,
        {0: state},
        {"state": {}, "param_groups": []},
        (optax, ()),
        *tmp_path.iterdir(),
    ):
        with pytest.raises(InputError, match=r"an optimizer's state .* adamphase.record"):
            means(source)


@pytest.mark.slow
def test_what_torch_holds_at_one_moment_is_no_log(tmp_path):
    torch = peer("torch")
    model = torch.nn.Sequential(torch.nn.Embedding(300, 2), torch.nn.Linear(2, 200))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.arange(300)).sum().backward()
    optimizer.step()
    torch.save(optimizer.state_dict(), tmp_path / "optimizer.pt")
    cases = {
        "an optimizer's state": [optimizer, optimizer.state_dict()["state"][0]],
        "a model's weights at": [model, model.state_dict()],
        "weights or gradients at": [{name: p.grad for name, p in model.named_parameters()}],
        "written by torch.save": [tmp_path / "optimizer.pt"],
    }
    for words, sources in cases.items():
        for source in sources:
            with pytest.raises(InputError, match=words):
                means(source)


def test_a_recording_of_format_1_opens():
    """Never write it again. Its bias had a gradient at every other step, which is no thinning."""
    path = Path(__file__).with_name("format_1") / "run.grads"
    found = adamphase.check(path)
    table = found.coordinates[["parameter", "index", "group", "steps", "mean", "verdict"]]
    assert table.to_numpy().tolist() == [
        ["weight", 0, 0, 400, 1, "follows"],
        ["weight", 1, 0, 400, -0.25, "follows"],
        ["bias", 0, 1, 200, 0.5, "follows"],
    ]
    assert [(each.beta2, each.eps) for each in found.settings] == [(0.9, 1e-8), (0.9, 1e-6)]
    assert adamphase.check(path, columns="b*").coordinates["mean"].tolist() == [0.5]
