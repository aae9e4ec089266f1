"""The manual as a site. `make docs` builds it, offline."""

import dataclasses
import inspect
import io
import re
from contextlib import redirect_stdout, suppress

from sphinx.ext.napoleon import Config, GoogleDocstring

import adamphase
from adamphase.cli.commands import COMMANDS
from adamphase.cli.main import main

project = html_title = "adamphase"
release = adamphase.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 4
smartquotes = False  # they would turn --json into a dash

html_theme = "furo"
html_show_copyright = html_copy_source = False
html_static_path = html_css_files = ["site.css"]

default_role = "py:obj"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
toc_object_entries_show_parents = "hide"

# The reference's sections, by the packages that hold the public names.
SECTIONS = {
    "Exact answers": ("stationary",),
    "Simulation": ("trajectories",),
    "Your own training": ("vocabulary", "audit"),
    "Sweeps": ("workflow", "report", "sweeps"),
    "Your own rule, law or problem": ("optimizers", "problems", "parameters"),
    "Errors": ("errors",),
}
# Functions make the other classes, whose constructors are no part of the interface.
MADE_BY_USERS = ("Finite", "FiniteSum", "Law", "Markov", "Number", "Replay", "Rule")
# Of these the fields alone are public.
WITH_INNER_METHODS = ("Finite", "Number", "RunResult")
PUBLIC = {name: getattr(adamphase, name) for name in adamphase.__all__ if name != "__version__"}


def api_reference(introduction):
    titles = {package: title for title, packages in SECTIONS.items() for package in packages}
    sections = {title: [] for title in SECTIONS}
    for name, value in sorted(PUBLIC.items(), key=lambda item: inspect.isclass(item[1])):
        sections[titles[value.__module__.split(".")[1]]].append(directive(name, value))
    linked = re.sub(f"`({'|'.join(PUBLIC)})`", r"{py:obj}`~adamphase.\1`", introduction)
    return linked + "".join(
        f"\n## {title}\n\n```{{eval-rst}}\n{''.join(directives)}```\n"
        for title, directives in sections.items()
    )


def directive(name, value):
    if not inspect.isclass(value):
        return f".. autofunction:: adamphase.{name}\n\n"
    signature = "" if name in MADE_BY_USERS else "()"
    fields = dataclasses.fields(value) if name in WITH_INNER_METHODS else ()
    members = ", ".join(field.name for field in fields)
    return f".. autoclass:: adamphase.{name}{signature}\n   :members: {members}\n\n"


def command_reference(introduction):
    sections = [introduction]
    for name in COMMANDS:
        with redirect_stdout(io.StringIO()) as help_text, suppress(SystemExit):
            main([name, "--help"])
        sections.append(f"\n## {name}\n\n```text\n{help_text.getvalue()}```\n")
    return "".join(sections)


def append_reference(app, page, source):
    if generate := {"api": api_reference, "commands": command_reference}.get(page):
        source[0] = generate(source[0])


def read_docstring(app, what, name, value, options, lines):
    """As an extension, napoleon would take a field's words before a colon for its type."""
    lines[:] = GoogleDocstring(lines, Config(napoleon_use_param=False)).lines()


def setup(app):
    app.connect("autodoc-process-docstring", read_docstring)
    app.connect("source-read", append_reference)
