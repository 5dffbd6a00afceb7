"""Model files: versioned JSON that is checked on the way in and never executed.

A model class has a `_kind`, `_to_payload()` and a classmethod `_from_payload(payload)`; see `fields`.
It may have a `_reading`, a JSON object that says how its training file was read.
The format is described in docs/model-files.md.
"""

import hashlib
import json
import os
import pkgutil
import re
from typing import Any

import numpy as np

from opus._util.files import atomic_write
from opus._util.version import __version__
from opus.modelfile.arrays import ARRAY_KEY, decode_array, encode_array
from opus.modelfile.fields import Fields, plain

FORMAT = "opus-rules model"
VERSION = 2
MAX_FILE_BYTES = 2**30
MAX_ARRAY_BYTES = 2**31
MAX_DEPTH = 32

# A file chooses among these by key; it never names a module or a class.
_KINDS = {
    "cover": "opus.cover:CoverClassifier",
    "rule_boost_classifier": "opus.boosting:RuleBoostClassifier",
    "rule_boost_regressor": "opus.boosting:RuleBoostRegressor",
    "segments": "opus.segments:Segments",
    "multitree": "multitree:MultiTreeClassifier",
    "multitree_regressor": "multitree:MultiTreeRegressor",
    "archetype": "multitree:Archetype",
    "archetype_regressor": "multitree.archetype:RegressionArchetype",
}
_SIGNATURE = re.compile(rb'"format"\s*:\s*"opus-rules model"')


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to `path`, which is replaced only once the new file is complete."""
    packer = _Packer()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "kind": model._kind,
        "model": packer.pack(model._to_payload()),
    }
    if getattr(model, "_reading", None):
        document["reading"] = model._reading
    document["checksum"] = checksum(document)
    fields = (f' "{name}": {json.dumps(value)}' for name, value in document.items())
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    if len(text) > MAX_FILE_BYTES or packer.array_bytes > MAX_ARRAY_BYTES:
        raise ValueError(
            f"the model is too large for a model file, which holds {MAX_FILE_BYTES:,} bytes "
            f"({MAX_ARRAY_BYTES:,} of arrays once unpacked); fit a smaller one, or use pickle"
        )
    with atomic_write(path) as stream:
        stream.write(text)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `model.save(path)`.

    Nothing in the file is executed. A file that is cut short, edited, too large, inconsistent or from a
    newer format raises a ValueError that names the cause.
    """
    try:
        document = _verified(_parse(_read(path)))
        kind = pkgutil.resolve_name(_KINDS[document.text("kind", _KINDS)])
        model = kind._from_payload(_Unpacker().unpack(document.child("model").mapping, "model"))
        if not document.is_null("reading"):
            model._reading = document.child("reading").mapping
        return model
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from error


def checksum(document: dict[str, Any]) -> str:
    """The digest of everything but the checksum, whatever the file's spacing and order of keys."""
    content = {name: value for name, value in document.items() if name != "checksum"}
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return "sha256:" + hashlib.sha256(canonical.encode("ascii")).hexdigest()


def _read(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        content = bytearray()
        # A pipe has no size to ask for, so the limit is also checked while reading.
        while size <= MAX_FILE_BYTES and (block := stream.read(2**20)):
            content += block
            size = max(size, len(content))
    if size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return bytes(content)


def _parse(content: bytes) -> Any:
    if not content.strip():
        raise ValueError("the file is empty")
    try:
        return json.loads(content)
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep") from None
    except ValueError as error:
        if _SIGNATURE.search(content):
            raise ValueError(f"it is cut short or damaged ({error})") from None
        raise ValueError("it is not a model file (it is not JSON, or is cut short)") from None


def _verified(document: Any) -> Fields:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it is not a model file (it lacks "format": "{FORMAT}")')
    fields = Fields(document, "file")
    # The version comes first: a later format may compute its checksum in another way.
    version = fields.integer("version", low=1)
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, which is newer than opus-rules {__version__} reads "
            f"(up to {VERSION}); upgrade opus-rules"
        )
    _check_depth(document, MAX_DEPTH)
    if fields.text("checksum") != checksum(document):
        raise ValueError("its checksum does not match: it was edited or damaged after it was saved")
    return fields


def _check_depth(value: Any, levels_left: int) -> None:
    if isinstance(value, dict | list):
        if levels_left == 0:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels_left - 1)


class _Packer:
    """Turns a payload into JSON values, counting the bytes of its arrays."""

    def __init__(self) -> None:
        self.array_bytes = 0

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            self.array_bytes += value.nbytes
            return encode_array(value)
        if isinstance(value, dict):
            # JSON would turn other keys into text silently.
            if not all(isinstance(key, str) and key != ARRAY_KEY for key in value):
                raise TypeError(f"a model file cannot hold a mapping with the keys {list(value)}")
            return {key: self.pack(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        return plain(value)


class _Unpacker:
    """Turns JSON values back into a payload, within one budget for all its arrays."""

    def __init__(self) -> None:
        self._bytes_left = MAX_ARRAY_BYTES

    def unpack(self, value: Any, where: str) -> Any:
        if isinstance(value, list):
            return [self.unpack(item, f"{where}[{i}]") for i, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if ARRAY_KEY not in value:
            return {key: self.unpack(item, f"{where}.{key[:40]}") for key, item in value.items()}
        array = decode_array(Fields(value, where), self._bytes_left)
        self._bytes_left -= array.nbytes
        return array
