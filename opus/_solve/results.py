"""Solves a prepared search, and reports it in the user's own values."""

from dataclasses import replace

import numpy as np

from opus._solve.permutation import p_values
from opus._solve.prepared import PreparedSearch
from opus._solve.records import Found
from opus._solve.rounds import Outcome, solve_within
from opus._solve.spending import Spending
from opus._util.progress import search_bar
from opus.conditions import Condition
from opus.data.schema import NumericColumn
from opus.data.targets import ClassTarget, Target
from opus.result import SearchResult, SearchStats
from opus.rules import Rule


def result_of(
    search: PreparedSearch,
    required: tuple[Condition, ...] = (),
    n_jobs: int | None = 1,
    progress: bool | None = False,
    permutations: int = 0,
    random_state: int | None = 0,
) -> SearchResult:
    """On Ctrl-C, the exception's `result` holds the rules so far."""
    search.show_packing(progress)
    with search_bar(progress) as report:
        spending = Spending(search.options, report=report)
        outcomes = solve_within(search, spending, n_jobs)
    result = _summary(search, required, outcomes, spending)
    try:
        if spending.error is not None:
            raise spending.error
        if permutations and result.rules:
            values = [rule.value for rule in result.rules]
            found = p_values(search, values, permutations, random_state, n_jobs, progress)
            return replace(
                result, rules=[replace(r, p_value=p) for r, p in zip(result.rules, found, strict=True)]
            )
    except KeyboardInterrupt as error:
        error.result = result  # type: ignore[attr-defined]
        raise
    return result


def _summary(
    search: PreparedSearch, required: tuple[Condition, ...], outcomes: list[Outcome], spending: Spending
) -> SearchResult:
    rules = [
        _rule(search, required, target, outcome, found)
        for target, outcome in zip(search.targets, outcomes, strict=True)
        for found in outcome.found
    ]
    reasons = [outcome.stop_reason for outcome in outcomes if outcome.stop_reason is not None]
    length = min((outcome.proved_length for outcome in outcomes if outcome.stop_reason), default=0)
    schema = search.table.schema
    searched = [schema.columns[position] for position in np.unique(search.operators.column)]
    return SearchResult(
        sorted(rules, key=lambda rule: -rule.value),
        optimal=not reasons,
        upper_bound=max(outcome.upper_bound for outcome in outcomes),
        stop_reason="interrupted" if "interrupted" in reasons else next(iter(reasons), None),
        stats=SearchStats(spending.states, spending.seconds, spending.pruned),
        objective=search.preference.name,
        notes=schema.notes,
        history=tuple(spending.history),
        binned=any(isinstance(column, NumericColumn) and not column.all_cuts for column in searched),
        max_length=search.options.max_length,
        proved_length=length and length + len(required),
    )


def _rule(
    search: PreparedSearch, required: tuple[Condition, ...], target: Target, outcome: Outcome, found: Found
) -> Rule:
    conditions = (*required, *(search.operators[op] for op in found.ops))
    pos, neg, total_pos, total_neg = (int(count) for count in (found.pos, found.neg, *outcome.totals))
    rule = Rule(conditions, target.label, found.value, pos, neg, total_pos, total_neg, optimal=found.optimal)
    if isinstance(target, ClassTarget) and target.weights is None:  # The engine's counts are the figures.
        return rule
    return replace(rule, **target.figures(search.cover(found.ops)))
