"""`is`, `type` and `isinstance` give what they give in CPython, or an error."""

import textwrap

import numpy as np
import pytest

import lanework

X = np.array([-2.5, 0.5, 2.0])
PRELUDE = """
import dataclasses, enum, functools, numbers
import numpy as np
import lanework

class State(enum.IntEnum):
    OFF, ON = 0, 1

class Body:
    def __init__(self, mass):
        self.mass = mass

@dataclasses.dataclass
class Pair:
    mass: float

@functools.singledispatch
def is_float(x):
    return False

is_float.register(float, lambda x: True)
"""


def define(run_cell, has_source, text):
    if has_source:
        return run_cell(PRELUDE + text)["f"]
    exec(PRELUDE + text, names := {})
    return names["f"]


def assert_agrees(f):
    assert lanework.compile(f).map(X).tolist() == [f(x) for x in X]


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize(
    "question",
    [
        "isinstance(x, (int, float))",
        "isinstance(x, numbers.Real)",
        "isinstance(x > 0, np.bool)",
        "np.isscalar(x)",
        "is_float(x)",
        "type(x) is np.float64",
        "type(x.item()) in (int, float)",
        "type(x * np.ones(2)) == np.ndarray",
        "x.__class__ is np.float64",
        "isinstance(Body, type) and type(x).__name__ == 'float64'",
    ],
)
def test_an_operator_sees_the_class_of_the_plain_number(run_cell, question, has_source):
    text = f"""
class Asking:
    def __mul__(self, x):
        return x if {question} else -x

def f(x):
    return Asking() * x
"""
    assert_agrees(f := define(run_cell, has_source, text))
    assert "type" not in f.__globals__


def test_so_does_a_function_of_an_installed_package(tmp_path):
    (file := tmp_path / "site-packages" / "sign.py").parent.mkdir()
    file.write_text("def f(x):\n    return x if type(x) is np.float64 else -x\n")
    exec(compile(file.read_text(), file, "exec"), names := {"np": np, "__file__": file})
    assert_agrees(names["f"])


def of_body(run_cell, body):
    return define(run_cell, True, "def f(x):\n" + textwrap.indent(body, "    "))


@pytest.mark.parametrize(
    "body",
    [
        "s = State.ON if x > 0 else State.OFF\nreturn s is State.ON",
        "s = State.ON if x > 0 else State.OFF\nreturn type(s) is State",
        "s = State(1) if x > 0 else State(0)\n"
        "return lanework.device(lambda s: s is not State.ON)(s)",
        "y = x if x > 0 else None\nreturn isinstance(y, float)",
        "y = x if x > 0 else None\nreturn None is y",
        "y = x if x > 0 else None\nreturn (y == None) + 2 * (None in [y])",
        "return all(it is np.float64 for it in map(type, [x]))",
        "import operator\nreturn operator.is_(bool(x > 0), True)",
        "y = x if x > 0 else 0\nreturn isinstance(y, (int, float))",
        "return [hasattr(it, 'shape') for it in (x, float(x), x * np.ones(2))]",
        "return [hasattr(x, 'sqrt'), hasattr(x * np.ones(2), 'items')]",
        "return [np.iscomplexobj(x * 1j), np.isrealobj(x * 1j), np.isrealobj(x)]",
        "b = Body(x) if x > 0 else Body(1.0)\nreturn b is not Body and b is b",
        "xs = [x, x + 1]\nreturn sum(a * b for a in xs for b in xs if a is not b)",
        "class Flag:\n    def __init__(self, it):\n        self.on = it is True\n"
        "return Flag(bool(x > 0)).on",
    ],
)
def test_what_is_chosen_at_run_time_is_known_by_its_class(run_cell, body):
    assert_agrees(of_body(run_cell, body))


@pytest.mark.parametrize(
    "body",
    [
        "return min(x, 1 - x) is x",
        "y = x if x > 0 else -x\nreturn y is x",
        "y = x if x > 0 else 0\nreturn isinstance(y, int)",
        "y = x if x > 0 else 0\nreturn type(y) is int",
        "root = np.sqrt(x if x > 0 else x + 0j)\nreturn isinstance(root / 2, complex)",
        "root = np.sqrt(x if x > 0 else x + 0j)\nreturn np.iscomplexobj(root / 2)",
        "y = True if x > 0 else 2\nreturn y is True",
        "a, b = Body(x), Body(-x)\nc = a if x > 0 else b\nreturn c is a",
        "a, b = Body(x), Body(-x)\nc = a if x > 0 else b\nreturn c == a",
        "a, b = Body(x), Body(-x)\nreturn max(a, b, key=lambda it: it.mass) in [a]",
        "a, b = Body(x), Body(-x)\nreturn {a: 1}.get(a if x > 0 else b, 0)",
        "return lanework.device(lambda a: a)(x) is x",
        "a, b = np.ones(2) * x, np.ones(2)\nc = a if x > 0 else b\nreturn c is b",
        "a = Pair(x)\nreturn lanework.device(lambda a, b: a is b)(a, a)",
        "a = Pair(x)\nreturn lanework.device(lambda a: a)(a) is a",
    ],
)
def test_what_is_known_only_at_run_time_is_refused(run_cell, body):
    with pytest.raises(TypeError, match="run time|leave out the `is`"):
        lanework.compile(of_body(run_cell, body)).map(X)


@pytest.mark.parametrize("question", ["s is State.ON", "isinstance(s, State)"])
def test_an_argument_is_not_asked_for_the_class_that_it_has_lost(run_cell, question):
    f = define(run_cell, True, f"def f(x, s):\n    return x * ({question})")
    pytest.raises(TypeError, lanework.compile(f).map, X, f.__globals__["State"].ON)
