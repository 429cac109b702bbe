"""The processor's vector instructions: the only file that knows of them.

Each function here has a NumPy body, which says what it does and runs when the JIT is off. Beside it
stands what Numba emits in its place. LLVM turns that into AVX-512, AVX2 or NEON.

Every row of a matrix must be padded to whole vectors; buffers.py sees to that.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin
from numba.np.arrayobj import populate_array
from numpy.lib.mixins import NDArrayOperatorsMixin

from mlp.nn.activations import Array

_FEATURES = config.CPU_FEATURES
_FEATURES = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
_X86 = binding.get_process_triple().startswith("x86_64")
BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
"""The width of a vector."""
# A tile's sums must fit the registers: 32 with AVX-512 and NEON, else 16.
TILE_ROWS = {1: 8, 2: 6, 3: 4} if _X86 and BYTES < 64 else {1: 8, 2: 8, 3: 8, 4: 6}
"""For a tile that is so many vectors wide, its height."""
USUAL_WIDTH = 2 if _X86 and BYTES < 64 else 4
ROW_WIDTH = 8
"""The widest tile of a product with a single row."""
DEPTH = 512
"""The most terms that a tile adds up in one go, so that they stay in the nearest cache."""
TOGETHER = 4
SPARE_ROWS = 6 * TOGETHER
"""Room for a formula to take six sums or maxima."""
INT, INDEX, BYTE = ir.IntType(64), ir.IntType(32), ir.IntType(8)


def emits(generate: Callable[..., Any], result: Any = None) -> Callable[[Any], Any]:
    """Have compiled code call `generate(emitter, *arguments)` for the decorated function.

    `result` gives the type that it returns from those of its arguments.
    """

    def register(function: Any) -> Any:
        def generic(_: object, kinds: Sequence[Any], keywords: object) -> Any:
            kinds = [types.unliteral(kind) for kind in kinds]
            return (result(*kinds) if result else types.void)(*kinds)

        def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
            emitter = Emitter(context, builder, signature)
            made = generate(emitter, *map(emitter.operand, signature.args, values))
            return made if result else context.get_dummy_value()

        typing = type("Typing", (AbstractTemplate,), {"key": function, "generic": generic})
        infer_global(function, types.Function(typing))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


class Matrix:
    """An array in emitted code. `step` is the bytes from one of its rows to the next."""

    def __init__(self, emit: "Emitter", array: Any) -> None:
        self.address = emit.code.ptrtoint(array.data, INT)
        self.shape = cgutils.unpack_tuple(emit.code, array.shape)
        self.step = cgutils.unpack_tuple(emit.code, array.strides)[0]


class Emitter:
    """Writes instructions in the precision of a call's first array."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.code, self.result = context, builder, signature.return_type
        kinds = (kind.dtype for kind in signature.args if isinstance(kind, types.Array))
        self.kind = next(kinds, types.float32)
        self.bits, self.scalar = self.kind.bitwidth, context.get_value_type(self.kind)
        self.size, self.lanes = self.bits // 8, 8 * BYTES // self.bits
        self.vector = ir.VectorType(self.scalar, self.lanes)
        self.whole = ir.VectorType(ir.IntType(self.bits), self.lanes)

    def operand(self, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return Matrix(self, self.context.make_array(kind)(self.context, self.code, value))
        if isinstance(kind, types.Float):
            return self.splat(self.context.cast(self.code, value, kind, self.kind))
        if isinstance(kind, types.BaseTuple):
            parts = map(self.operand, kind, cgutils.unpack_tuple(self.code, value))
            return getattr(kind, "instance_class", lambda *items: items)(*parts)
        return self.context.cast(self.code, value, kind, types.int64)

    def at(self, address: Any, *steps: tuple[Any, Any]) -> Any:
        for count, size in steps:
            count, size = (INT(n) if isinstance(n, int) else n for n in (count, size))
            address = self.code.add(address, self.code.mul(count, size))
        return address

    def load(self, address: Any) -> "Vector":
        pointer = self.code.inttoptr(address, self.vector.as_pointer())
        return Vector(self, self.code.load(pointer, align=self.size))

    def load_one(self, address: Any) -> "Vector":
        return self.splat(self.code.load(self.code.inttoptr(address, self.scalar.as_pointer())))

    def store(self, value: Any, address: Any) -> None:
        pointer = self.code.inttoptr(address, value.type.as_pointer())
        self.code.store(value, pointer, align=self.size)

    def splat(self, value: Any) -> "Vector":
        """The same number in every lane."""
        if isinstance(value, Vector):
            return value
        if not isinstance(value, ir.Value):
            return Vector(self, self.vector([float(value)] * self.lanes))
        first = self.code.insert_element(self.vector(ir.Undefined), value, INDEX(0))
        return Vector(self, self.shuffle(first, first, [0] * self.lanes))

    def shuffle(self, first: Any, second: Any, places: Sequence[int]) -> Any:
        return self.code.shuffle_vector(
            first, second, ir.VectorType(INDEX, len(places))(list(places))
        )

    def call(self, name: str, *values: Any) -> Any:
        kind = ir.FunctionType(self.vector, [self.vector] * len(values))
        name = f"llvm.{name}.v{self.lanes}f{self.bits}"
        return self.code.call(cgutils.get_or_insert_function(self.code.module, kind, name), values)

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int) -> Iterator[Any]:
        start = INT(start) if isinstance(start, int) else start
        with cgutils.for_range_slice(self.code, start, stop, INT(step)) as (index, _):
            yield index

    def cases(self, chosen: Any, numbers: Sequence[int]) -> Iterator[int]:
        """What is emitted for each number runs only if that is the `chosen` one."""
        for number in numbers:
            with self.code.if_then(self.code.icmp_signed("==", chosen, INT(number))):
                yield number


# Formulas. A NumPy formula is called once with a Vector in place of each array. Every operation
# on it emits the instruction that does the same, so the formula compiles itself.

ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
COMPARISONS |= {"equal": "==", "not_equal": "!="}
COMPOUND: dict[str, Callable[..., Any]] = {
    "negative": lambda x: -1 * x,
    "square": lambda x: x * x,
    # A comparison gives 1 or 0.
    "bitwise_and": lambda x, y: x * y,
    "bitwise_or": lambda x, y: np.maximum(x, y),
    "invert": lambda x: 1 - x,
    # In this order of the operands, a NaN stays one.
    "maximum": lambda x, y: np.where(y > x, y, x),
    "minimum": lambda x, y: np.where(y < x, y, x),
    "absolute": lambda x: Vector(x.emit, x.emit.call("fabs", x.value)),
    "sqrt": lambda x: Vector(x.emit, x.emit.call("sqrt", x.value)),
    "tanh": lambda x: 1 - 2 / (np.exp(x + x) + 1),
    "exp": lambda x: _exp(x),
    "expm1": lambda x: _exp(x) - 1,
    "log": lambda x: _log(x),
    "log1p": lambda x: _log(1 + x),
}
"""A formula can use these, arithmetic, small whole powers, comparisons and `np.where`."""


class Traced(NDArrayOperatorsMixin):
    def apply(self, function: Any, operands: Sequence[Any]) -> Any:
        raise NotImplementedError

    def __array_ufunc__(self, function: Any, method: str, *operands: Any, **options: Any) -> Any:
        if any(isinstance(operand, Row) for operand in operands) and not isinstance(self, Row):
            return NotImplemented
        return self.apply(function, operands)

    def __array_function__(self, function: Any, kinds: Any, operands: Any, options: Any) -> Any:
        return self.__array_ufunc__(function, "__call__", *operands)

    def __bool__(self) -> bool:
        raise TypeError("A formula works on many numbers at once; use np.where in place of `if`.")


class Vector(Traced):
    def __init__(self, emit: Emitter, value: Any) -> None:
        self.emit, self.value = emit, value

    def apply(self, function: Any, operands: Sequence[Any]) -> Any:
        emit, code, name = self.emit, self.emit.code, function.__name__
        vectors = [emit.splat(operand) for operand in operands]
        values = [vector.value for vector in vectors]
        if name == "power" and operands[1] in (2, 3, 4):
            return math.prod([vectors[0]] * int(operands[1]))
        if name in ARITHMETIC:
            return Vector(emit, getattr(code, ARITHMETIC[name])(*values, flags=["contract"]))
        if name in COMPARISONS:
            compare = code.fcmp_unordered if name == "not_equal" else code.fcmp_ordered
            return Vector(emit, code.uitofp(compare(COMPARISONS[name], *values), emit.vector))
        if name == "where":
            chosen = code.fcmp_unordered("!=", values[0], emit.vector(None))
            return Vector(emit, code.select(chosen, *values[1:]))
        if name not in COMPOUND:
            raise TypeError(
                f"An activation, loss or solver uses np.{name}, which cannot be compiled. Write it "
                f"with arithmetic, comparisons, np.where and these: {', '.join(COMPOUND)}."
            )
        return COMPOUND[name](*vectors)


def _series(x: Any, coefficients: Sequence[float]) -> Any:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _exp(x: Any) -> Any:
    """2^k exp(r) for x = k log 2 + r, where r is small enough for a short Taylor series."""
    emit, code = x.emit, x.emit.code
    digits, bias, limit, terms = (23, 127, 87, 7) if emit.bits == 32 else (52, 1023, 708, 14)
    x = np.minimum(np.maximum(x, -limit), limit)
    # Added to a number this large, k is rounded and ends up in the last bits.
    large = 1.5 * 2**digits + bias
    shifted = x * (1 / math.log(2)) + large
    power = code.shl(code.bitcast(shifted.value, emit.whole), emit.whole([digits] * emit.lanes))
    rest = x - (shifted - large) * math.log(2)
    series = _series(rest, [1 / math.factorial(n) for n in range(terms)])
    return series * Vector(emit, code.bitcast(power, emit.vector))


def _log(x: Any) -> Any:
    """k log 2 + log m for x = 2^k m, where m is near 1. For positive numbers only."""
    emit, code = x.emit, x.emit.code
    digits, terms = (23, 5) if emit.bits == 32 else (52, 11)
    places = emit.whole([digits] * emit.lanes)
    bits, lowest = (code.bitcast(v.value, emit.whole) for v in (x, emit.splat(0.5**0.5)))
    k = code.ashr(code.sub(bits, lowest), places)
    m: Any = Vector(emit, code.bitcast(code.sub(bits, code.shl(k, places)), emit.vector))
    s = (m - 1) / (m + 1)
    log = s * _series(s * s, [2 / (2 * n + 1) for n in range(terms)])
    log = log + Vector(emit, code.sitofp(k, emit.vector)) * math.log(2)
    return np.where(x < math.inf, log, x)


class Rows(Emitter):
    """Emits for several rows of a matrix at once, side by side in one long vector. A row's sum
    must be waited for, and so the processor has the others to get on with."""

    def __init__(self, single: Emitter, width: Any, spare: Matrix) -> None:
        vars(self).update(vars(single))
        self.single, self.width, self.lanes = single, width, TOGETHER * single.lanes
        self.vector = ir.VectorType(self.scalar, self.lanes)
        self.whole = ir.VectorType(ir.IntType(self.bits), self.lanes)
        starts = range(0, SPARE_ROWS, TOGETHER)
        self.spares = ((self.at(spare.address, (row, spare.step)), spare.step) for row in starts)

    def read(self, start: Any, step: Any, column: Any = None) -> Any:
        """The rows' vectors at a column; or with none, each row's one number in all its lanes."""
        places = (self.at(start, (row, step)) for row in range(TOGETHER))
        if column is None:
            parts = [self.single.load_one(place).value for place in places]
        else:
            parts = [
                self.single.load(self.at(place, (column, self.size))).value for place in places
            ]
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [self.shuffle(parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)]
        return Vector(self, parts[0])

    def write(self, vector: Any, start: Any, step: Any, column: Any = None) -> None:
        for row, first in enumerate(range(0, self.lanes, self.single.lanes)):
            own = range(first, first + (1 if column is None else self.single.lanes))
            place = self.at(start, (row, step), (column or 0, self.size))
            self.store(self.shuffle(vector.value, vector.value, own), place)


class Row(Traced):
    """A row of a matrix, as the way to emit its vector at a given column."""

    def __init__(self, emit: Rows, at: Callable[[Any], Any]) -> None:
        self.emit, self.at = emit, at

    def apply(self, function: Any, operands: Sequence[Any]) -> Any:
        def at(column: Any) -> Any:
            return function(*(x.at(column) if isinstance(x, Row) else x for x in operands))

        return Row(self.emit, at)

    def padded(self, filler: float) -> Iterator[tuple[Any, Any]]:
        """Each column at which a vector starts, and that vector, with `filler` past the end."""
        emit, lanes = self.emit, self.emit.single.lanes
        places: Any = Vector(emit, emit.vector([float(n % lanes) for n in range(emit.lanes)]))
        with emit.loop(0, emit.width, lanes) as column:
            left = emit.code.sitofp(emit.code.sub(emit.width, column), emit.scalar)
            yield column, np.where(places < emit.splat(left), self.at(column), filler)

    def sum(self, **axis: object) -> Any:
        return self._reduced(np.add, 0)

    def max(self, **axis: object) -> Any:
        return self._reduced(np.maximum, -math.inf)

    def _reduced(self, combine: Any, start: float) -> Any:
        """The row is kept on the way, so that a later use does not work it out again."""
        emit, kept = self.emit, next(self.emit.spares)
        total = cgutils.alloca_once(emit.code, emit.vector)
        emit.code.store(emit.splat(start).value, total)
        for column, vector in self.padded(start):
            emit.write(vector, *kept, column)
            emit.code.store(combine(Vector(emit, emit.code.load(total)), vector).value, total)
        self.at = lambda column: emit.read(*kept, column)
        found = Vector(emit, emit.code.load(total))
        for shift in (2**power for power in range(emit.single.lanes.bit_length() - 1)):
            partners = [lane ^ shift for lane in range(emit.lanes)]
            found = combine(found, Vector(emit, emit.shuffle(found.value, found.value, partners)))
        return found


def elementwise(formulas: Sequence[Callable[..., Any]]) -> Any:
    """A function (number, operands, outputs) that puts `formulas[number](*operands)` into the
    tuple `outputs`, leaving those whose result is None. All arrays have one shape."""

    def generate(emit: Emitter, number: Any, *arguments: Any) -> None:
        *operands, outputs = arguments
        for index in emit.cases(number, range(len(formulas))):
            with emit.loop(0, emit.code.mul(outputs[0].shape[0], outputs[0].step), BYTES) as start:
                given = [
                    emit.load(emit.at(x.address, (start, 1))) if isinstance(x, Matrix) else x
                    for x in operands
                ]
                for result, output in zip(formulas[index](*given), outputs, strict=True):
                    if result is not None:
                        emit.store(emit.splat(result).value, emit.at(output.address, (start, 1)))

    @emits(generate)
    def apply(number: int, *arguments: Any) -> None:
        *operands, outputs = arguments
        for result, output in zip(formulas[number](*operands), outputs, strict=True):
            output[...] = output if result is None else result

    return apply


def rowwise(formulas: Sequence[Callable[..., Any]]) -> Any:
    """As `elementwise`, for formulas that take the sum or the maximum over each row.

    A flat array has a number for each row. `spare` is room to work in. The outputs' padding
    becomes 0, and the few rows after their last are overwritten.
    """

    def generate(single: Emitter, number: Any, spare: Matrix, *arguments: Any) -> None:
        *operands, outputs = arguments
        rows, width = operands[0].shape

        def read(emit: Rows, x: Matrix, row: Any) -> Any:
            at = partial(emit.read, emit.at(x.address, (row, x.step)), x.step)
            return at() if len(x.shape) == 1 else Row(emit, at)

        for index in single.cases(number, range(len(formulas))):
            emit = Rows(single, width, spare)
            with emit.loop(0, rows, TOGETHER) as row:
                results = formulas[index](*(read(emit, x, row) for x in operands))
                for result, output in zip(results, outputs, strict=True):
                    start = emit.at(output.address, (row, output.step))
                    pieces = result.padded(0) if isinstance(result, Row) else [(None, result)]
                    for column, vector in pieces:
                        emit.write(vector, start, output.step, column)

    @emits(generate)
    def apply(number: int, spare: Array, *arguments: Any) -> None:
        *operands, outputs = arguments
        results = formulas[number](*(x.reshape(len(x), -1) for x in operands))
        for result, output in zip(results, outputs, strict=True):
            output[...] = result.reshape(output.shape)

    return apply


# Products. products.py cuts one into panels; a panel is worked off in tiles of registers.


def _tile(
    emit: Emitter, rows: int, vectors: int, a: Any, b: Any, c: Any, start: Any, depth: Any
) -> None:
    """c = start + a @ b. Each operand is an address followed by its strides."""
    code, cells = emit.code, [(r, v) for r in range(rows) for v in range(vectors)]
    sums = {cell: cgutils.alloca_once(code, emit.vector) for cell in cells}
    for total in sums.values():
        code.store(emit.vector(None), total)
    with code.if_then(code.icmp_signed("!=", start[2], INT(0))):
        for (r, v), total in sums.items():
            code.store(emit.load(emit.at(start[0], (r, start[1]), (v, BYTES))).value, total)
    with emit.loop(0, depth, 1) as k:
        right = [emit.load(emit.at(b[0], (k, b[1]), (v, BYTES))).value for v in range(vectors)]
        for r in range(rows):
            left = emit.load_one(emit.at(a[0], (r, a[1]), (k, a[2]))).value
            for v in range(vectors):
                code.store(emit.call("fmuladd", left, right[v], code.load(sums[r, v])), sums[r, v])
    for (r, v), total in sums.items():
        emit.store(code.load(total), emit.at(c[0], (r, c[1]), (v, BYTES)))


def _tiles(emit: Emitter, height: int, width: int) -> Any:
    """A function that works a strip off in tiles of one size. Were it inlined, LLVM would set up
    the tiles of all sizes on each call, which takes longer than a small product."""
    name, kind = f"tiles_{height}x{width}_f{emit.bits}", ir.FunctionType(ir.VoidType(), [INT] * 13)
    function = cgutils.get_or_insert_function(emit.code.module, kind, name)
    function.linkage = "internal"
    function.attributes.add("noinline")
    own = copy(emit)
    own.code = ir.IRBuilder(function.append_basic_block())
    first, last, depth, *rest = function.args
    a, b, c, start = rest[:3], rest[3:5], rest[5:7], rest[7:]
    with own.loop(first, last, height) as row:
        a, c, start = ([own.at(x[0], (row, x[1])), *x[1:]] for x in (a, c, start))
        _tile(own, height, width, a, b, c, start, depth)
    own.code.ret_void()
    return function


def _panel(emit: Emitter, like: Any, vectors: Any, rows: Any, depth: Any, *operands: Any) -> None:
    code, heights = emit.code, dict.fromkeys(range(1, ROW_WIDTH + 1), 1) | TILE_ROWS
    for width in emit.cases(vectors, list(heights)):
        done = INT(0)
        for height in dict.fromkeys(h for h in (heights[width], 4, 2, 1) if h <= heights[width]):
            end = code.sub(rows, code.urem(code.sub(rows, done), INT(height)))
            with code.if_then(code.icmp_signed("<", done, end)):
                code.call(_tiles(emit, height, width), [done, end, depth, *chain(*operands)])
            done = end


@emits(_panel)
def panel(like: Array, vectors: int, rows: int, depth: int, *operands: tuple[int, ...]) -> None:
    """c = start + a @ b for a strip that is `vectors` wide. Only compiled code calls it."""


def _turned(emit: Emitter, like: Any, source: Any, step: Any, vectors: Any, depth: Any) -> Any:
    code, lanes, widest = emit.code, emit.lanes, max(TILE_ROWS)
    room = code.ptrtoint(cgutils.alloca_once(code, emit.vector, DEPTH * widest), INT)
    with emit.loop(0, vectors, 1) as v, emit.loop(0, depth, lanes) as k:
        corner = emit.at(source, (code.mul(v, INT(lanes)), step), (k, emit.size))
        block = [emit.load(emit.at(corner, (row, step))).value for row in range(lanes)]
        for size in (2**power for power in range(lanes.bit_length() - 1)):
            # Within each square of twice this size, the two quarters off the diagonal trade places.
            upper = [lanes + lane - size if lane & size else lane for lane in range(lanes)]
            lower = [place + size for place in upper]
            block = [
                emit.shuffle(block[row & ~size], block[row | size], lower if row & size else upper)
                for row in range(lanes)
            ]
        for row, value in enumerate(block):
            emit.store(value, emit.at(room, (code.add(k, INT(row)), widest * BYTES), (v, BYTES)))
    return room


@emits(_turned, lambda *_: types.int64)
def turned(like: Array, source: int, step: int, vectors: int, depth: int) -> None:
    """The address of a transposed copy of a strip, whose rows are the widest tile apart."""


def _ask_team(emit: Emitter, like: Any, *numbers: Any) -> Any:
    job = cgutils.alloca_once(emit.code, INT, len(numbers) + 1)
    for place, number in enumerate([INT(emit.size), *numbers]):
        emit.code.store(number, emit.code.gep(job, [INT(place)]))
    kind = ir.FunctionType(INT, [job.type])
    return emit.code.call(cgutils.get_or_insert_function(emit.code.module, kind, "mlp_team"), [job])


@emits(_ask_team, lambda *_: types.int64)
def ask_team(like: Array, *numbers: int) -> None:
    """Call the function that products.py registers as `mlp_team`."""


# Memory.


def _view(emit: Emitter, memory: Matrix, start: Any, rows: Any, columns: Any, step: Any) -> Any:
    array = emit.context.make_array(emit.result)(emit.context, emit.code)
    data = emit.code.inttoptr(emit.at(memory.address, (start, emit.size)), emit.scalar.as_pointer())
    strides = [emit.code.mul(step, INT(emit.size)), INT(emit.size)]
    populate_array(array, data, [rows, columns], strides, INT(emit.size), None)
    return array._getvalue()


@emits(_view, lambda memory, *_: types.Array(memory.dtype, 2, "A"))
def view(memory: Array, start: int, rows: int, columns: int, step: int) -> Array:
    """A matrix within flat `memory`, whose rows lie `step` numbers apart."""
    strides = (step * memory.itemsize, memory.itemsize)
    return np.ndarray((rows, columns), memory.dtype, memory, start * memory.itemsize, strides)


def _copy_row(emit: Emitter, source: Matrix, row: Any, target: Matrix, place: Any) -> None:
    code, length = emit.code, emit.code.mul(source.shape[1], INT(emit.size))
    start, goal = (
        emit.at(source.address, (row, source.step)),
        emit.at(target.address, (place, target.step)),
    )
    with code.if_else(code.icmp_signed(">=", length, INT(BYTES))) as (long, short):
        with long:  # The last vector overlaps the one before it.
            last = code.sub(length, INT(BYTES))
            with emit.loop(0, last, BYTES) as done:
                emit.store(emit.load(code.add(start, done)).value, code.add(goal, done))
            emit.store(emit.load(code.add(start, last)).value, code.add(goal, last))
        with short:
            pointers = (code.inttoptr(address, BYTE.as_pointer()) for address in (goal, start))
            cgutils.raw_memcpy(code, *pointers, length, 1)


@emits(_copy_row)
def copy_row(source: Array, row: int, target: Array, place: int) -> None:
    target[place, : source.shape[1]] = source[row]


def _prefetch(emit: Emitter, source: Matrix, row: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), INDEX, INDEX, INDEX])
    fetch = cgutils.get_or_insert_function(emit.code.module, kind, "llvm.prefetch.p0")
    with emit.loop(0, source.step, 64) as done:
        address = emit.at(source.address, (row, source.step), (done, 1))
        emit.code.call(fetch, [emit.code.inttoptr(address, kind.args[0]), *map(INDEX, (0, 2, 1))])


@emits(_prefetch)
def prefetch(source: Array, row: int) -> None:
    """Have the processor fetch a row that is needed soon."""


def _set_mode(emit: Emitter, mode: Any) -> Any:
    if not _X86:
        return mode
    code, slot = emit.code, cgutils.alloca_once(emit.code, INDEX)
    kind = ir.FunctionType(ir.VoidType(), [slot.type])
    code.call(cgutils.get_or_insert_function(code.module, kind, "llvm.x86.sse.stmxcsr"), [slot])
    before = code.zext(code.load(slot), INT)
    changed = code.and_(code.xor(before, mode), INT(0xFFC0))  # The last six bits are no settings.
    with code.if_then(code.icmp_signed("!=", changed, INT(0))):
        code.store(code.trunc(mode, INDEX), slot)
        code.call(cgutils.get_or_insert_function(code.module, kind, "llvm.x86.sse.ldmxcsr"), [slot])
    return before


FLUSH_TO_ZERO = 0x9FC0
"""A weight with no gradient has a velocity that decays into the subnormal numbers, on which x86
processors can be a hundred times slower. In this mode they count as 0."""


@emits(_set_mode, lambda _: types.int64)
def set_mode(mode: int) -> int:
    """Set this thread's floating-point mode, and return the one that it had."""
    return mode
