"""A rule set's prediction, score or probability as SQL and as Python."""

from typing import Any

import numpy as np

from opus._output.dialects import check_dialect, sql_column, sql_literal, sql_number
from opus._output.python import python_label, python_source, python_test
from opus._output.sql import sql_case, sql_condition
from opus._rule_sets.model import CombinedRules, Slope, by_class, positions
from opus.data.values import listing, plain_value
from opus.modelfile.fields import plain

OUTPUTS = ("prediction", "score", "probability")
LARGEST_POWER = 700  # Beyond it, exp leaves the doubles, for which some databases raise an error.


def to_sql(model: CombinedRules, dialect: str, output: str, label: Any) -> str:
    dialect, chosen = check_dialect(dialect), _chosen(model, output, label)
    if not model.is_sum:
        branches = [(model.rules[i].conditions, i) for i in model.order]
        parts = [
            sql_case([(conditions, plain(each[i])) for conditions, i in branches], plain(each[-1]), dialect)
            for each in ([model.values] if chosen is None else model.shares.T[chosen])
        ]
        if chosen is not None or (model.classes is None and model.values.dtype.kind == "f"):
            parts = [f"(0e0 + {part})" for part in parts]  # Short literals alone would make a DECIMAL.
    elif model.classes is None:
        parts = [_sql_double(model, model.values[:, 0], dialect)]
    elif chosen is None:
        parts = [_sql_class(model, model.classes, dialect)]
    elif model.scale and output == "score":
        parts = [f"({_sql_sum(model, model.values[:, 0], dialect)})"]
    elif output == "score":
        parts = [_sql_double(model, _scores(model)[:, k], dialect) for k in chosen]
    else:
        parts = [_sql_probability(model, by_class(model.unscaled, model.classes), k, dialect) for k in chosen]
    if model.classes is None or len(parts) == 1:
        return parts[0]
    names = (sql_column(f"{output}({plain_value(each)})", dialect) for each in model.classes)
    return ",\n".join(f"{part} AS {name}" for part, name in zip(parts, names, strict=True))


def _chosen(model: CombinedRules, output: str, label: Any) -> list[int] | None:
    """The classes whose score or probability is asked for; None for the prediction."""
    if output not in OUTPUTS:
        raise ValueError(f"output must be one of {listing(OUTPUTS)}, not {output!r}")
    if model.classes is None and output == "probability":
        raise ValueError("the rules predict a number, so they have no probability")
    if model.classes is None or output == "prediction":
        if label is not None:
            raise ValueError("label chooses the class of a score or probability; the prediction takes none")
        return None
    if label is not None and model.scale and output == "score":
        raise ValueError("the score on a scale is the total of points, for both classes; it takes no label")
    if label is not None:
        return positions([label], model.classes).tolist()
    return [1] if len(model.classes) == 2 else list(range(len(model.classes)))


def _scores(model: CombinedRules) -> np.ndarray:
    """The points of each class. Of two, each has its own log-odds."""
    is_pair = model.classes is not None and len(model.classes) == 2
    return np.c_[0.0 - model.values, model.values] if is_pair else model.values


def _listed(model: CombinedRules, points: np.ndarray) -> list[Any]:
    return (points.astype(np.int64) if model.scale else points).tolist()


def _sql_sum(model: CombinedRules, points: np.ndarray, dialect: str) -> str:
    *weights, base = _listed(model, points)
    terms = [
        _sql_term(sql_condition(rule.conditions, dialect), slope, weight, dialect)
        for rule, slope, weight in zip(model.rules, model.slopes, weights, strict=True)
        if weight
    ]
    return "\n  + ".join([sql_literal(base, dialect), *terms])


def _sql_double(model: CombinedRules, points: np.ndarray, dialect: str) -> str:
    """A double from the start, as a sum of whole numbers could overflow."""
    return f"(0e0 + {_sql_sum(model, points, dialect)})"


def _sql_term(test: str, slope: Slope | None, weight: float, dialect: str) -> str:
    points = sql_literal(weight, dialect)
    if slope:
        x, rises = sql_number(slope.column, dialect), slope.stop > slope.start
        start, stop = sql_literal(slope.start, dialect), sql_literal(slope.stop, dialect)
        held = f"CASE WHEN {x} {'<' if rises else '>'} {stop} THEN {x} ELSE {stop} END"
        test = f"{test} AND {x} {'>' if rises else '<'} {start}".removeprefix("1 = 1 AND ")
        points += f" * ({held} - {start})" if rises else f" * ({start} - {held})"
    return f"CASE WHEN {test} THEN {points} ELSE 0 END"


def _sql_class(model: CombinedRules, classes: np.ndarray, dialect: str) -> str:
    sums = [_sql_sum(model, points, dialect) for points in model.values.T]
    labels = [sql_literal(plain(label), dialect) for label in classes]
    if len(labels) == 1:
        return labels[0]
    if len(labels) == 2:
        test = f"< {model.scale.cutoff}" if model.scale else "> 0"
        return f"CASE WHEN {sums[0]}\n  {test} THEN {labels[1]} ELSE {labels[0]} END"
    if dialect in ("sqlite", "tsql"):  # These may lack GREATEST.
        listed = "\nUNION ALL ".join(f"SELECT {each} AS class_points" for each in sums)
        highest = f"(SELECT MAX(class_points) FROM ({listed}) AS classes)"
    else:
        highest = "GREATEST(" + ",\n".join(sums) + ")"
    branches = (f"WHEN {each}\n  THEN {label}" for each, label in zip(sums[:-1], labels, strict=False))
    return "\n".join([f"CASE {highest}", *branches, f"ELSE {labels[-1]} END"])


def _sql_probability(model: CombinedRules, points: np.ndarray, k: int, dialect: str) -> str:
    """One over the sum of every class's odds against class `k`."""
    odds = ["1e0"]
    for lead in np.delete(points - points[:, [k]], k, axis=1).T:
        power, most = _sql_double(model, model.values[:, 0] if model.scale else lead, dialect), LARGEST_POWER
        if scale := model.scale:
            factor = scale.factor if k else -scale.factor
            power = f"(({power} - {sql_literal(scale.even, dialect)}) / {sql_literal(factor, dialect)})"
        if np.abs(lead) @ model.spans > most:
            power = f"(CASE WHEN ABS({power}) < {most} THEN {power} ELSE {most} * SIGN({power}) END)"
        odds.append(f"EXP{power}")
    return f"(1e0 / ({' + '.join(odds)}))"


def to_python(model: CombinedRules, name: str, output: str, label: Any) -> str:
    chosen = _chosen(model, output, label)
    body = (
        _python_sum(model) + _python_end(model, output, chosen)
        if model.is_sum
        else _python_list(model, chosen)
    )
    return python_source(name, (c for rule in model.rules for c in rule.conditions), body)


def _python_list(model: CombinedRules, chosen: list[int] | None) -> list[str]:
    if chosen is None:
        answers = list(map(python_label, model.values))
    else:
        answers = list(map(repr, model.shares[:, chosen if len(chosen) > 1 else chosen[0]].tolist()))
    body = []
    for i in model.order:
        body += [f"if {python_test(model.rules[i].conditions)}:", f"    return {answers[i]}"]
    return [*body, f"return {answers[-1]}"]


def _python_sum(model: CombinedRules) -> list[str]:
    *lines, base = _listed(model, model.values)
    is_one = len(base) == 1
    body = [f"score = {base[0] if is_one else base!r}"]
    for rule, slope, weights in zip(model.rules, model.slopes, lines, strict=True):
        test, factor = python_test(rule.conditions), ""
        if slope:
            x, (_, start, stop) = f"x({slope.column!r})", slope
            test = f"{test} and {x} {'>' if stop > start else '<'} {start!r}".removeprefix("True and ")
            factor = (
                f" * (min({x}, {stop}) - {start})" if stop > start else f" * ({start} - max({x}, {stop}))"
            )
        if any(weights):
            body.append(f"if {test}:")
        body += [f"    score{'' if is_one else [k]} += {w!r}{factor}" for k, w in enumerate(weights) if w]
    return body


def _python_end(model: CombinedRules, output: str, chosen: list[int] | None) -> list[str]:
    """From `score` to the answer."""
    labels = [] if model.classes is None else list(map(python_label, model.classes))
    if chosen is None:
        if len(labels) > 2:
            return [f"return [{', '.join(labels)}][score.index(max(score))]"]
        test = f"< {model.scale.cutoff}" if model.scale else "> 0"
        return [f"return {labels[-1]} if score {test} else {labels[0]}" if labels else "return score"]
    index = "" if len(chosen) > 1 else str(chosen)
    if output == "score":
        return [
            f"return score{index}"
            if len(labels) > 2
            else f"return {'-' * (chosen != [len(labels) - 1])}score"
        ]
    listed = {1: ["score = [score]"], 2: ["score = [0.0, score]"]}.get(len(labels), [])
    if model.scale:
        listed = [f"score = [0.0, ({model.scale.even!r} - score) / {model.scale.factor!r}]"]
    odds = ["from math import exp", "odds = [exp(each - max(score)) for each in score]"]
    return [*listed, *odds, f"return [each / sum(odds) for each in odds]{index}"]
