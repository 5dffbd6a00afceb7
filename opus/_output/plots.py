"""What all plots share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def new_axes(size: tuple[float, float] = (7.0, 4.5)) -> "Axes":
    """Axes on a new figure, or an ImportError that names the extra to install."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib (the `plot` extra): pip install matplotlib") from error
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def literal(text: str) -> str:
    """Users' text, kept from matplotlib's mathematical markup."""
    from matplotlib import rcParams

    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text
