"""The `opus` command. Each command's module imports what is slow only when it runs, so help is instant."""

import argparse
import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import NoReturn

from opus._util.version import __version__
from opus.cli.commands import changes, demo, evaluate, fit, info, predict, search, segments, show
from opus.cli.console import INTERRUPTED, Console, abandon, tell
from opus.cli.errors import in_command_terms, is_mistake

_COMMANDS = {
    "segments": segments,
    "changes": changes,
    "search": search,
    "fit": fit,
    "predict": predict,
    "evaluate": evaluate,
    "show": show,
    "demo": demo,
    "info": info,
}
_BUG = 1
_MISTAKE = 2
_BROKEN_PIPE = 141  # as if by SIGPIPE


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_MISTAKE, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="opus",
        description="Find the best rules in a table, with proof, or learn a classifier from it.",
        epilog="Start with 'opus demo' or 'opus segments FILE'. 'opus COMMAND --help' lists its flags.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"opus-rules {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            usage=f"opus {name} {module.USAGE}".rstrip(),
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(parser=command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()
    except OSError as error:
        abandon(sys.stdout)
        return _BROKEN_PIPE if isinstance(error, BrokenPipeError) else _MISTAKE


def _run(argv: Sequence[str] | None) -> int:
    parser = _build_parser()
    args, rest = parser.parse_known_args(argv)
    if args.command == "evaluate" and args.model is None and len(rest) == 1 and not rest[0].startswith("--"):
        args.model, args.file = args.file, rest.pop()  # argparse gives up an optional MODEL at the first flag
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if args.command is None:
        parser.print_help()
        return 0
    try:
        with Console(args.parser) as console, warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.note(message)
            return _COMMANDS[args.command].run(args, console) or 0
    except BrokenPipeError:
        raise
    except KeyboardInterrupt:
        tell(f"opus {args.command}: interrupted")
        return INTERRUPTED
    except Exception as error:
        if not is_mistake(error):
            tell(f"{traceback.format_exc()}opus {args.command}: this is a bug in opus-rules {__version__}")
            return _BUG
        tell(f"opus {args.command}: error: {in_command_terms(error, args.parser)}")
        return _MISTAKE
