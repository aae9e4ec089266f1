"""The `name=value` words of the commands that start no sweep."""

from collections.abc import Collection, Sequence

from adamphase.errors import InputError, unknown
from adamphase.parameters import ALIASES, refuse_digit_groups


def parse_assignments(
    words: Sequence[str], allowed: Collection[str] | None = None, verbatim: Collection[str] = ()
) -> dict[str, str | list[str]]:
    """Each name's text. `a,b` and `[a,b]` give a list. The parameters parse the text."""
    values: dict[str, str | list[str]] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise InputError(f"Expected name=value, such as beta2=0.95, but got {word!r}.")
        name = ALIASES.get(name, name)
        if allowed is not None and name not in allowed:
            raise unknown("parameter", name, allowed)
        if name in values:
            raise InputError(f"{name} is given twice. Give it once.")
        if name not in verbatim and ("," in text or text.startswith("[")):
            items = [item.strip() for item in text.removeprefix("[").removesuffix("]").split(",")]
            refuse_digit_groups(text, name)
            values[name] = items
        else:
            values[name] = text
    return values
