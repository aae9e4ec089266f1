"""A command's process loads matplotlib without the parts that only a programmer needs."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from typing import Any


class LeanImports:
    """For `sys.meta_path`. If matplotlib renames these parts, it merely loads in full."""

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        artist: Any = sys.modules.get("matplotlib.artist")
        if name.startswith("matplotlib.") and hasattr(artist, "kwdoc"):
            # Each of a hundred classes would list its properties, for `help` alone.
            artist.kwdoc = lambda *_, **__: ""
            artist.Artist._update_set_signature_and_docstring = lambda *_, **__: None
        # It embeds fonts in a PDF, and a report's have none.
        if (
            name == "fontTools.subset"
            and (spec := PathFinder.find_spec(name, path))
            and spec.loader
        ):
            spec.loader = LazyLoader(spec.loader)
            return spec
        return None
