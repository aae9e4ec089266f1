"""Starting a private Ray or joining a cluster, and leaving the process as it was."""

import ipaddress
import logging
import os
import random
import signal
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from adamphase.environment import restoring
from adamphase.errors import AdamphaseError

log = logging.getLogger("adamphase")

LOCAL = "local"
"""Ray's own word for the address of a new instance."""
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
_LONGEST_TEMP_ROOT = 20
"""Ray puts sockets some 85 characters below it, and a socket's path holds 107."""


def import_ray() -> Any:
    # In a notebook, Ray and its tqdm would ask for widgets that a run does not use.
    logging.getLogger("ray.widgets.util").setLevel(logging.WARNING)
    with _keeping_process_state(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        import ray
    return ray


def is_ray_asked_for(address: str | None) -> bool:
    """Whether `engine.address`, RAY_ADDRESS or the program's own connection names a Ray."""
    return bool(address or os.environ.get("RAY_ADDRESS") or _is_connected())


def _is_connected() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def cluster_address(given: str | None) -> str | None:
    """The cluster to use, from `engine.address` or RAY_ADDRESS. None stands for a private Ray."""
    if _is_connected():
        if given not in (None, "auto"):
            log.warning("This program is connected to Ray already, so engine.address is ignored.")
        return "auto"
    if not given and (given := os.environ.get("RAY_ADDRESS")) and given != LOCAL:
        if given.startswith(("http://", "https://")):
            log.warning("RAY_ADDRESS is ignored: it names a Jobs API, which a run cannot join.")
            return None
        log.warning("Joining %s, as RAY_ADDRESS says. engine.address=local would not.", given)
    return None if not given or given == LOCAL else given


@contextmanager
def ray_session(address: str | None, workers: int | None) -> Iterator[None]:
    """A connection to Ray. A program that has its own already goes on using that."""
    from adamphase.sweeps.engines.private_ray import (
        local_workers,
        loopback_only,
        private_ray,
        switched_off,
    )

    ray = import_ray()
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(_keeping_process_state())
        # With this hook on, running under `uv run` would upload the current folder.
        stack.enter_context(switched_off(*["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] * 2))
        options: dict[str, Any] = {"address": address or LOCAL}
        if address is None:
            stack.enter_context(private_ray())
            options["_temp_dir"] = stack.enter_context(_short_temp_folder())
            options |= {"num_cpus": local_workers(workers), "num_gpus": 0}
            options["include_dashboard"] = False
        elif address != "auto" and _is_on_loopback(address):
            stack.enter_context(loopback_only())
        stack.callback(ray.shutdown)
        # Restored at once as well, so that SIGTERM reaches the caller's handler during the run.
        with _keeping_process_state():
            _init(options)
        yield


def _init(options: dict[str, Any]) -> None:
    try:
        import_ray().init(**options, **_QUIET)
    except Exception as error:  # Ray raises many types, some of them plain Exception
        reason = " ".join(str(error).split())
        if options["address"] == LOCAL:
            raise AdamphaseError(f"Cannot start Ray: {reason:.300} Try engine=inline.") from error
        raise _cannot_join(options["address"], f"{reason:.300}") from error


def _is_on_loopback(address: str) -> bool:
    """Raises if nothing listens there. Ray itself would keep trying for minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
            return ipaddress.ip_address(connection.getpeername()[0]).is_loopback
    except (OSError, ValueError, OverflowError) as error:
        raise _cannot_join(address, str(error) if host else "it is not host:port") from None


def _cannot_join(address: str, reason: str) -> AdamphaseError:
    return AdamphaseError(
        f"Cannot join the Ray cluster at {address}: {reason.rstrip('.')}. Run the command on one "
        "of its nodes, with engine.address=auto or its host:port, and its RAY_AUTH_TOKEN set."
    )


def _short_temp_folder() -> tempfile.TemporaryDirectory[str]:
    root = tempfile.gettempdir()
    return tempfile.TemporaryDirectory(
        prefix="ap",
        dir=root if len(root) <= _LONGEST_TEMP_ROOT else "/tmp",
        ignore_cleanup_errors=True,
    )


@contextmanager
def _keeping_process_state() -> Iterator[None]:
    """Ray draws from the global random generator, and takes over SIGTERM and two hooks."""
    state, handler, hook = random.getstate(), signal.getsignal(signal.SIGTERM), sys.excepthook
    try:
        with restoring("PYTHONBREAKPOINT", "RAY_CLIENT_MODE"):
            yield
    finally:
        random.setstate(state)
        sys.excepthook = hook
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)
