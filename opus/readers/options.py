"""What a user can say about a file, and the columns that a user or a model names."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from opus._util.checks import check_count
from opus.data.values import Name, listing, nearest
from opus.readers.cells import tidy

# A name, "all", names and positions, or a function that picks from the file's names.
Choice = str | Collection[str | int] | Callable[[list[str]], list[str]] | None

FORMATS = ("csv", "parquet", "excel", "arff", "keel", "orange", "c45")
CONVENTIONS = {"decimal": (".", ","), "date_order": ("dmy", "mdy")}
_CHOICES = {"file_format": FORMATS, **CONVENTIONS}
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_ONLY_FOR = {
    **dict.fromkeys(("header", "skip_rows", "skip_footer", "pad_rows"), ("csv", "orange", "excel")),
    "separator": ("csv", "orange"),
    "sheet": ("excel",),
}


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_table`; None means "work it out from the file"."""

    file_format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_footer: int = 0
    sheet: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    missing: Collection[str] = ()
    pad_rows: bool = False
    categorical: Choice = None
    numeric: Choice = None
    labels: Choice = None
    # How a model's training file was read: it settles what neither this file nor an option does.
    usual: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
        check_count("skip_rows", self.skip_rows, 0, optional=True)
        check_count("skip_footer", self.skip_footer, 0)
        if self.first_year is not None and self.first_year not in range(1700, 2101):
            raise ValueError(f"first_year must be a year from 1700 to 2100, not {self.first_year!r}")
        if self.header is not None and not isinstance(self.header, bool):
            raise TypeError(f"header must be True, False or None, not {self.header!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n\0'):
            raise ValueError(f"separator must be one character, 'tab' or 'space', not {self.separator!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"encoding must name a Python codec, not {self.encoding!r}") from None

    @property
    def delimiter(self) -> str | None:
        return None if self.separator is None else SEPARATOR_NAMES.get(self.separator, self.separator)

    def check_apply_to(self, file_format: str) -> None:
        """An option that would be ignored is refused."""
        for name, formats in _ONLY_FOR.items():
            if getattr(self, name) != getattr(ReadOptions, name) and file_format not in formats:
                raise ValueError(f"{name}= does not apply to the {file_format} format")


def find_columns(names: list[str], wanted: Iterable[Name]) -> dict[Name, int]:
    """The position of each wanted column: by name, by the one name that differs only in case, or as given."""
    positions = {name: position for position, name in enumerate(names)}

    def matches(key: Name) -> list[int]:
        if not isinstance(key, str):
            return [key] if 0 <= key < len(names) else []
        alike = (i for i, name in enumerate(names) if name.casefold() == tidy(key).casefold())
        return [positions[key]] if key in positions else list(alike)

    found = {key: matches(key) for key in wanted}
    if absent := [key for key in found if len(found[key]) != 1]:
        noun = "is no column" if len(absent) == 1 else "are no columns"
        hint = nearest(absent[0], names) if len(absent) == 1 else ""
        raise ValueError(f"there {noun} {listing(absent)}{hint}; the columns are {listing(names, 20)}")
    return {key: position for key, (position,) in found.items()}


def chosen_names(names: list[str], choice: Choice) -> set[str]:
    if callable(choice):
        return set(choice(names))
    if isinstance(choice, str):
        choice = names if choice == "all" else [choice]
    return {names[position] for position in find_columns(names, () if choice is None else choice).values()}
