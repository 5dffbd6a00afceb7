"""What `record.py` stored with a release opens whole in every later one. Never write those files again."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import opus
from tests.modelfiles.samples import lasting_lines
from tests.released import record

FOLDER = Path(__file__).parent / "stored-29d7544"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
OPENERS = {
    ".json": opus.load,
    ".joblib": joblib.load,
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
}
FILES = sorted(path.name for path in FOLDER.iterdir() if path.stem != "answers")


def assert_close(found, expected, where):
    """Today's answers may have further keys, and sums may differ in their last bits."""
    if isinstance(expected, dict):
        for key in expected:
            assert_close(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, nan_ok=True), where
    else:
        assert found == expected, where


def assert_answers(model, name, expected):
    found = record.answers(name, model)
    if name.startswith("archetype"):  # its later rules now leave out what earlier ones settled
        expected = expected | {
            "rules_": [{key: rule[key] for key in record.FIGURES[1:]} for rule in expected["rules_"]]
        }
    if isinstance(model, opus.SearchResult):  # its table has other columns now
        lines = re.findall("^(?:Best|Proved|Examined) .*", expected["text"], re.MULTILINE)
        assert len(lines) == 3 and set(lines) <= set(found["text"].splitlines())
    elif not isinstance(model, opus.RuleFeatures):  # it prints how its parameters differ from the defaults
        assert lasting_lines(found["text"]) == lasting_lines(expected["text"])
    assert_close(found, {key: value for key, value in expected.items() if key != "text"}, name)


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("file", FILES)
def test_it_answers_as_it_did_and_can_be_stored_again(file):
    path = FOLDER / file
    model = OPENERS[path.suffix](path)
    # These files did not hold the name of the outcome.
    name = path.stem.removesuffix("-named") if path.suffix == ".json" else path.stem
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_answers(each, name, ANSWERS[file.replace(".joblib", ".pickle")])


@pytest.mark.parametrize("name", record.WARM)
def test_a_warm_start_adds_to_the_trees_that_it_had(name):
    """A fresh start would heed the new seed, and would accept fewer trees."""
    model = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    model = pickle.loads(pickle.dumps(model)).set_params(random_state=99)
    with pytest.raises(ValueError, match="at least the 3 already made"):
        record.grown_on(name, model, 2)
    assert_answers(record.grown_on(name, model).set_params(random_state=0), name, ANSWERS[f"{name}.grown"])


def test_an_old_pickle_may_be_the_first_thing_that_a_process_opens():
    """Segments are the one kind whose pickle begins with a module that is gone."""
    code = "import pickle, sys; print(*(type(pickle.load(open(p, 'rb'))).__name__ for p in sys.argv[1:]))"
    paths = [FOLDER / f"{name}.pickle" for name in ("segments-between", "openings", "boost-slopes")]
    done = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)
    assert done.stdout.split() == ["Segments", "MultiTreeClassifier", "RuleBoostRegressor"], done.stderr
