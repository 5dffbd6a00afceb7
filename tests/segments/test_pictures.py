import io
from html.parser import HTMLParser

import numpy as np
import pytest

import opus

ODD = '<script src="x">$\\no{$ & </td>'


@pytest.fixture(scope="module")
def found():
    rng = np.random.default_rng(0)
    kind, x = rng.choice([ODD, "b", "c"], 3000), rng.random(3000)
    y = np.where(rng.random(3000) < 0.1 + 0.6 * (kind == ODD) * (x > 0.5), ODD, "no")
    return opus.segments({"<b>": kind, "x": x, "<i>": y}, "<i>")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_the_report_stands_alone_and_keeps_text_as_text(found, tmp_path):
    found.report(tmp_path / "report.html", dialect="mysql")
    report, notebook = Page((tmp_path / "report.html").read_text("utf-8")), Page(found._repr_html_())
    for page in report, notebook:
        assert not [
            tag for tag, more in page.tags if tag in ("script", "b", "i") or {"src", "href"} & set(more)
        ]
        assert str(found[0]) in page.text and f"{found[0].estimate:.1%}" in page.text
        dots = [float(more["cx"].rstrip("%")) for tag, more in page.tags if tag == "circle"]
        assert len(dots) == 2 and 100 > dots[0] > dots[1] > 0
    assert found.to_sql("mysql") in report.text
    assert all(f"{part.estimate:.1%}" in report.text for part in found[0].without)


def test_the_plot_shows_each_estimate_and_interval(found):
    ax = pytest.importorskip("matplotlib.figure").Figure(dpi=30).subplots()
    assert found.plot(ax) is ax
    ax.figure.savefig(io.BytesIO())
    drawn = [tuple(line.get_xdata()) for line in ax.lines]
    assert {found[0].interval, (found[0].estimate,), (found.baseline,) * 2} <= set(drawn)
