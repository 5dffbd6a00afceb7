"""Ctrl-C at a moment that does not depend on how busy the machine is."""

import _thread
import math
import threading
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from opus._solve.spending import Spending


@contextmanager
def ctrl_c_in_search(delay=0.1):
    """Expects a KeyboardInterrupt, sent `delay` seconds after a search first reports a rule and a bound."""
    timer, observe = threading.Timer(delay, _thread.interrupt_main), Spending.observe

    def watch(spending, seconds, states, best, bound):
        if timer.ident is None and states > 10_000 and math.isfinite(bound):
            timer.start()
        observe(spending, seconds, states, best, bound)

    try:
        with patch.object(Spending, "observe", watch), pytest.raises(KeyboardInterrupt) as caught:
            yield caught
    finally:
        timer.cancel()
