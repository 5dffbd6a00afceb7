from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

cdef enum:
    NONE = -1
    MULTIWAY = -1
    # The labels of a node's two tallies where the target is numeric.
    WEIGHT = 0
    SUM = 1

# A set of rows. Its open splits are alternatives (OR); without any it is a leaf.
cdef struct OrNode:
    int32_t last_split  # or NONE; Split.previous leads to the others
    int32_t first_tally
    int32_t n_tallies
    int32_t code  # under a multiway split, the value that leads here; siblings are sorted by it

# How a split divides rows. Two ways: low <= code <= high takes the first branch, the rest the second.
# With low == MULTIWAY, a row takes the branch of its code, if there is one.
cdef struct SplitTest:
    int32_t column
    int32_t low
    int32_t high

# An open split. It needs all of its branches (AND), which are consecutive nodes.
cdef struct Split:
    SplitTest test
    int32_t node
    int32_t previous
    int32_t first_child
    int32_t n_branches
    int32_t weight

# The weight of one class in a node. The root, leaves and nodes with a multiway split have tallies.
cdef packed struct NodeTally:
    double weight
    int32_t label


# Invariant: records are only appended, so a node comes after its parent and a split after the one above it.
cdef class Structure:
    cdef vector[OrNode] nodes
    cdef vector[Split] splits
    cdef vector[NodeTally] tallies

    # Adds a split whose branches are bare nodes, and returns its index.
    cdef int32_t open(self, int32_t node, SplitTest test, int32_t n_branches) except -1 nogil
    # A node's tallies must be added one after another.
    cdef int add_tally(self, int32_t node, int32_t label, double weight) except -1 nogil
    # The split of which a node other than the root is a branch.
    cdef int32_t split_above(self, int32_t node) noexcept nogil
    # Takes back the latest subtree, which starts with `first_split`, and leaves `n_tallies` tallies.
    cdef void close_from(self, int32_t first_split, size_t n_tallies) noexcept nogil
    # The bytes in use.
    cdef int64_t size(self) noexcept nogil
    # The node's open split with this test, or NONE.
    cdef int32_t find(self, int32_t node, SplitTest test) noexcept nogil
    # Gives a node without tallies the code and tallies of `source` in `other`.
    cdef int copy_node(self, int32_t node, Structure other, int32_t source) except -1 nogil
