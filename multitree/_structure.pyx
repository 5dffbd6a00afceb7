# distutils: language = c++
"""The AND/OR structure, as three flat arrays."""

cimport cython
from libc.stdint cimport INT32_MAX

from collections import namedtuple

import numpy as np

# `codes` has the code of each branch of a multiway split, and is None for one of two ways.
OpenSplit = namedtuple("OpenSplit", "column low high children codes weight")

SPLIT_FIELDS = ("node", "column", "low", "high", "n_branches", "weight")

ctypedef fused record_t:
    OrNode
    Split
    NodeTally


cdef int check_index(size_t size) except -1 nogil:
    if size >= INT32_MAX:
        with gil:
            raise MemoryError("a multi-tree holds fewer than 2**31 nodes; set memory_limit")
    return 0


cdef int make_room(vector[record_t]& records, size_t n_more) except -1 nogil:
    check_index(records.size() + n_more)
    if records.size() + n_more > records.capacity():
        records.reserve(max(records.size() + n_more, 2 * records.capacity()))
    return 0


@cython.final
cdef class Structure:
    """A bare root at first. Threads may share a structure as long as none changes it."""

    def __cinit__(self):
        self.nodes.push_back(OrNode(NONE, 0, 0, 0))

    cdef int32_t open(self, int32_t node, SplitTest test, int32_t n_branches) except -1 nogil:
        cdef int32_t index = self.splits.size(), first_child = self.nodes.size()
        cdef OrNode bare = OrNode(NONE, 0, 0, 0)
        check_index(self.nodes.size() + n_branches)
        for _ in range(n_branches):
            self.nodes.push_back(bare)
        self.splits.push_back(Split(test, node, self.nodes[node].last_split, first_child, n_branches, 1))
        self.nodes[node].last_split = index
        return index

    cdef int add_tally(self, int32_t node, int32_t label, double weight) except -1 nogil:
        check_index(self.tallies.size())
        if self.nodes[node].n_tallies == 0:
            self.nodes[node].first_tally = self.tallies.size()
        self.tallies.push_back(NodeTally(weight, label))
        self.nodes[node].n_tallies += 1
        return 0

    cdef int32_t split_above(self, int32_t node) noexcept nogil:
        cdef int32_t low = 0, high = self.splits.size(), middle
        while high - low > 1:
            middle = low + (high - low) // 2
            if self.splits[middle].first_child <= node:
                low = middle
            else:
                high = middle
        return low

    cdef void close_from(self, int32_t first_split, size_t n_tallies) noexcept nogil:
        cdef Split split = self.splits[first_split]
        self.nodes[split.node].last_split = split.previous
        if <size_t>self.nodes[split.node].first_tally >= n_tallies:
            self.nodes[split.node].first_tally = self.nodes[split.node].n_tallies = 0
        self.nodes.erase(self.nodes.begin() + split.first_child, self.nodes.end())
        self.splits.erase(self.splits.begin() + first_split, self.splits.end())
        self.tallies.erase(self.tallies.begin() + n_tallies, self.tallies.end())

    cdef int64_t size(self) noexcept nogil:
        return (
            self.nodes.size() * sizeof(OrNode)
            + self.splits.size() * sizeof(Split)
            + self.tallies.size() * sizeof(NodeTally)
        )

    cdef int32_t find(self, int32_t node, SplitTest test) noexcept nogil:
        cdef int32_t index = self.nodes[node].last_split
        cdef SplitTest* other
        while index != NONE:
            other = &self.splits[index].test
            if other.column == test.column and other.low == test.low and other.high == test.high:
                break
            index = self.splits[index].previous
        return index

    cdef int copy_node(self, int32_t node, Structure other, int32_t source) except -1 nogil:
        cdef OrNode* original = &other.nodes[source]
        cdef int32_t i
        self.nodes[node].code = original.code
        for i in range(original.first_tally, original.first_tally + original.n_tallies):
            self.add_tally(node, other.tallies[i].label, other.tallies[i].weight)
        return 0

    def merge(self, Structure tree not None, int32_t node=0):
        """Add a tree grown on a node's rows. A split that is open already gains weight instead.

        Room is made first, so a MemoryError leaves no half of a tree behind.
        """
        cdef vector[int32_t] place = vector[int32_t](tree.nodes.size())
        cdef Split split
        cdef int32_t index, branch
        cdef size_t i
        cdef bint is_new
        place[0] = node
        with nogil:
            make_room(self.nodes, tree.nodes.size())
            make_room(self.splits, tree.splits.size())
            make_room(self.tallies, tree.tallies.size())
            if self.nodes.at(node).n_tallies == 0:
                self.copy_node(node, tree, 0)
            for i in range(tree.splits.size()):
                split = tree.splits[i]
                if split.test.low == MULTIWAY and self.nodes[place[split.node]].n_tallies == 0:
                    self.copy_node(place[split.node], tree, split.node)
                index = self.find(place[split.node], split.test)
                is_new = index == NONE
                if is_new:
                    index = self.open(place[split.node], split.test, split.n_branches)
                else:
                    self.splits[index].weight += 1
                for branch in range(split.n_branches):
                    place[split.first_child + branch] = self.splits[index].first_child + branch
                    if is_new:
                        self.copy_node(place[split.first_child + branch], tree, split.first_child + branch)

    def codes_named(self, const int64_t[::1] starts):
        """A flag for each code, set where a test ends at it or a branch has it.

        The codes of column c lie from `starts[c]` to `starts[c + 1]`.
        """
        cdef unsigned char[::1] named = np.zeros(starts[starts.shape[0] - 1], np.uint8)
        cdef Split split
        cdef int32_t child
        for split in self.splits:
            if split.test.low != MULTIWAY:
                named[starts[split.test.column] + split.test.high] = True
                continue
            for child in range(split.first_child, split.first_child + split.n_branches):
                named[starts[split.test.column] + self.nodes[child].code] = True
        return np.asarray(named).view(bool)

    def recode(self, const int64_t[::1] starts, const int32_t[::1] codes, const unsigned char[::1] nominal):
        """Replace each named code by its entry in `codes`, which must keep their order."""
        cdef Split* split
        cdef const int32_t* new
        cdef int32_t child
        cdef size_t i
        for i in range(self.splits.size()):
            split = &self.splits[i]
            new = &codes[starts[split.test.column]]
            if split.test.low == MULTIWAY:
                for child in range(split.first_child, split.first_child + split.n_branches):
                    self.nodes[child].code = new[self.nodes[child].code]
                continue
            split.test.high = new[split.test.high]
            if nominal[split.test.column]:  # a cut's `low` only says where missing values go
                split.test.low = split.test.high

    def shrink(self):
        """Give back the room kept for growth."""
        self.nodes.shrink_to_fit()
        self.splits.shrink_to_fit()
        self.tallies.shrink_to_fit()

    @property
    def n_nodes(self):
        return self.nodes.size()

    @property
    def n_splits(self):
        return self.splits.size()

    @property
    def n_bytes(self):
        return self.size()

    def class_weights(self, int32_t node, n_classes):
        """The weight of each class in a node: its tallies, or else the sum over the branches of one split."""
        cdef double[::1] weights = np.zeros(n_classes)
        cdef vector[int32_t] pending = [node]
        cdef OrNode found
        cdef int32_t i
        while not pending.empty():
            found = self.nodes.at(pending.back())
            pending.pop_back()
            for i in range(found.first_tally, found.first_tally + found.n_tallies):
                weights[self.tallies[i].label] += self.tallies[i].weight
            if found.n_tallies == 0 and found.last_split != NONE:
                for i in range(self.splits[found.last_split].n_branches):
                    pending.push_back(self.splits[found.last_split].first_child + i)
        return np.asarray(weights)

    def split(self, size_t index):
        cdef Split found = self.splits.at(index)
        children = range(found.first_child, found.first_child + found.n_branches)
        codes = [self.nodes[child].code for child in children] if found.test.low == MULTIWAY else None
        return OpenSplit(found.test.column, found.test.low, found.test.high, children, codes, found.weight)

    def splits_of(self, size_t node):
        """A node's splits, oldest first."""
        cdef int32_t index = self.nodes.at(node).last_split
        splits = []
        while index != NONE:
            splits.append(self.split(index))
            index = self.splits[index].previous
        splits.reverse()
        return splits

    def count_trees(self):
        """A node holds the sum over its splits of the product over their branches; a leaf holds one."""
        cdef list trees = [0] * self.nodes.size()
        cdef Py_ssize_t i, child
        cdef Split split
        for i in range(<Py_ssize_t>self.splits.size() - 1, -1, -1):
            split, product = self.splits[i], 1
            for child in range(split.first_child, split.first_child + split.n_branches):
                product *= trees[child] or 1
                trees[child] = 0  # or a deep structure's long numbers would take quadratic memory
            trees[split.node] += product
        return trees[0] or 1

    def to_arrays(self):
        """Copies: SPLIT_FIELDS per split, `code` and `n_tallies` per node, and the tallies in node order."""
        cdef int32_t[:, ::1] splits = np.empty((6, self.splits.size()), np.int32)
        cdef int32_t[:, ::1] nodes = np.empty((2, self.nodes.size()), np.int32)
        cdef int32_t[::1] labels = np.empty(self.tallies.size(), np.int32)
        cdef double[::1] counts = np.empty(self.tallies.size())
        cdef size_t i, n = 0
        cdef int32_t t
        cdef Split split
        for i in range(self.splits.size()):
            split = self.splits[i]
            splits[0, i], splits[1, i], splits[2, i] = split.node, split.test.column, split.test.low
            splits[3, i], splits[4, i], splits[5, i] = split.test.high, split.n_branches, split.weight
        for i in range(self.nodes.size()):
            nodes[0, i], nodes[1, i] = self.nodes[i].code, self.nodes[i].n_tallies
            for t in range(self.nodes[i].first_tally, self.nodes[i].first_tally + self.nodes[i].n_tallies):
                labels[n], counts[n] = self.tallies[t].label, self.tallies[t].weight
                n += 1
        return {
            **dict(zip(SPLIT_FIELDS, np.asarray(splits))),
            **dict(zip(("code", "n_tallies"), np.asarray(nodes))),
            "label": np.asarray(labels),
            "count": np.asarray(counts),
        }

    def __copy__(self):
        cdef Structure other = Structure()
        other.nodes.assign(self.nodes.begin(), self.nodes.end())
        other.splits.assign(self.splits.begin(), self.splits.end())
        other.tallies.assign(self.tallies.begin(), self.tallies.end())
        return other

    def __reduce__(self):
        return from_arrays, (self.to_arrays(),)


def from_arrays(arrays):
    """The inverse of `to_arrays`. It trusts its input: arrays from a file pass `multitree.payload` first."""
    cdef const int32_t[:, ::1] splits = np.array([arrays[name] for name in SPLIT_FIELDS], np.int32)
    cdef const int32_t[::1] codes = arrays["code"], n_tallies = arrays["n_tallies"], labels = arrays["label"]
    cdef const double[::1] counts = arrays["count"]
    cdef Structure structure = Structure()
    cdef Py_ssize_t i, n = 0
    structure.nodes.reserve(codes.shape[0])
    structure.splits.reserve(splits.shape[1])
    structure.tallies.reserve(labels.shape[0])
    for i in range(splits.shape[1]):
        structure.open(splits[0, i], SplitTest(splits[1, i], splits[2, i], splits[3, i]), splits[4, i])
        structure.splits[i].weight = splits[5, i]
    for i in range(codes.shape[0]):
        structure.nodes[i].code = codes[i]
        for _ in range(n_tallies[i]):
            structure.add_tally(i, labels[n], counts[n])
            n += 1
    return structure
