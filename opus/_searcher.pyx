# distutils: language = c++
"""Repeated searches of one table or bit matrix, with no Python between the call and the answer."""

import numpy as np

from opus._core.bitmatrix import BitMatrix, as_flags
from opus._core.packing import describe, pack_table
from opus._util.checks import check_number
from opus._util.memory import default_limit
from opus._solve.embedded import SearchedTable, encode
from opus._solve.options import UNLIMITED, Options
from opus._solve.preference import SUM, Context, check_cost, gain, resolve
from opus.data.pairing import in_row_order

cimport cython
from libc.math cimport INFINITY, fabs, isfinite
from libc.stdint cimport SIZE_MAX, uint8_t, uint64_t
from libcpp.algorithm cimport sort

from opus._core.bins cimport Bins
from opus._core.buffers cimport flags, numbers
from opus._core.chains cimport find_chains
from opus._core.collector cimport Entry
from opus._solve.engine cimport Engine
from opus._core.layout cimport RowArrays
from opus._core.matrix_codes cimport MatrixCodes
from opus._core.priced cimport Priced, noise_cost
from opus._core.problem cimport Problem
from opus._core.types cimport Stop
from opus._strategies.choice cimport time_by_histograms

cdef size_t FEWEST_CELLS = 1 << 15  # On a smaller matrix bitsets take microseconds.
cdef double SORT_ROW = 30, SORT_BIT = 0.05  # Nanoseconds, as in costs.pxd.
# In sortings. A gain's bounds prune so little that bitsets won none of the searches tried.
cdef double WORTH = 4, WORTH_FOR_GAINS = 200


@cython.auto_pickle(True)
cdef class SearcherResult:
    """What Searcher.run found: per rule, best first, its conditions' `indices` and its value in `values`."""

    cdef readonly list indices, values
    cdef readonly bint optimal
    cdef readonly double upper_bound
    cdef readonly long long states

    def __repr__(self):
        return f"<SearcherResult: indices={self.indices}, values={self.values}, optimal={self.optimal}>"


cdef class RunResult(SearcherResult):
    """What Searcher.run found, best first: `rules`, their conditions' `indices`, and their `values`.

    The order, `optimal` and `upper_bound` are by the value less `condition_cost` for each condition.
    """

    cdef readonly double condition_cost
    cdef object table  # With copies of the run's arrays, until the rules are made.
    cdef tuple arrays
    cdef list made

    @property
    def rules(self):
        """A Rule for each value. With signed weights it has their mean, and counts rows."""
        if (table := self.table) is not None:
            self.made = table.rules(self.indices, self.values, self.optimal, *self.arrays)
            self.table = self.arrays = None
        if self.made is None:
            raise AttributeError("a BitMatrix has no rules, only indices: use Searcher.from_table")
        return self.made

    def __reduce__(self):
        return RunResult, (), (self.indices, self.values, self.optimal, self.upper_bound, self.states,
                               self.condition_cost, getattr(self, "rules", None))

    def __setstate__(self, state):
        self.indices, self.values, self.optimal, self.upper_bound, self.states = state[:5]
        self.condition_cost, self.made = state[5:]

    def __repr__(self):
        found = f"rules={self.rules}" if hasattr(self, "rules") else f"indices={self.indices}"
        cost = f", condition_cost={self.condition_cost}" if self.condition_cost else ""
        return f"<SearcherResult: {found}, values={self.values}{cost}, optimal={self.optimal}>"


cdef int refuse(const char* problem, size_t row) except -1 nogil:
    with gil:
        raise ValueError(f"{problem.decode()} in row {row}")


cdef int check_weights(const RowArrays* rows) except -1 nogil:
    """Returns whether the weights are signed. If so, `positive` may only repeat their signs."""
    cdef bint is_signed = rows.positive == NULL or rows.sizes != NULL
    cdef size_t i
    for i in range(rows.n):
        if rows.active != NULL and not rows.active[i]:
            continue
        # Objectives multiply up to four sums of weights.
        if not fabs(rows.weights[i]) < 1e60:
            refuse("weights is not finite, or beyond 1e60,", i)
        if rows.sizes != NULL and not (rows.sizes[i] >= 0 and isfinite(rows.sizes[i])):
            refuse("hessians is negative or not finite", i)
        is_signed |= rows.weights[i] < 0
    if not is_signed or rows.positive == NULL:
        return is_signed
    for i in range(rows.n):
        if rows.active != NULL and not rows.active[i]:
            continue
        if rows.weights[i] != 0 and (rows.weights[i] > 0) != (rows.positive[i] != 0):
            refuse("with signed weights, positive must be None or match their signs, but differs", i)
    return is_signed


cdef object per_row(str name, values, dtype, size_t n_rows):
    if values is None:
        return None
    values = np.asarray(values)
    if values.dtype != dtype:
        values = as_flags(name, values) if dtype is BOOL else values.astype(dtype, casting="same_kind")
    if values.shape != (n_rows,):
        raise ValueError(f"{name} must have one entry for each of the {n_rows} rows, not {values.shape}")
    return np.ascontiguousarray(values)


cdef object BOOL = np.dtype(np.bool_), FLOAT = np.dtype(np.float64), ARRAY = np.ndarray


cdef inline bint is_plain(values):
    return values is None or type(values) is ARRAY


cdef inline object copy_of(values):
    return None if values is None else values.copy()


cdef class Searcher:
    """Searcher(matrix, *, objective='wracc', max_length=4, top_k=1, keep='productive', min_support=1, \
l2=1.0, time_limit=None, max_states=None, condition_cost=0)\n--\n
    Searches one BitMatrix, or a table given to `Searcher.from_table`, again and again.

    The arguments are those of `opus.search`. `l2` is added to the hessians' sum in a boosting gain.
    Use one searcher per thread; they can share the matrix.
    """

    def __cinit__(self, matrix, *, objective="wracc", max_length=4, top_k=1, keep="productive", min_support=1,
                  l2=1.0, time_limit=None, max_states=None, condition_cost=0):
        if not isinstance(matrix, BitMatrix):
            raise TypeError(f"matrix must be an opus.BitMatrix, not {type(matrix).__name__}")
        options = Options(max_length=max_length, top_k=top_k, keep=keep, min_support=min_support,
                          time_limit=time_limit, max_states=max_states)
        check_number("l2", l2)
        check_cost(condition_cost)
        self.finds_cost = condition_cost == "auto"
        self.cost = 1 if self.finds_cost else condition_cost
        preference = resolve(objective)
        if preference.sign:
            raise ValueError(f"{preference.name} is for opus.search; pass signed weights to run() instead")
        preference.check(float(matrix.n_rows // 2 + 1), float(matrix.n_rows // 2))
        cdef const uint64_t[:, ::1] words = matrix.words
        self.words, self.n_rows = words, matrix.n_rows
        if len(words):
            self.matrix = &words[0, 0]
        self._seconds = INFINITY if time_limit is None else time_limit
        self.max_states = min(max_states or UNLIMITED, UNLIMITED)
        self.codes, bins = MatrixCodes(), Bins()
        self.for_classes, self.for_sums, self.for_gains = [
            Engine(Problem(len(words), bins), each.scorer(Context()), options.settings(each, default_limit()))
            for each in [each.priced(self.cost) for each in (preference, SUM, gain(l2))]
        ]
        self.for_gains.problem.mirror = Problem()
        self.finds_chains = options.uses_intervals and keep != "all"
        self.latest = <void*>self.for_classes

    @staticmethod
    def from_table(X, *, max_length=3, max_bins=32, condition_cost=0, conditions="all", categorical=None,
                   exclude=(), directions=None, objective="wracc", top_k=1, keep="productive", min_support=1,
                   l2=1.0, time_limit=None, max_states=None):
        """A searcher of any table that `opus.search` takes, cut and packed once. Its runs give `rules`.

        The arguments are those of `opus.search` and `Searcher`. `run(y)` has the optimum of
        `search(X, y, max_length=3, max_bins=32)`. With its own defaults `search` may do better: it allows
        four conditions, and moves thresholds off the cuts.
        """
        return Searcher._of_operators(
            *encode(X, conditions, categorical, max_bins, exclude, directions, keep), objective=objective,
            max_length=max_length, top_k=top_k, keep=keep, min_support=min_support, l2=l2,
            time_limit=time_limit, max_states=max_states, condition_cost=condition_cost)

    @staticmethod
    def _of_operators(table, operators, labels=None, **options):
        """`from_table` for a table that is encoded already. Its matrix has a row for each operator."""
        cdef Searcher self = Searcher(BitMatrix(pack_table(table, operators), table.n_rows), **options)
        cdef Engine engine
        self.codes, self.picked = None, range(len(operators))
        self.table = SearchedTable(table, operators, labels)
        for engine in self.for_classes, self.for_sums, self.for_gains:
            describe(engine.problem, table, operators)
        return self

    def run(self, positive=None, rows=None, weights=None, *, hessians=None):
        """The best conjunctions of the conditions. Each argument has one entry per row.

        - With `positive`, they maximise the objective; `weights`, if given, count the rows.
        - With signed `weights` alone, they maximise the sum of the weights covered.
        - With `hessians` too, they maximise `sum(weights) ** 2 / (sum(hessians) + l2)`.

        Where the boolean mask `rows` is False, a row is ignored. A pandas Series is aligned with the table.
        """
        if self.table is not None and not (
                is_plain(positive) and is_plain(rows) and is_plain(weights) and is_plain(hessians)):
            named = {"positive": positive, "rows": rows, "weights": weights, "hessians": hessians}
            positive, rows, weights, hessians = in_row_order(named, self.table.labels).values()
        positive = per_row("positive", positive, BOOL, self.n_rows)
        rows = per_row("rows", rows, BOOL, self.n_rows)
        weights = per_row("weights", weights, FLOAT, self.n_rows)
        cdef const uint8_t[::1] positive_view = positive, rows_view = rows
        cdef const double[::1] weights_view = weights
        cdef const double[::1] hessians_view = per_row("hessians", hessians, FLOAT, self.n_rows)
        cdef RowArrays given = RowArrays(self.n_rows, flags(positive_view), flags(rows_view), NULL,
                                         numbers(weights_view), numbers(hessians_view))
        claim(self)
        try:
            with nogil:
                solve(self, &given)
            return result_of(self, None if given.positive == NULL else positive, rows, weights)
        finally:
            self.busy.store(0)

    cdef Py_ssize_t find(self, const uint8_t* positive, const uint8_t* rows, const double* weights,
                         const double* hessians) except -1 nogil:
        cdef RowArrays given = RowArrays(self.n_rows, positive, rows, NULL, weights, hessians)
        claim(self)
        try:
            solve(self, &given)
        finally:
            self.busy.store(0)
        return (<Engine>self.latest).collector.ranked.size()


cdef int solve(Searcher self, RowArrays* rows) except -1 nogil:
    if rows.weights == NULL and (rows.positive == NULL or rows.sizes != NULL):
        with gil:
            raise ValueError("run needs positive, or weights; hessians go with weights")
    self.latest = <void*>self.for_classes
    if rows.weights != NULL and check_weights(rows):
        rows.positive = NULL
        self.latest = <void*>self.for_sums if rows.sizes == NULL else <void*>self.for_gains
        if rows.sizes == NULL and self.for_sums.collector.settings.min_support not in (0, 1):
            self.ones.resize(self.n_rows, 1)
            rows.sizes = self.ones.data()
    return search(self, <Engine>self.latest, rows)


cdef int search(Searcher self, Engine engine, const RowArrays* rows) except -1 nogil:
    cdef size_t n_words = (self.n_rows + 63) // 64, i
    cdef Entry* entry
    if self.codes is not None:
        inspect_matrix(self, engine.problem, rows.weights != NULL)
    if self.finds_cost:
        self.cost = noise_cost(
            (<Priced>engine.scorer).own, rows, engine.problem.group.data(), self.picked.size(),
            1 + (engine.problem.mirror is not None), engine.collector.settings.max_length,
            engine.collector.settings.min_support)
        (<Priced>engine.scorer).cost = self.cost
    if not search_unsorted(self, engine, rows):
        engine.problem.load(rows, self.matrix, n_words, self.picked.data())
        engine.restart(self._seconds, self.max_states)
        engine.search_all(SIZE_MAX)
    engine.simplify()
    for entry in engine.collector.ranked:
        for i in range(entry.ops.size()):
            entry.ops[i] = self.picked[entry.ops[i]]
        sort(entry.ops.begin(), entry.ops.end())
    return engine.check()


cdef int inspect_matrix(Searcher self, Problem problem, bint is_weighted) except -1 nogil:
    """Finds its chains and its codes for every run, since the caller may have changed it."""
    cdef bint has_codes = is_weighted and self.finds_chains and (
        self.n_rows * problem.group.size() >= FEWEST_CELLS)
    cdef bint is_known = has_codes and self.codes.are_of(self.matrix)
    if not (is_known and self.inspected == <void*>problem):
        find_chains(problem, self.matrix, (self.n_rows + 63) // 64, self.finds_chains, &self.picked)
    if has_codes and not is_known:
        problem.bins.is_built = False
        self.codes.derive(self.matrix, self.n_rows, self.picked, problem.group.data())
    self.inspected, problem.source = <void*>problem if has_codes else NULL, self.codes.source
    if not has_codes:
        problem.source.codes = NULL
    return 0


cdef int search_unsorted(Searcher self, Engine engine, const RowArrays* rows) except -1 nogil:
    """Goes straight to histograms if they cost little more than sorting the bits by weight. Returns if so."""
    cdef double sorting = self.n_rows * (SORT_ROW + SORT_BIT * self.picked.size())
    if rows.weights == NULL or time_by_histograms(
            engine.search, engine.collector.settings.max_length, 1) > sorting * (
            WORTH_FOR_GAINS if engine.problem.mirror is not None else WORTH):
        return False
    engine.problem.borrow(rows, self.matrix, self.picked.data())
    engine.restart(self._seconds, self.max_states)
    return engine.search_by_histograms()


cdef int claim(Searcher searcher) except -1 nogil:
    if searcher.busy.exchange(1):
        with gil:
            raise RuntimeError("this Searcher is already running: give each thread its own")
    return 0


cdef RunResult result_of(Searcher self, positive, rows, weights):
    cdef RunResult result = RunResult.__new__(RunResult)
    cdef Engine engine = <Engine>self.latest
    cdef Entry* entry
    result.indices, result.values = [], []
    for entry in engine.collector.ranked:
        result.indices.append(entry.ops)
        result.values.append(entry.value + self.cost * entry.ops.size())
    result.optimal = engine.budget.stop == Stop.RUNNING
    result.upper_bound = max(engine.search.open_bound, engine.best_value())
    result.states, result.condition_cost = engine.budget.states, self.cost
    if self.table is not None:
        result.table, result.arrays = self.table, (copy_of(positive), copy_of(rows), copy_of(weights))
    return result
