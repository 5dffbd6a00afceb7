"""A folder of Parquet: which files are its parts, and what its subfolders key=value say."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from opus.data.values import clock

# Tables that keep deleted, replaced or uncommitted rows among their files: a mark, and what reads them.
_LOGGED = {
    "_delta_log": ("a Delta Lake table", "deltalake.DeltaTable(path).to_pandas()"),
    ".hoodie": ("a Hudi table", "the package hudi, or Spark"),
    "metadata/[v0-9]*.metadata.json*": ("an Iceberg table", "pyiceberg's table.scan().to_pandas()"),
    "_spark_metadata": ("the output of a Spark stream", "Spark"),
}
_WRITES_NULL = re.compile(r"DuckDB($| version v(0|1\.[0-4])\.)")
_WHOLE = r"0|-?[1-9][0-9]*"
_FLOAT = r"(?i)-?((0|[1-9][0-9]*)(\.(0|[0-9]*[1-9])(e[-+]?[0-9]+)?|e[-+][0-9]+)?|inf|infinity|nan)"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
# How writers spell each type. The first pattern that all of a key's values match decides.
_SPELLINGS = {
    _WHOLE: [pa.int64(), pa.uint64()],
    _FLOAT: [pa.float64()],
    **{rf"-?(0|[1-9][0-9]*)\.[0-9]{{{scale}}}": [pa.float64()] for scale in range(2, 19)},  # decimals
    "true|false|True|False": [pa.bool_()],
    _DAY: [pa.date32()],
    _DAY + "([ T].+)?": [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")],
}


def part_files(path: Path) -> list[str]:
    """In alphabetical order. Names that start with _ or . are not data, but for folders key=value."""
    if not path.is_dir():
        return [path.as_posix()]
    for parent in path.resolve().parents:
        _refuse_logged(parent)
    files = []
    for folder, subfolders, names in os.walk(path, onerror=_raise, followlinks=True):
        _refuse_logged(Path(folder))
        subfolders[:] = [name for name in subfolders if name[0] not in "_." or "=" in name]
        files += [Path(folder, name).as_posix() for name in names if name[0] not in "_."]
    return sorted(files)


def _raise(error: OSError) -> None:
    raise error


def _refuse_logged(folder: Path) -> None:
    for mark, (kind, reader) in _LOGGED.items():
        if any(folder.glob(mark)):
            raise ValueError(
                f"{folder} is {kind}, whose files may hold rows that are not part of it: read it with "
                f"{reader}, and pass that frame or save it as plain Parquet"
            )


def keys_of(part: Path, stored: Collection[str], writer: str) -> dict[str, str | None]:
    """The text of each key in a part's relative path, except for the columns that it stores itself."""
    gaps = ["__HIVE_DEFAULT_PARTITION__", *(["NULL"] if _WRITES_NULL.match(writer) else [])]
    pairs = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    keys = {unquote(name): None if text in gaps else unquote(text) for name, text in pairs}
    return {name: text for name, text in keys.items() if name not in stored}


def key_values(texts: list[str | None], field: pa.Field, from_pandas: dict[str, Any] | None) -> pa.Array:
    """A key's value in each part, of the type that other parts or pandas declare, or else that it spells."""
    array = pa.array(texts, pa.string())
    if field.type != pa.null():
        return array.cast(field.type)
    noted = {column["name"]: column for column in (from_pandas or {}).get("columns", [])}.get(field.name, {})
    if noted.get("pandas_type") == "unicode" or (dtype := noted.get("numpy_type", "")).startswith("str"):
        return array
    if dtype.startswith("timedelta64"):  # which Arrow writes as counts
        return array.cast("int64").cast(pa.array(pd.array([], dtype)).type)
    if noted.get("pandas_type") in ("float32", "float64"):
        return array.cast(noted["pandas_type"])
    return _as_spelled(array)


def _as_spelled(texts: pa.Array) -> pa.Array:
    """Text stays text wherever a type would lose some of it: 007, or 1.10 beside 1.2."""
    distinct = texts.drop_null().unique()
    for pattern, kinds in _SPELLINGS.items():
        if all(re.fullmatch(pattern, text) for text in distinct.to_pylist()):
            for kind in kinds:
                with suppress(pa.ArrowInvalid):
                    if len(distinct.cast(kind).unique()) == len(distinct):
                        return texts.cast(kind)
            break
    if all(map(clock, distinct.to_pylist())):
        return pa.array(map(clock, texts.to_pylist()), pa.time64("us"))
    return texts
