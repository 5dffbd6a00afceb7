"""The progress bar of a long search."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from opus._solve.ledger import Report

DELAY = 1.0


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def search_bar(progress: bool | None) -> Iterator[Report | None]:
    """A callback that shows the states examined, the best value so far and its gap to the bound."""
    if not (is_watched() if progress is None else progress):
        yield None
        return
    bar: Any = None
    due = time.perf_counter() + (0 if progress else DELAY)

    def report(states: int, best: float, bound: float) -> None:
        nonlocal bar
        if bar is None and time.perf_counter() >= due:
            from tqdm.auto import tqdm

            layout = "searching: {n_fmt} states{postfix} [{elapsed}]"
            bar = tqdm(unit_scale=True, leave=False, miniters=0, bar_format=layout)
        if bar is not None:
            bar.set_postfix_str(f"best {best:.5g}, gap {bound - best:.3g}", refresh=False)
            bar.update(states - bar.n)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()


@contextlib.contextmanager
def shuffle_bar(progress: bool | None, total: int) -> Iterator[Any]:
    """A callback that counts the shuffles of a permutation test."""
    if not (is_watched() if progress is None else progress):
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, desc="permutation test", leave=False, delay=0 if progress else DELAY) as bar:
        yield lambda finished: bar.update(len(finished))
