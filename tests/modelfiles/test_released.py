"""Files of every released format version must go on predicting as they did when they were saved.

Never write these files again. A new version gets a folder of its own.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import opus
from opus import modelfile
from tests.modelfiles.samples import SORTS, new_rows


@pytest.mark.parametrize("sort", SORTS)
@pytest.mark.parametrize("version", range(1, modelfile.VERSION + 1))
def test_a_released_file_predicts_as_it_did(version, sort):
    folder = Path(__file__).parent / f"version{version}"
    assert json.loads((folder / f"{sort}.json").read_text())["version"] == version
    expected = json.loads((folder / "predictions.json").read_text())[sort]
    model = opus.load(folder / f"{sort}.json")
    assert model.predict(new_rows()).tolist() == expected["predict"]
    np.testing.assert_allclose(model.predict_proba(new_rows()), expected["predict_proba"], atol=1e-6)
