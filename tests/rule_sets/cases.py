"""A table, and a rule set of each kind for it."""

import numpy as np
import pandas as pd

from opus import RuleSet


def customers(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(18, 80, n_rows)),
            "plan": rng.choice(np.array(["monthly", "yearly", "o'k", None]), n_rows),
            "size": pd.Categorical(rng.choice(["s", "m", "l"], n_rows), ["s", "m", "l"], ordered=True),
        }
    )
    score = 2.0 * (table.age > 50) + 1.5 * (table.plan == "monthly") - 1.5
    noisy = score + rng.logistic(size=n_rows)
    risk = np.array(["low", "mid", "top"])[np.digitize(noisy, [-1, 1])]
    return table.assign(churn=np.where(noisy > 0, "yes", "no"), risk=risk, spend=3 * score + 10)


TRAIN, NEW = customers(0), customers(1)
TEXTS = {
    "logistic": """sum, logistic: churn = yes
        -1.20  base
        +0.85  plan = monthly and age <= 60
        -0.40  30 <= age < 50
        +0.03  per unit of age above 40, up to 70, if size > s""",
    "softmax": """sum, softmax: risk
        classes: low, mid, top
        +0.5  0  -0.5  base
        -1    0  +1.3  age > 50
        0  +0.7  0     plan != yearly""",
    "extreme": "sum, logistic: churn = yes\n-900 base\n+1800 age > 50\n+900.5 plan = monthly",
    "linear": "sum: spend\n5 base\n+4 plan = monthly\n0 size = l\n-0.1 per unit of age below 60, down to 20",
    "first": "first: risk\nif age > 50 and plan = monthly then top\nif age <= 50 then low\nelse mid",
    "any": "any: churn = yes\nsize = l\nage > 50\nplan = monthly",
    "means": "first, numeric: spend\nif age > 50 then 12.5\nif plan is missing then 3\nelse 7",
}


def rule_set(kind):
    """Lists get their probabilities from the training rows."""
    parsed = RuleSet.parse(TEXTS[kind], TRAIN)
    return parsed.refit(TRAIN) if kind in ("first", "any") else parsed


def answers(rules, table=NEW):
    scores = rules.decision_function(table).tolist()
    return rules.predict(table).tolist(), rules.predict(table).dtype.kind, scores
