"""A run's folder: which file is where, and the format version. docs/format.md describes it."""

import logging
import os
import re
from pathlib import PurePosixPath
from typing import TypeAlias

from adamphase.errors import InputError
from adamphase.resources import user_path
from adamphase.store.bucket_address import BucketAddress
from adamphase.store.local_folder import LocalFolder
from adamphase.store.location import Location
from adamphase.store.shards import SHARDS, SUFFIX, checksum

Out: TypeAlias = str | os.PathLike[str]

log = logging.getLogger("adamphase")

FORMAT_VERSION = 1

MARKER = "store.json"
CONFIG = "config.yaml"
MANIFEST = "manifest.json"
PROGRESS = "progress.json"
FAILURES = "failures.jsonl"
TABLES = "tables"
REPORT = "report"
HISTORY = "history"
DAMAGED = "damaged"
KEPT = "kept"
RUN_LOCK, PUBLISH_LOCK = ".run.lock", ".publish.lock"
REPORT_PAGE = f"{REPORT}/index.html"
_OWN_NAMES = (
    MARKER,
    CONFIG,
    MANIFEST,
    PROGRESS,
    FAILURES,
    TABLES,
    REPORT,
    HISTORY,
    DAMAGED,
    SHARDS,
)
_HISTORY_NAME = re.compile(rf"{HISTORY}/\d{{8}}T\d{{6}}\.\d{{6}}-[\da-f]{{6}}\.json")


def file_stem(name: str) -> str:
    """A name with its spaces and punctuation spelt as %XX, which any file system takes."""
    return re.sub(r"[^\w.-]", lambda mark: "".join(f"%{b:02X}" for b in mark[0].encode()), name)


def table_name(stage: str) -> str:
    return f"{TABLES}/{file_stem(stage)}{SUFFIX}"


def locate(out: Out) -> Location:
    address = os.fspath(out)
    if not address.strip():
        raise InputError("out is empty. Name a folder, such as out=runs/a.")
    scheme, is_uri, _ = address.partition("://")
    if address.lower().startswith("s3:") and not is_uri:  # as a Path would spell it
        raise InputError("out begins like an S3 address. Give it as text: s3://bucket/prefix.")
    if not is_uri:
        return LocalFolder(user_path(address))
    if scheme != "s3":
        raise InputError("out is an address of another kind. Use a folder or s3://bucket/prefix.")
    from adamphase.store.bucket import Bucket

    return Bucket(BucketAddress.parse(address))


class Store:
    def __init__(self, out: Out) -> None:
        """A store that may not exist yet. Nothing is written until `create`."""
        self.location = locate(out)
        self.address = self.location.address
        if self._format() is None:
            taken = [name for name in _OWN_NAMES if self.location.exists(name)]
            # Another run may have just begun, and a run's marker may be damaged.
            if taken and self._format() is None and not self._has_history():
                raise InputError(
                    f"{self.address} is not an adamphase run, and a run would write over its "
                    f"{taken[0]}. Choose another out."
                )

    def _format(self) -> int | None:
        """The store's format, or None if it has no marker that a run wrote."""
        marker = self.location.read_json(MARKER)
        version = marker.get("format")
        if type(version) is not int or (version == FORMAT_VERSION and len(marker) > 1):
            return None
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.address} has store format {version}, and this version of adamphase reads "
                f"format {FORMAT_VERSION}. Upgrade it, or choose another out."
            )
        return version

    def _has_history(self) -> bool:
        return any(map(_HISTORY_NAME.fullmatch, self.location.files(HISTORY)))

    @classmethod
    def open(cls, out: Out) -> "Store":
        """A store that a run has made."""
        store = cls(out)
        if not store.location.exists(CONFIG):
            raise InputError(f"There is no run in {store.address}. Name the `out` of a run.")
        return store

    def create(self) -> None:
        if self._format() is None:
            self.location.write_json(MARKER, {"format": FORMAT_VERSION})

    def config_checksum(self) -> str:
        return checksum(self.location.read(CONFIG) or b"")

    def shard_sizes(self, folder: str = SHARDS) -> dict[str, int]:
        files = self.location.files(folder)
        return {name: size for name, size in files.items() if name.endswith(SUFFIX)}

    def set_aside(self, name: str, content: bytes) -> str:
        """Move a damaged shard out of the way, and return where it went."""
        target = f"{DAMAGED}/{name.removeprefix(SHARDS + '/')}.{checksum(content)[:8]}"
        self.location.move(name, target)
        return target

    def keep(self, name: str, sha256: str) -> None:
        """Move a file that no run is known to have made out of the way."""
        path = PurePosixPath(KEPT, name)
        target = str(path.with_stem(f"{path.stem}-{sha256[:16]}"))
        self.location.move(name, target)
        place = self.location.describe(name)
        log.warning("%s is not as a run left it: moved to %s.", place, target)
