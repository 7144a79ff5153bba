"""Sums, extremes and histograms over the points of a call, whose results are never stored."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._inlining import reduced
from ._trace import thread
from ._tracer import Tracer
from ._value import Dtype
from ._values import has_symbolic


def _totals(reduction: str, dtype: Dtype, shape: Sequence[int], words: bytes) -> Any:
    """The run time's numbers of 64 bits, as NumPy's reduction would give them."""
    is_float = dtype.kind in "fc" or reduction == "mean"
    wide = np.frombuffer(
        words,
        "c16"
        if dtype.kind == "c"
        else "f8"
        if is_float
        else "u8"
        if dtype.kind == "u"
        else "i8",
    )
    keeps_type = dtype.kind in "fc" or reduction in ("min", "max")
    return wide.astype(dtype if keeps_type else wide.dtype).reshape(shape)[()]


class Reductions(_native.Mapper):
    """Each takes the arguments of `map`, waits, and gives the same bits on every run.

    The result has the shape of one point's, and is on the host.
    """

    __slots__ = ()
    _tracer: Tracer

    def _with_keywords(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Reductions, tuple[Any, ...]]:
        raise NotImplementedError

    def _uploaded(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        raise NotImplementedError

    def _raw(
        self,
        reduction: str,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        edges: Any = (),
    ) -> Any:
        function, arguments = (
            self._with_keywords(arguments, keywords) if keywords else (self, arguments)
        )
        found = function._reduce(reduction, edges, arguments) or function._reduce(
            reduction, edges, self._uploaded(arguments)
        )
        assert found is not None
        if reduction not in ("sum", "mean") and any(
            dtype.kind == "c" for (dtype, _), _ in found[0]
        ):
            raise TypeError(f"complex numbers have no {reduction}")
        return found

    def _reduced(
        self, reduction: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        if thread.trace is not None and has_symbolic([*arguments, *keywords.values()]):
            function, arguments = (
                self._with_keywords(arguments, keywords)
                if keywords
                else (self, arguments)
            )
            return reduced(function._tracer, reduction, arguments)
        results, is_tuple = self._raw(reduction, arguments, keywords)
        totals = tuple(
            _totals(reduction, dtype, shape, words) for (dtype, shape), words in results
        )
        return totals if is_tuple else totals[0]

    def sum(self, /, *arguments: Any, **keywords: Any) -> Any:
        """The sum over the points. It is added in 64 bits."""
        return self._reduced("sum", arguments, keywords)

    def mean(self, /, *arguments: Any, **keywords: Any) -> Any:
        """The mean over the points."""
        return self._reduced("mean", arguments, keywords)

    def min(self, /, *arguments: Any, **keywords: Any) -> Any:
        """The least over the points; NaN if one is."""
        return self._reduced("min", arguments, keywords)

    def max(self, /, *arguments: Any, **keywords: Any) -> Any:
        """The greatest over the points; NaN if one is."""
        return self._reduced("max", arguments, keywords)

    def histogram(
        self,
        /,
        *arguments: Any,
        bins: int | ArrayLike = 10,
        range: tuple[float, float] | None = None,
        **keywords: Any,
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The counts and the edges that `numpy.histogram` gives for the result of `map`.

        With a number of `bins` and no `range`, it first finds the extremes.
        """
        if np.ndim(bins) == 0 and range is None:
            range = tuple(
                pick(self._reduced(name, arguments, keywords))
                for name, pick in (("min", np.min), ("max", np.max))
            )
        given: Any = operator.index(bins) if np.ndim(bins) == 0 else bins  # type: ignore[arg-type]
        edges = np.histogram_bin_edges([], given, range).astype(float)
        results, is_tuple = self._raw("histogram", arguments, keywords, edges.tolist())
        if is_tuple:
            raise TypeError(
                "a histogram is of one result, and the function returns a tuple"
            )
        return np.frombuffer(results[0][1], np.int64).copy(), edges
