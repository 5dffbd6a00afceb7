"""Conditions as bitsets, for learners that bring their own."""

from typing import Any

import numpy as np

from opus._core.problem import MAX_SIDE
from opus._util.checks import check_count


class BitMatrix:
    """One bitset of `n_rows` bits per condition: row j is bit `j % 64` of word `j // 64`.

    `words` is a C-contiguous uint64 array of shape (conditions, ceil(n_rows / 64)). It is not copied, so
    leave it unchanged while a search runs. Bits past `n_rows` are ignored.
    """

    def __init__(self, words: np.ndarray, n_rows: int) -> None:
        check_count("n_rows", n_rows)
        if not isinstance(words, np.ndarray) or words.dtype != np.uint64:
            given = getattr(words, "dtype", type(words).__name__)
            raise TypeError(
                f"words must be a uint64 array, not {given}; for booleans use BitMatrix.from_bool"
            )
        n_words = -(-n_rows // 64)
        if words.ndim != 2 or words.shape[1] != n_words:
            raise ValueError(
                f"for {n_rows} rows, words must have shape (conditions, {n_words}), not {words.shape}"
            )
        if not (words.flags.c_contiguous and words.flags.aligned):
            raise ValueError("words must be C-contiguous and aligned: pass a copy")
        if max(n_rows, len(words)) > MAX_SIDE:
            raise ValueError(f"a BitMatrix holds at most {MAX_SIDE:,} rows and as many conditions")
        self._words = words.view()
        self._words.flags.writeable = False
        self._n_rows = int(n_rows)

    @classmethod
    def from_bool(cls, covers: Any) -> "BitMatrix":
        """Pack a boolean array of shape (conditions, rows)."""
        covers = as_flags("covers", covers)
        if covers.ndim != 2:
            raise ValueError(f"covers must have shape (conditions, rows), not {covers.shape}")
        packed = np.zeros((len(covers), -(-covers.shape[1] // 64) * 8), np.uint8)
        packed[:, : -(-covers.shape[1] // 8)] = np.packbits(covers, axis=1, bitorder="little")
        return cls(packed.view("<u8").astype(np.uint64, copy=False), covers.shape[1])

    @property
    def words(self) -> np.ndarray:
        return self._words

    @property
    def n_rows(self) -> int:
        return self._n_rows

    @property
    def n_conditions(self) -> int:
        return len(self._words)

    def __repr__(self) -> str:
        return f"<BitMatrix: {self.n_conditions:,} conditions on {self.n_rows:,} rows>"


def as_flags(name: str, values: Any) -> np.ndarray:
    values = np.asarray(values)
    if values.dtype != np.bool_ and (values.dtype.kind not in "iuf" or not np.isin(values, (0, 1)).all()):
        raise ValueError(f"{name} must hold only True and False, or 0 and 1")
    return values.astype(np.bool_, copy=False)
