"""What the name of a column or an array says about its content."""

import re
from collections.abc import Sequence
from functools import cached_property

INDEX = "the index"
"""Stands for the row labels that pandas keeps beside a table."""

_MOST_LISTED = 8
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()\[\]]*[)\]])")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PARAMETER = re.compile(
    r"((.*[./])?(weight|bias|kernel)|.*(norm|ln)[\d_]*[./](scale|gamma|beta))([._]grad)?[\W\d_]*",
    re.IGNORECASE,
)

# These match a name's letters and digits, in lower case.
_STEP = re.compile(
    r"(train|training)?(global|trainer|trainerglobal|optimizer|optim|opt|time|num)?"
    r"(step|iter|iteration|update)s?(no|num|number|id)?"
)
_ROW_NUMBER = re.compile(r"(the)?index|idx|unnamed\d+|indexlevel\d+|batch(idx|index)?")
_LABEL = re.compile(r"id|run|seed|notes?|comments?|remarks?")
_CLOCK = re.compile(r"epochs?|(wall|run|elapsed|relative)?time(stamp|wall|process)?|date(time)?")

# These match its words, in lower case and separated by spaces.
_SCORE = (
    r"loss(es)?|acc|accuracy|lr|learning ?rate|ppl|perplexity|reward|return|likelihood|elbo|nll"
    r"|mse|mae|auc|bleu|runtime|momentum"
)
_GRAD = r"grad(ient)?s?"
_ENDS_IN_SCORE = re.compile(
    rf"(.* )?(train(ing)?|val(id|idation)?|test|eval)?({_SCORE})( step| epoch)?"
)
_GRADIENT_NORM = re.compile(rf"\b{_GRAD} ?(l )?norms?\b")
_SUMMARY = re.compile(r".* (mean|avg|average|median|min|max|sum|cos|cosine|similarity)")
_MOMENT = re.compile(r"\b(exp avg|square avg|momentum buffer)\b")
_SIZE = re.compile(
    r"\b(g|grad|p|w)?(?<!layer )(?<!batch )(?<!group )(?<!instance )norm\b"
    r"|\b(norms|rms|abs|std|var|variance|sq|squared?|magnitude|clip|clipped|scaler?|accum\w*)\b"
)
_TALLY = re.compile(r"\b(tokens?|samples?|examples?|images?|frames?|flop?s|time|seconds?|ms)\b")
_ONE_SIGNED = re.compile(
    rf"\b({_SCORE}|precision|recall|error|entropy|score|rate|decay|eps|beta|memory|epoch)\b"
)
_SAYS_GRAD = re.compile(rf"\b{_GRAD}\b")
_COORDINATE = re.compile(r"\b(g|d?w|d?b|theta|layer|coord(inate)?|column)\b")
_PHASE = re.compile(r"(train|training|val|valid|validation|eval|test|charts|metrics|losses) ")
_MODEL_VALUES = re.compile(r"(weights?|param(eter)?s?|activations?)/", re.IGNORECASE)


class Name:
    def __init__(self, text: str) -> None:
        self.text = text
        self._own = text.rpartition(" - ")[2]  # W&B puts the run's name first
        self._letters = re.sub(r"[\W_]", "", self._own.lower())
        self._is_parameter = bool(_PARAMETER.fullmatch(self._own))
        # A parameter's own words, as in layer_norm.weight, say nothing of what was logged.
        self._words = _words(self._own.rpartition("/")[0] if self._is_parameter else self._own)

    @property
    def is_step(self) -> bool:
        return bool(_STEP.fullmatch(self._letters))

    @property
    def step_rank(self) -> int:
        """The lower, the surer it is to count updates. W&B's `_step` counts calls of `log`."""
        return 0 if re.search("global|opt|update", self._letters) else 1 + (self._own == "_step")

    @property
    def is_row_number(self) -> bool:
        return bool(_ROW_NUMBER.fullmatch(self._letters))

    @property
    def is_label(self) -> bool:
        return self.is_row_number or bool(_LABEL.fullmatch(self._letters))

    @property
    def is_tally(self) -> bool:
        """Whether, if it counts, it counts something other than steps."""
        return bool(_TALLY.search(self._words))

    @cached_property
    def says_grad(self) -> bool:
        return bool(_SAYS_GRAD.search(_words(self._own)))

    @property
    def suggests_gradient(self) -> bool:
        return self.says_grad or self._is_parameter or bool(_COORDINATE.search(self._words))

    @property
    def is_model_value(self) -> bool:
        return bool(_MODEL_VALUES.match(self._own)) and not self.says_grad

    @property
    def is_summary(self) -> bool:
        """Whether it is a mean, a maximum or the like, which may have either sign."""
        return not self._is_parameter and bool(_SUMMARY.fullmatch(self._words))

    @property
    def is_of_a_phase(self) -> bool:
        return bool(_PHASE.match(self._words)) and not self.suggests_gradient

    @cached_property
    def is_metric(self) -> bool:
        """Whether it is no gradient, whatever its values."""
        if _CLOCK.fullmatch(self._letters) or _MOMENT.search(_words(self._own)):
            return True
        if self.says_grad:
            return self.is_summary or bool(_GRADIENT_NORM.search(self._words.removesuffix(" grad")))
        is_logged = "/" in self._own and self.is_of_a_phase and not self.is_step
        return is_logged or (not self._is_parameter and bool(_ENDS_IN_SCORE.fullmatch(self._words)))

    @cached_property
    def suggests_metric(self) -> bool:
        """Whether it is no gradient, unless it takes both signs."""
        if _SIZE.search(self._words) or _GRADIENT_NORM.search(_words(self._own.split("/")[-1])):
            return True
        return not self.says_grad and (self.is_tally or bool(_ONE_SIGNED.search(self._words)))


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text)).lower()


def split_names(text: str) -> list[str]:
    """The names in `a,w(0,1)` or `[a,w(0,1)]`."""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [name.strip() for name in _COMMA_OUTSIDE_BRACKETS.split(text)]


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
