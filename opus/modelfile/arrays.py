"""Numeric arrays as JSON objects: little-endian bytes, shuffled, deflated, in base64."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from opus.modelfile.fields import Fields

ARRAY_KEY = "$array"
_DTYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
)
_MAX_DIMENSIONS = 4


def encode_array(array: np.ndarray) -> dict[str, Any]:
    if array.dtype.name not in _DTYPES:
        raise TypeError(f"a model file cannot hold an array of {array.dtype}")
    flat = np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("<")).reshape(-1)
    # All first bytes, then all second bytes: the high bytes of small numbers become long runs.
    planes = flat.view(np.uint8).reshape(-1, array.itemsize).T.tobytes()
    data = base64.b64encode(zlib.compress(planes)).decode("ascii")
    return {ARRAY_KEY: array.dtype.name, "shape": list(array.shape), "data": data}


def decode_array(fields: Fields, max_bytes: int) -> np.ndarray:
    """The array that `encode_array` wrote. Nothing is inflated beyond the declared size or `max_bytes`."""
    dtype, shape = np.dtype(fields.text(ARRAY_KEY, _DTYPES)), fields.items("shape")
    is_shape = len(shape) <= _MAX_DIMENSIONS and all(type(n) is int and 0 <= n < 2**31 for n in shape)
    fields.require(is_shape, "shape", f"a list of at most {_MAX_DIMENSIONS} lengths")
    n_bytes = math.prod(shape) * dtype.itemsize
    fields.require(n_bytes <= max_bytes, "shape", f"within the {max_bytes:,} bytes left for arrays")

    data, inflater = fields.text("data"), zlib.decompressobj()
    try:
        planes = inflater.decompress(base64.b64decode(data, validate=True), n_bytes + 1)
    except (ValueError, zlib.error):
        planes = b""
    fields.require(inflater.eof and len(planes) == n_bytes, "data", f"{n_bytes} deflated bytes in base64")

    flat = np.frombuffer(planes, np.uint8).reshape(dtype.itemsize, -1).T.flatten()
    values = flat != 0 if dtype.kind == "b" else flat.view(dtype.newbyteorder("<"))
    return values.astype(dtype, copy=False).reshape(shape)
