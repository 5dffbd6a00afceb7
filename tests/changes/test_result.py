"""What `opus.changes` returns: its figures, words, exports, pictures and files."""

import json
import pickle
import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import opus

BETWEEN = ("week", 1, 2)
MARKUP = "<script>$x_{$</script>"


@pytest.fixture(scope="module")
def orders():
    """Banners, which are often refunded, grow; and one device begins to fail."""
    rng, n = np.random.default_rng(0), 12_000
    week = rng.integers(1, 3, n)
    banner = rng.random(n) < np.where(week == 1, 0.1, 0.3)
    device = rng.choice([MARKUP, "desktop", "unused-tablet", "unused-watch"], n)
    rate = np.where(banner, 0.3, 0.05) * np.where((device == MARKUP) & (week == 2), 3, 1)
    channel = np.where(banner, "banner", rng.choice(["unused-mail", "unused-search"], n))
    views = rng.integers(5, 30, n)
    outcomes = {"refunded": rng.random(n) < rate, "cost": rng.gamma(4, 25 * rate)}
    outcomes |= {"views": views, "clicks": rng.binomial(views, rate)}
    return pd.DataFrame({"week": week, "channel": channel, "device": device, **outcomes})


def explained(orders, outcome="refunded", **options):
    used = ["week", "channel", "device", outcome, *filter(None, [options.get("per")])]
    return opus.changes(orders[used], outcome, between=BETWEEN, **options)


@pytest.fixture(scope="module")
def found(orders):
    return explained(orders)


@pytest.mark.parametrize(
    ("outcome", "options", "words"),
    [
        ("refunded", {}, "The rate of refunded rose"),
        ("cost", {}, "The mean of cost rose"),
        ("cost", {"total": True}, "The sum of cost rose"),
        ("clicks", {"per": "views"}, "The ratio of clicks to views rose"),
    ],
)
def test_figures_are_those_of_the_rows(orders, outcome, options, words):
    found = explained(orders, outcome, **options)
    table = orders.assign(top=orders[outcome] * 1.0, bottom=orders["views"] if "per" in options else 1)
    whole = table.groupby("week")[["top", "bottom"]].sum()
    divisor = 1 if "total" in options else whole.bottom
    assert [found.before, found.after] == pytest.approx(list(whole.top / divisor))
    assert sum(c.contribution for c in found) + found.rest == pytest.approx(found.after - found.before)
    assert {cause.kind for cause in found} == {"rate", "mix"}
    assert str(found).startswith(words)
    for cause in found:
        rows = table[cause.covers(table)].groupby("week")
        assert cause.n_rows == tuple(rows.size())
        assert cause.sizes == pytest.approx(tuple(rows.bottom.sum() / divisor))
        assert cause.rates == pytest.approx(tuple(rows.top.sum() / rows.bottom.sum()))


def test_exports_agree(orders, found):
    expected = np.select([cause.covers(orders) for cause in found], range(1, len(found) + 1))
    assert (found.assign(orders) == expected).all()
    assert (opus.RuleSet.parse(found.to_text()).predict(orders) == expected).all()
    database = sqlite3.connect(":memory:")
    orders.to_sql("orders", database)
    numbers = database.execute(f"SELECT {found.to_sql('sqlite')} FROM orders").fetchall()
    database.close()
    assert [number or 0 for (number,) in numbers] == list(expected)
    assert list(found.to_frame().contribution) == [cause.contribution for cause in found]
    assert json.loads(found.to_json())["rest"] == found.rest
    assert len(found.to_csv().splitlines()) == len(found) + 1


def test_files_and_pickles_hold_it_whole_and_nothing_else(found, tmp_path):
    found.save(tmp_path / "why.json")
    found.report(tmp_path / "why.html", "sqlite")
    for copy in opus.load(tmp_path / "why.json"), pickle.loads(pickle.dumps(found)):
        assert copy == found
        assert str(copy) == str(found)
    assert pickle.loads(pickle.dumps(found[0])) == found[0]
    for content in pickle.dumps(found), *(path.read_bytes() for path in tmp_path.iterdir()):
        assert b"banner" in content
        assert b"unused" not in content


def altered(found, amounts, change, **method):
    causes = tuple(replace(found[0], contribution=amount) for amount in amounts)
    return replace(
        found, _causes=causes, before=0.2, after=0.2 + change, _method=replace(found._method, **method)
    )


@pytest.mark.parametrize(
    ("amounts", "change", "method", "words", "has_shares"),
    [
        ([0.06, 0.02], 0.1, {}, "from 20.0% to 30.0% (+10.0 points). 2 causes explain 80% of it.", True),
        ([-0.15], -0.1, {}, "(-10.0 points). 1 cause explains more than all of it", True),
        ([0.05, -0.05], 0, {}, "stayed at 20.0%. 2 causes pull in opposite directions.", False),
        ([0.05], 0.001, {}, "1 cause moved it by +5.0 points, and the other rows the other way.", False),
        ([], 0.1, {}, "everywhere alike", False),
        ([], 0.01, {"is_beyond_chance": False}, "nothing beyond chance", False),
        ([], 0, {"is_beyond_chance": False}, "stayed at 20.0%", False),
        ([], 0.1, {"stop_reason": "max_states"}, "limit of work before a cause was found", False),
    ],
)
def test_the_first_line(found, amounts, change, method, words, has_shares):
    text = str(altered(found, amounts, change, **method))
    assert words in text.splitlines()[0]
    assert ("share" in text) == has_shares


def test_a_search_that_ran_out_of_time_claims_nothing(found):
    text = str(altered(found, [], 0.01, is_beyond_chance=False, stop_reason="time_limit"))
    assert text.startswith("Time ran out")
    assert not any(word in text for word in ("chance", "alike", "exact"))


def test_a_search_of_a_sample_is_not_called_exact(found):
    assert "exact" in str(found)
    assert "exact" not in str(altered(found, [0.1], 0.1, proved_length=0))


@pytest.mark.parametrize(("week", "word"), [(1, "mix, new"), (2, "mix, gone")])
def test_values_that_come_and_go(orders, week, word):
    found = explained(orders[(orders.channel != "banner") | (orders.week != week)])
    assert word in next(line for line in str(found).splitlines() if line.endswith("  channel = banner"))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    json.loads(found.to_json())


def test_users_text_stays_text(found, tmp_path):
    found.report(tmp_path / "why.html", "sqlite")
    for page in (tmp_path / "why.html").read_text("utf-8"), found._repr_html_():
        assert "<script" not in page
        assert "&lt;script&gt;" in page
        assert "<svg" in page


def test_the_waterfall_leads_from_before_to_after(found):
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    found.plot(ax).figure.draw_without_rendering()  # which would fail on MARKUP as mathematics
    first, *steps, last = ((bar.get_x(), bar.get_x() + bar.get_width()) for bar in ax.patches)
    assert [first[1], last[1]] == pytest.approx([found.before, found.after])
    assert [start for start, _ in steps] + [last[1]] == pytest.approx([first[1]] + [end for _, end in steps])
    assert [end - start for start, end in steps] == pytest.approx(
        [*(c.contribution for c in found), found.rest]
    )
