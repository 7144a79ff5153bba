"""The ways to run one function on the CPU, each checked before it is timed."""

import ctypes
import os
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

import lanework

from .cuda_source import Graph
from .function import SAMPLE_POINTS, Function, Rows, Sample

# For each core, a launch has as many points as these allow.
LAUNCH_BYTES, LAUNCH_OPERATIONS, FEWEST_POINTS = 16e6, 1e8, 2**10

# It follows `baselines/vectors.hpp`.
SOURCE = """struct Output {{
  double* y;
  void operator=(real a) const {{ scatter(y, {outputs}, a); }}
  void operator=(double a) const {{ *this = splat(a); }}
}};
struct Outputs {{
  double* y;
  Output operator[](int i) const {{ return {{y + i}}; }}
}};
__attribute__((noinline, flatten))
static void vector(const double* __restrict__ xs, double* __restrict__ ys) {{
real x[{inputs}];
for (int i = 0; i < {inputs}; i++) x[i] = gather(xs + i, {inputs});
const Outputs y{{ys}};
{body}
}}
extern "C" void points(const double* xs, double* ys, long count) {{
#pragma omp parallel for schedule(dynamic, 32)
  for (long i = 0; i < count; i += LANES) vector(xs + i * {inputs}, ys + i * {outputs});
}}
"""

# The method of symjit's `Composer` for each form that is not a call of that name.
SYMJIT_METHODS = {
    "{} + {}": "fadd",
    "{} - {}": "fsub",
    "{} * {}": "fmul",
    "{} / {}": "fdiv",
    "-{}": "neg",
    "{} < {}": "lt",
    "{} <= {}": "leq",
    "{} > {}": "gt",
    "{} ? {} : {}": "join",
}

# It reads a constant as a ratio of integers below this, and gives NaN for any other.
# The few such constants are given to it as exact products.
SYMJIT_LIMIT = 2**127

Launch = Callable[[], object]


class CpuSides:
    def __init__(self, name: str, function: Function) -> None:
        self.name, self.function, self.sample = name, function, Sample(function)
        self.inputs = self.sample.points.shape[1]
        self.outputs = self.sample.values.shape[1]
        self.graph = Graph(function, self.inputs)
        self.launches: dict[str, Launch] = {}

    def source(self) -> str:
        body = self.graph.statements()
        return SOURCE.format(inputs=self.inputs, outputs=self.outputs, body=body)

    def load(self, side: str, arguments: list[str]) -> int:
        """Gives the points of a launch."""
        x, y = self._arrays
        self.launches[side] = getattr(self, side)(x, y, *arguments)
        y.fill(np.nan)
        self.launches[side]()
        self.sample.check(y[:SAMPLE_POINTS])
        self.sample.check(y[-SAMPLE_POINTS:])
        return len(x)

    def seconds(self, side: str, launches: int) -> float:
        start = time.perf_counter()
        for _ in range(launches):
            self.launches[side]()
        return time.perf_counter() - start

    def ours(self, x: Rows, y: Rows) -> Launch:
        evaluate = self.function.evaluate
        compiled = lanework.compile(
            lambda point: evaluate(np, point), shapes=[self.inputs], name=self.name
        )
        return lambda: compiled.map(x, out=y)

    def in_c(self, x: Rows, y: Rows, library: str) -> Launch:
        points = ctypes.CDLL(library).points
        points.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long]
        return lambda: points(x.ctypes.data, y.ctypes.data, len(x))

    def in_symjit(self, x: Rows, y: Rows) -> Launch:
        import symjit

        composer = symjit.Composer(self.inputs, self.outputs)
        slots: dict[str, Any] = {f"x[{i}]": composer.arg(i) for i in range(self.inputs)}

        def constant(number: float) -> Any:
            if max(map(abs, number.as_integer_ratio())) < SYMJIT_LIMIT:
                return composer.constant(number)
            scale = 2.0 ** (64 if abs(number) > 1 else -64)
            return composer.fmul(constant(number / scale), composer.constant(scale))

        def slot(name: str) -> Any:
            if name not in slots:
                slots[name] = constant(float(name.strip("()")))
            return slots[name]

        for name, form, operands in self.graph.definitions:
            method = SYMJIT_METHODS.get(form, form.removesuffix("({})"))
            slots[name] = getattr(composer, method)(*map(slot, operands))
        for i, result in enumerate(self.graph.results):
            composer.assign(composer.out(i), slot(result))
        is_wide = os.environ.get("LANEWORK_CPU") != "avx2"
        compiled = symjit.compile_composer(composer, enable_simd512=is_wide)
        return lambda: compiled.compiler.evaluate_matrix(x, y)

    @cached_property
    def _arrays(self) -> tuple[Rows, Rows]:
        by_bytes = LAUNCH_BYTES / (8 * (self.inputs + self.outputs))
        allowed = min(by_bytes, LAUNCH_OPERATIONS / len(self.graph.definitions))
        cores = int(os.environ.get("RAYON_NUM_THREADS") or len(os.sched_getaffinity(0)))
        count = cores * max(int(allowed / FEWEST_POINTS), 1) * FEWEST_POINTS
        x = np.tile(self.sample.points, (count // SAMPLE_POINTS, 1))
        return x, np.empty((count, self.outputs))
