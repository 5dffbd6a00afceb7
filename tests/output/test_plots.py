import io
import itertools
import math
import sys
from dataclasses import replace

import numpy as np
import pytest

import opus
from opus import Condition
from tests.output.test_result import FIRST, NUMERIC, PROVED, SECOND, STOPPED

figure = pytest.importorskip("matplotlib.figure")
Text = pytest.importorskip("matplotlib.text").Text


@pytest.fixture
def ax():
    ax = figure.Figure(figsize=(4, 3), dpi=40).subplots()
    yield ax
    ax.figure.savefig(io.BytesIO())


def points(ax):
    return [collection.get_offsets().tolist() for collection in ax.collections]


def test_one_class_is_drawn_in_counts(ax):
    assert PROVED.plot(ax) is ax
    assert points(ax) == [[[10, 30], [110, 40]]]
    assert (ax.get_xlim(), ax.get_ylim()) == ((0, 150), (0, 50))


def test_small_rules_fill_the_axes(ax):
    replace(PROVED, rules=[replace(FIRST, total_pos=5000, total_neg=15_000)]).plot(ax)
    assert (ax.get_xlim(), ax.get_ylim()) == ((0, 14), (0, 42))


def test_several_classes_are_drawn_in_shares(ax):
    other = replace(SECOND, target="no", pos=75, neg=5, total_pos=150, total_neg=50)
    replace(PROVED, rules=[replace(FIRST, neg=15), other]).plot(ax)
    assert points(ax) == [[[10, 60]], [[10, 50]]]


def test_a_numeric_target_is_drawn_by_size_and_mean(ax):
    replace(PROVED, rules=[NUMERIC, replace(NUMERIC, pos=1, mean=9.0)]).plot(ax)
    assert points(ax)[-1] == [[25, 6], [1, 9]]


def test_each_label_leads_to_its_own_point_and_hides_no_other(ax):
    replace(PROVED, rules=[FIRST, SECOND, replace(FIRST, neg=11), FIRST, replace(FIRST, pos=31)]).plot(ax)
    labels = {text.get_text(): text.xy for text in ax.texts}
    assert labels == {"1, 4": (10, 30), "2": (110, 40), "3": (11, 30), "5": (10, 31)}
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts]  # of the text alone
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_no_rules(ax):
    assert [text.get_text() for text in replace(PROVED, rules=[]).plot(ax).texts] == ["No rules"]


def test_progress_leaves_out_what_is_not_finite(ax):
    replace(
        STOPPED, history=((0.0, -math.inf, math.inf), (0.002, 0.05, 0.2), (0.0123, 0.1, 0.15001))
    ).plot_progress(ax)
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    np.testing.assert_allclose(lines["best rule"], [[0, np.nan], [2, 0.05], [12.3, 0.1]])
    np.testing.assert_allclose(lines["upper bound"], [[0, np.nan], [2, 0.2], [12.3, 0.15001]])
    assert ax.get_title().startswith("Not proved")


def test_progress_of_a_real_search_ends_where_value_and_bound_meet(ax):
    result = opus.search(*opus.datasets.tic_tac_toe(), target="positive")
    result.plot_progress(ax)
    assert [line.get_ydata()[-1] for line in ax.lines] == pytest.approx([result.rules[0].value] * 2)


def test_a_new_figure_lists_the_rules_and_takes_no_text_for_markup():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    odd = r"$\nonsense{$"
    ax = replace(
        PROVED, rules=[replace(FIRST, conditions=(Condition("a", "=", odd),), target=odd)] * 13
    ).plot()
    ax.figure.savefig(io.BytesIO(), dpi=30)
    pyplot.close(ax.figure)
    assert ax.texts[-1].get_text().startswith("1. a = ")
    assert ax.texts[-1].get_text().endswith("and 1 more")


def test_a_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="`plot` extra"):
        PROVED.plot()
