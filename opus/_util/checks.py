"""Checks of single arguments, with errors that name them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


def check_count(name: str, value: Any, least: int = 1, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        _refuse(name, f"an integer of at least {least}", value, optional)


def check_number(name: str, value: Any, most: float = math.inf, *, optional: bool = False) -> None:
    """A finite number from 0 to `most`."""
    if value is None and optional:
        return
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) <= min(most, 1e300):
        span = "of at least 0" if most == math.inf else f"from 0 to {most:g}"
        _refuse(name, f"a finite number {span}", value, optional)


def _refuse(name: str, expected: str, value: Any, optional: bool) -> None:
    raise ValueError(f"{name} must be {expected}{', or None' if optional else ''}, not {value!r}")
