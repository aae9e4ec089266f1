"""Which columns of a table, or arrays of a mapping, are signed gradients and which count steps."""

import re
from collections.abc import Collection, Sequence

from adamphase.audit.log import Log
from adamphase.audit.readers.names import INDEX, Name, listed
from adamphase.errors import InputError

_RANGE_ENDS = ("__min", "__max")  # W&B exports these beside each series


class Selection:
    """The choice by name, which `keeps` then tests against the values.

    Columns are known by their place in `names`. Those with an empty name are passed over.
    `whole` hold whole numbers, and `text` no numbers.
    """

    def __init__(
        self,
        log: Log,
        names: Sequence[str],
        whole: Collection[int] = (),
        text: Collection[int] = (),
    ) -> None:
        self._log, self.names = log, [Name(name) for name in names]
        places = {name.lower(): place for place, name in enumerate(names)}
        ends = {places.get(name + end) for name in places for end in _RANGE_ENDS} - {None}
        named = {n: name for n, name in enumerate(self.names) if name.text and n not in ends}
        self.is_of_metrics = bool(ends) or any(name.is_metric for name in named.values())
        self._has_named_gradients = any(n.says_grad and not n.is_metric for n in named.values())

        steps = [n for n in named if named[n].is_step and not self.is_insisted_on(n)]
        self.steps = sorted(steps, key=lambda n: named[n].step_rank)
        """Those most likely to count the optimizer's steps come first."""
        others = named.keys() - steps
        if steps:  # they rule out a stacked table, whose words would name the coordinates
            others -= {n for n in text if not self.is_insisted_on(n)}
        offered = others & set(matching(log, names)) if log.wanted else others
        self.gradients = sorted(n for n in offered if self._may_be_gradient(n))
        spare = others.intersection(whole) - set(self.gradients)
        self.row_numbers = [
            n
            for n in sorted(spare, key=lambda n: (names[n] == INDEX, n))
            if not steps and (named[n].is_row_number or self.is_unknown(n))
        ]
        """Those that show missing steps, if they turn out to count."""
        minima = {n: places.get(names[n].lower() + _RANGE_ENDS[0]) for n in self.gradients}
        self.minima = {n: low for n, low in minima.items() if low is not None}
        self.read = sorted({*self.gradients, *steps, *self.row_numbers, *self.minima.values()})

        unread = (offered if log.wanted else named.keys()) - set(self.gradients)
        log.left_out += [names[n] for n in sorted(unread) if names[n] != INDEX]
        if not self.gradients and (names or log.left_out):
            raise self.no_gradients()

    def is_insisted_on(self, column: int) -> bool:
        return self.names[column].text in self._log.wanted

    def is_unknown(self, column: int) -> bool:
        name = self.names[column]
        return not (name.is_label or name.is_metric or name.suggests_metric)

    def _may_be_gradient(self, column: int) -> bool:
        name = self.names[column]
        return self.is_insisted_on(column) or not (
            name.is_label
            or name.is_metric
            or (self.is_of_metrics and (name.is_summary or name.is_of_a_phase))
            or (self._has_named_gradients and name.is_model_value)
        )

    def is_in_doubt(self, column: int) -> bool:
        """Whether `keeps` needs its values."""
        name = self.names[column]
        if name.suggests_metric:
            return not self.is_insisted_on(column)
        is_logged = self.is_of_metrics or bool(self.steps)
        return is_logged and not (self._log.wanted or name.suggests_gradient)

    def keeps(self, column: int, lowest: float, highest: float) -> bool:
        """Whether a column in doubt, with this range of values, is a gradient."""
        name = self.names[column]
        is_one_signed = not lowest < 0 < highest
        if lowest == highest or (is_one_signed and (self.is_of_metrics or name.suggests_metric)):
            self._log.one_signed.append(name.text)
            return False
        return True

    def no_gradients(self) -> InputError:
        log = self._log
        others = [*log.one_signed, *log.left_out]
        if all(Name(name).is_step for name in others):
            return InputError(f"No column of {log.name} holds gradients: it has only step numbers.")
        return InputError(
            f"No column of {log.name} holds signed gradients, going by the names and values of "
            f"{listed(others)}. Norms, losses and averages cannot show which way Adam moves: log "
            "single entries of the gradient at every step, as adamphase.record does. If a column "
            "is one, name it with columns=NAME."
        )


def matching(log: Log, names: Sequence[str]) -> list[int]:
    """The places of the names that the user asked for. `*` stands for any text."""
    found: set[int] = set()
    for wanted in log.wanted:
        pattern = re.compile(".*".join(map(re.escape, wanted.split("*"))), re.DOTALL)
        places = [place for place, name in enumerate(names) if name and pattern.fullmatch(name)]
        if not places:
            known = [name for name in names if name not in ("", INDEX)]
            raise InputError(
                f"Nothing in {log.name} is named {wanted!r}. Choose columns from {listed(known)}."
            )
        found.update(places)
    return sorted(found)
