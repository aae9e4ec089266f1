import csv
import io
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adamphase.report.figures import render_figure
from adamphase.report.latex import latex_text
from adamphase.report.notation import number, parameter_value
from adamphase.report.page import Badge, Column, Figure, Listing, Page, Paragraph, Section, Table
from adamphase.report.render import page_html, write_page
from adamphase.report.scales import fitting_scale
from driving import python

MARKUP = r"<script>x</script> $\frac$ \input{a} | *b* 100% & 猫"


def line(panels):
    panels[0].plot([0, 1], [0, 1])
    panels[0].set_title(MARKUP)


def exported(folder, *columns):
    write_page(Page("t", [Table("t", "caption", columns)], []), folder)
    return {path.suffix: path for path in (folder / "tables").iterdir()}


def test_users_text_stays_text_on_the_page():
    table = Table("t", MARKUP, [Column(MARKUP, [MARKUP, Badge(MARKUP)])])
    blocks = [MARKUP, Paragraph(MARKUP), Listing(MARKUP, MARKUP), table, Figure("f", MARKUP, line)]
    html = page_html(Page(MARKUP, [], [Section(MARKUP, blocks)]))
    assert "<script" not in html
    assert html.count("&lt;script&gt;") == 13
    assert "href" not in html
    assert html.count('src="') == html.count('src="data:image/png') == 1


def test_exports_hold_full_values_or_the_shown_ones(tmp_path):
    values = np.array([-1 / 3, 2.5e-9, np.nan])
    files = exported(tmp_path, Column("x", values, "β₂"), Column("v", [Badge("holds"), "a", None]))
    assert pq.read_table(files[".parquet"]).to_pydict() == {
        "x": [-1 / 3, 2.5e-9, None],
        "v": ["holds", "a", None],
    }
    assert files[".csv"].read_text().split() == ["x,v", f"{-1 / 3},holds", "2.5e-09,a", ","]
    assert "| −0.333333 | holds |" in files[".md"].read_text()
    assert r"{}2.5${\times}$10$^{-9}$ & a \\" in files[".tex"].read_text()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-a", "@SUM(A1)", " =1", "\tx"])
def test_csv_holds_no_formula(tmp_path, text):
    rows = csv.reader(io.StringIO(exported(tmp_path, Column(text, [text]))[".csv"].read_text()))
    assert list(rows) == [[f"'{text}"]] * 2


def test_markdown_and_latex_hold_no_markup(tmp_path):
    files = exported(tmp_path, Column("x", ["a|b\n<i>*c*"]))
    assert r"| a\|b \<i\>\*c\* |" in files[".md"].read_text()
    assert latex_text(r"\input{a} 5% $_") == r"\textbackslash{}input\{a\} 5\% \$\_"
    assert latex_text("β₁₂ ≤ 10⁻¹⁰, 10¹") == r"$\beta$$_{12}$ $\le$ 10$^{-10}$, 10$^{1}$"
    assert latex_text("é 猫\0") == "é [U+732B][U+0000]"


def test_latex_wraps_long_text(tmp_path):
    columns = Column("x", [1.5]), Column("word", ["a"]), Column("prose", ["a word " * 20])
    assert r"\begin{tabular}{rlp{20em}}" in exported(tmp_path, *columns)[".tex"].read_text()


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0, "0"), (-1e-8, "−10⁻⁸"), (2667.3631, "2667.36"), (999999.7, "10⁶"), (np.inf, "∞")],
)
def test_numbers(value, text):
    assert number(value) == text


def test_a_beta_is_never_rounded_to_one():
    assert parameter_value(1 - 1e-9) == "0.999999999"


def test_figures_repeat_their_bytes_and_ignore_and_keep_the_users_settings():
    first = render_figure(Figure("f", "", line))
    with mpl.rc_context({"lines.color": "red", "savefig.dpi": 20, "axes.facecolor": "black"}):
        before = repr(mpl.rcParams)
        assert render_figure(Figure("f", "", line)) == first
        assert repr(mpl.rcParams) == before
    assert first["pdf"].startswith(b"%PDF")
    assert b"/FontDescriptor" not in first["pdf"]


@pytest.mark.parametrize(
    ("name", "values", "labels"),
    [
        ("C", np.logspace(1, 4, 9), ["10", "10²", "10³", "10⁴"]),
        ("C", np.linspace(10, 1000, 9), ["200", "400", "600", "800", "1000"]),
        ("eps", [0, 0.1, 1, 10, 100], ["0", "10⁻¹", "1", "10", "10²"]),
        ("beta2", [0, 0.9, 0.99, 0.999], ["0", "0.9", "0.99", "0.999"]),
    ],
)
def test_the_scale_fits_the_values(name, values, labels):
    seen = []

    def draw(panels):
        fitting_scale(panels[0].xaxis, name, values)
        panels[0].set_xlim(values[0], values[-1])
        ticks = zip(panels[0].get_xticks(), panels[0].get_xticklabels(), strict=True)
        seen.extend(label.get_text() for at, label in ticks if values[0] <= at <= values[-1])

    render_figure(Figure("f", "", draw), formats=())
    assert seen == labels


def test_a_table_keeps_the_type_of_each_column(tmp_path):
    columns = {"a": [1, None], "b": [None, 0.5], "c": [True, None], "d": ["é", ""], "e": [None] * 2}
    files = exported(tmp_path, *(Column(*each) for each in columns.items()))
    assert pq.read_table(files[".parquet"]).equals(pa.table(columns))


@pytest.mark.slow
@pytest.mark.parametrize("sweep", ["quick", "paper stages.sampled_boundary.grid.samples=3e5"])
def test_the_command_draws_without_loading_what_it_does_not_need(tmp_path, sweep):
    script = f"""
import sys
from adamphase.cli.main import program
sys.argv = "adamphase run {sweep} engine=inline".split()
assert program() == 0
from matplotlib.lines import Line2D
print({{"pandas", "fontTools.varLib"}} & sys.modules.keys(), "alpha" in str(Line2D.set.__doc__))
"""
    assert python(script, cwd=tmp_path).stdout.endswith("set() False\n")
    assert list(tmp_path.glob("runs/*/report/figures/*.pdf"))


def test_the_reports_are_named_without_loading_matplotlib():
    code = "import sys, adamphase.report.write; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
