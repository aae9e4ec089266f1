"""One rank of a two-process training run on loopback: `python ranks.py RANK FOLDER`."""

import os
import pickle
import sys
import warnings
from functools import partial
from pathlib import Path

import torch
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel

import adamphase

CLASSES, STEPS = 201, 1200
WRAPPERS = {
    "ddp": DistributedDataParallel,
    "fsdp2": lambda model: fully_shard(model, mesh=init_device_mesh("cpu", (2,))),
}


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(CLASSES, 2))
        self.scale = nn.Parameter(torch.ones(1))  # sharding leaves rank 1 none of it

    def forward(self, labels):
        logits = (self.scale * self.bias.sum(1)).expand(len(labels), -1)
        return nn.functional.cross_entropy(logits, labels)


def labels():
    return torch.randint(CLASSES, (STEPS, 2), generator=torch.Generator().manual_seed(0))


def train(model, batches, path, kind=torch.optim.Adam, **options):
    optimizer = kind(model.parameters(), lr=1e-4, betas=(0.9, 0.95))
    watcher = adamphase.watch(optimizer, model=model)
    with adamphase.record(optimizer, path, model=model, **options) as recorder:
        for batch in batches:
            optimizer.zero_grad()
            model(batch).backward()
            optimizer.step()
    return watcher, recorder.path


def main(rank, folder):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    own, found = labels()[:, rank : rank + 1], {}
    for name, wrap in WRAPPERS.items():
        watcher, path = train(wrap(Classifier()), own, folder / f"{name}.grads", coordinates=500)
        found[name] = watcher.result(), watcher.result(all_ranks=True), path
    zero = partial(ZeroRedundancyOptimizer, optimizer_class=torch.optim.Adam)
    watcher, _ = train(DistributedDataParallel(Classifier()), own, folder / "zero.grads", zero)
    found["zero"] = watcher.result(), watcher.result(all_ranks=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        runs = [("again", False), ("again", False), ("again", True), (f"own{rank}", True)]
        for name, overwrite in [*runs, runs[-1]]:
            model, path = DistributedDataParallel(Classifier()), folder / f"{name}.grads"
            found.setdefault("paths", []).append(
                train(model, own[:2], path, overwrite=overwrite)[1]
            )
    found["warnings"] = [str(each.message) for each in caught if "exists" in str(each.message)]
    (folder / f"found{rank}").write_bytes(pickle.dumps(found))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
    # FSDP2's mesh keeps Gloo's threads alive, and one that asks for the GIL while the interpreter
    # shuts down aborts the process (pytorch/pytorch#190489). All is written, so skip the shutdown.
    os._exit(0)
