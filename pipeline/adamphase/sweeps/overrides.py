"""Reading overrides with Hydra's grammar, but with a `range` that is exact."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, IntervalSweep, Override
from hydra.errors import HydraException

from adamphase.errors import InputError
from adamphase.parameters import folded
from adamphase.sweeps.axes import MAX_AXIS_VALUES
from adamphase.sweeps.long_lists import LongLists, too_deep
from adamphase.sweeps.schema import ENGINE, refuse_parts_of_plain_values

MAX_JOBS = 500
GRID_KEY = re.compile(r"[+~]*(?:stages\.([^.=]+)\.)?grid(?:\.([^=]+)(?:=|$)|=[\[{$]|=null$|$)")
"""`grid=NAME` does not match: it chooses from a config group."""
_FOLDER = "Use out=DIR, which takes interpolations too."
_EQUIVALENTS = {
    "launcher": "Ray runs the work: use engine.workers=N, or engine.address for a cluster.",
    "sweeper": "List the values in the grid or after -m. The task locate searches for a boundary.",
    "run": _FOLDER,
    "sweep": _FOLDER,
    "output_subdir": _FOLDER,
    "searchpath": "Use --config-dir.",
    "mode": "Use -m.",
    "job": "Use name=NAME and out=DIR. The working folder never changes.",
}


def unsupported(key: str) -> InputError:
    """The error for one of Hydra's own settings, such as hydra.run.dir or hydra/launcher."""
    part = re.split(r"[./@]", f"{key}.")[1]
    cure = _EQUIVALENTS.get(part, "Leave it out: a run records itself in its `out`.")
    return InputError(f"{key} is not supported, as Hydra only composes the config here. {cure}")


class Overrides:
    """A command's overrides, sorted by who applies them."""

    def __init__(self, words: Sequence[str], out: str | os.PathLike[str] | None = None) -> None:
        is_list = isinstance(words, Sequence) and not isinstance(words, str)
        if not (is_list and all(isinstance(word, str) for word in words)):
            raise InputError("overrides must be a list, such as ['seed=1', 'grid.C=1e3'].")
        if any("://" in word.partition("=")[0] for word in words):  # not shown: it may hold a key
            raise InputError("An address needs its key, as in out=s3://bucket/prefix.")
        words = [re.sub(r"^\++(?=(out|engine)=)", "", word) for word in words]
        # Hydra's grammar has no room for ~, spaces or accents, so it never sees `out`.
        outs = [re.sub(r"""^(['"])(.*)\1$""", r"\2", w[4:]) for w in words if w[:4] == "out="]
        self.out = os.fspath(out) if out is not None else outs[-1] if outs else None
        self.text = " ".join([*words, self.out or ""])
        self.sets_seed = any(re.match(r"\+*seed=", word) for word in words)
        self.of_grids = [word for word in words if GRID_KEY.match(word)]
        self._others = [word for word in words if word[:4] != "out=" and word not in self.of_grids]

    def for_hydra(
        self, multirun: bool, options: Callable[[str], Iterable[str]]
    ) -> list[tuple[str, ...]]:
        """The other words of each job. `options` lists those of a config group."""
        choices = [_choices(word, multirun, options) for word in self._others]
        if (count := math.prod(map(len, choices))) > MAX_JOBS:
            raise InputError(
                f"The multirun has {count:,} jobs, and the limit is {MAX_JOBS}. For many values, "
                "use an axis of the grid, or a list as in seed=[1,2,3]."
            )
        return list(itertools.product(*choices))


def _choices(word: str, multirun: bool, options: Callable[[str], Iterable[str]]) -> list[str]:
    key, _, text = word.partition("=")
    if re.match(r"[+~]*hydra\b(?!-)", key):
        raise unsupported(key.lstrip("+~"))
    if key == "engine" and folded(text) in ENGINE.options:
        return [folded(word)]
    override = parse_override(word)
    value = override.value()
    if not override.is_sweep_override():
        if not override.is_delete():
            refuse_parts_of_plain_values(value, *override.key_or_group.split("."))
        LongLists().hide(value)  # refuses what is too deep for OmegaConf
        return [word]
    if isinstance(value, IntervalSweep):
        raise InputError(
            f"{word}: an interval needs a sweeper. List values, or use range(a,b,step)."
        )
    if not multirun:
        raise InputError(f"{word:.80} gives several values. Give one, or add -m to run them all.")
    if isinstance(value, Glob):
        if not (names := value.filter(sorted(options(override.key_or_group)))):
            raise InputError(f"{word:.80} matches no file of a config group. Check the pattern.")
        return [f"{key}={name}" for name in names]
    return [f"{key}={each}" for each in override.sweep_string_iterator()]


def parse_override(word: str) -> Override:
    parser = OverridesParser.create()
    parser.functions.functions["range"] = _exact_range
    try:
        return parser.parse_override(word)
    except RecursionError:
        raise too_deep(f"The override of {word.partition('=')[0]}") from None
    except (HydraException, ValueError) as error:
        if isinstance(error.__cause__, InputError):
            raise InputError(f"{word:.80}: {error.__cause__}") from None
        raise InputError(
            f"Cannot read the override {word!r:.80}: {str(error).splitlines()[0]:.200}. Write it "
            "as key=value, such as grid.C=[1e3,1e4]."
        ) from None


def _exact_range(start: float, stop: float | None = None, step: float = 1) -> ChoiceSweep:
    """The values, counted in the decimals that were typed.

    Hydra 1.3 adds up binary steps, which can reach the excluded end, and its `sort` and `int`
    move a range's ends instead of its values. Given a choice, they are right.
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    if step == 0 or not all(map(math.isfinite, given)):
        raise InputError("a range needs finite ends, and a step other than 0.")
    typed = [Fraction(repr(number)) for number in given]
    unit = math.lcm(*(number.denominator for number in typed))
    counts = range(*(int(number * unit) for number in typed))
    if counts[MAX_AXIS_VALUES:]:
        raise InputError(f"the range has over {MAX_AXIS_VALUES:,} values. Use a larger step.")
    if not counts:
        raise InputError("the range has no values. Write range(first, excluded end, step).")
    is_whole = all(isinstance(number, int) for number in given)
    return ChoiceSweep(list=[n if is_whole else n / unit for n in counts], simple_form=True)
