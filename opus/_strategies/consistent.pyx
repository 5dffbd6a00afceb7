# distutils: language = c++
"""The maximum consistent rule of any length, by branching on one negative at a time.

Some operator must exclude each negative, so a node's children need be only the operators that exclude one
chosen negative. With a single such operator, that is required-operator inclusion. A node's children are
laid out as those branches, then the other operators; each branch has all that follow it active.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport Batch, kernels
from opus._core.budget cimport spend
from opus._strategies.compaction cimport Meter, compact_when_paid, release, start_meter
from opus._strategies.pruning cimport include_required, order_children, prune_nested_cuts, prune_start_state
from opus._search cimport Part, Search, must_stop
from opus._core.types cimport Child, Counts, Node, PruningRule, Stop, assign, narrow, row, width

# A heuristic pass may examine each operator this many times.
cdef int64_t HEURISTIC_STATES_PER_OPERATOR = 200
# After so many operators the words with negatives are listed again. With a rare class, few are soon left.
cdef size_t RELIST = 64


cdef inline bint is_drawn(int32_t op, uint64_t attempt) noexcept nogil:
    """A fixed, random-looking choice of a sixth, a third or half of the operators, by turns."""
    cdef uint64_t golden = 0x9e3779b97f4a7c15ULL, mixed = (attempt << 32 | <uint64_t>op) * golden
    return ((mixed ^ mixed >> 32) * golden >> 32) % 6 <= attempt % 3


cdef bint can_exclude_all(const Node* node) noexcept nogil:
    """Whether the children together exclude every negative. Most nodes end here, after a word or two."""
    cdef const Child* children = node.children.const_data()
    cdef size_t n = node.children.size(), w, i
    cdef uint64_t left
    for w in range(node.view.pos_words, width(&node.view)):
        left = node.cover[w]
        for i in range(n):
            if not left:
                break
            left &= row(&node.view, children[i].slot)[w]
        if left:
            return False
    return True


cdef class Consistent(Search):
    cdef vector[double] spares      # By child: the fifth power of the positives that it can spare,
    cdef vector[uint16_t] costs     # and the same in 16 bits.
    cdef vector[uint64_t] hardest   # Of the negatives.
    cdef vector[uint8_t] excluding  # By child: whether it excludes the chosen one of them.
    cdef vector[Child*] next_cut    # By such a child: the next one of its chain.
    cdef vector[int32_t] words      # Those that may still hold a negative,
    cdef bint is_sparse             # if they are few.

    cdef int heuristic_pass(self) except -1 nogil:
        return self.dive(self.enter())

    cdef int explore(self, Node* start) except -1 nogil:
        if self.budget.is_heuristic:
            self.budget.max_states = min(
                self.budget.max_states, HEURISTIC_STATES_PER_OPERATOR * <int64_t>self.everything.size())
        return self.expand(0, self.everything.data(), self.everything.size())

    cdef int dive(self, Node* node) except -1 nogil:
        """A first rule, by FOIL's gain. Without it the search starts among rules of many weak conditions."""
        cdef const Child* child
        cdef const Child* best
        cdef double gain, best_gain
        cdef size_t i
        assign(self.spare, self.everything)
        while node.counts.neg > 0 and self.budget.stop == Stop.RUNNING:
            self.keep_promising(node, self.spare.data(), self.spare.size())
            if self.include_neutral(node):
                self.measure(node)
            if node.children.empty():
                break
            self.count_children(node, Part.NEG, 0)
            best, best_gain = node.children.data(), -INFINITY
            for i in range(node.children.size()):
                child = &node.children[i]
                gain = child.counts.pos * log((1 + node.counts.neg / node.counts.pos)
                                              / (1 + child.counts.neg / child.counts.pos))
                if gain > best_gain:
                    best, best_gain = child, gain
            narrow(node, best.slot)
            node.counts = best.counts
            self.path.push_back(best.op)
            self.spare.swap(node.children)
        return self.offer_simplified(node)

    cdef int improve(self, int64_t patience) except -1 nogil:
        """Drops some of the best rule's conditions and searches briefly below the rest, again and again.

        Depth first, a poor early choice is revised late. Mending it here takes about 30 ms, and cuts the
        states of letter's classes B, E, H and S by a third to a half.
        """
        cdef int64_t improved_at = self.budget.states
        cdef uint64_t attempt = 0
        cdef int32_t op
        cdef double before
        cdef Node* start
        self.budget.resume()
        while (self.budget.states - improved_at < patience and self.collector.best() != NULL
               and self.budget.stop == Stop.RUNNING):
            self.path.clear()
            for op in self.collector.best().ops:
                if not is_drawn(op, attempt):
                    self.path.push_back(op)
            attempt += 1
            before = self.incumbent.value
            start = self.enter()
            assign(self.node_at(1)[0], start[0])  # Depth 0 would compare all pairs of operators.
            self.budget.pause_at = self.budget.states + patience // 10
            self.expand(1, self.everything.data(), self.everything.size())
            self.leftovers.clear()
            self.budget.resume()
            if self.incumbent.value > before:
                improved_at = self.budget.states
        return 0

    cdef int expand(self, size_t depth, const Child* active, size_t n_active) except -1 nogil:
        cdef Node* node = &self.nodes[depth]
        while True:
            self.keep_promising(node, active, n_active)
            if self.budget.stop != Stop.RUNNING:
                self.abandon(node)
                return 0
            if depth == 0:  # The start state rarely ends here, and the test reads every word of it.
                self.include_neutral(node)
            if not can_exclude_all(node):
                self.pruned[<int>PruningRule.OPTIMISTIC] += 1
                return 0
            if depth:
                self.include_neutral(node)
            if node.children.empty():  # So no negative is left.
                self.measure(node)
                return self.offer_simplified(node)
            if not include_required(self, node):
                break
            self.measure(node)
            if node.counts.pos <= self.incumbent.value:
                return 0
            self.spare.swap(node.children)
            active, n_active = self.spare.data(), self.spare.size()

        if depth == 0 or not self.problem.chains.empty():
            self.count_children(node, Part.NEG, 0)
            self.measure(node)
        order_children(self, node)
        prune_nested_cuts(self, node)
        if depth == 0:
            prune_start_state(self, node)
        self.mark_hardest_negatives(node)
        return self.branch(depth, 0, self.put_branches_first(node))

    cdef int offer_simplified(self, Node* node) except -1 nogil:
        """Later conditions often make earlier ones needless, and dropping those wins back positives."""
        cdef double before = self.incumbent.value
        self.offer(node)
        return self.collector.simplify() if self.incumbent.value > before else 0

    cdef int keep_promising(self, Node* node, const Child* active, size_t n_active) except -1 nogil:
        """Optimistic pruning: a consistent rule's value is its positives."""
        cdef size_t n = self.budget.allow(n_active), n_kept = 0, i
        cdef double to_beat = self.incumbent.value, least = self.settings.min_pos
        cdef int32_t* picked = self.picked.data()
        cdef const double* pos = self.sums.data()
        for i in range(n):
            self.slots[i] = active[i].slot
        self.count(&node.view, node.cover.data(), Part.POS, n)
        for i in range(n):
            picked[n_kept] = i
            n_kept += (pos[i] > to_beat) & (pos[i] >= least)
        node.children.resize(n_kept)
        for i in range(n_kept):
            node.children[i] = Child(
                active[picked[i]].op, active[picked[i]].slot, Counts(pos[picked[i]], 0, 0), -INFINITY)
        self.pruned[<int>PruningRule.OPTIMISTIC] += n - n_kept
        return 0

    cdef int include_neutral(self, Node* node) except -1 nogil:
        """Applies the operators that lose no positive, and then drops all that exclude no negative.

        Returns how many it applied.
        """
        cdef size_t before = self.path.size(), first = node.view.pos_words, n_words = node.view.neg_words
        cdef size_t n = node.children.size(), n_kept = 0, i
        cdef Child* children = node.children.data()
        cdef uint64_t* cover = node.cover.data() + first
        cdef const uint64_t* bits
        spend(self.budget, n * n_words)
        self.is_sparse = False
        for i in range(n):
            if i % RELIST == RELIST // 2 and n_words >= 64:
                self.list_words(cover, n_words)
            bits = row(&node.view, children[i].slot) + first
            if children[i].counts.pos == node.counts.pos and self.sheds(cover, bits, n_words):
                kernels().intersect(cover, cover, bits, n_words)
                self.path.push_back(children[i].op)
        for i in range(n):
            bits = row(&node.view, children[i].slot) + first
            if children[i].counts.pos < node.counts.pos and self.sheds(cover, bits, n_words):
                children[n_kept] = children[i]
                n_kept += 1
        node.children.resize(n_kept)
        self.pruned[<int>PruningRule.POSITIVE_NEUTRAL] += self.path.size() - before
        self.pruned[<int>PruningRule.NEGATIVE_NEUTRAL] += n - n_kept - (self.path.size() - before)
        return self.path.size() - before

    cdef int list_words(self, const uint64_t* negatives, size_t n_words) except -1 nogil:
        cdef size_t n = 0, w
        self.words.resize(n_words)
        for w in range(n_words):
            self.words[n] = w
            n += negatives[w] != 0
        self.words.resize(n)
        self.is_sparse = 8 * n < n_words
        return 0

    cdef inline bint sheds(self, const uint64_t* negatives, const uint64_t* bits,
                           size_t n_words) noexcept nogil:
        cdef int32_t w
        if not self.is_sparse:
            return not kernels().subset(negatives, bits, n_words)
        for w in self.words:
            if negatives[w] & ~bits[w]:
                return True
        return False

    cdef int mark_hardest_negatives(self, const Node* node) except -1 nogil:
        """Marks in self.hardest the negatives whose branches promise the least work.

        A subtree's size grows steeply with the positives that it can spare. Costing a branch at the fifth
        power of them, not at 1, cut the states of Wisconsin tenfold and of splice eightfold.
        """
        cdef size_t n = node.children.size(), first = node.view.pos_words, n_words = node.view.neg_words, i
        cdef double share, total = 0, most_spare = node.children[0].counts.pos - self.incumbent.value
        self.costs.resize(n)
        self.spares.resize(n)
        for i in range(n):
            share = (node.children[i].counts.pos - self.incumbent.value) / most_spare
            self.spares[i] = share * share * share * share * share
            self.slots[i] = node.children[i].slot
            total += self.spares[i]
        for i in range(n):
            self.costs[i] = 1 + <uint16_t>(self.spares[i] * (max(65534.0 - n, 0.0) / total))
        cdef Batch batch = Batch(node.view.matrix + first, width(&node.view), self.slots.data(), n, n_words)
        self.hardest.resize(n_words)
        kernels().cheapest_bits(node.cover.const_data() + first, &batch, self.costs.data(),
                                self.hardest.data())
        spend(self.budget, 8 * n * n_words)
        return 0

    cdef Py_ssize_t put_branches_first(self, Node* node) except -1 nogil:
        """Moves the operators that exclude one of the hardest negatives to the front, and counts them.

        Ties between negatives are broken by the operators, never by position, so the rows' order is
        immaterial. Of a chain of cuts, only the loosest is a branch; the tighter ones follow it.
        """
        cdef size_t n = node.children.size(), first = node.view.pos_words, n_words = node.view.neg_words
        cdef size_t n_rest = 0, n_branches, low = 0, i, w
        cdef uint64_t* tied = self.hardest.data()
        cdef const uint64_t* bits
        cdef Child* tighter
        self.excluding.resize(n)
        cdef uint8_t* excludes = self.excluding.data()
        cdef Child* children = node.children.data()
        for i in range(n):
            while not tied[low]:
                low += 1
            while not tied[n_words - 1]:
                n_words -= 1
            bits = row(&node.view, children[i].slot) + first
            excludes[i] = True
            for w in range(low, n_words):
                excludes[i] &= not tied[w] & bits[w]
            if not excludes[i]:
                for w in range(low, n_words):
                    tied[w] &= bits[w]
        self.link_chains(node)
        self.spare.clear()
        for i in range(n):
            if children[i].op < 0:
                continue
            if not excludes[i]:
                children[n_rest] = children[i]
                n_rest += 1
                continue
            self.spare.push_back(children[i])
            if not self.problem.nested[children[i].op]:
                continue
            tighter = self.next_cut[i]
            while tighter != NULL:
                self.spare.push_back(tighter[0])
                tighter.op, tighter = -1, self.next_cut[tighter - children]
        n_branches = self.spare.size()
        self.spare.insert(self.spare.end(), node.children.begin(), node.children.begin() + n_rest)
        self.spare.swap(node.children)
        return n_branches

    cdef int link_chains(self, Node* node) except -1 nogil:
        cdef int32_t chain, op
        cdef size_t i
        if self.problem.chains.empty():
            return 0
        self.next_cut.resize(node.children.size())
        for chain in self.problem.chains:
            self.latest_of[chain] = NULL
        for i in reversed(range(node.children.size())):
            op = node.children[i].op
            if self.excluding[i] and self.problem.nested[op]:
                self.next_cut[i] = self.latest_of[self.problem.group[op]]
                self.latest_of[self.problem.group[op]] = &node.children[i]
        return 0

    cdef int branch(self, size_t depth, size_t first, size_t last) except -1 nogil:
        cdef Node* node = &self.nodes[depth]
        cdef const Child* child
        cdef size_t length = self.path.size(), n = node.children.size(), i
        cdef const int32_t* group = self.problem.group.data()
        cdef const Child* untold = node.children.data()
        cdef Meter meter = start_meter(self)
        for i in range(first, last):
            child = &node.children[i]
            if i and self.problem.nested[child.op] and group[child.op] == group[node.children[i - 1].op]:
                continue
            if child.counts.pos <= self.incumbent.value:
                self.pruned[<int>PruningRule.OPTIMISTIC] += 1
            elif must_stop(self, depth):
                self.defer(i, child.counts.pos, untold, node.children.size() * sizeof(Child))
                untold = NULL
            else:
                compact_when_paid(node, &meter, self.budget.states)
                self.step(depth, child)
                self.expand(depth + 1, child + 1, n - i - 1)
                self.path.resize(length)
        release(node)
        return 0
