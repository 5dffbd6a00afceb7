"""A damaged file is refused with a ValueError, or gives a model that is safe to use.

OPUS_FUZZ_ROUNDS sets the number of mutants per model, for a longer run.
"""

import contextlib
import copy
import json
import os
import random

import numpy as np
import pytest

import opus
from opus import modelfile
from tests.modelfiles.samples import ALL_SORTS, fitted, new_rows
from tests.released.test_stored import FOLDER as RELEASED

ROUNDS = int(os.environ.get("OPUS_FUZZ_ROUNDS", 150))
NUMBERS = [0, 1, -1, 2, 3, 255, 256, 2**31 - 1, -(2**31), 0.5, 5e-324, 1e308, 2**63, 10**400]
STRANGERS = [
    None,
    True,
    "",
    "x",
    "\ud800",
    [],
    {},
    [[]],
    {"infinity": 1},
    {"date": "0001-01-01"},
    np.zeros(0),
]


def places(node):
    """Every (container, key) below a payload. Arrays, which hold the indices, come up more often."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield from [(node, key)] * (12 if isinstance(value, np.ndarray) else 1)
        if isinstance(value, dict | list):
            yield from places(value)


def mutated_array(array, rng):
    if array.size == 0 or rng.random() < 0.15:
        return rng.choice(
            [array[1:], array[::-1], array.repeat(2, axis=0), array[None], array.astype(float), array != 0]
        )
    array = array.astype(np.float64 if array.dtype.kind == "f" else np.int64, order="C")
    cells = array.reshape(-1)
    i, j = rng.randrange(array.size), rng.randrange(array.size)
    extremes = [np.nan, np.inf, 1e300, 5e-324, 0, -1] if array.dtype.kind == "f" else NUMBERS[:9]
    step = rng.choice([1, -1])
    # The last two keep the array's sum, and so get past the checks on totals.
    options = [(rng.choice(extremes), cells[j]), (cells[i] + step, cells[j])]
    cells[i], cells[j] = rng.choice([*options, (cells[j], cells[i]), (cells[i] + step, cells[j] - step)])
    return array


def mutate(payload, rng):
    spots = list(places(payload))
    parent, key = rng.choice(spots)
    value, roll = parent[key], rng.random()
    if roll < 0.05:
        del parent[key]
    elif roll < 0.15:
        donor, donor_key = rng.choice(spots)
        parent[key] = copy.deepcopy(donor[donor_key])
    elif roll > 0.3 and isinstance(value, np.ndarray):
        parent[key] = mutated_array(value, rng)
    elif roll > 0.3 and isinstance(value, list):
        parent[key] = rng.choice([value[1:], value[::-1], value + copy.deepcopy(value[-1:])])
    elif roll > 0.3 and isinstance(value, int | float):
        parent[key] = rng.choice([*NUMBERS, not value])
    else:
        parent[key] = copy.deepcopy(rng.choice(STRANGERS + NUMBERS))


def use(model, X):
    # A changed name or type of a column rightly makes the rows unfit for the model.
    with contextlib.suppress(ValueError, TypeError):
        if hasattr(model, "classes_"):
            assert np.isin(model.predict(X), model.classes_).all()
            probabilities = model.predict_proba(X)
            assert probabilities.shape == (len(X), len(model.classes_))
            assert (probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1)
        else:
            assert np.isfinite(model.predict(X)).all() and len(model.explain(X)) == len(X)
    for export in ("__str__", "to_sql", "to_python", "to_dot"):
        if hasattr(model, export):
            try:
                assert getattr(model, export)(*["sqlite"] * (export == "to_sql"))
            except ValueError as error:
                assert "an export at most" in str(error)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("sort", ALL_SORTS)
def test_mutants_with_a_valid_checksum(sort, tmp_path):
    path, X, loaded = tmp_path / "model.json", new_rows(), 0
    fitted(sort).save(path)
    document = json.loads(path.read_text())
    original = modelfile._Unpacker().unpack(document["model"], "model")
    for seed in range(ROUNDS):
        rng, payload = random.Random(seed), copy.deepcopy(original)
        for _ in range(rng.choice([1, 1, 2, 3])):
            mutate(payload, rng)
        document["model"] = modelfile._Packer().pack(payload)
        path.write_text(json.dumps(document | {"checksum": modelfile.checksum(document)}))
        try:
            model = opus.load(path)
        except ValueError as error:
            assert str(error).startswith("cannot load") and "checksum" not in str(error)
        else:
            loaded += 1
            use(model, X)
    assert 0 < loaded < ROUNDS


@pytest.mark.parametrize("sort", ["cover", "archetype"])
def test_changed_bytes_are_refused_unless_the_content_is_the_same(sort, tmp_path):
    path, rng = tmp_path / "model.json", random.Random(0)
    fitted(sort).save(path)
    original = path.read_bytes()
    for _ in range(ROUNDS):
        start = rng.randrange(len(original))
        insert = rng.choice([b"", rng.randbytes(1), b"1", b"NaN", b"1e999", b'"', b"[", b"}"])
        content = original[:start] + insert + original[start + rng.choice([0, 1, 1, 20]) :]
        path.write_bytes(content)
        with contextlib.suppress(ValueError):
            opus.load(path)
            assert json.loads(content) == json.loads(original)


@pytest.mark.parametrize("name", ["cover", "boost-slopes", "segments-between"])
def test_mutants_of_an_earlier_format_are_refused_or_load(name, tmp_path):
    path, loaded = tmp_path / "model.json", 0
    document = json.loads((RELEASED / f"{name}.json").read_text())
    original = modelfile._Unpacker().unpack(document["model"], "model")
    for seed in range(ROUNDS):
        payload = copy.deepcopy(original)
        mutate(payload, random.Random(seed))
        document["model"] = modelfile._Packer().pack(payload)
        path.write_text(json.dumps(document | {"checksum": modelfile.checksum(document)}))
        with contextlib.suppress(ValueError):
            loaded += bool(str(opus.load(path)))
    assert 0 < loaded < ROUNDS
