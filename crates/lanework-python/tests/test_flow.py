"""Branches and loops, as they are written, give what CPython gives."""

import bisect
import cmath
import functools
import itertools
import math
import numbers
import statistics
import traceback
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lanework

X = np.array([-2.5, -1.0, 0.0, 0.5, 2.0, 7.25])
N = np.array([3, 0, 1, 7, 12, 27])
TABLE = np.arange(12.0).reshape(4, 3) ** 2
CASES = []


def case(function):
    CASES.append(function)
    return function


def assert_agrees(function, device=None, **options):
    expected = [function(x, n) for x, n in zip(X, N)]
    compiled = lanework.compile(function, device=device, **options)
    found = compiled.map(X, N)
    found = np.stack(found, -1) if isinstance(found, tuple) else found
    assert_allclose(found, expected, rtol=1e-11, atol=1e-13)
    return compiled


@case
def newton(x, n):
    a, root = abs(x) + n + 1, 1.0
    while abs(root * root - a) > 1e-12 * a:
        root = 0.5 * (root + a / root)
    return root


@case
def chain_of_arms(x, n):
    if x < -2:
        y = 1
    elif TABLE.size == 0:
        y = None
    elif -1 <= x < 0.25 and not n == 1:
        y = x
    elif x > 5 or n in (7, 8):
        y = -x if n % 2 else n
    else:
        y = x > 0 and n or 0.25
    return y


@case
def collatz(x, n):
    n, steps = int(n) + 1, 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@case
def jumps(x, n):
    total = 0
    for i in range(n):
        if i % 3 == 1:
            continue
        for j in range(i, 0, -2):
            if j == 5:
                break
            if total > 90:
                return -total
            total += j * x
        else:
            total += 1
    return total


@case
def endless(x, n):
    k = 0
    while True:
        k += 1
        if k * k > n:
            break
    while k < 4:
        k += 2
    else:
        x += 1
    while True:
        x += 1.5
        if x > 4:
            return x * k


@case
def unrolled_with_a_break(x, n):
    found = -1
    for position, limit in enumerate([-2, 0, 1, 5]):
        if x < limit:
            found = position
            break
    k, weights = 0, {0: 1.0, 1: 2.0, 2: 4.0}
    while k < 3:
        if n < 3 * k:
            break
        x += weights[k]
        k += 1
    return found + x


def clamp(x, low, high):
    if x < low:
        return low
    if x > high:
        return high
    return x


@lanework.device
def halvings(x, limit):
    count = 0
    while x > limit:
        x, count = x / 2, count + 1
    if count > 3:
        return x, -count
    return x, count


@case
def helpers_and_units(x, n):
    rest, count = halvings(x * n, 0.3)
    if n > 2:
        count += halvings(x, 1.0)[1]
    return clamp(rest, -1, 0.2) + count + functools.partial(clamp, high=1)(x, 0)


@case
def builtins_and_math(x, n):
    a = max(x, 0.1, n / 4) + min([x, -x], key=abs) + int(x) + float(n) + round(x)
    b = (
        math.sin(x)
        + sqrt(abs(x))
        + math.floor(x)
        + math.hypot(x, n, 2)
        + math.atan2(x, 1)
    )
    c = cmath.exp(complex(0, x)).imag + math.log(n + 2, 3) + math.gcd(n, 6)
    d = sorted([x, 1, n - 3])[1] + any(x > k for k in (1, 5)) + all([x > -2, n < 9])
    return [
        a,
        b,
        c,
        d,
        math.expm1(x / 99) + math.factorial(n % 9),
        np.float32(x) + bool(n),
    ]


@case
def comprehensions(x, n):
    a = sum(x**k / (k + 1) for k in range(n % 5) if k != 2)
    b = sum([i * j for i in range(3) for j in range(i, n) if (i + j) % 2], 10)
    c = max((k * (n - k) for k in range(n)), default=-1)
    d = math.prod(v for v in (x, n, 2.0) if v > 0) + all(n % k for k in range(2, n))
    return [a, b, c, d, sum(w for k, w in zip(range(n), [1, 2, 4]))]


@case
def local_arrays(x, n):
    out, view = np.zeros(4), np.ones((2, 3))
    row, doubled = view[1], TABLE[0] * 2
    out[n % 4] = x
    out[-1 - n % 2] += 1
    view[n % 2][n % 3] = 5
    view[:, 0] += x
    if x > 0:
        doubled[1] = 3
        out[out > 1.5] = 9
    return out + row[n % 3] + doubled[1] + TABLE[n % 4, n % 3] + TABLE[n % 4][1:].sum()


def fill(out, x):
    for k in range(len(out)):
        out[k] = x * k


@case
def filled_by_a_helper(x, n):
    holder = {"a": np.empty(5), "b": TABLE[1].copy()}
    fill(holder["a"], x)
    holder["b"] += holder["a"][n % 3 : n % 3 + 3]
    return holder["b"]


@case
def a_large_array(x, n):
    counts = np.zeros(200)
    for k in range(n * 20):
        counts[k * k % 200] += x
    return counts[n] + counts[4:9].sum()


@case
def swapped_buffers(x, n):
    old, new = np.linspace(0, 1, 70), np.zeros(70)
    for _ in range(n % 4):
        for j in range(n % 3, 5):
            new[j] = old[j + 1] + x
        old, new = new, old
    return old[2] + new[n]


@case
def elimination_with_pivots(x, n):
    a = np.array([[x, 2, 1], [n, 1, 3], [1.5, x, -4]])
    for k in range(3):
        p = k
        for i in range(k + 1, 3):
            if abs(a[i, k]) > abs(a[p, k]):
                p = i
        a[[k, p]] = a[[p, k]]
        for i in range(k + 1, 3):
            a[i] -= a[i, k] / a[k, k] * a[k]
    return a.diagonal()


@case
def lists_and_dicts(x, n):
    items, grid, named = [1, 2, x], [[0, 1], [2, 3]], {"s": 0.0}
    items[n % 3] += 10
    grid[n % 2][n % 3 % 2] = x
    for k in range(n):
        named["s"] += items[k % 3]
    pair = [(1, 2.0), (3, x)][n % 2]
    return items + grid[0] + grid[1] + [named["s"], *pair, {0: 5, 1: 6}[n % 2]]


class Point(NamedTuple):
    x: float
    y: float


@dataclass
class Ball:
    height: float
    __speed: float = 0.0

    def __post_init__(self):
        if self.height < 0:
            self.height = -self.height

    def step(self):
        self.__speed -= 0.3
        self.height += self.__speed
        if self.height < 0:
            self.height, self.__speed = 0, -self.__speed

    @property
    def side(self):
        return 1 if self.__speed > 0 else -1


@case
def objects(x, n):
    ball, point, calls = Ball(x), Point(0, 0), 0

    def count():
        nonlocal calls
        calls += 1

    for _ in range(n):
        ball.step()
        if ball.side > 0:
            point = Point(point.x + 1, ball.height)
            count()
    return [ball.height, *point, calls]


@case
def inner_class(x, n):
    class Scale:
        factor = 2

    return x * Scale.factor if x > 0 else n


@case
def adaptive_steps(x, n):
    y, t, h = np.array([1.0, 0.0]), 0.0, 0.5
    while t < 1 + n / 9:
        trial = y + h * np.array([y[1], -x * y[0]])
        if np.linalg.norm(trial - y) < 0.4:
            y, t = trial, t + h
        else:
            h /= 2
    y[0] += 1
    return y


def root_or_none(x):
    if x >= 0:
        return math.sqrt(x)


@case
def none_and_unassigned(x, n):
    best = None
    for k in range(n):
        last = math.cos(k * x)
        if best is None or last < best:
            best = last
    root = root_or_none(x)
    return [9 if best is None else best, last if n else 0, root or -1]


@case
def matching(x, n):
    match n % 4:
        case 0 | 3 if x > 0:
            return x
        case 1:
            return 2 * x
        case _:
            return -1


@case
def types_that_widen(x, n):
    z, total = 0, 0
    for _ in range(n):
        total, z = total + abs(z), z * 0.5j + x
    return total


def pairs(x):
    for k in range(3):
        y = x
        if x > k:
            y = k
        yield y


@case
def generators_and_managers(x, n):
    with np.errstate(all="ignore"):
        if x == 0:
            return 0.0
    try:
        scale = {}["missing"]
    except KeyError:
        scale = 2
    assert n >= 0, "never"
    return sum(pairs(x)) * scale + sum(map(clamp, [x, n], [0, 0], [1, 5]))


@case
def names_in_conditions(x, n):
    count = 0
    while count < 50 and (part := abs(x) / 2**count) > 0.01:
        count += 1
    if n > 2 and (twice := 2 * x) > 3:
        return twice
    return (last := part + count) * last if x > 0 else part


@case
def patterns(x, n):
    match Point(x, n % 4), [n, 1, 2]:
        case Point(0.0), _:
            return -1
        case Point(y=0 | 1 as rest), [first, *others] if first > 5:
            return rest + sum(others)
        case (float(own), 3), [*_, last]:
            return own * last
        case _, (first, _, _):
            return first


@case
def endless_counts(x, n):
    for root in itertools.count(1, 2):
        if root * root > n:
            break
    for down in itertools.count(n, -1):
        if down < x:
            return root, down


@case
def compared_tuples(x, n):
    pairs = [(x, 1), (0.5, n), (-x, 3)]
    pairs.sort(reverse=True)
    tests = [(x, n) < (0.5, 8), (x, n) != (0.0, 1), (n, 0) in {(7, 0)}, [x] <= [2, 0]]
    return pairs[1][1], max(pairs)[1], *tests


@case
def searches(x, n):
    items = [x, 0.5, -x, 2.0]
    return (
        items.index(max(items)) + 10 * items.count(0.5),
        {0: 1.5, 7: x}.get(n, -1.0),
        bisect.bisect([-1.0, 0.5, 3], x) + 10 * bisect.bisect_left([-1.0, 0.5], x),
        statistics.median(items) + statistics.fmean(items),
        next((k for k in range(5) if k * k > n), -1),
        len([it for it in items if it > 0]),
    )


@case
def whole_numbers(x, n):
    large, n = (2**31 + int(n)) ** 2 - 1, int(n)
    return (
        math.isqrt(large) - 2**31,
        math.comb(n + 38, 30) % 1009 + math.perm(n, 3) + math.lcm(n, 6),
        pow(3, n, 1009) + pow(-n, 77, 2**61 - 1) % 1009 + pow(n, 2, -5),
        n.bit_length() + 10 * (-n).bit_count(),
    )


@case
def parts_of_floats(x, n):
    fraction, exponent = math.frexp(x)
    return (
        math.ldexp(fraction, exponent + 1),
        math.remainder(x, 1) + 10 * math.remainder(n, 2),
        (math.nextafter(x, 9) - x) / math.ulp(x),
        x.is_integer(),
    )


@case
def classes_of_numbers(x, n):
    return (
        isinstance(x, float) and not isinstance(n, int),
        isinstance(n, numbers.Integral) and np.isscalar(x),
        type(float(x)) is float and type(x) is np.float64,
    )


@functools.singledispatch
def weight(number):
    return 1


weight.register(float, lambda number: 2)


@case
def ranges_as_objects(x, n):
    odd = range(3, n, 2)
    return odd[-1] if odd else weight(x), 5 in odd, odd == range(3, 7, 2)


@case
def functions_made_in_a_loop(x, n):
    total = 0
    for k in range(n):

        def scaled(number, factor=k):
            return number * factor

        total += scaled(x)
    return total


@case
def pythons_own_roundings(x, n):
    x, terms = float(x), [1e16, x, -1e16]
    return (
        *(
            round(x + 0.175, 2),
            round(2.675 * x, 2),
            round(x / 10, 1),
            round(x * 250, -2),
        ),
        math.fsum(terms),
        math.fsum(it for it in terms if it != n),
    )


@case
def effects_in_comprehensions(x, n):
    calls = 0

    def counted(number):
        nonlocal calls
        calls += 1
        return number

    any((witness := it) > 1 for it in (0.5, x, 3.0))
    total = sum(counted(it) for it in (x, -x, 1.0) if it > 0)
    total += sum(counted(k) for k in range(n))
    return witness, total + all(counted(it) for it in (x, n)), calls


@case
def changes_through_views(x, n):
    calls, lists = [0], {"a": [0.0]}
    put, rows = calls.__setitem__, lists.values()
    counted = np.frompyfunc(lambda k: put(0, calls[0] + k), 1, 1)
    if x > 0:
        counted(2)
    if n > 5:
        for row in rows:
            row[0] = x
    return calls[0], lists["a"][0]


@pytest.mark.parametrize("function", CASES, ids=lambda it: it.__name__)
def test_it_gives_what_cpython_gives(function, device):
    assert_agrees(function, device)


def test_a_long_range_is_a_loop():
    def solver(x, n):
        y, t = np.array([x, 0.0]), 0.0
        for step in range(10_000):
            y += 1e-4 * np.array([y[1], math.cos(t) - y[0] + TABLE[step % 4, 0]])
            t += 1e-4
        return y

    assert assert_agrees(solver).report().operations < 200


def appending(x, n):
    terms = []
    for k in range(150):
        terms.append(x * k)
    return sum(terms)


def with_long_integers(x, n):
    total, factorial = 0, 1
    for k in range(1, 120):
        factorial *= k
        total += x**k / factorial
    return total


def with_names(x, n):
    for k in range(120):
        x = x + {"k7": 1.0}.get(f"k{k}", 0.0) * n
    return x


def needing_the_count(x, n):
    count = 0
    for _ in range(120):
        x, count = x * 0.99, count + 1
    return np.full(count // 60, x)


def with_random_numbers(x, n):
    random = np.random.default_rng(0)
    for _ in range(120):
        x = x + random.normal()
    return x


@pytest.mark.parametrize(
    "function",
    [appending, with_long_integers, with_names, needing_the_count, with_random_numbers],
)
def test_a_long_range_that_needs_plain_numbers_is_unrolled(function):
    assert_agrees(function)


def test_it_works_in_a_notebook(run_cell):
    names = run_cell("""
        import math
        import numpy as np
        def ramp(x, n):
            while x < n:
                x += math.exp(-1) + np.abs(x)
            return x
        first, second = lambda x, n: x if x > 0 else n, lambda x, n: x if x < 0 else n
    """)
    for name in "ramp", "first", "second":
        assert_agrees(names[name])


def test_without_source_there_are_functions():
    names = {"lanework": lanework, "math": math, "np": np}
    exec(
        "def f(x, n):\n"
        "    out = np.zeros(2)\n"
        "    step = lambda s: (s[0] + 1, s[1] * 0.5 + math.sin(x))\n"
        "    out[n % 2] = lanework.while_loop(lambda s: s[0] < n, step, (0, 1))[1]\n"
        "    return lanework.cond(x > 0, lambda a: a, lambda a: -a, out)\n"
        "def g(x, n):\n"
        "    return x if x > 0 else n",
        names,
    )
    assert_agrees(names["f"])
    with pytest.raises(TypeError, match="`g` runs as it is written.*lanework.cond"):
        lanework.compile(names["g"]).map(X, N)


def test_an_edited_file_is_not_taken_for_the_running_code(tmp_path):
    path, names = tmp_path / "edited.py", {}
    path.write_text("def f(x, n):\n    return x if x > 0 else x - n\n")
    exec(compile(path.read_text(), str(path), "exec"), names)
    path.write_text("def f(x, n):\n    return x if x > 0 else n - x\n")
    with pytest.raises(TypeError, match="source text is missing, has changed"):
        lanework.compile(names["f"]).map(X, N)


def test_asserts_and_raises_are_faults_at_their_lines(device):
    def check(n):
        raise ValueError(f"{n} is too large")  # raised

    def function(x, n):
        assert x != 1, f"x is {x:.2f}"  # asserted
        if n > 5:
            check(n)  # called
        return [1, 2, 3][n]  # indexed

    f = lanework.compile(function, device=device)
    assert f.map([0.0, 2.0], [0, -1]).tolist() == [1, 3]
    for x, n, text, lines in [
        (1.0, 0, "x is 1.00", ["asserted"]),
        (0.0, 6, "ValueError: 6 is too large", ["called", "raised"]),
        (0.0, 3, "index 3 is out of bounds", ["indexed"]),
        (0.0, -4, "index -4 is out of bounds", ["indexed"]),
    ]:
        with pytest.raises(lanework.Fault, match=text) as caught:
            f.map([0.0, x], [0, n])
        assert [it.line.partition("# ")[2] for it in caught.value.frames] == lines
        assert caught.value.point == 1


def test_what_was_never_assigned_is_a_fault():
    def function(x):
        if x > 0:
            y = x
        return y

    assert lanework.compile(function).map([1.0]) == 1
    with pytest.raises(lanework.Fault, match="`y` has no value"):
        lanework.compile(function).map([-1.0])


def test_integers_in_loops_never_wrap():
    def power(n):
        product = 1
        for _ in range(n):
            product *= 3
        return product

    assert lanework.compile(power).map([39]) == 3**39
    with pytest.raises(lanework.Fault, match="does not fit 64 bits"):
        lanework.compile(power).map([40])


def test_a_print_is_for_each_point_that_gets_there(capfd):
    def function(x, n):
        print("traced")
        if x > 1:
            print(f"x={x:5.1f}", n, [x], sep="|")
        return x

    lanework.compile(function).map(X[:5], N[:5])
    assert capfd.readouterr().out == "traced\nx=  2.0|12|[2.0]\n"


REFUSED = [
    ("a = []\nif x > 0:\n    a.append(x) #", "`append` cannot change a `list`"),
    ("a = []\nfor k in range(n):\n    a.append(k) #", "`append` cannot change"),
    ("a = []\nif x > 0: #\n    a += [x]", "cannot gain, lose"),
    ("a = {}\nif x > 0: #\n    a['k'] = x", "cannot gain, lose"),
    ("a = set()\nwhile x > 0:\n    a.add(1) #\n    x -= 1", "`add` cannot change"),
    ("a = Box()\nif x > 0: #\n    a.new = x", "cannot gain, lose"),
    ("global count\nif x > 0: #\n    count += 1", "`count` outlives the function"),
    ("if x > 0:\n    box.value = x #", "outlives the function"),
    ("if x > 0:\n    shared[0] = 1 #", "array of plain numbers"),
    ("if x > 0: #\n    np.add(shared, 1, out=shared)", "outlives the function"),
    ("a = iter([1, 2])\nif x > 0:\n    x += next(a) #", "iterator cannot be advanced"),
    ("a = (k for k in [1, 1])\nif x > 0: #\n    x += sum(a)", "an iterator or"),
    ("if x > 0:\n    x += np.random.normal() #", "lanework.Philox"),
    (
        "a = 'u'\nif x > 0:\n    a = 'v'\nx += len(a) #",
        "`a` is 'v' on one way, and 'u'",
    ),
    (
        "a = np.ones(1)\nwhile x > 0:\n    a = np.append(a, x) #\n    x -= 1",
        "`a` has the shape",
    ),
    ("a = [x]\nif x > 0:\n    a = [x, x]\nx = a[0] #", "a list of 2 items on one way"),
    ("if x > 0:\n    return x, x\nreturn x", "the result is a tuple"),
    (
        "a, b = [x], [n]\nc = a if x > 0 else b\nc[0] = 1\nx += a[0] #",
        "changed in place",
    ),
    (
        "a, b = np.ones(1), np.zeros(1)\nc = a if x > 0 else b\na[0] = 5\nx += c[0] #",
        "changed in place",
    ),
    (
        "a, b = [x], [n]\nc = a if x > 0 else b\nc.append(1)\nx += len(a)",
        "changed in place",
    ),
    ("try:\n    x = math.log(x) #\nexcept ValueError:\n    x = 0", "`try` in line"),
    (
        "try:\n    if x > 0: #\n        raise KeyError\nexcept Exception:\n    x = 0",
        "`try` in line",
    ),
    ("try:\n    x = 1 / x #\nexcept ZeroDivisionError:\n    x = 0", "`try` in line"),
    ("try:\n    x = 1 % float(x) #\nexcept Exception:\n    x = 0", "`try` in line"),
    ("try:\n    x = [1, 2][n] #\nexcept LookupError:\n    x = 0", "`try` in line"),
    ("with contextlib.suppress(ValueError):\n    x = math.sqrt(x) #", "`try` in line"),
    ("e = ValueError()\nif x > 0:\n    e.code = 1 #", "`ValueError` cannot be changed"),
    ("x = len(str(n)) #", "can only be printed"),
    ("z = zip(range(n), range(n))\nx = max(z)[0]\nx += max(z)[1] #", "just once"),
    ("a = array.array('d', [0])\nif x > 0:\n    a[0] = 1\nx = a[0]", "cannot gain"),
    ("x = f'{n}{n}' == '77' #", "can only be printed"),
    ("x = heapq.nsmallest(2, [x, n, 1]) #", "`heapq.nsmallest` cannot be compiled"),
    ("for k in iter(int, 1):\n    if x > k:\n        break", "may have no end"),
    ("try:\n    if x > 0:\n        return x #\nfinally:\n    x = 1", "`finally`"),
    ("x = [k for k in (1, 2) if x > k] #", "cannot branch"),
    ("x = sum(upto(x))", "cannot branch"),
    ("x = fall(x)", "recursion must end"),
    ("x = np.full(3, x)[:n].sum() #", "length of this slice"),
]


@pytest.mark.parametrize("body, problem", REFUSED)
def test_what_cannot_be_staged_is_an_error_at_its_line(run_cell, body, problem):
    names = run_cell("""
        import array, contextlib, heapq, math, numpy as np
        class Box:
            value = 0
        count, box, shared = 0, Box(), np.zeros(2)
        def upto(x):
            if x > 0:
                yield x
        def fall(x):
            return x if x < 0 else fall(x - 1)
    """)
    lines = [*body.splitlines(), "return x"]
    run_cell("def f(x, n):\n" + "".join(f"    {it}\n" for it in lines), names)
    with pytest.raises(TypeError, match=problem) as caught:
        lanework.compile(names["f"]).map(X, N)
    frames = [it for it in traceback.extract_tb(caught.tb) if it.name == "f"]
    assert "#" not in body or frames[-1].line.endswith("#")


def test_an_error_in_an_arm_cannot_be_caught():
    def function(x):
        try:
            if x > 0:
                x = {}[0]
        except KeyError:
            pass
        return x

    pytest.raises(KeyError, lanework.compile(function).map, X)


def test_a_second_run_sees_the_world_as_the_first_did():
    stack, random = [1.0, 2.0], np.random.default_rng(3)

    def function(x):
        stack.pop(), random.random()
        out = np.ones(2)
        out[0] *= x
        return out

    assert lanework.compile(function).map([2.0]).tolist() == [[2, 1]] and stack == [1.0]
    assert random.random() == np.random.default_rng(3).random(2)[1]


def test_a_table_is_an_argument(device):
    traced = []

    def function(x, n, table, weights):
        traced.append(x)
        total = np.where(n < len(table), table[n, 1], -1)
        for row in table:
            if row[0] < x:
                total += row @ weights
        return total

    f = lanework.compile(function, shapes=[(), (), (None, None), 3], device=device)
    for table in TABLE, TABLE[:2] - 1, TABLE[::-2], TABLE.T.copy().T:
        padded = np.append(table[:, 1], np.full(30, -1))
        expected = [
            padded[n] + (table[table[:, 0] < x] @ [1, 2, 3]).sum() for x, n in zip(X, N)
        ]
        assert_allclose(f.map(X, N, table, [1.0, 2.0, 3.0]), expected)
    before = len(traced)
    f.map(X, N, np.ones((50, 3)), [1.0, 2.0, 3.0])
    assert len(traced) == before
    with pytest.raises(lanework.Fault, match="index 12 is out of bounds for `t`"):
        lanework.compile(lambda n, t: t[n], shapes=[(), None]).map(N[:5], np.ones(9))
    with pytest.raises(ValueError, match=r"the table `t` has the shape \(4, 3\)"):
        lanework.compile(lambda n, t: t[n], shapes=[(), (None, 2)]).map(N, TABLE)
