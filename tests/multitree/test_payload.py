import copy
import pickle
import pickletools

import numpy as np
import pytest

import opus
from multitree import Archetype, MultiTreeClassifier
from opus.modelfile.fields import Fields
from tests.multitree import oracles

X, y = oracles.random_table(4, n_rows=60)
NEW = oracles.strangers(X, 0)


@pytest.fixture(scope="module", params=["descents", "openings", "archetype"])
def model(request):
    if request.param == "archetype":
        return MultiTreeClassifier(n_descents=3).fit(X, y).archetype(X, max_leaves=8)
    return MultiTreeClassifier(growth=request.param, n_descents=3, n_openings=3).fit(X, y)


def test_files_and_pickles_predict_the_same(model, tmp_path):
    model.save(tmp_path / "model.json")
    for twin in (opus.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert np.array_equal(twin.predict_proba(NEW), model.predict_proba(NEW))
        assert twin.to_dot() == model.to_dot()
        assert str(twin).split("\n\n")[1] == str(model).split("\n\n")[1]
        assert twin.get_params() == model.get_params()


def test_a_pickle_prints_the_same_and_names_only_public_classes(model):
    pickled = pickle.dumps(model)
    assert str(pickle.loads(pickled)) == str(model)
    texts = {value for _, value, _ in pickletools.genops(pickled) if isinstance(value, str)}
    assert {text for text in texts if text.startswith(("multitree.", "opus."))} == {type(model).__module__}


@pytest.mark.parametrize(
    ("name", "value"), [("node", 10**6), ("node", -1), ("column", 99), ("cut", -2), ("priority", np.nan)]
)
def test_a_damaged_suspended_split_is_refused(name, value):
    model = MultiTreeClassifier(growth="openings", n_openings=3).fit(X, y)
    growth = model._write_warm_start()
    growth["suspended"][name][0] = value
    with pytest.raises(ValueError, match=f"suspended.{name} must be"):
        model._read_warm_start(Fields(growth))


def test_a_suspended_cut_beyond_its_column_is_never_opened():
    model = MultiTreeClassifier(growth="openings", n_openings=3, warm_start=True).fit(X, y)
    growth = model._write_warm_start()
    growth["suspended"]["cut"][0] = 10**6
    model._read_warm_start(Fields(growth))
    with pytest.raises(ValueError, match="a cut that its column lacks"):
        model.set_params(n_openings=9).fit(X, y)


def test_a_loaded_model_keeps_its_parameters_and_can_be_refitted(tmp_path):
    parameters = {"categorical": ["c0"], "class_weight": {0: 2.5}, "n_descents": 3, "warm_start": True}
    MultiTreeClassifier(**parameters).fit(X, y).save(tmp_path / "model.json")
    loaded = opus.load(tmp_path / "model.json").set_params(n_descents=6).fit(X, y)
    assert oracles.same_structure(loaded, MultiTreeClassifier(**{**parameters, "n_descents": 6}).fit(X, y))


def test_parameters_that_json_lacks_do_not_stop_a_save(tmp_path):
    model = MultiTreeClassifier(n_descents=None, memory_limit=np.int64(9000))
    model.set_params(random_state=np.random.RandomState(0)).fit(X, y).save(tmp_path / "model.json")
    assert oracles.same_structure(opus.load(tmp_path / "model.json"), model)


def damaged(payload, random):
    structure = {name: array.copy() for name, array in payload["structure"].items()}
    for name in random.choice(list(structure), random.integers(1, 3), replace=False):
        array = structure[name]
        if random.random() < 0.1:
            structure[name] = array[: random.integers(len(array))]
        else:
            at = random.integers(len(array))
            array[at] = random.choice([-2, -1, 0, 1, array[at] + 1, array[at] - 1, len(array), 2**31 - 1])
    return {**payload, "structure": structure}


def test_a_damaged_structure_is_refused_or_harmless(model):
    payload, random, n_refused = model._to_payload(), np.random.default_rng(0), 0
    for _ in range(200):
        try:
            loaded = type(model)._from_payload(damaged(payload, random))
        except ValueError as error:
            assert "model.structure" in str(error)
            n_refused += 1
            continue
        np.testing.assert_allclose(loaded.predict_proba(NEW).sum(axis=1), 1)
        again = type(model)._from_payload(loaded._to_payload())
        assert (str(loaded), loaded.to_dot()) == (str(again), again.to_dot())
        assert str(loaded).split("\n\n")[1].startswith("all rows")
        assert 'n0 [label="all rows' in loaded.to_dot()
    assert 100 < n_refused < 200


def test_a_cycle_is_refused(model):
    payload = model._to_payload()
    payload["structure"]["node"][0] = 1
    with pytest.raises(ValueError, match="before the branches"):
        type(model)._from_payload(payload)


def test_an_ensemble_cannot_pose_as_an_archetype():
    with pytest.raises(ValueError, match="a single tree"):
        Archetype._from_payload(MultiTreeClassifier().fit(X, y)._to_payload())
