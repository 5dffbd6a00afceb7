# distutils: language = c++
"""One thread's search of a problem, as Python drives it."""

from opus._strategies.best_first import BestFirst
from opus._strategies.consistent import Consistent
from opus._strategies.depth_first import DepthFirst

from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from opus._core.budget cimport Budget
from opus._core.collector cimport Collector, Entry
from opus._core.scorers cimport Scorer
from opus._core.problem cimport Problem
from opus._search cimport Leftover
from opus._core.types cimport Child, Counts, Node, Stop, clears

STRATEGIES = {"best_first": BestFirst, "depth_first": DepthFirst, "consistent": Consistent}
STOP_REASONS = (None, "time_limit", "max_states", "memory_limit", "interrupted", "paused")


cdef class Engine:
    """`settings` has the fields of Settings. A rule is the tuple (operators, value, pos, neg, size)."""

    def __cinit__(self, Problem problem not None, Scorer scorer not None, dict settings, str strategy):
        self.problem, self.scorer = problem, scorer
        self.budget = Budget(scorer)
        self.collector = Collector(problem, scorer, self.budget)
        self.collector.settings = settings
        self.search = STRATEGIES[strategy](self.collector)

    cdef int reset(self) except -1 nogil:
        self.scorer.bind(self.problem.layout.total)
        self.collector.clear()
        return 0

    cdef double best_value(self) noexcept nogil:
        return self.collector.bar.value if self.collector.entries.empty() else self.collector.entries[0].value

    def begin(self, double seconds, int64_t max_states, const int32_t[::1] flag, on_tick=None,
              bint is_cursory=False):
        """Sets the limits of the calls that follow."""
        self.flag = flag
        self.budget.begin(seconds, max_states)
        self.budget.flag = NULL
        if flag is not None:
            self.budget.flag = &flag[0]
        self.budget.on_tick, self.budget.is_cursory = on_tick, is_cursory
        self.search.pruned = [0] * 6

    def avoid(self, vector[int32_t] ops):
        self.collector.avoid(ops)

    def restore(self, rules):
        """Starts again from these rules, which came from `rules()` of an engine on the same problem."""
        cdef Entry* entry = &self.collector.candidate
        self.reset()
        for ops, value, pos, neg, size in rules:
            entry.ops, entry.value, entry.counts = ops, value, Counts(pos, neg, size)
            self.problem.cover_of(entry.ops.data(), entry.ops.size(), &self.collector.cover)
            self.collector.identify()
            self.collector.insert()

    def run(self, pause_after=None):
        """Searches from the start state."""
        self.pause_after(pause_after)
        with nogil:
            self.search.run()

    def resume(self, vector[int32_t] path, bytes children, size_t first, size_t last, pause_after=None):
        """Searches below some of the children of a node that `leftovers()` gave."""
        cdef Node* node
        cdef size_t i
        self.pause_after(pause_after)
        self.search.prepare()
        self.search.path = path
        node = self.search.enter()
        node.children.resize(len(children) // sizeof(Child))
        memcpy(node.children.data(), <const char*>children, len(children))
        with nogil:
            for i in range(node.children.size()):
                node.children[i].slot = node.children[i].op
            self.search.branch(0, first, last)

    def improve(self, int64_t patience):
        """Tries to raise the bar during a pause, by no exhaustive means. Call `leftovers()` first."""
        with nogil:
            self.search.improve(patience)

    def pause_after(self, states):
        self.budget.pause_at = INT64_MAX if states is None else self.budget.states + states
        if self.budget.stop == Stop.PAUSED:
            self.budget.stop = Stop.RUNNING

    def leftovers(self):
        """What a pause left, in the order of the search: (path, children, indices, bounds) per node."""
        cdef Leftover* left
        cdef size_t i
        found = []
        for i in range(self.search.leftovers.size()):
            left = &self.search.leftovers[i]
            children = (<const char*>left.children.data())[:left.children.size() * sizeof(Child)]
            found.append((left.path, children, left.indices, left.bounds))
        return found

    def admits(self, rule):
        ops, value, pos, _, _ = rule
        return clears(&self.collector.bar, value, pos, len(ops))

    def simplify(self):
        with nogil:
            self.collector.simplify()

    def rules(self):
        cdef Entry* entry
        cdef Counts counts
        cdef size_t i
        found = []
        for i in range(self.collector.entries.size()):
            entry = &self.collector.entries[i]
            counts = entry.counts
            found.append((tuple(<list>entry.ops), entry.value, counts.pos, counts.neg, counts.size))
        return found

    def take_error(self):
        """What interrupted the search, if anything: Ctrl-C, or an error in a Python callback."""
        error = self.scorer.error or self.budget.error
        self.scorer.error = self.budget.error = None
        return error

    @property
    def stop_reason(self):
        return "interrupted" if self.scorer.failed else STOP_REASONS[<int>self.budget.stop]

    @property
    def states(self):
        return self.budget.states

    @property
    def pruned(self):
        return list(self.search.pruned)

    @property
    def best(self):
        return self.best_value()

    @property
    def open_bound(self):
        """A bound on what the last run left unexamined, apart from its leftovers."""
        return self.search.open_bound

    @property
    def horizon(self):
        return self.search.horizon
