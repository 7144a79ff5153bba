"""Seeded programs of branches, loops and stores, beside CPython."""

import os
import random

import numpy as np
import pytest

import lanework

FLOATS, INTEGERS = ["x", "y", "z"], ["i", "j"]
POINTS = [
    (x, n) for x in (-1.5, 0.0, -0.0, 2.0, 3.0, np.inf, np.nan) for n in (0, 1, 4)
]


class Writer:
    def __init__(self, seed):
        self.random, self.helpers, self.loops = random.Random(seed), 0, 0

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def whole(self, depth=2):
        if depth == 0:
            return self.pick(*INTEGERS, "n", "1", "2", "-3")
        a, b = self.whole(depth - 1), self.whole(depth - 1)
        return self.pick(
            a,
            f"({a} + {b})",
            f"({a} * {b} % 7)",
            f"(({a} - {b}) // 2)",
            f"min({a}, {b})",
            lambda: f"({a} if {self.test(depth - 1)} else {b})",
            lambda: f"({a} {self.pick('and', 'or')} {b})",
        )

    def real(self, depth=2):
        if depth == 0:
            index = self.whole(0)
            return self.pick(
                *FLOATS,
                "0.5",
                "-2.0",
                f"a[{index} % 3]",
                f"b[{index} % 2 - 1]",
                "o.v",
                "a[0]",
            )
        a, b = self.real(depth - 1), self.real(depth - 1)
        return self.pick(
            a,
            f"({a} {self.pick('+', '-', '*')} {b})",
            f"({a} + {self.whole(1)})",
            f"{self.pick('min', 'max')}({a}, {b})",
            lambda: f"({a} if {self.test(depth - 1)} else {b})",
            lambda: f"h{self.random.randrange(self.helpers)}({a}, {self.whole(1)} % 5)[0]"
            if self.helpers
            else a,
        )

    def test(self, depth=1):
        if depth == 0:
            operator = self.pick("<", "<=", "==", "!=")
            return self.pick(
                *(f"{it(0)} {operator} {it(0)}" for it in (self.real, self.whole))
            )
        a, b = self.test(depth - 1), self.test(depth - 1)
        return self.pick(
            a,
            a,
            f"({a} and {b})",
            f"({a} or {b})",
            f"(not {a})",
            f"{self.real(0)} < {self.real(1)} <= 3",
        )

    def block(self, depth, in_loop):
        lines = [
            it
            for _ in range(self.random.randint(1, 3))
            for it in self.statement(depth, in_loop)
        ]
        if self.random.random() < 0.25:
            jumps = ["break", "continue"] * in_loop
            lines.append(
                self.pick(*jumps, f"return [{self.real(1)}, y, i + 0.0, a[1]]")
            )
        return ["    " + it for it in lines]

    def loop(self, depth):
        self.loops += 1
        k = f"k{self.loops}"
        head, first = self.pick(
            ([f"for {k} in range({self.whole(1)} % 4):"], [f"j = {k}"]),
            ([f"for {k} in range(3, {self.whole(0)} % 3, -1):"], []),
            ([f"for {k} in (1, 2):"], [f"y = y * {k}"]),
            (
                [f"for {k} in range({self.pick(3, 120) if depth == 1 else 2}):"],
                [f"z += {k}"],
            ),
            ([f"{k} = 0", f"while {k} < 3 and {self.test()}:"], [f"{k} += 1"]),
            ([f"{k} = n", "while True:"], [f"{k} -= 1", f"if {k} < 0: break"]),
        )
        otherwise = ["else:", f"    x = {self.real(1)}"] * (self.random.random() < 0.3)
        return [
            *head,
            *("    " + it for it in first),
            *self.block(depth - 1, True),
            *otherwise,
        ]

    def statement(self, depth, in_loop):
        choice = self.random.random() if depth else 1
        if choice < 0.3:
            return self.loop(depth)
        if choice < 0.65:
            heads = [f"if {self.test()}:", f"elif {self.test()}:", "else:"]
            heads = [
                it
                for at, it in enumerate(heads)
                if at == 0 or self.random.random() < 0.4
            ]
            return [
                it for head in heads for it in [head, *self.block(depth - 1, in_loop)]
            ]
        real, index = self.real(), self.whole(1)
        return [
            self.pick(
                f"{self.pick(*FLOATS)} {self.pick('=', '+=')} {real}",
                f"{self.pick(*INTEGERS)} = {self.whole()} % 11",
                f"x, y = y, {real}",
                f"a[{index} % 3] {self.pick('=', '-=')} {real}",
                f"b[{index} % 2] = {real}",
                f"view[0] = {real}",
                f"a += {self.real(0)}",
                f"o.v = {real}",
                f"assert n != 1 or {self.test()}",
            )
        ]

    def function(self, name, depth):
        lines = [
            "y, z, i, j = 1.0, x, 0, int(n)",
            "a, b, o = np.ones(3), [x, 2.0], Box(v=0.0)",
            "view = a[1:]",
        ]
        lines += [it for _ in range(2) for it in self.statement(depth, False)]
        lines.append(
            "return [x + z + o.v, y + b[0] - b[1], i + j + 0.0, a[0] + a[1] - a[2]]"
        )
        return f"def {name}(x, n):\n" + "".join(f"    {it}\n" for it in lines)

    def program(self):
        text = (
            "import numpy as np, lanework\nfrom types import SimpleNamespace as Box\n"
        )
        for _ in range(self.random.randrange(3)):
            text += self.pick("", "@lanework.device\n") + self.function(
                f"h{self.helpers}", 1
            )
            self.helpers += 1
        return text + self.function("f", 3)


@pytest.mark.parametrize(
    "seed", range(int(os.environ.get("LANEWORK_TEST_PROGRAMS", 16)))
)
def test_a_random_program_gives_what_cpython_gives(seed, run_cell, device):
    text = Writer(seed).program()
    function, expected, failing = run_cell(text)["f"], [], []
    for point in POINTS:
        try:
            with np.errstate(all="ignore"):
                expected.append(
                    (point, function(np.float64(point[0]), np.int64(point[1])))
                )
        except AssertionError:
            failing.append(point)
    compiled = lanework.compile(
        function, device=device, float_mode="strict", fuse=False
    )
    if expected:
        points, results = zip(*expected)
        np.testing.assert_array_equal(compiled.map(*zip(*points)), results, text)
    for x, n in failing:
        pytest.raises(lanework.Fault, compiled.map, [x], [n])
