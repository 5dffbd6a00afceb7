"""HTML, from Jinja templates in which all text is escaped."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any


def render(template: str, **values: Any) -> str:
    """Fill in a file of the folder `templates`."""
    return str(_environment().get_template(template).render(values))


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("opus._output", "templates")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def table_html(
    header: Sequence[str], rows: Sequence[Any], *, title: str, footer: Sequence[str], left: Collection[str]
) -> str:
    """A titled table, for a `_repr_html_`; the columns named in `left` hold text."""
    return render(
        "panel.html.jinja", title=title, footer=footer, text="", header=header, rows=rows, left=left
    )


def text_html(text: str, *, title: str, footer: Sequence[str] = ()) -> str:
    """Titled preformatted text such as a printed tree, for a `_repr_html_`."""
    return render("panel.html.jinja", title=title, footer=footer, text=text, rows=())
