"""Matrix products, cut into strips that stay in the cache.

Each cell of a result is summed in the order of its terms, however the product is cut. So idle cores
can take over strips of a large one without changing a bit of it.
"""

import ctypes
import threading
from itertools import pairwise
from typing import Any

import numpy as np
from llvmlite import binding

from mlp.nn.activations import Array
from mlp.nn.compiling import JIT, compiled, inlined
from mlp.nn.vectors import (
    BYTES,
    DEPTH,
    FLUSH_TO_ZERO,
    ROW_WIDTH,
    TILE_ROWS,
    USUAL_WIDTH,
    ask_team,
    panel,
    set_mode,
    turned,
)

WIDEST = max(TILE_ROWS)
BLOCK_ROWS = 264
WORTH_SHARING = 30_000_000
"""The multiplications from which a product takes much longer than waking another thread."""
team = threading.local()
"""A thread may set `team.spare`, a function that counts the idle cores, and `team.pool`."""


@inlined
def product(a: Array, b: Array, out: Array) -> None:
    """out = a @ b"""
    _start(a, b, out, 0)


@inlined
def product_plus(a: Array, b: Array, bias: Array, out: Array) -> None:
    """out = a @ b + bias"""
    _start(a, b, out, bias.ctypes.data)


if not JIT:

    def product(a: Array, b: Array, out: Array) -> None:
        out[...] = a @ b

    def product_plus(a: Array, b: Array, bias: Array, out: Array) -> None:
        out[...] = a @ b + bias


@inlined
def _start(a: Any, b: Any, out: Any, bias: Any) -> None:
    (rows, depth), vectors = a.shape, (b.shape[1] * out.itemsize + BYTES - 1) // BYTES
    left, right = (np.int64(a.ctypes.data), *a.strides), (np.int64(b.ctypes.data), *b.strides)
    job: Any = (
        rows,
        depth,
        *left,
        *right,
        np.int64(out.ctypes.data),
        out.strides[0],
        np.int64(bias),
    )
    if rows * depth * b.shape[1] < WORTH_SHARING or not ask_team(out, vectors, *job):
        first: Any = np.int64(0)  # For a plain 0, Numba would compile `multiply` once more.
        multiply(out, first, vectors, *job)


@compiled
def multiply(
    like: Array, first: int, last: int, rows: int, terms: int,
    a: int, a_row: int, a_term: int, b: int, b_term: int, b_column: int,
    out: int, out_row: int, bias: int,
) -> None:  # fmt: skip
    """The result's columns from vector `first` up to `last`. Operands are addresses and strides."""
    transposed, lanes = b_column != like.itemsize, BYTES // like.itemsize
    top = 0
    while top < rows:
        height, term = min(BLOCK_ROWS, rows - top), 0
        while term < terms:
            depth, vector = min(DEPTH, terms - term), first
            left = (a + top * a_row + term * a_term, a_row, a_term)
            while vector < last:
                width = _width(last - vector, rows == 1 and not transposed)
                right = (b + term * b_term + vector * lanes * b_column, b_term)
                if transposed:
                    right = (turned(like, right[0], b_column, width, depth), WIDEST * BYTES)
                place = out + top * out_row + vector * BYTES
                start = (place, out_row, 1) if term else (bias + vector * BYTES, 0, bias)
                panel(like, width, height, depth, left, right, (place, out_row), start)
                vector += width
            term += depth
        top += height


@inlined
def _width(vectors: int, one_row: bool) -> int:
    """How many of these vectors the next strip takes. One alone would be slow, so none is left."""
    if one_row:
        return min(vectors, ROW_WIDTH)
    if vectors <= WIDEST:
        return vectors
    return USUAL_WIDTH - 1 if vectors == USUAL_WIDTH + 1 else USUAL_WIDTH


@compiled
def help_with(like: Array, numbers: tuple[int, ...]) -> None:
    mode = set_mode(FLUSH_TO_ZERO)
    multiply(like, *numbers)
    set_mode(mode)


@ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_int64))  # type: ignore[untyped-decorator]
def _share(numbers: Any) -> bool:
    """Do a large product on this core and the idle ones, if there are any."""
    size, vectors, *job = numbers[:13]
    parts = min(1 + team.spare(), vectors // WIDEST) if hasattr(team, "pool") else 1
    if parts < 2:
        return False
    like, cuts = np.empty((1, 1), f"f{size}"), [vectors * n // parts for n in range(parts + 1)]
    own, *others = ((first, last, *job) for first, last in pairwise(cuts))
    helpers = [team.pool.submit(help_with, like, other) for other in others]
    help_with(like, own)
    for helper in helpers:
        helper.result()
    return True


binding.add_symbol("mlp_team", ctypes.cast(_share, ctypes.c_void_p).value)
