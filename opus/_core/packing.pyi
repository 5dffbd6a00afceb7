from collections.abc import Callable, Sequence

import numpy as np

from opus._core.operators import Operators
from opus._core.problem import Problem
from opus.data.schema import EncodedTable

GRIDS: tuple[int, ...]

class Packing:
    n_bytes: int
    n_extra_bytes: int
    def __init__(
        self,
        problem: Problem,
        table: EncodedTable,
        operators: Operators,
        uses_intervals: bool,
        room: float,
        deadline: float,
    ) -> None: ...
    def fill(
        self,
        allowed: Sequence[int] | None,
        deadline: float,
        share: float,
        show: Callable[[int], object],
        n_jobs: int | None,
    ) -> str | None: ...

def pack_table(table: EncodedTable, operators: Operators) -> np.ndarray: ...
def describe(problem: Problem, table: EncodedTable, operators: Operators) -> None: ...
