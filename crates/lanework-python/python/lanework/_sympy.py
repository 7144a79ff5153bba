"""SymPy's expressions as functions. No text is run, and no depth is too great."""

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from . import _integers, _math
from ._sums import add_all
from ._value import (
    FLOAT64,
    SCALARS,
    Rule,
    Value,
    dtype_of,
    is_pythons,
    trace_of,
    weakened,
    where,
)
from ._values import OBJECT, as_array, as_values, elementwise, leaves


def _folding(function: Rule) -> Rule:
    return lambda *operands: reduce(function, operands)


def _one_over(function: Rule) -> Rule:
    return lambda x: 1 / function(x)


def _of_one_over(function: Rule) -> Rule:
    return lambda x: function(1 / x)


def _exactly(ufunc: np.ufunc, function: Rule) -> Rule:
    """`function`, but such that no integer wraps."""

    def rule(*operands: Any) -> Any:
        if not all(isinstance(it, SCALARS) for it in operands):
            return as_array(elementwise(rule, *operands))
        is_typed = trace_of(operands) is not None and not all(map(is_pythons, operands))
        if is_typed and all(map(_integers.is_integer, operands)):
            return _integers.operate(ufunc, *operands)
        return function(*operands)

    return rule


_plus = _exactly(np.add, operator.add)
_to_the = _exactly(np.power, operator.pow)


def _add(*terms: Any) -> Any:
    is_open = [isinstance(it, Value) and it.dtype.kind in "fc" for it in terms]
    floats = [it for it, opens in zip(terms, is_open) if opens]
    others = [it for it, opens in zip(terms, is_open) if not opens]
    rest = [reduce(_plus, others)] if others else []
    if not floats or not all(isinstance(it, SCALARS) for it in rest):
        return reduce(_plus, floats + rest)
    total = add_all(floats + rest)
    return weakened(total) if all(map(is_pythons, terms)) else total


def _choose(condition: Any, then: Any, otherwise: Any) -> Any:
    is_whole = [
        isinstance(it, SCALARS) and dtype_of(it).kind in "iu"
        for it in (then, otherwise)
    ]
    choose = (
        _integers.choose if isinstance(condition, Value) and all(is_whole) else where
    )
    return choose(condition, then, otherwise)


def _piecewise(*pairs: tuple[Any, Any]) -> Any:
    result = np.nan
    for value, condition in reversed(pairs):
        result = value if condition is True else _choose(condition, value, result)
    return result


_RULES: dict[str, Rule] = {
    "Add": _add,
    "Mul": _folding(_exactly(np.multiply, operator.mul)),
    "Mod": operator.mod,
    "Abs": _exactly(np.absolute, abs),
    "floor": np.floor,
    "ceiling": np.ceil,
    "frac": lambda x: x % 1,
    "conjugate": np.conjugate,
    "re": np.real,
    "im": np.imag,
    "arg": np.angle,
    "Min": _folding(np.minimum),
    "Max": _folding(np.maximum),
    "Heaviside": np.heaviside,
    "sinc": lambda x: where(x == 0, 1, np.sin(x) / x),
    "sec": _one_over(np.cos),
    "csc": _one_over(np.sin),
    "cot": _one_over(np.tan),
    "sech": _one_over(np.cosh),
    "csch": _one_over(np.sinh),
    "coth": _one_over(np.tanh),
    "asec": _of_one_over(np.arccos),
    "acsc": _of_one_over(np.arcsin),
    "acot": _of_one_over(np.arctan),
    "acoth": _of_one_over(np.arctanh),
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "StrictLessThan": operator.lt,
    "LessThan": operator.le,
    "StrictGreaterThan": operator.gt,
    "GreaterThan": operator.ge,
    "And": _folding(np.logical_and),
    "Or": _folding(np.logical_or),
    "Xor": _folding(np.logical_xor),
    "Not": np.logical_not,
    "ITE": where,
    "Piecewise": _piecewise,
    "ExprCondPair": lambda *pair: pair,
    "Tuple": lambda *items: items,
    "UnevaluatedExpr": lambda x: x,
    "BooleanTrue": lambda: True,
    "BooleanFalse": lambda: False,
}


def is_expression(item: Any) -> bool:
    """Whether it is SymPy's, or a list or tuple that has something of SymPy's."""
    sympy = sys.modules.get("sympy")
    if isinstance(item, (list, tuple)):
        return any(map(is_expression, item))
    return sympy is not None and isinstance(item, (sympy.Basic, sympy.MatrixBase))


def _is_array(node: Any) -> bool:
    sympy = sys.modules["sympy"]
    return isinstance(node, (sympy.MatrixBase, sympy.NDimArray))


def _children(node: Any) -> Sequence[Any]:
    if _is_array(node):
        return [node.tolist()]
    return node if isinstance(node, (list, tuple)) else getattr(node, "args", ())


def _post_order(root: Any) -> Iterator[tuple[Any, Sequence[Any]]]:
    """Each distinct node with its children, after them."""
    seen, stack = set(), [(root, _children(root), False)]
    while stack:
        node, children, is_ready = stack.pop()
        if is_ready:
            yield node, children
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, children, True))
            stack.extend((child, _children(child), False) for child in children)


def _number(node: Any) -> complex:
    if node.is_Integer:
        return int(node)
    number = complex(node)
    return number.real if number.imag == 0 else number


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, (int, float)) and exponent < 0:
        return 1 / _power(base, -exponent)
    return _to_the(base, exponent)


def _evaluate(node: Any, operands: list[Any]) -> Any:
    if isinstance(node, (list, tuple)):
        return type(node)(operands)
    if _is_array(node):
        return as_values(list(leaves(operands[0])), tuple(node.shape), OBJECT)
    if isinstance(node, (int, float, complex)):
        return node
    is_plain = all(isinstance(it, (int, float, complex)) for it in operands)
    if is_plain and getattr(node, "is_number", False):
        return _number(node)
    cls = type(node)
    name, rule = cls.__name__, None
    # A user's own `Function("sin")` has no module.
    if str(cls.__module__).startswith("sympy."):
        rule = _power if name == "Pow" else _RULES.get(name) or _math.for_sympy(name)
    if rule is None:
        raise TypeError(
            f"SymPy's `{name}` cannot be compiled; try `doit()` or `rewrite()`"
        )
    return rule(*operands)


def _as_float_if_large(number: Any) -> Any:
    return number.astype(FLOAT64) if _integers.may_not_fit(number) else number


def as_function(expression: Any, symbols: Sequence[Any] | None) -> Callable[..., Any]:
    """The function of `symbols`, which may be left out if there is only one."""
    sympy = sys.modules["sympy"]
    if isinstance(expression, sympy.Lambda) and symbols is None:
        expression, symbols = expression.expr, expression.variables
    nodes = list(_post_order(expression))
    used = {node for node, _ in nodes if isinstance(node, sympy.Symbol)}
    order = list(used) if symbols is None and len(used) <= 1 else list(symbols or ())
    if not all(isinstance(symbol, sympy.Symbol) for symbol in order):
        raise TypeError("`symbols` is a list of SymPy's symbols")
    if missing := sorted(map(str, used - set(order))):
        raise ValueError(
            f"`symbols` gives the order of the arguments, and lacks {', '.join(missing)}"
        )
    if len(set(order)) < len(order):
        raise ValueError("`symbols` has a symbol twice")

    def function(*arguments: Value) -> Any:
        if len(arguments) != len(order):
            names, count = ", ".join(map(str, order)), len(arguments)
            raise TypeError(f"the expression takes ({names}), but was given {count}")
        # A symbol stands for any number, so its powers must not wrap as integers do.
        given = {
            symbol: it * 1.0 if it.dtype.kind in "iu" and not symbol.is_integer else it
            for symbol, it in zip(order, arguments)
        }
        # With no integer to go by, a result is a float wherever it may have to be.
        has_integers = any(it.dtype.kind in "iu" for it in given.values())
        settle: Rule = (lambda it: it) if has_integers else _as_float_if_large
        values: dict[int, Any] = {}
        for node, children in nodes:
            if isinstance(node, sympy.Symbol):
                values[id(node)] = given[node]
            else:
                operands = [values[id(child)] for child in children]
                if isinstance(node, (list, tuple)) or type(node) is sympy.Tuple:
                    operands = list(map(settle, operands))
                values[id(node)] = _evaluate(node, operands)
        return settle(values[id(expression)])

    return function
