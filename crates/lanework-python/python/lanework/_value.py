"""The symbolic number, and how NumPy's rules choose the code for an operation on it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._trace import Trace, is_called_by_user

Dtype = np.dtype[Any]
Rule = Callable[..., Any]

BOOL: Dtype = np.dtype(np.bool)
INT64: Dtype = np.dtype(np.int64)
FLOAT64: Dtype = np.dtype(np.float64)
NUMBERS = (int, float, complex, np.number, np.bool)

# The code of a ufunc, for operands that have the types of its loop.
REAL_RULES: dict[np.ufunc, Rule] = {}
COMPLEX_RULES: dict[np.ufunc, Rule] = {}
# The code of NumPy's other functions.
FUNCTIONS: dict[Rule, Rule] = {}

_COMPARISONS = {
    np.equal,
    np.not_equal,
    np.less,
    np.less_equal,
    np.greater,
    np.greater_equal,
}
_WEAK_TYPES = {"i": int, "f": float, "c": complex}


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Rule:
    def method(self: Value, *others: Any) -> Any:
        operands = (*others, self) if reflected else (self, *others)
        if any(isinstance(other, np.ndarray) for other in others):
            return ufunc(*operands)
        if not all(isinstance(other, (Value, *NUMBERS)) for other in others):
            return NotImplemented
        result = apply(ufunc, *operands)
        # Python's operators on Python's numbers give Python's numbers.
        if all(map(is_weak, operands)) and isinstance(result, Value):
            stays_weak = result.dtype.kind in _WEAK_TYPES
            return Value(result.trace, result.dtype, result.handles, stays_weak)
        return result

    return method


class Value:
    """A number that is known only when the device runs. It acts as a NumPy scalar.

    A weak one stands for one of Python's own numbers, and takes the type of what it
    meets. A complex one has two handles.
    """

    __slots__ = ("dtype", "handles", "trace", "weak")
    __hash__ = None  # type: ignore[assignment]
    shape = ()
    ndim = 0

    def __init__(
        self, trace: Trace, dtype: Dtype, handles: Sequence[int], weak: bool = False
    ) -> None:
        self.trace, self.dtype, self.handles, self.weak = trace, dtype, handles, weak

    def __repr__(self) -> str:
        return f"<{self.dtype} known at run time>"

    def __deepcopy__(self, memo: object) -> Value:
        return self

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __floordiv__ = _operator(np.floor_divide)
    __rfloordiv__ = _operator(np.floor_divide, True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, True)
    __divmod__, __rdivmod__ = _operator(np.divmod), _operator(np.divmod, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)
    __and__, __rand__ = _operator(np.bitwise_and), _operator(np.bitwise_and, True)
    __or__, __ror__ = _operator(np.bitwise_or), _operator(np.bitwise_or, True)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _operator(np.bitwise_xor, True)
    __lshift__, __rlshift__ = _operator(np.left_shift), _operator(np.left_shift, True)
    __rshift__, __rrshift__ = _operator(np.right_shift), _operator(np.right_shift, True)
    __neg__, __pos__ = _operator(np.negative), _operator(np.positive)
    __abs__, __invert__ = _operator(np.absolute), _operator(np.invert)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)

    def __bool__(self) -> bool:
        if (number := known(self)) is not None:
            return bool(number)
        raise TypeError(
            "cannot branch on a number that is known only at run time; in place of "
            "`if`, `and`, `or`, `not`, `min` and `max`, use `numpy.where`, `&`, `|`, "
            "`~`, `numpy.minimum` and `numpy.maximum`"
        )

    def _refuse_conversion(self, *_: Any) -> NoReturn:
        raise TypeError(
            "a number that is known only at run time cannot become a plain one; use "
            "NumPy's functions in place of those of `math`, `x.astype(int)` for "
            "`int(x)`, `lanework.lookup(table, i)` for `table[i]`, and `numpy.stack` "
            "to make an array"
        )

    __float__ = __int__ = __complex__ = __index__ = __round__ = _refuse_conversion

    def _part(self, index: int) -> Value:
        dtype = np.dtype(self.dtype.char.lower())
        return Value(self.trace, dtype, [self.handles[index]], self.weak)

    @property
    def real(self) -> Value:
        return self._part(0) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Value:
        if self.dtype.kind == "c":
            return self._part(1)
        return constant(self.trace, 0, self.dtype)

    def astype(self, dtype: DTypeLike) -> Value:
        """As NumPy's, except that a float outside the range of an integer saturates."""
        return cast(self, np.dtype(dtype))

    def _as_objects(self, dtype: Any = None, copy: bool | None = None) -> Any:
        # NumPy takes objects to be real in `.real`, `.imag` and `linalg.norm`.
        if dtype is None or np.dtype(dtype) != object:
            raise TypeError(
                "NumPy would take complex symbolic numbers in a list for real ones; "
                "make an array of them with `numpy.stack`, and a matrix by stacking rows"
            )
        return _as_array(self)

    def __getattr__(self, name: str) -> Rule:
        if name == "__array__" and self.dtype.kind == "c" and is_called_by_user():
            return self._as_objects
        # In an array of objects, a ufunc calls the method that has its name.
        ufunc = vars(np).get(name)
        if not isinstance(ufunc, np.ufunc):
            raise AttributeError(f"a symbolic number has no attribute {name!r}")
        return partial(ufunc, self)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any
    ) -> Any:
        return _dispatch_ufunc(ufunc, method, operands, options)

    def __array_function__(
        self, function: Rule, types: Collection[type], arguments: Any, keywords: Any
    ) -> Any:
        return _dispatch_function(function, arguments, keywords)


class Values(np.ndarray[Any, np.dtype[np.object_]]):
    """An array of symbolic numbers. A plain array of objects would branch on them."""

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any
    ) -> Any:
        return _dispatch_ufunc(ufunc, method, operands, options)

    def __array_function__(
        self, function: Rule, types: Any, arguments: Any, keywords: Any
    ) -> Any:
        return _dispatch_function(function, arguments, keywords)

    @property  # type: ignore[misc]
    def real(self) -> Any:
        return elementwise(lambda number: number.real, self)

    @property  # type: ignore[misc]
    def imag(self) -> Any:
        return elementwise(lambda number: number.imag, self)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        if np.dtype(dtype) == object:
            return self.copy()
        return elementwise(lambda number: as_scalar(number).astype(dtype), self)

    def mean(self, *arguments: Any, **options: Any) -> Any:
        return np.mean(self, *arguments, **options)

    def var(self, *arguments: Any, **options: Any) -> Any:
        return np.var(self, *arguments, **options)

    def std(self, *arguments: Any, **options: Any) -> Any:
        return np.std(self, *arguments, **options)


def as_scalar(number: Any) -> Any:
    """A symbolic number as it is, and any other as a scalar of NumPy's."""
    return number if isinstance(number, Value) else np.asarray(number)[()]


def as_values(items: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """The items as an array, or the only one if the shape has no axis."""
    array = np.fromiter(items, object, len(items))
    return array.reshape(shape).view(Values) if shape else items[0]


def _as_array(operand: Any) -> NDArray[Any]:
    # As objects, Python's numbers stay weak.
    is_one = isinstance(operand, (Value, *NUMBERS))
    return np.fromiter([operand], object).reshape(()) if is_one else np.asarray(operand)


def elementwise(function: Rule, *operands: Any, results: int = 1) -> Any:
    """Calls `function` for each element of the operands, once they are broadcast."""
    together = np.broadcast(*map(_as_array, operands))
    items = [function(*elements) for elements in together]
    if results == 1:
        return as_values(items, together.shape)
    columns = ([item[index] for item in items] for index in range(results))
    return tuple(as_values(column, together.shape) for column in columns)


def _viewed(result: Any) -> Any:
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(Values) if result.ndim else result[()]
    return result


def _dispatch_function(function: Rule, arguments: Any, keywords: Any) -> Any:
    # Some of NumPy's own would take objects for real, finite numbers, and say nothing.
    if function not in FUNCTIONS:
        raise TypeError(f"NumPy's `{function.__name__}` cannot be compiled")
    return FUNCTIONS[function](*arguments, **keywords)


def numpys_own(function: Rule, /, *arguments: Any, **keywords: Any) -> Any:
    """Runs NumPy's code for a function, which sees symbolic numbers as objects."""
    plain = np.empty(0).__array_function__(function, (np.ndarray,), arguments, keywords)
    return _viewed(plain)


def _dispatch_ufunc(
    ufunc: np.ufunc, method: str, operands: Sequence[Any], options: dict[str, Any]
) -> Any:
    (out,) = options.pop("out", (None,))
    options.pop("subok", None)
    if options.pop("where", True) is not True or method == "at":
        raise TypeError(f"`{ufunc.__name__}` cannot skip or scatter symbolic numbers")
    if method == "__call__" and options and ufunc.signature is None:
        raise TypeError(
            f"`{ufunc.__name__}` of symbolic numbers takes no {min(options)}"
        )
    if (dtype := options.pop("dtype", None)) is not None:
        operands = [_as_array(operands[0]).view(Values).astype(dtype), *operands[1:]]
    if ufunc.signature is not None:
        objects = (_as_array(operand).astype(object) for operand in operands)
        result = _viewed(ufunc(*objects, **options))
    elif method == "__call__":
        result = elementwise(partial(apply, ufunc), *operands, results=ufunc.nout)
    else:
        result = _combine(ufunc, method, operands, options)
    if out is None:
        return result
    if not isinstance(out, np.ndarray) or out.dtype != object:
        raise TypeError(
            "symbolic numbers do not fit an array of plain ones; write `a = a + x` in "
            "place of `a += x`"
        )
    out[...] = result
    return out


def _combine(
    ufunc: np.ufunc, method: str, operands: Sequence[Any], options: dict[str, Any]
) -> Any:
    """`reduce`, `accumulate` or `outer`."""

    def widened(number: Any) -> Any:
        dtype = dtype_of(number)
        if dtype.kind not in "biu" or is_weak(number):
            return number
        return as_scalar(number).astype(np.uint64 if dtype.kind == "u" else INT64)

    first, *rest = operands
    if method != "outer" and ufunc in (np.add, np.multiply):
        first = elementwise(widened, first)
    on_objects = np.frompyfunc(partial(apply, ufunc), 2, 1, identity=ufunc.identity)
    arrays = map(_as_array, [first, *rest])
    return _viewed(getattr(on_objects, method)(*arrays, **options))


def is_weak(number: Any) -> bool:
    if isinstance(number, Value):
        return number.weak
    return isinstance(number, (int, float, complex)) and not isinstance(
        number, (bool, np.generic)
    )


def dtype_of(number: Any) -> Dtype:
    if isinstance(number, (Value, np.number, np.bool)):
        return number.dtype
    for cls in (bool, int, float, complex):
        if isinstance(number, cls):
            return np.dtype(cls)
    raise TypeError(f"expected a number, not {type(number).__name__}")


def common_dtype(numbers: Sequence[Any]) -> Dtype:
    """The type that NumPy would give to a choice among the numbers."""
    types = {(dtype_of(number), is_weak(number)) for number in numbers}
    models = (_WEAK_TYPES[dtype.kind](0) if weak else dtype for dtype, weak in types)
    return _supported(np.result_type(*models))


def _supported(dtype: Dtype) -> Dtype:
    # NumPy computes the sine of an int8 in float16, which devices lack.
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def trace_of(operands: Sequence[Any]) -> Trace | None:
    return next((it.trace for it in operands if isinstance(it, Value)), None)


@cache
def _loop(ufunc: np.ufunc, types: tuple[tuple[str, bool], ...]) -> list[Dtype]:
    """The types in which NumPy computes, given each operand's code and weakness."""
    dtypes = [np.dtype(code) for code, _ in types]
    # A Python integer is compared by its value, even with a type that cannot hold it.
    by_value = ufunc in _COMPARISONS and all(dtype.kind in "biu" for dtype in dtypes)
    all_strong = by_value or all(weak for _, weak in types)
    given = [
        dtype if all_strong or not weak else _WEAK_TYPES[dtype.kind]
        for dtype, (_, weak) in zip(dtypes, types)
    ]
    loop = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout))
    return [_supported(dtype) for dtype in loop[: ufunc.nin]]


def apply(ufunc: np.ufunc, *operands: Any) -> Any:
    """A ufunc of numbers, any of which may be symbolic."""
    trace = trace_of(operands)
    if trace is None:
        return ufunc(*operands)
    if ufunc in _COMPARISONS:
        is_huge = (isinstance(it, int) and it >= 2**63 for it in operands)
        operands = tuple(
            np.uint64(it) if huge and it < 2**64 else it
            for it, huge in zip(operands, is_huge)
        )
    loop = _loop(ufunc, tuple((dtype_of(it).char, is_weak(it)) for it in operands))
    rule = (COMPLEX_RULES if loop[0].kind == "c" else REAL_RULES).get(ufunc)
    if rule is None:
        raise TypeError(f"`{ufunc.__name__}` of {loop[0]} cannot be compiled")
    return rule(*map(partial(convert, trace), operands, loop))


def convert(trace: Trace, number: Any, dtype: Dtype) -> Value:
    """Any number as a symbolic one of a type that is at least as wide, or weak."""
    if not isinstance(number, Value):
        return constant(trace, number, dtype)
    if number.weak and dtype.kind in "iu" and dtype != INT64:
        limits = np.iinfo(dtype)
        fits = (number >= limits.min) & (number <= min(limits.max, 2**63 - 1))
        require(fits, f"a Python integer does not fit {dtype}")
    return cast(number, dtype)


def constant(trace: Trace, number: Any, dtype: Dtype) -> Value:
    plain = number.item() if isinstance(number, np.generic) else number
    parts = [plain.real, plain.imag] if dtype.kind == "c" else [plain]
    if dtype.kind == "b":
        parts = [bool(plain)]
    return Value(trace, dtype, [trace.builder.constant(part, dtype) for part in parts])


def cast(value: Value, dtype: Dtype) -> Value:
    trace, handles = value.trace, value.handles
    if value.dtype == dtype:
        return Value(trace, dtype, handles) if value.weak else value
    if value.dtype.kind == "c" and dtype.kind == "b":
        truth: Value = value != 0
        return truth
    if value.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"a complex number cannot become {dtype}; take its `.real`")
    parts = [trace.builder.cast(handle, dtype) for handle in handles]
    if dtype.kind == "c" and len(parts) == 1:
        parts.append(trace.builder.constant(0, dtype))
    return Value(trace, dtype, parts)


def known(value: Value) -> Any:
    """The number, if it is a constant."""
    first, *rest = parts = list(map(value.trace.builder.known, value.handles))
    if None in parts:
        return None
    return complex(first or 0, rest[0] or 0) if rest else first


def primitive(name: str, *operands: Value, dtype: Dtype | None = None) -> Value:
    """One instruction. Its type is that of the first operand, unless it is given."""
    first = operands[0]
    handles = [operand.handles[0] for operand in operands]
    handle = first.trace.builder.apply(name, handles)
    return Value(first.trace, first.dtype if dtype is None else dtype, [handle])


def where(condition: Any, then: Any, otherwise: Any) -> Any:
    """`numpy.where` of three numbers."""
    trace = trace_of([condition, then, otherwise])
    if trace is None:
        return then if condition else otherwise
    (test,) = convert(trace, condition, BOOL).handles
    dtype = common_dtype([then, otherwise])
    pairs = zip(*(convert(trace, arm, dtype).handles for arm in (then, otherwise)))
    handles = [trace.builder.apply("select", [test, *pair]) for pair in pairs]
    return Value(trace, dtype, handles)


def require(condition: Value, message: str) -> None:
    """Faults at run time unless the condition holds."""
    with condition.trace.at_users_line():
        condition.trace.builder.check(condition.handles[0], message)


def declare(trace: Trace, dtype: Dtype, weak: bool, handles: Iterator[int]) -> Value:
    """A value of as many of the next handles as its type needs."""
    parts = [next(handles) for _ in range(2 if dtype.kind == "c" else 1)]
    return Value(trace, dtype, parts, weak)
