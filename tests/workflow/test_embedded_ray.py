"""The Ray that a run starts is private: loopback only, behind a token, and calling nobody."""

import ipaddress
import re
import shutil
import subprocess
import sys

import psutil
import pytest

from driving import PATIENCE, environment, python, started

pytestmark = pytest.mark.slow


def is_loopback(host):
    address = ipaddress.ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_it_listens_on_loopback_and_needs_its_token(probe, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    probe.order("block", 5)
    env = environment(HOME=home, RAY_AUTH_MODE="disabled", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1)
    with started("run", probe.file, env=env) as driver:
        worker = probe.blocked_worker(5)
        processes = [psutil.Process(driver.pid), *driver.descendants()]
        sockets = [s for process in processes for s in process.net_connections("inet")]
        assert sum(s.status == psutil.CONN_LISTEN for s in sockets) >= 4
        assert all(is_loopback(end.ip) for s in sockets for end in (s.laddr, s.raddr) if end)
        commands = [" ".join(process.cmdline()) for process in processes]
        assert not any("dashboard.py" in command for command in commands)

        address = re.search(r"--gcs-address=(\S+)", " ".join(commands))[1]
        token = worker.parent().environ()["RAY_AUTH_TOKEN"]
        assert token not in " ".join(commands)
        join = f"import ray; ray.init(address={address!r})"
        local = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0, "RAY_AUTH_MODE": "token", "HOME": home}
        python(join, env=environment(**local, RAY_AUTH_TOKEN=token))
        for wrong in ({"RAY_AUTH_TOKEN": "0" * 64}, {"RAY_AUTH_MODE": "disabled"}):
            refused = python(join, check=False, env=environment(**local | wrong))
            assert "AuthenticationError" in refused.stderr

        probe.lift("block", 5)
        assert driver.finish().returncode == 0
    assert not (home / ".ray").exists()


def test_no_process_addresses_anything_but_loopback(probe, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    trace = tmp_path / "trace"
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    tracer = ["strace", "--seccomp-bpf", "-f", "-qq", "-e", calls, "-o", trace]
    run = [sys.executable, "-m", "adamphase", "run", probe.file]
    subprocess.run([*tracer, *run], check=True, capture_output=True, timeout=PATIENCE)
    hosts = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert hosts
    assert [host for host in hosts if not is_loopback(host)] == []


@pytest.mark.parametrize("imports", ["ray, adamphase", "adamphase"])
def test_a_program_runs_twice_and_is_left_as_it_was(probe, imports):
    python(
        f"""
import os, random, signal, sys, matplotlib, {imports}
def state():
    hooks = signal.getsignal(signal.SIGTERM), sys.excepthook
    return random.getstate(), hooks, dict(os.environ), dict(matplotlib.rcParams)
before = state()
for tolerance in (1, 0):
    assert adamphase.run({str(probe.file)!r}, [f"grid.tolerance={{tolerance}}"]).computed == 20
assert state() == before, os.environ.items() ^ before[2].items()
assert not sys.modules["ray"].is_initialized()
"""
    )


@pytest.mark.parametrize(
    "change",
    [
        "del Node.start_api_server",
        "Node.start_head_processes = lambda self: self.start_dashboard()",
        "del ray._private.ray_constants.ENABLE_RAY_CLUSTER",
        "del ray._raylet.AuthenticationTokenLoader",
    ],
)
def test_a_ray_without_the_hooks_that_make_it_private_is_not_started(probe, change):
    script = f"""
import sys, ray
from ray._private.node import Node
from adamphase.cli.main import main
{change}
ray.init = lambda **_: sys.exit("started")
sys.exit(main(["run", {str(probe.file)!r}]))
"""
    done = python(script, check=False)
    assert done.returncode == 2, done.stderr
    assert "Cannot start a private Ray" in done.stderr
    assert "engine.address" in done.stderr
