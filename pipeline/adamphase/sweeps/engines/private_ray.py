"""A Ray of the run's own: on loopback, behind a fresh token, and calling nobody.

By default Ray listens on every interface, and its dashboard process queries three cloud metadata
addresses even with usage statistics off. Preventing that takes private parts of Ray, which a later
version may lack. Then no Ray starts. Joining a cluster needs none of them.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pkgutil import resolve_name
from typing import Any
from unittest import mock

from adamphase.environment import variables
from adamphase.errors import AdamphaseError

_NODE = "ray._private.node:Node"
_CONSTANTS = "ray._private.ray_constants"


@contextmanager
def private_ray() -> Iterator[None]:
    """Within this, a Ray that starts is private."""
    node, loader = _part(_NODE), _part("ray._raylet:AuthenticationTokenLoader.instance")
    read_settings = _part("ray._raylet:Config.initialize")
    _part("ray._raylet:AuthenticationTokenLoader.reset_cache")
    _part(f"{_CONSTANTS}:ENABLE_RAY_CLUSTER")
    _part(f"{_NODE}.start_api_server")
    if "start_api_server" not in _part(f"{_NODE}.start_head_processes.__code__.co_names"):
        raise _lacking("Node.start_api_server")

    def reload_token() -> None:
        read_settings("")
        loader().reset_cache()

    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with ExitStack() as stack:
        stack.callback(reload_token)
        stack.enter_context(variables(**token, RAY_USAGE_STATS_ENABLED="0"))
        stack.enter_context(loopback_only())
        # Besides the dashboard, the autoscaler and the log forwarder have no use here.
        for step in ("start_api_server", "start_monitor", "start_log_monitor"):
            stack.enter_context(mock.patch.object(node, step, create=True))
        reload_token()
        yield


def usable_cores(wanted: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, (wanted, cores)), default=1)


def local_workers(wanted: int | None) -> int:
    """The workers of a private Ray: at most the cores that this process may use."""
    cores = usable_cores(wanted)
    with suppress(ImportError, AttributeError, TypeError):  # Ray knows a container's quota
        cores = min(cores, max(1, int(resolve_name("ray._private.utils:get_num_cpus")())))
    return cores


def loopback_only() -> Any:
    return switched_off("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "ENABLE_RAY_CLUSTER")


@contextmanager
def switched_off(variable: str, constant: str) -> Iterator[None]:
    """Ray reads the variable into the constant on import, which may have happened already."""
    with ExitStack() as stack:
        stack.enter_context(variables(**{variable: "0"}))
        with suppress(ImportError, AttributeError):
            stack.enter_context(mock.patch(f"{_CONSTANTS}.{constant}", False))
        yield


def _part(name: str) -> Any:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError):
        raise _lacking(name.partition(":")[2]) from None


def _lacking(part: str) -> AdamphaseError:
    import ray

    return AdamphaseError(
        f"Cannot start a private Ray {ray.__version__}: it lacks {part}, which keeps it off the "
        "network and off cloud metadata addresses. Use engine=inline, join a cluster with "
        "engine.address, or install Ray 2.61."
    )
