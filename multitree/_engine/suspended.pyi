from typing import Any

import numpy as np

SELECTIONS: tuple[str, ...]
FORGETTINGS: tuple[str, ...]

class SuspendedSplits:
    def __init__(self, selection: str, forgetting: str, seed: int) -> None: ...
    def __len__(self) -> int: ...
    @property
    def n_bytes(self) -> int: ...
    def shrink(self) -> None: ...
    def to_payload(self) -> dict[str, Any]: ...
    def restore(
        self,
        now: float,
        priority: np.ndarray,
        node: np.ndarray,
        column: np.ndarray,
        cut: np.ndarray,
        gain: np.ndarray,
    ) -> None: ...
    def cuts_within(self, n_codes: np.ndarray) -> bool: ...
