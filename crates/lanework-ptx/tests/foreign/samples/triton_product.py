"""Writes `triton.ptx`, a masked matrix product with asynchronous copies. It needs no GPU."""

from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def product(a, b, c, total, n, tile: tl.constexpr):
    rows, columns = tl.arange(0, tile)[:, None], tl.arange(0, tile)[None, :]
    result = tl.zeros((tile, tile), tl.float32)
    for k in range(0, n, tile):
        left = tl.load(a + rows * n + k + columns, mask=k + columns < n, other=0.0)
        right = tl.load(b + (k + rows) * tile + columns)
        result += tl.dot(left, right)
    tl.store(
        c + rows * tile + columns,
        result + tl.load(c + rows, mask=rows < n),
        mask=rows < n,
    )
    tl.atomic_add(total, tl.sum(result))


signature = {
    "a": "*fp16",
    "b": "*fp16",
    "c": "*fp32",
    "total": "*fp32",
    "n": "i32",
    "tile": "constexpr",
}
aligned = {(position,): [["tt.divisibility", 16]] for position in range(5)}
source = triton.compiler.ASTSource(product, signature, {"tile": 16}, aligned)
kernel = triton.compile(
    source, target=GPUTarget("cuda", 80, 32), options={"num_warps": 1, "num_stages": 2}
)
Path("triton.ptx").write_text(kernel.asm["ptx"])
