"""What a user can say about a file."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

FORMATS = ("csv", "parquet", "excel", "arff", "keel", "orange", "c45")
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_ONLY_FOR = {
    **dict.fromkeys(("header", "skip_rows", "skip_footer"), ("csv", "orange", "excel")),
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
    missing: Collection[str] = ()
    # Names and positions, the string "all", or a function that picks from the file's names.
    categorical: Collection[str | int] | Callable[[list[str]], list[str]] = ()

    def __post_init__(self) -> None:
        for name, choices in (
            ("file_format", FORMATS),
            ("decimal", (".", ",")),
            ("date_order", ("dmy", "mdy")),
        ):
            if getattr(self, name) not in (None, *choices):
                listed = ", ".join(map(repr, choices))
                raise ValueError(f"{name} must be one of {listed}, not {getattr(self, name)!r}")
        for name in ("skip_rows", "skip_footer"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int) and count >= 0):
                raise ValueError(f"{name} must be a whole number, 0 or more, not {count!r}")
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
