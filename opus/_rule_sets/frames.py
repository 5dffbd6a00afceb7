"""A rule set's answers, and its rules, as pandas frames."""

from typing import Any

import numpy as np
import pandas as pd

from opus._rule_sets import records
from opus._rule_sets.model import CombinedRules, positions, softmax, total, winners
from opus._util.checks import check_count


def explain(model: CombinedRules, X: Any) -> pd.DataFrame:
    with model._opened(X) as frame:
        table = _points(model, frame) if model.is_sum else _deciders(model, frame)
    return table if frame.index is None else table.set_axis(frame.index)


def _deciders(model: CombinedRules, frame: Any) -> pd.DataFrame:
    deciders = model.deciders(frame)
    columns = {"prediction": model.values[deciders]}
    if model.probabilities is not None:
        columns["probability"] = model.probabilities[deciders, model.labels[deciders]]
    reasons = np.array(model.texts(), dtype=object)[deciders]
    return pd.DataFrame(columns | {"rule": np.where(deciders < len(model), deciders, -1), "reason": reasons})


def _points(model: CombinedRules, frame: Any) -> pd.DataFrame:
    amounts = np.array(list(model.amounts(frame)), np.float64).reshape(len(model), frame.n_rows)
    scores = total(model.values, amounts, frame.n_rows)
    scores = model.scale.log_odds(scores) if model.scale else scores
    points = model.values[:, scores.argmax(axis=1)]
    table = pd.DataFrame((amounts * points[:-1]).T + 0.0, columns=model.texts()[:-1])
    table.insert(0, "base", points[-1])
    if model.classes is None:
        table.insert(0, "prediction", scores[:, 0])
    else:
        table.insert(0, "probability", softmax(scores, model.classes).max(axis=1))
        table.insert(0, "prediction", model.classes[winners(scores, model.classes)])
    return table


def reasons(model: CombinedRules, X: Any, top: int, best: Any) -> pd.DataFrame:
    check_count("top", top)
    gains, spans = _gains(model, best)[:, None], model.spans[:-1, None]
    with model._opened(X) as frame:
        amounts = np.array(list(model.amounts(frame)), np.float64).reshape(len(model), frame.n_rows)
    costs = np.abs(gains) * np.where(gains > 0, spans - amounts, amounts)
    # What is the same for every row costs none of them anything.
    costs[[not (rule.conditions or slope) for rule, slope in zip(model.rules, model.slopes, strict=True)]] = 0
    starts = "", "not met: ", "not met in full: "
    texts = np.array([[start + text for start in starts] for text in model.texts()], object)
    rows = np.arange(frame.n_rows)
    columns: dict[str, np.ndarray] = {}
    for rank in range(1, top + 1):
        reason, cost = np.full(len(rows), None), np.zeros(len(rows))
        if rank <= len(model):
            worst = costs.argmax(axis=0)
            cost, costs[worst, rows] = costs[worst, rows], 0
            wording = (gains[worst, 0] > 0) * (1 + (amounts[worst, rows] > 0))
            reason[cost > 0] = texts[worst, wording][cost > 0]
        columns |= {f"reason_{rank}": reason, f"cost_{rank}": cost.astype(np.int64) if model.scale else cost}
    return pd.DataFrame(columns, index=frame.index)


def _gains(model: CombinedRules, best: Any) -> np.ndarray:
    """Each rule's points, positive where they lead towards the `best` outcome."""
    if not model.is_sum:
        raise ValueError("reasons are for a sum; explain(X) gives the rule that decides each row")
    if model.classes is None:
        if best not in (None, "high", "low"):
            raise ValueError(f'best must be "high" or "low" where the rules predict a number, not {best!r}')
        return model.values[:-1, 0] * (-1 if best == "low" else 1)
    if len(model.classes) != 2:
        raise ValueError("reasons are for two classes or a number; explain(X) gives each rule's points")
    is_second = best is not None and positions([best], model.classes)[0] == 1
    return model.values[:-1, 0] * (1 if is_second != bool(model.scale) else -1)


def to_frame(model: CombinedRules) -> pd.DataFrame:
    figures = records.to_frame(model.rules).drop(columns=["rule", "p_value"])
    if not all(rule._is_counted for rule in model.rules):
        figures = figures[["length"]]
    if model.is_sum:
        is_one = model.values.shape[1] == 1
        names = ["points"] if model.classes is None or is_one else [f"points({c})" for c in model.classes]
        values = pd.DataFrame(model.values[:-1], columns=names, copy=True)
        values = values.astype(np.int64) if model.scale else values
        figures = figures.drop(columns="value", errors="ignore")
    else:
        values = pd.DataFrame({"prediction" if model.classes is None else "target": model.values[:-1]})
        figures = figures.drop(columns="target", errors="ignore")
        if model.counts is not None:
            figures["decided"] = model.counts.sum(axis=1)[:-1]
            if model.classes is not None:
                figures["right"] = model.right[:-1]
    return pd.concat([pd.Series(model.texts()[:-1], name="rule"), values, figures], axis=1)
