"""Sending the driver's code to a cluster's workers, whatever they have installed.

Ray's own `py_modules` can be set only by whoever calls `ray.init`, and that may be the user.
"""

import io
import os
import secrets
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from adamphase.errors import InputError
from adamphase.resources import PACKAGE, packaged
from adamphase.user_code import data_files, with_neighbours
from adamphase.user_code.objects import held

MOST_BYTES = 500_000_000
MOST_DATA_BYTES = 20_000_000
"""Of one data file outside a package."""
WORKING_FOLDER = "working folder"
"""Where a shipment holds the data from the driver's working folder."""


class Shipment(NamedTuple):
    folder_name: str
    """Unguessable, as it is unpacked in each node's temporary folder."""
    archive: bytes


def pack(modules: Iterable[Path]) -> Shipment:
    """The package, laid out as installed, and users' modules with the data that they read."""
    modules = list(modules)
    roots = {part: part.name for path in modules for part in with_neighbours(path)}
    roots |= {PACKAGE: PACKAGE.name, packaged("conf"): f"{PACKAGE.name}/conf"}
    files = dict(pair for path in modules for pair in _data_of(path)) | {
        Path(name, path.relative_to(root)): path
        for root, name in roots.items()
        for path in (root, *root.rglob("*"))
        if path.is_file() and not _is_clutter(path.relative_to(root))
    }
    if sum(path.stat().st_size for path in files.values()) > MOST_BYTES:
        largest = max(files.values(), key=lambda path: path.stat().st_size)
        raise InputError(
            f"Your modules hold over {MOST_BYTES // 10**6} MB, too much to send to the workers. "
            f"Move large files such as {largest} out of them."
        )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, path in files.items():
            archive.writestr(name.as_posix(), path.read_bytes())
    return Shipment(f"adamphase-{secrets.token_hex(16)}", content.getvalue())


def _data_of(module: Path) -> Iterator[tuple[Path, Path]]:
    """The place in the shipment, and the path, of each small file that its import has read."""
    for root, place in ((module.parent, ""), (Path.cwd(), WORKING_FOLDER)):
        for file in filter(os.path.isfile, data_files[module]):
            # A link is sent only if its target would be.
            named, real = file.parent.resolve() / file.name, file.resolve()
            paths = [Path(os.path.relpath(each, root.resolve())) for each in (named, real)]
            if file.stat().st_size <= MOST_DATA_BYTES and not any(map(_is_clutter, paths)):
                yield place / paths[0], file


def _is_clutter(path: Path) -> bool:
    """Whether it is hidden, is bytecode, or leads out of its folder."""
    return any(part.startswith(".") or part == "__pycache__" for part in path.parts)


def pack_object(reference: str) -> bytes:
    """An object with the user's code that it needs, so that no worker has to import that."""
    cloudpickle: Any = import_module("ray.cloudpickle")
    found = held(reference)
    with ExitStack() as stack:
        for name in found.modules - cloudpickle.list_registry_pickle_by_value():
            if module := sys.modules.get(name):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(found))
        except Exception as error:  # each type raises its own
            raise InputError(
                f"{reference} cannot be sent to the workers: {error}. Keep open files, locks and "
                "the like out of what it reads, or use engine=inline."
            ) from error


def entry_point() -> Callable[..., Any]:
    """The Ray task. A local function travels by value, and this one needs no adamphase to start.

    Its arguments are plain bytes for the same reason.
    """

    def run_batch(folder_name: str, archive: list[Any], order: bytes, batch: bytes) -> Any:
        import io
        import sys
        import tempfile
        import zipfile
        from contextlib import suppress
        from pathlib import Path

        import ray

        folder = Path(tempfile.gettempdir(), folder_name)
        if archive and str(folder) not in sys.path:
            if not folder.exists():
                with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as unpacked:
                    zipfile.ZipFile(io.BytesIO(ray.get(archive[0]))).extractall(unpacked)
                    with suppress(OSError):  # another worker of this node was quicker
                        Path(unpacked).rename(folder)
            sys.path.insert(0, str(folder))
        from adamphase.sweeps.engines import remote

        return remote.run_batch(order, batch, str(folder) if archive else None)

    return run_batch
