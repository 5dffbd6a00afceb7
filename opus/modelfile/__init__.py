"""Model files, and the fitted state in pickles: a versioned payload that is checked on the way in.

A model class has a `_kind`, `_to_payload()` and a classmethod `_from_payload(payload)`; see `fields`.
It may have a `_reading`, a JSON object that says how its training file was read.
The format is described in docs/model-files.md.
"""

import hashlib
import json
import os
import pkgutil
import re
from typing import Any, ClassVar, Self

import numpy as np

from opus._util.files import atomic_write
from opus._util.version import __version__
from opus.modelfile import aliases, old_pickles
from opus.modelfile.annotated import read_record, write_value
from opus.modelfile.arrays import ARRAY_KEY, decode_array, encode_array
from opus.modelfile.fields import Fields, plain, without_originals
from opus.modelfile.migration import migrated

FORMAT = "opus-rules model"
VERSION = 3
MAX_FILE_BYTES = 2**30
MAX_ARRAY_BYTES = 2**31
MAX_DEPTH = 32

# A file chooses among these by key; it never names a module or a class.
_KINDS = {
    "alerts": "opus:AlertClassifier",
    "cover": "opus:CoverClassifier",
    "rule_boost_classifier": "opus:RuleBoostClassifier",
    "rule_boost_regressor": "opus:RuleBoostRegressor",
    "rule_features": "opus:RuleFeatures",
    "rule_set": "opus:RuleSet",
    "search_result": "opus:SearchResult",
    "segment": "opus:Segment",
    "segments": "opus:Segments",
    "cause": "opus:Cause",
    "changes": "opus:Changes",
    "multitree": "multitree:MultiTreeClassifier",
    "multitree_regressor": "multitree:MultiTreeRegressor",
    "archetype": "multitree:Archetype",
    "archetype_regressor": "multitree.archetype:RegressionArchetype",
}
_SIGNATURE = re.compile(rb'"format"\s*:\s*"opus-rules model"')

aliases.install()


class Pickled:
    """A dataclass with a `_kind`, which pickles as its payload: by default, its annotated fields."""

    _kind: ClassVar[str]

    def _to_payload(self) -> dict[str, Any]:
        return write_value(self)

    @classmethod
    def _from_payload(cls, payload: dict[str, Any]) -> Self:
        return read_record(cls, Fields(payload))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        """A pickle names one of our classes by its kind, and a user's subclass as usual."""
        cls, ours = type(self), pkgutil.resolve_name(_KINDS[self._kind])
        known = {*dir(ours), *ours.__dataclass_fields__}
        added = {name: value for name, value in vars(self).items() if name not in known}
        payload = for_pickle(self._to_payload())
        return restore, (self._kind, VERSION, payload, added, None if cls is ours else cls)

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        """Only the pickles of the first two releases come this way."""
        if self._kind == "segments":
            state = vars(
                restore(self._kind, old_pickles.VERSION, for_pickle(old_pickles.segments(state)), {})
            )
        vars(self).update(state)


class Stored(Pickled):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `opus.load` reads. It holds conditions and figures, but no rows."""
        save(self, path)


def restore(kind: str, version: int, payload: Any, attributes: dict[str, Any], subclass: Any = None) -> Any:
    """Pickles call this by name, so it must keep its place and its arguments."""
    model = pkgutil.resolve_name(_KINDS[kind])._from_payload(current(kind, version, payload))
    if subclass:
        model, attributes = object.__new__(subclass), vars(model) | attributes
    vars(model).update(attributes)
    return model


def current(kind: str, version: int, payload: dict[str, Any]) -> dict[str, Any]:
    """A payload of any released format, in today's."""
    _check_version(version)
    return migrated(kind, version, payload)


def for_pickle(value: Any) -> Any:
    """A payload as it would come back from a file, without the cost of writing one."""
    if isinstance(value, dict):
        return {key: for_pickle(item) for key, item in value.items()}
    return list(map(for_pickle, value)) if isinstance(value, list | tuple) else plain(value)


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
    """Read whatever `save(path)` wrote, or a rule set from a file of rule text.

    Nothing in the file is executed. A file that is cut short, edited, too large, inconsistent or from a
    newer format raises a ValueError that names the cause.
    """
    try:
        content = _read(path)
        start = content[:4096].decode(json.detect_encoding(content), "replace").lstrip()
        if start and start[0] not in "{[" and not _SIGNATURE.search(content):
            return _from_text(content)
        document = _verified(_parse(content))
        payload = _Unpacker().unpack(document.child("model").mapping, "model")
        reading = {} if document.is_null("reading") else {"_reading": document.child("reading").mapping}
        return restore(document.text("kind", _KINDS), document.integer("version"), payload, reading)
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


def _from_text(content: bytes) -> Any:
    try:
        return pkgutil.resolve_name(_KINDS["rule_set"]).parse(content.decode(json.detect_encoding(content)))
    except ValueError as error:
        raise ValueError(f"it is not a model file, and as rule text: {error}") from None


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
    _check_version(fields.integer("version", low=1))
    _check_depth(document, MAX_DEPTH)
    if fields.text("checksum") != checksum(document):
        raise ValueError("its checksum does not match: it was edited or damaged after it was saved")
    return fields


def _check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, which is newer than opus-rules {__version__} reads "
            f"(up to {VERSION}); upgrade opus-rules"
        )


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
            return {key: self.pack(item) for key, item in without_originals(value).items()}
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
            items = without_originals(value).items()
            return {key: self.unpack(item, f"{where}.{key[:40]}") for key, item in items}
        array = decode_array(Fields(value, where), self._bytes_left)
        self._bytes_left -= array.nbytes
        return array
