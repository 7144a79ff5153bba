"""The symbolic number, and how NumPy's rules choose the code for an operation on it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._labels import refuse_labels
from ._text import FIELD_END, FIELD_START, Text
from ._trace import (
    LIBRARIES,
    TRIES,
    Trace,
    caller_outside_numpy,
    entry_into_library,
    package_of,
    thread,
)

Dtype = np.dtype[Any]
Rule = Callable[..., Any]
# A number's type, and whether it is weak and exact; see `Value`.
Sort = tuple[Dtype, bool, bool]

BOOL: Dtype = np.dtype(np.bool)
INT64: Dtype = np.dtype(np.int64)
UINT64: Dtype = np.dtype(np.uint64)
FLOAT32: Dtype = np.dtype(np.float32)
FLOAT64: Dtype = np.dtype(np.float64)
NUMBERS = (int, float, complex, np.number, np.bool)

# The code of a ufunc, for operands that have the types of its loop.
REAL_RULES: dict[np.ufunc, Rule] = {}
COMPLEX_RULES: dict[np.ufunc, Rule] = {}
# The code of NumPy's other functions.
FUNCTIONS: dict[Rule, Rule] = {}

COMPARISONS = {
    np.equal,
    np.not_equal,
    np.less,
    np.less_equal,
    np.greater,
    np.greater_equal,
}
_WEAK_TYPES = {"i": int, "f": float, "c": complex}
_NOT_PLAIN = (
    "a number that is known only at run time cannot become a plain one here, as the "
    "length of a list or an array must be, and the arguments of what is not compiled"
)
# On Python's own numbers, these raise where NumPy's give an infinity or a NaN.
_DIVIDING = {np.divide, np.floor_divide, np.remainder, np.power}
_ASKING_FOR_CALLER = {"__instancecheck__", "isscalar"}
_KEEP_BOOLEANS = {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert}


def _operator(ufunc: np.ufunc, /, *operands: Any) -> Any:
    if others := [it for it in operands if not isinstance(it, SCALARS)]:
        refuse_labels(others)
        is_array = isinstance(others[0], np.ndarray)
        has_own = type(others[0]) is _values.Values
        return ufunc(*operands) if is_array and not has_own else NotImplemented
    if "pandas" in sys.modules:
        _plain.refuse_masking_caller(caller_outside_numpy(1))
    if TRIES and ufunc in _DIVIDING and package_of(sys._getframe(1)) != "lanework":
        _refuse_caught_division(ufunc, *operands)
    result = operate(ufunc, *operands)
    if result.trace.exposures:
        _plain.follow(ufunc, operands, result)
    return result


def _refuse_caught_division(ufunc: np.ufunc, a: Any, b: Any) -> None:
    from ._staging import refuse_if_caught

    trace, if_named = (
        (a if type(a) is Value else b).trace,
        not is_pythons(a) or not is_pythons(b),
    )
    number = known(b) if type(b) is Value else b
    if number is None or (number.real < 0 if ufunc is np.power else number == 0):
        refuse_if_caught(trace, ZeroDivisionError, if_named)
    if ufunc is np.power and not (_integers.is_integer(a) and _integers.is_integer(b)):
        refuse_if_caught(trace, OverflowError, if_named=True)


def _method(function: Rule) -> Rule:
    return lambda self, *arguments, **options: function(self, *arguments, **options)


class Symbolic:
    """What a symbolic number and an array of them share."""

    __slots__ = ()
    # Masked arrays and pandas leave their operators to ours, which refuse them.
    __array_priority__ = 100
    __pandas_priority__ = 5000

    all, any = _method(np.all), _method(np.any)
    max, min = _method(np.max), _method(np.min)
    sum, prod = _method(np.sum), _method(np.prod)
    cumsum, cumprod = _method(np.cumsum), _method(np.cumprod)
    mean, var, std = _method(np.mean), _method(np.var), _method(np.std)
    dot = _method(np.dot)
    argmin, argmax = _method(np.argmin), _method(np.argmax)
    argsort, searchsorted = _method(np.argsort), _method(np.searchsorted)
    clip, round = _method(np.clip), _method(np.round)

    @property
    def real(self) -> Any:
        return np.real(self)

    @real.setter
    def real(self, given: Any) -> None:
        self.real[...] = given

    @property
    def imag(self) -> Any:
        return np.imag(self)

    @imag.setter
    def imag(self: Any, given: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self.imag[...] = given

    def conjugate(self: Any) -> Any:
        return np.conjugate(self) if self.dtype.kind in "cO" else self

    conj = conjugate

    def astype(self: Any, dtype: Any, *_: Any, copy: bool = True, **__: Any) -> Any:
        """As NumPy's, except that a float outside the range of an integer saturates."""
        if not copy and self.dtype == dtype:
            return self
        return _dispatch.function(np.array, (self, dtype), {})

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any
    ) -> Any:
        is_simple = method == "__call__" and not options and ufunc.signature is None
        if is_simple and all(isinstance(operand, SCALARS) for operand in operands):
            return apply(ufunc, *operands)
        return _dispatch.ufunc(ufunc, method, operands, options)

    def __array_function__(
        self, function: Rule, types: Collection[type], arguments: Any, keywords: Any
    ) -> Any:
        return _dispatch.function(function, arguments, keywords)


# Those of `Scalar`, by the names of their ufuncs.
OPERATORS = {
    ufunc.__name__: _native.Operation(
        partial(_operator, ufunc), ufunc.__name__, TRIES if ufunc in _DIVIDING else None
    )
    for ufunc in [
        *(np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder),
        *(np.power, np.negative, np.positive, np.absolute, np.conjugate),
        *(np.left_shift, np.right_shift, *_KEEP_BOOLEANS, *COMPARISONS),
    ]
}


class Value(_native.Scalar, Symbolic):
    """A number that is known only when the device runs. It acts as a NumPy scalar.

    A weak one stands for one of Python's own numbers, and takes the type of what it
    meets. An exact one has Python's operators: it is weak, or such as an `IntEnum`.
    A complex one has two handles. An exact integer may have `limits`, and be `wide`;
    see `_integers.py`. One that is `unsure` may be `None`; see `_columns.py`. For
    `stands_for`, see `_identity.py`.
    """

    __slots__ = ()
    shape = ()
    ndim = 0
    size = 1

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For the user's `isinstance`, in code that is not staged."""
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_name in _ASKING_FOR_CALLER:
            frame = frame.f_back
        if package_of(frame) in LIBRARIES:
            return Value
        only, *others = self.stands_for or [class_of(self)]
        return class_of(self) if others else only

    def __repr__(self) -> str:
        self.trace.expect_no_trial()
        return f"<{self.dtype} known at run time>"

    def __str__(self) -> str:
        return Text(repr(self))

    def __hash__(self) -> int:
        raise TypeError(
            "a number that is known only at run time is unhashable, so it cannot be put "
            "into a set or a cache, nor become a key; index a list or an array"
        )

    def __format__(self, specification: str) -> str:
        self.trace.expect_no_trial()
        self.trace.formatted.append((self, specification))
        return Text(f"{FIELD_START}{len(self.trace.formatted) - 1}{FIELD_END}")

    def __deepcopy__(self, memo: object = None) -> Value:
        return self

    __copy__ = copy = __deepcopy__

    def item(self) -> Value:
        return (
            _integers.as_pythons(self)
            if self.dtype.kind in "iu"
            else weakened(cast(self, np.result_type(self.dtype.type().item())))
        )

    conj = _native.Scalar.conjugate

    def __divmod__(self, other: Any) -> Any:
        if TRIES and isinstance(other, SCALARS):
            _refuse_caught_division(np.remainder, self, other)
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        if TRIES and isinstance(other, SCALARS):
            _refuse_caught_division(np.remainder, other, self)
        return other // self, other % self

    def is_integer(self) -> Any:
        return weakened(np.isfinite(self) & (self == np.trunc(self)))

    def bit_count(self) -> Any:
        from ._whole_numbers import bit_count

        return bit_count(self)

    def bit_length(self) -> Any:
        from ._whole_numbers import bit_length

        return bit_length(self)

    def _needs_plain(self, problem: str) -> NoReturn:
        """For what staged code does not ask. It may be that the caller can be staged."""
        from . import _locals, _staging

        trace, caller = self.trace, sys._getframe(2)
        trace.expect_no_trial()
        if (entry := entry_into_library(caller)) is not None:
            raise TypeError(f"`{entry}` cannot be compiled, for it needs plain numbers")
        if package_of(caller) in LIBRARIES or trace is not thread.trace:
            raise TypeError(problem)
        _staging.stage_callers(trace)
        if _staging.is_standard(caller):
            entry = f"{package_of(caller)}.{caller.f_code.co_name}"
            problem = f"`{entry}` cannot be compiled, for it needs plain numbers"
        elif not _staging.is_staged(caller):
            _locals.make_all_symbolic(trace, caller)
            problem = (
                f"`{caller.f_code.co_name}` runs as it is written, since its source text is missing, has "
                f"changed or nests too deep, and {problem}; `lanework.cond`, `lanework.while_loop`, "
                "`lanework.lookup`, `numpy.where`, `numpy.maximum` and `astype` need no source"
            )
        raise TypeError(problem)

    def __bool__(self) -> bool:
        if (number := known(self)) is not None:
            return bool(number)
        try:
            self._needs_plain(
                "this cannot branch on a number that is known only at run time, as an "
                "`if` statement or `numpy.where` can; nor can such a number decide how "
                "many items a list, a generator or an array has"
            )
        except TypeError as error:
            if package_of(sys._getframe(1)) not in LIBRARIES:
                self.trace.failures.append(error)
            raise

    def __index__(self) -> int:
        if length := self.trace.fixable.get(self.handles[0]):
            length.fix()
        if self.dtype.kind not in "iu" or (number := known(self)) is None:
            self._needs_plain(_NOT_PLAIN)
        return int(number)

    def _refuse_conversion(self) -> NoReturn:
        self._needs_plain(_NOT_PLAIN)

    __float__ = __int__ = __complex__ = _refuse_conversion

    def __trunc__(self) -> Value:
        return _integers.truncated(self)

    def _whole(self, rounded: Rule) -> Value:
        return _integers.truncated(rounded(self) if self.dtype.kind == "f" else self)

    def __floor__(self) -> Value:
        return self._whole(np.floor)

    def __ceil__(self) -> Value:
        return self._whole(np.ceil)

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return self._whole(np.rint)
        if (
            self.exact
            and self.dtype == FLOAT64
            and type(digits) is int
            and abs(digits) <= 22
        ):
            from ._math_module import rounded_exactly

            return weakened(rounded_exactly(self, digits))
        rounded: Any = np.round(self, digits)
        return weakened(rounded) if self.exact else rounded

    def _part(self, index: int) -> Value:
        dtype = np.dtype(self.dtype.char.lower())
        return Value(self.trace, dtype, [self.handles[index]], self.weak)

    def _real(self) -> Value:
        return self._part(0) if self.dtype.kind == "c" else self

    def _imag(self) -> Value:
        if self.dtype.kind == "c":
            return self._part(1)
        zero = constant(self.trace, 0, self.dtype)
        return Value(self.trace, self.dtype, zero.handles, self.weak)

    real, imag = property(_native.Operation(_real)), property(_native.Operation(_imag))

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Value:
        wanted = np.dtype(dtype)
        return self if wanted.kind == "O" else _conversion(wanted)(self)

    def view(self, dtype: Any) -> Value:
        wanted = np.dtype(dtype)
        if wanted.itemsize != self.dtype.itemsize or {wanted.kind, self.dtype.kind} - {
            *"iuf"
        }:
            raise TypeError(f"a symbolic {self.dtype} cannot be viewed as {wanted}")
        return Value(
            self.trace, wanted, [self.trace.recorder.bitcast(self.handles[0], wanted)]
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return _plain.expose_number(self)

    def __getattr__(self, name: str) -> Rule:
        # In an array of objects, a ufunc calls the method that has its name.
        ufunc = vars(np).get(name)
        if not isinstance(ufunc, np.ufunc):
            raise AttributeError(f"a symbolic number has no attribute {name!r}")

        def method(*others: Any) -> Any:
            result = ufunc(self, *others)
            _plain.follow(ufunc, (self, *others), result)
            return result

        return method


SCALARS = (Value, *NUMBERS)


def is_pythons(number: Any) -> bool:
    """Whether it is one of Python's own numbers, or stands for one."""
    if isinstance(number, Value):
        return number.exact
    return not isinstance(number, np.generic)


def class_of(value: Value) -> type:
    """That of the plain number which it stands for."""
    return type(value.dtype.type().item()) if value.exact else value.dtype.type


def is_weak(number: Any) -> bool:
    """Whether it takes the type of what it meets. An `IntEnum` does not."""
    if isinstance(number, Value):
        return number.weak and number.dtype.kind != "b"
    return type(number) in (int, float, complex)


def operate(ufunc: np.ufunc, *operands: Any) -> Any:
    """An operator. On Python's numbers it gives what Python gives."""
    if not all(map(is_pythons, operands)):
        return apply(ufunc, *operands)
    if (result := _integers.low_bits(ufunc, operands)) is not None:
        return weakened(result)
    if ufunc not in _KEEP_BOOLEANS and all(map(_integers.is_integer, operands)):
        result = _integers.operate(ufunc, *operands)
    elif ufunc in COMPARISONS and any(dtype_of(it).kind == "i" for it in operands):
        result = _integers.compared_with_float(ufunc, *operands)
    else:
        result = apply(ufunc, *operands)
        if result.dtype == INT64:
            result.limits = _integers.limits_of_result(ufunc, operands)
    return weakened(result)


def weakened(value: Value) -> Value:
    weak = Value(value.trace, value.dtype, value.handles, weak=True)
    weak.wide, weak.limits = value.wide, value.limits
    return weak


def dtype_of(number: Any) -> Dtype:
    if isinstance(number, (Value, np.number, np.bool)):
        return number.dtype
    for cls in (bool, int, float, complex):
        if isinstance(number, cls):
            return np.dtype(cls)
    if type(number).__name__ == "_Spoilt":
        float(number)
    raise TypeError(f"expected a number, not {type(number).__name__}")


def common_dtype(numbers: Sequence[Any]) -> Dtype:
    """The type that NumPy would give to a choice among the numbers."""
    return _common(frozenset([(dtype_of(it), is_weak(it)) for it in numbers]))


@cache
def _common(types: frozenset[tuple[Dtype, bool]]) -> Dtype:
    models = (_WEAK_TYPES[dtype.kind](0) if weak else dtype for dtype, weak in types)
    return supported(np.result_type(*models))


def supported(dtype: Dtype) -> Dtype:
    # NumPy computes the sine of an int8 in float16, which devices lack.
    return FLOAT32 if dtype == np.float16 else dtype


def trace_of(operands: Sequence[Any]) -> Trace | None:
    for operand in operands:
        if type(operand) is Value:
            return operand.trace
    return None


@cache
def _loop(ufunc: np.ufunc, types: tuple[tuple[Dtype, bool], ...]) -> list[Dtype]:
    """The types of NumPy's operands and results, given each operand's and its weakness."""
    dtypes = [dtype for dtype, _ in types]
    # A Python integer is compared by its value, even with a type that cannot hold it.
    by_value = ufunc in COMPARISONS and all(dtype.kind in "biu" for dtype in dtypes)
    all_strong = by_value or all(weak for _, weak in types)
    given = [
        dtype if all_strong or not weak else _WEAK_TYPES[dtype.kind]
        for dtype, weak in types
    ]
    return list(map(supported, ufunc.resolve_dtypes((*given, *[None] * ufunc.nout))))


def loop_of(ufunc: np.ufunc, operands: Sequence[Any]) -> list[Dtype]:
    return _loop(ufunc, tuple([(dtype_of(it), is_weak(it)) for it in operands]))


def apply(ufunc: np.ufunc, *operands: Any) -> Any:
    """A ufunc of numbers, any of which may be symbolic."""
    return operation_of(ufunc)(*operands)


@cache
def operation_of(ufunc: np.ufunc) -> _native.Operation:
    return _native.Operation(partial(_by_rule, ufunc))


def _by_rule(ufunc: np.ufunc, /, *operands: Any) -> Any:
    trace = trace_of(operands)
    if trace is None:
        return ufunc(*operands)
    if ufunc in COMPARISONS:
        operands = tuple(
            [
                np.uint64(it) if type(it) is int and it >> 63 == 1 else it
                for it in operands
            ]
        )
    loop = loop_of(ufunc, operands)
    rules = COMPLEX_RULES if loop[0].kind == "c" else REAL_RULES
    if ufunc not in rules:
        # SciPy may have been imported since.
        _math.register()
    if (rule := rules.get(ufunc)) is None:
        raise TypeError(f"`{ufunc.__name__}` of {loop[0]} cannot be compiled")
    return rule(*[convert(trace, it, dtype) for it, dtype in zip(operands, loop)])


def convert(trace: Trace, number: Any, dtype: Dtype) -> Value:
    """Any number as a symbolic one of a type that is at least as wide, or weak."""
    if not isinstance(number, Value):
        return constant(trace, number, dtype)
    if number.dtype is dtype and not number.exact:
        return number
    if number.weak and dtype.kind in "iu" and dtype != INT64:
        limits, (low, high) = np.iinfo(dtype), _integers.limits_of(number)
        fits: Any = low >= limits.min or number >= limits.min
        fits = fits & (high <= limits.max or number <= limits.max)
        if fits is not True:
            number = guard(number, fits, f"a Python integer does not fit {dtype}")
    return cast(number, dtype)


def constant(trace: Trace, number: Any, dtype: Dtype) -> Value:
    plain = number.item() if isinstance(number, np.generic) else number
    parts = [plain.real, plain.imag] if dtype.kind == "c" else [plain]
    if dtype.kind == "b":
        parts = [bool(plain)]
    return Value(trace, dtype, [trace.recorder.constant(part, dtype) for part in parts])


def cast(value: Value, dtype: Dtype) -> Value:
    if value.wide is not None and dtype.kind in "fc":
        value = value.wide.rounded
    trace, handles = value.trace, value.handles
    if value.dtype == dtype:
        return Value(trace, dtype, handles) if value.exact else value
    if value.dtype.kind == "c" and dtype.kind == "b":
        truth: Value = value != 0
        return truth
    if value.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"a complex number cannot become {dtype}; take its `.real`")
    parts = [trace.recorder.cast(handle, dtype) for handle in handles]
    if dtype.kind == "c" and len(parts) == 1:
        parts.append(trace.recorder.constant(0, dtype))
    return Value(trace, dtype, parts)


@cache
def _conversion(dtype: Dtype) -> _native.Operation:
    return _native.Operation(partial(cast, dtype=np.dtype(dtype.type)))


def known(value: Value) -> Any:
    """The number, if it is a constant."""
    if len(handles := value.handles) == 1:
        return value.trace.recorder.known(handles[0])
    first, *rest = parts = list(map(value.trace.recorder.known, handles))
    if None in parts:
        return None
    return complex(first or 0, rest[0] or 0)


def primitive(name: str, *operands: Value, dtype: Dtype | None = None) -> Value:
    """One instruction. Its type is that of the first operand, unless it is given."""
    first = operands[0]
    handles = [operand.handles[0] for operand in operands]
    handle = first.trace.recorder.apply(name, handles)
    return Value(first.trace, first.dtype if dtype is None else dtype, [handle])


@_native.Operation
def where(condition: Any, then: Any, otherwise: Any) -> Any:
    """`numpy.where` of three numbers."""
    trace = trace_of([condition, then, otherwise])
    if trace is None:
        return then if condition else otherwise
    (test,) = convert(trace, condition, BOOL).handles
    dtype = common_dtype([then, otherwise])
    pairs = zip(*(convert(trace, arm, dtype).handles for arm in (then, otherwise)))
    handles = [trace.recorder.apply("select", [test, *pair]) for pair in pairs]
    return Value(trace, dtype, handles)


def guard(value: Value, condition: Value, message: str) -> Value:
    """The same real number. To use it is a fault, unless the condition holds."""
    if known(condition):
        return Value(value.trace, value.dtype, value.handles, value.weak)
    with value.trace.at_users_line():
        handle = value.trace.recorder.guard(
            value.handles[0], condition.handles[0], message
        )
    return Value(value.trace, value.dtype, [handle], value.weak)


def declare(trace: Trace, sort: Sort, handles: Iterator[int]) -> Value:
    """A value of as many of the next handles as its type needs."""
    dtype, weak, exact = sort
    parts = [next(handles), next(handles)] if dtype.kind == "c" else [next(handles)]
    value = Value(trace, dtype, parts, weak)
    value.exact = exact
    return value


# These build on all of the above, and a `Value` calls back into them.
from . import _dispatch, _integers, _math, _plain, _values  # noqa: E402
