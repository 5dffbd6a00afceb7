"""Plurals and aligned columns."""

from collections.abc import Collection, Iterable, Sequence


def counted(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 row" or "1,200 rows". `plural` is for a noun that does not simply take an s."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def aligned(rows: Iterable[Sequence[str]], left: Collection[int] = ()) -> list[str]:
    """A line for each row. The columns at the positions in `left` are flush left, the others flush right."""
    rows = list(rows)
    columns = enumerate(zip(*rows, strict=True))
    specs = [f"{'<' if i in left else '>'}{max(map(len, column))}" for i, column in columns]
    return ["  ".join(map(format, row, specs)).rstrip() for row in rows]
