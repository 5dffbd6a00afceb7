from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from opus._core.bitmatrix import BitMatrix
from opus.rules import Rule

class SearcherResult:
    @property
    def indices(self) -> list[list[int]]: ...
    @property
    def values(self) -> list[float]: ...
    @property
    def optimal(self) -> bool: ...
    @property
    def upper_bound(self) -> float: ...
    @property
    def states(self) -> int: ...

class RunResult(SearcherResult):
    @property
    def rules(self) -> list[Rule]: ...
    @property
    def condition_cost(self) -> float: ...

class Searcher:
    _seconds: float
    def __init__(
        self,
        matrix: BitMatrix,
        *,
        objective: Any = "wracc",
        max_length: int | None = 4,
        top_k: int = 1,
        keep: str = "productive",
        min_support: float = 1,
        l2: float = 1.0,
        time_limit: float | None = None,
        max_states: int | None = None,
        condition_cost: float | str = 0,
    ) -> None: ...
    @staticmethod
    def from_table(
        X: Any,
        *,
        max_length: int | None = 3,
        max_bins: int | None = 32,
        condition_cost: float | str = 0,
        conditions: str = "all",
        categorical: Any = None,
        exclude: Any = (),
        directions: Mapping[Any, str] | None = None,
        objective: Any = "wracc",
        top_k: int = 1,
        keep: str = "productive",
        min_support: float = 1,
        l2: float = 1.0,
        time_limit: float | None = None,
        max_states: int | None = None,
    ) -> Searcher: ...
    @staticmethod
    def _of_operators(table: Any, operators: Any, labels: Any = None, **options: Any) -> Searcher: ...
    def run(
        self,
        positive: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        *,
        hessians: ArrayLike | None = None,
    ) -> RunResult: ...
