"""A rule set's answers, and its rules, as pandas frames."""

from typing import Any

import numpy as np
import pandas as pd

from opus._rule_sets import records
from opus._rule_sets.model import CombinedRules, softmax, total, winners


def explain(model: CombinedRules, X: Any) -> pd.DataFrame:
    with model._opened(X) as frame:
        table = _points(model, frame) if model.is_sum else _deciders(model, frame)
    return table if frame.index is None else table.set_axis(frame.index)


def _deciders(model: CombinedRules, frame: Any) -> pd.DataFrame:
    deciders = model.deciders(frame)
    columns = {"prediction": model.values[deciders]}
    if model.probabilities is not None:
        columns["probability"] = model.probabilities[deciders, model.labels[deciders]]
    reasons = np.array(model.reasons(), dtype=object)[deciders]
    return pd.DataFrame(columns | {"rule": np.where(deciders < len(model), deciders, -1), "reason": reasons})


def _points(model: CombinedRules, frame: Any) -> pd.DataFrame:
    amounts = np.array(list(model.amounts(frame)), np.float64).reshape(len(model), frame.n_rows)
    scores = total(model.values, amounts, frame.n_rows)
    points = model.values[:, scores.argmax(axis=1)]
    table = pd.DataFrame((amounts * points[:-1]).T + 0.0, columns=model.reasons()[:-1])
    table.insert(0, "base", points[-1])
    if model.classes is None:
        table.insert(0, "prediction", scores[:, 0])
    else:
        table.insert(0, "probability", softmax(scores, model.classes).max(axis=1))
        table.insert(0, "prediction", model.classes[winners(scores, model.classes)])
    return table


def to_frame(model: CombinedRules) -> pd.DataFrame:
    figures = records.to_frame(model.rules).drop(columns=["rule", "p_value"])
    if not all(rule._is_counted for rule in model.rules):
        figures = figures[["length"]]
    if model.is_sum:
        is_one = model.values.shape[1] == 1
        names = ["points"] if model.classes is None or is_one else [f"points({c})" for c in model.classes]
        values = pd.DataFrame(model.values[:-1], columns=names, copy=True)
        figures = figures.drop(columns="value", errors="ignore")
    else:
        values = pd.DataFrame({"prediction" if model.classes is None else "target": model.values[:-1]})
        figures = figures.drop(columns="target", errors="ignore")
        if model.counts is not None:
            figures["decided"] = model.counts.sum(axis=1)[:-1]
            if model.classes is not None:
                figures["right"] = model.right[:-1]
    return pd.concat([pd.Series(model.reasons()[:-1], name="rule"), values, figures], axis=1)
