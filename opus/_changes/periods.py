"""The question that ``opus.changes`` was asked: a metric and two periods."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ChangeSpec:
    """What was compared, in the user's words.

    ``label`` names the outcome and ``per`` a ratio's denominator. ``target`` is the value whose
    rate is taken, and None unless ``is_rate``. ``total`` marks a sum. A metric that is none of
    these is a mean. ``before`` and ``after`` are the texts of the periods of ``column``.
    """

    label: str
    target: Any
    per: str | None
    total: bool
    is_rate: bool
    column: str
    before: str
    after: str
