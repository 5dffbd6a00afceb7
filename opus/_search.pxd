from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.deque cimport deque
from libcpp.string cimport string
from libcpp.vector cimport vector

from opus._core.budget cimport Budget
from opus._core.collector cimport Collector
from opus._core.scorers cimport Scorer, at_most
from opus._core.problem cimport Problem
from opus._core.tally cimport Tally
from opus._core.types cimport (
    MAX_DEPTH, Child, Counts, Incumbent, Node, PruningRule, SearchSettings, Stop, View, clears, same_counts
)


# The children of one node that a paused search has yet to visit, and their bounds.
cdef struct Leftover:
    int side
    vector[int32_t] path
    string children  # In the strategy's own form.
    vector[size_t] indices
    vector[double] bounds


# How far the neg and size of a rule below a node can fall short of its operator's counts at the parent.
cdef struct Reach:
    Counts lost    # On the step from the parent to the node.
    Counts beyond  # To the other conditions that the rule may add.


cdef inline Reach anywhere() noexcept nogil:
    return Reach(Counts(0, INFINITY, INFINITY), Counts(0, INFINITY, INFINITY))


ctypedef Child* ChildPointer


cdef enum Part:
    POS, NEG, SIZE


cdef class Search:
    cdef Problem whole    # The problem as it was given,
    cdef Problem problem  # and that or its mirror.
    cdef Scorer scorer
    cdef Collector collector
    cdef Budget budget
    cdef const SearchSettings* settings
    cdef const Incumbent* incumbent
    cdef bint sized
    cdef double support        # The least size that bounds may assume, or without sizes pos + neg.
    cdef bint has_stages       # Whether it gains by searching for shorter rules first.
    cdef size_t max_length     # Of the stage under way.
    cdef vector[int32_t] path  # The operators applied so far.
    cdef deque[Node] nodes     # One per depth, reused.
    cdef vector[Child] everything  # The operators of the start state.
    cdef vector[Child] spare       # Children on their way to another place.
    cdef vector[int32_t] slots     # What `count` counts,
    cdef vector[double] sums       # its results,
    cdef vector[int32_t] in_rows   # those of its slots that are no lists,
    cdef vector[int32_t] picked    # and where each came from among the active operators.
    cdef vector[Counts] by_group   # What the cuts counted so far tell about the rest of each chain.
    cdef vector[ChildPointer] latest_of  # By group: the tightest cut kept so far.
    cdef vector[uint64_t] excluders      # The negatives that one child excludes, then those that several do.
    cdef Tally tallies[2]                # Of positives and of negatives, without weights.
    cdef int64_t pruned[6]
    cdef double open_bound     # No state left unexamined has a higher value.
    cdef double horizon        # The same, while the search runs.
    cdef double start_bound    # No rule has a higher value, even with operators that the problem lacks.
    cdef vector[Leftover] leftovers

    # For a strategy to define: finds good rules quickly, with no proof,
    cdef int heuristic_pass(self) except -1 nogil
    # searches below the start state,
    cdef int explore(self, Node* start) except -1 nogil
    # below some children of the node at `depth`, if it can be paused,
    cdef int branch(self, size_t depth, size_t first, size_t last) except -1 nogil
    # and for better rules during a pause, until `patience` states in a row have brought none.
    cdef int improve(self, int64_t patience) except -1 nogil

    # Points everything at the problem, or with side 1 at its mirror,
    cdef int take_side(self, int side) except -1 nogil
    # and prepares for it.
    cdef int turn_to(self, int side) except -1 nogil
    # Fits the buffers to the problem, and empties the path.
    cdef int prepare(self) except -1 nogil
    # Offers the start state, and returns it if anything lies below; otherwise NULL.
    cdef Node* begin(self) except? NULL nogil
    # Searches below some children of the node of a Leftover.
    cdef int resume(self, const Leftover* node, size_t first, size_t last) except -1 nogil
    # The storage for a node.
    cdef Node* node_at(self, size_t depth) except NULL nogil
    # Makes the node at depth 0 the state of self.path.
    cdef Node* enter(self) except NULL nogil
    # Applies a child's operator to the node at `depth`, giving the one below.
    cdef Node* step(self, size_t depth, const Child* child) except NULL nogil
    # Counts a cover against the first n of self.slots, into self.sums.
    cdef int count(self, const View* view, const uint64_t* cover, Part part, size_t n) except -1 nogil
    # With sizes, the highest value of any subset of a cover.
    cdef double ceiling(self, const View* view, const uint64_t* cover) noexcept nogil
    # Counts one part of the children from `first` on.
    cdef int count_children(self, Node* node, Part part, size_t first) except -1 nogil
    # Counts the node's own cover.
    cdef void measure(self, Node* node) noexcept nogil
    # Offers the node's children, and keeps those whose operators could still lead to a rule to keep.
    cdef int generate(self, Node* node, const Child* active, size_t n_active, int32_t taken, Reach reach
                      ) except -1 nogil
    # Shows the collector the node's rule, or a child's, if its counts could beat the incumbent.
    cdef int offer(self, Node* node) except -1 nogil
    cdef int offer_child(self, Child* child) except -1 nogil
    # Records that a stop left unexamined the states below the node,
    cdef void abandon(self, const Node* node) noexcept nogil
    # or those below one child. With the first such child come the bytes of all the node's children.
    cdef int defer(self, size_t index, double bound, const void* children, size_t n_bytes) except -1 nogil


cdef inline bint uses(Search search, PruningRule rule) noexcept nogil:
    return search.settings.pruning >> <int>rule & 1


cdef inline size_t conditions_left(Search search) noexcept nogil:
    return search.max_length - search.path.size()


cdef inline double bound_of(Search search, double pos, double neg, double size, size_t length, double ceiling
                            ) noexcept nogil:
    """A bound on the rules with at most this pos, and at least this neg, size and length."""
    if pos <= 0 or pos < search.settings.min_pos:
        return -INFINITY
    if search.sized:
        size = max(size, search.support)
    else:  # A rule makes up its support with negatives where it has too few positives.
        neg = max(neg, search.support - pos)
    return at_most(search.scorer, pos, neg, size, length, ceiling)


cdef inline double optimistic(Search search, const Node* node, double pos, double neg, double size,
                              size_t length) noexcept nogil:
    """The same, for the rules below a node."""
    return bound_of(search, pos, max(neg, node.least.neg), max(size, node.least.size), length, node.ceiling)


cdef inline bint worthwhile(Search search, double bound, double pos, size_t length, double parent_value
                            ) noexcept nogil:
    """Optimistic pruning: whether rules with this bound could be kept."""
    if (bound > parent_value and clears(search.incumbent, bound, pos, length)
            or not uses(search, PruningRule.OPTIMISTIC)):
        return True
    search.pruned[<int>PruningRule.OPTIMISTIC] += 1
    return False


cdef inline bint is_viable(Search search, const Node* node, const Counts* counts) noexcept nogil:
    """Whether an operator excludes something that matters, and leaves enough support."""
    # Without the operator, a rule that uses it keeps all its positives and gains no negative.
    if (uses(search, PruningRule.NEGATIVE_NEUTRAL) and counts.neg == node.counts.neg) or (
            uses(search, PruningRule.COVER_NEUTRAL) and same_counts(counts, &node.counts)):
        search.pruned[<int>PruningRule.NEGATIVE_NEUTRAL] += 1
        return False
    cdef double support = counts.size if search.sized else counts.pos + counts.neg
    return support + search.problem.layout.slack >= search.collector.min_support


cdef inline bint must_stop(Search search, size_t depth) noexcept nogil:
    """Whether to defer a child of the node at `depth`. A search pauses only here, between nodes."""
    if search.budget.stop == Stop.RUNNING:
        if depth >= MAX_DEPTH:
            search.budget.stop = Stop.MEMORY_LIMIT
        elif search.budget.states >= search.budget.pause_at:
            search.budget.stop = Stop.PAUSED
    return search.budget.stop != Stop.RUNNING
