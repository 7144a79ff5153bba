"""Ctrl-C, for which a timer's signal stands."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanework

pytestmark = pytest.mark.skipif(
    not hasattr(signal, "setitimer"), reason="needs POSIX timers"
)

PRELUDE = """
    import signal, sys, numpy as np, lanework

    def stop(call, handler=signal.default_int_handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            call()
        except KeyboardInterrupt:
            print("stopped")

    def read(call):
        try:
            print(np.asarray(call()).flat[-1])
        except lanework.Error as error:
            print("spoiled" if "interrupted" in str(error) else error)

    def chain(x, steps):
        for _ in range(steps):
            x = np.sin(x) + 0.5
        return x
"""

# Each thread waits for its flag, and then sets its result.
WAITING = """
    memory m0 "flags" size 4 align 4 buffer
    memory m1 "results" size 4 align 4 buffer mut
    arguments (m0, m1)
    function fn0 "wait" () -> () {
      zero: u32 = const 0
      i: u32 = block_index x
      l = loop ()
        flag: u32 = load m0[i * 4 + 0]
        is_set: bool = ne flag, zero
        r = if is_set
          break l ()
        else r
          continue l ()
        end r
        unreachable
      end l
      set: u32 = load m0[i * 4 + 0]
      store m1[i * 4 + 0], set
      return ()
    }
"""


def test_a_long_map_stops_and_spoils_its_results(run_script, device):
    script = """
    def zeros(shape, dtype="f8"):
        return lanework.asarray(np.zeros(shape, dtype), device=sys.argv[1])

    side = 2**13 if sys.argv[1] == "cpu" else 2**15
    f = lanework.compile(lambda x, y: chain(x + y, 1000) > 0)
    copy = lanework.compile(lambda x: x)
    x, y, out = zeros((side, 1)), zeros(side), zeros((side, side), "?")
    f.map(zeros((2, 1)), zeros(2))
    stop(lambda: f.map(x, y, out=out))
    read(lambda: out)
    read(lambda: copy.map(out))
    read(lambda: out.__dlpack__())
    read(lambda: f.map(zeros((2, 1)), zeros(2)))
    """
    expected = ["stopped", "spoiled", "spoiled", "spoiled", "True"]
    assert run_script(PRELUDE + script, device).split() == expected


def test_a_long_solve_stops(run_script):
    script = """
    def swing(t, y):
        return y[1], -y[0]

    def solve(end):
        return lanework.solve_ivp(swing, (0, end), [1, 0], max_steps=2e9, device="cpu")

    solve(1)
    stop(lambda: solve(1e9))
    print(solve(1).success)
    """
    assert run_script(PRELUDE + script).split() == ["stopped", "True"]


def test_a_long_map_gives_the_same_in_parts():
    def chain(x):
        for _ in range(30):
            x = x * x % 1009 + 1
        return x

    f, x = lanework.compile(chain), np.arange(2**20 + 3)
    expected = chain(np.arange(1009))[x % 1009]
    assert_array_equal(f.map(x), expected)
    assert_array_equal(f.map(x[::-1]), expected[::-1])
    x, out = lanework.asarray(x), lanework.asarray(x * 0)
    assert_array_equal(f.map(x, out=out), expected)


def test_an_endless_kernel_stops_whichever_thread_runs_it(run_script, saved):
    script = """
    kernel, add = lanework.Kernel(sys.argv[1]), lanework.compile(lambda x: x + 1)

    def handler(*_):
        print(add.map([1])[0])
        raise KeyboardInterrupt

    results = lanework.asarray(np.zeros(2, "u4"))
    kernel.launch(2, np.ones(2, "u4"), results, block=1)
    for flags in [0, 1], [1, 0]:
        stop(lambda: kernel.launch(2, np.array(flags, "u4"), results, block=1), handler)
    read(lambda: results)
    kernel.launch(2, np.array([7, 8], "u4"), results, block=1)
    read(lambda: results)
    """
    expected = ["2", "stopped", "2", "stopped", "spoiled", "8"]
    assert run_script(PRELUDE + script, saved(WAITING)).split() == expected


def test_a_handler_that_does_not_raise_stops_nothing(run_script, saved):
    script = """
    kernel, flags, results = lanework.Kernel(sys.argv[1]), *np.zeros((2, 1), "u4")
    stop(lambda: kernel.launch(1, flags, results, block=1), lambda *_: flags.fill(5))
    read(lambda: results)
    """
    writable = WAITING.replace("4 buffer\n", "4 buffer mut\n")
    assert run_script(PRELUDE + script, saved(writable)).split() == ["5"]


@pytest.mark.parametrize("call", ["f.map([1.0])", "f.integrate([(0, 1)])"])
def test_a_long_compile_stops(run_script, monkeypatch, tmp_path, call):
    """The signal comes after the trace, and a finished compile would be cached."""
    monkeypatch.setenv("LANEWORK_CACHE_DIR", str(tmp_path))
    script = f"""
    from pathlib import Path

    @lanework.device
    def nest(x, depth):
        return nest(nest(x, depth - 1), depth - 1) if depth else np.sin(x) + 0.5

    f = lanework.compile(lambda x: nest(x, 17), device="cpu", plan="thread")
    stop(lambda: {call})
    print(sum(path.is_file() for path in Path(sys.argv[1]).rglob("*")))
    read(lambda: lanework.compile(abs).map([-1]))
    """
    assert run_script(PRELUDE + script, tmp_path).split() == ["stopped", "0", "1"]
