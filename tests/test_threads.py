"""Threads that ask their first questions at once get what one thread would."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module

import pytest
from numba import types

from adamphase.problems import compiling, named_laws


def test_both_get_the_spike_family(monkeypatch):
    both = threading.Barrier(2, timeout=60)

    def import_together(name):
        both.wait()
        return import_module(name)

    monkeypatch.setattr(named_laws, "_packaged", cache(named_laws._packaged.__wrapped__))
    monkeypatch.setattr(named_laws, "import_module", import_together)
    with ThreadPoolExecutor(2) as pool:
        laws = list(pool.map(named_laws.named_law, [None, "spike"]))
    assert [law.is_spike for law in laws] == [True, True]


@pytest.mark.slow
def test_both_share_one_trial_of_a_users_function(monkeypatch):
    made, make = [], compiling._trial

    def make_slowly(*given):
        made.append(given)
        time.sleep(0.3)
        return make(*given)

    def result_type(_):
        return compiling.result_type(lambda x: 7 * x, (1.0,), "a test", "f(x)")

    monkeypatch.setattr(compiling, "_trial", make_slowly)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(result_type, range(2))) == [types.float64] * 2
    assert len(made) == 1
