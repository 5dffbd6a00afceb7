"""HTML, from Jinja templates in which all text is escaped."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any


def render(package: str, template: str, **values: Any) -> str:
    """Fill in a file of this package's folder `templates`."""
    return str(_environment(package).get_template(template).render(values))


@cache
def _environment(package: str) -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader(package, "templates")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def table_html(
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    *,
    title: str,
    footer: Sequence[str] = (),
    left: Collection[str] = (),
) -> str:
    """A titled table, for a `_repr_html_`; the columns named in `left` hold text."""
    table = {"header": header, "rows": rows, "left": left}
    return render("opus._output", "panel.html.jinja", title=title, footer=footer, text="", **table)


def text_html(text: str, *, title: str, footer: Sequence[str] = ()) -> str:
    """Titled preformatted text such as a printed tree, for a `_repr_html_`."""
    return render("opus._output", "panel.html.jinja", title=title, footer=footer, text=text, rows=())
