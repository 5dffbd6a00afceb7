"""What every reader of cells produces: declared columns and batches of rows, still as text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

Kind = Literal["number", "text", "date", "boolean"]
Row = Sequence[str | None]  # None is a missing value

BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind | None = None  # None unless the file declares it
    nominal: bool = False  # declared to hold categories
    values: tuple[str, ...] | None = None  # the categories declared
    other_values_allowed: bool = False
    date_format: str | None = None  # as for strptime
    unnamed: bool = False
    left_out: str | None = None  # why the file does not want the column used


class Piece(NamedTuple):
    """One batch of a column. Its texts share one string: a str each would take ten times the memory."""

    texts: str  # each followed by a NUL
    codes: np.ndarray  # a row's index among the texts; -1 is missing

    @classmethod
    def packed(cls, texts: str, codes: np.ndarray) -> "Piece":
        return cls(texts, codes.astype(np.min_scalar_type(-2 - codes.max(initial=0))))

    @property
    def n_texts(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    def values(self) -> list[str]:
        return self.texts.split("\0")[:-1]

    def equals(self, text: str) -> np.ndarray:
        """Which rows hold `text`."""
        if f"\0{text}\0" not in "\0" + self.texts:
            return np.zeros(len(self.codes), bool)
        return np.array([value == text for value in self.values()] + [False])[self.codes]


class Batch(NamedTuple):
    lines: np.ndarray  # where each row begins in the file
    pieces: list[Piece]  # one per column

    @classmethod
    def of(cls, lines: Sequence[int] | np.ndarray, rows: Sequence[Row], width: int) -> "Batch":
        """Pack rows that all have `width` cells."""
        cells = np.fromiter(chain.from_iterable(rows), object, len(rows) * width).reshape(len(rows), width)
        columns = map(pd.factorize, cells.T)
        pieces = [Piece.packed("\0".join([*texts.tolist(), ""]), codes) for codes, texts in columns]
        return cls(np.asarray(lines, np.int64), pieces)

    def cells(self) -> np.ndarray:
        """Rows by columns, of str or None."""
        return np.array([np.array([*piece.values(), None], object)[piece.codes] for piece in self.pieces]).T


@dataclass
class Grid:
    columns: list[Column]
    batches: Iterator[Batch]
    label: str | None = None
    weights: str | None = None
    verbatim: bool = False  # the format has its own quoting and missing mark: take cells as they are
    usual_decimal: str | None = "."  # settles 1.234 when no other number does


def kind_of(column: pd.Series) -> Kind:
    dtype = column.dtype.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
    kinds: dict[str, Kind] = {"b": "boolean", "M": "date", "i": "number", "u": "number", "f": "number"}
    return kinds.get(dtype.kind, "text")


def batch_rows(width: int) -> int:
    return max(BATCH_CELLS // max(width, 1), 64)


def batches_of(rows: Iterable[tuple[int, Row]], width: int) -> Iterator[Batch]:
    """Group numbered rows, each of which must have one cell per declared column."""
    rows = iter(rows)
    while group := list(islice(rows, batch_rows(width))):
        for line, row in group:
            if len(row) != width:
                raise ValueError(f"line {line} has {len(row)} values, but {width} columns are declared")
        yield Batch.of([line for line, _ in group], [row for _, row in group], width)


def check_names(names: Iterable[str], advice: str = "rename one") -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are called {shorten(name)}; {advice}")


def shorten(value: str) -> str:
    """A value quoted for a one-line message."""
    return repr(value if len(value) <= 40 else value[:37] + "...")
