"""Derivatives, with JAX's names and conventions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._closures import Entries, Traced, starts
from ._function import compile
from ._trace import Trace, enter, thread
from ._tracer import Tracer, numbers_of
from ._trees import Leaf, Tree, conjugate, tree_of
from ._value import Value

Transformed = Callable[..., Any]
Argnums = int | Sequence[int]


class _Noted:
    """What a trace found out. In a list it would count as something that the function keeps."""

    tree: Tree
    places: list[tuple[int, int]]


def anywhere(step: Callable[[Trace], Any]) -> Any:
    """What a step gives in the current trace. With none, it is compiled and run on the CPU."""
    if thread.trace is not None:
        return step(thread.trace)
    noted = _Noted()

    def derivative(anchor: Value) -> tuple[Any, ...]:
        noted.tree = tree_of(step(anchor.trace))
        return anchor, *(it.item for it in noted.tree.leaves if it.is_symbolic)

    _, *arrays = compile(derivative).map(np.zeros(1))
    return noted.tree.replaced(
        [it for it in noted.tree.leaves if it.is_symbolic], [it[0] for it in arrays]
    )


class _Request:
    """A function, with the arguments that it is differentiated by."""

    def __init__(
        self,
        name: str,
        function: Any,
        argnums: Argnums,
        has_aux: bool,
        holomorphic: bool,
        allow_int: bool,
    ) -> None:
        if not callable(function):
            raise TypeError(f"`{name}` takes a function, not {type(function).__name__}")
        self.name, self.function = name, function
        self.has_aux, self.holomorphic, self.allow_int = has_aux, holomorphic, allow_int
        self.is_one = not isinstance(argnums, Sequence)
        self.positions = list(
            map(operator.index, argnums if isinstance(argnums, Sequence) else [argnums])
        )

    def as_function(self, finish: Callable[[Traced], Any]) -> Transformed:
        def derivative(*arguments: Any, **keywords: Any) -> Any:
            return anywhere(
                lambda trace: finish(self.trace(trace, arguments, keywords))
            )

        update_wrapper(derivative, self.function, updated=())
        derivative.__name__ = (
            f"{self.name}({getattr(self.function, '__name__', 'function')})"
        )
        return derivative

    def trace(
        self, trace: Trace, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> Traced:
        count = len(arguments)
        positions = [it % count for it in self.positions if -count <= it < count]
        if len(set(positions)) != len(self.positions):
            raise TypeError(
                f"`argnums` must name distinct ones of the {count} positional arguments, not {self.positions}"
            )

        def call(varied: Any) -> Any:
            given = dict(enumerate(arguments)) | dict(
                zip(positions, [varied] if self.is_one else varied)
            )
            return enter(self.function, *given.values(), **keywords)

        chosen = tuple([arguments[it] for it in positions])
        inputs = tree_of(chosen[0] if self.is_one else chosen)
        inputs.refuse_hidden_floats(f"`{self.name}` cannot be taken by")
        if not inputs.leaves:
            raise TypeError(
                f"`{self.name}` is taken by numbers or NumPy's arrays, not by {chosen!r}"
            )
        self._expect(inputs, "be taken by", "fc" + "biu" * self.allow_int)
        traced = Traced(trace, call, inputs, self.has_aux)
        self._expect(traced.outputs, "be taken of", "fc")
        is_complex = (
            any(it.width == 2 for it in tree.leaves)
            for tree in (inputs, traced.outputs)
        )
        if all(is_complex) and not self.holomorphic:
            raise TypeError(
                f"`{self.name}` of complex numbers by complex numbers needs `holomorphic=True`; or use `jvp` or `vjp`"
            )
        return traced

    def _expect(self, tree: Tree, role: str, kinds: str) -> None:
        for leaf in tree.leaves:
            if self.holomorphic and leaf.width != 2:
                raise TypeError(
                    f"with `holomorphic=True`, `{self.name}` cannot {role} {leaf.dtype}"
                )
            if leaf.dtype.kind not in kinds:
                raise TypeError(
                    f"`{self.name}` cannot {role} {leaf.dtype}, but only by and of floats"
                )

    def gradient(self, traced: Traced) -> tuple[Any, Any, Any]:
        """The value, what came beside it, and the gradient."""
        outputs = traced.outputs
        if outputs.skeleton.kind != "number" or outputs.leaves[0].shape:
            raise TypeError(
                f"`{self.name}` needs a function that gives one number; for several, use `jacobian`"
            )
        if outputs.leaves[0].width == 2 and not self.holomorphic:
            raise TypeError(
                f"`{self.name}` needs a function that gives a real number; use `jacobian`"
            )
        values, entries = traced.differentiate("jacobian", rows=1)
        return *traced.results(values), traced.vector(
            traced.inputs, lambda it: entries.get((0, it)), conjugate=True
        )

    def jacobian(self, kind: str) -> Transformed:
        def finish(traced: Traced) -> Any:
            values, entries = traced.differentiate(kind)
            matrix = traced.matrix(entries)
            return (matrix, traced.results(values)[1]) if self.has_aux else matrix

        return self.as_function(finish)


def grad(
    fun: Transformed,
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
) -> Transformed:
    """The gradient of a function that gives one real number, as a function that traces.

    It has the shape and the nesting of the argument. By a complex number `x + iy` it is
    `df/dx - i df/dy`, as in JAX. Called with plain numbers, it runs once on the CPU.

    Args:
        argnums: The position of the argument, or several for a tuple of gradients.
        has_aux: The function gives a pair, whose second part follows the gradient.
        holomorphic: A promise that allows a complex result.
        allow_int: Integers in the argument get zeros, and are no error.
    """
    request = _Request("grad", fun, argnums, has_aux, holomorphic, allow_int)

    def finish(traced: Traced) -> Any:
        _, aux, gradient = request.gradient(traced)
        return (gradient, aux) if has_aux else gradient

    return request.as_function(finish)


def value_and_grad(
    fun: Transformed,
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
) -> Transformed:
    """As `grad`, for a function that gives what `fun` gives and then the gradient."""
    request = _Request("value_and_grad", fun, argnums, has_aux, holomorphic, allow_int)

    def finish(traced: Traced) -> Any:
        value, aux, gradient = request.gradient(traced)
        return (value, aux) if has_aux else value, gradient

    return request.as_function(finish)


def jacobian(
    fun: Transformed,
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
) -> Transformed:
    """As `grad`, for any result: its axes come before those of the argument.

    It takes forward or reverse mode, whichever is less work.
    """
    return _Request("jacobian", fun, argnums, has_aux, holomorphic, allow_int).jacobian(
        "jacobian"
    )


def jacfwd(
    fun: Transformed,
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Transformed:
    """`jacobian`, by forward mode."""
    return _Request("jacfwd", fun, argnums, has_aux, holomorphic, False).jacobian(
        "forward"
    )


def jacrev(
    fun: Transformed,
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
) -> Transformed:
    """`jacobian`, by reverse mode."""
    return _Request("jacrev", fun, argnums, has_aux, holomorphic, allow_int).jacobian(
        "reverse"
    )


def hessian(
    fun: Transformed,
    argnums: Argnums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Transformed:
    """The Jacobian of the Jacobian. That of one real number is exactly symmetric."""
    inner = _Request("hessian", fun, argnums, has_aux, holomorphic, False).jacobian(
        "jacobian"
    )
    request = _Request("hessian", inner, argnums, has_aux, holomorphic, False)

    def finish(traced: Traced) -> Any:
        is_real = all(leaf.width == 1 for leaf in traced.outputs.leaves)
        is_square = is_real and traced.rows == len(traced.arguments)
        values, entries = traced.differentiate("symmetric" if is_square else "jacobian")
        return (
            (traced.matrix(entries), traced.results(values)[1])
            if has_aux
            else traced.matrix(entries)
        )

    outer = request.as_function(finish)
    outer.__name__ = inner.__name__
    return outer


def _of_all(
    trace: Trace, fun: Transformed, primals: Sequence[Any], has_aux: bool
) -> Traced:
    inputs = tree_of(tuple(primals))
    inputs.refuse_hidden_floats("a derivative cannot be taken by")
    return Traced(trace, lambda arguments: enter(fun, *arguments), inputs, has_aux)


def jvp(
    fun: Transformed,
    primals: Sequence[Any],
    tangents: Sequence[Any],
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """`fun(*primals)`, and its derivative along `tangents`; with `has_aux`, then the rest."""
    if not isinstance(primals, (tuple, list)) or not isinstance(
        tangents, (tuple, list)
    ):
        raise TypeError(
            "`primals` and `tangents` are tuples, with an item for each argument"
        )

    def step(trace: Trace) -> tuple[Any, ...]:
        traced = _of_all(trace, fun, primals, has_aux)
        values, entries = traced.differentiate(
            "jvp", traced.inputs.matched(tangents, "a tangent")
        )
        value, aux = traced.results(values)
        return (
            value,
            traced.vector(traced.outputs, lambda it: entries.get((it, 0))),
            *[aux] * has_aux,
        )

    return tuple(anywhere(step))


def vjp(fun: Transformed, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)`, and a function from a cotangent of that to a tuple of those of `primals`.

    With `has_aux`, the rest of what `fun` gave comes third.
    """
    if thread.trace is None:
        value, aux = anywhere(
            lambda trace: _of_all(trace, fun, primals, has_aux).results()
        )
        kept = tree_of(primals).replaced([], [])

        def pull(cotangent: Any) -> Any:
            return anywhere(
                lambda trace: _pull(_of_all(trace, fun, kept, has_aux), cotangent)
            )

        return value, pull, *[aux] * has_aux
    traced = _of_all(thread.trace, fun, primals, has_aux)
    value, aux = traced.results()
    return value, partial(_pull, traced), *[aux] * has_aux


def _pull(traced: Traced, cotangent: Any) -> Any:
    given = traced.outputs.matched(conjugate(cotangent), "a cotangent")
    _, entries = traced.differentiate("vjp", given)
    return traced.vector(traced.inputs, lambda it: entries.get((0, it)), conjugate=True)


class SparseJacobian:
    """What `sparse_jacobian` gives: a function that traces, with its pattern."""

    def __init__(self, request: _Request) -> None:
        self._request = request
        self.__name__ = (
            f"sparse_jacobian({getattr(request.function, '__name__', 'function')})"
        )

    def _entries(
        self, trace: Trace, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> dict[tuple[int, int], Any]:
        traced = self._request.trace(trace, arguments, keywords)
        entries: Entries = traced.differentiate("jacobian")[1]
        rows, columns = map(_places, (traced.outputs, traced.inputs))
        found = {
            (rows[row][0], columns[column][0]): (rows[row], columns[column])
            for row, column in entries
        }
        return {
            place: traced.entry(entries, of[1], by[1], of[2], by[2])
            for place, (of, by) in sorted(found.items(), key=lambda it: it[0])
        }

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """The entries that are not known to be zero, row by row, as one array."""

        if (trace := thread.trace) is None:
            return self._at_plain(arguments, keywords)[1]
        return np.array(list(self._entries(trace, arguments, keywords).values()))

    def _at_plain(
        self, arguments: Sequence[Any], keywords: dict[str, Any], runs: bool = True
    ) -> tuple[list[tuple[int, int]], Any]:
        """The places of the entries, and their values, with all numbers known only at run time."""
        given = tree_of((tuple(arguments), keywords))
        noted = _Noted()

        def look(*items: Any) -> tuple[Any, ...]:
            assert thread.trace is not None
            entries = self._entries(thread.trace, *given.fill(items))
            noted.places = list(entries)
            return (
                (0.0, np.array(list(entries.values()))) if entries and runs else (0.0,)
            )

        arrays = [np.asarray(it.item) for it in given.leaves]
        compiled = compile(look, shapes=[it.shape for it in arrays], device="cpu")
        _, *values = compiled.map(*(it[None][: int(runs)] for it in arrays))
        return noted.places, values[0][0] if values else np.zeros(0)

    def pattern(
        self, *point: Any, **keywords: Any
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The row and the column of each entry, once it is compiled for points like this one.

        Only the shapes and the types of the arguments count, so let the function capture any
        constant. Rows and columns count the numbers of the result and of the argument, in
        row-major order.
        """
        places, _ = self._at_plain(point, keywords, runs=False)
        rows, columns = np.array(places, np.intp).reshape(-1, 2).T
        return rows, columns


def _places(tree: Tree) -> list[tuple[int, Leaf, int]]:
    """For each scalar: the position of its number, that one's leaf, and its first scalar."""
    numbers = [
        (leaf, first)
        for leaf, firsts in zip(tree.leaves, starts(tree.leaves))
        for first in firsts
    ]
    return [
        (index, *it) for index, it in enumerate(numbers) for _ in range(it[0].width)
    ]


def sparse_jacobian(
    fun: Transformed, argnums: Argnums = 0, holomorphic: bool = False
) -> SparseJacobian:
    """As `jacobian`, for only the entries that are not known to be zero. Its `pattern` says which."""
    return SparseJacobian(
        _Request("sparse_jacobian", fun, argnums, False, holomorphic, False)
    )


def with_parameters(
    tracer: Tracer, parameters: Sequence[Any], gradient: bool
) -> Tracer:
    """The integrand of the other arguments: the results, and then perhaps their Jacobian."""
    if not len(parameters):
        if gradient:
            raise ValueError("a gradient needs `parameters` to be taken by")
        return tracer
    fixed = tuple([np.asarray(it, float)[()] if gradient else it for it in parameters])

    def integrand(*point: Any) -> Any:
        def results(*given: Any) -> Any:
            numbers = numbers_of(enter(tracer.function, *point, *given))[0]
            return [1.0 * it for it in numbers], numbers

        if not gradient:
            return enter(tracer.function, *point, *fixed)
        trace = thread.trace
        assert trace is not None
        request = _Request("integrate", results, range(len(fixed)), True, False, False)
        traced = request.trace(trace, fixed, {})
        traced.closure.refuse_moving_edges(trace.recorder, traced.arguments)
        handles, entries = traced.differentiate("jacobian")
        slopes, values = traced.matrix(entries), traced.results(handles)[1]
        return [
            *values,
            *(it for leaf in tree_of(slopes).leaves for it in leaf.numbers),
        ]

    return Tracer(integrand, tracer.shapes and tracer.shapes[: -len(fixed)])
