"""Files of every released format version must go on predicting as they did when they were saved.

Never write these files again. A new version gets a folder of its own.
"""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import opus
from tests.modelfiles.samples import new_rows

SAMPLES = [
    (path.parent, sort)
    for path in sorted(Path(__file__).parent.glob("version*/predictions.json"))
    for sort in json.loads(path.read_text())
]


def test_the_first_release_is_among_them():
    assert sum(folder.name == "version1" for folder, _ in SAMPLES) == 5


@pytest.mark.parametrize(("folder", "sort"), SAMPLES, ids=lambda item: getattr(item, "name", item))
def test_a_released_file_predicts_as_it_did(folder, sort):
    assert f"version{json.loads((folder / f'{sort}.json').read_text())['version']}" == folder.name
    expected = json.loads((folder / "predictions.json").read_text())[sort]
    models = [opus.load(folder / f"{sort}.json")]
    if folder.name != "version1" and (pickled := folder / f"{sort}.pickle").exists():  # See tests/released.
        models.append(pickle.loads(pickled.read_bytes()))
    for model, (method, answers) in itertools.product(models, expected.items()):
        found = np.asarray(getattr(model, method)(new_rows()))
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, answers, atol=1e-6)
        else:
            assert found.tolist() == answers
