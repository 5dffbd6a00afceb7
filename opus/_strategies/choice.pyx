# distutils: language = c++
"""Chooses between bitsets and histograms for the proof of one length, by counted work and never by the clock.

What histograms cost follows from the table's shape. What bitsets cost depends on how well the bounds prune,
so they start, and after a small share of that cost a sample of their subtrees foretells the rest.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, SIZE_MAX, int64_t
from libcpp.vector cimport vector

from opus._core.budget cimport work_done
from opus._core.collector cimport Entry
from opus._core.scorers cimport Shape
from opus._core.types cimport Keep, Node, Stop
from opus._search cimport Leftover, Search
from opus._strategies.costs cimport histogram_time, state_time, word_time
from opus._strategies.histograms cimport Histograms

cdef size_t LONGEST = 4
cdef size_t SAMPLE = 12, SPARSEST = 8  # At most so many subtrees are tried, and one in so many.
cdef double FEW_HOPEFUL = 0.25
cdef double LARGEST_SHARE = 0.3  # of what the sample may cost, for one subtree
# The share of the histograms' cost that the bitsets get first. Tests set it to 0, to reach small tables.
cdef double head_start = 1 / 24.0


def set_head_start(double share):
    """Returns the share before."""
    global head_start
    head_start, share = share, head_start
    return share


cdef double time_by_histograms(Search search, size_t length, double hopeful) except -1 nogil:
    if (search.whole.source.codes == NULL or not 2 <= length <= LONGEST or search.settings.keep == Keep.ALL
            or search.settings.min_pos > 0 or not search.collector.earlier.empty()
            or search.collector.scorer.boundary(1, 1).shape == Shape.UNKNOWN):
        return INFINITY
    return histogram_time(search.whole, length, hopeful, search.settings.memory_limit)


cdef int explore(Search search, size_t length) except -1 nogil:
    """By bitsets, first on the side that has the best rule so far."""
    cdef Entry* best = search.collector.best()
    cdef int first = 0 if best == NULL else best.side, turn
    cdef Node* start
    for turn in range(1 + (search.whole.mirror is not None)):
        search.budget.resume()
        if search.whole.mirror is not None:
            search.turn_to(first ^ turn)
        search.max_length = length
        start = search.begin()
        if start != NULL and search.budget.stop != Stop.RUNNING:
            search.abandon(start)
        elif start != NULL:
            search.explore(start)
    return 0


cdef int resume(Search search, const Leftover* node, size_t first, size_t last, size_t length
                ) except -1 nogil:
    """Searches below the listed children from `first` up to `last`."""
    cdef size_t i
    search.budget.resume()
    if search.budget.stop != Stop.RUNNING:
        for i in range(first, last):
            search.open_bound = max(search.open_bound, node.bounds[i])
    elif first < last:
        if search.collector.side != node.side:
            search.turn_to(node.side)
        search.max_length = length
        search.path.clear()
        search.resume(node, node.indices[first], node.indices[last - 1] + 1)
    return 0


cdef inline int64_t states_in(Search search, double nanoseconds) noexcept nogil:
    return <int64_t>min(nanoseconds / state_time(search.whole), 1e15)


cdef int pairs_are_proved(Search search, double cost, double* bound) except -1 nogil:
    """Pairs have no subtrees, so the bitsets get a longer start instead. Returns whether that settled it."""
    cdef int64_t max_states = search.budget.max_states
    cdef double open_bound = search.open_bound
    cdef int64_t n_states = states_in(search, 6 * head_start * cost)
    search.budget.max_states = min(max_states, search.budget.states + n_states)
    explore(search, 2)
    search.budget.max_states = max_states
    if search.budget.stop != Stop.MAX_STATES or search.budget.states >= max_states:
        return True
    search.budget.stop, search.open_bound, bound[0] = Stop.RUNNING, open_bound, search.open_bound
    return False


cdef int sample_is_slow(Histograms histograms, const vector[Leftover]* nodes, size_t* stride, size_t length,
                        size_t n_subtrees, double cost) except -1 nogil:
    """Searches the middle one of every `stride` subtrees, unless that shows all to cost more than histograms.

    Subtrees are uneven, so each is cut short at a share of that, after which `stride` is 0. At first it hopes
    for the best from histograms; only if that decides is it worth looking at the rows.
    """
    cdef size_t every = stride[0], n_seen = 0, node, i
    cdef int64_t work = work_done(histograms.search.budget)
    cdef double share = max(LARGEST_SHARE, 1.5 * every / n_subtrees), spent, hopeful
    cdef bint has_looked = False
    for node in range(nodes.size()):
        for i in range(nodes[0][node].indices.size()):
            n_seen += 1
            if (n_seen - 1) % every != every // 2:
                continue
            histograms.search.budget.pause_at = histograms.search.budget.states + states_in(
                histograms.search, share * cost / every)
            resume(histograms.search, &nodes[0][node], i, i + 1, length)
            stride[0] *= histograms.search.leftovers.empty()
            histograms.search.leftovers.clear()
            spent = word_time(histograms.search.whole) * (work_done(histograms.search.budget) - work)
            if spent > cost / every and not has_looked and histograms.round_rows():
                hopeful = min(FEW_HOPEFUL + max(histograms.screening.spare_share, 0.0), 1.0)
                has_looked, cost = True, time_by_histograms(histograms.search, length, hopeful)
            if spent > cost / every:
                return True
    return False


cdef int resume_all(Search search, const vector[Leftover]* nodes, size_t stride, size_t length
                    ) except -1 nogil:
    """But for the sample of that stride, if it is not 0."""
    cdef size_t n_seen = 0, node, first, i
    for node in range(nodes.size()):
        first = 0
        for i in range(nodes[0][node].indices.size()):
            if stride and n_seen % stride == stride // 2:
                resume(search, &nodes[0][node], first, i, length)
                first = i + 1
            n_seen += 1
        resume(search, &nodes[0][node], first, nodes[0][node].indices.size(), length)
    return 0


cdef Py_ssize_t prove(Search search, Histograms histograms, size_t length, size_t proved) except -1 nogil:
    cdef double cost = INFINITY if histograms is None else time_by_histograms(search, length, FEW_HOPEFUL)
    cdef double bound = -INFINITY
    cdef int64_t pause_at = search.budget.pause_at
    cdef vector[Leftover] nodes
    cdef size_t n_subtrees = 0, stride, node, i
    search.leftovers.clear()
    if length > 3 and histograms is not None:  # For the incumbent that shorter rules have left.
        histograms.is_rounded = False
    if cost == INFINITY:
        explore(search, length)
        return proved
    if length == 2:
        if pairs_are_proved(search, cost, &bound):
            return proved
        if histograms.prepare():
            return prove_by_histograms(histograms, length, proved, bound)
        explore(search, length)
        return proved
    search.budget.pause_at = min(pause_at, search.budget.states + states_in(search, head_start * cost))
    explore(search, length)
    nodes.swap(search.leftovers)
    for node in range(nodes.size()):
        for i in range(nodes[node].bounds.size()):
            n_subtrees, bound = n_subtrees + 1, max(bound, nodes[node].bounds[i])
    stride = min(max(n_subtrees // SAMPLE, SPARSEST), n_subtrees)
    if n_subtrees and (
            head_start == 0 or sample_is_slow(histograms, &nodes, &stride, length, n_subtrees, cost)):
        search.budget.resume()
        search.budget.pause_at, stride = pause_at, 0
        if search.budget.stop == Stop.RUNNING and histograms.prepare():
            return prove_by_histograms(histograms, length, proved, bound)
    search.budget.pause_at = pause_at
    resume_all(search, &nodes, stride, length)
    return proved


cdef Py_ssize_t prove_by_histograms(Histograms histograms, size_t length, size_t proved, double bound
                                    ) except -1 nogil:
    cdef int64_t pause_at = histograms.search.budget.pause_at
    cdef size_t shorter
    histograms.search.budget.pause_at = INT64_MAX
    for shorter in range(max(proved + 1, <size_t>2), length):
        histograms.run(shorter, 0, SIZE_MAX, bound)
        proved = shorter if histograms.search.budget.stop == Stop.RUNNING else proved
    histograms.search.budget.pause_at = pause_at
    histograms.run(length, 0, SIZE_MAX, bound)
    return proved
