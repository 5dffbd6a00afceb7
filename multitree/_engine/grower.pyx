# distutils: language = c++
"""The published growth: a greedy tree, and then a greedy subtree for each suspended split that is opened."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from multitree._engine.histogram cimport Histogram
from multitree._engine.router cimport NodeRows, Router
from multitree._engine.splits cimport CandidateSplit, GainRatio, test_of
from multitree._structure cimport MULTIWAY, NONE, Split, Structure
from multitree._engine.suspended cimport SuspendedSplit, NodeSummary, SuspendedSplits
from multitree._engine.training cimport TrainingSet

import numpy as np

from multitree._engine.suspended import SELECTIONS

cdef enum:
    # How many splits the discrepancy criterion compares. Each costs a pass over its node's rows.
    N_CONTENDERS = 8

cdef struct GreedyTask:
    NodeRows reach
    int32_t depth


@cython.final
cdef class Grower:
    """Adds subtrees to `structure`, each wholly or not at all."""

    cdef TrainingSet data
    cdef Structure structure
    cdef SuspendedSplits suspended
    cdef Router router
    cdef Histogram histogram
    cdef GainRatio scorer
    cdef bint by_discrepancy
    cdef int64_t max_bytes
    cdef vector[GreedyTask] tasks
    cdef double[::1] gains

    def __cinit__(
        self, TrainingSet data not None, Structure structure not None, SuspendedSplits suspended not None,
        double min_leaf, int64_t max_bytes,
    ):
        self.data, self.structure, self.suspended, self.max_bytes = data, structure, suspended, max_bytes
        self.router = Router(structure, data.array)
        self.histogram = Histogram(data)
        self.scorer = GainRatio(self.histogram, min_leaf)
        self.by_discrepancy = SELECTIONS[suspended.selection] == "discrepancy"

    def grow_first(self, const int32_t[::1] stop):
        """Grow the first tree. Returns each column's gain; None, and a useless structure, if cut short."""
        cdef bint finished
        cdef GreedyTask root
        self.gains = np.zeros(self.data.n_columns)
        with nogil:
            self.locate(0, &root)
            self.tasks.push_back(root)
            finished = self.finish(&stop[0])
            self.suspended.commit()
        return np.asarray(self.gains) if finished else None

    def open_next(self, const int32_t[::1] stop):
        """Open a suspended split. Returns each column's gain; None, with nothing changed, if cut short."""
        cdef int32_t first_split = self.structure.splits.size()
        cdef size_t n_tallies = self.structure.tallies.size()
        cdef bint finished = False
        cdef SuspendedSplit record
        cdef GreedyTask task
        self.gains = np.zeros(self.data.n_columns)
        with nogil:
            if self.by_discrepancy:
                self.pop_most_discrepant(&record)
            else:
                record = self.suspended.pop()
            self.locate(record.node, &task)
            state = self.suspended.state
            try:
                self.branch_out(task, record.column, record.cut, record.gain)
                finished = self.finish(&stop[0])
            finally:
                if finished:
                    self.suspended.commit()
                else:
                    self.tasks.clear()
                    self.structure.close_from(first_split, n_tallies)
                    self.suspended.discard()
                    self.suspended.put_back(record)
                    self.suspended.state = state
        return np.asarray(self.gains) if finished else None

    cdef int finish(self, const int32_t* stop) except -1 nogil:
        """Grow greedily below every task; false if stopped or out of bytes."""
        cdef GreedyTask task
        cdef CandidateSplit best
        cdef NodeSummary site
        while not self.tasks.empty():
            task = self.tasks.back()
            self.tasks.pop_back()
            self.focus(task.reach)
            self.scorer.score(stop)
            if self.scorer.candidates.empty() or task.depth == 0:
                self.histogram.record(self.structure, task.reach.node)
            if not self.scorer.candidates.empty():
                best = self.scorer.take_best()
                site = NodeSummary(task.reach.node, task.depth, best.optimality, self.histogram.impurity())
                self.suspended.suspend(self.scorer.candidates, site)
                self.branch_out(task, best.column, best.cut, best.gain)
            if stop[0] or self.structure.size() + self.suspended.size() > self.max_bytes:
                return False
        return True

    cdef void focus(self, NodeRows reach) noexcept nogil:
        self.histogram.focus(&self.router.rows[reach.begin], reach.end - reach.begin)

    cdef const Split* open(self, NodeRows reach, int32_t column, int32_t cut) except NULL nogil:
        """Open a split and divide the rows. A multiway split has a branch for each value that they hold."""
        cdef int32_t branch, n_branches = 2
        if cut == MULTIWAY:
            self.focus(reach)
            if self.structure.nodes[reach.node].n_tallies == 0:
                self.histogram.record(self.structure, reach.node)
            self.histogram.count(column)
            n_branches = self.histogram.n_codes
        cdef int32_t index = self.structure.open(reach.node, test_of(column, cut), n_branches)
        cdef const Split* split = &self.structure.splits[index]
        if cut == MULTIWAY:
            for branch in range(n_branches):
                self.structure.nodes[split.first_child + branch].code = self.histogram.codes[branch]
        self.router.divide(split, reach.begin, reach.end)
        return split

    cdef int branch_out(self, GreedyTask task, int32_t column, int32_t cut, double gain) except -1 nogil:
        cdef const Split* split = self.open(task.reach, column, cut)
        cdef int32_t branch
        self.gains[column] += gain
        for branch in range(split.n_branches - 1, -1, -1):
            self.tasks.push_back(GreedyTask(self.router.branch(split, branch), task.depth + 1))
        return 0

    cdef int locate(self, int32_t node, GreedyTask* task) except -1 nogil:
        """Find a node's rows and depth by sending all rows down the path to it."""
        cdef vector[int32_t] path
        cdef const Split* split
        while node != 0:
            path.push_back(node)
            node = self.structure.splits[self.structure.split_above(node)].node
        self.router.reset()
        task[0] = GreedyTask(NodeRows(0, 0, self.data.n_rows), 0)
        while not path.empty():
            split = &self.structure.splits[self.structure.split_above(path.back())]
            self.router.divide(split, task.reach.begin, task.reach.end)
            task[0] = GreedyTask(self.router.branch(split, path.back() - split.first_child), task.depth + 1)
            path.pop_back()
        return 0

    cdef int pop_most_discrepant(self, SuspendedSplit* chosen) except -1 nogil:
        """Of a few drawn splits, the one whose subtree should disagree most with the ensemble.

        Two unrelated subtrees at a node disagree on about its weight times its Gini impurity, and two that
        start with the same division agree. The estimate is that product, scaled by the split's novelty.
        """
        cdef SuspendedSplit[N_CONTENDERS] contenders
        cdef double[N_CONTENDERS] impurities
        cdef size_t i, best = 0, n = min(<size_t>N_CONTENDERS, self.suspended.n_records)
        cdef double expected, most = -1
        cdef GreedyTask task
        for i in range(n):
            contenders[i] = self.suspended.pop()
            self.locate(contenders[i].node, &task)
            self.focus(task.reach)
            impurities[i] = self.histogram.impurity()
            expected = impurities[i] * self.novelty(task.reach, contenders[i])
            if expected > most:
                best, most = i, expected
        for i in range(n):
            if i != best:
                contenders[i].priority = self.suspended.ring(impurities[i])
                self.suspended.put_back(contenders[i])
        chosen[0] = contenders[best]
        return 0

    cdef double novelty(self, NodeRows reach, SuspendedSplit record) except -1 nogil:
        """The distance from a suspended split to the nearest that is open at its node."""
        cdef int32_t index = self.structure.splits.size()
        cdef size_t n_tallies = self.structure.tallies.size()
        cdef const Split* trial = self.open(reach, record.column, record.cut)
        cdef int32_t rival = trial.previous
        cdef double nearest = 1
        try:
            while rival != NONE:
                nearest = min(nearest, self.distance(trial, &self.structure.splits[rival]))
                rival = self.structure.splits[rival].previous
        finally:
            self.structure.close_from(index, n_tallies)
        return nearest

    cdef double distance(self, const Split* divided, const Split* rival) except -1 nogil:
        """The share of pairs of rows that one split keeps together and the other parts (Mirkin's metric)."""
        cdef vector[double] joint = vector[double](rival.n_branches), margin = joint
        cdef double weight, in_branch, total = 0, pairs = 0
        cdef int32_t i, row, branch, other
        for branch in range(divided.n_branches):
            in_branch = 0
            for i in range(self.router.bounds[branch], self.router.bounds[branch + 1]):
                row = self.router.rows[i]
                weight = self.data.weights[row] if self.data.weighted else 1
                joint[self.router.branch_of(rival, row)] += weight
                in_branch += weight
            total += in_branch
            pairs += in_branch * in_branch
            for other in range(rival.n_branches):
                pairs -= 2 * joint[other] * joint[other]
                margin[other] += joint[other]
                joint[other] = 0
        for other in range(rival.n_branches):
            pairs += margin[other] * margin[other]
        return max(0.0, pairs / (total * total))
