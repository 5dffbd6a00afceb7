"""The shell examples of docs/cli.md, with `...` standing for any text."""

import contextlib
import doctest
import io
import re
import shlex
from pathlib import Path

from opus.cli import main

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"


def output_of(command):
    program, *arguments = shlex.split(command)
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(output):
        if program == "python":
            exec(arguments[1])
        else:
            main(arguments)
    return output.getvalue()


def test_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"^```console\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.MULTILINE)
    assert len(examples) > 5
    for command, expected in examples:
        output = output_of(command)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(expected, output, flags), f"$ {command}\n{output}"


def test_every_flag_that_the_manual_names_exists(opus):
    helps = "".join(
        opus(f"{command} --help").out
        for command in ("changes", "search", "fit", "predict", "evaluate", "show")
    )
    flags = re.compile(r"--[a-z][a-z-]*")
    assert set(flags.findall(MANUAL.read_text(encoding="utf-8"))) <= set(flags.findall(helps))
