"""The exact search of a table for its best rules."""

from collections.abc import Collection, Mapping
from typing import Any

from opus._core.operators import KINDS, candidates
from opus._solve.constraints import constrained, required_conditions
from opus._solve.options import Options
from opus._solve.preference import check_cost, resolve
from opus._solve.prepared import PreparedSearch
from opus._solve.results import result_of
from opus._solve.sets import with_sets
from opus._solve.thresholds import DEFAULT_CUTS, Thresholds
from opus._util.checks import check_choice, check_count
from opus._util.parallel import check_n_jobs
from opus.data.frames import with_outcome
from opus.data.labels import check_weights
from opus.data.sources import as_list
from opus.data.table import fit_table
from opus.result import SearchResult


def search(
    X: Any,
    y: Any,
    target: Any = None,
    *,
    objective: Any = "wracc",
    conditions: str = "all",
    categorical: Any = None,
    max_bins: int | str | None = "auto",
    max_length: int | None = 4,
    condition_cost: float | str = 0,
    top_k: int = 1,
    keep: str = "productive",
    max_overlap: float | None = None,
    ties: bool = False,
    min_support: float = 1,
    sample_weight: Any = None,
    exclude: Any = (),
    require: Any = (),
    directions: Mapping[Any, str] | None = None,
    permutations: int = 0,
    random_state: int | None = 0,
    strategy: str = "auto",
    pruning: Collection[str] | None = None,
    time_limit: float | None = None,
    max_states: int | None = None,
    memory_limit: float | None = None,
    n_jobs: int | None = 1,
    progress: bool | None = None,
) -> SearchResult:
    """Find the conjunctions of conditions on X that best describe a class or a numeric target, and prove it.

    Parameters
    ----------
    X : table
        A pandas, polars or Arrow frame, an array, a list of rows or a sparse matrix; or, for a table that
        does not fit in memory, `opus.scan(path)` or a Dask frame.
    y : one label or number per row, or the name of a column of X
    target : label or list of labels
        The class sought; each of a list gets its own `top_k` rules. Not needed for True/False or 0/1
        labels, nor for mean shift.
    objective : str, Objective or function of (pos, neg)
        "wracc", "max_consistent", "laplace", "m_estimate", "precision", "lift", "f_beta", "binomial",
        "chi_square", "information_gain" or "mean_shift". See also MEstimate, FBeta and MeanShift.
    conditions : {"all", "equal", "not_equal", "sets"}
        The conditions on nominal columns: `A = v`, `A != v` or both. "sets" adds `in` and `not in` for the
        values with the highest, or the lowest, rates.
    categorical : columns or "all"
        Numeric columns to treat as nominal.
    max_bins : "auto", int or None
        The cuts tried per numeric column; None tries every one. "auto" searches 32, and then moves each
        threshold of the best rule to the best of all the column's values.
    max_length : int or None
        The most conditions in a rule. An interval counts as two.
    condition_cost : float or "auto"
        Rules are ranked by the objective less this for each condition; `value` stays the objective's own.
        "auto" is about what the best of as many noise conditions would gain.
    top_k : int
        How many rules to return.
    keep : {"productive", "distinct", "all"}
        Which rules count: those better than each rule made of some of their conditions, one per set of
        rows, or all.
    max_overlap : float or None
        Each rule is the best of those whose Jaccard overlap with every earlier one is at most this.
    ties : bool
        Return every rule with the best value.
    min_support : int or float
        The least rows (or weight) that a rule covers; below 1, a share of all.
    sample_weight : array, the name of a column of X, or None
        A row of weight 2 counts as two rows.
    exclude : columns
        Columns to leave out.
    require : conditions
        Conditions that every rule has, as Condition, tuple or text such as "age > 30".
    directions : dict
        For numeric columns, the one side of cut to allow: "<=" or ">".
    permutations : int
        Shuffles of y on which to repeat the search, to give each rule a `p_value`.
    random_state : int or None
        The seed of those shuffles.
    strategy : {"auto", "depth_first", "best_first"}
        "best_first" is the published algorithm; "auto" is the fastest.
    pruning : names or None
        Among "optimistic", "negative_neutral", "relative_cover", "required" and "positive_neutral".
        None uses all that are sound.
    time_limit, max_states, memory_limit : number or None
        Seconds, states and bytes. At a limit, the result holds the best rules so far and an upper bound.
        The default for memory is half of the machine's.
    n_jobs : int
        Threads, or workers under `joblib.parallel_config(backend="dask")`; -1 for all.
    progress : bool or None
        None shows a bar after a second, on a terminal or in a notebook.

    Raises
    ------
    KeyboardInterrupt
        On Ctrl-C. If the search had begun, its `result` attribute holds the best rules so far.
    """
    preference = resolve(objective)
    options = Options(
        max_length=max_length,
        top_k=top_k,
        keep=keep,
        ties=ties,
        max_overlap=max_overlap,
        min_support=min_support,
        strategy=strategy,
        pruning=pruning,
        time_limit=time_limit,
        max_states=max_states,
        memory_limit=memory_limit,
    )
    check_cost(condition_cost)
    options.sound_pruning(preference.priced(1 if condition_cost else 0))
    check_n_jobs(n_jobs)
    if isinstance(max_bins, str):
        check_choice("max_bins", max_bins, ("auto",))
    check_count("permutations", permutations, 0)
    check_count("random_state", random_state, 0, optional=True)
    check_choice("conditions", conditions, (*KINDS, "sets"))
    if permutations and conditions == "sets":
        raise ValueError('conditions="sets" ranks values by y, which permutations would not allow for')

    scope: dict[str, Any] = {
        "exclude": (exclude := as_list(exclude)),
        "memory_limit": memory_limit,
        "progress": progress,
    }
    with with_outcome(X, y, sample_weight, keep=True, **scope) as (frame, y, sample_weight):
        exclude += [name for name in frame.taken if name in frame.names]
        weights = check_weights(sample_weight, frame.n_rows)
        # Before the table, so that a mistaken target does not cost the time of reading it.
        targets = preference.targets(y, target, frame.n_rows, weights) if frame.source.lazy else None
        n_cuts = DEFAULT_CUTS if (refines := isinstance(max_bins, str)) else max_bins
        table = fit_table(
            frame, categorical=categorical, max_bins=n_cuts, weights=weights, n_jobs=n_jobs, **scope
        )
        thresholds = Thresholds(frame, table) if refines else None
        targets = targets or preference.targets(y, target, frame.n_rows, weights)
        allowed: dict[str, Any] = {"exclude": exclude, "directions": directions, "twins": keep == "all"}
        if conditions == "sets":
            table, operators = with_sets(table, targets, **allowed)
        else:
            operators = candidates(table, conditions, **allowed)
        required = required_conditions(require, table.schema, exclude, directions, max_length)
        prepared = constrained(
            PreparedSearch(table, operators, targets, preference, options), required, frame
        ).priced(condition_cost)
        del y  # it may be large, and is ours alone if it came from a file
        return result_of(prepared, required, n_jobs, progress, permutations, random_state, thresholds)
