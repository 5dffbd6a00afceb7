"""What every reader of cells produces: declared columns and batches of rows, still as text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

Kind = Literal["number", "text", "date", "time", "boolean"]
Row = Sequence[str | None]  # None is a missing value

BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind | None = None  # None unless the file declares it
    nominal: bool = False  # declared to hold categories
    values: tuple[str, ...] | None = None  # the categories declared
    stored: bool = False  # its batches hold typed values, as Parquet's do
    ordered: bool = False
    other_values_allowed: bool = False
    date_format: str | None = None  # as for strptime
    unnamed: bool = False
    notes: tuple[str, ...] = ()  # on reading it as the text that it is declared to be
    left_out: str | None = None  # why the file does not want the column used; "" if that has been noted


class CellBatch(NamedTuple):
    lines: np.ndarray  # where each row begins in the file
    texts: list[pa.Array]  # one for each column; null is a missing value

    @classmethod
    def of(cls, records: Sequence[tuple[int, Row]]) -> "CellBatch":
        lines, rows = zip(*records, strict=True)
        return cls(np.array(lines), [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)])


@dataclass
class CellGrid:
    columns: list[Column]
    batches: Iterator[CellBatch]
    labels: Sequence[str] = ()  # those declared; the first is the default
    weights: str | None = None
    verbatim: bool = False  # the format has its own quoting and missing mark: take cells as they are
    missing: tuple[str, ...] = ()  # the format's further marks for a missing value
    usual_decimal: str | None = "."  # settles 1.234 when no other number does


def kind_of(column: pd.Series) -> Kind:
    values = column.dtype.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if isinstance(values.dtype, pd.PeriodDtype):
        return "date"
    kinds: dict[str, Kind] = {"b": "boolean", "M": "date", **dict.fromkeys("iufm", "number")}
    return "time" if pd.api.types.infer_dtype(values) == "time" else kinds.get(values.dtype.kind, "text")


def named_columns(names: list[str]) -> list[Column]:
    return [Column(name or f"column_{i + 1}", unnamed=not name) for i, name in enumerate(names)]


def batch_rows(width: int) -> int:
    return max(BATCH_CELLS // max(width, 1), 64)


def batches_of(rows: Iterable[tuple[int, Row]], width: int) -> Iterator[CellBatch]:
    """Group numbered rows, each of which must have one cell per declared column."""
    rows = iter(rows)
    while group := list(islice(rows, batch_rows(width))):
        for line, row in group:
            if len(row) != width:
                raise ValueError(f"line {line} has {len(row)} values, but {width} columns are declared")
        yield CellBatch.of(group)


def check_names(names: Iterable[str], advice: str = "rename one") -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are called {shorten(name)}; {advice}")


def shorten(value: str) -> str:
    """A value quoted for a one-line message."""
    return repr(value if len(value) <= 40 else value[:37] + "...")
