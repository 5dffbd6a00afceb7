"""The command as a process: help, pipes and Ctrl-C."""

import gzip
import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from opus import __version__
from opus._bitset import available_kernels, kernel_name
from opus.cli import _build_parser
from opus.cli.errors import in_command_terms
from opus.data.frames import blame

OPUS = [sys.executable, "-m", "opus"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


def test_help_lists_every_command_and_loads_nothing_slow():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "opus"], capture_output=True, text=True)
    assert run.returncode == 0
    for command in ("segments", "search", "fit", "predict", "evaluate", "show", "demo", "info"):
        assert f"\n    {command} " in run.stdout
    assert "pandas" not in run.stderr


def test_info(opus):
    facts = {line[:18].strip(): line[19:] for line in opus("info").out.splitlines()}
    assert facts["opus-rules"] == __version__
    assert facts["kernel"].split()[0] == kernel_name()
    assert facts["available kernels"].split(", ") == available_kernels()


def test_demo_finds_late_flights_and_the_lines_of_three(opus):
    status, out, _ = opus("demo")
    assert status == 0
    assert "segments where the rate of late = yes is above" in out
    assert "top-left = x and middle-middle = x and bottom-right = x" in out
    assert "otherwise" in out
    assert "Proved" in out
    assert "boards that it has not seen" in out


def test_standard_input_in_an_ascii_locale():
    content = gzip.compress("größe,y\nKöln,a\nUlm,b\nKöln,a\n".encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run([*OPUS, "search", "-"], input=content, capture_output=True, env=os.environ | locale)
    assert run.returncode == 0
    assert "größe = Köln" in run.stdout.decode()


@posix_only
def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*OPUS, "info"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")


@posix_only
def test_ctrl_c_prints_the_best_so_far(tmp_path):
    noise = np.random.default_rng(0).choice(list("abc"), (1000, 41))
    pd.DataFrame(noise).add_prefix("c").to_csv(tmp_path / "noise.csv", index=False)
    flags = ["--target", "a", "--max-length", "none", "--time-limit", "60", "--progress"]
    with subprocess.Popen(
        [*OPUS, "search", tmp_path / "noise.csv", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        shown = b""
        while b"gap" not in shown and process.poll() is None:
            shown += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 130
    assert b"Best rule so far" in out
    assert b"Not proved: the search was interrupted" in out
    assert b"Traceback" not in err


@pytest.mark.parametrize(
    ("library", "command"),
    [
        ("max_length must be 1 or more", "--max-length must be 1 or more"),
        ("use keep='all' or max_bins=None.", "use --keep all or --max-bins none."),
        ("ties=True needs top_k=1", "--ties needs --top-k 1"),
        ("give header=True or header=False", "give --header or --no-header"),
        ("missing=['-99'], categorical=['a b']", "--missing=-99, --categorical 'a b'"),
        ("a.csv: sheet= chooses; decimal=','", "a.csv: --sheet chooses; --decimal ,"),
        ("a.csv: decimal must be a mark", "a.csv: --decimal must be a mark"),
        ("the label must be; lower max_depth", "the label must be; lower max_depth"),
        ("sample_weight is negative", "--weights is negative"),
        (
            "top_k.csv: no column 'a top_k here' to keep\nmore",
            "top_k.csv: no column 'a top_k here' to keep more",
        ),
    ],
)
def test_arguments_are_named_as_flags(library, command):
    parser = _build_parser().parse_args(["search", "-"]).parser
    assert in_command_terms(ValueError(library), parser) == command


def blamed(*_, **__):
    with blame("column 'age'"):
        np.ones(2) + np.ones(3)


@pytest.mark.parametrize("broken", [None, lambda: None, lambda *_, **__: [][0], blamed])
def test_a_bug_is_not_called_the_users_mistake(broken, opus, people, monkeypatch):
    monkeypatch.setattr("opus.search", broken)
    status, out, err = opus("search people.csv")
    assert (status, out) == (1, "")
    assert "Traceback" in err and "this is a bug" in err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("redirect", "status", "shown"),
    [(">&-", 0, "20 rows"), ("2>/dev/full", 0, "Proved"), (">/dev/full", 2, "No space left")],
)
def test_streams_that_are_closed_or_full(redirect, status, shown):
    command = f"{shlex.join(OPUS)} search - {redirect}"
    run = subprocess.run(
        command, shell=True, input="x,y\n" + "0,a\n1,b\n" * 10, capture_output=True, text=True
    )
    assert run.returncode == status
    assert shown in run.stdout + run.stderr and "Traceback" not in run.stderr
