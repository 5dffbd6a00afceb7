"""Settle what one column cannot: is 1.234 a thousand, and is 01/02 in January? Remark on doubts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from opus.readers.grid import shorten
from opus.readers.options import CONVENTIONS, ReadOptions
from opus.readers.values.inference import Reading

_OPTION = {"number": "decimal", "date": "date_order"}
_MEANING = {".": "a decimal point", ",": "a decimal comma", "dmy": "the day first", "mdy": "the month first"}
MOST_CATEGORIES = 1000
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_DATE_NAME = re.compile(r"date|datum|day|when|time|stamp|born|created|updated", re.IGNORECASE)
_SERIAL_DAYS = (18_264, 54_789)  # 1950 to 2050, as spreadsheets count them


class Conventions:
    """The decimal marks and date orders seen so far in one file."""

    def __init__(self, options: ReadOptions, usual_decimal: str | None) -> None:
        self._options = options
        self._usual_decimal = usual_decimal
        self._seen: dict[str, set[str]] = defaultdict(set)
        self._chosen: dict[str, str] = {}
        self._remembered: set[str] = set()

    def observe(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            if len(reading.candidates) == 1 and "" not in reading.candidates:
                self._seen[reading.kind].update(reading.candidates)

    def choose(self, name: str, reading: Reading) -> str:
        """The key of the right candidate. A column keeps its convention from one chunk to the next."""
        if "" in reading.candidates:
            return ""
        earlier = self._chosen.get(name)
        if earlier and earlier not in reading.candidates:
            raise ValueError(f"column {shorten(name)} begins with {_MEANING[earlier]}, but changes")
        self._chosen[name] = earlier or self._settle(reading)
        return self._chosen[name]

    def notes(self) -> list[str]:
        used = set(self._chosen.values())
        notes = {key: f"read with {meaning}" for key, meaning in _MEANING.items() if key in used - {"."}}
        notes |= {key: f"read with {_MEANING[key]}, as in training" for key in sorted(self._remembered)}
        return list(notes.values())

    def found(self) -> dict[str, str]:
        """The options that would read another file as all of this one was read."""
        used = {name: {*keys} & {*self._chosen.values()} for name, keys in CONVENTIONS.items()}
        return {name: keys.pop() for name, keys in used.items() if len(keys) == 1}

    def _settle(self, reading: Reading) -> str:
        option, seen = _OPTION[reading.kind], self._seen[reading.kind]
        if len(reading.candidates) == 1:
            return next(iter(reading.candidates))
        if told := getattr(self._options, option):
            return told
        if len(seen) == 1:
            return next(iter(seen))
        if (remembered := self._options.usual.get(option)) in reading.candidates:
            self._remembered.add(remembered)
            return remembered
        # Without a sign of commas, 1.234 is taken for a fraction; 1,234 is never guessed.
        usual = self._usual_decimal
        if usual and not seen and usual in reading.candidates and reading.candidates[usual].dtype.kind == "f":
            return usual
        ways = " or ".join(f"{option}={key!r} for {_MEANING[key]}" for key in reading.candidates)
        raise ValueError(f"{reading.example} can be read in two ways; give {ways}")


def doubts(name: str, reading: Reading) -> Iterator[str]:
    """Remarks on a column that was read as written, but may not say what its author meant."""
    values = reading.candidates.get("", reading.candidates.get(".", ()))
    if reading.kind == "number" and len(values) and _DATE_NAME.search(name):
        if _SERIAL_DAYS[0] <= values.min() and values.max() <= _SERIAL_DAYS[1]:
            yield "read as numbers; if they are a spreadsheet's day numbers, save them formatted as dates"
    elif reading.kind == "text" and len(values) <= MOST_CATEGORIES:
        if "NA" in (texts := values.tolist()) and not hasattr(values, "categories"):
            yield "'NA' is a value like any other; missing=['NA'] reads it as missing"
        seen: dict[str, str] = {}  # by their spelling without case, width, curly punctuation or a full stop
        for text in texts:
            key = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).casefold().removesuffix(".")
            if seen.setdefault(key, text) != text:
                yield f"{shorten(seen[key])} and {shorten(text)} count as different values"
                return
