import shutil
import subprocess
import sys

import pytest

from adamphase.resources import PACKAGE
from driving import environment, python

CALLER = """
from adamphase.jit import kernel
from adamphase.problems.callee import answer

@kernel("the answer")
def ask():
    return answer()
"""
SCRIPT = """
import logging; logging.basicConfig(level="INFO")
from adamphase.problems.caller import ask; print(ask())
"""


@pytest.mark.slow
def test_a_kernel_is_compiled_once_and_again_after_an_edit_to_another_file(tmp_path):
    problems = shutil.copytree(PACKAGE, tmp_path / "adamphase") / "problems"
    (problems / "caller.py").write_text(CALLER)

    def ask(value, cache=tmp_path / "cache"):
        callee = f"from adamphase.jit import jitable\n@jitable\ndef answer(): return {value}"
        (problems / "callee.py").write_text(callee)
        env = environment(PYTHONPATH=tmp_path, NUMBA_CACHE_DIR=cache, PYTHONDONTWRITEBYTECODE=1)
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True)
        return int(done.stdout), b"Compiling" in done.stderr

    assert ask(1) == (1, True)
    assert ask(1) == (1, False)
    assert ask(2) == (2, True)
    unwritable = problems / "caller.py" / "cache"
    assert ask(2, unwritable) == (2, True)


DOUBLING = """
import logging; logging.basicConfig(level="INFO")
import numpy as np
from adamphase.jit import borrowing, kernel

@borrowing
def first(values):
    return values[0]

print(kernel("doubling")(lambda values: 2 * first(values))(np.array([21])))
"""
LATER_NUMBA = """
import sys, numba
from numba.core import caching, compiler, cpu, dispatcher, serialize

def fail(*arguments):
    raise TypeError("changed")

def rewrite(kind, name, old, new):
    import inspect, textwrap
    source = textwrap.dedent(inspect.getsource(getattr(kind, name)))
    assert old in source
    source = source.replace('super()', f'super({kind.__name__}, self)')
    exec(source.replace(old, new), vars(sys.modules[kind.__module__]), made := {})
    setattr(kind, name, made[name])
"""
CHANGES = {
    "names have moved": "numba.njit(lambda: 0)(); del caching.NullCache, serialize.dumps",
    "modules have moved": (
        "import builtins; load = builtins.__import__\n"
        "def hiding(name, scope=None, *rest, **more):\n"
        "    is_ours = (scope or {}).get('__name__', '').startswith('adamphase')\n"
        "    return load(name + '_' * (is_ours and 'numba.core' in name), scope, *rest, **more)\n"
        "builtins.__import__ = hiding"
    ),
    "saving fails": "compiler.CompileResult._reduce = fail",
    "loading fails": "compiler.CompileResult._rebuild = fail",
    "a method is renamed": (
        "caching.NullCache.fetch = caching.NullCache.load_overload\n"
        "rewrite(dispatcher.Dispatcher, 'compile', '.load_overload(', '.fetch(')"
    ),
    "a method takes more": (
        "caching.NullCache.load_overload = caching.NullCache.save_overload = lambda *_: None\n"
        "rewrite(dispatcher.Dispatcher, 'compile', '_overload(sig,', '_overload(sig, 0,')"
    ),
    "the attribute is renamed": (
        "dispatcher.Dispatcher._disk = caching.NullCache()\n"
        "dispatcher.Dispatcher._cache = property(None, lambda *_: None)\n"
        "rewrite(dispatcher.Dispatcher, 'compile', '._cache.', '._disk.')"
    ),
    "a library has other parts": (
        "from numba.core import codegen\n"
        "for name in '__init__', '_get_module_for_linking':\n"
        "    rewrite(codegen.CPUCodeLibrary, name, '._shared_module', '._linkable')"
    ),
    "an option is gone": (
        "for kind in cpu.CPUTargetOptions.__mro__:\n    if '_nrt' in vars(kind): del kind._nrt"
    ),
}


def run_doubling(cache, before="", **options):
    script, env = before + "\n" + DOUBLING, environment(NUMBA_CACHE_DIR=cache)
    done = subprocess.run(
        [sys.executable, "-c", script], env=env, capture_output=True, text=True, **options
    )
    assert done.stdout == "42\n", done.stderr
    return "Compiling" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_kernels_run_on_a_numba_whose_private_parts_have_changed(tmp_path, change):
    if change == "loading fails":
        run_doubling(tmp_path)
    run_doubling(tmp_path, LATER_NUMBA + CHANGES[change])


@pytest.mark.slow
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660)])
def test_kernel_files_follow_the_umask(tmp_path, umask, mode):
    run_doubling(tmp_path, umask=umask)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("adamphase/*/*")} == {mode}


AT_ONCE = """
import os, sys, time
from pathlib import Path
from numba.core import event
from adamphase.jit import kernel

class Slowly(event.Listener):
    def on_start(self, _):
        print("compiled")
        time.sleep(1)

    def on_end(self, _):
        pass

event.register("numba:compile", Slowly())
gate = Path(sys.argv[1])
(gate / str(os.getpid())).touch()
while len(list(gate.iterdir())) < 3:
    time.sleep(0.01)
print(kernel("doubling")(lambda x: 2 * x)(21))
"""


@pytest.mark.slow
def test_processes_that_want_one_kernel_compile_it_once(tmp_path):
    (gate := tmp_path / "gate").mkdir()
    command, env = [sys.executable, "-c", AT_ONCE, gate], environment(NUMBA_CACHE_DIR=tmp_path)
    rivals = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(3)]
    outputs = sorted(rival.communicate()[0] for rival in rivals)
    assert outputs == [b"42\n", b"42\n", b"compiled\n42\n"]


IN_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from adamphase import elementwise
from adamphase.audit.histogram import add_to_histogram, empty_histogram

ones, histogram = np.ones(10**6), empty_histogram(1)
with ThreadPoolExecutor(3) as pool:
    exp, log = pool.submit(elementwise.exp, 0 * ones), pool.submit(elementwise.log, ones)
    pool.submit(add_to_histogram, ones[:, None], histogram).result()
print(exp.result().sum(), log.result().sum(), histogram[..., 0].sum())
"""


@pytest.mark.slow
def test_threads_compile_their_first_kernels_at_once(tmp_path):
    done = python(IN_THREADS, env=environment(NUMBA_CACHE_DIR=tmp_path))
    assert done.stdout == "1000000.0 0.0 1000000.0\n"
