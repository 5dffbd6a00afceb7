"""The one parser of conditions and rules. It needs no table."""

import ast
import re
import warnings
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any, NamedTuple

from opus.data.values import MISSING, Value, clock, plain_value


class TextError(ValueError):
    """A mistake in rule text, `start` characters into it."""

    def __init__(self, problem: str, start: int = 0) -> None:
        super().__init__(problem, start)
        self.problem, self.start = problem, start

    def __str__(self) -> str:
        return f"character {self.start + 1}: {self.problem}"


class Word(NamedTuple):
    """A name or a value. Rules print the text "2" and the number 2 alike, so a bare word may be either."""

    text: str
    quoted: bool = False

    @property
    def value(self) -> Value | None:
        """What the word most likely stands for."""
        if self.quoted:
            return self.text
        if self.text in _KEYWORDS:
            return _KEYWORDS[self.text]
        text = _MINUS.sub("-", self.text)
        for pattern, read in _LITERALS:
            if pattern.fullmatch(text):
                try:
                    return plain_value(read(text))
                except (ValueError, OverflowError):
                    break
        return self.text

    @property
    def cut(self) -> Any:
        """The same in a cut, where a time of day is no text and a midnight keeps its time."""
        value = Word(self.text).value
        if isinstance(value, str):
            return clock(value) or clock(f"0{value}") or value
        if self.quoted and not isinstance(value, date):  # SQL has taught people to quote dates
            return self.text
        return datetime.combine(value, time()) if type(value) is date and ":" in self.text else value

    @property
    def other(self) -> str:
        """The text that the word may stand for instead: 2 for "2", and 9:30 for a time's "09:30:00"."""
        return str(self.cut) if not self.quoted and isinstance(self.cut, time) else self.text


class Comparison(NamedTuple):
    column: Word
    operator: str
    operands: tuple[Word | None, ...]  # None is the missing value in a set
    start: int  # of the column in the text


_MINUS = re.compile("^[\N{MINUS SIGN}\N{EN DASH}]")
_KEYWORDS = {"True": True, "False": False}
_LITERALS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(r"[-+]?(0|[1-9][0-9]*)"), int),  # 007 is a code
    (re.compile(r"[-+]?(((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|inf)"), float),
    (re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:.*)?"), datetime.fromisoformat),
]

# A bare word runs up to the next of these, which is why `values.value_text` quotes text that holds one.
_STOP = r"\s(?:and|then)(?!\S)|\s(?:[!<>=]?=|[<>])\s|\sis\s+(?:not\s+)?missing\b|\s(?:not\s+)?in\s*\{"
_OPENING = r"""'"\u201c\u201e\u2018"""  # the typographic quotes too
QUOTED = (
    r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|"""
    r"[\u201c\u201e][^\u201c\u201d\n]*[\u201c\u201d]|\u2018[^\u2018\n]*?\u2019(?!\w)"
)
_WORD = rf"({QUOTED}|(?![\s{_OPENING}])(?:(?!{_STOP}).)*(?!{_STOP})\S)"
_TIGHT = rf"({QUOTED}|(?![\s{_OPENING}])(?:(?!{_STOP})[^!<>=])*[^\s!<>=])"
_MEMBER = rf"\s*({QUOTED}|[^\s{_OPENING},{{}}](?:[^,{{}}]*[^\s,{{}}])?)\s*"
_END = r"(?=\s+(?:and|then)\s|\s*\Z)"
_SIGN = r"([!<>=]?=|[<>])"
_FORMS = [
    (kind, re.compile(pattern + _END, re.IGNORECASE))
    for kind, pattern in [
        ("set", rf"{_WORD}\s+(in|not\s+in)\s*\{{((?:{_MEMBER},)*{_MEMBER})\}}"),
        ("gap", rf"{_WORD}\s+(is\s+missing|is\s+not\s+missing)"),
        ("range", rf"{_WORD}\s+{_SIGN}\s+{_WORD}\s+{_SIGN}\s+{_WORD}"),
        ("test", rf"{_WORD}\s+{_SIGN}\s+{_WORD}"),
        # As people type them, without the spaces that let a bare name hold a sign.
        ("range", rf"{_TIGHT}\s*(<=?)\s*{_TIGHT}\s*(<=?)\s*{_WORD}"),
        ("test", rf"{_TIGHT}\s*{_SIGN}\s*(?![<>=]){_WORD}"),
    ]
]
_JOINT = re.compile(r"\s+and\s+", re.IGNORECASE)
_OUTCOME = re.compile(rf"\s+then\s+({QUOTED}|.+?)(?:  \((pos|size) [^()]*\))?", re.IGNORECASE)


def read_rule(text: str) -> tuple[list[Comparison], Word | None, bool]:
    """The tests of "A and B" or "if A and B then C", the class C if any, and whether C is a mean."""
    text = text.strip()
    if text[:3].lower() == "if ":
        try:
            tests, end = read_comparisons(text, 3)
        except ValueError:
            if " then " in text:
                raise
        else:
            if outcome := _OUTCOME.fullmatch(text, end):
                is_mean = outcome[2] == "size"
                return tests, None if is_mean else read_word(outcome[1]), is_mean
    tests, end = read_comparisons(text, 0)  # a name may start with "if"
    if end < len(text):
        problem = f"cannot read {text[end:].strip()!r:.60}: a rule with a class starts with 'if'"
        raise TextError(problem, end + 1)
    return tests, None, False


def read_comparisons(text: str, start: int) -> tuple[list[Comparison], int]:
    """Those joined by "and" from `start` on, and where they end: at the end of the text, or before "then"."""
    if always := re.compile(r"true(?=\s+then\s|\Z)", re.IGNORECASE).match(text, start):
        return [], always.end()
    tests: list[Comparison] = []
    while True:
        for kind, form in _FORMS:
            if found := form.match(text, start):
                tests += _comparisons(kind, found)
                break
        else:
            raise TextError(
                f"cannot read the condition {text[start:]!r:.60}: write conditions such as age > 30, "
                "20 < age <= 30, job = clerk, job in {clerk, cook} or job is missing, joined by 'and'",
                start,
            )
        if not (joint := _JOINT.match(text, found.end())):
            return tests, found.end()
        start = joint.end()


def _comparisons(kind: str, found: re.Match[str]) -> list[Comparison]:
    start, operator = found.start(), " ".join(found[2].lower().split())
    first = read_word(found[1], start)
    if kind == "gap":
        return [Comparison(first, operator, (), start)]
    if kind == "set":
        return [Comparison(first, operator, read_members(found[3], found.start(3)), start)]
    second = read_word(found[3], found.start(3))
    if kind == "test":
        return [Comparison(first, "=" if operator == "==" else operator, (second,), start)]
    if not {operator, found[4]} <= {"<", "<="}:
        raise TextError(
            f"cannot use {found[0]!r:.60}: conditions are joined by 'and', and a range is written "
            "low < column <= high",
            start,
        )
    return [
        Comparison(second, operator.replace("<", ">"), (first,), found.start(3)),
        Comparison(second, found[4], (read_word(found[5], found.start(5)),), found.start(3)),
    ]


def read_members(text: str, start: int = 0) -> tuple[Word | None, ...]:
    """Words parted by commas, as in a set."""
    if not re.fullmatch(f"(?:{_MEMBER},)+", f"{text},"):
        raise TextError(f"cannot read {text!r:.60}: write values with commas between them", start)
    members = re.findall(f"{_MEMBER},", f"{text},")
    return tuple(None if member == MISSING else read_word(member, start) for member in members)


def read_word(text: str, start: int = 0) -> Word:
    if not re.fullmatch(QUOTED, text):
        return Word(text)
    if text[0] not in "'\"":  # as a word processor sets them
        return Word(text[1:-1], quoted=True)
    try:
        with warnings.catch_warnings(action="ignore"):  # a lone backslash stays one
            return Word(ast.literal_eval(text), quoted=True)
    except (SyntaxError, ValueError):
        raise TextError(f"cannot read the quoted text {text:.60}: write a backslash as two", start) from None


def values_named(text: str, values: Iterable[Any]) -> list[Any]:
    """The values that typed text may mean: the one spelled so, or else 1.0 for 1 and Yes for yes."""
    values, spelling, meant = list(values), text.strip().casefold(), Word(text).value
    return [value for value in values if str(value) == text] or [
        value for value in values if str(value).casefold() == spelling or value == meant
    ]
