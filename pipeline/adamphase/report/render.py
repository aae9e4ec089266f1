"""A page as one self-contained HTML file, with its figures and tables beside it."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import jinja2

from adamphase.report.page import Figure, Page, Table
from adamphase.report.tables import TableText
from adamphase.store.store import file_stem

TEMPLATES = Path(__file__).with_name("templates")

_PIXELS_PER_INCH = 112


def write_page(page: Page, folder: Path) -> None:
    """Write index.html, and its figures and named tables under figures/ and tables/."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "index.html").write_text(page_html(page, folder), encoding="utf-8")


def page_html(page: Page, folder: Path | None = None) -> str:
    """The page's HTML. Without a folder, no file is written or linked."""
    return template("page.html").render(page=page, files=_Files(folder))


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda part: type(part).__name__
    environment.filters["file_stem"] = file_stem
    return environment.get_template(name)


@dataclass(frozen=True)
class _Files:
    """Prepares each figure and table as the template reaches it."""

    folder: Path | None

    def figure(self, figure: Figure) -> dict[str, object]:
        from adamphase.report.figures import DOTS_PER_INCH, render_figure  # loads matplotlib

        images = render_figure(figure, ("png", "pdf") if self.folder else ("png",))
        if self.folder:
            (self.folder / "figures").mkdir(exist_ok=True)
            for suffix, image in images.items():
                (self.folder / "figures" / f"{file_stem(figure.name)}.{suffix}").write_bytes(image)
        dots = int.from_bytes(images["png"][16:20])  # the width, in the PNG's header
        return {
            "base64": b64encode(images["png"]).decode(),
            "width": dots * _PIXELS_PER_INCH // DOTS_PER_INCH,
        }

    def table(self, table: Table) -> TableText:
        text = TableText(table)
        if self.folder and table.name:
            (self.folder / "tables").mkdir(exist_ok=True)
            text.export(self.folder / "tables", file_stem(table.name))
        return text
