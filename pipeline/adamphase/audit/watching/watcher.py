"""`watch`: judge every row of every parameter from the optimizer's own state."""

import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from adamphase.audit.bias import FALSE_ALARMS, block_lengths
from adamphase.audit.hooks.holdings import Holding, holdings, named_parameters, rank_and_world
from adamphase.audit.hooks.hook import StepHook
from adamphase.audit.watching.block import (
    Bank,
    eps_share,
    has_had_gradient,
    open_banks,
    second_moment,
)
from adamphase.audit.watching.evidence import Conditions, Evidence
from adamphase.audit.watching.findings import Finding, merged
from adamphase.audit.watching.fix import fix_for, settings_of
from adamphase.audit.watching.result import Watched
from adamphase.audit.watching.vocabulary import Vocabulary
from adamphase.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module
    from torch.optim import Optimizer

MOST_ROWS = 20_000_000
_MOST_LOST_BLOCKS = 3  # in a row


def watch(
    optimizer: Any,
    *,
    model: "Module | None" = None,
    tokenizer: object = None,
    false_alarms: float = FALSE_ALARMS.default,
) -> "Watcher":
    """From now on, judge whether an optimizer's steps are a biased estimate of the gradient.

    Args:
        optimizer: torch's Adam, AdamW or the like, a wrapper around one, or a Hugging Face Trainer.
        model: Names the parameters. The fix needs it.
        tokenizer: Names the rows of a vocabulary: a Hugging Face or tiktoken tokenizer, a list of
            tokens, or a mapping between tokens and ids.
        false_alarms: The chance of any alarm on a healthy model.

    Returns:
        A `Watcher`. Call its `result` at any time.
    """
    vocabulary = None if tokenizer is None else Vocabulary(tokenizer)
    return Watcher(optimizer, model, vocabulary, FALSE_ALARMS.parse(false_alarms))


class Watcher(StepHook):
    """A watch in progress, made by `watch`. `close`, or the end of a `with` block, detaches it."""

    def __init__(
        self, target: Any, model: "Module | None", vocabulary: Vocabulary | None, rate: float
    ) -> None:
        self._vocabulary, self._false_alarms = vocabulary, rate
        self._optimizer: Optimizer | None = None
        self._whole: Optimizer | None = None
        self._banks: list[Bank]
        self._forget()
        super().__init__(target, model, "Watching")

    def result(self, *, all_ranks: bool = False) -> Watched:
        """The verdicts on the steps so far. Watching goes on.

        Where parameters are sharded, it covers this rank's rows. With `all_ranks` it covers
        them all, and then every rank must call it.
        """
        findings = list(self._findings())
        if all_ranks and (world := rank_and_world()[1]) > 1:
            from torch.distributed import all_gather_object

            gathered: list[Any] = [None] * world
            all_gather_object(gathered, findings)
            findings = merged(gathered)
        if self._vocabulary:
            findings = [self._vocabulary.named(each) for each in findings]
        fix = None
        if whole := self._whole:
            later = map(settings_of, whole.param_groups[len(self._first_groups) :])
            groups = [*self._first_groups, *later]
            named = named_parameters(self._model)
            fix = fix_for(findings, holdings(whole, self._model), groups, whole.defaults, named)
        return Watched(tuple(findings), self._judged_steps, self._false_alarms, fix, self._failure)

    def close(self) -> None:
        """Stop watching."""
        super().close()
        self._banks = []

    def __getstate__(self) -> dict[str, Any]:
        emptied = super().__getstate__() | dict.fromkeys(["_optimizer", "_whole"])
        return emptied | {"_evidence": {}, "_banks": [], "_judged_steps": 0}

    def _reference(self) -> Callable[[], Self | None]:
        """Weakly, since `result` needs the optimizer, and nobody can ask a dropped watcher."""
        return weakref.ref(self)

    def _forget(self) -> None:
        self._evidence: dict[Tensor, Evidence] = {}
        self._banks = []
        self._first_groups: list[dict[str, Any]] = []
        self._blocks = self._lost_blocks = self._judged_steps = 0
        self._steps_in_block = self._block_length = 0

    def _begin(self, optimizer: "Optimizer", whole: "Optimizer") -> None:
        if not all("betas" in group and "eps" in group for group in optimizer.param_groups):
            raise InputError(
                "watch needs Adam, AdamW or another optimizer with betas and eps, not "
                f"{type(optimizer).__name__}. For RMSprop, use record and check."
            )
        if (rows := sum(each.shape[0] for each in holdings(optimizer, None))) > MOST_ROWS:
            raise InputError(
                f"The parameters have {rows:,} rows, and watch takes up to {MOST_ROWS:,}. If they "
                "are flattened, as by the first FSDP, shard them with fully_shard instead."
            )
        self._optimizer, self._whole = optimizer, whole
        self._beta1 = max(float(group["betas"][0]) for group in optimizer.param_groups)
        self._forget()
        # The fix repeats the groups' settings from before a schedule has changed them.
        self._first_groups = [settings_of(group) for group in optimizer.param_groups]

    def _after_step(self, optimizer: "Optimizer") -> None:
        import torch

        with torch.no_grad():
            self._take_step(optimizer)

    def _take_step(self, optimizer: "Optimizer") -> None:
        try:
            for bank in self._banks:
                bank.add_step(optimizer)
            self._lost_blocks = 0
        except (KeyError, IndexError, RuntimeError):
            # The state was moved, resized or reset, which costs this block.
            self._banks, self._lost_blocks = [], self._lost_blocks + 1
            if self._lost_blocks > _MOST_LOST_BLOCKS:
                raise
        self._steps_in_block += 1
        if self._banks and self._steps_in_block < self._block_length:
            return
        held = holdings(optimizer, None)
        if self._banks:
            self._close_block(optimizer, held)
        self._banks, self._steps_in_block = open_banks(optimizer, held), 0
        self._block_length = next(block_lengths(self._beta1, self._blocks))
        if not self._banks and any(optimizer.state.values()):
            raise InputError(
                f"the state of {type(optimizer).__name__} lacks exp_avg or exp_avg_sq. Use record "
                "and check instead."
            )

    def _close_block(self, optimizer: "Optimizer", held: list[Holding]) -> None:
        self._evidence = {each.parameter: self._evidence_on(optimizer, each) for each in held}
        for bank in self._banks:
            members = [self._evidence_on(optimizer, each) for each in bank.members]
            blocks = bank.close([each.earlier_signs for each in members])
            for evidence, block in zip(members, blocks, strict=True):
                evidence.add(*block)
        for each in held:
            if not optimizer.state.get(each.parameter):
                self._evidence[each.parameter].add(None, np.zeros((4, each.shape[0])))
        self._blocks += 1
        self._judged_steps += self._steps_in_block

    def _evidence_on(self, optimizer: "Optimizer", held: Holding) -> Evidence:
        """It starts afresh if the parameter is resized, or its beta2 or eps changes much."""
        evidence, group = self._evidence.get(held.parameter), optimizer.param_groups[held.group]
        conditions = Conditions(held.shape, float(group["betas"][1]), float(group["eps"]))
        if evidence is None or not evidence.conditions.is_like(conditions):
            evidence = self._evidence[held.parameter] = Evidence(conditions)
        return evidence

    def _findings(self) -> Iterator[Finding]:
        if not (optimizer := self._optimizer) or not self._whole:
            return
        held = holdings(self._whole, self._model)
        here = {each.parameter for each in holdings(optimizer, None)}
        all_rows = max(1, sum(each.whole_shape[0] for each in held))
        for each in held:
            state, group = (
                optimizer.state.get(each.parameter, {}),
                optimizer.param_groups[each.group],
            )
            if each.parameter in here:
                evidence, rows = self._evidence_on(optimizer, each), each.shape[0]
            else:
                evidence, rows = Evidence(Conditions((0,), 0, 0)), 0
            # Half of the rate goes by parameters and half by rows, so a vocabulary gets most.
            share = (rows / max(1, each.whole_shape[0]) / len(held) + rows / all_rows) / 2
            judged = evidence.judge(self._false_alarms * share, has_had_gradient(state, rows))
            v = second_moment(state)
            yield Finding(
                name=each.name,
                whole_rows=each.whole_shape[0],
                beta2=float(group["betas"][1]),
                state_bits=32 if v is None else 8 * v.element_size(),
                eps_share=eps_share(state, group),
                rows={"row": each.offsets[0] + np.arange(rows), **judged},
            )
