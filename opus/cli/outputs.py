"""Files that commands write."""

import os
from typing import Any

_FORMATS = ("png", "svg", "pdf")


def check_output(path: str, *inputs: str) -> None:
    """Refuse before the work is done, not after."""
    if os.path.isdir(path) or path in ("", "-"):
        raise ValueError(f"cannot write to {path!r}; give a file's name")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise ValueError(f"cannot write {path}: there is no folder {os.path.dirname(path)}")
    if os.path.isfile(path) and any(os.path.exists(file) and os.path.samefile(path, file) for file in inputs):
        raise ValueError(f"{path} is also an input; write to another file")


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def check_picture(path: str | None) -> None:
    if path is None:
        return
    from opus._util.extras import import_extra

    if _format(path) not in _FORMATS:
        raise ValueError(f"--plot needs a name that ends in .png, .svg or .pdf, not {path!r}")
    check_output(path)
    import_extra("matplotlib", "plot", "--plot").use("agg")


def save_picture(drawable: Any, path: str) -> None:
    from matplotlib import pyplot

    from opus._util.files import atomic_write

    figure = drawable.plot().figure
    with atomic_write(path, "wb") as stream:
        figure.savefig(stream, format=_format(path), dpi=150, bbox_inches="tight")
    pyplot.close(figure)
