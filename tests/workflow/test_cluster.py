"""Joining a cluster whose nodes come and go."""

import shutil

import pytest

import adamphase
from adamphase.resources import PACKAGE, packaged
from driving import TESTS, command, environment, python, started, succeed, wait_until, write_sweep
from servers import free_port, kill_node, ray_cluster, raylet

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(nodes=2) as cluster:
        yield cluster


def test_workers_get_the_drivers_code_in_place_of_their_own(cluster, tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "code/adamphase")
    shutil.copytree(packaged("conf"), copy / "conf", dirs_exist_ok=True)
    (copy / "version.py").write_text('__version__ = "42"\n')
    (tmp_path / "mine.py").write_text(
        (TESTS / "probe_tasks.py").read_text()
        + "\nclass Version(Probe):\n"
        + "    def compute(self, cells, parts):\n"
        + "        import adamphase\n"
        + "        return {'value': cells['a'] + float(adamphase.__version__)}\n"
    )
    sweep = write_sweep(tmp_path / "s.yaml", "mine:Version", {"a": [0, 1]})
    overrides = [f"out={tmp_path}/out", f"engine.address={cluster.address}"]
    succeed("run", sweep, *overrides, env=environment(PYTHONPATH=copy.parent))
    assert adamphase.load(tmp_path / "out")["value"].tolist() == [42, 43]


def test_a_worker_without_a_dependency_is_a_refusal_not_a_failed_cell(cluster, tmp_path):
    (tmp_path / "needy.py").write_text(
        (TESTS / "probe_tasks.py").read_text()
        + "\nclass Needy(Probe):\n"
        + "    def compute(self, cells, parts):\n"
        + "        import not_installed_here\n"
    )
    sweep = write_sweep(tmp_path / "s.yaml", "needy:Needy", {"a": [0, 1]})
    done = command("run", sweep, f"out={tmp_path}/out", f"engine.address={cluster.address}")
    assert done.returncode == 2
    assert "No module named 'not_installed_here'" in done.stderr
    assert "on every node" in done.stderr


def test_a_program_with_its_own_connection_sends_its_modules(cluster, tmp_path):
    """The workers start elsewhere, and find other code at the driver's path."""
    (tmp_path / "own.py").write_text((TESTS / "probe_tasks.py").read_text())
    sweep = write_sweep(tmp_path / "s.yaml", "own:Probe", {"a": [0, 1]})
    python(
        f"""
import ray, adamphase
from dataclasses import replace
from adamphase.sweeps.engines.ray_engine import RayEngine

def as_on_another_disk(self, product, order=RayEngine._order):
    made = order(self, product)
    moved = tuple(replace(each, folder={str(tmp_path / "stale")!r}) for each in made.user_modules)
    return replace(made, user_modules=moved)

RayEngine._order = as_on_another_disk
ray.init(address={cluster.address!r})
import pathlib
for tolerance in (0, 1):
    adamphase.run({str(sweep)!r}, ["out={tmp_path}/out", f"grid.tolerance={{tolerance}}"])
    pathlib.Path({str(tmp_path / "stale")!r}).mkdir(exist_ok=True)
    pathlib.Path({str(tmp_path / "stale/own.py")!r}).write_text("Probe = None")
assert ray.is_initialized()
"""
    )
    assert adamphase.load(tmp_path / "out")["value"].tolist() == [1, 2]


ELSEWHERE = """
import adamphase
from dataclasses import replace
from pathlib import Path
from adamphase.sweeps.engines.ray_engine import RayEngine

def as_on_another_disk(self, product, order=RayEngine._order):
    made, there = order(self, product), Path({there!r})
    moved = tuple(replace(each, folder=str(there)) for each in made.user_modules)
    return replace(made, user_modules=moved, working_folder=there)

RayEngine._order = as_on_another_disk
adamphase.run("code/s.yaml", ["out=out", "engine.address={address}"])
"""


@pytest.mark.parametrize(
    ("file", "spelt", "on_node", "runs"),
    [
        (".k", "'.k'", "the same folder", True),
        ("k", "'k'", "nothing", True),
        ("code/data/k", "Path(__file__).parent / 'data/k'", "nothing", True),
        ("code/k", "Path(__file__).parent / 'k'", "an older copy", True),
        (".k", "'.k'", "nothing", False),
        ("../k", "'../k'", "nothing", False),
    ],
)
def test_workers_get_the_data_that_a_module_read(cluster, tmp_path, file, spelt, on_node, runs):
    here, there = tmp_path / "driver/project", tmp_path / "node/project"
    (here / "code/data").mkdir(parents=True)
    (here / file).write_text("7")
    (here / "code/reader.py").write_text(
        (TESTS / "probe_tasks.py").read_text()
        + f"\nK = float(open({spelt}).read())\n"
        + "class Reader(Probe):\n"
        + "    def compute(self, cells, parts):\n"
        + "        return {'value': cells['a'] + K}\n"
    )
    write_sweep(here / "code/s.yaml", "reader:Reader", {"a": 0})
    if on_node == "an older copy":
        shutil.copytree(here / "code", there)
        (there / "k").write_text("5")
    there = here if on_node == "the same folder" else there
    done = python(ELSEWHERE.format(there=str(there), address=cluster.address), runs, cwd=here)
    if runs:
        assert adamphase.load(here / "out")["value"].item() == 7
    else:
        assert f"'{file}'. The file is missing on that node" in done.stderr
        assert "Install" not in done.stderr


@pytest.mark.parametrize(
    ("task", "grid", "result"), [("drift", {"eps": 1}, "drift"), ("boundary", {}, "eps_star")]
)
def test_workers_get_the_module_of_a_rule_with_an_exact_drift(
    cluster, tmp_path, task, grid, result
):
    (tmp_path / "code").mkdir()
    (tmp_path / f"code/for_{task}.py").write_text(
        "from adamphase.optimizers.presets import preset\nrule = preset('adam').rule()\n"
    )
    cell = {"optimizer": [f"for_{task}:rule", "adam"], "beta1": 0.9, "beta2": 0.99, "C": 1e3}
    write_sweep(tmp_path / "code/s.yaml", task, cell | grid)
    python(ELSEWHERE.format(there=str(tmp_path / "node"), address=cluster.address), cwd=tmp_path)
    packaged_rule, own = adamphase.load(tmp_path / "out")[result]
    assert own == packaged_rule > -1


def test_joining_needs_none_of_the_hooks_of_a_private_ray(cluster, probe):
    python(
        f"""
import ray, adamphase
from ray._private.node import Node
del Node.start_api_server, ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV
ray._private.worker._maybe_modify_runtime_env = lambda runtime_env, *_, **__: runtime_env
adamphase.run({str(probe.file)!r}, ["engine.address={cluster.address}"])
"""
    )
    assert probe.is_complete()


def test_ray_address_is_joined_unless_the_run_says_local(cluster, probe):
    env = environment(RAY_ADDRESS=cluster.address)
    nodes = {str(raylet(node).pid) for node in cluster.worker_nodes}
    assert "RAY_ADDRESS" in succeed("run", probe.file, env=env).stderr
    assert {host for *_, host in probe.log()} <= nodes
    assert probe.take_computed() == probe.cells
    succeed("run", probe.file, "grid.a=20", "engine.address=local", env=env)
    assert [host in nodes for *_, host in probe.log()] == [False]


def test_a_ray_address_that_names_a_jobs_api_is_named_as_ignored(probe):
    env = environment(RAY_ADDRESS=f"http://127.0.0.1:{free_port()}")
    assert "RAY_ADDRESS is ignored" in succeed("plan", probe.file, env=env).stderr


def test_plan_counts_the_clusters_cores(cluster, probe):
    done = succeed("plan", probe.file, f"engine.address={cluster.address}")
    assert "on 2 workers" in done.stdout


@pytest.mark.parametrize("address", ["nonsense", "127.0.0.1:{port}"])
def test_an_address_without_a_cluster_is_refused(probe, address):
    done = command("run", probe.file, f"engine.address={address.format(port=free_port())}")
    assert done.returncode == 2
    assert "Cannot join the Ray cluster" in done.stderr


def test_a_run_survives_a_node_that_leaves_and_uses_one_that_joins(cluster, probe):
    for a in (4, 5):
        probe.order("block", a)
    with started("run", probe.file, f"engine.address={cluster.address}") as driver:
        hosts = [probe.blocked_worker(a).ppid() for a in (4, 5)]
        nodes = {raylet(node).pid: node for node in cluster.worker_nodes}
        assert sorted(hosts) == sorted(nodes)
        kill_node(cluster, nodes[hosts[0]])
        probe.lift("block", 4)
        newcomer = raylet(cluster.add_node()).pid
        wait_until(lambda: any(int(host) == newcomer for *_, host in probe.log()))
        probe.lift("block", 5)
        assert driver.finish().returncode == 0
    assert probe.is_complete()
