"""The manifest: written last, it commits a set of tables and the report made from them."""

import hashlib
from dataclasses import asdict, dataclass

from adamphase.store.store import MANIFEST, Store

OK, PENDING, FAILED = "ok", "pending", "failed"


@dataclass(frozen=True)
class Manifest:
    config: str
    """The checksum of the config that the tables belong to."""
    inputs: str
    """A checksum of all else they derive from: shards, failures and code."""
    status_counts: dict[str, dict[str, int]]
    """For each stage, its rows by status."""
    files: dict[str, str]
    """The SHA-256 of every table and report file."""

    @classmethod
    def read(cls, store: Store) -> "Manifest | None":
        try:
            return cls(**store.location.read_json(MANIFEST))
        except TypeError:  # missing or damaged
            return None

    @classmethod
    def of_latest_run(cls, store: Store) -> "Manifest | None":
        """None if the tables belong to an earlier config than the stored one."""
        manifest = cls.read(store)
        return manifest if manifest and manifest.config == store.config_checksum() else None

    def write(self, store: Store) -> None:
        store.location.write_json(MANIFEST, asdict(self))

    def cells(self, stage: str) -> int:
        return sum(self.status_counts[stage].values())

    def finished(self, stage: str) -> int:
        counts = self.status_counts[stage]
        return self.cells(stage) - counts.get(PENDING, 0) - counts.get(FAILED, 0)

    def read_file(self, store: Store, name: str) -> bytes | None:
        """The file's content, if it is the one that was committed."""
        content = store.location.read(name)
        is_same = content is not None and hashlib.sha256(content).hexdigest() == self.files[name]
        return content if is_same else None

    def damaged_files(self, store: Store) -> list[str]:
        return [name for name in self.files if store.location.sha256(name) != self.files[name]]
