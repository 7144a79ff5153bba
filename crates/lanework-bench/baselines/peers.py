"""The array benchmarks in PyTorch and CuPy, each in the ways that a practised user would try.

A line of input is `prepare WORK` or `WORK COUNT`. The first makes the data, checks that all ways agree, and
answers with the name of the fastest. The second answers with the seconds that COUNT repetitions of it took.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy as cp
import cupyx.scipy.sparse as sparse
import cupyx.scipy.sparse.linalg as sparse_linalg
import torch

Ways = dict[str, Callable[[], Any]]
Clock = Callable[[Callable[[], Any], int], float]


def uniform(*shape: int) -> Any:
    return torch.rand(*shape, device="cuda")


def saxpy() -> Ways:
    a, b = uniform(2**28), uniform(2**28)
    fused = cp.ElementwiseKernel("T a, T b", "T c", "c = 2.5f * a + b", "saxpy")
    return {
        "PyTorch": lambda: torch.add(b, a, alpha=2.5),
        "CuPy": partial(fused, cp.asarray(a), cp.asarray(b)),
    }


def total() -> Ways:
    a = uniform(2**28)
    same = cp.asarray(a)
    return {"PyTorch": lambda: a.sum().item(), "CuPy": lambda: same.sum().item()}


def row_norms(rows: int, columns: int, by_columns: bool) -> Ways:
    matrix = uniform(columns, rows).T if by_columns else uniform(rows, columns)
    # PyTorch's single kernel takes the root, which costs nothing beside the sum.
    fused = cp.ReductionKernel(
        "T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "norms"
    )
    return {
        "PyTorch, GPU time": partial(torch.linalg.vector_norm, matrix, dim=1),
        "CuPy, GPU time": partial(fused, cp.asarray(matrix), axis=1),
    }


def five_operations(a: Any, b: Any) -> Any:
    return (abs(a * b - 0.5) * b + a).sum()


def chain() -> Ways:
    a, b = uniform(2**28), uniform(2**28)
    same = cp.asarray(a), cp.asarray(b)
    return {
        "PyTorch, eager": lambda: five_operations(a, b).item(),
        "CuPy, eager": lambda: five_operations(*same).item(),
    }


def compiled_chain() -> Ways:
    a, b = uniform(2**28), uniform(2**28)
    compiled = torch.compile(five_operations)
    return {"torch.compile": lambda: compiled(a, b).item()}


def scan() -> Ways:
    a = uniform(2**26)
    return {"PyTorch": partial(a.cumsum, 0), "CuPy": cp.asarray(a).cumsum}


def histogram() -> Ways:
    a = uniform(2**26)
    same = cp.asarray(a)
    return {
        "PyTorch": partial(torch.histc, a, bins=256, min=0, max=1),
        "CuPy": lambda: cp.histogram(same, bins=256, range=(0, 1))[0],
    }


def sort() -> Ways:
    a = uniform(2**26)
    return {"PyTorch": lambda: a.sort().values, "CuPy": partial(cp.sort, cp.asarray(a))}


def convolve(fft: Any, field: Any, weights: Any) -> Any:
    return fft.ifftn(fft.fftn(field) * weights)


def fft_round() -> Ways:
    field, weights = (torch.view_as_complex(uniform(512, 512, 512, 2)) for _ in "ab")
    return {
        "PyTorch": partial(convolve, torch.fft, field, weights),
        "CuPy": partial(convolve, cp.fft, cp.asarray(field), cp.asarray(weights)),
    }


def laplacian(side: int) -> Any:
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    same = sparse.identity(side)
    return (sparse.kron(same, line) + sparse.kron(line, same)).tocsr()


def gradients(side: int) -> Ways:
    a, b = laplacian(side), cp.ones(side * side)
    return {"CuPy": lambda: sparse_linalg.cg(a, b, rtol=0, maxiter=100)[0]}


def sparse_product(a: Any) -> Ways:
    return {"cuSPARSE, by CuPy": partial(a.dot, cp.ones(a.shape[1]))}


def ragged_product() -> Ways:
    """As `ragged` in `jobs/sparse.rs`."""
    rows = 2**20
    lengths = 1 + 2**22 // (1 + cp.arange(rows) * 7919 % rows)
    starts = cp.concatenate([cp.zeros(1, int), lengths.cumsum()])
    columns = cp.arange(int(starts[-1])) * 7919 % rows
    parts = cp.ones(len(columns)), columns.astype("i4"), starts.astype("i4")
    return sparse_product(sparse.csr_matrix(parts, shape=(rows, rows)))


WORKS: dict[str, Callable[[], Ways]] = {
    "saxpy": saxpy,
    "sum": total,
    "norms-small-rows": partial(row_norms, 4000, 2500, False),
    "norms-small-columns": partial(row_norms, 4000, 2500, True),
    "norms-large-rows": partial(row_norms, 40000, 25000, False),
    "norms-large-columns": partial(row_norms, 40000, 25000, True),
    "chain": chain,
    "chain-compiled": compiled_chain,
    "scan": scan,
    "histogram": histogram,
    "sort": sort,
    "fft": fft_round,
    "cg-small": partial(gradients, 100),
    "cg-large": partial(gradients, 3163),
    "stencil": lambda: sparse_product(laplacian(3163)),
    "ragged": ragged_product,
}


def seconds(step: Callable[[], Any], count: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def gpu_seconds(step: Callable[[], Any], count: int) -> float:
    """Keeps the GPU busy until every call is queued, so that it never waits for Python."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in "ab")
    for cycles_a_call in (10**5, 10**6, 10**7):
        torch.cuda._sleep(count * cycles_a_call)
        start.record()
        for _ in range(count):
            step()
        end.record()
        was_ahead = not start.query()
        end.synchronize()
        if was_ahead:
            return float(start.elapsed_time(end)) / 1e3
    sys.exit("the calls could not be queued ahead of the GPU")


def clock_for(work: str) -> Clock:
    return gpu_seconds if work.startswith("norms") else seconds


def fastest(ways: Ways, clock: Clock) -> tuple[str, Callable[[], Any]]:
    first, *others = (torch.as_tensor(step(), device="cuda") for step in ways.values())
    for other in others:
        if not (other - first).abs().max() <= 1e-3 * first.abs().max():
            sys.exit(f"{' and '.join(ways)} disagree")
    return min(ways.items(), key=lambda way: min(clock(way[1], 3) for _ in range(2)))


def main() -> None:
    prepared: dict[str, Callable[[], Any]] = {}
    # Whatever the libraries print must not pass for an answer.
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        first, second = line.split()
        if first == "prepare":
            prepared.clear()
            torch.cuda.empty_cache()
            cp.get_default_memory_pool().free_all_blocks()
            name, prepared[second] = fastest(WORKS[second](), clock_for(second))
            print(name, file=answers, flush=True)
        else:
            taken = clock_for(first)(prepared[first], int(second))
            print(taken, file=answers, flush=True)


if __name__ == "__main__":
    main()
