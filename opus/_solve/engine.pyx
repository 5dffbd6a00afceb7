# distutils: language = c++
"""One thread's search of a problem. Tables, Cover and Searcher all go through it."""

from itertools import groupby

from opus._solve.records import Found, Subtree
from opus._strategies.best_first import BestFirst
from opus._strategies.consistent import Consistent
from opus._strategies.depth_first import DepthFirst

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.string cimport memcpy

from opus._core.budget cimport Budget
from opus._core.collector cimport Collector, Entry
from opus._core.problem cimport Problem
from opus._core.scorers cimport Scorer
from opus._core.types cimport Child, Counts, Keep, Node, PruningRule, Stop, clears
from opus._search cimport Leftover

STRATEGIES = {"best_first": BestFirst, "depth_first": DepthFirst, "consistent": Consistent}
KEEPS = {"productive": Keep.PRODUCTIVE, "distinct": Keep.DISTINCT, "all": Keep.ALL}
PRUNING_RULES = {
    "optimistic": PruningRule.OPTIMISTIC, "negative_neutral": PruningRule.NEGATIVE_NEUTRAL,
    "relative_cover": PruningRule.RELATIVE_COVER, "required": PruningRule.REQUIRED,
    "positive_neutral": PruningRule.POSITIVE_NEUTRAL,
}
STOP_REASONS = {
    Stop.TIME_LIMIT: "time_limit", Stop.MAX_STATES: "max_states", Stop.MEMORY_LIMIT: "memory_limit",
    Stop.INTERRUPTED: "interrupted",
}


cdef class Engine:
    """Complete once made; its methods go in any order. `settings` come from `Options.settings`.

    The limits are for all runs together. Its rules overlap the `earlier` ones little, and start as `rules`.
    """

    def __cinit__(self, Problem problem not None, Scorer scorer not None, dict settings,
                  double seconds=INFINITY, int64_t max_states=INT64_MAX, const int32_t[::1] flag=None, *,
                  earlier=(), rules=()):
        self.problem, self.scorer, self.flag = problem, scorer, flag
        self.budget = Budget(scorer)
        if flag is not None:
            self.budget.flag = &flag[0]
        self.collector = Collector(problem, scorer, self.budget)
        bits = PRUNING_RULES | {"cover_neutral": PruningRule.COVER_NEUTRAL}
        pruning = sum([1 << bits[name] for name in settings["pruning"]])
        self.collector.settings = settings | {"keep": KEEPS[settings["keep"]], "pruning": pruning}
        self.search = STRATEGIES[settings["strategy"]](self.collector)
        self.restart(seconds, max_states)
        for rule in earlier:
            self.collector.avoid(rule.ops)
        self.adopt(rules)

    cdef int restart(self, double seconds, int64_t max_states) except -1 nogil:
        self.budget.begin(seconds, max_states)
        self.scorer.bind(self.problem.layout.total)
        self.collector.restart(self.problem.layout)
        self.search.open_bound = -INFINITY
        return 0

    cdef int turn_to(self, int side) except -1 nogil:
        self.collector.side = side
        if self.problem.mirror is not None:
            with gil:
                self.search.problem = self.collector.problem = self.problem.mirror if side else self.problem
            self.scorer.total = self.search.problem.layout.total
        return self.search.prepare()

    cdef int search_all(self) except -1 nogil:
        cdef int side
        for side in range(1 + (self.problem.mirror is not None)):
            self.budget.resume()
            self.turn_to(side)
            self.search.run()
        return 0

    cdef int simplify(self) except -1 nogil:
        cdef int side
        for side in range(1 + (self.problem.mirror is not None)):
            self.turn_to(side)
            self.collector.simplify()
        return 0

    cdef int check(self) except -1 nogil:
        if self.scorer.error is not None or self.budget.error is not None:
            with gil:
                error = self.scorer.error or self.budget.error
                self.scorer.error = self.budget.error = None
                raise error
        return 0

    cdef double best_value(self) noexcept nogil:
        return self.collector.bar.value if self.collector.entries.empty() else self.collector.entries[0].value

    def run(self, subtrees=None, *, pause_after=None, on_tick=None, bint sketch=False):
        """Searches these subtrees, or else everything. Returns the subtrees that a pause leaves, in order."""
        self.budget.pause_at = INT64_MAX if pause_after is None else self.budget.states + pause_after
        self.budget.on_tick, self.budget.is_sketch = on_tick, sketch
        self.search.leftovers.clear()
        try:
            if subtrees is None:
                with nogil:
                    self.search_all()
            for _, siblings in groupby(subtrees or (), lambda subtree: id(subtree.children)):
                search_below(self, list(siblings))
        finally:
            self.budget.on_tick = None  # Its cycle would keep the bitsets alive.
        self.check()
        return leftovers(self)

    def improve(self, int64_t patience):
        """Tries to raise the bar, by no exhaustive means, until `patience` states in a row bring nothing."""
        with nogil:
            self.search.improve(patience)
        self.check()

    def adopt(self, rules):
        """Starts again from these rules, which an engine on the same problem found."""
        cdef Entry* entry = &self.collector.candidate
        self.collector.clear()
        for rule in rules:
            if rule.side != self.collector.side:
                self.turn_to(rule.side)
            entry.ops, entry.value, entry.counts = rule.ops, rule.value, Counts(rule.pos, rule.neg, rule.size)
            self.collector.readmit()

    def admits(self, rule):
        return clears(&self.collector.bar, rule.value, rule.pos, len(rule.ops))

    def rules(self, bint simplified=False):
        cdef Entry entry
        if simplified:
            with nogil:
                self.simplify()
            self.check()
        return [
            Found(tuple(<list>entry.ops), entry.value, entry.counts.pos, entry.counts.neg, entry.counts.size,
                  entry.side)
            for entry in self.collector.entries
        ]

    @property
    def stop_reason(self):
        return "interrupted" if self.scorer.failed else STOP_REASONS.get(self.budget.stop)

    @property
    def states(self):
        return self.budget.states

    @property
    def pruned(self):
        return {name: self.search.pruned[<int>rule] for name, rule in PRUNING_RULES.items()}

    @property
    def best(self):
        return self.best_value()

    @property
    def open_bound(self):
        """A bound on what stops have left unexamined, apart from the subtrees that pauses returned."""
        return self.search.open_bound

    @property
    def horizon(self):
        """A bound on all that a run from the start state has yet to examine."""
        return self.search.horizon if self.problem.mirror is None else INFINITY


cdef int search_below(Engine engine, list siblings) except -1:
    cdef bytes children = siblings[0].children
    cdef size_t first = siblings[0].child, last = siblings[len(siblings) - 1].child + 1, i
    engine.budget.resume()
    engine.turn_to(siblings[0].side)
    engine.search.path = siblings[0].path
    cdef Node* node = engine.search.enter()
    node.children.resize(len(children) // sizeof(Child))
    memcpy(node.children.data(), <const char*>children, len(children))
    with nogil:
        for i in range(node.children.size()):
            node.children[i].slot = node.children[i].op
        engine.search.branch(0, first, last)
    return 0


cdef list leftovers(Engine engine):
    cdef Leftover left
    found = []
    for left in engine.search.leftovers:
        path, children = left.path, (<const char*>left.children.data())[:left.children.size() * sizeof(Child)]
        found += [Subtree(left.side, path, children, *each) for each in zip(left.indices, left.bounds)]
    return found
