"""The file around a payload, tested with a model that is nothing but its payload."""

import base64
import json
import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as npst

from opus import modelfile


class Echo:
    _kind = "echo"

    def __init__(self, payload):
        self.payload = payload

    def _to_payload(self):
        return self.payload

    @classmethod
    def _from_payload(cls, payload):
        return cls(payload)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(modelfile._KINDS, "echo", f"{__name__}:Echo")
        yield tmp_path_factory.mktemp("envelope") / "model.json"


@pytest.fixture
def saved(path):
    modelfile.save(Echo({"n": 3, "nodes": np.arange(5, dtype=np.int32), "name": "größe"}), path)
    return path


def rewrite(path, *, sign=True, **changes):
    document = json.loads(path.read_text()) | changes
    if sign:
        document["checksum"] = modelfile.checksum(document)
    path.write_text(json.dumps(document))


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def deflated(content):
    return base64.b64encode(zlib.compress(content)).decode()


numeric_dtypes = npst.boolean_dtypes() | npst.integer_dtypes() | npst.unsigned_integer_dtypes()


@given(npst.arrays(numeric_dtypes | npst.floating_dtypes(), npst.array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_equal_in_any_byte_order_and_layout(path, array):
    modelfile.save(Echo({"in a list": [array.T]}), path)
    (loaded,) = modelfile.load(path).payload["in a list"]
    assert loaded.dtype == array.dtype.newbyteorder("=")
    assert loaded.shape == array.T.shape
    np.testing.assert_array_equal(loaded, array.T)


def test_plain_values_come_back_exactly(path):
    values = [0.1 + 0.2, 5e-324, 2**64 + 1, "\ud800\n\x00", None, True, np.float32(0.1), np.int8(-3)]
    modelfile.save(Echo({"values": values}), path)
    assert modelfile.load(path).payload == {"values": values}


@pytest.mark.parametrize(
    "payload", [{"x": float("nan")}, {"x": {1: 2}}, {"x": np.array(["a"])}, {"x": print}]
)
def test_what_would_not_come_back_is_not_saved(saved, payload):
    before = saved.read_bytes()
    with pytest.raises((TypeError, ValueError)):
        modelfile.save(Echo(payload), saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_spacing_key_order_and_encoding_are_no_edit(saved, encoding):
    text = json.dumps(json.loads(saved.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    saved.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert modelfile.load(saved).payload["name"] == "größe"


def test_every_truncation_is_named(saved):
    content = saved.read_bytes().rstrip()
    for length in range(len(content)):
        saved.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"model\.json: .*(cut short|empty)"):
            modelfile.load(saved)


def test_an_edit_is_named(saved):
    saved.write_text(saved.read_text().replace('"n": 3', '"n": 4'))
    with pytest.raises(ValueError, match="edited or damaged"):
        modelfile.load(saved)


def test_a_newer_version_is_named_before_its_checksum_is_judged(saved):
    rewrite(saved, sign=False, version=modelfile.VERSION + 1)
    with pytest.raises(ValueError, match=r"newer .* upgrade"):
        modelfile.load(saved)


@pytest.mark.parametrize(
    "content", [b"a,b\n1,2\n", b"[1]", b'{"rules": []}', pickle.dumps([1]), b"\xff\xfe\x00"]
)
def test_other_files_are_not_model_files(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a model file"):
        modelfile.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "collections.Counter"}, "kind must be one of alerts, cover"),
        ({"version": "1"}, "version must be an integer"),
        ({"version": 0}, "version must be an integer"),
        ({"model": []}, "model must be an object"),
        ({"model": nested(40)}, "nested more than 32"),
    ],
)
def test_a_valid_checksum_does_not_excuse_the_rest(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match=message):
        modelfile.load(saved)


def test_nesting_beyond_the_parsers_stack_is_refused(path):
    path.write_text("[" * 200_000)
    with pytest.raises(ValueError, match="nested more than 32"):
        modelfile.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"$array": "object"}, "must be one of bool"),
        ({"shape": [-1]}, "shape must be a list"),
        ({"shape": [2**30, 2**30]}, "bytes left for arrays"),
        ({"shape": [3]}, "12 deflated bytes"),
        ({"data": deflated(bytes(10**6))}, "8 deflated bytes"),
        ({"data": deflated(bytes(8))[:-4]}, "8 deflated bytes"),
        ({"data": "not base64!"}, "8 deflated bytes"),
    ],
)
def test_an_array_must_be_what_it_declares(saved, changes, message):
    rewrite(saved, model={"x": {"$array": "int32", "shape": [2], "data": deflated(bytes(8))} | changes})
    with pytest.raises(ValueError, match=rf"model\.x\..*{message}"):
        modelfile.load(saved)


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_FILE_BYTES", "larger than"), ("MAX_ARRAY_BYTES", "bytes left")]
)
def test_size_limits_hold_both_ways_and_for_all_arrays_together(path, monkeypatch, limit, message):
    model = Echo({"a": np.zeros(10), "b": np.zeros(10)})
    modelfile.save(model, path)
    monkeypatch.setattr(modelfile, limit, 100)
    with pytest.raises(ValueError, match=message):
        modelfile.load(path)
    with pytest.raises(ValueError, match="too large"):
        modelfile.save(model, path)
