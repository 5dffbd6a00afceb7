"""`opus changes`."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.cli.conftest import opus, refusal  # noqa: F401

# ruff: noqa: F811
MONTHS = "--between day 2024-05 2024-06"


@pytest.fixture(autouse=True)
def orders(tmp_path):
    """In June the shop q sells for twice as much."""
    rng, n = np.random.default_rng(0), 2000
    day = pd.Timestamp("2024-05-01") + pd.to_timedelta(rng.integers(0, 61, n), "D")
    table = pd.DataFrame({"day": day, "shop": rng.choice(list("pqr"), n), "units": rng.integers(1, 4, n)})
    table["month"], table["stage"] = day.month, np.where(day.month == 5, "a..b", "c")
    table["revenue"] = rng.gamma(9, 1, n).round(2) * (1 + (table.shop == "q") * (table.month == 6))
    table.to_csv(tmp_path / "orders.csv", index=False)
    table.to_parquet(tmp_path / "orders.parquet")
    return table


@pytest.mark.parametrize(
    "line",
    [
        f"orders.csv {MONTHS}",
        "orders.parquet --between day 2024-05-01..2024-05-31 2024-06-01..2024-06-30",
        "orders.csv --between month 1..5 6",
        "orders.csv --between stage a..b c",
    ],
)
def test_periods_and_metrics(opus, orders, line):
    sums = orders.groupby("month")[["revenue", "units"]].sum()
    for flags, expected in ("--total", sums.revenue), ("--per units", sums.revenue / sums.units):
        found = json.loads(opus(f"changes {line} --label revenue {flags} --format json").out)
        assert [found["before"], found["after"]] == pytest.approx(expected.tolist())


def test_what_is_saved_shows_and_predicts(opus, refusal, orders, tmp_path):
    out = opus(f"changes orders.csv --label revenue {MONTHS} -o why.json --report why.html").out
    assert "shop = q" in out
    assert "shop = q" in (tmp_path / "why.html").read_text("utf-8")
    assert opus("show why.json").out == out
    assert opus("predict why.json orders.csv").out.split()[1:] == [str(int(s == "q")) for s in orders.shop]
    sql = "--format sql --dialect sqlite"
    assert opus(f"show why.json {sql}").out == opus(f"changes orders.csv {MONTHS} {sql}").out != ""
    assert "has no score" in refusal("evaluate why.json orders.csv")


def test_mistakes_name_their_flags(refusal):
    assert "--between" in refusal("changes orders.csv")
    assert "--per asks for a ratio and --total" in refusal(f"changes orders.csv {MONTHS} --total --per units")
    assert "2023-05 has no rows" in refusal("changes orders.csv --between day 2023-05 2024-06")
    assert "--target" in refusal(f"changes orders.csv {MONTHS} --label shop")
