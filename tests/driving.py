"""Driving adamphase as a user does: sweep files, and the command in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

import adamphase

TESTS = Path(__file__).parent
PATIENCE = 240
"""Seconds. It only keeps a broken test from hanging."""
ON_RAY = "engine.address=local"
"""Without it, a short sweep of packaged code stays in the driver."""


def write_sweep(path, task, grid, **keys):
    path.write_text(yaml.safe_dump({"task": task, "grid": grid, **keys}, sort_keys=False))
    return path


def run_inline(sweep, out, *overrides):
    return adamphase.run(sweep, [f"out={out}", "engine=inline", *overrides], quiet=True)


def command(*words, **options):
    """Run `adamphase WORDS` to its end."""
    arguments = [sys.executable, "-m", "adamphase", *map(str, words)]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def python(script, check=True, **options):
    """Run a user's program to its end."""
    arguments = [sys.executable, "-c", script]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert done.returncode == 0 or not check, done.stderr
    return done


def succeed(*words, **options):
    done = command(*words, **options)
    assert done.returncode == 0, done.stderr
    return done


class Driver(subprocess.Popen):
    """A command that is running, and the processes that it has started."""

    def __init__(self, words, **options):
        arguments = [sys.executable, "-m", "adamphase", *map(str, words)]
        super().__init__(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )
        self._seen = set()

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            self._seen.update(psutil.Process(self.pid).children(recursive=True))
        return [process for process in self._seen if is_alive(process)]

    def kill(self):
        self.descendants()
        super().kill()
        self.wait()

    def finish(self):
        stdout, stderr = self.communicate(timeout=PATIENCE)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(self.args, self.returncode, stdout, stderr)


@contextmanager
def started(*words, **options):
    with Driver(words, **options) as driver:
        try:
            yield driver
        finally:
            driver.kill()
            for process in driver.descendants():  # Ray's agents outlive a killed driver by a minute
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def shard_files(out):
    return sorted(Path(out).glob("shards/*/*.parquet"))


def table_bytes(out):
    return {path.name: path.read_bytes() for path in Path(out).glob("tables/*.parquet")}


class ProbeSweep:
    """A sweep of the probe task over a = 0, 1, ..., with one shard for each cell."""

    def __init__(self, folder, cells=20, task="Probe"):
        self.control = folder / "control"
        self.control.mkdir()
        self.out = folder / "out"
        self.cells = list(range(cells))
        self.file = write_sweep(
            folder / "sweep.yaml",
            f"probe_tasks:{task}",
            {"a": self.cells, "pause": 0.01, "control": str(self.control)},
            module_folder=str(TESTS),
            engine={"shard_seconds": 0.001},
            out=str(self.out),
        )

    def order(self, what, a):
        (self.control / f"{what}-{a}").touch()

    def lift(self, what, a):
        (self.control / f"{what}-{a}").unlink()

    def blocked_worker(self, a):
        """Wait until cell `a` is held, and return the process that has it."""
        marker = self.control / f"blocked-{a}"
        pid = int(wait_until(lambda: marker.exists() and marker.read_text()))
        marker.unlink()
        return psutil.Process(pid)

    def log(self):
        path = self.control / "computed.log"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def take_computed(self):
        """The values of a that were computed since the last call."""
        values = sorted(int(a) for a, _, _ in self.log())
        (self.control / "computed.log").unlink(missing_ok=True)
        return values

    def is_complete(self, out=None):
        return adamphase.load(out or self.out)["value"].tolist() == self.cells


def environment(**changes):
    return {**os.environ, **{name: str(value) for name, value in changes.items()}}


def on_shared_disk(site, locks, host):
    """The environment of a host where flock fails with this errno, or excludes nobody ("local")."""
    site.mkdir(exist_ok=True)
    (site / "sitecustomize.py").write_text(
        """
import errno, fcntl, os, socket

def flock(file, operation, real=fcntl.flock):
    path = os.readlink(f"/proc/self/fd/{file if isinstance(file, int) else file.fileno()}")
    if not path.endswith((".run.lock", ".publish.lock")):
        real(file, operation)
    elif os.environ["LOCKS"] != "local":
        raise OSError(getattr(errno, os.environ["LOCKS"]), "no locks here")

fcntl.flock, socket.gethostname = flock, lambda: os.environ["HOST"]
"""
    )
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    return environment(PYTHONPATH=path, LOCKS=locks, HOST=host)
