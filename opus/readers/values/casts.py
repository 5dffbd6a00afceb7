"""Columns that Arrow converts whole, with no Python object for each value."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from opus.readers.values import dates, numbers
from opus.readers.values.conventions import MOST_CATEGORIES
from opus.readers.values.inference import MISSING_WORDS, TEXT, Reading, missing_note


def cast_column(texts: pa.ChunkedArray, marks: set[str]) -> Reading | None:
    """What `infer` would give, for plain values that seldom repeat; None if any needs a closer look."""
    if len(first := texts[:64].unique()) < 16:
        return None
    head, gaps = [text for text in first.to_pylist() if text is not None], marks | MISSING_WORDS
    filled = [text for text in map(str.strip, head) if text not in gaps]
    if (keys := list(numbers.plain_numbers(filled))) in ([""], ["."]) and filled:
        # A failed cast costs as much as one that works, and would not see a mark that is a number.
        plain = filled == head and not any(map(numbers.parse_number, marks))
        return (_numbers(texts, keys[0], marks) if plain else None) or _numbers(texts, keys[0], marks, gaps)
    if keys or len(texts[: 2 * MOST_CATEGORIES].unique()) <= MOST_CATEGORIES + len(marks):
        return None
    if dates.ISO_COLUMN.fullmatch("\0".join(filled) + "\0"):
        texts, notes = _without(texts, gaps, marks)
        with suppress(ValueError):
            moments, unit = texts.cast(pa.timestamp("us")).to_numpy(), dates.to_dates(filled, "ISO8601").unit
            return Reading("date", {"": pd.array(moments).as_unit(unit, round_ok=False)}, None, notes=notes)
    parsers = (numbers.parse_number, dates.iso_spellings, dates.parse_time)
    if len(filled) < 50 or any(parse(text) for parse in parsers for text in filled):
        return None
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        return None
    return Reading("text", {"": pd.array(_without(texts, marks, marks)[0].to_pandas(), TEXT)}, None)


def with_accounting_zeros(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Accounting formats save zero as a dash. Without a currency, only their padding tells it from a gap.

    They put one space where a negative has its bracket, and after the dash one more for each decimal.
    """
    if not any(text and text[-1] in " )" for text in texts[:16].to_pylist()):
        return texts
    amounts = pc.match_substring_regex(texts, r"^([-( ]*[\d.,' ]*\d[ )]| *- {1,3}| *)$")
    telling = pc.match_substring_regex(texts, r"^ *-   $|\)$|\d,\d{3} $")
    if pc.all(amounts).as_py() and pc.any(telling).as_py():
        return pc.replace_substring_regex(texts, "^ *- +$", "0")
    return texts


def _without(texts: pa.ChunkedArray, gaps: Collection[str], marks: set[str]) -> tuple[Any, tuple[str, ...]]:
    """The texts, trimmed and with nulls for `gaps`, and a note on those that are not among `marks`."""
    found = pc.is_in(texts := pc.ascii_trim_whitespace(texts), pa.array(gaps, pa.string()))
    words = [word for word in texts.filter(found).unique().to_pylist() if word not in marks]
    return pc.if_else(found, None, texts) if pc.any(found).as_py() else texts, missing_note(words)


def _numbers(texts: pa.ChunkedArray, key: str, marks: set[str], gaps: Collection[str] = ()) -> Reading | None:
    texts, notes = _without(texts, gaps, marks) if gaps else (texts, ())
    try:
        cast = texts.cast("float64" if key else "int64")
    except pa.ArrowInvalid:
        return None
    values = np.require((cast.fill_null(0) if texts.null_count else cast).to_numpy(), requirements="W")
    # Arrow also takes 007, 0x1F and nan.
    whole = texts.filter(values == np.floor(values)) if key else texts
    padded = whole.filter(pc.and_(pc.starts_with(whole, "0"), pc.greater(pc.binary_length(whole), 1)))
    if np.isnan(values).any() or (numbers.has_code(padded.unique().to_pylist()) if key else len(padded)):
        return None
    codes = np.where(texts.is_null().to_numpy(), -1, np.arange(len(texts))) if texts.null_count else None
    return Reading("number", {key: values}, codes, notes=notes)
