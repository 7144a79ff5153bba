"""`compile`, and what it gives."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, final

import numpy as np

from . import _libraries, _native, _pickling, _sympy
from ._arrays import asarray, to_device
from ._calls import callee
from ._inlining import inlined
from ._labels import refuse_masks
from ._progress import Bar
from ._ranks import Ranks
from ._reductions import Reductions
from ._results import Integral, Report, integral_from
from ._trace import thread
from ._tracer import ArgumentShape, Tracer, is_table
from ._value import NUMBERS, where
from ._values import has_symbolic

# Each is an object while the function is traced.
MOST_POINT_NUMBERS = 2**20


def compile(
    function: Any,
    /,
    *,
    shapes: Sequence[int | Sequence[int | None] | None] | None = None,
    symbols: Sequence[Any] | None = None,
    device: str | None = None,
    name: str | None = None,
    plan: Literal["thread", "waves", "pieces", "rounds"] | None = None,
    float_mode: Literal["faithful", "algebra", "strict"] = "faithful",
    fuse: bool = True,
) -> Function:
    """Makes a `Function` of a Python function of one point, or of a SymPy expression.

    The function runs with symbolic numbers, once for each device and set of types
    that it is used with, at the first such use.

    Args:
        shapes: The shape of one point in each argument. By default each is a number.
            With `None` for a length, or for the shape, the argument is a table: a
            whole array, which every point may read.
        symbols: The arguments of a SymPy expression, in order.
        device: Such as "cuda:0" or "cpu". Arrays on the host are copied there and
            back. By default `map` runs where its arrays are, and `integrate` on the
            best device.
        name: What reports, faults and profiles call it.
        plan: Overrules the automatic choice of plan.
        float_mode: "faithful" gives what the source gives, up to rounding. "algebra"
            takes floats for real numbers, and "strict" keeps each operation.
        fuse: Whether a product and a sum may be rounded once.
    """
    recipe: tuple[Any, dict[str, Any]] = (
        function,
        {"shapes": shapes, "symbols": symbols, "device": device, "name": name},
    )
    recipe[1].update(plan=plan, float_mode=float_mode, fuse=fuse)
    if _sympy.is_expression(function):
        function, implied = _sympy.as_function(function, symbols)
        name, shapes = name or "expression", implied if shapes is None else shapes
    elif not callable(function):
        kind = type(function).__name__
        raise TypeError(f"expected a function or a SymPy expression, not {kind}")
    elif symbols is not None:
        raise TypeError("only a SymPy expression has `symbols`")
    name = name or str(getattr(function, "__name__", "function"))
    points = None if shapes is None else [point_shape(shape) for shape in shapes]
    options = _native.Options(name, device, plan, float_mode, fuse)
    native: Any = points and [None if is_table(it) else it for it in points]
    compiled = _native.Mapper.__new__(Function, options, native)
    compiled._recipe, compiled._named = recipe, {}
    compiled._tracer, compiled._name = Tracer(function, points), name
    compiled._options, compiled._device = options, device
    return compiled


def point_shape(given: Any) -> ArgumentShape:
    if given is None:
        return None
    if np.iterable(given) and None in given:
        return tuple(it and operator.index(it) for it in given)
    shape = tuple(map(operator.index, given if np.iterable(given) else [given]))
    if min(shape, default=1) < 1 or math.prod(shape) > MOST_POINT_NUMBERS:
        raise ValueError(
            f"a point has from 1 to {MOST_POINT_NUMBERS} numbers, not the shape {shape}"
        )
    return shape


@final
class Function(Reductions):
    """A function of one point, from `compile`. Threads may share it."""

    __slots__ = (
        "__weakref__",
        "_device",
        "_name",
        "_named",
        "_options",
        "_recipe",
        "_tracer",
    )
    _device: str | None
    _name: str
    # The same function, for each set of keywords that no positions can stand for.
    _named: dict[Any, Function]
    _options: _native.Options
    _recipe: tuple[Any, dict[str, Any]]

    def __new__(cls) -> Function:
        raise TypeError("`lanework.compile` makes a `Function`")

    def __repr__(self) -> str:
        return f"<lanework.Function {self._name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduced("compile", *self._recipe)

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """The function that was compiled, for `inspect.signature` and its like."""
        return self._tracer.function

    @property
    def __name__(self) -> str:
        return self._name

    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        """As `map`, but numbers give a number. In a function or a kernel that is being
        compiled, it becomes part of that."""
        if keywords:
            function, arguments = self._with_keywords(arguments, keywords)
            return function(*arguments, out=out)
        if thread.trace is not None and has_symbolic(arguments) and out is None:
            return inlined(self._tracer, arguments)
        results = self.map(*arguments, out=out)
        if out is not None or not all(
            isinstance(it, (*NUMBERS, np.ndarray, list, tuple)) for it in arguments
        ):
            return results
        if isinstance(results, tuple):
            return tuple(np.asarray(it)[()] for it in results)
        return np.asarray(results)[()]

    def _with_keywords(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Function, tuple[Any, ...]]:
        """A function and its arguments that make the same call with no keyword."""
        function, shapes = self._tracer.function, self._tracer.shapes
        bound = (signature := inspect.signature(function)).bind(*arguments, **keywords)
        if not bound.kwargs and not any(
            it is None or type(it) is str for it in keywords.values()
        ):
            return self, bound.args
        # These choose the code, and are no arguments of it.
        fixed = {
            name: it for name, it in keywords.items() if it is None or type(it) is str
        }
        names, count = sorted(keywords.keys() - fixed.keys()), len(arguments)
        key = (count, *names, *sorted(fixed.items()))
        if key not in self._named:
            places = {name: at for at, name in enumerate(signature.parameters)}
            order = [*range(count), *(places.get(it, len(places)) for it in names)]
            shapes = shapes and [shapes[it] if it < len(shapes) else () for it in order]
            options = {
                **self._recipe[1],
                "shapes": shapes,
                "symbols": None,
                "name": self._name,
            }
            self._named[key] = compile(
                partial(_by_name, partial(function, **fixed), names), **options
            )
        return self._named[key], (*arguments, *(keywords[it] for it in names))

    if TYPE_CHECKING:

        def map(self, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
            """Computes every point of the arrays, which broadcast as in NumPy.

            A number is a parameter. The results are arrays of the first array's
            library, or else go into `out`, which has their exact shapes and types.
            """

    def _uploaded(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(
            it if isinstance(it, (*NUMBERS, np.void)) else to_device(it, self._device)
            for it in arguments
        )

    def _map_through_copies(self, arguments: tuple[Any, ...], out: Any) -> Any:
        """For arrays that are on the host, when the function is for another device."""
        results = self.map(*self._uploaded(arguments))
        several = results if isinstance(results, tuple) else (results,)
        if out is None:
            first = next(
                it for it in arguments if not isinstance(it, (*NUMBERS, np.void))
            )
            home = to_device(first, None).device
            moved = tuple(
                _libraries.adopt_beside(_model(first), asarray(it, device=home))
                for it in several
            )
            return moved if isinstance(results, tuple) else moved[0]
        targets = out if isinstance(out, tuple) else (out,)
        for result, target in zip(several, targets, strict=True):
            copy_into(asarray(result, device=asarray(target).device), target)
        return out

    def report(self, *arguments: Any) -> Report:
        """How it is compiled for such arguments of `map`; by default, the latest."""
        return Report(**self._report(arguments))

    def integrate(
        self,
        bounds: Sequence[tuple[float, float]],
        /,
        *,
        method: Literal["vegas", "plain"] = "vegas",
        tolerance: float | None = None,
        absolute_tolerance: float | None = None,
        budget: int | None = None,
        seed: int = 0,
        iteration_points: int | None = None,
        count_non_finite: bool = False,
        cut: Callable[..., Any] | None = None,
        histograms: Sequence[tuple[Callable[..., Any], tuple[float, float], int]] = (),
        checkpoint: str | PathLike[str] | None = None,
        progress: Callable[[Integral], object] | None = None,
        comm: Any = None,
        parameters: Sequence[Any] = (),
        gradient: bool = False,
    ) -> Integral:
        """Integrates each number that it returns over a box, by Monte Carlo.

        Ctrl-C stops it, and so does an exception from `progress`.

        Args:
            bounds: The range of each number of the arguments, in order.
            tolerance: The relative error at which to stop; 1e-3 if no goal is given.
            absolute_tolerance: An error that is accepted too, as near zero.
            budget: The most points to draw; by default 2**30.
            iteration_points: The most points in an iteration; by default 2**24.
            count_non_finite: Takes NaN and infinite values as 0, not as an error.
            cut: A function of the same arguments. Where it is false the integrand is 0.
            histograms: For each, a function of the same arguments, its range, and the
                number of bins.
            checkpoint: A file in which the run is saved, and from which it resumes.
            progress: Called with the result so far after each iteration.
            comm: A communicator of `mpi4py`, whose ranks share the points. All must
                make the same call, and all get the same result.
            parameters: The last arguments, which are not integrated over.
            gradient: Also integrates the derivatives by those, which follow the rest.
        """
        from ._derivatives import with_parameters

        tracer = with_parameters(self._tracer, parameters, gradient)
        ranks, bar = (
            None if comm is None else Ranks(comm),
            Bar(f"integrating {self._name}"),
        )
        is_shown = bar.is_shown and (ranks is None or ranks.rank == 0)

        def record(function: Callable[..., Any], role: str) -> _native.Recording:
            return Tracer(function, tracer.shapes).trace_real(len(box), role)

        def tell(fields: dict[str, Any]) -> None:
            so_far = integral_from(fields)
            if is_shown:
                bar.update(
                    str(so_far),
                    _fraction_done(so_far, tolerance, absolute_tolerance, budget),
                )
            if progress is not None:
                progress(so_far)

        with ExitStack() as stack:
            stack.callback(bar.close)
            own_device = ranks and ranks.device()
            if ranks is not None:
                stack.enter_context(ranks.together())
            box = [_interval(pair) for pair in bounds]
            integrand = tracer.trace_real(len(box))
            settings = {
                "bounds": box,
                "method": method,
                "tolerance": tolerance,
                "absolute_tolerance": absolute_tolerance,
                "budget": None if budget is None else _count("budget", budget),
                "seed": _count("seed", seed),
                "iteration_points": iteration_points
                and _count("iteration_points", iteration_points),
                "count_non_finite": bool(count_non_finite),
                "cut": cut
                and record(lambda *x: where(callee(cut)(*x), 1.0, 0.0), "a cut"),
                "histograms": [
                    (record(of, "an observable"), _interval(span), _count("bins", bins))
                    for of, span, bins in histograms
                ],
                "checkpoint": checkpoint,
                "progress": tell if is_shown or progress is not None else None,
                "ranks": ranks,
                "device": self._device or own_device,
            }
            return integral_from(_native.integrate(integrand, self._options, settings))


def _fraction_done(
    so_far: Integral, relative: float | None, absolute: float | None, budget: int | None
) -> float:
    """The error falls with the root of the points."""
    has_goal = relative is not None or absolute is not None or budget is not None
    goal = max(abs(so_far.value) * (relative or 0 if has_goal else 1e-3), absolute or 0)
    by_error = min(goal / so_far.error, 1) ** 2 if so_far.error > 0 else 0
    return max(by_error, so_far.points / (budget or 2**30))


def _by_name(function: Callable[..., Any], names: list[str], /, *given: Any) -> Any:
    count = len(given) - len(names)
    return callee(function)(*given[:count], **dict(zip(names, given[count:])))


def _model(array: Any) -> Any:
    """A list stands for one of NumPy's arrays."""
    is_plain = _libraries.kind_of(type(array)) == _libraries.Kind.OTHER
    return np.empty(0) if is_plain else array


@cache
def _identity() -> Function:
    return compile(lambda x: x, name="copy", float_mode="strict")


def copy_into(source: Any, target: Any) -> None:
    _identity().map(source, out=target)


def dense_copy(array: _native.Array, device: str) -> _native.Array:
    """For `Array.__dlpack__`."""
    return to_device(_identity().map(array), device)


def _interval(pair: Any) -> tuple[float, float]:
    refuse_masks(pair)
    if np.shape(pair) != (2,):
        raise ValueError(f"a range is a pair, `(low, high)`, not {pair!r}")
    low, high = pair
    _libraries.require_real(low)
    _libraries.require_real(high)
    return float(low), float(high)


def _count(name: str, number: Any) -> int:
    """A whole number, which may be written as `1e9`."""
    if not 0 <= number < 2**64 or number != int(number):
        raise ValueError(f"`{name}` is a whole number below 2**64, not {number!r}")
    return int(number)
