"""Random numbers that depend only on a seed and an index. Rust's `Philox` computes them."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._function import Function, compile
from ._intrinsics import intrinsic
from ._trace import Trace, thread
from ._value import UINT64, Value, convert
from ._values import Values, as_array, elementwise


def _word(number: Any) -> Any:
    """An integer's lowest 64 bits."""
    if (
        type(number) is Value
        or issubclass(type(number), (Values, np.ndarray))
        or np.ndim(number)
    ):
        array = number if hasattr(number, "dtype") else np.asarray(number)
        if array.dtype.kind not in "iu":
            raise TypeError(
                f"a seed, a stream or an index is an integer, not {array.dtype}"
            )
        return array.astype(UINT64)
    return np.uint64(operator.index(number) % 2**64)


def _drawn(trace: Trace, name: str, *words: Any) -> tuple[Any, ...]:
    def draw(*numbers: Any) -> Any:
        return tuple(
            intrinsic(trace, name, *(convert(trace, it, UINT64) for it in numbers))
        )

    draws = elementwise(draw, *words)
    if not draws.ndim:
        return tuple(draws.item())
    return tuple(as_array(list(it)).reshape(draws.shape) for it in zip(*draws.flat))


@cache
def _on_host(name: str) -> Function:
    return compile(lambda *words: _drawn(words[0].trace, name, *words), name=name)


@dataclass(frozen=True, eq=False)
class Philox:
    """The Philox4x32-10 generator, in functions, in kernels and on the host.

    It has no state to advance: sample `i` depends only on the seed, the stream and `i`,
    and is what Rust's gives. It is not for cryptography.
    """

    seed: Any
    stream_number: Any = 0

    def __post_init__(self) -> None:
        vars(self).update({name: _word(it) for name, it in vars(self).items()})

    def stream(self, number: Any) -> Philox:
        """Another of the seed's streams, which are unrelated to each other."""
        return Philox(self.seed, number)

    def _draw(self, name: str, index: Any) -> tuple[Any, ...]:
        words = self.seed, self.stream_number, _word(index)
        if thread.trace is not None:
            return _drawn(thread.trace, name, *words)
        return _on_host(name)(*words)  # type: ignore[no-any-return]

    def bits(self, index: Any) -> tuple[Any, ...]:
        """The four uint32 of sample `index`, from which the other methods make theirs."""
        return self._draw("philox_bits", index)

    def uniform_pair(self, index: Any, dtype: DTypeLike = float) -> tuple[Any, ...]:
        """Two independent numbers between 0 and 1, and never either."""
        return self._draw(f"philox_uniform_pair_{_float(dtype)}", index)

    def normal_pair(self, index: Any, dtype: DTypeLike = float) -> tuple[Any, ...]:
        """Two independent normal numbers of mean 0 and variance 1."""
        return self._draw(f"philox_normal_pair_{_float(dtype)}", index)

    def uniform(self, index: Any, dtype: DTypeLike = float) -> Any:
        """The first of `uniform_pair`."""
        return self.uniform_pair(index, dtype)[0]

    def normal(self, index: Any, dtype: DTypeLike = float) -> Any:
        """The first of `normal_pair`."""
        return self.normal_pair(index, dtype)[0]


def _float(given: DTypeLike) -> str:
    if (dtype := np.dtype(given)) not in (np.float32, np.float64):
        raise TypeError(f"random numbers are float32 or float64, not {dtype}")
    return f"f{8 * dtype.itemsize}"
