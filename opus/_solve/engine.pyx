# distutils: language = c++
"""One thread's search of a problem. Tables, Cover and Searcher all go through it."""

from itertools import groupby

from opus._solve.records import RawRule, Subtree
from opus._strategies.best_first import BestFirst
from opus._strategies.consistent import Consistent
from opus._strategies.depth_first import DepthFirst
from opus._strategies.interval_search import IntervalSearch

from cpython.object cimport PyObject, PyTypeObject
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, SIZE_MAX, int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from opus._core.budget cimport Budget
from opus._core.collector cimport Collector, Earlier, Entry
from opus._core.priced cimport Priced
from opus._core.problem cimport Problem
from opus._core.scorers cimport Scorer, at_most
from opus._core.types cimport Counts, Keep, PruningRule, Stop, clears
from opus._search cimport Leftover
from opus._strategies.choice cimport prove, prove_by_histograms
from opus._strategies.histograms cimport BY_HISTOGRAMS, Histograms

STRATEGIES = {
    "best_first": BestFirst, "depth_first": DepthFirst, "consistent": Consistent, "intervals": IntervalSearch
}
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
cdef extern from "Python.h":
    PyTypeObject* Py_TYPE(PyObject*) nogil

# Each length costs several times the last, so these add little to a longer proof.
cdef size_t LAST_STAGE = 3


cdef class Engine:
    """Complete once made; its methods go in any order. `settings` come from `Options.settings`.

    The limits are for all runs together. Its rules start as `rules`, and overlap the `earlier` ones little,
    each of which is a tuple of operators or a flag per row.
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
        if settings["strategy"] == "intervals":
            self.histograms = Histograms(self.search)
        self.in_stages = settings["in_stages"]
        self.restart(seconds, max_states)
        for rule in earlier:
            self.collector.avoid(rule if isinstance(rule, tuple) else ())
            if not isinstance(rule, tuple):
                narrow_earlier(self.collector, rule)
        self.adopt(rules)

    cdef int restart(self, double seconds, int64_t max_states) except -1 nogil:
        self.budget.begin(seconds, max_states)
        self.search.take_side(0)
        self.scorer.bind(self.problem.layout.total)
        if self.histograms is not None:
            self.histograms.is_rounded = False
        self.collector.restart(self.problem.layout)
        self.search.open_bound, self.proved_length = -INFINITY, 0
        return 0

    cdef int search_all(self, size_t last_length) except -1 nogil:
        cdef size_t longest = self.collector.settings.max_length
        cdef int64_t pause_at = self.budget.pause_at
        cdef bint in_stages = self.search.has_stages and (self.in_stages or last_length < longest)
        cdef int n_sides = 1 + (self.problem.mirror is not None), side
        self.budget.pause_at, self.budget.is_heuristic = INT64_MAX, last_length < longest
        for side in range(n_sides):
            self.search.turn_to(side)
            if self.search.begin() != NULL and self.budget.allow(1) and (
                    longest > 2 or in_stages or not self.search.has_stages):
                self.search.heuristic_pass()
        # Without cuts the third stage can double a short search, so it waits for `prove_short_rules`. The
        # order does not depend on the limits, so that one that never strikes breaks no tie another way.
        if in_stages:
            prove_stages(self, 2 if self.problem.chains.empty() and last_length >= longest else last_length)
        if in_stages and last_length < longest and self.budget.stop == Stop.RUNNING:
            self.budget.stop = Stop.TIME_LIMIT
        self.budget.pause_at = pause_at
        prove_up_to(self, longest)
        return 0

    cdef int search_by_histograms(self) except -1 nogil:
        cdef vector[int32_t] no_ops
        cdef double parent_value, bound = -INFINITY
        cdef int side
        if not self.histograms.prepare():
            return False
        for side in range(1 + (self.problem.mirror is not None)):
            self.search.take_side(side)
            parent_value = -INFINITY
            self.collector.offer(no_ops, self.scorer.total, &parent_value)
            if self.scorer.total.pos > 0:
                bound = max(bound, at_most(self.scorer, self.scorer.total.pos, 0, 0, 0, INFINITY))
        prove_by_histograms(self.histograms, self.collector.settings.max_length, 0, bound)
        return True

    cdef int simplify(self) except -1 nogil:
        cdef int side
        for side in range(1 + (self.problem.mirror is not None)):
            self.search.take_side(side)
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
        if self.collector.best() == NULL:
            return self.collector.incumbent.value
        return self.collector.best().value

    def run(self, subtrees=None, *, pause_after=None, on_tick=None, last_length=None):
        """Searches these subtrees, or else everything. Returns the subtrees that a pause leaves, in order."""
        self.budget.pause_at = INT64_MAX if pause_after is None else self.budget.states + pause_after
        cdef size_t last = SIZE_MAX if last_length is None else last_length
        self.budget.on_tick = on_tick
        self.search.leftovers.clear()
        try:
            if subtrees is None:
                with nogil:
                    self.search_all(last)
            for _, siblings in groupby(subtrees or (), lambda subtree: id(subtree.children)):
                search_below(self, list(siblings))
        finally:
            self.budget.on_tick = None  # Its cycle would keep the bitsets alive.
        self.check()
        return leftovers(self)

    def prove_short_rules(self):
        """The stages that are left, for a search that a pause shows to be long."""
        self.budget.pause_at = INT64_MAX
        if self.search.has_stages:
            with nogil:
                prove_stages(self, SIZE_MAX)
        self.check()

    def improve(self, int64_t patience):
        """Improves the incumbent by local search, until `patience` states in a row bring nothing."""
        with nogil:
            self.search.improve(patience)
        self.check()

    def adopt(self, rules):
        """Starts again from these rules, which an engine on the same problem found."""
        cdef Entry* entry = &self.collector.candidate
        self.collector.clear()
        for rule in rules:
            if rule.side != self.collector.side:
                self.search.turn_to(rule.side)
            entry.ops, entry.value, entry.counts = rule.ops, rule.value, Counts(rule.pos, rule.neg, rule.size)
            self.collector.readmit()

    def suggest(self, rules):
        """Offers these rules, which may have been found beside other earlier ones."""
        for rule in rules:
            self.search.turn_to(rule.side)
            self.search.path = rule.ops
            self.search.offer(self.search.enter())

    def admits(self, rule):
        return clears(&self.collector.incumbent, rule.value, rule.pos, len(rule.ops))

    def rules(self, bint simplified=False):
        cdef Entry* entry
        if simplified:
            with nogil:
                self.simplify()
            self.check()
        self.collector.rank()
        return [
            RawRule(tuple(<list>entry.ops), entry.value, entry.counts.pos, entry.counts.neg,
                    entry.counts.size, entry.side)
            for entry in self.collector.ranked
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

    def horizon(self, bint lacks_operators):
        """A bound on all that a run from the start state has yet to examine, or could not."""
        if self.problem.mirror is not None:
            return INFINITY
        return self.search.start_bound if lacks_operators else self.search.horizon

    def stop_at_check(self, int64_t n_checks):
        """Lets the time run out at this check of the budget, so that a test can reach each one."""
        self.budget.checks_left, self.budget.work = n_checks, -1


cdef narrow_earlier(Collector collector, const uint8_t[::1] rows):
    cdef Earlier* rule = &collector.earlier.back()
    cdef const int32_t* order = collector.problem.layout.order.data()
    cdef size_t bit
    for bit in range(64 * rule.cover.size()):
        if order[bit] >= 0:
            rule.cover[bit // 64] &= ~(<uint64_t>(not rows[order[bit]]) << bit % 64)
    rule.support = collector.problem.layout.support(rule.cover.data())


cdef int prove_up_to(Engine engine, size_t length) except -1 nogil:
    cdef bint is_priced = Py_TYPE(<PyObject*>engine.scorer) == <PyTypeObject*>Priced
    if is_priced:
        (<Priced>engine.scorer).proved_length = engine.proved_length
    try:
        engine.proved_length = prove(engine.search, engine.histograms, length, engine.proved_length)
    finally:
        if is_priced:
            (<Priced>engine.scorer).proved_length = 0
    return 0


cdef int prove_stages(Engine engine, size_t last_length) except -1 nogil:
    cdef size_t length
    for length in range(max(engine.proved_length + 1, <size_t>2), min(last_length, LAST_STAGE) + 1):
        if length < engine.collector.settings.max_length:
            prove_up_to(engine, length)
            if engine.budget.stop == Stop.RUNNING:
                engine.proved_length = length
    return 0


cdef int search_below(Engine engine, list siblings) except -1:
    cdef Leftover node
    cdef size_t first = siblings[0].child, last = siblings[len(siblings) - 1].child + 1
    cdef double bound = siblings[0].bound
    node.path, node.children = siblings[0].path, siblings[0].children
    engine.budget.resume()
    if siblings[0].side == BY_HISTOGRAMS:
        with nogil:
            engine.histograms.prepare()
            engine.histograms.run(engine.collector.settings.max_length, first, last, bound)
        return 0
    engine.search.turn_to(siblings[0].side)
    with nogil:
        engine.search.resume(&node, first, last)
    return 0


cdef list leftovers(Engine engine):
    cdef Leftover* left
    cdef size_t i
    found = []
    for i in range(engine.search.leftovers.size()):
        left = &engine.search.leftovers[i]
        path, children = <list>left.path, <bytes>left.children
        found += [Subtree(left.side, path, children, *each) for each in zip(left.indices, left.bounds)]
    return found
