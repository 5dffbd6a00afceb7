"""The machine's memory and the progress bar."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from multitree.growth import Budget
from multitree.parameters import MOST


def safe_memory() -> int:
    """An eighth of the machine: arrays that double as they grow briefly need three times their size."""
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 8
    except (AttributeError, ValueError, OSError):
        return 2**30


@contextmanager
def progress_bar(progress: bool | None, budget: Budget) -> Iterator[Callable[[int], object]]:
    """Yields a function that takes the number of trees grown."""
    watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not (watched if progress is None else progress):
        yield lambda _: None
        return
    from tqdm import tqdm

    total = None if budget.n_trees == MOST else budget.n_trees
    with tqdm(total=total, unit=" trees", delay=0 if progress else 1, leave=False) as bar:
        yield lambda n_trees: bar.update(n_trees - bar.n)
