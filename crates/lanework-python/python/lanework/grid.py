"""A thread's place in the whole launch of a kernel."""

from . import _intrinsics

__all__ = ["fence", "index", "index_xy", "index_xyz", "size", "size_xy", "size_xyz"]

# A grid has under 2**32 blocks along an axis, and a block at most 2**10 threads.
_MOST = 2.0**42

index, index_xy, index_xyz = _intrinsics.along_axes(
    "grid_index", (0, _MOST), "The thread's position in the launch"
)
size, size_xy, size_xyz = _intrinsics.along_axes(
    "grid_size", (1, _MOST), "The threads that the launch asked for"
)


def fence() -> None:
    """Makes this thread's earlier writes visible to the launch before its later ones."""
    _intrinsics.intrinsic(_intrinsics.kernel_trace("grid_fence"), "grid_fence")
