"""Records a function with equal terms merged, and prints it as CUDA C++."""

from __future__ import annotations

import math
from functools import partialmethod
from typing import Any

import numpy as np

from .function import Function, Number

BLOCK = 128

KERNEL = """extern "C" __global__ void __launch_bounds__({block})
point(const double* __restrict__ xs, double* __restrict__ ys, long long count) {{
const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
if (i >= count) return;
const double* __restrict__ x = xs + i * {inputs};
double* __restrict__ y = ys + i * {outputs};
{body}
}}
"""


class Variable:
    __slots__ = ("listing", "name")

    def __init__(self, listing: Listing, name: str) -> None:
        self.listing, self.name = listing, name

    def __add__(self, other: Number) -> Number:
        if other == 0:
            return self
        return self.listing.define("{} + {}", *sorted([self, other], key=text))

    def __mul__(self, other: Number) -> Number:
        if other in (0, 1):
            return self if other else 0.0
        return self.listing.define("{} * {}", *sorted([self, other], key=text))

    def __sub__(self, other: Number) -> Number:
        return self if other == 0 else self.listing.define("{} - {}", self, other)

    def __rsub__(self, other: float) -> Number:
        return -self if other == 0 else self.listing.define("{} - {}", other, self)

    def __truediv__(self, other: Number) -> Variable:
        return self.listing.define("{} / {}", self, other)

    def __rtruediv__(self, other: float) -> Variable:
        return self.listing.define("{} / {}", other, self)

    def __pow__(self, exponent: int) -> Number:
        """By products, as a careful author of C would write it."""
        if not isinstance(exponent, int) or exponent < 0:
            return NotImplemented
        if exponent < 2:
            return self if exponent else 1.0
        half = self ** (exponent // 2)
        return half * half * self ** (exponent % 2)

    def __neg__(self) -> Variable:
        return self.listing.define("-{}", self)

    def __lt__(self, other: Number) -> Variable:
        return self.listing.define("{} < {}", self, other)

    def __le__(self, other: Number) -> Variable:
        return self.listing.define("{} <= {}", self, other)

    def __gt__(self, other: Number) -> Variable:
        return self.listing.define("{} > {}", self, other)

    __radd__, __rmul__ = __add__, __mul__


def text(x: Number) -> str:
    return x.name if isinstance(x, Variable) else f"({float(x)!r})"


class Listing:
    """The definitions so far, and the namespace of math functions that adds to them."""

    def __init__(self) -> None:
        self.variables: dict[tuple[str, tuple[str, ...]], Variable] = {}

    def define(self, form: str, *operands: Number) -> Variable:
        fresh = Variable(self, f"v{len(self.variables)}")
        return self.variables.setdefault((form, tuple(map(text, operands))), fresh)

    def call(self, name: str, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            return np.array([self.call(name, it) for it in x], object)
        if isinstance(x, Variable):
            return self.define(name + "({})", x)
        return getattr(math, name)(x)

    def where(self, condition: Variable, a: Number, b: Number) -> Variable:
        return self.define("{} ? {} : {}", condition, a, b)

    exp, log = partialmethod(call, "exp"), partialmethod(call, "log")
    sin, cos = partialmethod(call, "sin"), partialmethod(call, "cos")
    sqrt, tanh = partialmethod(call, "sqrt"), partialmethod(call, "tanh")


class Graph:
    """The results of a function of `x[0]`, `x[1]`..., and the definitions they need."""

    def __init__(self, function: Function, inputs: int) -> None:
        listing = Listing()
        point = np.array([Variable(listing, f"x[{i}]") for i in range(inputs)], object)
        self.results = [text(result) for result in function.evaluate(listing, point)]
        needed = set(self.results)
        for (_, operands), variable in reversed(listing.variables.items()):
            if variable.name in needed:
                needed.update(operands)
        self.definitions = [
            (variable.name, form, operands)
            for (form, operands), variable in listing.variables.items()
            if variable.name in needed
        ]

    def statements(self) -> str:
        """In the traced order. A result is stored in `y` as soon as it is known."""
        stores: dict[str, list[str]] = {}
        for i, result in enumerate(self.results):
            stores.setdefault(result, []).append(f"y[{i}] = {result};")
        lines = []
        for name, form, operands in self.definitions:
            lines.append(f"const auto {name} = {form.format(*operands)};")
            lines += stores.pop(name, [])
        return "\n".join(lines + [line for rest in stores.values() for line in rest])


def kernel(function: Function, inputs: int) -> str:
    """The kernel `point`: one thread a point. An input is loaded where it is used."""
    graph = Graph(function, inputs)
    outputs, body = len(graph.results), graph.statements()
    return KERNEL.format(block=BLOCK, inputs=inputs, outputs=outputs, body=body)
