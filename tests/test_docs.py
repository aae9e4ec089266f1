"""The examples in the README and in docs/ run in an empty folder, and give what they show.

Lines under `$ adamphase ...` or `$ python ...` are its output, and `# exits with N` is its exit
code. A `text` block is what the Python block before it prints. A comment `# -> VALUE; remark` after
an expression is what that prints, or else its `str`. In all of them, `...` stands for any text.
A block that begins with `# file: NAME` is saved. `make docs` checks the links.
"""

import ast
import doctest
import inspect
import io
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path

import pytest

import adamphase
from adamphase.cli.main import main
from driving import PATIENCE
from peers import peer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE = ROOT / "pipeline"
# Not pytest's --doctest-modules, which would import every module, and Ray before its settings.
WITH_DOCTESTS = [
    ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
BLOCK = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
COMPILING = re.compile(r"^Compiling .*\n", re.MULTILINE)


def assert_shows(shown, got):
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    is_same = doctest.OutputChecker().check_output(shown.strip(), got.strip(), options)
    assert is_same, f"The page shows\n{shown}\nbut the example gives\n{got}"


def run_command(line, shown):
    program, *words = shlex.split(line, comments=True)
    if program == "python":
        both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run([sys.executable, *words], text=True, timeout=PATIENCE, **both)
        exit_code, printed = done.returncode, done.stdout
    else:
        assert program == "adamphase", f"The page shows a command that is not run: {line}"
        if words[0] in ("run", "rerun"):
            words.append("engine=inline")
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
            exit_code = main(words)
        printed = output.getvalue()
    expected = int(line.partition("# exits with ")[2] or 0)
    assert exit_code == expected, f"The page shows another exit code: {line}\n{printed}"
    if shown.strip():
        assert_shows(shown, COMPILING.sub("", printed))


def run_console(text):
    before, *commands = re.split(r"^\$ ", text, flags=re.MULTILINE)
    assert not before, f"The page shows output without its command: {before}"
    for command in commands:
        run_command(*command.split("\n", 1))


def run_python(text, namespace):
    lines = text.splitlines()
    for statement in ast.parse(text).body:
        comment = lines[statement.end_lineno - 1].partition("  # ")[2]
        is_expression = isinstance(statement, ast.Expr)
        if is_expression and comment.startswith("-> "):
            with redirect_stdout(io.StringIO()) as output:
                value = eval(ast.unparse(statement), namespace)
            assert_shows(comment[3:].partition("; ")[0], output.getvalue() or str(value))
            continue
        source = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
        assert "# ->" not in source, f"The page shows a value that is not compared: {source}"
        is_unmarked = is_expression and re.search(r"\d\.\d", comment)
        assert not is_unmarked, f"The page shows a value without `->`: {source}"
        exec(compile(ast.Module([statement], []), "example", "exec"), namespace)


def run_examples(page):
    namespace = {"__name__": "__main__"}
    blocks = [("", ""), *BLOCK.findall(page), ("", "")]
    for before, (language, text), after in zip(blocks, blocks[1:], blocks[2:], strict=False):
        if name := re.match(r"# file: (\S+)", text):
            Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            if "import torch" in text:
                peer("torch")
            with redirect_stdout(io.StringIO()) as output:
                run_python(text, namespace)
            assert_shows(after[1] if after[0] == "text" else "", output.getvalue())
        elif language == "console":
            run_console(text)
        elif language == "text":
            is_compared = before[0] == "python" and not before[1].startswith("# file:")
            assert is_compared, f"The page shows output without its example: {text}"
        else:  # commands that are too long to run here, and the site's directives
            is_input = language in ("sh", "yaml") or language.startswith("{")
            assert is_input, f"The page shows a block that is not checked: {text}"
            assert not re.search(r"^\$ |# ->", text, re.MULTILINE), f"The page shows output: {text}"


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_give_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    run_examples(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("page", "right", "wrong"),
    [
        ("```console\n$ adamphase boundary\n...\neps* = {}\n...\n```", "2667.3634", "2667.3635"),
        ("```console\n$ adamphase boundary C=0  {}\n```", "# exits with 2", ""),
        ("```console\n$ python -c 'print(7)'\n{}\n```", "7", "8"),
        ("```console\n{}\n7\n```", "$ python -c 'print(7)'", "$ echo 7"),
        ("```console\n{}python -c 'print(7)'\n7\n```", "$ ", ""),
        ("```python\n2 / 3  # -> {}...; a remark\n```", "0.666", "0.667"),
        ("```python\nprint('a', 1)  # -> {}\n```", "a 1", "a"),
        ("```python\n1 / 2  # {}0.5\n```", "-> ", ""),
        ("```python\n{}1 / 2  # -> 0.5\n```", "", "half = "),
        ("```python\nprint(7)\n```\n```text\n{}\n```", "7", "8"),
        ("```python\nprint(7)\n```\n{}", "```text\n7\n```", ""),
        ("```python\nprint(7)\n```\n```{}\n7\n```", "text", ""),
        ("```{}\nprint(7)\n```\n```text\n7\n```", "python", "sh"),
        ("```sh\n{}\n```", "adamphase drift", "$ adamphase drift\n7"),
    ],
)
def test_a_wrong_or_unchecked_output_on_a_page_is_caught(page, right, wrong):
    run_examples(page.format(right))
    with pytest.raises(AssertionError, match="The page shows"):
        run_examples(page.format(wrong))


@pytest.mark.parametrize("module", WITH_DOCTESTS)
def test_examples_in_docstrings(module):
    source = import_module(module)
    failed, attempted = doctest.testmod(source, verbose=False)
    assert (failed, attempted) == (0, Path(source.__file__).read_text("utf-8").count(">>> "))


@pytest.mark.parametrize("name", sorted(set(adamphase.__all__) - {"__version__"}))
def test_a_public_name_has_a_docstring_that_names_its_parameters(name):
    value = getattr(adamphase, name)
    assert not value.__doc__.startswith(f"{name}("), "That is the one that dataclass writes."
    if inspect.isfunction(value):
        words = re.findall(r"\w+", value.__doc__)
        assert [each for each in inspect.signature(value).parameters if each not in words] == []
