"""Tables that are compiled into a function."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._labels import refuse_labels
from ._libraries import plain_copy
from ._value import INT64, Value, guard, where
from ._values import as_array, as_values, has_symbolic, refuse_others_labels


def lookup(table: ArrayLike, index: Any, /) -> Any:
    """`table[index]`, for an index that may be known only at run time.

    The table is compiled into the function. To use an entry that is out of bounds is
    a `Fault`.
    """
    refuse_labels(table)
    refuse_others_labels(index)
    entries = plain_copy(table)
    if not has_symbolic(index):
        return entries[index]
    if isinstance(index, tuple):
        raise TypeError("a table has one symbolic index; flatten it, and compute that")
    indices = as_array(index)
    if indices.held.kind not in "iu":
        raise TypeError(f"an index is an integer, not {indices.held}")
    if entries.ndim == 0 or entries.size == 0:
        raise ValueError(f"a table of the shape {entries.shape} has no entries")
    found = [entry for it in indices.items.flat for entry in _row(entries, it)]
    return as_values(found, indices.shape + entries.shape[1:], entries.dtype)


def _row(entries: NDArray[Any], index: Any) -> list[Any]:
    if not isinstance(index, Value):
        return list(np.ravel(entries[index]))
    length, trace, dtype = len(entries), index.trace, entries.dtype
    if index.dtype.kind == "i":
        problem = f"an index is below -{length}, and `table` has {length} entries"
        index = guard(index, index >= -length, problem)
        index = where(index < 0, index.astype(INT64) + length, index)
    row = []
    with trace.at_users_line():
        for column in entries.reshape(length, -1).T:
            parts = [column.real, column.imag] if dtype.kind == "c" else [column]
            read = partial(trace.recorder.lookup, dtype=dtype, index=index.handles[0])
            row.append(Value(trace, dtype, [read(part.tobytes()) for part in parts]))
    return row
