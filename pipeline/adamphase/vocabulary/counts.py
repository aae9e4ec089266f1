"""Token counts, from whatever holds them."""

import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.errors import InputError
from adamphase.parameters import Number
from adamphase.resources import user_path
from adamphase.vocabulary.count_files import read_counts

MOST_TOKENS = 10_000_000
LEAST_FREQUENCY = 1e-30
SIZE = Number("the vocabulary's size", 2, 2, MOST_TOKENS, whole=True)
_IDS_FROM, _TEXT_FROM = 20, 100_000
_TOTALS = ("total", "grand total", "sum", "all")

CountsLike: TypeAlias = ArrayLike | Mapping[Any, float] | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Counts:
    frequencies: Floats
    """They sum to 1."""
    names: Collection[Any] | None
    once: int
    """How many tokens were counted just once. Many of them are the sign of a short sample."""

    @classmethod
    def of(cls, given: CountsLike) -> "Counts":
        """From counts, a file of them, or a vocabulary's size for Zipf's law."""
        if is_size(given):
            return _checked(1 / np.arange(1.0, SIZE.parse(given) + 1), None)
        if isinstance(given, str | os.PathLike):
            path = user_path(os.fspath(given))
            try:
                return _checked(*read_counts(path))
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
        if isinstance(given, Mapping):
            return _checked(list(given.values()), list(given))
        if (pandas := sys.modules.get("pandas")) and isinstance(given, pandas.Series):
            return _checked(given.to_numpy(), given.index)
        if (torch := sys.modules.get("torch")) and isinstance(given, torch.Tensor):
            return _checked(given.detach().cpu().double().numpy(), None)
        if isinstance(given, list) and given and all(_is_named(entry) for entry in given):
            return _checked([count for _, count in given], [name for name, _ in given])
        return _checked(given, None)


def is_size(given: object) -> bool:
    if isinstance(given, str):
        try:
            float(given)
        except ValueError:
            return False
        return True
    return isinstance(given, int | float | np.integer | np.floating)


def _is_named(entry: object) -> bool:
    """As in `Counter.most_common()`."""
    return isinstance(entry, tuple) and len(entry) == 2


def _checked(values: Any, names: Collection[Any] | None) -> Counts:
    counts = _numbers(values)
    if not (is_count := (counts >= 0) & (counts < np.inf)).all():
        at = int(is_count.argmin())
        token = f"{list(names)[at]!r:.40}" if names is not None else f"number {at}"
        raise InputError(
            f"The count of token {token} is {counts[at]:g}. Counts must be finite and 0 or more."
        )
    if np.count_nonzero(counts) < 2:
        raise InputError("Fewer than two tokens have a count above 0. Give a count for each token.")
    _refuse_lookalikes(counts, names)
    once = 0 if ((counts > 0) & (counts < 1)).any() else int(np.count_nonzero(counts == 1))
    scaled = np.ldexp(counts, -np.frexp(counts.max())[1])
    frequencies = scaled / np.sort(scaled).sum()  # sorted, so that their order changes no bit
    if (least := frequencies.min(where=counts > 0, initial=1.0)) < LEAST_FREQUENCY:
        raise InputError(
            f"A token has the frequency {least:.3g}, and the limit is {LEAST_FREQUENCY:g}. Set "
            "such counts to 0."
        )
    return Counts(frequencies, names, once)


def _numbers(values: Any) -> Floats:
    if isinstance(values, list | tuple | range):
        _refuse_many(len(values))
    try:
        array = np.asarray(list(values) if isinstance(values, type({}.values())) else values)
        _refuse_many(array.size)
        if array.dtype.kind not in "fiuO":
            raise TypeError
        counts = array.astype(np.float64) + 0.0
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "The counts are not all numbers. Give a count for each token, a file of counts, or a "
            "vocabulary's size."
        ) from None
    if counts.ndim == 0 or counts.size != max(counts.shape):
        raise InputError(
            f"The counts have the shape {counts.shape}. Give one flat list, such as "
            "numpy.bincount(ids.ravel())."
        )
    return counts.ravel()


def _refuse_many(size: int) -> None:
    if size > MOST_TOKENS:
        raise InputError(
            f"There are {size:,} counts, and the limit is {MOST_TOKENS:,}. If these are a text's "
            "token ids, count them first, as with numpy.bincount(ids)."
        )


def _refuse_lookalikes(counts: Floats, names: Collection[Any] | None) -> None:
    """A tokenizer's vocab.json, a text's ids and a total would each give a plausible forecast."""
    size, largest = len(counts), counts.max()
    if names is None:
        # The commonest of that many tokens would stand far higher above the mean.
        if size >= _TEXT_FROM and 50 < largest < size and largest < 100 * counts.mean():
            raise InputError(
                f"These {size:,} numbers, none above {largest:,.0f}, look like a text's token ids. "
                "Count them, as with numpy.bincount(ids). If they are counts, divide them by "
                "their sum."
            )
    elif size >= _IDS_FROM and largest == size - 1 and len(np.unique(counts)) == size:
        raise InputError(
            f"The counts are the numbers 0 to {size - 1}, so they are the tokens' ids. "
            "Give how often each token occurs."
        )
    elif np.isclose((counts / largest).sum(), 2, rtol=1e-3):
        name = str(list(names)[counts.argmax()])
        if name.lower().strip(" :") in _TOTALS:
            raise InputError(f"{name!r} is the sum of the other counts. Remove it.")
