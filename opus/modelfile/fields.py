"""What a model hands to its file, and the checks on what comes back.

A payload is a dict of JSON values (no NaN or infinity) and numeric NumPy arrays. A model's
`_from_payload` reads it through `Fields`, whose every method raises a ValueError that names the field.
"""

import math
import reprlib
from collections.abc import Collection
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from opus.data.values import plain_value, value_from_json, value_to_json

_LABEL_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "str": (str,),
    "bytes": (str,),
    "object": (str, bool, int, float, date, datetime),
    **{f"{sign}int{bits}": (int,) for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (int, float) for bits in (16, 32, 64)},
    **{f"datetime64[{unit}]": (date, datetime) for unit in ("Y", "M", "D", "h", "m", "s", "ms", "us", "ns")},
}
# The most items that loading may pad. NumPy pads text to the longest, so past this, labels load as objects.
_MAX_PADDED = 2**22
# Beside their plain values, a payload has labels such as intervals as they are. Only a pickle keeps those.
ORIGINALS_KEY = "$originals"


def plain(value: Any) -> Any:
    """A NumPy number or text as Python's own; anything else as it is."""
    is_plain = isinstance(value, np.generic) and value.dtype.kind in "biufU"
    return value.item() if is_plain else value


def pack_labels(labels: np.ndarray) -> dict[str, Any]:
    """Class labels, for `Fields.labels` to give back with the same dtype."""
    dtype = {"U": "str", "S": "bytes"}.get(labels.dtype.kind, labels.dtype.name)
    values = [value_to_json(plain_value(label)) for label in labels]
    return {"dtype": dtype, "values": values, ORIGINALS_KEY: labels}


def without_originals(mapping: dict[str, Any]) -> dict[str, Any]:
    """What a file holds of one object of a payload."""
    if ORIGINALS_KEY in mapping and (dtype := mapping.get("dtype", "object")) not in _LABEL_TYPES:
        raise TypeError(f"a model file cannot hold class labels of type {dtype}")
    return {key: item for key, item in mapping.items() if key != ORIGINALS_KEY}


class Fields:
    """One JSON object of a model file, read with its types and ranges checked."""

    def __init__(self, mapping: Any, where: str = "model") -> None:
        if not isinstance(mapping, dict):
            raise ValueError(f"{where} must be an object, not {reprlib.repr(mapping)}")
        self.mapping: dict[str, Any] = mapping
        self._where = where

    def raw(self, name: str) -> Any:
        """The field unchecked, for a reader that validates it itself."""
        if name not in self.mapping:
            raise ValueError(f"{self._where}.{name} is missing")
        return self.mapping[name]

    def is_null(self, name: str) -> bool:
        """Whether an optional field is null or absent."""
        return self.mapping.get(name) is None

    def require(self, holds: Any, name: str, expected: str) -> None:
        """Raise "<field> must be <expected>" unless `holds`."""
        if not holds:
            value = self.mapping.get(name)
            found = "" if isinstance(value, np.ndarray) else f", not {reprlib.repr(value)}"
            raise ValueError(f"{self._where}.{name} must be {expected}{found}")

    def flag(self, name: str) -> bool:
        value = self.raw(name)
        self.require(isinstance(value, bool), name, "true or false")
        return value

    def integer(self, name: str, low: int = 0, high: int = 2**63 - 1) -> int:
        """An integer with low <= value <= high."""
        value = self.raw(name)
        self.require(type(value) is int and low <= value <= high, name, f"an integer from {low} to {high}")
        return value

    def number(self, name: str, low: float = -math.inf, high: float = math.inf) -> float:
        """A finite int or float, as stored, with low <= value <= high."""
        value = self.raw(name)
        self.require(type(value) in (int, float) and abs(value) < 1e308, name, "a finite number")
        self.require(low <= value <= high, name, f"from {low} to {high}")
        return value

    def text(self, name: str, choices: Collection[str] | None = None) -> str:
        value = self.raw(name)
        self.require(isinstance(value, str), name, "text")
        if choices is not None:
            self.require(value in choices, name, f"one of {', '.join(choices)}")
        return value

    def items(self, name: str) -> list[Any]:
        """A list whose items are not checked."""
        value = self.raw(name)
        self.require(isinstance(value, list), name, "a list")
        return value

    def child(self, name: str) -> "Fields":
        return Fields(self.raw(name), f"{self._where}.{name}")

    def children(self, name: str) -> list["Fields"]:
        return [Fields(item, f"{self._where}.{name}[{i}]") for i, item in enumerate(self.items(name))]

    def labels(self, name: str) -> np.ndarray:
        """At least one label, all different, as written by `pack_labels`."""
        packed = self.child(name)
        if ORIGINALS_KEY in packed.mapping:
            return np.array(packed.raw(ORIGINALS_KEY))
        dtype = packed.text("dtype", _LABEL_TYPES)
        values: list[Any] = [value_from_json(item) for item in packed.items("values")]
        fits = all(type(value) in _LABEL_TYPES[dtype] for value in values)
        packed.require(values and fits, "values", f"one or more labels of type {dtype}")
        if dtype in ("str", "bytes") and len(values) * max(map(len, values)) > _MAX_PADDED:
            values, dtype = [text.encode() if dtype == "bytes" else text for text in values], "object"
        labels = np.array(values, dtype=dtype)
        packed.require(len(set(labels.tolist())) == len(values), "values", "all different")
        return labels

    def array(
        self,
        name: str,
        dtype: DTypeLike,
        shape: tuple[int | None, ...] = (None,),
        low: float = -math.inf,
        high: float = math.inf,
    ) -> np.ndarray:
        """A C-contiguous array of `dtype`, all finite and with low <= value <= high.

        None in `shape` admits any length. Integers may be stored in any integer type that holds them, but
        only a small array is widened, since that memory is beyond the file's budget.
        """
        value, wanted = self.raw(name), np.dtype(dtype)
        kinds = "iu" if wanted.kind in "iu" else wanted.kind
        is_array = isinstance(value, np.ndarray) and value.dtype.kind in kinds
        is_array = is_array and (value.itemsize >= wanted.itemsize or value.size <= _MAX_PADDED)
        self.require(is_array, name, f"an array of {wanted}")
        same_rank = value.ndim == len(shape)
        fits = same_rank and all(n in (None, found) for n, found in zip(shape, value.shape, strict=True))
        self.require(fits, name, f"of shape {shape}, not {value.shape}".replace("None", "any"))
        if value.size and wanted.kind != "b":
            limits: Any = np.finfo(wanted) if wanted.kind == "f" else np.iinfo(wanted)
            low, high = max(low, plain(limits.min)), min(high, plain(limits.max))
            # NaN fails both comparisons.
            inside = low <= value.min().item() and value.max().item() <= high
            self.require(inside, name, f"from {low} to {high} throughout")
        return np.ascontiguousarray(value, dtype=wanted)
