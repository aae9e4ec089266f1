"""Keeping machine code on disk for the next process, and making it once on a machine.

numba's own cache misses edits to other files, fails on a truncated file, and shares one index
between processes that race for it. Here each kernel is one checksummed file, named by everything
that determines its code.
"""

import contextlib
import hashlib
import pickle
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.jit import waiting
from adamphase.resources import PACKAGE, cache_root, digest_of_files

_KERNEL_PACKAGES = ("jit", "problems", "optimizers", "stationary", "trajectories", "audit")
_DIGEST_BYTES = hashlib.sha256().digest_size
_PATIENCE_SECONDS = 60
"""Another process that has compiled for so long may have been suspended."""


@cache
def cache_folder() -> Path:
    """The folder for this source and these library versions. An edit or upgrade changes it."""
    sources = sorted(PACKAGE.glob("*.py"))
    for package in _KERNEL_PACKAGES:
        sources += sorted((PACKAGE / package).rglob("*.py"))
    libraries = f"{sys.implementation.cache_tag}-numba{version('numba')}-numpy{np.__version__}"
    return cache_root() / f"{digest_of_files(sources)}-{libraries}"


def is_stored(name: str) -> bool:
    with contextlib.suppress(OSError):
        return any(cache_folder().glob(f"{name}-*"))
    return False


def being_compiled(since: float) -> list[str]:
    """What any process is compiling, if it began after the time `since`."""
    found = []
    for note in cache_folder().glob(".*.compiling"):
        with contextlib.suppress(OSError):
            if note.stat().st_mtime >= since and (what := note.read_text("utf-8")):
                found.append(what)
    return found


class KernelCache:
    """Stands in for a dispatcher's cache. That interface is private to numba and may change.

    So any failure here, a read-only folder included, only means that the kernel is compiled.
    """

    has_met_user_code = False

    def __init__(self, name: str, what: str) -> None:
        self._name, self._what = name, what
        self._null_cache: Any = None
        self._context: Any = None

    def stand_in_for(self, dispatcher: Any) -> None:
        self._null_cache, self._context = dispatcher._cache, dispatcher.targetctx
        dispatcher._cache = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._null_cache, name)

    @contextlib.contextmanager
    def turn(self, signature: Any) -> Iterator[None]:
        """Wait while another process compiles this kernel, and make others wait for this one."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(Exception):
                if not (path := self._path(signature)).exists():
                    self._take_turn(path, stack)
            yield

    def load_overload(self, signature: Any, *_: Any, **__: Any) -> Any:
        with contextlib.suppress(Exception):
            return self._load(signature)
        waiting.announce(self._what)
        return None

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        with contextlib.suppress(Exception):
            self._save(*arguments, **keywords)

    def _path(self, signature: Any) -> Path:
        target = repr((signature, self._context.codegen().magic_tuple()))
        return cache_folder() / f"{self._name}-{hashlib.sha256(target.encode()).hexdigest()[:16]}"

    def _take_turn(self, path: Path, stack: contextlib.ExitStack) -> None:
        from filelock import FileLock
        from numba.core.compiler_lock import global_compiler_lock

        path.parent.mkdir(parents=True, exist_ok=True)
        lock, note = (path.with_name(f".{path.name}.{end}") for end in ("lock", "compiling"))
        if note.exists():
            waiting.announce(self._what)
        with global_compiler_lock:  # or another thread compiles with half of numba's tables
            self._context.refresh()  # which is slow the first time, and need not wait for the turn
        stack.enter_context(FileLock(lock, timeout=_PATIENCE_SECONDS))
        if not path.exists():
            stack.callback(note.unlink, missing_ok=True)
            note.write_text(self._what, "utf-8")

    def _load(self, signature: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        content = self._path(signature).read_bytes()
        checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            raise OSError("The file is damaged.")
        if self.has_met_user_code:  # which may link to any part of numba
            self._context.refresh()
        else:  # numba's allocator is enough, and the rest would take longer than its import
            rtsys.initialize(self._context)
        return CompileResult._rebuild(self._context, *pickle.loads(payload))

    def _save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        payload, path = dumps(compiled._reduce()), self._path(signature)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}")  # tempfile would ignore the umask
        try:
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
