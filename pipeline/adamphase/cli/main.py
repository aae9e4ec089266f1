"""The `adamphase` command. Each subcommand lives in the module of its name, loaded on use."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from adamphase.cli.commands import COMMANDS
from adamphase.cli.lean_imports import LeanImports
from adamphase.errors import AdamphaseError
from adamphase.version import __version__

EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130


def program() -> int:
    """`main` for a process of its own."""
    # numba and matplotlib make a great many lasting objects. Searching them for garbage, while
    # they load and again at exit, would take a sixth of a short command.
    gc.set_threshold(100_000)
    sys.meta_path.insert(0, LeanImports())
    exit_code = main()
    gc.freeze()
    return exit_code


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    _announce_compilation()
    try:
        exit_code: int = import_module(f"adamphase.cli.{arguments.command}").main(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (AdamphaseError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return EXIT_REFUSED
    except MemoryError:
        print(
            "error: Out of memory. Ask for fewer cells, samples or seeds, or allow more memory.",
            file=sys.stderr,
        )
        return EXIT_REFUSED
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return EXIT_INTERRUPTED
    return exit_code


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="adamphase",
        description="Exact phase boundaries of Adam, as resumable distributed sweeps.",
        epilog="example: adamphase run quick",
    )
    parser.add_argument("--version", action="version", version=f"adamphase {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.summary,
            description=f"{command.summary}\n\n{command.details}",
            epilog="examples:\n" + "\n".join(f"  adamphase {line}" for line in command.examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(command=name, typed=argv[1:])
        if command.target:
            count = "?" if command.target == "SWEEP" else None
            subparser.add_argument("target", metavar=command.target, nargs=count)
        if command.composes:
            _add_hydra_flags(subparser, finds_sweep=command.target == "SWEEP")
        if command.takes_words:
            subparser.add_argument("words", nargs="*", metavar="name=value")
        if command.has_json:
            subparser.add_argument("--json", action="store_true", help="print JSON")
    if argv and argv[0] in COMMANDS:  # only a parser without subcommands lets --json stand anywhere
        return subparsers.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv or ["--help"])


def _add_hydra_flags(parser: argparse.ArgumentParser, finds_sweep: bool) -> None:
    add = parser.add_argument
    if finds_sweep:
        folder = ("-cd", "--config-dir", "-cp", "--config-path")
        add(*folder, metavar="DIR", help="a folder with your own sweeps and config groups")
        add("-cn", "--config-name", metavar="NAME", help="the same as SWEEP")
    add("-m", "--multirun", action="store_true", help="make one sweep of all choices, as seed=0,1")
    add("-c", "--cfg", choices=["job"], help="print the composed config, and stop")
    add("--resolve", action="store_true", help="with --cfg, fill in the interpolations")


class _Notice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # a StreamHandler would keep a replaced one


def _announce_compilation() -> None:
    logger = logging.getLogger("adamphase.jit")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Notice()]
