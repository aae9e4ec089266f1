"""`adamphase run`, and what `rerun` and `plan` share with it."""

import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from types import FrameType

from adamphase.errors import InputError
from adamphase.resources import user_path
from adamphase.sweeps.config import compose_config, composed_text, files_of
from adamphase.sweeps.config_source import ConfigFiles
from adamphase.sweeps.schema import SweepConfig
from adamphase.workflow.result import CellsFailedError
from adamphase.workflow.run import run_config


def main(arguments: Namespace) -> int:
    return with_config(named_files(arguments), arguments, carry_out)


def named_files(arguments: Namespace) -> ConfigFiles:
    """As in Hydra, the sweep may go unnamed: it is then `config` in the config folder."""
    name = arguments.target
    if name and "=" in name and not user_path(name).is_file():
        name, arguments.words = None, [name, *arguments.words]
    if name and arguments.config_name:
        raise InputError(f"Both {name} and --config-name name the sweep. Give one.")
    if not (name or arguments.config_name or arguments.config_dir):
        raise InputError(f"Name a sweep, as in `adamphase {arguments.command} quick`.")
    return files_of(name or arguments.config_name or "config", arguments.config_dir)


def with_config(
    files: ConfigFiles, arguments: Namespace, verb: Callable[[SweepConfig, Namespace], int]
) -> int:
    """With --cfg, print the config in place of carrying out the verb."""
    if arguments.resolve and not arguments.cfg:
        raise InputError("--resolve needs --cfg job.")
    if arguments.cfg:
        print(composed_text(files, arguments.words, arguments.multirun, arguments.resolve), end="")
        return 0
    return verb(compose_config(files, arguments.words, multirun=arguments.multirun), arguments)


def carry_out(config: SweepConfig, arguments: Namespace) -> int:
    words = ["adamphase", arguments.command, *arguments.typed]
    if config.out and f"out={config.out}" not in words:  # it may hold the time of day
        words.append(f"out={config.out}".replace("${", "\\${"))
    command = shlex.join(words)
    received = signal.SIGINT

    def stop(number: int, _: FrameType | None) -> None:
        nonlocal received
        received = signal.Signals(number)
        raise KeyboardInterrupt

    # SIGINT too, which a command that a script starts in the background would ignore.
    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        result = run_config(config, arguments.words)
    except KeyboardInterrupt:
        print(f"Stopped. Finished work is kept. To resume:\n  {command}", file=sys.stderr)
        return 128 + received
    except CellsFailedError as error:
        print(error.result)
        print(f"error: {error}", file=sys.stderr)
        return 1
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if result.unfinished:
        print(f"Stopped at the time limit. To resume:\n  {command}")
    print(result)
    return 0
