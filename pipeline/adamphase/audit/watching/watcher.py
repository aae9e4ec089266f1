"""`watch`: judge every row of every parameter from the optimizer's own state."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from adamphase.audit.bias import FALSE_ALARMS, block_lengths
from adamphase.audit.hooks.holdings import Holding, holdings, named_parameters, rank_and_world
from adamphase.audit.hooks.hook import StepHook
from adamphase.audit.watching.block import Bank, eps_share, open_banks, second_moment
from adamphase.audit.watching.evidence import Evidence
from adamphase.audit.watching.findings import Finding, merged
from adamphase.audit.watching.fix import fix_for
from adamphase.audit.watching.result import Watched
from adamphase.audit.watching.vocabulary import Vocabulary
from adamphase.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module
    from torch.optim import Optimizer

MOST_ROWS = 20_000_000


def watch(
    optimizer: Any,
    *,
    model: "Module | None" = None,
    tokenizer: object = None,
    false_alarms: float = FALSE_ALARMS.default,
) -> "Watcher":
    """From now on, judge whether `optimizer`'s steps are a biased estimate of the gradient.

    `optimizer` is Adam, AdamW or the like, a wrapper around one, or a Hugging Face Trainer.
    `model` names the parameters, and `tokenizer` the rows of a vocabulary. `false_alarms` is the
    chance of any alarm on a healthy model. Call `result()` on the watcher at any time.
    """
    vocabulary = None if tokenizer is None else Vocabulary(tokenizer)
    return Watcher(optimizer, model, vocabulary, FALSE_ALARMS.parse(false_alarms))


class Watcher(StepHook):
    """A watch in progress. `close`, or the end of a `with` block, detaches it."""

    def __init__(
        self, target: Any, model: "Module | None", vocabulary: Vocabulary | None, rate: float
    ) -> None:
        self._vocabulary, self._false_alarms = vocabulary, rate
        self._evidence: dict[Tensor, Evidence] = {}
        self._banks: list[Bank] = []
        self._blocks = self._judged_steps = self._steps_in_block = self._block_length = 0
        super().__init__(target, model, "Watching")

    def result(self, *, all_ranks: bool = False) -> Watched:
        """The verdicts on the steps so far. Watching goes on.

        Where parameters are sharded, it covers this rank's rows. With `all_ranks` it covers
        them all, and then every rank must call it.
        """
        findings, optimizer = list(self._findings()), self._optimizer
        if all_ranks and (world := rank_and_world()[1]) > 1:
            from torch.distributed import all_gather_object

            gathered: list[Any] = [None] * world
            all_gather_object(gathered, findings)
            findings = merged(gathered)
        if self._vocabulary:
            findings = [self._vocabulary.named(each) for each in findings]
        held = holdings(optimizer, self._model) if optimizer else []
        groups = optimizer.param_groups if optimizer else []
        return Watched(
            findings=tuple(findings),
            steps=self._judged_steps,
            false_alarms=self._false_alarms,
            fix=fix_for(findings, held, groups, named_parameters(self._model)),
            failure=self._failure,
        )

    def close(self) -> None:
        super().close()
        self._banks = []

    def _begin(self, optimizer: "Optimizer") -> None:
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
        self._beta1 = max(float(group["betas"][0]) for group in optimizer.param_groups)
        self._banks = []

    def _after_step(self, optimizer: "Optimizer") -> None:
        try:
            for bank in self._banks:
                bank.add_step(optimizer)
        except (KeyError, IndexError, RuntimeError):
            if not self._steps_in_block:
                raise
            self._banks = []  # the state was moved or reset, which costs this block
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
        sums = {
            found[0].parameter: found[1:] for bank in self._banks for found in bank.by_parameter()
        }
        for each in held:
            if each.parameter in sums:
                self._evidence_on(each).add(*sums[each.parameter])
            elif not optimizer.state.get(each.parameter):
                self._evidence_on(each).add(None, np.zeros((3, each.shape[0])))
        self._blocks += 1
        self._judged_steps += self._steps_in_block

    def _evidence_on(self, held: Holding) -> Evidence:
        if held.parameter not in self._evidence:
            self._evidence[held.parameter] = Evidence(held.shape[0])
        return self._evidence[held.parameter]

    def _findings(self) -> Iterator[Finding]:
        if not (optimizer := self._optimizer):
            return
        held = holdings(optimizer, self._model)
        all_rows = max(1, sum(each.whole_shape[0] for each in held))
        for each in held:
            state, group = (
                optimizer.state.get(each.parameter, {}),
                optimizer.param_groups[each.group],
            )
            evidence, rows = self._evidence_on(each), each.shape[0]
            # Half of the rate goes by parameters and half by rows, so a vocabulary gets most.
            share = (rows / max(1, each.whole_shape[0]) / len(held) + rows / all_rows) / 2
            judged = evidence.judge(self._false_alarms * share)
            v = second_moment(state)
            yield Finding(
                name=each.name,
                whole_rows=each.whole_shape[0],
                beta2=float(group["betas"][1]),
                state_bits=32 if v is None else 8 * v.element_size(),
                eps_share=eps_share(state, group),
                rows={"row": each.offsets[0] + np.arange(rows), **judged},
            )
