"""The benchmarks run from a clone alone, and fail on a wrong answer."""

import dataclasses
import math
import shutil
from contextlib import nullcontext

import pytest

import opus
from benchmarks import datasets, generated
from benchmarks.report import Report, WrongAnswer, require_data
from benchmarks.search import release
from benchmarks.search.__main__ import main
from benchmarks.search.arena import Arena, Race, Timing
from benchmarks.search.jobs import Job, Run, recount, require_agreement

pytestmark = pytest.mark.unsanitized
needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="the baseline needs a C++ compiler")
JOB = Job("wine", generated.STAND_INS["smiles"]["sklearn-wine"], {"target": "1", "top_k": 3, "max_length": 2})


@pytest.fixture(autouse=True)
def no_data(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets, "DATA", tmp_path / "absent")
    monkeypatch.setattr("benchmarks.report.BUILD", tmp_path)


@pytest.fixture(scope="module")
def arena():
    """This checkout plays the release too."""
    arena = Arena(Report())
    arena.release = Arena(arena.report).ours
    yield arena
    arena.release.close()
    arena.close()


def run(*values, proved=True, bound=math.inf, stopped=False):
    return Run(1, 1, stopped, 0, list(values), proved=proved, bound=bound)


@needs_compiler
def test_runs_without_data_and_fails_on_a_wrong_answer(monkeypatch, capsys):
    arguments = ["baseline", "everyday", "--only", "tic-tac-toe"]
    main(arguments)
    printed = capsys.readouterr().out
    assert "stand in" in printed and "for plain C++" in printed
    assert "## skipped: 1\neveryday" in printed and "## wrong answers: 0" in printed

    search = opus.search
    monkeypatch.setattr(opus, "search", lambda *a, **k: dataclasses.replace(search(*a, **k), rules=[]))
    with pytest.raises(SystemExit, match="1"):
        main(arguments)
    assert "## wrong answers: 1\ngenerated-tic-tac-toe" in capsys.readouterr().out


def test_a_release_that_cannot_be_built_is_listed_as_skipped(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(release, "FOLDER", tmp_path)
    monkeypatch.setattr(release, "COMMIT", "no-such-commit")
    main(["sizes"])
    assert "## skipped: 1\nsizes: the release no-such-commit cannot be built" in capsys.readouterr().out


def test_a_paper_is_skipped_without_its_data(capsys):
    with pytest.raises(SystemExit, match="0"), Report(stand_ins=False):
        require_data("webb")
    assert "## skipped: 1" in capsys.readouterr().out


def test_a_race_compares_and_recounts_the_answers(arena):
    race = arena.race(JOB, patience=0)
    assert race.ours.run.proved and len(race.ours.run.values) == 3
    with pytest.raises(WrongAnswer, match="recounted"):
        recount(JOB.varied(target="2"), JOB.data()[1], race.ours.run)
    with pytest.raises(WrongAnswer, match="above the proved bound"):
        require_agreement(JOB, arena.race(JOB.varied(max_length=1), patience=0).ours.run, race.theirs.run)


def test_the_cap_stops_a_search(arena):
    endless = Job("twonorm", generated.STAND_INS["numeric"]["generated-twonorm"], {"target": "yes"})
    [timing] = arena.measure((arena.ours, endless.varied(objective="binomial", max_length=20)), cap=0.2)
    assert timing.run.stopped and not timing.run.proved and str(timing).startswith("over")


@pytest.mark.parametrize(
    ("ours", "theirs", "wider", "agree"),
    [
        (run(3, 2), run(3, 2), False, True),
        (run(3, 1), run(3, 2), False, False),
        (run(3), run(2, proved=False, bound=4), False, True),
        (run(3), run(4, proved=False, bound=5), False, False),
        (run(), run(4, proved=False), False, False),
        (run(2, proved=False, bound=2.5), run(3), False, False),
        (run(4), run(3), False, False),
        (run(4), run(3), True, True),
        (run(2), run(3), True, False),
    ],
)
def test_agreement(ours, theirs, wider, agree):
    with nullcontext() if agree else pytest.raises(WrongAnswer):
        require_agreement(JOB, ours, theirs, wider=wider)


@pytest.mark.parametrize(
    ("ours", "stopped", "verdict"),
    [
        ([1.03], False, "within noise"),
        ([1.2], False, "slower"),
        ([1.2, 1.6, 1.7], False, "within noise"),
        ([0.5], False, "faster"),
        ([0.5], True, "faster"),
        ([1.2], True, "undecided"),
    ],
)
def test_verdicts(ours, stopped, verdict):
    race = Race(Timing(ours, run()), Timing([1], run(stopped=stopped)))
    assert race.verdict == verdict and ("at least" in str(race)) == stopped
