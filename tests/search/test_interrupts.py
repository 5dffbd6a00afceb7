"""Ctrl-C may land on any line. Whatever the result then claims must be true."""

import sys
from pathlib import Path

import pytest

import opus
from opus._solve import rounds, subtrees
from tests.search.test_limits import noise

SOLVER = str(Path(rounds.__file__).parent)


def search_until_line(n_lines, X, y, **options):
    """The result of a search interrupted at that line of the solver, and the lines that it ran."""
    n_run, depth = 0, 0

    def trace(frame, event, _):
        nonlocal n_run, depth
        if not frame.f_code.co_filename.startswith(SOLVER):
            return None
        if frame.f_code is rounds._pursue.__code__:
            depth += {"call": 1, "return": -1}.get(event, 0)
        if depth and event == "line":
            n_run += 1
            if n_run == n_lines:
                raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        return opus.search(X, y, **options), n_run
    except KeyboardInterrupt as error:
        return error.result, n_run
    finally:
        sys.settrace(previous)


@pytest.mark.parametrize(
    "options", [{"top_k": 3}, {"top_k": 2, "max_overlap": 0.3, "target": [False, True], "time_limit": 600}]
)
def test_ctrl_c_anywhere_leaves_a_truthful_result(monkeypatch, options):
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 20_000)
    monkeypatch.setattr(subtrees, "SUBTREES", 0)
    X, y = noise(100, 5, 3)
    options = {"categorical": "all", "objective": "laplace", **options}
    full, n_lines = search_until_line(0, X, y, **options)
    n_with_rules = 0
    for line in range(1, n_lines, n_lines // 150):
        result, _ = search_until_line(line, X, y, **options)
        assert result.stop_reason == (None if result.optimal else "interrupted")
        assert result.upper_bound >= full.upper_bound
        assert all(rule in full.rules for rule in result.rules if rule.optimal)
        assert not result.optimal or result.rules == full.rules
        assert ("Proved optimal" in str(result)) == result.optimal
        n_with_rules += bool(result.rules) and not result.optimal
    assert n_with_rules > 50
