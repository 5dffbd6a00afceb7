"""Gives the best rules of a result their best thresholds, as far as the search's constraints allow."""

from dataclasses import replace

import numpy as np

from opus._solve.preference import Context
from opus._solve.prepared import PreparedSearch
from opus._solve.thresholds import Thresholds
from opus.data.targets import Target
from opus.result import SearchResult
from opus.rules import Rule


def refined(
    result: SearchResult, search: PreparedSearch, n_required: int, thresholds: Thresholds
) -> SearchResult:
    """Each target's best rule moves, and each under `max_overlap` or `ties`.

    The rest of a plain top k stay: they are often the best rule with other cuts, and would all become it.
    """
    rules: list[Rule] = []
    for target in search.targets:
        own = [rule for rule in result.rules if rule.target is target.label]
        rules += _of_target(own, search, target, n_required, thresholds)
    bound = max([result.upper_bound, *(rule.value for rule in rules)])
    return replace(result, rules=sorted(rules, key=lambda rule: -rule.value), upper_bound=bound, refined=True)


def _of_target(
    rules: list[Rule], search: PreparedSearch, target: Target, n_required: int, thresholds: Thresholds
) -> list[Rule]:
    options = search.options
    chosen = range(len(rules) if options.in_rounds or options.ties else min(len(rules), 1))
    if not any(thresholds.is_movable(each) for i in chosen for each in rules[i].conditions[n_required:]):
        return rules
    rows = target.rows()
    scorer = search.preference.scorer(Context(target.n_classes, n_required, rows.noise))
    limits = {"within": search.within, "min_support": options.min_support}

    def cover(rule: Rule) -> np.ndarray:
        found = thresholds.cover(rule.conditions[n_required:])
        return found if search.within is None else found & search.within

    def overlap(first: np.ndarray, second: np.ndarray) -> float:
        return target.mass(first & second) / target.mass(first | second)

    covers = list(map(cover, rules)) if options.in_rounds else []
    for i in chosen:
        required, free = rules[i].conditions[:n_required], rules[i].conditions[n_required:]
        if (better := thresholds.refine(free, rows, scorer, **limits)) is None:  # type: ignore[arg-type]
            continue
        rule = replace(rules[i], conditions=required + better[0], value=better[1])
        covered = cover(rule)
        if any(
            overlap(covered, other) > (options.max_overlap or 0) for other in covers[:i] + covers[i + 1 :]
        ):
            continue
        rules[i], covers[i : i + 1] = replace(rule, **target.figures(covered)), [covered] * options.in_rounds
    if options.ties:
        best = max(rule.value for rule in rules)
        return list({rule.conditions: rule for rule in rules if rule.value == best}.values())
    return rules
