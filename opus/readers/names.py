"""Find the columns that a user or a model names."""

from collections.abc import Iterable

from opus.data.values import Name, listing
from opus.readers.cells import tidy
from opus.readers.options import ReadOptions


def find_columns(names: list[str], wanted: Iterable[Name]) -> dict[Name, int]:
    """The position of each wanted column: by name, by the one name that differs only in case, or as given."""
    positions = {name: position for position, name in enumerate(names)}
    found: dict[Name, int] = {}
    absent = []
    for key in wanted:
        if not isinstance(key, str):
            matches = [key] if 0 <= key < len(names) else []
        elif key in positions:
            matches = [positions[key]]
        else:
            matches = [i for i, name in enumerate(names) if name.casefold() == tidy(key).casefold()]
        if len(matches) == 1:
            found[key] = matches[0]
        else:
            absent.append(key)
    if absent:
        noun = "is no column" if len(absent) == 1 else "are no columns"
        raise ValueError(f"there {noun} {listing(absent)}; the columns are {listing(names, 20)}")
    return found


def nominal_names(names: list[str], options: ReadOptions) -> set[str]:
    if options.categorical == "all":
        return set(names)
    if callable(options.categorical):
        return set(options.categorical(names))
    return {names[position] for position in find_columns(names, options.categorical).values()}
