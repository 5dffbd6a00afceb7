"""Reads back the text of a rule, without a table."""

import ast
import re
import warnings
from datetime import date, datetime, time
from typing import Any, NamedTuple

from opus.data.values import MISSING, Value, clock, plain_value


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
        for pattern, read in _LITERALS:
            if pattern.fullmatch(self.text):
                try:
                    return plain_value(read(self.text))
                except (ValueError, OverflowError):
                    break
        return self.text

    @property
    def cut(self) -> Any:
        """The same after `<=` or `>`, where a time of day is no text and a midnight keeps its time."""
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


class Test(NamedTuple):
    column: Word
    operator: str
    operands: tuple[Word | None, ...]  # None is the missing value in a set


_KEYWORDS = {"True": True, "False": False}
_LITERALS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(r"[-+]?(0|[1-9][0-9]*)"), int),  # 007 is a code
    (re.compile(r"[-+]?(((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|inf)"), float),
    (re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:.*)?"), datetime.fromisoformat),
]

# A bare word runs up to the next of these, which is why `values.value_text` quotes text that holds one.
_STOP = r"\s(?:and|then)(?!\S)|\s(?:[!<>=]?=|[<>])\s|\sis\s+(?:not\s+)?missing\b|\s(?:not\s+)?in\s*\{"
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_WORD = rf"""({_QUOTED}|(?![\s'"])(?:(?!{_STOP}).)*(?!{_STOP})\S)"""
_TIGHT = rf"""({_QUOTED}|(?![\s'"])(?:(?!{_STOP})[^!<>=])*[^\s!<>=])"""
_MEMBER = rf"""\s*({_QUOTED}|[^\s'",{{}}](?:[^,{{}}]*[^\s,{{}}])?)\s*"""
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
_OUTCOME = re.compile(rf"\s+then\s+({_QUOTED}|.+?)(?:  \((pos|size) [^()]*\))?", re.IGNORECASE)


def read_rule(text: str) -> tuple[list[Test], Word | None, bool]:
    """The tests of "A and B" or "if A and B then C", the class C if any, and whether C is a mean."""
    text = text.strip()
    if text[:3].lower() == "if ":
        try:
            tests, end = _read_tests(text, 3)
        except ValueError:
            if " then " in text:
                raise
        else:
            if outcome := _OUTCOME.fullmatch(text, end):
                is_mean = outcome[2] == "size"
                return tests, None if is_mean else _word(outcome[1]), is_mean
    tests, end = _read_tests(text, 0)  # a name may start with "if"
    if end < len(text):
        raise ValueError(f"cannot read {text[end:].strip()!r:.60}: a rule with a class starts with 'if'")
    return tests, None, False


def _read_tests(text: str, start: int) -> tuple[list[Test], int]:
    if always := re.compile(r"true(?=\s+then\s|\Z)", re.IGNORECASE).match(text, start):
        return [], always.end()
    tests: list[Test] = []
    while True:
        for kind, form in _FORMS:
            if found := form.match(text, start):
                tests += _tests(kind, found)
                break
        else:
            raise ValueError(
                f"cannot read the condition {text[start:]!r:.60}: write conditions such as age > 30, "
                "20 < age <= 30, job = clerk, job in {clerk, cook} or job is missing, joined by 'and'"
            )
        if not (joint := _JOINT.match(text, found.end())):
            return tests, found.end()
        start = joint.end()


def _tests(kind: str, found: re.Match[str]) -> list[Test]:
    first, operator = _word(found[1]), " ".join(found[2].lower().split())
    if kind == "gap":
        return [Test(first, operator, ())]
    if kind == "set":
        members = re.findall(f"{_MEMBER},", f"{found[3]},")
        return [Test(first, operator, tuple(None if text == MISSING else _word(text) for text in members))]
    second = _word(found[3])
    if kind == "range":
        if (operator, found[4]) != ("<", "<="):
            raise ValueError(
                f"cannot use {found[0]!r:.60}: conditions are joined by 'and', and a range is written "
                "low < column <= high"
            )
        return [Test(second, ">", (first,)), Test(second, "<=", (_word(found[5]),))]
    if operator in ("<", ">="):
        raise ValueError(f"cannot use {found[0]!r:.60}: cuts are written with <= or >")
    return [Test(first, "=" if operator == "==" else operator, (second,))]


def _word(text: str) -> Word:
    if not re.fullmatch(_QUOTED, text):
        return Word(text)
    try:
        with warnings.catch_warnings(action="ignore"):  # a lone backslash stays one
            return Word(ast.literal_eval(text), quoted=True)
    except (SyntaxError, ValueError):
        raise ValueError(f"cannot read the quoted text {text:.60}: write a backslash as two") from None
