"""The public surface as plain data: what a program written against a release may rely on."""

import argparse
import inspect
import re
from pathlib import Path

import multitree
import opus
from opus import cli


def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters]


def _is_ours(thing, member):
    """scikit-learn's own members come and go with its versions."""
    owner = next(base for base in thing.__mro__ if member in vars(base))
    return owner.__module__.startswith(("opus", "multitree"))


def names():
    """Each public name and member, with its parameters as [name, kind, default]."""
    found = {"opus.datasets.tic_tac_toe": _parameters(opus.datasets.tic_tac_toe)}
    for package in opus, multitree:
        for name in package.__all__:
            thing, path = getattr(package, name), f"{package.__name__}.{name}"
            found[path] = _parameters(thing)
            for member in dir(thing) if isinstance(thing, type) else ():
                if not re.match(r"_|set_\w+_request", member) and _is_ours(thing, member):
                    found[f"{path}.{member}"] = _parameters(getattr(thing, member, None))
    return found


def flags():
    """Each command's flags and positional arguments, with their defaults and choices."""
    (commands,) = (a for a in cli._build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {
        f"{command} {flag}": {"default": repr(action.default), "choices": list(action.choices or ())}
        for command, parser in commands.choices.items()
        for action in parser._actions
        for flag in action.option_strings or [action.dest]
    }


def declarations():
    """The lines of the shipped .pxd files, apart from comments and the version number."""
    text = "".join((Path(opus.__file__).parent / name).read_text() for name in ("api.pxd", "objective.pxd"))
    lines = (line.partition("#")[0].strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("API_VERSION")]
