"""Settle what one column cannot: is 1.234 a thousand, and is 01/02 in January?"""

from collections import defaultdict
from collections.abc import Iterable

from opus.readers.grid import shorten
from opus.readers.options import ReadOptions
from opus.readers.values.inference import Reading

_OPTION = {"number": "decimal", "date": "date_order"}
_MEANING = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}


class Conventions:
    """The decimal marks and date orders seen so far in one file."""

    def __init__(self, options: ReadOptions, usual_decimal: str | None) -> None:
        self._options = options
        self._usual_decimal = usual_decimal
        self._seen: dict[str, set[str]] = defaultdict(set)
        self._chosen: dict[str, str] = {}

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
            raise ValueError(
                f"column {shorten(name)} begins with {_MEANING[earlier]}, but does not keep to it"
            )
        self._chosen[name] = earlier or self._settle(reading)
        return self._chosen[name]

    def notes(self) -> list[str]:
        used = set(self._chosen.values())
        return [f"read with {meaning}" for key, meaning in _MEANING.items() if key in used and key != "."]

    def _settle(self, reading: Reading) -> str:
        option, seen = _OPTION[reading.kind], self._seen[reading.kind]
        if len(reading.candidates) == 1:
            return next(iter(reading.candidates))
        if told := getattr(self._options, option):
            return told
        if len(seen) == 1:
            return next(iter(seen))
        # Without a sign of commas, 1.234 is taken for a fraction; 1,234 is never guessed.
        usual = self._usual_decimal
        if usual and not seen and usual in reading.candidates and reading.candidates[usual].dtype.kind == "f":
            return usual
        ways = " or ".join(f"{option}={key!r} for {_MEANING[key]}" for key in reading.candidates)
        raise ValueError(f"{reading.example} can be read in two ways; give {ways}")
