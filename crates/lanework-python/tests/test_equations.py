"""`solve_ivp`, against closed forms, SciPy and Cantera."""

import dataclasses
import importlib
import math
import types

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanework
from lanework import solve_ivp

METHODS = ["explicit", "stiff"]
TIGHT = {"rtol": 1e-10, "atol": 1e-13}


def lorenz(t, state, rho):
    x, y, z = state
    return [10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z]


def arenstorf(t, y, mu):
    r, v = y[:2], y[2:]
    pull = sum(
        mass * (centre - r) / np.linalg.norm(centre - r) ** 3
        for mass, centre in [(1 - mu, np.array([-mu, 0])), (mu, np.array([1 - mu, 0]))]
    )
    return np.concatenate([v, r + pull + 2 * np.array([v[1], -v[0]])])


def van_der_pol(t, y, mu):
    return y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]


def robertson(t, y, slow):
    rates = np.zeros(3)
    rates[0] = -slow * y[0] + 1e4 * y[1] * y[2]
    rates[2] = 3e7 * y[1] ** 2
    rates[1] = -rates[0] - rates[2]
    return rates


def hires(t, y, k):
    bound = k * y[5] * y[7] - 1.81 * y[6]
    rates = np.empty_like(y)
    rates[:5] = (
        np.array(
            [
                [-1.71, 0.43, 8.32, 0, 0, 0, 0],
                [1.71, -8.75, 0, 0, 0, 0, 0],
                [0, 0, -10.03, 0.43, 0.035, 0, 0],
                [0, 8.32, 1.71, -1.12, 0, 0, 0],
                [0, 0, 0, 0, -1.745, 0.43, 0.43],
            ]
        )
        @ y[:7]
    )
    rates[0] += 0.0007
    rates[5] = -k * y[5] * y[7] + np.dot([0.69, 1.71, -0.43, 0.69], y[3:7])
    rates[6:] = bound, -bound
    return rates


def oscillator(t, y, frequency):
    return [y[1], -(frequency**2) * y[0]]


def decay(t, y, rate):
    return -rate * y


ORBIT = [0.994, 0, 0, -2.0015851063790825]
PROBLEMS = {
    lorenz: ("explicit", 5, [1, 0, 0], [10, 28]),
    arenstorf: ("explicit", 17, ORBIT, [0.012277471]),
    van_der_pol: ("stiff", 1000, [2, 0], [1000, 3000]),
    robertson: ("stiff", 1e5, [1, 0, 0], [0.04, 0.4]),
    hires: ("stiff", 321.8122, [1, 0, 0, 0, 0, 0, 0, 0.0057], [280]),
}


@pytest.mark.parametrize("f", PROBLEMS)
def test_a_standard_problem_agrees_with_scipy(f, device):
    scipy = pytest.importorskip("scipy.integrate", reason="needs SciPy")
    method, end, y0, parameters = PROBLEMS[f]
    times, theirs = np.linspace(0, end, 7), {"explicit": "DOP853", "stiff": "LSODA"}
    found = solve_ivp(
        f, (0, end), y0, (parameters,), times, method, 1e-11, 1e-14, device=device
    )
    assert found.y.shape == (len(parameters), len(y0), 7) and found.success.all()
    for y, parameter in zip(found.y, parameters):
        expected = scipy.solve_ivp(
            f,
            (0, end),
            y0,
            theirs[method],
            times,
            args=(parameter,),
            rtol=1e-13,
            atol=1e-16,
        )
        assert_allclose(y, expected.y, rtol=1e-6, atol=1e-13)


@pytest.mark.parametrize("method, order", [("explicit", 5), ("stiff", 4)])
def test_each_method_has_its_order(method, order):
    def f(t, y):
        return 2 * t * y * np.log(y[::-1]) * [1, -1]

    def exact(t):
        return np.exp([math.sin(t * t), math.cos(t * t)])

    def error(step):
        found = solve_ivp(f, (0.5, 1.5), exact(0.5), method=method, fixed_step=step)
        assert (found.steps, found.rejected) == (round(1 / step), 0)
        return np.linalg.norm(found.y_end - exact(1.5))

    assert math.log2(error(0.02) / error(0.01)) == pytest.approx(order, abs=0.35)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_the_start_sets_the_type(method, dtype, device):
    rates = np.arange(1, 4) * (1 + 2j if dtype[0] == "c" else 1)
    y0, times = np.array([1, 2], dtype), np.array([0, 0.25, 1])
    found = solve_ivp(decay, (0, 1), y0, (rates,), times, method, device=device)
    assert found.y.dtype == found.y_end.dtype == dtype
    expected = y0[:, None] * np.exp(-rates[:, None, None] * times)
    assert_allclose(found.y, expected, rtol=3e-5)


def test_starts_arguments_and_spans_broadcast(device):
    y0, rates, ends = np.arange(6.0).reshape(2, 3).T, [[0.5], [1]], [-1, 0, 2]
    found = solve_ivp(decay, (0, ends), y0, [rates], device=device, **TIGHT)
    assert (found.y.shape, found.t.shape) == ((2, 3, 2, 1), (2, 3, 1))
    assert_allclose(found.y[..., 0], y0 * np.exp(-np.multiply(rates, ends))[..., None])
    assert_array_equal(found.t_end, [ends] * 2)

    single = solve_ivp(decay, (0, 1), [1, 2], (3,), device=device)
    assert (single.y.shape, single.t.tolist(), single.success) == ((2, 1), [1], True)
    assert solve_ivp(decay, (0, 1), [1], ([[]],), [1], device=device).y.shape == (
        1,
        0,
        1,
        1,
    )
    assert solve_ivp(decay, (0, 1), 1, (3,), [], device=device).y.shape == (1, 0)


def test_arguments_are_vectors_tables_containers_and_constants(device):
    @dataclasses.dataclass
    class Model:
        gains: object
        name: str

    def f(t, y, matrix, table, model, shift, count):
        assert model.name == "linear"
        push = np.interp(t, [0, 1], table) * model.gains["push"]
        return matrix @ y + push + shift(np.ones(count))

    matrices = np.array([np.diag([-1.0, -2]), np.zeros((2, 2))])
    args = matrices, [0.0, 2], Model({"push": [0, 1.5]}, "linear"), np.log, 2
    for first in (matrices, matrices[1]):
        found = solve_ivp(
            f,
            (0, 1),
            [1, 1],
            (first, *args[1:]),
            shapes=[(2, 2), None, (), (), ()],
            device=device,
        )
        start = np.exp([-1, -2]) if first is matrices else [1, 1]
        assert_allclose(found.y_end, [start, [2.5, 2.5]], rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_right_hand_side_branches_and_loops(method):
    def f(t, y, height):
        root = y[0]
        while abs(root * root - y[0]) > 1e-13 * y[0]:
            root = (root + y[0] / root) / 2
        if t > 1:
            return 0
        return height * math.exp(math.log(root))

    found = solve_ivp(f, (0, 3), [4], ([1.0, 2.0],), method=method, rtol=1e-9)
    assert_allclose(found.y_end[:, 0], [6.25, 9], rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_an_event_stops_each_path_at_its_own_root(method, device):
    def ceiling(t, y, height):
        return y[0] - height

    def floor(t, y, height):
        return y[0] - 1.8

    floor.terminal, floor.direction = True, -1
    found = solve_ivp(
        lambda t, y, height: [y[1], -10],
        (0, np.inf),
        [0, 10],
        ([100, 3.2],),
        [0.1, 1.5, 2.5],
        method,
        events=[floor, ceiling],
        device=device,
    )
    assert (found.status.tolist(), found.event.tolist()) == ([1, 1], [0, 1])
    assert_allclose(
        [found.t_end, found.y_end[:, 0]], [[1.8, 0.4], [1.8, 3.2]], rtol=1e-9
    )
    assert_allclose(found.y[:, 0], [[0.95, 3.75, np.nan], [0.95, np.nan, np.nan]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("direction, side", [(0, -1), (1, -1), (-1, 1)])
def test_an_event_with_two_roots_in_one_step_is_found(method, direction, side):
    def ceiling(t, y, height):
        return y[0] - height

    ceiling.direction, heights = direction, np.array([1, 4, 4.9, 4.9999, 5.0001])
    found = solve_ivp(
        lambda t, y, _: [y[1], -10],
        (0, 9),
        [0, 10],
        (heights,),
        None,
        method,
        events=ceiling,
    )
    roots = 1 + side * np.sqrt(1 - heights[:-1] / 5)
    assert_allclose(found.t_end, [*roots, 9], rtol=1e-9)


@pytest.mark.parametrize(
    "event, time",
    [
        (lambda t, y: 0 if y[0] < 0.5 else 1, 0.5),
        (lambda t, y: max(y[0] - 0.25, 0), 0.75),
        (lambda t, y: np.log(y[0] * 1000), 0.999),
        (lambda t, y: np.sqrt(y[0]) + 1, 3),
        (lambda t, y: (1 - y[0]) ** 7, 3),
    ],
)
def test_an_event_stays_at_zero_or_is_nan_beyond_it(event, time):
    found = solve_ivp(lambda t, y: -1, (0, 3), [1], events=event)
    assert found.t_end == pytest.approx(time, rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_an_endless_span_ends_and_an_overflow_is_named(method):
    found = solve_ivp(decay, (0, np.inf), [1], ([0.0, -1.0],), method=method)
    assert found.status.tolist() == [0, -2] and found.y_end[0] == 1
    assert found.t_end[0] > 1e280 and found.steps[0] + found.rejected[0] < 1000


@pytest.mark.parametrize("method", METHODS)
def test_a_span_that_float32_hardly_resolves_is_no_success(method):
    y0 = np.array([1, 0], "f4")
    found = solve_ivp(oscillator, (1e6, 1e6 + 0.375), y0, (10,), method=method)
    assert found.status == -1
    with pytest.raises(ValueError, match="is 0 long"):
        solve_ivp(oscillator, (1e9, 1e9 + 10), y0, (10,), method=method)


def test_a_time_that_a_path_has_passed_is_not_extrapolated():
    found = solve_ivp(decay, ([0, 1], [1, 0]), [1], (1.0,), [0.9, 0.1])
    expected = np.exp([[-0.9, np.nan], [0.1, 0.9]])
    assert_allclose(found.y[:, 0], expected, rtol=1e-5)


def test_paths_of_very_unequal_length_keep_their_own_results(device):
    ends = np.random.default_rng(0).permutation(np.geomspace(1e-3, 30, 3000))
    found = solve_ivp(oscillator, (0, ends), [1, 0], (2.0,), [1e-3], device=device)
    assert_allclose(found.y_end[:, 0], np.cos(2 * ends), atol=1e-4)
    assert_allclose(found.y[:, 0, 0], math.cos(2e-3))


def test_many_equations_in_rounds_take_the_same_steps(device):
    def ring(t, y):
        return (np.roll(y, -1) - np.roll(y, 2)) * np.roll(y, 1) - y + 4

    rng = np.random.default_rng(0)
    call = ring, (0, rng.exponential(size=70)), rng.normal(size=(70, 33)), (), [0.1]
    found = solve_ivp(*call, plan="rounds", device=device)
    expected = solve_ivp(*call, device="cpu")
    assert found.report.plan == "rounds" and found.rejected.any()
    assert_allclose(found.y_end, expected.y_end, atol=1e-9)
    assert_allclose(found.y, expected.y, atol=1e-9)


def test_a_path_fails_alone_with_its_reason_and_its_time(device):
    def f(t, y, growth, end, wobble):
        return growth * y * y + 1e-30 * np.sqrt(end - t) + np.sin(wobble * t)

    kinds = [-1.0, 1, -1, -1], [9, 9, 0.75, 9], [0, 0, 0, 1e5]
    found = solve_ivp(f, (0, 2), [1], kinds, [0.5, 1.5], max_steps=3000, device=device)
    assert found.status.tolist() == [0, -1, -2, -3] and found.failed == 3
    assert_allclose(found.t_end[:3], [2, 1, 0.75], rtol=1e-5)
    assert_allclose(found.y[:2, 0], [[2 / 3, 0.4], [2, np.nan]], rtol=1e-5)
    assert (
        np.isnan(found.y_end[1:]).all() and found.steps[3] + found.rejected[3] == 3000
    )
    assert "3 of 4 paths failed; path 1 stalled" in str(found)
    assert found.reason(2).startswith("blew up") and found.reason(2).endswith(
        "t = 0.75"
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_path_starts_where_its_slope_has_no_derivative(method):
    def f(t, y):
        return 1 - np.sqrt(y[0]), np.sqrt(t), 1 - np.linalg.norm(y[2:]) * y[2]

    # The first reaches 1/4 at this time.
    end = 2 * math.log(2) - 1
    found = solve_ivp(f, (0, end), [0, 0, 0], method=method)
    assert_allclose(found.y_end, [0.25, end**1.5 / 1.5, math.tanh(end)], rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype, height", [("f4", 1), ("f8", 1e9)])
def test_a_path_crosses_a_jump_that_no_step_resolves(method, dtype, height):
    y0, times = np.zeros(1, dtype), np.linspace(9, 10, 20, dtype=dtype)
    found = solve_ivp(
        lambda t, y, at: height * (t > at) - y, (0, 11), y0, (times,), None, method
    )
    assert_allclose(found.y_end[:, 0], height * -np.expm1(times - 11), rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_tolerances_are_relative_at_any_scale(method):
    found = solve_ivp(oscillator, (0, 1e-14), [1e-10, 0], (1e15,), None, method, atol=0)
    assert found.y_end[0] == pytest.approx(1e-10 * math.cos(10), rel=1e-4, abs=0)


@pytest.mark.parametrize("derivative", [lanework.jacfwd, lanework.jacrev])
def test_the_derivatives_of_a_failed_path_are_nan(derivative):
    def states(start):
        found = solve_ivp(lambda t, y: y * y, (0, 1), [start], t_eval=[0.25, 0.75])
        return np.array([*found.y[0], *found.y_end])

    assert_allclose(derivative(states)(2.0), [4, np.nan, np.nan], rtol=1e-5)


def test_labels_must_pair_the_paths_as_positions_do():
    pandas = pytest.importorskip("pandas", reason="needs pandas")
    table = pandas.DataFrame({"y": [1.0, 2.0], "rate": [0.0, 1.0]})
    assert solve_ivp(decay, (0, 1), table[["y"]], (table.rate,)).y_end[0] == 1
    with pytest.raises(ValueError, match="labels"):
        solve_ivp(decay, (0, 1), table[["y"]], (table.rate[::-1],))


def test_a_fault_in_the_right_hand_side_has_its_line():
    def f(t, y, gains):
        return gains[int(t)] * y

    with pytest.raises(lanework.Fault) as caught:
        solve_ivp(f, (0, 3), [1], ([0.0, 1.0],), shapes=[None])
    assert caught.value.frames[-1].line == "return gains[int(t)] * y"


def test_batches_change_nothing(monkeypatch, device):
    rates, times = np.linspace(0, 3, 5000), [0.5, 1]
    whole = solve_ivp(decay, (0, 1), [1, 2], (rates,), times, device=device)
    assert_allclose(whole.y[:, 0], np.exp(-np.outer(rates, times)), rtol=1e-5)
    monkeypatch.setattr(lanework._ensembles, "_BATCH_SECONDS", 0)
    monkeypatch.setattr(lanework._ensembles, "_BATCH_BYTES", 20_000)
    parted = solve_ivp(decay, (0, 1), [1, 2], (rates[::-1],), times, device=device)
    assert_array_equal(parted.y[::-1], whole.y)
    assert_array_equal(parted.steps[::-1], whole.steps)


def test_a_solver_is_kept_until_what_it_reads_changes():
    traces, gains = [], np.ones(1)

    def f(t, y, rate):
        traces.append(t)
        return gains * rate

    def end(span, rate):
        return solve_ivp(f, span, [0], (rate,)).y_end[0]

    assert [end((0, 1), 2.0), end((1, 3), 3.0), len(traces)] == pytest.approx([2, 6, 1])
    gains[0] = 5
    assert end((0, 1), 2.0) == pytest.approx(10)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_stay_on_their_gpu(request, library, cuda):
    xp, rates = request.getfixturevalue(library), np.linspace(0, 3, 1000)
    there = xp.from_dlpack(lanework.asarray(rates, device=cuda))
    found = solve_ivp(decay, (0, 1), [1, 2], (there,), [0.5, 1])
    assert type(found.y) is type(found.steps) is type(there) and found.failed == 0
    assert found.report.device.startswith(cuda) and "0 of 1000" in found.message
    y = np.asarray(lanework.asarray(found.y))
    assert_allclose(y[:, 1], 2 * np.exp(-np.outer(rates, [0.5, 1])), rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("derivative", [lanework.jacfwd, lanework.jacrev])
def test_sensitivities_by_the_start_and_the_arguments(method, derivative, device):
    def position(x, frequency):
        found = solve_ivp(
            oscillator, (0, 5), [x, 0], (frequency,), [1, 4], method, 1e-9
        )
        return found.y[0]

    slopes = lanework.compile(derivative(position, (0, 1)), device=device)
    (by_x, by_frequency), t = slopes.map([2.0, 0.0], 3.0), np.array([1, 4])
    assert_allclose(by_x, [np.cos(3 * t)] * 2, atol=1e-6)
    assert_allclose(by_frequency, [-2 * t * np.sin(3 * t), 0 * t], atol=1e-6)


def test_gradients_of_an_events_time_and_of_several_paths():
    def quarter(frequency):
        event = lambda t, y, _: y[0]  # noqa: E731
        return solve_ivp(oscillator, (0, 5), [1, 0], (frequency,), events=event).t[-1]

    def total(rate):
        return solve_ivp(lambda t, y: -rate * y, (0, [1, 2]), [[1], [3]]).y.sum()

    assert lanework.grad(quarter)(2.0) == pytest.approx(-math.pi / 8, rel=1e-5)
    assert lanework.grad(total)(1.0) == pytest.approx(
        -1 / math.e - 6 / math.e**2, rel=1e-5
    )


def test_an_events_time_has_a_second_derivative():
    @lanework.device
    def fall(height):
        slope, ground = lambda t, y: [y[1], -2], lambda t, y: y[0]
        return solve_ivp(slope, (0, 9), [height, 0], events=ground).t_end

    slope = lanework.grad(fall)
    found = lanework.compile(lambda it: [fall(it), slope(it), lanework.grad(slope)(it)])
    assert_allclose(found(4.0), [2, 1 / 4, -1 / 32], rtol=1e-6)


def _infused(t, y, end, rate):
    return (3 if t < end else 0) - rate * y


def _after(end, rate):
    return 3 / rate * (1 - np.exp(-rate * end)) * np.exp(rate * (end - 2))


# Each is a slope with two parameters, and its solution at the time 2.
JUMPS = {
    "at a time": (_infused, _after),
    "at a level": (
        lambda t, y, level, rate: np.where(y < level, rate, y),
        lambda level, rate: level * np.exp(2 - level / rate),
    ),
    "in each period": (
        lambda t, y, period, rate: t % period + np.floor(t / rate),
        lambda period, rate: period**2 + (2 - 2 * period) ** 2 / 2 + 4 - 3 * rate,
    ),
    "in a loop": (
        lambda t, y, gap, _: sum(1.0 for k in range(1, 200) if k * gap < t),
        lambda gap, _: 4 - 3 * gap,
    ),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", JUMPS)
def test_derivatives_follow_a_jump_that_moves(name, method, device):
    slope, exact = JUMPS[name]

    def solved(p):
        options = {"method": method, "max_step": 0.1, **TIGHT}
        return solve_ivp(slope, (0, 2), [0], tuple(p), **options).y_end[0]

    point = np.array([0.75, 0.9])
    for derivative in lanework.jacfwd, lanework.jacrev:
        found = lanework.compile(derivative(solved), shapes=[2], device=device)(point)
        assert_allclose(found, derivative(lambda p: exact(*p))(point), atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_jumps_in_one_step_or_at_one_instant_each_have_their_derivative(method, device):
    def slope(t, y, off, on):
        weather = np.interp(t, [0, 1, 2], [0, 1, 0])
        return [
            weather + 1.0 * (t < off) + 2.0 * (t > on),
            *np.where(y[1:] > 0, -1, -3),
        ]

    def solved(p):
        return solve_ivp(slope, (0, 2), [0, *p[2:]], tuple(p[:2]), method=method).y_end

    slopes = lanework.compile(lanework.jacobian(solved), shapes=[4], device=device)
    for found in slopes.map([[1.0, 1, 1, 1], [1, 1 + 1e-8, 1 - 1e-8, 1.5]]):
        assert_allclose(found, [[1, -2, 0, 0], [0, 0, 3, 0], [0, 0, 0, 3]], atol=1e-5)


def test_a_jump_has_higher_derivatives_and_none_at_an_end_of_the_span():
    def solved(end, span):
        return solve_ivp(_infused, span, [0], (end, 0.9), **TIGHT).y_end[0]

    found, wanted = lambda end: solved(end, (0, 2)), lambda end: _after(end, 0.9)
    for _ in range(3):
        found, wanted = lanework.grad(found), lanework.grad(wanted)
        assert found(0.7) == pytest.approx(wanted(0.7), rel=1e-6)
    at_end = lanework.grad(lambda end: solved(end, (0, end)))(0.7)
    assert at_end == pytest.approx(3 * math.exp(-0.63), rel=1e-6)


def test_the_stiff_method_takes_a_slope_with_an_array_in_memory():
    def slope(t, y):
        rates = np.zeros(300)
        rates[int(t)] = y[0]
        return -rates[0] - 2 * rates[1]

    solution = solve_ivp(slope, (0, 2), [1], method="stiff", **TIGHT)
    assert solution.y_end[0] == pytest.approx(math.exp(-3), rel=1e-7)


def test_a_slope_may_note_a_number_but_not_use_it_in_its_next_call():
    def slope(t, y, memory, weight):
        last, memory.time = memory.time, t
        return -y + (t - last if weight else 0)

    def solved(weight):
        memory = types.SimpleNamespace(time=0.0)
        return solve_ivp(lambda t, y: slope(t, y, memory, weight), (0, 1), [1]).y_end

    assert solved(0) == pytest.approx(1 / math.e, rel=1e-5)
    with pytest.raises(TypeError, match="kept from its last call"):
        solved(1)


def test_a_kernel_solves():
    @lanework.kernel
    def react(cells, rates):
        at = lanework.grid.index()
        cells[at] = solve_ivp(
            decay, (0, 1), cells[at], (rates[at],), method="stiff"
        ).y_end

    cells = np.ones((3, 2))
    react.launch(3, cells, np.arange(3.0))
    assert_allclose(cells.T, [np.exp(-np.arange(3))] * 2, rtol=1e-5)


def _goes_on(t, y, rate):
    return y[0]


_goes_on.terminal = False


@pytest.mark.parametrize(
    "changes, error, problem",
    [
        ({"f": lambda t, y, _: y[0]}, ValueError, "gives 1 numbers, not 2"),
        ({"f": lambda t, y, _: 1j * y}, TypeError, "so must `y0` be"),
        ({"f": lambda t, y, p: p[0] * y}, TypeError, "not subscriptable"),
        ({"t_span": (0, 1, 2)}, ValueError, "is a pair"),
        ({"t_span": (np.nan, 1)}, ValueError, "finite time"),
        ({"y0": np.ones((2, 2))}, ValueError, r"`y0` has \(2,\).*\[\(3,\)\]"),
        ({"y0": []}, ValueError, "no equation"),
        ({"y0": np.ma.masked_less([1, 2], 2)}, TypeError, "mask"),
        ({"args": 1.0}, TypeError, r"args=\(x,\)"),
        ({"shapes": [2]}, ValueError, "does not end in"),
        ({"t_eval": [0.5, 0.25]}, ValueError, "0.25 follows 0.5"),
        ({"t_span": (0, [1, 2, 3]), "t_eval": [0.5, 0]}, ValueError, "0 follows 0.5"),
        ({"t_span": ([0], 1), "t_eval": [1, 0.5]}, ValueError, "0.5 follows 1"),
        ({"y0": [np.ones(3), 0]}, ValueError, "mixes numbers and arrays"),
        ({"events": lambda t, y, _: y[0] < 1}, TypeError, "not a condition"),
        ({"t_eval": [2]}, ValueError, "within the span"),
        ({"method": "RK45"}, ValueError, 'method="explicit"'),
        ({"f": lambda t, y, _: np.random.normal() - y}, TypeError, "drawn once"),
        ({"max_step": None}, TypeError, "`max_step` is one plain number"),
        ({"method": "implicit"}, ValueError, '"explicit", "stiff"'),
        ({"rtol": 0, "atol": 0}, ValueError, "tolerances"),
        ({"atol": [1, 2, 3]}, ValueError, "one for each equation"),
        ({"fixed_step": -0.1}, ValueError, "length of a step"),
        ({"max_steps": 0}, ValueError, "whole number"),
        ({"events": _goes_on}, ValueError, "terminal"),
        ({"events": decay}, ValueError, "an event gives 2 numbers"),
    ],
)
def test_a_mistake_names_its_cause(changes, error, problem):
    call = {"f": decay, "t_span": (0, 1), "y0": [1, 2], "args": ([1, 2, 3],)}
    with pytest.raises(error, match=problem):
        solve_ivp(**call | changes)


def test_ignition_delays_are_canteras(root, monkeypatch):
    cantera = pytest.importorskip("cantera", reason="needs cantera")
    monkeypatch.syspath_prepend(root / "examples/python")
    ignition = importlib.import_module("ignition")
    reactor, gas = ignition.Reactor(), cantera.Solution(ignition.MECHANISM)
    states = reactor.states([1100, 1500, 1900], [6e6, 1e5, 1e6], [2, 1, 0.5])
    theirs = [ignition.canteras_delay(gas, it, 1e-9, 1e-15) for it in states]
    assert_allclose(reactor.ignite(states).t_end, theirs, rtol=1e-3)
