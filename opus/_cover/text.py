"""What a printed Cover model says around its rules: how they were proved, and what to try next."""

from typing import Any, NamedTuple

import numpy as np

from opus._output.text import show_number, show_value
from opus._rule_sets.display import footer, share, title
from opus._util.text import counted
from opus.rule_set import RuleSet

RARE = 0.5  # of an equal share of the rows


class Remarks(NamedTuple):
    """What a fit knows beyond its rule set."""

    ordered: bool
    target: int | None  # a position in the classes
    binned: bool  # whether the search left out cuts

    def title(self, model: RuleSet) -> list[str]:
        if self.ordered or not model.rules:
            return title(model)
        size = f"{counted(len(model), 'rule')} with {counted(model.n_conditions, 'condition')}"
        return [f"An unordered set of {size}, most reliable first. Where they disagree, that one decides."]

    def footer(self, model: RuleSet, has_class_weights: bool) -> list[str]:
        lines = [*footer(model), *_on_one_class(model, self.target, has_class_weights)]
        if model.rules:
            proved = f"{sum(rule.optimal for rule in model.rules)} of {counted(len(model), 'rule')}"
            cuts = ", for the cuts tried" if self.binned else ""
            lines.append(f"Proved optimal in their round{cuts}: {proved}.")
        return lines


def _on_one_class(model: Any, target: int | None, has_class_weights: bool) -> list[str]:
    """How the target or a rare class fares, which accuracy hides; and what to try if it has no rule."""
    totals = model.counts.sum(axis=0)
    label = int(np.where(totals > 0, totals, np.inf).argmin()) if target is None else target
    is_rare = totals[label] < RARE * totals.sum() / np.count_nonzero(totals)
    name, is_described = show_value(model.classes[label]), label in model.labels[:-1]
    named, lines = model.counts[model.labels == label].sum(axis=0), []
    is_neglected = is_rare and not has_class_weights and named[label] < totals[label] / 4
    if named.any() and (target is not None or is_neglected or (is_rare and has_class_weights)):
        lines.append(
            f"Finds {share(named[label], totals[label])} of the {show_number(totals[label])} rows of class "
            f"{name}, and is right on {share(named[label], named.sum())} of the rows that it puts there."
        )
    if is_neglected:
        lines.append(
            f'Class {name} is rare. To find more of it, make it the target and set class_weight="balanced" '
            "(--target, --class-weight)."
        )
    elif not model.rules and np.count_nonzero(totals) > 1:
        lines.append(
            "No rule did better than chance. RuleBoostClassifier (--learner boost) finds weaker effects."
        )
    elif is_rare and has_class_weights and not is_described:
        lines.append(f"No rule describes class {name}. To get such rules, make it the target (--target).")
    return lines
