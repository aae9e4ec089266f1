"""One look for a verdict, on every page."""

from adamphase.report.page import Badge, Tone

_WORDS: dict[Tone, tuple[str, ...]] = {
    "good": ("descends", "never ascends", "follows"),
    "bad": ("ascends", "always ascends", "diverged", "failed", "opposes"),
    "warning": ("stalls", "biased", "pending"),
}
_TONES = {word: tone for tone, words in _WORDS.items() for word in words}


def verdict_badge(word: str) -> Badge:
    text = word.replace("_", " ")
    return Badge(text, _TONES.get(text, "neutral"))
