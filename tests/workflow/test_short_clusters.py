"""Clusters that are short of cores or of memory."""

import json

import pytest

import adamphase
from driving import python, started, succeed, wait_until
from servers import add_full_node, kill_node, ray_cluster, raylet

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def head():
    with ray_cluster(nodes=0) as cluster:
        yield cluster


@pytest.fixture
def cluster(head):
    yield head
    for node in list(head.worker_nodes):
        kill_node(head, node)


def cores_asked_for(cluster):
    """As either version of Ray's autoscaler would read them."""
    from ray.autoscaler.v2.sdk import get_cluster_resource_state

    client = cluster.head_node.get_gcs_client()
    first = json.loads(client.internal_kv_get(b"autoscaler_resource_request", None) or "[]")
    constraints = get_cluster_resource_state(client).cluster_resource_constraints
    return len(first) + sum(each.count for c in constraints for each in c.resource_requests)


def test_an_empty_cluster_is_asked_for_as_many_cores_as_the_work_can_use(cluster, probe):
    words = ("run", probe.file, f"engine.address={cluster.address}", "engine.workers=512")
    with started(*words, "grid.a=range(2000)") as driver:
        assert "waiting for workers" in wait_until(lambda: progress_line(driver))
        wait_until(lambda: cores_asked_for(cluster) == 512)
        driver.terminate()
        assert driver.finish().returncode == 143
    assert cores_asked_for(cluster) == 0

    with started(*words) as driver:
        wait_until(lambda: cores_asked_for(cluster) == len(probe.cells))
        cluster.add_node()
        assert driver.finish().returncode == 0
    assert cores_asked_for(cluster) == 0
    assert probe.is_complete()


def progress_line(driver):
    return line if "%" in (line := driver.stderr.readline()) else None


def test_a_node_that_is_short_of_memory_is_named_and_costs_no_cell(cluster, probe):
    healthy, full = cluster.add_node(), add_full_node(cluster)
    done = succeed(
        "run", probe.file, f"engine.address={cluster.address}", "grid.a=range(12)", "grid.pause=1"
    )
    assert f"({full.node_id[:8]}) ran out of memory, at " in done.stderr
    assert adamphase.load(probe.out)["value"].tolist() == list(range(12))
    assert {int(host) for *_, host in probe.log()} == {raylet(healthy).pid}


def test_a_run_waits_while_every_node_is_short_and_then_stops_with_no_cell_failed(cluster, probe):
    add_full_node(cluster)
    script = f"""
import sys
from adamphase.cli.main import main
from adamphase.sweeps.engines import nodes
nodes.PATIENCE_SECONDS = 8
sys.exit(main(["run", {str(probe.file)!r}, "engine.address={cluster.address}", "grid.pause=1"]))
"""
    done = python(script, check=False)
    assert done.returncode == 2, done.stderr
    assert "No node has room to work" in done.stderr
    assert adamphase.status(probe.out).failures == []
