"""The beta2 that the harmed parameters need, and `param_groups` that give it to them alone."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from adamphase.audit.hooks.holdings import Holding
from adamphase.audit.watching.findings import Finding

if TYPE_CHECKING:
    from torch import Tensor

# A harmed row's large gradients come one to eight rarities apart, and its bias is about a quarter
# of that gap over v's memory.
_RARITIES_OF_MEMORY = 10
_COVERED = 0.9
_KINDS: dict[str, Callable[["Tensor"], bool]] = {
    "": lambda _: True,
    " and p.ndim >= 2": lambda p: p.ndim >= 2,
    " and p.ndim < 2": lambda p: p.ndim < 2,
    " and p.requires_grad": lambda p: p.requires_grad,
}
_BOOKKEEPING = ("params", "param_names", "step")


@dataclass(frozen=True)
class Fix:
    parameters: tuple[str, ...]
    beta2: float
    code: str
    """Python that makes `param_groups` from `model`. Empty unless that holds every parameter."""


def fix_for(
    findings: Sequence[Finding],
    held: Sequence[Holding],
    groups: Sequence[dict[str, Any]],
    defaults: dict[str, Any],
    named: Mapping[str, "Tensor"],
) -> Fix | None:
    """`groups` come from `settings_of`. The optimizer's `defaults` need not be repeated."""
    harmed = [each for each in findings if each.has("biased").any()]
    if not harmed:
        return None
    names, beta2 = tuple(each.name for each in harmed), max(map(_needed_beta2, harmed))
    is_named = set(names) <= {each.name for each in held} <= named.keys()
    lines = _code(names, beta2, held, groups, settings_of(defaults), named) if is_named else ()
    return Fix(names, beta2, "\n".join(lines))


def _needed_beta2(finding: Finding) -> float:
    """The first of 0.999, 0.9997, 0.9999 and so on that remembers long enough."""
    rarity = np.quantile(np.nan_to_num(finding.rows["rarity"][finding.has("biased")]), _COVERED)
    memory = max(_RARITIES_OF_MEMORY * rarity, 3 / (1 - finding.beta2), 1000)
    rung = math.ceil(2 * math.log10(memory) - 1e-9)
    return float(round(1 - (3 if rung % 2 else 10) * 10.0 ** -(rung // 2 + 1), 12))


def _code(
    names: Sequence[str],
    beta2: float,
    held: Sequence[Holding],
    groups: Sequence[dict[str, Any]],
    defaults: dict[str, Any],
    named: Mapping[str, "Tensor"],
) -> Iterator[str]:
    # Some scripts make the optimizer before they wrap the model in DDP, and some after.
    is_wrapped = all(name.startswith("module.") for name in named)
    if is_wrapped:
        yield "inner = getattr(model, 'module', model)"

    def lookups(names: Sequence[str]) -> str:
        inner = [name.removeprefix("module.") for name in names]
        return _lookups("inner", inner) if is_wrapped else _lookups("model", names)

    yield f"harmed = {{{lookups(names)}}}"
    yield "param_groups = ["
    for number, group in enumerate(groups):
        members = [each.name for each in held if each.group == number]
        own = {key: value for key, value in group.items() if (key, value) not in defaults.items()}
        if inside := [name for name in members if name in names]:
            betas = (float(group["betas"][0]), beta2, *map(float, group["betas"][2:]))
            yield _group(f"[{lookups(inside)}]", own | {"betas": betas})
        if rest := [name for name in members if name not in names]:
            yield _group(_selection(rest, names, named) or f"[{lookups(rest)}]", own)
    yield "]"


def settings_of(group: dict[str, Any]) -> dict[str, Any]:
    """As plain values, and with lr as it was before any schedule."""
    values = {key: _plain(value) for key, value in group.items() if key not in _BOOKKEEPING}
    if "initial_lr" in values:
        values["lr"] = values.pop("initial_lr")
    return values


def _plain(value: Any) -> object:
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _selection(names: list[str], harmed: Sequence[str], named: Mapping[str, "Tensor"]) -> str:
    for condition, holds in _KINDS.items():
        if names == [name for name, p in named.items() if name not in harmed and holds(p)]:
            return f"[p for p in model.parameters() if p not in harmed{condition}]"
    return ""


def _lookups(root: str, names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"{root}.get_parameter({names[0]!r})"
    listed = "".join(f"\n        {name!r}," for name in names)
    return f"{root}.get_parameter(name) for name in [{listed}\n    ]"


def _group(params: str, settings: Mapping[str, object]) -> str:
    entries = "".join(f", {key!r}: {value!r}" for key, value in settings.items())
    return f"    {{'params': {params}{entries}}},"
