"""Ctrl-C at a moment that does not depend on how busy the machine is."""

import _thread
import math
import threading
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from opus._solve.shared_budget import SharedBudget


@contextmanager
def ctrl_c_in_search(delay=0.1):
    """Expects a KeyboardInterrupt, sent `delay` seconds after a search first reports a rule and a bound."""
    timer, observe = threading.Timer(delay, _thread.interrupt_main), SharedBudget.observe

    def watch(budget, seconds, states, best, bound):
        if timer.ident is None and states > 10_000 and math.isfinite(bound):
            timer.start()
        observe(budget, seconds, states, best, bound)

    try:
        with patch.object(SharedBudget, "observe", watch), pytest.raises(KeyboardInterrupt) as caught:
            yield caught
    finally:
        timer.cancel()
