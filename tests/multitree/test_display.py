import itertools
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.figure import Figure

from multitree import MultiTreeClassifier
from multitree._output import outline
from tests.multitree import oracles

ODD = 'a"]; <b>&lt;$x^$\\N'


@pytest.fixture(scope="module", params=["ensemble", "archetype"])
def odd_model(request):
    X = pd.DataFrame({ODD: [ODD] * 10 + ["plain"] * 10})
    model = MultiTreeClassifier.as_published().fit(X, X[ODD].tolist())
    return model if request.param == "ensemble" else model.archetype(X)


def test_text_shows_alternatives_and_leaves():
    X = pd.DataFrame({"size": [1, 2, 3, None], "kind": list("aabb")})
    model = MultiTreeClassifier.as_published("topmost", n_openings=1).fit(X, ["no", "no", "yes", "yes"])
    lines = str(model).splitlines()
    assert lines[0] == "Multi-tree of 2 trees, from 1 opening."
    assert lines[3:8] == [
        "all rows (4)",
        "|  split on kind",
        "|  |  kind = a: no (100.0% of 2)",
        "|  |  kind = b: yes (100.0% of 2)",
        "|  or on size",
    ]


@pytest.mark.parametrize("growth", ["descents", "openings"])
def test_a_model_without_splits_prints_what_it_predicts(growth):
    X = [[1, None]] * 3
    model = MultiTreeClassifier(growth=growth).fit(X, ["b", "a", "b"])
    assert str(model).endswith("all rows: b (66.7% of 3)")
    assert str(model.archetype(X)).endswith("all rows: b (100.0% of 3)")


def test_an_unfitted_model_displays_as_any_estimator():
    model = MultiTreeClassifier(n_descents=3)
    assert str(model) == "MultiTreeClassifier(n_descents=3)"
    assert "n_descents" in model._repr_mimebundle_()["text/html"]


def test_html_escapes_users_text(odd_model):
    page = odd_model._repr_mimebundle_()["text/html"]
    assert page == odd_model._repr_html_()
    assert "&lt;b&gt;&amp;lt;" in page
    assert "<b>" not in page


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_users_text_unchanged(odd_model):
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=odd_model.to_dot(), text=True, capture_output=True, check=True
    )
    texts = {element.text for element in ElementTree.fromstring(drawn.stdout).iterfind(".//{*}text")}
    leaves = [
        line.lstrip("| ") for line in str(odd_model).splitlines() if "% of" in line and line.startswith("|")
    ]
    assert len(leaves) == 2
    assert set(leaves) <= texts


def test_dot_keeps_users_text_inside_its_quotes(odd_model):
    for line in odd_model.to_dot().splitlines():
        outside = re.sub(r'"(\\.|[^"\\])*"', "", line)
        assert '"' not in outside and "<b>" not in outside


def test_plots_take_users_text_literally(odd_model):
    figure = Figure()
    ax = odd_model.plot(figure.subplots())
    figure.draw_without_rendering()
    assert sum(r"\$x^\$" in text.get_text() for text in ax.texts) >= 2


def test_boxes_stay_apart_and_inside_given_axes():
    X, y = oracles.random_table(4, n_rows=80)
    model = MultiTreeClassifier().fit(X, y)
    for drawn in (model, model.archetype(X, max_leaves=12)):
        figure = Figure((9, 7))
        ax = drawn.plot(figure.subplots())
        extents = [text.get_window_extent() for text in ax.texts]
        assert not any(a.overlaps(b) for a, b in itertools.combinations(extents, 2))
        assert all(ax.bbox.contains(box.x1, box.y1) for box in extents)


def test_too_large_a_picture_is_refused(monkeypatch):
    monkeypatch.setattr(outline, "MAX_BOXES", 50)
    with pytest.raises(ValueError, match="lower max_depth"):
        MultiTreeClassifier().fit(*oracles.random_table(4, n_rows=80)).to_dot(max_depth=9)
