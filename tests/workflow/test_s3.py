"""Every command against a real S3 server on loopback."""

import os
import signal
import subprocess
import sys
import time
from urllib.parse import quote

import pyarrow.parquet as pq
import pytest
from matplotlib.figure import Figure
from pyarrow import fs

import adamphase
from adamphase.cli.main import main
from adamphase.store import lease
from adamphase.store.store import PROGRESS, Store
from adamphase.sweeps.engines import remote
from driving import (
    TESTS,
    command,
    environment,
    python,
    run_inline,
    started,
    succeed,
    table_bytes,
    wait_until,
)
from servers import free_port, ray_cluster, s3_proxy, s3_server

pytestmark = pytest.mark.usefixtures("server")


@pytest.fixture(scope="module")
def server():
    with s3_server() as process:
        yield process


@pytest.fixture
def out(tmp_path):
    return f"s3://sweeps/{tmp_path.name}"


@pytest.mark.slow
def test_a_run_in_a_bucket_is_plotted(out):
    adamphase.run({"task": "drift", "grid": {"C": [10, 100]}, "report": "none"}, out=out)
    ax = adamphase.plot(out, ax=Figure().add_subplot())
    assert ax.lines[0].get_ydata().tolist() == adamphase.drift(C=[10, 100]).tolist()


@pytest.mark.slow
def test_every_command_works_and_the_tables_equal_local_ones(probe, out):
    assert "new" in succeed("plan", probe.file, f"out={out}").stdout
    assert f"{out}/report/index.html" in succeed("run", probe.file, f"out={out}").stdout
    assert "complete" in succeed("status", out).stdout
    assert "intact" in succeed("verify", out).stdout
    succeed("report", out)
    succeed("rerun", out, f"out={probe.out}", "engine=inline")
    location = Store.open(out).location
    assert location.read("tables/probe.parquet") == table_bytes(probe.out)["probe.parquet"]
    assert not any(b"test-secret" in location.read(name) for name in location.files("history"))

    victim = next(iter(Store.open(out).shard_sizes()))
    location.write(victim, b"damaged")
    assert adamphase.verify(out).damaged_shards == [victim]
    assert run_inline(probe.file, out).computed == 1
    assert probe.is_complete(out)


@pytest.mark.slow
def test_a_worker_killed_after_its_write_leaves_each_row_once(probe, out, tmp_path):
    (tmp_path / "dying.py").write_text(
        f"""
import os, signal
from pathlib import Path
from adamphase.store.bucket import Bucket

marker, write = Path({str(tmp_path / "died")!r}), Bucket.write

def write_then_die(self, name, content):
    write(self, name, content)
    if name.startswith("shards/") and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)

Bucket.write = write_then_die
"""
        + (TESTS / "probe_tasks.py").read_text()
    )
    succeed("run", probe.file, f"out={out}", "task=dying:Probe", f"module_folder={tmp_path}")
    assert (tmp_path / "died").exists()
    assert len(probe.take_computed()) > len(probe.cells)
    table = pq.read_table(
        out.removeprefix("s3://") + "/tables",
        filesystem=fs.S3FileSystem(
            region="us-east-1", endpoint_override=os.environ["AWS_ENDPOINT_URL"]
        ),
    )
    assert table["a"].to_pylist() == probe.cells


@pytest.mark.slow
def test_a_run_waits_for_a_store_that_is_away(probe, out, server):
    probe.order("block", 10)
    with started("run", probe.file, f"out={out}", "engine=inline") as driver:
        probe.blocked_worker(10)
        server.send_signal(signal.SIGSTOP)
        try:
            probe.lift("block", 10)
            wait_until(lambda: "does not answer" in driver.stderr.readline())
        finally:
            server.send_signal(signal.SIGCONT)
        assert driver.finish().returncode == 0
    assert probe.is_complete(out)


@pytest.mark.slow
def test_a_second_run_is_refused_but_a_killed_one_blocks_nobody(probe, out):
    probe.order("block", 10)
    with started("run", probe.file, f"out={out}", "engine=inline") as driver:
        probe.blocked_worker(10)
        with pytest.raises(adamphase.AdamphaseError, match="Another run"):
            run_inline(probe.file, out, "grid.tolerance=1")
        driver.kill()
    probe.lift("block", 10)
    assert run_inline(probe.file, out).computed == 10


@pytest.mark.slow
def test_the_heartbeat_of_a_dead_host_expires(probe, out, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(lease, "SILENCE_SECONDS", 0.25)
    store = Store(out)
    store.create()
    store.location.write_json(
        PROGRESS, {"id": "x", "host": "elsewhere", "running": True, "time": time.time()}
    )
    assert run_inline(probe.file, out).computed == 20


def test_of_two_runs_that_claim_a_bucket_at_once_the_first_gives_way(out):
    first, second = lease.Lease(Store(out)), lease.Lease(Store(out))
    first.beat(is_first=True)
    second.beat(is_first=True)
    for each in (first, second, first, second):
        each.beat()
    second.check()
    with pytest.raises(adamphase.AdamphaseError, match="Another run"):
        first.check()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("s3://absent/a", "no bucket"),
        ("s3://key:hunter2@sweeps/a", "credentials"),
        ("s3://key%3Ahunter2%40sweeps/a", "credentials"),
        ("s3://sweeps/a?endpoint_override=http://key%3Ahunter2%40{server}", "credentials"),
        ("s3://sweeps/a?endpoint_override=http://key%253Ahunter2%2540{server}", "credentials"),
        ("s3://sweeps/a?secret_key=hunter2", "credentials"),
        ("s3://sweeps/a?hunter2", "credentials"),
        ("s3://sweeps/a#hunter2", "credentials"),
        ("s3:/key:hunter2@sweeps/a", "as text"),
    ],
)
def test_an_unusable_address_is_refused(probe, capsys, address, cause):
    address = address.format(server=os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"))
    assert main(["run", str(probe.file), f"out={address}", "engine=inline"]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert "hunter2" not in printed.out + printed.err


def test_an_address_without_its_key_is_not_shown(probe, capsys):
    assert main(["run", str(probe.file), "s3://key:hunter2@sweeps/a"]) == 2
    errors = capsys.readouterr().err
    assert "out=s3://" in errors
    assert "hunter2" not in errors


@pytest.mark.slow
def test_an_address_may_name_its_server_and_region(probe, out, monkeypatch):
    server = quote(os.environ["AWS_ENDPOINT_URL"], safe="")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    address = f"{out}/?endpoint_override={server}&Region=us-east-1"
    assert run_inline(probe.file, address).computed == 20


def test_opening_a_bucket_asks_no_metadata_service_and_leaves_the_environment(out, tmp_path):
    asked = []
    with s3_proxy(lambda _, path: asked.append(path) or 404) as service:
        env = environment(AWS_EC2_METADATA_SERVICE_ENDPOINT=service, HOME=tmp_path)
        for name in ("AWS_EC2_METADATA_DISABLED", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            del env[name]
        script = f"""
import os
from adamphase.store.store import locate
before = dict(os.environ)
locate({out!r}).write("large", bytes(6_000_000))
assert os.environ == before
"""
        python(script, env=env)
    assert asked == []


@pytest.mark.slow
def test_workers_write_to_the_drivers_store_whatever_their_environment_names(probe, out):
    mine = os.environ["AWS_ENDPOINT_URL"]
    with ray_cluster(nodes=0) as cluster, s3_server():
        cluster.add_node()
        words = ("run", probe.file, f"out={out}", f"engine.address={cluster.address}")
        succeed(*words, env=environment(AWS_ENDPOINT_URL=mine))
        assert Store(out).shard_sizes() == {}
    assert probe.take_computed() == probe.cells
    assert probe.is_complete(out)


def test_a_worker_that_sees_another_store_at_the_address_leaves_the_writing_to_the_driver(out):
    store = Store(out)
    with lease.hold(store) as held:
        assert remote._bucket(remote.Destination(store.location.place, held.id))
        assert not remote._bucket(remote.Destination(store.location.place, "another run"))


UPLOAD = """
import signal, sys
from pathlib import Path
from adamphase.store.store import locate
signal.signal(signal.SIGINT, signal.default_int_handler)
location = locate(sys.argv[1])
location.patience = 0.0
location.put(Path(sys.argv[2]), "table")
"""


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["interrupt", "refusal to begin", "refusal of a part"])
def test_a_disturbed_upload_leaves_the_old_object_or_the_whole_new_one(out, tmp_path, fault):
    location, new = Store(out).location, bytes(range(256)) * 120_000
    location.write("table", b"old")
    (tmp_path / "table").write_bytes(new)

    def intercept(method, path):
        if path.partition("?")[2].startswith("uploads") and fault == "interrupt":
            process.send_signal(signal.SIGINT)
        elif path.partition("?")[2].startswith("uploads") and fault == "refusal to begin":
            return 500
        return 500 if "partNumber=2" in path and fault == "refusal of a part" else None

    with s3_proxy(intercept) as proxy:
        arguments = [sys.executable, "-c", UPLOAD, out, tmp_path / "table"]
        env = environment(AWS_ENDPOINT_URL=proxy)
        with subprocess.Popen(arguments, env=env, stderr=subprocess.PIPE, text=True) as process:
            errors = process.communicate()[1]
    assert ("KeyboardInterrupt" if fault == "interrupt" else "StorageError") in errors
    assert len(location.read("table")) == len(new if fault == "interrupt" else b"old")


@pytest.mark.slow
def test_a_dead_endpoint_is_refused(probe, out):
    env = environment(AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}")
    done = command("run", probe.file, f"out={out}", env=env)
    assert done.returncode == 2
    assert "AWS_ENDPOINT_URL" in done.stderr
