"""The tokens that a parameter's rows stand for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adamphase.audit.watching.findings import Finding
from adamphase.errors import InputError

_PADDING = 0.02  # models round their vocabulary up, and tokenizers gain a few tokens


class Vocabulary:
    """A list of tokens, a mapping between tokens and ids, or a tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        is_known = isinstance(tokenizer, Mapping | list | tuple | np.ndarray) or any(
            hasattr(tokenizer, name) for name in ("get_vocab", "n_vocab")
        )
        if not is_known:
            raise InputError(
                "tokenizer must be a Hugging Face or tiktoken tokenizer, a list of tokens, or a "
                f"mapping from tokens to ids, not a {type(tokenizer).__name__}."
            )
        self._tokenizer = tokenizer

    def named(self, finding: Finding) -> Finding:
        """With a `token` for each row, if the parameter has as many rows as there are tokens."""
        size = len(self._tokens) - 1
        is_vocabulary = abs(finding.whole_rows - size) <= _PADDING * size
        at = np.minimum(finding.rows["row"], size) if is_vocabulary else finding.rows["row"] * 0 - 1
        return replace(finding, rows={**finding.rows, "token": self._tokens[at]})

    @cached_property
    def _tokens(self) -> NDArray[np.object_]:
        """By id, and then None for the rows that stand for no token."""
        by_id = _by_id(self._tokenizer)
        tokens = np.full(max(by_id, default=-1) + 2, None)
        tokens[list(by_id)] = [str(token) for token in by_id.values()]
        return tokens


def _by_id(tokenizer: Any) -> Mapping[int, object]:
    if hasattr(tokenizer, "get_vocab"):
        ids = tokenizer.get_vocab().values()
        return {at: tokenizer.decode([at], skip_special_tokens=False) for at in ids}
    if hasattr(tokenizer, "n_vocab"):  # tiktoken, whose ids have gaps
        ids = [tokenizer.encode_single_token(each) for each in tokenizer.token_byte_values()]
        ids += [tokenizer.encode_single_token(each) for each in tokenizer.special_tokens_set]
        return {at: tokenizer.decode([at]) for at in ids}
    if not isinstance(tokenizer, Mapping):
        return dict(enumerate(tokenizer))
    if all(isinstance(at, int | np.integer) for at in tokenizer.values()):
        return {at: token for token, at in tokenizer.items()}
    return tokenizer
