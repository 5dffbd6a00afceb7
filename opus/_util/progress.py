"""The progress bar. By default it appears after a second, on a terminal or in a notebook."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

Report = Callable[[int, float, float], object]  # (states, best value, upper bound)

DELAY = 1.0


@contextlib.contextmanager
def count_bar(progress: bool | None, **layout: Any) -> Iterator[Callable[..., None]]:
    """A callback that takes how much is done, and perhaps a remark. `layout` goes to tqdm."""
    due = time.perf_counter() + (0 if progress else DELAY)
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    bar: Any = None

    def show(done: float, remark: str = "") -> None:
        nonlocal bar
        if bar is None and progress and time.perf_counter() >= due:
            from tqdm.auto import tqdm  # only now, so that quick work never loads it

            bar = stack.enter_context(tqdm(leave=False, miniters=0, initial=done, **layout))
        if bar is not None:
            bar.set_postfix_str(remark, refresh=False)
            bar.update(done - bar.n)

    with contextlib.ExitStack() as stack:
        yield show


@contextlib.contextmanager
def search_bar(progress: bool | None) -> Iterator[Report]:
    """A callback that shows the states examined, the best value so far and its gap to the bound."""
    layout = "searching: {n_fmt} states{postfix} [{elapsed}]"
    with count_bar(progress, unit_scale=True, bar_format=layout) as show:
        yield lambda states, best, bound: show(states, f"best {best:.5g}, gap {bound - best:.3g}")
