"""This checkout and the released commit, laid out alike, so that commands can be timed on both."""

import compileall
import os
import shutil
import subprocess
from pathlib import Path

RELEASED = "fa10015"
_ROOT = Path(__file__).parents[1]
_PARTS = ("pipeline", "conf", "data")


def has_released():
    """A shallow clone or a source archive lacks that commit."""
    words = ["git", "-C", _ROOT, "cat-file", "-e", RELEASED]
    return shutil.which("git") and not subprocess.run(words, capture_output=True).returncode


def released_environment(folder):
    folder.mkdir()
    archive = folder / "source.tar"
    subprocess.run(["git", "-C", _ROOT, "archive", "-o", archive, RELEASED, *_PARTS], check=True)
    shutil.unpack_archive(archive, folder)
    return _environment(folder)


def present_environment(folder):
    for part in _PARTS:
        shutil.copytree(_ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    return _environment(folder)


def _environment(folder):
    """With bytecode, as pip installs it, whatever PYTHONDONTWRITEBYTECODE says."""
    compileall.compile_dir(folder / "pipeline", quiet=1)
    return os.environ | {"PYTHONPATH": str(folder / "pipeline")}
