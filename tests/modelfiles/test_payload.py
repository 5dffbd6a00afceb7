import json
from datetime import date

import numpy as np
import pytest

from opus.modelfile import _Packer
from opus.modelfile.fields import Fields, pack_labels


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "größe"]),
        np.array(["a", "b"], dtype=object),
        np.array([False, True]),
        np.array([-1, 1], dtype=np.int8),
        np.array([2**63, 2**63 + 1], dtype=np.uint64),
        np.array([0.1, 3], dtype=np.float32),
        np.array([np.int64(3), 2**70], dtype=object),
        np.array(["2020-01-01", "2021-05-06T01:02:03.000004"], dtype="datetime64[ns]"),
        np.array([date(2020, 1, 1), "never"], dtype=object),
        np.array([b"a", b"bc"]),
        np.array([0.5, np.inf]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_values_and_dtype(labels):
    loaded = Fields(json.loads(json.dumps(_Packer().pack({"classes": pack_labels(labels)})))).labels(
        "classes"
    )
    assert loaded.dtype == labels.dtype
    assert loaded.tolist() == labels.tolist()


def test_a_label_that_json_cannot_hold_is_named():
    with pytest.raises(TypeError, match="labels of type datetime64"):
        _Packer().pack(pack_labels(np.array([1], "datetime64[W]")))


@pytest.mark.parametrize(
    ("value", "read", "message"),
    [
        (1, lambda f: f.flag("x"), "true or false"),
        (True, lambda f: f.integer("x"), "an integer"),
        (5, lambda f: f.integer("x", high=4), "an integer from 0 to 4, not 5"),
        (10**400, lambda f: f.number("x"), "a finite number"),
        (-1.0, lambda f: f.number("x", low=0), "from 0"),
        (["a"], lambda f: f.text("x", {"a"}), "text"),
        ({}, lambda f: f.items("x"), "a list"),
        ([{}, 3], lambda f: f.children("x"), r"\[1\] must be an object"),
        ({}, lambda f: f.child("x").raw("y"), r"\.y is missing"),
        ({"dtype": "int8", "values": []}, lambda f: f.labels("x"), "one or more"),
        ({"dtype": "int8", "values": [1, 1]}, lambda f: f.labels("x"), "all different"),
        ({"dtype": "int8", "values": ["1"]}, lambda f: f.labels("x"), "labels of type int8"),
        ([1, 2], lambda f: f.array("x", np.int32), "an array of int32"),
        (np.zeros(2), lambda f: f.array("x", np.int32), "an array of int32"),
        (np.zeros(2), lambda f: f.array("x", float, (None, 2)), r"shape \(any, 2\)"),
        (np.array([2**32]), lambda f: f.array("x", np.int32), "throughout"),
        (np.array([0, 3]), lambda f: f.array("x", np.int32, low=0, high=2), "from 0 to 2"),
        (np.array([0, np.nan]), lambda f: f.array("x", float), "throughout"),
        (np.array([1e300]), lambda f: f.array("x", np.float32), "throughout"),
    ],
)
def test_a_bad_field_is_named(value, read, message):
    with pytest.raises(ValueError, match=rf"^model\.x.*{message}"):
        read(Fields({"x": value}))


def test_narrow_integers_are_widened():
    array = Fields({"x": np.array([[1, 2], [3, 200]], dtype=np.uint8).T}).array("x", np.int32, (None, 2))
    assert (array.dtype, array.flags.c_contiguous, array.tolist()) == (np.int32, True, [[1, 3], [2, 200]])


@pytest.mark.parametrize("dtype", ["str", "bytes"])
def test_one_long_label_does_not_pad_all_the_others(dtype):
    values = ["x" * 50_000, *map(str, range(5000))]
    labels = Fields({"classes": {"dtype": dtype, "values": values}}).labels("classes")
    assert labels.nbytes < 10**5 and labels.tolist() == [
        v.encode() if dtype == "bytes" else v for v in values
    ]


def test_only_a_small_array_is_widened():
    assert Fields({"a": np.zeros(9, np.int8)}).array("a", np.int64).dtype == np.int64
    with pytest.raises(ValueError, match="an array of int64"):
        Fields({"a": np.zeros(2**23, np.int8)}).array("a", np.int64)
