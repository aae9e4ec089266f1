"""Files of counts, as common tools write them."""

import csv
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from adamphase import InputError
from adamphase.vocabulary.counts import Counts

AWKWARD = [",", "NA", "null", "7", "#", '"', "nan", ";", "é", "a,b", "count", "'", '"x', "1,000"]
VALUES = [9000, 4000, 1500, 700, 300, 120, 60, 30, 14, 9, 5, 2, 1, 0]
BLANK = [" ", "\n", "\t", "", " the", "\r\n", "\u2028", *AWKWARD[:7]]


def read(path):
    counts = Counts.of(path)
    np.testing.assert_allclose(counts.frequencies, np.divide(VALUES, sum(VALUES)), rtol=1e-9)
    return None if counts.names is None else list(counts.names)


def frame(names):
    return pd.DataFrame({"token": names, "count": VALUES})


def with_csv(path, names):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(zip(names, VALUES, strict=True))


def pairs(names):
    return list(zip(names, VALUES, strict=True))


WRITERS = {
    "csv module": with_csv,
    "frame": lambda path, names: frame(names).to_csv(path, index=False),
    "frame with index": lambda path, names: frame(names).to_csv(path),
    "count first": lambda path, names: frame(names)[["count", "token"]].to_csv(path, index=False),
    "more columns": lambda path, names: frame(names).assign(rank=1, id=3).to_csv(path),
    "tabs": lambda path, names: frame(names).to_csv(path, sep="\t", index=False),
    "semicolons": lambda path, names: frame(names).to_csv(path, sep=";", encoding="utf-8-sig"),
    "decimal commas": lambda path, names: (
        frame(names).eval("count = count / 8").to_csv(path, sep=";", decimal=",", index=False)
    ),
    "unnamed series": lambda path, names: pd.Series(VALUES, names).to_csv(path),
    "unnamed frame": lambda path, names: pd.DataFrame(pairs(names)).to_csv(path),
    "no index": lambda path, names: pd.DataFrame(pairs(names)).to_csv(path, index=False),
    "json object": lambda path, names: path.write_text(json.dumps(dict(pairs(names)))),
    "json pairs": lambda path, names: path.write_text(json.dumps(pairs(names), indent=1)),
    "json records": lambda path, names: frame(names).to_json(path, orient="records"),
    "json columns": lambda path, names: frame(names).to_json(path),
}


@pytest.mark.parametrize("names", [AWKWARD, AWKWARD[3:] + AWKWARD[:3], BLANK])
@pytest.mark.parametrize("writer", WRITERS)
def test_any_token_survives_a_library(tmp_path, writer, names):
    WRITERS[writer](tmp_path / "counts", names)
    assert read(tmp_path / "counts") == names


@pytest.mark.parametrize("start", range(7))
@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{0},{1}\n"),
        ("token,count\r\n", "{0},{1}\r\n"),
        ("", "{0}\t{1}\n"),
        ("# by hand\n", "{0}\t{1:,}\n"),
        ("word freq\n", "{0} {1}\n"),
        ("", "{0:12}{1:6}\n"),
        ("", "{1:7} {0}\n"),
        ("", "{1},{0}\n"),
        ("", "{1}\t{0}\n"),
    ],
)
def test_tokens_survive_without_quotes(tmp_path, header, line, start):
    names = AWKWARD[start:] + AWKWARD[:start]
    text = header + "".join(line.format(*pair) for pair in pairs(names))
    (tmp_path / "counts.txt").write_bytes(text.encode())
    assert read(tmp_path / "counts.txt") == names


@pytest.mark.parametrize("line", ["{0},{1}\n", "{0} {1}\n", "{1:7} {0}\n"])
@pytest.mark.parametrize("ids", [range(14), range(100, 2, -7)])
def test_tokens_may_all_be_numbers(tmp_path, line, ids):
    (tmp_path / "counts").write_text("".join(line.format(*pair) for pair in pairs(ids)))
    assert read(tmp_path / "counts") == list(map(str, ids))


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.save(path, VALUES),
        lambda path: np.savetxt(path, VALUES, header="counts"),
        lambda path: np.savetxt(path, [VALUES], delimiter=","),
        lambda path: np.savetxt(path, [VALUES], "%d"),
        lambda path: path.write_text(json.dumps(VALUES)),
        lambda path: path.write_text(json.dumps({"counts": VALUES})),
        lambda path: path.write_text("".join(f"{count:,}\n" for count in VALUES) + "\n\n"),
        lambda path: frame(AWKWARD)["count"].to_csv(path, index=False),
    ],
)
def test_counts_need_no_names(tmp_path, write):
    write(tmp_path / "counts.npy")
    assert read(tmp_path / "counts.npy") is None


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "empty"),
        ("a.txt", b"token,count\n", "stands where a count should"),
        ("a.txt", b"the\ncat\nsat\n", "'cat' stands where"),
        ("a.txt", b"5\n4\nn/a\n3\n", "'n/a' stands where"),
        ("a.csv", b"a,5\nb,\nc,3\n", "'' stands where"),
        ("a.csv", b"0,5\n1,4\n2,x\n3,3\n", "'x' stands where"),
        ("a.csv", b"10,5\n17,4\n12,x\n3,3\n", "'x' stands where"),
        ("a.csv", b"a,5\nb,4\nc\nd,3\n", "line 'c' is unlike"),
        ("a.csv", b"a,5\nb,-4\n", "token 'b' is -4"),
        ("a.csv", b"the,12,345\ncat,987\n", "thousands"),
        ("a.csv", b"the;12.345\ncat;987\n", "thousands"),
        ("a.csv", b"a,5,7\nb,3,9\nc,8,2\n", "Several columns"),
        ("a.json", b'{"a": 1, "b": ', "not valid JSON"),
        ("a.json", b'{"a": 1, "b": "x"}', "not all numbers"),
        ("a.json", b"[]", "Fewer than two"),
        ("a.json", b"[{}]", "count"),
        ("vocab.json", json.dumps({f"t{n}": n for n in range(50)}).encode(), "ids"),
        ("a.pkl", pickle.dumps([1, 2]), "not UTF-8 text"),
        ("a.csv", "a,5\nb,4\n".encode("utf-16"), "Save it as UTF-8"),
        ("a.csv", "é,5\nb,4\n".encode("cp1252"), "Save it as UTF-8"),
        ("a.tsv", b"the\tn/a\nb\t4\nc\t3\n", "'n/a' stands where"),
        ("a.tsv", b"the\t\nb\t4\nc\t3\n", "'' stands where"),
        ("a.txt", b"1 234\n987\n5\n", "'1 234' stands where"),
        ("a.csv", b"word,rank\na,1\nb,2\nc,3\n", "ids or ranks"),
        ("a.txt", b"90 13\n4 262\n1 7\n1 50\n", "Several columns"),
        ("a.csv", b"a,5\nb,4\nc,2\nTotal,11\n", "'Total' is the sum"),
        ("a.npy", b"\x93NUMPY\x01\x00", "damaged"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        Counts.of(tmp_path / name)


@pytest.mark.parametrize(
    ("header", "others"), [("", range(1, 15)), ("uses,id\n", range(100, 2, -7))]
)
def test_ids_after_the_counts_are_no_counts(tmp_path, header, others):
    lines = [f"{count},{other}\n" for other, count in pairs(others)]
    (tmp_path / "counts").write_text(header + "".join(lines))
    assert read(tmp_path / "counts") == list(map(str, others))


def test_a_text_of_ids_is_no_vocabulary():
    ids = np.random.default_rng(0).zipf(1.1, 500_000) % 200_000
    with pytest.raises(InputError, match=r"look like a text's token ids.*bincount"):
        Counts.of(ids)
    for counts in np.bincount(ids), ids / ids.sum():
        assert len(Counts.of(counts).frequencies) == len(counts)


def test_a_missing_or_huge_file_is_refused_unread(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        Counts.of(tmp_path / "ids.bin")
    with (tmp_path / "ids.bin").open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(InputError, match="limit is 200,000,000"):
        Counts.of(tmp_path / "ids.bin")


@pytest.mark.parametrize("title", ["Token counts\n", "Counts, 2024\n\nby word;;\r\n", "counts\n"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_title_above_the_header(tmp_path, title, separator):
    table = frame(AWKWARD).rename(columns=str.title).to_csv(sep=separator, index=False)
    (tmp_path / "counts").write_text(title + table, encoding="utf-8")
    assert read(tmp_path / "counts") == AWKWARD
