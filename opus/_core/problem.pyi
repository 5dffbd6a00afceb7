from collections.abc import Sequence

from numpy.typing import NDArray

from opus._core.operators import Operators
from opus.data.table import EncodedTable

MAX_SIDE: int

class Problem:
    def __init__(self, n_ops: int) -> None: ...
    def arrange(
        self,
        n_rows: int,
        positive: NDArray | None,
        active: NDArray | None,
        within: NDArray | None,
        weights: NDArray | None,
        sizes: NDArray | None,
    ) -> int: ...
    def pack(self, table: EncodedTable, conditions: Operators, allowed: Sequence[int] | None) -> None: ...
    def cover_only(self, rows: NDArray) -> None: ...
    def add_mirror(self) -> None: ...
    def merge_equal(self) -> dict[int, list[int]]: ...
    @property
    def total(self) -> tuple[float, float, float]: ...
    @property
    def n_words(self) -> int: ...
