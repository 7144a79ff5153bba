"""A thread's block: threads that share memory, and can wait for each other."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _declaring, _intrinsics

__all__ = [
    "barrier",
    "count",
    "count_xy",
    "count_xyz",
    "dynamic_shared",
    "index",
    "index_xy",
    "index_xyz",
    "shared",
    "size",
    "size_xy",
    "size_xyz",
    "thread",
    "thread_xy",
    "thread_xyz",
]

thread, thread_xy, thread_xyz = _intrinsics.along_axes(
    "block_thread", (0, 1023), "The thread's position in its block"
)
index, index_xy, index_xyz = _intrinsics.along_axes(
    "block_index", (0, 2.0**32), "The block's position in the launch"
)
size, size_xy, size_xyz = _intrinsics.along_axes(
    "block_size", (1, 1024), "The threads in a block"
)
count, count_xy, count_xyz = _intrinsics.along_axes(
    "block_count", (1, 2.0**32), "The blocks in the launch"
)


def barrier() -> None:
    """Waits for the running threads of the block, and shows each the others' writes."""
    _intrinsics.intrinsic(_intrinsics.kernel_trace("block_barrier"), "block_barrier")


def shared(shape: Any, dtype: DTypeLike = float) -> Any:
    """An array that the threads of a block share. It holds anything until written."""
    trace = _intrinsics.kernel_trace("block_shared")
    lengths = list(
        map(operator.index, shape if isinstance(shape, (tuple, list)) else [shape])
    )
    if min(lengths, default=0) < 1:
        raise ValueError(f"shared memory cannot have the shape {shape}")
    return _declaring.allocated(
        trace, "shared", _without_metadata(dtype), lengths, True
    )


def dynamic_shared(dtype: DTypeLike = float) -> Any:
    """As `shared`, with as many elements as fit the launch's `shared_bytes`."""
    trace = _intrinsics.kernel_trace("block_dynamic_shared")
    return _declaring.allocated(trace, "shared", _without_metadata(dtype), None, True)


def _without_metadata(given: DTypeLike) -> np.dtype[Any]:
    dtype = np.dtype(given)
    return dtype if dtype.names else np.dtype(dtype.type)
