"""Driving the explorer in the Chromium on PATH, as a reader does. The benchmark uses it too."""

import base64
import io
import shutil
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
WIDE, NARROW = (1400, 900), (390, 800)

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


class Explorer:
    """An open page. `faults` gathers its errors, its dialogs and its requests for anything else."""

    def __init__(self, browser, path, size=WIDE):
        self.page = page = browser.new_page(
            viewport={"width": size[0], "height": size[1]}, offline=True
        )
        address, self.faults = path.resolve().as_uri(), []
        note = self.faults.append
        page.on("pageerror", lambda error: note(str(error.stack)))
        page.on("console", lambda line: note(line.text))
        page.on("request", lambda r: r.url == address or r.url.startswith("data:") or note(r.url))
        page.on("dialog", lambda dialog: note(dialog.message) or dialog.dismiss())
        page.goto(address)

    def choose(self, **labels):
        for menu, label in labels.items():
            self.page.select_option(f"#{menu}", label=label)

    def slide(self, **positions):
        for name, position in positions.items():
            self.page.fill(f"#sliders input[name={name}]", str(position))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def point_at(self, across, up):
        """Move the pointer to these shares of the axes' lengths, by Plotly's own frame."""
        box = self.page.locator(".nsewdrag").bounding_box()
        spot = box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"]
        self.page.mouse.move(*spot)
        return spot

    def hover(self, across, up):
        self.point_at(across, up)
        return self.values("#tip")

    def click(self, across, up):
        self.page.mouse.click(*self.point_at(across, up))
        return self.values()

    def values(self, holder="#cell"):
        read = "all => all.map(each => [each.dataset.column, each.textContent])"
        return dict(self.page.eval_on_selector_all(f"{holder} dd", read))

    def text(self, selector):
        return self.page.text_content(selector)

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def legend(self):
        read = "all => all.map(each => each.lastChild.textContent)"
        return self.page.eval_on_selector_all("#legend li", read)

    @property
    def layout(self):
        return self.page.evaluate("document.getElementById('plot').layout")

    def colour_at(self, across, up):
        """Red, green and blue of the map's image."""
        source = self.page.get_attribute("#plot image", "href").partition(",")[2]
        image = np.asarray(Image.open(io.BytesIO(base64.b64decode(source))))
        return image[int((1 - up) * image.shape[0]), int(across * image.shape[1]), :3]
