"""A stage's name is text wherever it goes: in files, links and pages."""

import re
from urllib.parse import unquote

import pytest
import yaml

import adamphase
from driving import run_inline, table_bytes

NAMES = ["</script><b>", "/tmp/a b", "%2Ftmp%2Fa%20b", "plain-β"]


def sweep_of(folder, names):
    stages = {
        name: {"task": "drift", "grid": {"C": [10, 20 + at]}} for at, name in enumerate(names)
    }
    (folder / "sweep.yaml").write_text(yaml.safe_dump({"stages": stages}))
    return folder / "sweep.yaml"


def test_any_name_is_stored_linked_and_read_back(tmp_path):
    out = tmp_path / "out"
    run_inline(sweep_of(tmp_path, NAMES), out)

    assert [adamphase.load(out, name)["C"].max() for name in NAMES] == [20, 21, 22, 23]
    assert {"plain-β.parquet", "%3C%2Fscript%3E%3Cb%3E.parquet"} < table_bytes(out).keys()
    page = (out / "report/index.html").read_text()
    assert "&lt;/script&gt;&lt;b&gt;" in page
    assert "<b>" not in page
    links = re.findall(r'href="([^#][^"]*)"', page)
    assert len(links) >= 4 * len(NAMES)
    assert all((out / "report" / unquote(link)).is_file() for link in links)
    adamphase.rerun(out, [f"out={tmp_path / 'again'}", "engine=inline"], quiet=True)
    assert table_bytes(tmp_path / "again") == table_bytes(out)


@pytest.mark.parametrize("name", ["a.b", "${seed}", "a\nb", "", "<" * 34])
def test_names_that_a_config_or_a_disk_would_misread_are_refused(tmp_path, name):
    with pytest.raises(adamphase.InputError, match="names a file"):
        run_inline(sweep_of(tmp_path, [name]), tmp_path / "out")
