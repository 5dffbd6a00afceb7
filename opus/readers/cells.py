"""One column's cells as distinct texts and a code per row, so that each text is parsed once."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from opus.readers.grid import shorten

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060]")


def tidy(text: str) -> str:
    """Text without padding, with each accent in its composed form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.strip()


@dataclass(frozen=True)
class Cells:
    """Row i holds `values[codes[i]]`, or is missing if its code is -1. No value repeats."""

    name: str
    values: list[str]
    codes: np.ndarray
    lines: np.ndarray
    first_year: int | None = None  # the earliest that a two-digit year can mean

    @classmethod
    def of(cls, name: str, texts: pa.ChunkedArray, lines: np.ndarray, *, verbatim: bool) -> "Cells":
        encoded = texts.dictionary_encode().combine_chunks()
        codes = (encoded.indices.fill_null(-1) if texts.null_count else encoded.indices).to_numpy()
        cells = cls(name, encoded.dictionary.to_numpy(zero_copy_only=False).tolist(), codes, lines)
        return cells if verbatim else cells.respelled(list(map(tidy, cells.values)))

    def respelled(self, texts: list[str] | list[str | None]) -> "Cells":
        """These cells with a new text for each value; None makes it missing."""
        if texts == self.values:
            return self
        codes = {text: code for code, text in enumerate(t for t in dict.fromkeys(texts) if t is not None)}
        recoded = np.array([-1 if text is None else codes[text] for text in (*texts, None)], np.int32)
        return replace(self, values=list(codes), codes=recoded[self.codes])

    def without(self, marks: Collection[str]) -> "Cells":
        """These cells with `marks` turned into missing values."""
        if frozenset(marks).isdisjoint(self.values):
            return self
        return self.respelled([None if value in marks else value for value in self.values])

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def place(self, index: int) -> str:
        """Where `values[index]` first stands, to begin a message."""
        line = self.lines[np.argmax(self.codes == index)]
        return f"line {line}, column {shorten(self.name)}: {shorten(self.values[index])}"
