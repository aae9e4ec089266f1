"""The config files that Hydra can choose from: the user's own, and the packaged groups.

Hydra's own source would accept numbers that YAML misreads, and could not merge axes.
"""

import re
from dataclasses import dataclass, field
from operator import eq
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from adamphase.errors import InputError
from adamphase.parameters import folded
from adamphase.resources import packaged
from adamphase.sweeps.long_lists import LongLists
from adamphase.sweeps.overrides import unsupported
from adamphase.sweeps.schema import ENGINE, SweepConfig, keys_of, with_one_spelling
from adamphase.sweeps.sweep_file import read_file

_GIVEN = "adamphase_sweep"
"""The name under which conf/config.yaml includes the sweep."""
_GLOBAL = "_global_"
_PACKAGED_GROUPS = ("engine", "sweep", "")
_NO_GROUPS = ("", "out", "report", "seed", "name")
"""Keys, whatever folders lie beside the sweep file."""
_PACKAGE = re.compile(r"\A(?:\s*#.*\n)*?\s*#\s*@package +(\S+)")
_INTERPOLATED = re.compile(r"""\$\{\s*(?:oc\.(?!env)[\w.]+:[\s'"\\]*)?(\.*)([\w-]+(?:\.[\w-]+)*)""")


@dataclass
class ConfigFiles:
    """A sweep, and the folders of the configs that it and its overrides may name."""

    sweep: dict[str, Any]
    name: str
    folders: list[Path] = field(default_factory=list)
    lists: LongLists = field(default_factory=LongLists)
    _interpolated: set[tuple[str, str]] = field(default_factory=set)
    """The leading dots, and the rest, of each key that something refers to."""
    _options: dict[str, dict[str, Path]] = field(default_factory=dict)

    def note_interpolations(self, text: str) -> None:
        self._interpolated.update(_INTERPOLATED.findall(text))

    def uses(self, key: str) -> bool:
        """Whether the schema has it, or an interpolation may read it or a part of it."""
        parts = key.split(".")
        return parts[0] in keys_of(SweepConfig) or any(
            name.split(".")[0] in parts if dots else all(map(eq, name.split("."), parts))
            for dots, name in self._interpolated
        )

    def options(self, group: str) -> dict[str, Path]:
        """Of two with one name, the user's counts. The packaged sweeps need no `sweep/`."""
        if group not in self._options:
            own = [packaged("conf") / (group or "sweep")] if group in _PACKAGED_GROUPS else []
            folders = [*own, *(folder / group for folder in reversed(self.folders))]
            self._options[group] = {p.stem: p for each in folders for p in each.glob("*.yaml")}
        return self._options[group]

    def find(self, name: str) -> Path | None:
        group, _, option = name.removesuffix(".yaml").rpartition("/")
        return self.options(group).get(option)

    def load(self, name: str) -> tuple[dict[str, Any], str | None]:
        """The content, and the package that it asks for."""
        group = name.rpartition("/")[0]
        content, package = self.sweep, None if group not in ("", "sweep") else _GLOBAL
        if name != _GIVEN and (path := self.find(name)):
            content = read_file(path)
            if header := _PACKAGE.match(path.read_text("utf-8-sig")):
                package = header[1]
        content = self.lists.hide(content)
        self.note_interpolations(str(content))
        for option in self.options(group).values() if group else ():  # another may use a variable
            self.note_interpolations(option.read_text("utf-8", "replace"))
        if package == _GLOBAL:
            content = with_one_spelling(content)
        defaults = _defaults(content, package == _GLOBAL)
        return self.lists.seal(content) | defaults, package if group else None


def _defaults(content: dict[str, Any], is_global: bool) -> dict[str, list[Any]]:
    """Take out the defaults list. Any way to choose an engine overrides the root's choice."""
    entries = content.pop("defaults", [])
    if not isinstance(entries, list):
        raise InputError("`defaults` must be a list, such as `defaults: [quick, _self_]`.")
    if found := re.search(r"['\s/](hydra/\w+)", str(entries)):
        raise unsupported(found[1])
    if not is_global:
        return {"defaults": entries}
    if "hydra" in content:
        keys = content["hydra"] if isinstance(content["hydra"], dict) else ()
        raise unsupported(".".join(["hydra", *map(str, keys)][:2]))
    chosen = [e for e in entries if isinstance(e, dict) and [*e] in (["engine"], ["/engine"])]
    engines = [name for entry in chosen for name in entry.values()]
    has_keys = isinstance(content.get("engine"), dict)
    if name := content["engine"].pop("kind", None) if has_keys else content.pop("engine", None):
        engines.append(folded(name) if folded(name) in ENGINE.options else str(name))
    others = [entry for entry in entries if entry not in chosen]
    return {"defaults": others + [{"override /engine": name} for name in engines[-1:]]}


class SweepSource(ConfigSource):
    """Hydra builds its sources itself, so `files` is set on the class while it composes."""

    files: ClassVar[ConfigFiles]

    @staticmethod
    def scheme() -> str:
        return "adamphase"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path not in _NO_GROUPS and bool(self.files.options(config_path))

    def is_config(self, config_path: str) -> bool:
        return config_path == _GIVEN or self.files.find(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        content, package = self.files.load(config_path)
        header = {"package": package}
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter == ObjectType.GROUP else sorted(self.files.options(config_path))
