"""A function that is traced once, and then differentiated in any way."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._trace import Trace
from ._trees import Leaf, Tree, handles_of, scalar_types, tree_of
from ._units import apart
from ._value import FLOAT64, Dtype, Value, constant, is_weak
from ._values import as_values

# By the positions of the two scalars. One that is missing is zero.
Entries = dict[tuple[int, int], int]


def starts(leaves: Sequence[Leaf]) -> list[range]:
    """For each leaf, the position of the first scalar of each of its numbers."""
    sizes = (len(leaf.numbers) * leaf.width * leaf.is_inexact for leaf in leaves)
    ends = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [range(first, last, leaf.width) for (first, last), leaf in zip(ends, leaves)]


def _as_output(leaf: Leaf) -> Leaf:
    """`return 0` is a float that does not change."""
    is_literal = leaf.dtype.kind == "i" and not leaf.shape and is_weak(leaf.numbers[0])
    return leaf._replace(dtype=FLOAT64) if is_literal else leaf


class Traced:
    """`function` takes what `inputs` was made of, and may use any symbolic number."""

    def __init__(
        self,
        trace: Trace,
        function: Callable[[Any], Any],
        inputs: Tree,
        has_aux: bool = False,
    ) -> None:
        self.trace, self.inputs = trace, inputs
        self.arguments = handles_of(trace, inputs.inexact)
        handles = _native.Closure.begin(
            trace.recorder, "derivative", scalar_types(inputs.inexact)
        )
        with apart(trace, "the function"):
            trace.open_derivatives += 1
            try:
                result = function(inputs.renewed(trace, inputs.inexact, iter(handles)))
            finally:
                trace.open_derivatives -= 1
            if has_aux and not (isinstance(result, (tuple, list)) and len(result) == 2):
                raise TypeError(
                    f"with `has_aux`, the function must give a pair, not {result!r}"
                )
            outputs, self.aux = map(tree_of, result if has_aux else (result, None))
            self.outputs = outputs._replace(
                leaves=list(map(_as_output, outputs.leaves))
            )
            self.rows = len(scalar_types(self.outputs.inexact))
            whole = [it for it in self.outputs.passed if not it.is_inexact]
            self.passed = (
                self.outputs.inexact + whole,
                [it for it in self.aux.leaves if it.is_symbolic],
            )
            results = handles_of(trace, itertools.chain(*self.passed))
            self.closure = _native.Closure.end(trace.recorder, results)

    def results(self, handles: Sequence[int] | None = None) -> tuple[Any, Any]:
        """What the function gave, and what it gave beside that."""
        if handles is None:
            handles = self.closure.apply(self.trace.recorder, self.arguments)
        each, trees = iter(handles), (self.outputs, self.aux)
        value, aux = (
            tree.renewed(self.trace, leaves, each)
            for tree, leaves in zip(trees, self.passed)
        )
        return value, aux

    def differentiate(
        self, kind: str, vector: Sequence[Leaf] = (), rows: int | None = None
    ) -> tuple[list[int], Entries]:
        operands = self.arguments + handles_of(self.trace, vector)
        with self.trace.at_users_line():
            values, entries = self.closure.differentiate(
                self.trace.recorder, operands, self.rows if rows is None else rows, kind
            )
        return values, {(row, column): handle for row, column, handle in entries}

    def number(
        self, dtype: Dtype, parts: Sequence[int | None], conjugate: bool = False
    ) -> Any:
        """Of as many of these scalars as its type has."""
        parts = parts[: 2 if dtype.kind == "c" else 1]
        if all(part is None for part in parts):
            return dtype.type(0)
        zero = constant(self.trace, 0, dtype).handles[0] if None in parts else 0
        handles = [zero if part is None else part for part in parts]
        if conjugate and len(parts) == 2 and parts[1] is not None:
            handles[1] = self.trace.recorder.apply("neg", [handles[1]])
        return Value(self.trace, dtype, handles)

    def vector(
        self, tree: Tree, scalar: Callable[[int], int | None], conjugate: bool = False
    ) -> Any:
        """One like the inputs or the outputs, given its scalars by their positions."""

        def item(leaf: Leaf, firsts: range) -> Any:
            if not leaf.is_inexact:
                return np.zeros(leaf.shape, leaf.dtype)[()]
            numbers = [
                self.number(leaf.dtype, [scalar(it), scalar(it + 1)], conjugate)
                for it in firsts
            ]
            return as_values(numbers, leaf.shape, leaf.dtype)

        return tree.fill(map(item, tree.leaves, starts(tree.leaves)))

    def entry(self, entries: Entries, of: Leaf, by: Leaf, row: int, column: int) -> Any:
        """The derivative of a number by a number, in JAX's convention."""
        if of.width == 2:
            dtype = np.result_type(by.dtype, np.complex64)
            return self.number(
                dtype, [entries.get((row + it, column)) for it in (0, 1)]
            )
        return self.number(
            by.dtype, [entries.get((row, column + it)) for it in (0, 1)], conjugate=True
        )

    def matrix(self, entries: Entries) -> Any:
        """Like the outputs, with something like the inputs in the place of each leaf."""

        def block(of: Leaf, rows: range, by: Leaf, columns: range) -> Any:
            numbers = [
                self.entry(entries, of, by, row, column)
                for row in rows
                for column in columns
            ]
            if not numbers:
                return np.zeros(of.shape + by.shape, by.dtype)[()]
            return as_values(numbers, of.shape + by.shape, numbers[0].dtype)

        inputs = list(zip(self.inputs.leaves, starts(self.inputs.leaves)))
        outputs = zip(self.outputs.leaves, starts(self.outputs.leaves))
        return self.outputs.fill(
            self.inputs.fill(block(*of, *by) for by in inputs) for of in outputs
        )
