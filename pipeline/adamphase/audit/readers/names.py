"""What the name of a column or an array says about its content."""

import re

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()\[\]]*[)\]])")


def split_names(text: str) -> list[str]:
    """The names in `a,w(0,1)` or `[a,w(0,1)]`."""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [name.strip() for name in _COMMA_OUTSIDE_BRACKETS.split(text)]
