"""Matrix products prepared once and then repeated, cut to the sizes that BLAS is fastest at.

On AVX-512 processors OpenBLAS multiplies small matrices where they lie. Larger ones it first
copies into blocks, which at an MLP's sizes takes as long as the arithmetic. The cut depends on
one run's sizes alone, never on its stack.
"""

import math
from typing import Any

import numpy as np

from mlp.nn.activations import Array

SMALL_KERNELS = ("SkylakeX", "Cooperlake", "SapphireRapids")
SMALL = 1_000_000
"""The most multiplications that OpenBLAS counts as small."""
COLUMNS = 64


def aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Zeros, starting on a cache line."""
    spare = np.zeros(math.prod(shape) + 16, dtype)
    start = -spare.ctypes.data % 64 // dtype.itemsize
    return spare[start : start + math.prod(shape)].reshape(shape)


def column_tiles(matrices: Array) -> Array:
    """View (..., rows, columns) as (..., 1, tiles, rows, columns of a tile)."""
    *stack, rows, columns = matrices.shape
    width = COLUMNS if columns % COLUMNS == 0 else columns
    return matrices.reshape(*stack, 1, rows, columns // width, width, copy=False).swapaxes(-2, -3)


def pieces(left: Array, out: Array) -> list[tuple[Array, Array]]:
    """Views (a, c) such that np.matmul(a, column_tiles(right), c) for each makes left @ right."""
    *stack, rows, inner = left.shape
    tiles = column_tiles(out)[..., 0, :, :, :]
    count, width = tiles.shape[-3], tiles.shape[-1]
    fitting = SMALL // (inner * width) // 8 * 8
    # Very thin strips of a large product lose more than the copying costs.
    height = rows if not fitting or (fitting < 16 and rows > 128) else min(rows, fitting)
    whole = rows - rows % height
    return [
        (
            left[..., part, :].reshape(*stack, -1, 1, size, inner, copy=False),
            tiles[..., part, :]
            .reshape(*stack, count, -1, size, width, copy=False)
            .swapaxes(-3, -4),
        )
        for part, size in ((slice(whole), height), (slice(whole, rows), rows - whole))
        if size
    ]
