"""What a Ray worker runs: check the code, compute the batch, and store it if it can."""

import itertools
import os
import pickle
import socket
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from adamphase.errors import AdamphaseError
from adamphase.store.bucket_address import BucketAddress
from adamphase.store.lease import holder_of
from adamphase.store.location import Location
from adamphase.store.provenance import source_digest
from adamphase.sweeps.engines.shipping import MOST_DATA_BYTES, WORKING_FOLDER
from adamphase.sweeps.grid import Product
from adamphase.sweeps.worker import Outcome, compute_batch
from adamphase.user_code import look_first_in, readings
from adamphase.user_code.modules import digest_of_module, find
from adamphase.user_code.objects import trusted

_FIRST_FOLDER = Path.cwd()


@dataclass(frozen=True)
class UserModule:
    name: str
    folder: str
    source_digest: str
    readings: dict[str, str]


@dataclass(frozen=True)
class Destination:
    """Where workers may write their shards themselves."""

    bucket: BucketAddress
    holder: str
    """The id of the run's lease, by which a worker knows that it sees the driver's store."""


@dataclass(frozen=True)
class Order:
    """All that a product's batches have in common."""

    product: bytes
    """Pickled, so that the worker checks its code before it builds anything."""
    folder: str
    source_digest: str
    user_modules: tuple[UserModule, ...]
    objects: dict[str, bytes]
    """By their references. Pickled on the way to a worker only, never in the store."""
    working_folder: Path
    destination: Destination | None


def run_batch(order: bytes, batch: bytes, shipped: str | None) -> Outcome:
    """`shipped` is the folder with the driver's code, if that was sent."""
    product, destination, working_folder = _checked_order(order, shipped)
    os.chdir(working_folder)
    outcome = compute_batch(product, pickle.loads(batch))
    if outcome.shard and destination and (bucket := _bucket(destination)):
        with suppress(AdamphaseError):  # in an outage the driver writes it
            bucket.write(outcome.shard.name, outcome.shard.content)
            return replace(outcome, shard=None)
    return outcome


@lru_cache(maxsize=8)
def _checked_order(pickled: bytes, shipped: str | None) -> tuple[Product, Destination | None, Path]:
    order: Order = pickle.loads(pickled)
    if source_digest() != order.source_digest:
        raise _differs("adamphase")
    try:
        trusted.update({name: pickle.loads(each) for name, each in order.objects.items()})
    except Exception as error:  # loading imports libraries, which can raise anything
        raise _cannot_import(error) from None
    # The driver's own folders come first: on a shared disk they hold data that was not sent.
    working, homes = [_FIRST_FOLDER], [[module.folder for module in order.user_modules]]
    if shipped and order.user_modules:
        working = [order.working_folder, _FIRST_FOLDER, Path(shipped, WORKING_FOLDER)]
        homes.append([shipped])
    failure = AdamphaseError(f"A worker on {socket.gethostname()} has lost its working folder.")
    for folder, home in itertools.product(dict.fromkeys(working), homes):
        try:
            os.chdir(folder)
        except OSError:
            continue
        look_first_in(*home)
        try:
            return _product(order), order.destination, folder
        except AdamphaseError as error:
            failure = error
    raise failure


def _product(order: Order) -> Product:
    """Built from this node's code and data, which must be the driver's."""
    for module in order.user_modules:
        try:
            path = find(module.name)
        except ModuleNotFoundError:
            raise _differs(module.name) from None
        if digest_of_module(path) != module.source_digest:
            raise _differs(module.name)
    readings.clear()
    try:
        product: Product = pickle.loads(order.product)
        folder = product.shard_format.folder
    except AdamphaseError as error:
        if error.__cause__ is None:
            raise
        raise _cannot_import(error.__cause__) from None
    if folder != order.folder:
        raise _other_values(order.user_modules)
    return product


def _differs(name: str) -> AdamphaseError:
    return AdamphaseError(
        f"The source of {name} on {socket.gethostname()} differs from the driver's. Repeat the "
        "command, and do not edit code during a run."
    )


def _cannot_import(cause: BaseException) -> AdamphaseError:
    cure = "Give every node the libraries and the environment variables that it needs."
    if isinstance(cause, FileNotFoundError):
        cure = (
            "The file is missing on that node. Put it at the same path on every node, or beside "
            f"your module, from where files of up to {MOST_DATA_BYTES // 10**6} MB that are not "
            "hidden are sent."
        )
    return AdamphaseError(
        f"A worker on {socket.gethostname()} cannot load your code: {type(cause).__name__}: "
        f"{str(cause).rstrip('.')}. {cure}"
    )


def _other_values(modules: tuple[UserModule, ...]) -> AdamphaseError:
    theirs = {name: each for module in modules for name, each in module.readings.items()}
    ours = {name: each for module in modules for name, each in readings[module.name].items()}
    names = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
    names = names or sorted(theirs.keys() ^ ours.keys()) or ["an object that it builds"]
    return AdamphaseError(
        f"Your code on {socket.gethostname()} has loaded other values than the driver: "
        f"{', '.join(names[:5])}. Each worker imports it anew, so give every node the same files "
        "and variables, and seed random constants. Values that your program sets need "
        "engine=inline."
    )


@lru_cache(maxsize=1)
def _bucket(destination: Destination) -> Location | None:
    """None if this worker has no credentials, or if the address leads it to another store."""
    from adamphase.store.bucket import Bucket

    with suppress(AdamphaseError):
        bucket = Bucket(destination.bucket)
        bucket.patience = 0.0
        if holder_of(bucket) == destination.holder:
            return bucket
    return None
