"""One column's cells as distinct texts and a code per row, so that each text is parsed once."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from opus.readers.grid import Piece, shorten

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060]")


def tidy(text: str) -> str:
    """Text without padding, with each accent in its composed form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.strip()


def tidied(piece: Piece) -> Piece:
    texts = piece.texts
    if texts.isascii() and not any(space in texts for space in " \t\n"):
        return piece
    return Piece("\0".join([*map(tidy, piece.values()), ""]), piece.codes)


def joined_codes(pieces: Sequence[Piece], index: np.ndarray) -> np.ndarray:
    """For each row of the pieces, the entry of `index` for its text; `index` has one per text, in order."""
    parts = np.split(index, np.cumsum([piece.n_texts for piece in pieces[:-1]], dtype=np.intp))
    codes = [np.append(part, -1)[piece.codes] for part, piece in zip(parts, pieces, strict=True)]
    return np.concatenate(codes, dtype=np.int32)


@dataclass(frozen=True)
class Cells:
    """Row i holds `values[codes[i]]`, or is missing if its code is -1. Values may repeat."""

    name: str
    values: list[str]
    codes: np.ndarray
    lines: np.ndarray

    @classmethod
    def join(cls, name: str, pieces: Sequence[Piece], lines: np.ndarray) -> "Cells":
        values = "".join(piece.texts for piece in pieces).split("\0")[:-1]
        index = np.arange(len(values))
        if len(values) < len(lines) / 4:  # many repeats: merge them once, before every parser does
            index, distinct = pd.factorize(np.array(values, object))
            values = distinct.tolist()
        return cls(name, values, joined_codes(pieces, index), lines)

    def without(self, marks: Collection[str]) -> "Cells":
        """These cells with `marks` turned into missing values."""
        marks = frozenset(marks)
        if marks.isdisjoint(self.values):
            return self
        kept = ~np.fromiter(map(marks.__contains__, self.values), bool, len(self.values))
        values = np.array(self.values, object)[kept].tolist()
        return self._recoded(values, np.where(kept, np.cumsum(kept) - 1, -1))

    def distinct(self) -> "Cells":
        """These cells with each value once."""
        codes, values = pd.factorize(np.array(self.values, object))
        return self if len(values) == len(codes) else self._recoded(values.tolist(), codes)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def place(self, index: int) -> str:
        """Where `values[index]` first stands, to begin a message."""
        line = self.lines[np.argmax(self.codes == index)]
        return f"line {line}, column {shorten(self.name)}: {shorten(self.values[index])}"

    def _recoded(self, values: list[str], new_codes: np.ndarray) -> "Cells":
        return Cells(self.name, values, np.append(new_codes, -1).astype(np.int32)[self.codes], self.lines)
