"""The quick path for CSV: split a block of regular rows in NumPy, with no Python object per cell.

A block qualifies if each line has the same number of short values, and quotes only enclose whole
values that hold no quote or line break. Anything else is left to the `csv` module, this path's oracle.
"""

import numpy as np
import pandas as pd

from opus.readers.grid import Batch, Piece

_MOST_BYTES = 128  # in one value; each 8 cost a pass over the column
_QUOTE, _NEWLINE = b'"\n'
_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


def split_plain(block: str, separator: str, first_line: int) -> Batch | None:
    """The rows of `block`, whose lines all end in a line break; None if it does not qualify."""
    data = np.frombuffer(block.encode() + bytes(_MOST_BYTES + 8), np.uint8)
    ends = np.flatnonzero((data == ord(separator)) | (data == _NEWLINE))
    quotes = np.flatnonzero(data == _QUOTE) if '"' in block else np.empty(0, np.intp)
    if len(quotes):
        ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    n_rows = block.count("\n")
    width = len(ends) // max(n_rows, 1)
    if width < 2 or len(ends) != n_rows * width or (data[ends[width - 1 :: width]] != _NEWLINE).any():
        return None
    starts = np.concatenate([[0], ends[:-1] + 1])
    if len(quotes):
        quoted = (data[starts] == _QUOTE) & (data[ends - 1] == _QUOTE) & (ends - starts > 1)
        if 2 * np.count_nonzero(quoted) != len(quotes):
            return None
        starts, ends = starts + quoted, ends - quoted
    lengths = ends - starts
    if lengths.max() > _MOST_BYTES:
        return None
    words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # the 8 bytes from each position on
    pieces = [_piece(words, starts[i::width].copy(), lengths[i::width].copy()) for i in range(width)]
    return Batch(np.arange(first_line, first_line + n_rows), pieces)


def _piece(words: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Piece:
    """Values hold no NUL, so two are equal just when their zero-padded words are."""
    padded = [
        words[starts + offset] & _LOW_BYTES[np.clip(lengths - offset, 0, 8)]
        for offset in range(0, max(lengths.max(), 1), 8)
    ]
    codes, distinct = pd.factorize(padded[0])
    for word in padded[1:]:
        if len(distinct) > 0.9 * len(codes):  # little is left to gain, and a piece's texts may repeat
            codes = distinct = np.arange(len(codes))
            break
        codes, distinct = pd.factorize(codes * len(codes) + pd.factorize(word)[0])
    rows = np.empty(len(distinct), np.intp)
    rows[codes] = np.arange(len(codes))
    chosen = [word[rows] for word in padded] + [np.zeros(len(rows), np.uint64)]
    text = np.stack(chosen, axis=1).astype("<u8", copy=False).view(np.uint8)
    with_one_nul = np.arange(text.shape[1]) <= lengths[rows, None]
    return Piece.packed(text[with_one_nul].tobytes().decode(), codes)
