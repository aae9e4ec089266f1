"""Keeping lists out of OmegaConf: long ones always, and all of them while configs are merged.

It takes half a millisecond for each value, and cannot merge a list over a range or the reverse.
"""

from typing import Any

from adamphase.errors import InputError
from adamphase.sweeps.axes import SPACINGS

MAX_NODES = 100_000
"""Besides long lists. YAML's aliases can make a small file stand for far more."""
MAX_DEPTH = 20
"""OmegaConf runs out of stack before 100."""
_LONG = 32
_REPLACED = "<replaced>"


def too_deep(place: str) -> InputError:
    return InputError(
        f"{place} nests over {MAX_DEPTH} levels deep, or has an alias that contains itself. "
        "Write each axis as a value, a flat list or a range."
    )


class LongLists:
    def __init__(self) -> None:
        self._lists: dict[str, list[Any]] = {}
        self._sealed: dict[str, list[Any]] = {}
        self._nodes = 0

    def hide(self, node: Any, depth: int = 0) -> Any:
        """A copy, with a token in place of each long list of plain numbers."""
        self._nodes = self._nodes + 1 if depth else 0
        if self._nodes > MAX_NODES:
            raise InputError(f"The sweep has over {MAX_NODES:,} entries. Write its axes as ranges.")
        if depth > MAX_DEPTH:
            raise too_deep("The sweep")
        if isinstance(node, dict):
            return {key: self.hide(value, depth + 1) for key, value in node.items()}
        if not isinstance(node, list):
            return node
        token = f"<list {id(node)}>"
        if token in self._lists or (
            len(node) > _LONG and all(isinstance(v, int | float) for v in node)
        ):
            self._lists[token] = node
            return token
        return [self.hide(value, depth + 1) for value in node]

    def restore(self, node: Any) -> Any:
        return _with_lists(node, self._lists)

    def seal(self, node: Any) -> Any:
        """A copy in which every list is a token, and a range's spacing replaces any other."""
        if isinstance(node, list):
            self._sealed[token := f"<sealed {id(node)}>"] = node
            return token
        if not isinstance(node, dict):
            return node
        is_range = any(isinstance(node.get(name), list) for name in SPACINGS)
        blanks = {name: _REPLACED for name in SPACINGS if is_range and name not in node}
        return {key: self.seal(value) for key, value in node.items()} | blanks

    def unseal(self, node: Any) -> Any:
        return _with_lists(node, self._sealed)


def _with_lists(node: Any, lists: dict[str, list[Any]]) -> Any:
    if isinstance(node, dict):
        return {key: _with_lists(x, lists) for key, x in node.items() if x != _REPLACED}
    if isinstance(node, list):
        return [_with_lists(value, lists) for value in node]
    return lists.get(node, node) if isinstance(node, str) else node
