"""The ranks of an `mpi4py` communicator, which share an integration."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from . import _native
from ._errors import error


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
