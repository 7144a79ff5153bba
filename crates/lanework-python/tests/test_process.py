"""Threads, signals and fork."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanework

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_threads_trace_map_and_fault_apart(device):
    shared = lanework.compile(lambda x, n: x // n, device=device)

    def work(n):
        own = lanework.compile(
            lambda x: lanework.device(lambda y: y + n)(x), device=device
        )
        x = np.arange(500)
        for _ in range(30):
            if n == 0:
                pytest.raises(lanework.Fault, shared.map, x, n)
            else:
                assert_array_equal(own.map(shared.map(x, n)), x // n + n)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def long_chain(x):
    for _ in range(150):
        x = np.sin(x) + 1
    return x


@pytest.mark.parametrize("call", ["compile", "map", "integrate"])
def test_the_gil_is_released(call, device):
    """With switching all but off, the other thread runs only if the call lets it."""
    f, x = lanework.compile(long_chain, device=device), np.ones(100_000)
    x = lanework.asarray(x, device=device)
    action = {
        "compile": lambda: lanework.compile(long_chain).report(x),
        "map": lambda: (f.map(x), lanework.synchronize()),
        "integrate": lambda: f.integrate([(0, 1)], budget=100_000),
    }[call]
    action()
    has_run, gate, interval = [], threading.Lock(), sys.getswitchinterval()
    gate.acquire()
    other = threading.Thread(target=lambda: has_run.append(gate.acquire()))
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        assert any(action() and has_run for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@needs_fork
def test_ctrl_c_stops_an_integration(run_script, device):
    script = """
        import os, signal, sys, threading, lanework

        def interrupt_soon(so_far):
            if so_far.iterations == 1:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        f = lanework.compile(lambda x: x**0.3, device=sys.argv[1])
        for progress in interrupt_soon, None:
            try:
                if progress is None:
                    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
                f.integrate([(0, 1)], budget=10**15, progress=progress)
            except KeyboardInterrupt:
                print("stopped", f.map([1.0]))
    """
    assert run_script(script, device) == "stopped [1.]\n" * 2


@needs_fork
def test_use_after_fork_is_an_error(run_script, device):
    script = """
        import os, sys, numpy, lanework

        def in_child(*actions):
            if os.fork() == 0:
                for action in actions:
                    try:
                        print(action(), flush=True)
                    except lanework.Error as error:
                        print(error.kind if "fork" in str(error) else error, flush=True)
                os._exit(0)
            assert os.wait()[1] == 0

        f = lanework.compile(lambda x: x + 1, device=sys.argv[1])
        in_child(lambda: f.map([1]))
        kept = [f.map(lanework.asarray([1], device=sys.argv[1]))]
        in_child(
            lambda: f.map([1]),
            lambda: lanework.compile(abs).map([1.0]),
            lambda: f.integrate([(0, 1)]),
            lambda: numpy.asarray(kept[0]),
            lambda: lanework.asarray([1]),
            lanework.synchronize,
            kept.clear,
        )
        print(numpy.asarray(f.map(kept[0])))
    """
    assert run_script(script, device).split() == [
        "[2]",
        *["forked"] * 6,
        "None",
        "[3]",
    ]


def test_a_program_may_end_with_work_and_views_left(run_script, device):
    script = """
        import sys, lanework
        x = lanework.asarray([1.0] * 1000, device=sys.argv[1])
        results = [lanework.compile(abs).map(x) for _ in range(3)]
        capsules = [result.__dlpack__() for result in results]
        print("end")
    """
    assert run_script(script, device) == "end\n"
