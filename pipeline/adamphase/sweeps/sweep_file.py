"""Finding, reading and writing a sweep file, packaged or the user's own."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from adamphase.errors import InputError, unknown
from adamphase.resources import packaged, user_path
from adamphase.sweeps.long_lists import too_deep

MAX_BYTES = 2_000_000
_FLOAT = "tag:yaml.org,2002:float"
# YAML 1.1 reads 010 as 8 and 1:30 as 90, and [1,000] as 1 and 0.
_MISREAD_NUMBER = re.compile(r"[-+]?(0[\d_]+(\.\d*)?|\d+(:\d+)+(\.\d*)?)")


class _Loader(yaml.SafeLoader):
    """Reads 1e4 as a number and a date as text, as Hydra does, and refuses a repeated key."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: set[str] = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen and name != "<<":
                raise yaml.MarkedYAMLError(None, None, f"duplicate key {name}", key.start_mark)
            seen.add(name)
        return node


class _Dumper(yaml.SafeDumper):
    """Quotes text such as 08 and 1e3, which PyYAML takes for text and a sweep file would not."""


_Loader.add_implicit_resolver(
    _FLOAT, re.compile(r"[-+]?\d+(_\d+)*(\.[\d_]*)?[eE][-+]?\d+$"), list("-+0123456789")
)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Dumper.add_implicit_resolver(_FLOAT, re.compile(r"[-+]?\d"), list("-+0123456789"))


def packaged_sweeps() -> dict[str, Path]:
    return {path.stem: path for path in sorted((packaged("conf") / "sweep").glob("*.yaml"))}


def find_sweep(sweep: str, folders: Sequence[Path] = ()) -> Path:
    """A name in one of the user's config folders, a packaged name, or a path."""
    own = {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}
    for path in (folder / name for folder in folders for name in (sweep, f"{sweep}.yaml")):
        if path.is_file():
            return path
    if sweep in packaged_sweeps():
        return packaged_sweeps()[sweep]
    path = user_path(sweep)
    if path.is_file():
        return path
    if path.is_dir():
        raise InputError(f"{sweep} is a folder. Name a sweep file, or use `adamphase rerun`.")
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no sweep file {sweep}. Check its path.")
    raise InputError(f"{unknown('sweep', sweep, own | packaged_sweeps())} Or name a YAML file.")


def read_file(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes. Write long axes as ranges.")
    return read_yaml(path.read_bytes(), str(path))


def read_yaml(content: bytes, place: str) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        mapping = yaml.load(text, _Loader)
    except UnicodeDecodeError:
        raise InputError(f"{place} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise too_deep(place) from None
    except (yaml.YAMLError, ValueError, KeyError) as error:
        raise InputError(f"{place} is not valid YAML: {_yaml_problem(error)}") from None
    _refuse_misread_numbers(text, place)
    if not isinstance(mapping, dict | None):
        raise no_sweep(place)
    return mapping or {}


def no_sweep(place: str) -> InputError:
    return InputError(f"{place} holds no sweep. It needs `task:` and `grid:`, or `stages:`.")


def as_yaml(sweep: dict[str, Any]) -> str:
    """Without the keys that are not set."""

    def kept(mapping: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in mapping.items() if value not in (None, {})}

    stages = {name: kept(stage) for name, stage in sweep["stages"].items()}
    style: dict[str, Any] = {"sort_keys": False, "default_flow_style": None, "allow_unicode": True}
    return str(yaml.dump(kept(sweep | {"stages": stages}), Dumper=_Dumper, **style))


def _refuse_misread_numbers(text: str, place: str) -> None:
    for token in yaml.scan(text, yaml.SafeLoader):
        if not (isinstance(token, yaml.ScalarToken) and token.plain and token.start_mark):
            continue
        if _MISREAD_NUMBER.fullmatch(token.value):
            line = token.start_mark.line
            raise InputError(
                f"{place}, line {line + 1}: YAML would misread {token.value} in "
                f"`{text.splitlines()[line].strip():.60}`. Write numbers with no thousands "
                "separators, decimal commas, leading zeros or colons."
            )


def _yaml_problem(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        cure = " Use spaces, not tabs." if "\\t" in str(error.problem) else ""
        return f"line {error.problem_mark.line + 1}: {error.problem}.{cure}"
    return str(error).splitlines()[0]
