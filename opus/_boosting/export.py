"""A sum of rules as SQL and as Python."""

from opus._boosting.model import RuleSum, Slope
from opus._output.dialects import check_dialect
from opus._output.python import python_label, python_source, python_test
from opus._output.sql import sql_condition, sql_literal, sql_number
from opus.modelfile.fields import plain


def to_sql(model: RuleSum, dialect: str) -> str:
    dialect = check_dialect(dialect)
    tests = [sql_condition(rule.conditions, dialect) for rule in model.rules]
    sums = []
    for base, weights in zip(model.intercept.tolist(), model.weights.T.tolist(), strict=True):
        terms = (item for item in zip(tests, model.slopes, weights, strict=True) if item[2])
        sums.append("\n  + ".join([sql_literal(base, dialect), *(_sql_term(*t, dialect) for t in terms)]))
    if model.classes is None:
        return f"(0e0 + {sums[0]})"  # a double from the start, as a sum of whole numbers could overflow
    labels = [sql_literal(plain(label), dialect) for label in model.classes]
    if len(labels) == 1:
        return labels[0]
    if len(labels) == 2:
        return f"CASE WHEN {sums[0]}\n  > 0 THEN {labels[1]} ELSE {labels[0]} END"
    if dialect in ("sqlite", "tsql"):  # These may lack GREATEST.
        listed = "\nUNION ALL ".join(f"SELECT {each} AS class_points" for each in sums)
        highest = f"(SELECT MAX(class_points) FROM ({listed}) AS classes)"
    else:
        highest = "GREATEST(" + ",\n".join(sums) + ")"
    branches = (f"WHEN {each}\n  THEN {label}" for each, label in zip(sums[:-1], labels, strict=False))
    return "\n".join([f"CASE {highest}", *branches, f"ELSE {labels[-1]} END"])


def _sql_term(test: str, slope: Slope | None, weight: float, dialect: str) -> str:
    points = sql_literal(weight, dialect)
    if slope:
        x, rises = sql_number(slope.column, dialect), slope.stop > slope.start
        start, stop = sql_literal(slope.start, dialect), sql_literal(slope.stop, dialect)
        held = f"CASE WHEN {x} {'<' if rises else '>'} {stop} THEN {x} ELSE {stop} END"
        test = f"{test} AND {x} {'>' if rises else '<'} {start}".removeprefix("1 = 1 AND ")
        points += f" * ({held} - {start})" if rises else f" * ({start} - {held})"
    return f"CASE WHEN {test} THEN {points} ELSE 0 END"


def to_python(model: RuleSum, name: str) -> str:
    base, is_one = model.intercept.tolist(), len(model.intercept) == 1
    body = [f"score = {base[0] if is_one else base!r}"]
    for rule, slope, weights in model.terms():
        test, factor = python_test(rule.conditions), ""
        if slope:
            x, (_, start, stop) = f"x({slope.column!r})", slope
            test = f"{test} and {x} {'>' if stop > start else '<'} {start!r}".removeprefix("True and ")
            factor = (
                f" * (min({x}, {stop}) - {start})" if stop > start else f" * ({start} - max({x}, {stop}))"
            )
        body.append(f"if {test}:")
        body += [f"    score{'' if is_one else [k]} += {w!r}{factor}" for k, w in enumerate(weights) if w]
    labels = [] if model.classes is None else list(map(python_label, model.classes))
    if len(labels) > 2:
        body.append(f"return [{', '.join(labels)}][score.index(max(score))]")
    else:
        body.append(f"return {labels[-1]} if score > 0 else {labels[0]}" if labels else "return score")
    return python_source(name, (c for rule in model.rules for c in rule.conditions), body)
