"""A whole regressor as SQL and as Python: the mean of one list of rules for each descent."""

from multitree._output.branches import Conditions, paths
from multitree.model import MeanModel
from opus._output.python import python_source, python_test
from opus._output.sql import sql_case

MAX_LEAVES = 50_000  # some megabytes of text


def to_sql(model: MeanModel, dialect: str) -> str:
    cases = [sql_case(rules, default, dialect) for *rules, (_, default) in _lists(model)]
    total = "\n+ ".join(["0e0", *cases])  # whole answers would be added as integers, and could overflow
    return f"(({total}) / {len(cases)}e0)"


def to_python(model: MeanModel, name: str) -> str:
    lists, body = _lists(model), ["answers = []"]
    for *rules, (_, default) in lists:
        body.append("def descent():")
        body += [f"    if {python_test(conditions)}: return {answer!r}" for conditions, answer in rules]
        body += [f"    return {default!r}", "answers.append(descent())"]
    used = (condition for rules in lists for conditions, _ in rules for condition in conditions)
    return python_source(name, used, [*body, "return sum(answers) / len(answers)"])


def _lists(model: MeanModel) -> list[list[tuple[Conditions, float]]]:
    arrays = model.structure.to_arrays()
    weights = arrays["weight"].astype(int)
    n_descents = int(weights[arrays["node"] == 0].sum()) or 1
    if (n_leaves := n_descents + weights @ (arrays["n_branches"] - 1)) > MAX_LEAVES:
        raise ValueError(
            f"the descents have {n_leaves:,} leaves, and an export at most {MAX_LEAVES:,}; "
            "export archetype(X), or fit with a lower n_descents or max_depth"
        )
    answers = model.answers[:, 0].tolist()
    return [
        [(conditions, answers[node]) for conditions, node in paths(model, descent=descent)]
        for descent in range(n_descents)
    ]
