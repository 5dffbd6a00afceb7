"""Solves a prepared search, and reports it in the user's own values."""

import functools
import itertools
import time
from dataclasses import replace

import numpy as np

from opus._core.packing import GRIDS
from opus._solve.permutation import p_values
from opus._solve.prepared import PreparedSearch
from opus._solve.records import RawRule
from opus._solve.refinement import Refinement
from opus._solve.rounds import RawResult, solve_within, unchanged
from opus._solve.shared_budget import SharedBudget
from opus._solve.thresholds import Thresholds, binned_columns
from opus._util.progress import search_bar
from opus.conditions import Condition
from opus.data.schema import NominalColumn
from opus.data.targets import ClassTarget, Target
from opus.data.values import name_text
from opus.result import SearchResult, SearchStats
from opus.rules import Rule

# What it takes to report a rule, and for each row more where the engine's counts are not its figures.
RULE_SECONDS, ROW_SECONDS = 2e-5, 1e-8
LONG_SECONDS = 2  # From here on, a search is worth a hint at its cause.


def result_of(
    search: PreparedSearch,
    required: tuple[Condition, ...] = (),
    n_jobs: int | None = 1,
    progress: bool | None = False,
    permutations: int = 0,
    random_state: int | None = 0,
    thresholds: Thresholds | None = None,
) -> SearchResult:
    """On Ctrl-C, the exception's `result` holds the rules so far. `thresholds` refines the best rules."""
    search.show_packing(progress)
    with search_bar(progress) as report:
        budget = SharedBudget(search.options, report=report, closing=_closing_seconds(search))
        refine = None if thresholds is None else Refinement(search, thresholds, budget)
        solved = solve_within(search, budget, n_jobs, refine or unchanged)
    search.release()  # Moving thresholds needs memory of its own.
    is_refined = False
    has_time = all(raw.stop_reason in (None, "max_states") for raw in solved)
    if refine and (has_time or search.options.in_rounds):
        solved = [replace(each, found=refine(target, each.found)) for target, each in enumerate(solved)]
        is_refined = refine.is_complete
    rules, found = _rules(search, required, solved, budget.time_to_report())
    result = _summary(search, required, rules, found, solved, budget)
    result = replace(result, refined=is_refined and result.binned)
    try:
        if budget.error is not None:
            raise budget.error
        if permutations and rules:
            # Like with like: the values on the cuts, here and on each shuffle.
            ps = p_values(
                search, [each.value for each in found], permutations, random_state, n_jobs, progress
            )
            return replace(result, rules=[replace(r, p_value=p) for r, p in zip(rules, ps, strict=True)])
    except KeyboardInterrupt as error:
        error.result = result  # type: ignore[attr-defined]
        raise
    return result


def _is_counted(target: Target) -> bool:
    """Whether the engine's counts are a rule's figures."""
    return isinstance(target, ClassTarget) and target.weights is None


def _closing_seconds(search: PreparedSearch) -> float:
    n_rows = 0 if _is_counted(search.targets[0]) else search.table.n_rows
    return len(search.targets) * min(search.options.top_k, 2**31) * (RULE_SECONDS + n_rows * ROW_SECONDS)


def _summary(
    search: PreparedSearch,
    required: tuple[Condition, ...],
    rules: list[Rule],
    found: list[RawRule],
    solved: list[RawResult],
    budget: SharedBudget,
) -> SearchResult:
    reasons = [raw.stop_reason for raw in solved if raw.stop_reason is not None]
    notes = _costly_column(search) if reasons or budget.seconds > LONG_SECONDS else []
    if n_left := sum(len(raw.found) for raw in solved) - len(rules):
        reasons.append("interrupted" if budget.is_interrupted else "time_limit")
        notes.append(f"there was no time to count the rows of the last {n_left:,} rules that were found")
    length = min((raw.proved_length for raw in solved if raw.stop_reason), default=0)
    schema = search.table.schema
    paid = search.preference.cost * len(required)  # Alike for all rules, so the engine leaves it out.
    return SearchResult(
        rules,
        optimal=not reasons,
        upper_bound=max([raw.upper_bound for raw in solved] + [_net_value(each) for each in found]) - paid,
        stop_reason="interrupted" if "interrupted" in reasons else next(iter(reasons), None),
        stats=SearchStats(budget.states, budget.seconds, budget.pruned),
        objective=search.preference.name,
        notes=(*schema.notes, *notes),
        history=tuple((seconds, best - paid, bound - paid) for seconds, best, bound in budget.history),
        binned=bool(_conditions_by_column(search)[binned_columns(schema)].any()),
        max_length=search.options.max_length,
        proved_length=length and length + len(required),
        classes=search.targets[0].classes or (),
        condition_cost=search.preference.cost,
    )


def _net_value(found: RawRule) -> float:
    return (found.moved or found).value


def _rules(
    search: PreparedSearch, required: tuple[Condition, ...], solved: list[RawResult], seconds: float
) -> tuple[list[Rule], list[RawRule]]:
    """Each target's best rule, and as many of its others as there is time for; best first."""
    end = time.perf_counter() + seconds
    condition = functools.cache(search.operators.__getitem__)
    per_target: list[list[tuple[Rule, RawRule]]] = [[] for _ in solved]
    for rank in range(max(len(raw.found) for raw in solved)):
        if rank and time.perf_counter() > end:
            break
        for rules, target, raw in zip(per_target, search.targets, solved, strict=True):
            if rank < len(raw.found):
                found = raw.found[rank]
                conditions = found.moved.conditions if found.moved else map(condition, found.ops)
                rules.append((_rule(search, (*required, *conditions), target, raw, found), found))
    ranked = sorted(itertools.chain(*per_target), key=lambda item: -_net_value(item[1]))
    return [rule for rule, _ in ranked], [found for _, found in ranked]


def _conditions_by_column(search: PreparedSearch) -> np.ndarray:
    column = search.operators.column  # Sorted, and with every cut as long as the table.
    starts = column.searchsorted(np.arange(len(search.table.schema.columns) + 1, dtype=column.dtype))
    return starts[1:] - starts[:-1]


def _costly_column(search: PreparedSearch) -> list[str]:
    """Names a column with most of the conditions. The cuts of a chain are searched together, so few count."""
    columns = search.table.schema.columns
    counts = _conditions_by_column(search)
    if search.options.uses_intervals:
        in_chains = np.minimum(counts, 2 * GRIDS[0])  # The rows of a chain in each direction.
        counts = np.where([isinstance(c, NominalColumn) for c in columns], counts, in_chains)
    if np.count_nonzero(counts) < 2 or counts.max() <= max(100, counts.sum() / 2):
        return []
    name = name_text(columns[int(counts.argmax())].name)
    return [f"column {name} gives {counts.max():,} conditions, more than all others; excluding it saves time"]


def _rule(
    search: PreparedSearch, conditions: tuple[Condition, ...], target: Target, raw: RawResult, found: RawRule
) -> Rule:
    pos, neg, total_pos, total_neg = (int(count) for count in (found.pos, found.neg, *raw.totals))
    value = _net_value(found) + search.preference.cost * (len(conditions) - search.n_required)
    rule = Rule(conditions, target.label, value, pos, neg, total_pos, total_neg, optimal=found.optimal)
    if _is_counted(target) and not found.moved:
        return rule
    return replace(rule, **target.figures(search.rows_of(found)))
