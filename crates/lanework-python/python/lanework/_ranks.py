"""The ranks of an `mpi4py` communicator, which share an integration or an ensemble."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import error

# MPI counts the bytes of a message in 32 bits.
_MESSAGE_BYTES = 1 << 30


class Ranks:
    """They meet before each exchange, so that one which fails leaves none waiting."""

    def __init__(self, communicator: Any) -> None:
        self._mpi, self._communicator = import_module("mpi4py.MPI"), communicator
        if not isinstance(communicator, self._mpi.Intracomm):
            raise TypeError(
                f"expected one of mpi4py's communicators, not {type(communicator).__name__}"
            )
        self.rank, self.size = communicator.Get_rank(), communicator.Get_size()
        self._has_ended = False

    def device(self) -> str | None:
        """The ranks of one machine take its GPUs in turn. It is collective."""
        neighbours = self._communicator.Split_type(self._mpi.COMM_TYPE_SHARED)
        place = neighbours.Get_rank()
        neighbours.Free()
        return f"cuda:{place % count}" if (count := _native.cuda_count()) else None

    def _meet(self) -> None:
        for rank, problem in enumerate(self._communicator.allgather(None)):
            if problem is not None:
                self._has_ended = True
                raise error(f"rank {rank} failed: {problem}", "Cluster")

    def all_reduce(self, own: bytes, is_sum: bool) -> bytes:
        self._meet()
        numbers = np.frombuffer(own, np.int64).copy()
        self._communicator.Allreduce(
            self._mpi.IN_PLACE, numbers, self._mpi.SUM if is_sum else self._mpi.MAX
        )
        return numbers.tobytes()

    def agree(self, subject: str, own: Any) -> None:
        self._meet()
        for rank, theirs in enumerate(self._communicator.allgather(own)):
            if theirs != own:
                raise ValueError(
                    f"all ranks must make the same call, but {subject} have the shapes "
                    f"{own} on rank {self.rank} and {theirs} on rank {rank}"
                )

    def interleaved(self, own: NDArray[Any], rows: int) -> NDArray[Any]:
        """The whole of an array whose rows were dealt to the ranks in turn."""
        whole = np.empty((rows, *own.shape[1:]), own.dtype)
        self._meet()
        for rank in range(self.size):
            dealt = whole[rank :: self.size]
            part = own if rank == self.rank else np.empty(dealt.shape, own.dtype)
            sent = part.reshape(-1).view(np.uint8)
            for start in range(0, len(sent), _MESSAGE_BYTES):
                self._communicator.Bcast(sent[start : start + _MESSAGE_BYTES], rank)
            dealt[...] = part
        return whole

    @contextmanager
    def together(self) -> Iterator[None]:
        """An exception on any rank meanwhile is one on all."""
        try:
            yield
        except BaseException as problem:
            if not self._has_ended:
                self._communicator.allgather(f"{type(problem).__name__}: {problem}")
            raise
        self._meet()
