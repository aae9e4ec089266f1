"""How busy a sweep of `locate` keeps 32 workers.

The searches run once beforehand. Then logical CPUs on four local Ray nodes replay their rounds,
and sleep in proportion to the cost of each record. The driver sleeps for as long as each search
took to choose its next round.
"""

import json
import sys
import tempfile
import time
from concurrent.futures import wait
from pathlib import Path
from unittest import mock

import numpy as np

from adamphase.sweeps.backlog import Backlog
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.config import config_of_sweep
from adamphase.sweeps.engines.ray_engine import ClusterEngine
from adamphase.sweeps.engines.ray_session import ray_session
from adamphase.sweeps.scheduler import Limits, Scheduler
from adamphase.sweeps.task import Records, take
from adamphase.sweeps.worker import compute_batch
from adamphase.workflow.sweep_state import SweepState
from harness import Figure
from shell import sweep_file

sys.path.append(str(Path(__file__).parents[1] / "tests"))

NODES, WORKERS = 4, 32
SEARCHES = {
    "optimizer": "lion",
    "solve_for": "C",
    "beta2": {"near_one": [1e-1, 1e-3], "num": 12},
    "delta": {"log": [0.25, 1], "num": 5},
    "tolerance": 0.004,
}
SECONDS_A_WORKER = 35


class Timed(ClusterEngine):
    busy_seconds = ended_at = 0.0

    def outcome(self, future):
        outcome = super().outcome(future)
        self.busy_seconds += outcome.seconds
        self.ended_at = time.perf_counter()
        return outcome


def trace_of(state, twin):
    """For each cell and round: the driver's seconds, and the records' rough ones, stretched."""
    (ledger,) = state.ledgers
    product, timed_task = ledger.product, twin.ledgers[0].product.task
    cells = [{"driver": [], "records": []} for _ in range(product.size)]
    open_cells = range(product.size)
    while True:
        work = (standing := next(ledger.standings())).work
        for cell in open_cells:
            cells[cell]["driver"].append(planning_seconds(timed_task, standing, cell))
        if not (open_cells := np.unique(work.cell).tolist()):
            break
        for cell in open_cells:
            cells[cell]["records"].append(work.seconds[work.cell == cell])
        shard = compute_batch(product, Batch.of(work.cell, work.parts, 0.0)).shard
        ledger.enter(shard.name, product.shard_format.decode(shard.content))
    total = sum(each.sum() for cell in cells for each in cell["records"])
    stretch = WORKERS * SECONDS_A_WORKER / total
    return [
        cell | {"records": [(stretch * each).tolist() for each in cell["records"]]}
        for cell in cells
    ]


def planning_seconds(task, standing, cell):
    """For one cell alone, about which a driver asks twice a round."""
    own = standing.stored.select(standing.stored.cell == cell)
    values, start = take(standing.window.cells, [cell]), time.process_time()
    for _ in range(2):
        task.pending(values, Records(0 * own.cell, own.columns))
    return time.process_time() - start


def replaying_sweep(folder):
    searches = sweep_file(folder, "locate", SEARCHES)
    trace = trace_of(fresh(searches, f"{folder}/unused"), fresh(searches, f"{folder}/twin"))
    Path(folder, "trace.json").write_text(json.dumps(trace))
    grid = {"cell": list(range(len(trace))), "trace": f"{folder}/trace.json"}
    return sweep_file(folder, "replay_task:Replay", grid)


def warm_up(engine, product):
    """Until every worker has loaded the task."""
    parts = {"round": np.array([0]), "block": np.array([0]), "sleep": np.array([1.0])}
    batch = Batch.of(np.array([0]), parts, 1.0)
    cold = 0
    while cold < WORKERS:
        futures = [engine.submit(product, batch) for _ in range(WORKERS)]
        cold += sum(not engine.outcome(future).is_warm for future in wait(futures).done)


def fresh(sweep, out):
    state = SweepState(config_of_sweep(str(sweep), [f"out={out}"]))
    state.store.create()
    return state


def measure(engine, state):
    """The workers' share of time in batches, the seconds from first to last, and the shards."""
    limits = Limits(state.config.engine.shard_seconds, float("inf"))
    scheduler = Scheduler(engine, state.store.location, limits, lambda tally: None)
    backlogs = state.survey()
    engine.busy_seconds, start = 0.0, time.perf_counter()
    scheduler.run(backlogs)
    seconds = engine.ended_at - start
    return 100 * engine.busy_seconds / WORKERS / seconds, seconds, scheduler.tally.batches


def figures():
    from servers import ray_cluster

    with (
        tempfile.TemporaryDirectory() as folder,
        ray_cluster(NODES, WORKERS // NODES) as cluster,
        ray_session(cluster.address, None),
    ):
        sweep = replaying_sweep(folder)
        state, in_step = fresh(sweep, f"{folder}/own"), fresh(sweep, f"{folder}/in_step")
        engine = Timed(None, None, state.user_modules)
        warm_up(engine, state.ledgers[0].product)
        share, seconds, shards = measure(engine, state)
        yield Figure("32 workers, share of time in batches", share, "%", least=90)
        yield Figure("From the first batch to the last", seconds, "s")
        yield Figure("Shards", shards, "")
        trace = json.loads(Path(folder, "trace.json").read_text())
        yield Figure("The driver's time in the searches", sum(sum(c["driver"]) for c in trace), "s")
        with mock.patch.object(Backlog, "has_rounds", False):
            share, seconds, shards = measure(engine, in_step)
        yield Figure("If each round waits for all cells, share of time in batches", share, "%")
        yield Figure("Then, from the first batch to the last", seconds, "s")
        yield Figure("Then, shards", shards, "")
