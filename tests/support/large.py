"""For tests of tables that are not in memory, and of clusters."""

import numpy as np
import pandas as pd

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def events(n_rows=600):
    """A column of each kind, an outcome and weights. Some values and gaps occur only in the last rows."""
    rng = np.random.default_rng(0)
    late = np.arange(n_rows) >= 0.9 * n_rows
    table = pd.DataFrame(
        {
            "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "visits": pd.array(np.where(late, None, rng.integers(0, 50, n_rows)), "Int64"),
            "plan": np.where(late, "new", rng.choice(["free", "paid", None], n_rows)),
            "size": pd.Categorical(rng.choice(list("SML"), n_rows), list("SML"), ordered=True),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, n_rows), "D"),
            "mobile": rng.random(n_rows) < 0.4,
            "token": [f"t{row}" for row in range(n_rows)],
            "weight": rng.integers(0, 4, n_rows),
        }
    )
    signal = (table["amount"] > 0.2) & (table["size"] != "L") | (table["plan"] == "new")
    return table.assign(label=np.where(signal.to_numpy(bool) ^ (rng.random(n_rows) < 0.1), "yes", "no"))
