"""The wheel stands alone: it works away from the checkout, from a folder that it cannot write."""

import stat
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from driving import ON_RAY, environment, succeed, write_sweep

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_packaged_and_own_sweeps_and_writes_nothing_into_itself(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site, work = tmp_path / "site", tmp_path / "work"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    work.mkdir()
    files = sorted(site.rglob("*"))
    assert (site / "adamphase/data/section_5.yaml") in files
    for path in files:
        path.chmod(path.stat().st_mode & ~stat.S_IWUSR)
    options = {"cwd": work, "env": environment(PYTHONPATH=site, PYTHONDONTWRITEBYTECODE=1)}

    write_sweep(work / "config.yaml", "drift", {"optimizer": ["adam", "keras_adam"]})
    assert "2 computed" in succeed("run", "config.yaml", ON_RAY, **options).stdout
    succeed("run", "quick", "engine=inline", "grid.C.num=5", **options)

    assert (work / "runs/quick/report/index.html").exists()
    assert "function boundaryPath" in (work / "runs/quick/report/explorer.html").read_text()
    assert "commit" not in next(work.glob("runs/quick/history/*")).read_text()  # not the checkout
    assert sorted(site.rglob("*")) == files
