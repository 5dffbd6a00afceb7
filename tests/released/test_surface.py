"""Whatever a release offered and the manual named is still offered. A new release adds a file of its own."""

import json
from pathlib import Path

import pytest

from tests.released import surface

RELEASES = sorted(Path(__file__).parent.glob("surface-*.json"))
# Each has its upgrade step in CHANGELOG.md.
CHANGED_DEFAULTS = {
    ("opus.search", "max_bins"),
    ("opus.CoverClassifier", "max_bins"),
    ("opus.RuleFeatures", "max_bins"),
    ("opus.segments", "min_size"),
    ("multitree.MultiTreeClassifier", "shrinkage"),
    "fit --learner",
    "evaluate --learner",
}


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def by_position(parameters):
    return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]


def test_released_calls_mean_the_same(released):
    today = surface.names()
    assert released["names"].keys() <= today.keys()
    for path, before in released["names"].items():
        defaults = {name: default for name, _, default in today[path]}
        assert by_position(today[path])[: len(by_position(before))] == by_position(before), path
        required = {"dialect"} if path.endswith(".to_sql") else set()  # no quoting suits every database
        if path == "opus.Searcher":  # always required, though the releases showed no signature
            required = {"matrix"}
        for name, _, default in before:
            assert name in defaults, (path, name)
            is_changed = (path, name) in CHANGED_DEFAULTS or name in required
            assert default in (None, defaults[name]) or is_changed, (path, name)
        added = [p for p in today[path] if p[0] not in {name for name, *_ in before} | required]
        assert all(default is not None or kind.startswith("VAR") for _, kind, default in added), path


def test_released_flags_mean_the_same(released):
    today = surface.flags()
    assert released["flags"].keys() <= today.keys()
    for flag, before in released["flags"].items():
        assert today[flag]["default"] == before["default"] or flag in CHANGED_DEFAULTS, flag
        assert not today[flag]["choices"] or set(before["choices"]) <= set(today[flag]["choices"]), flag


def test_released_declarations_stand(released):
    assert [line for line in released["declarations"] if line not in surface.declarations()] == []
