"""Progress bars. By default they appear after a second, on a terminal or in a notebook."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from opus._solve.ledger import Report

DELAY = 1.0


def _is_shown(progress: bool | None) -> bool:
    if progress is not None:
        return progress
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def search_bar(progress: bool | None) -> Iterator[Report | None]:
    """A callback that shows the states examined, the best value so far and its gap to the bound."""
    if not _is_shown(progress):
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
def count_bar(progress: bool | None, **layout: Any) -> Iterator[Callable[[float], object]]:
    """A callback that takes how much is done. `layout` goes to tqdm."""
    if not _is_shown(progress):
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(leave=False, miniters=0, delay=0 if progress else DELAY, **layout) as bar:
        yield lambda done: bar.update(done - bar.n)
