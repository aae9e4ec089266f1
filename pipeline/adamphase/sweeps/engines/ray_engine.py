"""Batches as Ray tasks."""

import logging
import math
import pickle
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from ray import exceptions

from adamphase.errors import AdamphaseError
from adamphase.store.provenance import source_digest
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.engines.engine import Engine, WorkerLost
from adamphase.sweeps.engines.nodes import Nodes, on_node
from adamphase.sweeps.engines.remote import Destination, Order, UserModule
from adamphase.sweeps.engines.shipping import entry_point, pack, pack_object
from adamphase.sweeps.grid import Product
from adamphase.sweeps.worker import Outcome
from adamphase.user_code import readings
from adamphase.user_code.modules import digest_of_module

log = logging.getLogger("adamphase")

MOST_CORES_ASKED = 10_000
_LOSSES = (exceptions.WorkerCrashedError, exceptions.NodeDiedError, exceptions.ObjectLostError)


class RayEngine(Engine):
    """On a private Ray, whose workers see the driver's files."""

    def __init__(self, destination: Destination | None) -> None:
        self._destination = destination
        self._nodes = Nodes()
        # The scheduler retries by itself, so that it can find the cell that kills a worker.
        self._task: Any = ray.remote(num_cpus=1, max_retries=0)(entry_point())
        self._code: tuple[str, list[Any]] = ("", [])
        self._orders: dict[int, Any] = {}
        self._chosen_nodes: dict[Future[Outcome], str | None] = {}
        self._most_running = self._fitting_in_memory = math.inf

    @property
    def workers(self) -> int:
        return int(min(self._nodes.cores, self._most_running, self._fitting_in_memory))

    @property
    def slots(self) -> int:
        # A second batch for each worker hides the driver's delays. One waits for a first worker.
        slots = int(min(2 * self.workers, self._most_running, self._fitting_in_memory))
        return 0 if self._nodes.are_all_short else max(slots, 1)

    def submit(self, product: Product, batch: Batch) -> Future[Outcome]:
        if id(product) not in self._orders:
            self._orders[id(product)] = ray.put(pickle.dumps(self._order(product)))
        node = self._nodes.choose()
        task = on_node(self._task, node, or_elsewhere=True)
        reference = task.remote(*self._code, self._orders[id(product)], pickle.dumps(batch))
        future: Future[Outcome] = reference.future()
        self._chosen_nodes[future] = node
        self._nodes.placed[node] += 1
        return future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        self._nodes.placed[self._chosen_nodes.pop(future)] -= 1
        try:
            outcome = future.result()
        except exceptions.OutOfMemoryError as error:
            raise WorkerLost(f"OutOfMemoryError: {self._back_off(str(error))}") from error
        except _LOSSES as error:
            raise WorkerLost(f"{type(error).__name__}: the worker died") from error
        except (exceptions.RayTaskError, exceptions.RuntimeEnvSetupError) as error:
            if isinstance(cause := getattr(error, "cause", None), AdamphaseError):
                raise cause from None
            raise AdamphaseError(
                f"A worker cannot run this sweep: {_last_line(error)}. Install the same adamphase "
                "and its dependencies on every node, and do not edit code during a run."
            ) from error
        except exceptions.RayError as error:
            raise AdamphaseError(
                f"Ray stopped: {_last_line(error)} Finished work is kept: repeat the command."
            ) from error
        self._fitting_in_memory += 1 / self._fitting_in_memory
        return outcome

    def _back_off(self, report: str) -> str:
        """With no other node to turn to, the run's own workers may be too many: halve them."""
        workers = self.workers
        story = self._nodes.note_shortage(report)
        if workers and self._nodes.are_all_short:
            self._fitting_in_memory = max(1, workers // 2)
        return story

    def _order(self, product: Product) -> Order:
        modules = tuple(
            UserModule(path.stem, str(path.parent), digest_of_module(path), readings[path.stem])
            for path in product.task.user_modules()
        )
        pickled, folder = pickle.dumps(replace(product, earlier=())), product.shard_format.folder
        objects = {name: pack_object(name) for name in product.task.objects()}
        return Order(
            pickled, folder, source_digest(), modules, objects, Path.cwd(), self._destination
        )


class ClusterEngine(RayEngine):
    """On a cluster that others may use, that may scale, and that has none of the driver's files."""

    def __init__(
        self, destination: Destination | None, most_running: int | None, modules: Iterable[Path]
    ) -> None:
        super().__init__(destination)
        self._most_running = most_running or math.inf
        self._asked: int | None = 0
        shipment = pack(modules)
        # In a list, the archive is fetched only by a worker that needs it.
        self._code = (shipment.folder_name, [ray.put(shipment.archive)])
        # Workers with an environment of their own have imported no other copy of this code.
        environment = {"env_vars": {"ADAMPHASE_CODE": shipment.folder_name}}
        self._task = ray.remote(num_cpus=1, max_retries=0, runtime_env=environment)(entry_point())

    def ask_for(self, workers: int) -> None:
        """A request outlives its driver, so it is withdrawn once met: busy nodes stay anyway."""
        wanted = int(min(workers, self._most_running, MOST_CORES_ASKED))
        wanted *= wanted > self._nodes.cores
        if self._asked is None or wanted == self._asked:
            return
        try:
            from ray.autoscaler.sdk import request_resources

            request_resources(num_cpus=wanted)
            self._asked = wanted
        except Exception as error:  # Ray raises many types, and the run can do without
            log.warning("Cannot ask the autoscaler for workers: %s", _last_line(error))
            self._asked = None


def _last_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]
