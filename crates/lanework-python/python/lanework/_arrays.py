"""Moving arrays between libraries and devices."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._alignment import require_only_positions
from ._native import Array


def asarray(values: Any, /, *, device: str | None = None) -> Array:
    """An `Array` over the memory of any other array, or a copy of it on `device`."""
    require_only_positions(values)
    return to_device(values, device)


def to_device(values: Any, device: str | None) -> Array:
    """`asarray`, for a caller who sees to the labels."""
    array = _native.wrap(values)
    if device is None:
        return array
    if array.device == "cpu" and device.strip().lower().partition(":")[0] != "cpu":
        # Only the elements should travel, not the gaps between them.
        array = _native.wrap(np.asarray(array, order="C"))
    return _native.transfer(array, device)


def synchronize() -> None:
    """Waits for all that Lanework has queued, and raises this thread's first fault."""
    _native.synchronize()


def to_numpy(array: Array, dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    """`Array.__array__`."""
    if array.device != "cpu":
        if copy is False:
            raise ValueError(f"the array is on {array.device}, so NumPy needs a copy")
        array, copy = _native.transfer(array, "cpu"), None
    if array.dtype.names:
        return np.array(
            np.from_dlpack(array._bytes()).view(array.dtype)[..., 0],
            dtype=dtype,
            copy=copy,
        )
    return np.array(np.from_dlpack(array), dtype=dtype, copy=copy)
