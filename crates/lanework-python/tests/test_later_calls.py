"""A function may count its calls, but not compute with what the earlier ones left."""

import itertools
import random
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

import lanework


def average(x, kept):
    kept.mean = 0.9 * kept.mean + 0.1 * x
    return kept.mean


def kick(x, kept):
    is_first, kept.is_first = kept.is_first, False
    return x + is_first


def warm_up(x, kept):
    kept.calls += 1
    return x * (kept.calls > 100)


def delayed(x, kept):
    kept.log.append(x)
    return kept.log[-50] if len(kept.log) > 50 else 1.0


def queued(x, kept):
    kept.queue.append(x)
    return kept.queue[0]


def numbered(x, kept):
    return x + next(kept.numbers)


def counted(x, kept):
    kept.calls += 1
    kept.log.append(x)
    if kept.calls > 500:
        raise RuntimeError("too many calls")
    return -x


def memory():
    queue, numbers = deque([0.0] * 9, 9), itertools.count()
    return SimpleNamespace(
        mean=0.0, is_first=True, calls=0, log=[], queue=queue, numbers=numbers
    )


def mapped(f):
    return lanework.compile(f).map([1.0])[0]


def solved(f):
    return lanework.solve_ivp(lambda t, y: f(y[0]), (0, 1), [1]).y_end[0]


def launched(f):
    @lanework.kernel
    def store(a):
        a[0] = f(a[0])

    store.launch(1, a := np.ones(1))
    return a[0]


@pytest.mark.parametrize("run", [mapped, solved, launched])
@pytest.mark.parametrize("f", [average, kick, warm_up, delayed, queued, numbered])
def test_what_is_kept_cannot_be_used(run, f):
    kept = memory()
    with pytest.raises(TypeError, match="kept from its last call"):
        run(lambda x: f(x, kept))


def test_nor_by_a_solve_inside_the_function_that_keeps_it():
    def inside(f):
        def end(start):
            kept = memory()
            return lanework.solve_ivp(lambda t, y: f(y[0], kept), (0, 1), start).y_end[
                0
            ]

        return mapped(lanework.grad(end))

    assert inside(counted) == pytest.approx(1 / np.e, rel=1e-5)
    for f in average, delayed, queued:
        with pytest.raises(TypeError, match="kept from its last call"):
            inside(f)


@pytest.mark.parametrize("run, end", [(mapped, -1), (solved, 1 / np.e), (launched, -1)])
def test_a_counter_and_a_log_see_one_call(run, end):
    kept = memory()
    assert run(lambda x: counted(x, kept)) == pytest.approx(end, rel=1e-5)
    assert kept.calls == len(kept.log) == 1


@pytest.mark.parametrize(
    "draw",
    [
        np.random.default_rng(0).normal,
        lambda: np.random.rand(),
        lambda: random.random(),
        lambda: np.random.default_rng().normal(),
    ],
)
def test_no_random_number_serves_all_points(draw):
    with pytest.raises(TypeError, match="Philox"):
        mapped(lambda x: x + draw())


def test_a_function_may_fill_a_cache_and_seed_a_generator():
    cache = []

    def f(x):
        if not cache:
            cache.extend(np.random.random(3))
        return x + sum(cache) + np.random.default_rng(0).normal()

    assert mapped(f) == pytest.approx(f(1.0))
