"""Any schedule gives the same bits, and a larger run computes only its shortfall."""

import pyarrow.parquet as pq
import pytest
import yaml

import adamphase
from driving import ON_RAY, environment, run_inline, shard_files, succeed, table_bytes, write_sweep

STAGES = {
    "drift": {"task": "drift", "grid": {"beta2": [0.5, 0.999], "C": [50, 1e4], "eps": [0, 1, 300]}},
    "boundary": {"task": "boundary", "grid": {"beta1": [0, 0.9], "C": [1e2, 1e3, 1e7]}},
    "sample": {"task": "sample", "grid": {"C": [1e3, 1e4], "eps": [0, 10], "samples": 2.5e6}},
    "targeted": {"task": "sample", "grid": {"eps": [1, 1000], "samples": 2e7, "target": "sign"}},
    "trajectory": {
        "task": "trajectory",
        "grid": {"C": [20, 1e4], "lam": [1, 1e-6], "steps": 1e5, "seeds": 11},
    },
}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    (folder / "all.yaml").write_text(yaml.safe_dump({"stages": STAGES}))
    run_inline(folder / "all.yaml", folder / "out")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [["engine.workers=1"], ["engine.workers=2", "engine.shard_seconds=1e-6"]],
    ids=["one worker", "two workers and tiny shards"],
)
def test_ray_gives_the_bits_of_the_inline_engine(reference, tmp_path, overrides):
    succeed("run", reference / "all.yaml", f"out={tmp_path}", ON_RAY, *overrides)
    assert table_bytes(tmp_path) == table_bytes(reference / "out")


@pytest.mark.slow
def test_another_cpu_gives_the_same_bits(reference, tmp_path):
    env = environment(NUMBA_CPU_NAME="generic")
    succeed("run", reference / "all.yaml", f"out={tmp_path}", "engine=inline", env=env)
    assert table_bytes(tmp_path) == table_bytes(reference / "out")


@pytest.mark.slow
def test_a_rerun_repeats_the_tables_and_another_seed_changes_the_random_ones(reference, tmp_path):
    expected = table_bytes(reference / "out")
    adamphase.rerun(reference / "out", [f"out={tmp_path}", "engine=inline"], quiet=True)
    assert table_bytes(tmp_path) == expected
    adamphase.rerun(reference / "out", [f"out={tmp_path}", "engine=inline", "seed=1"], quiet=True)
    changed = {name for name, content in table_bytes(tmp_path).items() if content != expected[name]}
    assert changed == {"sample.parquet", "targeted.parquet", "trajectory.parquet"}


def stored_records(out):
    return sum(pq.read_metadata(path).num_rows for path in shard_files(out))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "grid", "extension"),
    [
        ("boundary", {"beta2": [0.9, 0.99], "C": {"log": [10, 1e5], "num": 5}}, "grid.C.num=9"),
        ("sample", {"eps": [0, 10], "samples": 2**21}, f"grid.samples={5 * 2**20}"),
        ("sampled_boundary", {"samples": 2**20}, f"grid.samples={2**21}"),
        ("trajectory", {"C": [20, 1e4], "steps": 1e4, "seeds": 3}, "grid.seeds=10"),
    ],
)
def test_an_extended_run_computes_the_shortfall_and_equals_a_fresh_one(
    tmp_path, task, grid, extension
):
    sweep = write_sweep(tmp_path / "s.yaml", task, grid)
    run_inline(sweep, tmp_path / "grown")
    small = table_bytes(tmp_path / "grown")
    run_inline(sweep, tmp_path / "grown", extension)
    run_inline(sweep, tmp_path / "fresh", extension)
    assert table_bytes(tmp_path / "grown") == table_bytes(tmp_path / "fresh") != small
    assert stored_records(tmp_path / "grown") == stored_records(tmp_path / "fresh")

    assert run_inline(sweep, tmp_path / "grown").computed == 0
    assert table_bytes(tmp_path / "grown") == small


def test_a_reordered_grid_computes_nothing_and_starts_no_ray(tmp_path, monkeypatch):
    run_inline(write_sweep(tmp_path / "a.yaml", "drift", {"C": [10, 1e4], "eps": [0, 1]}), tmp_path)
    before = table_bytes(tmp_path)
    monkeypatch.setattr("ray.init", lambda **_: pytest.fail("Ray was started"))
    sweep = write_sweep(tmp_path / "b.yaml", "drift", {"eps": [1, 0.0], "C": [10000, 10]})
    assert adamphase.run(sweep, [f"out={tmp_path}", ON_RAY]).computed == 0
    assert table_bytes(tmp_path) == before


@pytest.mark.slow
def test_small_windows_and_little_memory_change_no_value(reference, tmp_path, monkeypatch):
    monkeypatch.setattr("adamphase.sweeps.grid.WINDOW_CELLS", 2)
    monkeypatch.setattr("adamphase.sweeps.ledger.MEMORY_BYTES", 0)
    run_inline(reference / "all.yaml", tmp_path)
    for stage in STAGES:
        assert adamphase.load(tmp_path, stage).equals(adamphase.load(reference / "out", stage))


def test_plan_counts_what_a_run_would_reuse_and_stores_nothing(tmp_path):
    sweep = write_sweep(tmp_path / "s.yaml", "sample", {"eps": [0, 1], "samples": 2**20})
    out = tmp_path / "out"
    assert adamphase.plan(sweep, [f"out={out}"]).stages[0].finished == 0
    assert not out.exists()
    run_inline(sweep, out)
    (wider,) = adamphase.plan(sweep, [f"out={out}", "grid.eps=0,1,2"]).stages
    assert (wider.cells, wider.finished, wider.begun) == (3, 2, 0)
    (longer,) = adamphase.plan(sweep, [f"out={out}", f"grid.samples={2**21}"]).stages
    assert (longer.cells, longer.finished, longer.begun) == (2, 0, 2)
