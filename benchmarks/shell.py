"""Timing the `adamphase` command from outside."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int
    """Resident memory of the command's own process: for a sweep, the driver."""
    stdout: str


def adamphase(*words, env=None):
    return python("-m", "adamphase", *words, env=env)


def python(*words, env=None):
    arguments = [sys.executable, *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(arguments, env=env, **pipes) as process:
        while True:
            peak = max(peak, _high_water_mark(process.pid))
            try:
                stdout, stderr = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                continue
    if process.returncode:
        raise RuntimeError(f"python {' '.join(arguments[1:]):.300}: {stdout}{stderr}")
    return Finished(time.perf_counter() - start, peak, stdout)


def sweep_file(folder, task, grid):
    path = Path(folder) / f"{task}.yaml"
    path.write_text(json.dumps({"task": task, "grid": grid}))
    return path


def _high_water_mark(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)
