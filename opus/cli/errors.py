"""Which errors are the user's, and the library's messages in terms of flags and on one line."""

import argparse
import re
import shlex
import traceback

from opus.cli.arguments import flag

_QUOTED = r"""'[^']*'|"[^"]*["]"""
# A name is evidently an argument's before "=", as the subject of "must", or if it has an underscore.
_MENTION = re.compile(
    rf"(?<!\w)(?:{_QUOTED})"
    r"|(?<![^\s(])(?P<name>\w+(?==)|\w+_\w+\b(?!/|\.\w)|(?:^|(?<=: ))\w+(?= must ))"
    rf"(?:=(?P<value>\[(?:{_QUOTED})\]|{_QUOTED}|-?[\w.]*\w)?)?"
)


def is_mistake(error: BaseException) -> bool:
    """Whether the user or the machine is at fault: the system refused, or our code raised it on purpose."""
    if isinstance(error, OSError | MemoryError):
        return True
    inner = error.__context__
    # `raise ... from None` that only puts a file or a column before a plain error does not vouch for it.
    is_plain = type(inner) in (ValueError, TypeError)
    if inner and is_plain and not error.__cause__ and str(error).endswith(str(inner)):
        return is_mistake(inner)
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    is_ours = frame.f_globals.get("__name__", "").partition(".")[0] in ("opus", "multitree")
    statement = traceback.extract_tb(error.__traceback__)[-1].line or ""
    return (
        is_ours and statement.startswith("raise ") and isinstance(error, ValueError | TypeError | ImportError)
    )


def in_command_terms(problem: object, command: argparse.ArgumentParser) -> str:
    """`max_bins=None` becomes `--max-bins none`, if the command has that flag."""
    if isinstance(problem, OSError) and problem.filename is not None:
        return f"{problem.filename}: {problem.strerror}"
    text = str(problem) or ("out of memory" if isinstance(problem, MemoryError) else repr(problem))

    def as_flag(match: re.Match[str]) -> str:
        action = command._option_string_actions.get(flag(match["name"] or ""))
        if action is None:
            return match[0]
        flags, value = [text for text in action.option_strings if text.startswith("--")], match["value"]
        if value is None or action.nargs == 0:
            return flags[-1 if value == "False" else 0]
        value = "none" if value == "None" else re.sub(r"""^\[?['"]|['"]\]?$""", "", value)
        return f"{flags[0]}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"

    return _MENTION.sub(as_flag, " ".join(text.splitlines())).replace(", or None,", ", or none,")
