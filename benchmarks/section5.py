"""All of the paper's Section 5: `adamphase run paper` against the paper's script."""

import resource
import subprocess
import sys
import tempfile

from harness import Ratio, Skipped
from shell import adamphase


def ratios(script):
    if script is None:
        yield Skipped("Section 5 against the paper's script")
        return
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, script], cwd=folder, check=True, capture_output=True)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        # The first of these fills the kernel cache.
        runs = [
            adamphase("run", "paper", f"out={folder}/{n}", "engine.workers=2") for n in range(4)
        ]
    seconds = sorted(run.seconds for run in runs[1:])[1]
    work = "Section 5, whole command on 2 cores"
    yield Ratio(work, "script, CPU time", usage.ru_utime + usage.ru_stime, seconds, 20)
