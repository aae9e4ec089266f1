"""The example notebook in a real kernel, and how results show themselves there."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

import adamphase
from adamphase.workflow.stage_notes import StageCount
from adamphase.workflow.sweep_state import Failure
from driving import PATIENCE

NOTEBOOK = Path(__file__).parents[1] / "examples/own_rule_and_law.ipynb"
NASTY = "</pre><script>&"


def executed(notebook, folder, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(folder / name))
    kernel = AsyncKernelManager(ip="127.0.0.1")
    NotebookClient(notebook, kernel, timeout=PATIENCE).execute(cwd=str(folder), cleanup_kc=True)
    return notebook


@pytest.mark.slow
def test_a_notebook_runs_its_own_rule_and_law_on_ray(tmp_path, monkeypatch):
    notebook = executed(nbformat.read(NOTEBOOK, 4), tmp_path, monkeypatch)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    errors = "".join(each.text for each in outputs if each.get("name") == "stderr")
    assert errors == ""
    pages = "".join(each.data["text/html"] for each in outputs if "data" in each)
    assert re.findall(r"(\d+) computed, (\d+) reused", pages) == [
        ("4", "0"),
        ("0", "4"),
        ("4", "0"),
    ]
    assert re.findall(r"<td>(\w+scends)</td>", pages) == ["ascends"] * 2 + ["descends"] * 2
    assert "The run is complete" in pages
    assert [each.output_type for each in outputs].count("display_data") == 1  # the progress bar


@pytest.mark.slow
def test_a_plot_is_shown_once_also_after_a_report(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    run = "adamphase.run({'task': 'drift', 'grid': {'C': [10, 100]}}, out='out', quiet=True)"
    sources = [f"import adamphase; {run}", "adamphase.plot('out')", "ax = adamphase.plot('out')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    cells = executed(notebook, tmp_path, monkeypatch).cells
    pictures = [sum("image/png" in each.get("data", ()) for each in c.outputs) for c in cells]
    assert pictures == [0, 1, 1]


def cells_of(result):
    rows = re.findall(r"<tr>(.*?)</tr>", result._repr_html_())
    return [re.findall(r">([^<]*)</t[dh]>", row) for row in rows]


def test_users_text_stays_text():
    stages, failures = [StageCount(NASTY, 1234, 2, 0, 1)], [Failure(NASTY, {"a": NASTY}, NASTY)]
    results = [
        adamphase.RunResult(NASTY, NASTY, {NASTY: NASTY}, 3, 1, 2, failures),
        adamphase.Plan(NASTY, stages, {NASTY: NASTY}, 1, 1.0, 1.0, 1),
        adamphase.Status("failed", stages, None, failures),
        adamphase.Watched((), 0, 0.01, None, NASTY),
    ]
    for result in results:
        assert "&lt;/pre&gt;&lt;script&gt;&amp;" in result._repr_html_()
        assert "<script>" not in result._repr_html_()
    assert cells_of(results[2])[1][1:] == ["1,234", "2", "0", "1"]


@pytest.mark.slow
def test_answers_show_their_values():
    many = adamphase.boundary(solve_for="C", beta2=np.linspace(0.9, 0.99, 30))
    one = many[0]
    assert cells_of(one)[1] == [repr(one.star), "1", "descends", "True"]
    assert cells_of(many)[20][:2] == ["[19]", repr(many[19].star)]
    assert "first 20 of 30 cells" in many._repr_html_()
    proof = adamphase.certify(C=1e3)
    assert cells_of(proof)[1][:3] == ["ascends", repr(proof.lower), repr(proof.upper)]
    found = adamphase.locate(beta2=0.95, tolerance=0.2)
    assert cells_of(found)[1][:2] == ["located", repr(found.star)]
    assert "nats above the best loss" in adamphase.tokens(100, batch=8)._repr_html_()
    check = adamphase.check(np.random.default_rng(0).normal(1, 1, 2000))
    assert str(check).splitlines()[0][:30] in check._repr_html_()
