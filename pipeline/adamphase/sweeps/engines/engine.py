"""What the scheduler needs of an engine, and the inline one."""

import math
from abc import ABC, abstractmethod
from concurrent.futures import Future
from dataclasses import dataclass

from adamphase.sweeps.batch import Batch
from adamphase.sweeps.grid import Product
from adamphase.sweeps.worker import Outcome, compute_batch


class WorkerLost(Exception):
    """The process or the node that had a batch died."""


@dataclass
class Tally:
    """Progress, in the tasks' own rough seconds."""

    done: float = 0.0
    left: float = 0.0
    running: float = 0.0
    """The part of `left` that is handed out."""
    waiting: float = 0.0
    """The part that is not, and that no target can make needless."""
    batches: int = 0
    workers: int = 0
    is_upper_bound: bool = False
    """Whether `left` counts work that a target may make needless."""


class Engine(ABC):
    @property
    def workers(self) -> int:
        """How many batches can run at once, at present. A cluster may have no room."""
        return 1

    @property
    def slots(self) -> int:
        """How many batches to keep in flight."""
        return 1

    @property
    def longest_batch(self) -> float:
        """In seconds, if it wants batches shorter than a shard."""
        return math.inf

    def review(self, tally: Tally) -> None:
        """Hear how the work stands, before more of it is handed out."""
        return

    def ask_for(self, workers: int) -> None:
        """Say how many workers the remaining work could keep busy."""
        return

    @abstractmethod
    def submit(self, product: Product, batch: Batch) -> Future[Outcome]: ...

    def outcome(self, future: Future[Outcome]) -> Outcome:
        """The result of a finished future. Raises WorkerLost if the batch can be tried again."""
        return future.result()


class InlineEngine(Engine):
    def submit(self, product: Product, batch: Batch) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(compute_batch(product, batch))
        return future
