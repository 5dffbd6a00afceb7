"""A search's options, and which pruning rules are sound under them."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from opus._solve.engine import KEEPS, PRUNING_RULES
from opus._solve.preference import Context, ResolvedObjective
from opus._util.checks import check_choice, check_count, check_number

STRATEGIES = ("auto", "best_first", "depth_first")
UNLIMITED = 2**62
SHORT_RULE = 8  # As in _core/types.pxd.


@dataclass(frozen=True)
class Options:
    max_length: int | None = 4
    top_k: int = 1
    keep: str = "productive"
    ties: bool = False
    max_overlap: float | None = None
    min_support: float = 1
    min_pos: float = 0
    min_value: float = -math.inf
    strategy: str = "auto"
    pruning: Collection[str] | None = None
    time_limit: float | None = None
    max_states: int | None = None
    memory_limit: float | None = None

    def __post_init__(self) -> None:
        check_count("max_length", self.max_length, optional=True)
        check_count("top_k", self.top_k)
        check_choice("keep", self.keep, KEEPS)
        check_number("max_overlap", self.max_overlap, 1, optional=True)
        check_number("min_support", self.min_support)
        check_choice("strategy", self.strategy, STRATEGIES)
        check_number("time_limit", self.time_limit, optional=True)
        check_count("max_states", self.max_states, optional=True)
        check_number("memory_limit", self.memory_limit, optional=True)
        if self.pruning is not None:
            names = (self.pruning,) if isinstance(self.pruning, str) else tuple(self.pruning)
            object.__setattr__(self, "pruning", names)
            for name in names:
                check_choice("pruning rule", name, PRUNING_RULES)
        if self.ties and (self.top_k > 1 or self.max_overlap is not None):
            raise ValueError(
                "ties returns every rule with the best value, so it takes no top_k or max_overlap"
            )

    @property
    def in_rounds(self) -> bool:
        """Whether each rule takes a search of its own, among those that overlap the earlier ones little."""
        return self.top_k > 1 and self.max_overlap is not None and self.max_overlap < 1

    @property
    def is_limited(self) -> bool:
        return self.time_limit is not None or self.max_states is not None

    @property
    def uses_intervals(self) -> bool:
        """Whether the strategy is `IntervalSearch`, which needs no bitset for most cuts."""
        return (
            self.strategy == "auto" and self.pruning is None and (self.max_length or UNLIMITED) <= SHORT_RULE
        )

    @property
    def merges_equal_operators(self) -> bool:
        """Not for the published algorithm, nor where every way to write a rule is wanted."""
        return (
            self.strategy != "best_first"
            and self.keep != "all"
            and not (self.ties and self.keep == "productive")
        )

    def sound_pruning(self, preference: ResolvedObjective) -> set[str]:
        """The rules to use. Raises if one that was asked for by name could lose a result."""
        objections = self._objections(preference)
        if self.pruning is None:
            return {*PRUNING_RULES, "cover_neutral"} - objections.keys()
        for name in self.pruning:
            if name in objections:
                raise ValueError(f"pruning rule {name!r} is unsound here: {objections[name]}")
        return set(self.pruning)

    def _objections(self, preference: ResolvedObjective) -> dict[str, str]:
        scorer = preference.scorer(Context())
        several = self.top_k > 1 or self.ties
        substituting = ("relative_cover", "positive_neutral")
        reasons = [
            (
                not scorer.is_monotone,
                ("negative_neutral", *substituting),
                f"{preference.name} can rise when a rule loses positives",
            ),
            (
                several and self.keep != "productive",
                ("negative_neutral",),
                f"it drops rules that keep={self.keep!r} asks for",
            ),
            (several, substituting, "it keeps one best rule, but several are asked for"),
            (self.min_support not in (0, 1), substituting, "it could take a rule below min_support"),
            (self.max_length is not None, ("positive_neutral",), "it adds conditions, and max_length is set"),
            (scorer.penalises_length, ("positive_neutral",), "it adds conditions, and length is penalised"),
            (self.top_k > 1, ("required",), "it is for one best rule or all tied ones, not for top_k"),
            (not scorer.needs_consistency, ("required",), "it holds only for the objective max_consistent"),
            (self.keep == "all", ("cover_neutral",), "it drops operators that exclude no row at all"),
        ]
        return {name: reason for applies, names, reason in reasons if applies for name in names}

    def settings(self, preference: ResolvedObjective, memory: float, n_required: int = 0) -> dict[str, Any]:
        """For an Engine: its strategy, and the fields of SearchSettings."""
        pruning = self.sound_pruning(preference)
        strategy = "consistent" if pruning >= set(PRUNING_RULES) else "depth_first"
        strategy = "intervals" if self.uses_intervals else strategy
        return {
            "strategy": "best_first" if self.strategy == "best_first" else strategy,
            "in_stages": self.uses_intervals or self.is_limited,
            "max_length": 2**31 if self.max_length is None else min(self.max_length - n_required, 2**31),
            "top_k": 1 if self.in_rounds else min(self.top_k, 2**31),
            "keep": self.keep,
            "ties": self.ties,
            "min_support": self.min_support,
            "min_pos": self.min_pos,
            "min_value": self.min_value,
            "max_overlap": 1 if self.max_overlap is None else self.max_overlap,
            "pruning": pruning,
            "memory_limit": int(min(memory, UNLIMITED)),
        }
