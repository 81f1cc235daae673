import gc
import threading

import numpy as np
import pytest

import hillrace as hr

BOX = [(-5, 5), (0, 1), (-3, 9)]


def bumpy(x):
    return float(np.sum(x**2 + np.sin(5 * x)))


@pytest.mark.parametrize("name", hr.methods())
def test_it_visits_the_points_that_minimize_does(name):
    expected, asked = [], []
    result = hr.minimize(lambda x: expected.append(x) or bumpy(x), BOX, method=name, budget=1203, seed=0)
    with hr.AskTell(name, bounds=BOX, budget=1203, seed=0) as search:
        while not search.done:
            asked.append(search.ask())
            search.tell([bumpy(x) for x in asked[-1]])
    np.testing.assert_array_equal(np.vstack(asked), expected)
    assert (search.result.fun, search.result.nfev) == (result.fun, 1203)


def test_a_call_out_of_turn_is_named_and_costs_nothing():
    search = hr.AskTell("random-search", BOX, budget=10, options={"batch": 5})
    with pytest.raises(ValueError, match=r"call ask\(\) first"):
        search.tell([1] * 5)
    x = search.ask()
    with pytest.raises(ValueError, match="twice in a row"):
        search.ask()
    with pytest.raises(ValueError, match=r"5 numbers, one per point, not an array of shape \(4,\)"):
        search.tell([1] * 4)
    with pytest.raises(TypeError, match="None"):
        search.tell([1, 2, None, 4, 5])
    search.tell([5, 4, 3, np.nan, 6])
    search.close()
    assert search.done and search.result.x.tolist() == x[2].tolist() and search.result.nfev == 5
    with pytest.raises(ValueError, match="was closed"):
        search.ask()


def test_asking_after_the_end():
    search = hr.AskTell("random-search", BOX, budget=3)
    search.tell(search.ask().sum(axis=1))
    with pytest.raises(ValueError, match="done after 3 evaluations"):
        search.ask()


def test_an_abandoned_search_leaves_no_thread():
    before = set(threading.enumerate())
    searches = [hr.AskTell("random-search", BOX, budget=1000) for _ in range(20)]
    searches[0].ask()
    started = set(threading.enumerate()) - before
    assert len(started) == 20
    del searches
    gc.collect()
    for thread in started:
        thread.join(10)
    assert not any(thread.is_alive() for thread in started)
