"""The product of small matrices, where a call into BLAS would cost more than the arithmetic."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from hillrace.engine.cache import cpu_target
from hillrace.engine.kernel import step
from hillrace.engine.lanes import VECTOR, llvm, splat
from hillrace.engine.memory import LANES, Floats

_INT = ir.IntType(64)
_TALL = 4
# A tile's sums must all fit in registers: AVX-512 has 32 of eight doubles, AVX2 a quarter of that room.
_TALL_TILE_VECTORS = 4 if "+avx512f" in cpu_target()[1] else 1
_FLAT_TILE_VECTORS = 8 if "+avx512f" in cpu_target()[1] else 4


def _tiler(rows: int, most_vectors: int) -> Any:
    """An intrinsic that fills `rows` rows of the product, in tiles up to `most_vectors` wide."""

    @intrinsic
    def fill_rows(_: Any, a: Any, b: Any, out: Any, first_row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def element(which: int, row: Any, column: Any) -> Any:
                kind = signature.args[which]
                array = context.make_array(kind)(context, builder, args[which])
                return cgutils.get_item_pointer(context, builder, kind, array, [row, column])

            def vector_at(which: int, row: Any, column: Any, vector: int) -> Any:
                pointer = element(which, row, builder.add(column, _INT(vector * LANES)))
                return builder.bitcast(pointer, VECTOR.as_pointer())

            def clear(slots: dict[Any, Any]) -> None:
                for slot in slots.values():
                    builder.store(VECTOR(0.0), slot)

            def tile(column: Any, vectors: int) -> None:
                cells = [(i, j) for i in range(rows) for j in range(vectors)]
                totals, sums = ({cell: cgutils.alloca_once(builder, VECTOR) for cell in cells} for _ in range(2))
                clear(totals)
                with cgutils.for_range_slice(builder, _INT(0), inner, _INT(LANES)) as (first, _):
                    last = builder.add(first, _INT(LANES))
                    clear(sums)
                    stop = builder.select(builder.icmp_signed("<", last, inner), last, inner)
                    with cgutils.for_range(builder, stop, start=first) as k:
                        right = [builder.load(vector_at(1, k.index, column, j), align=8) for j in range(vectors)]
                        left = [splat(builder, builder.load(element(0, row, k.index))) for row in row_numbers]
                        for (i, j), slot in sums.items():
                            builder.store(llvm(builder, "fmuladd", left[i], right[j], builder.load(slot)), slot)
                    for cell, slot in totals.items():
                        builder.store(builder.fadd(builder.load(slot), builder.load(sums[cell])), slot)
                for (i, j), slot in totals.items():
                    builder.store(builder.load(slot), vector_at(2, row_numbers[i], column, j), align=8)

            row_numbers = [builder.add(args[3], _INT(i)) for i in range(rows)]
            inner, width = cgutils.unpack_tuple(builder, context.make_array(b)(context, builder, args[1]).shape)
            with cgutils.for_range_slice(builder, _INT(0), width, _INT(most_vectors * LANES)) as (column, _):
                left_over = builder.sub(width, column)
                for vectors in range(1, most_vectors + 1):
                    test = ">=" if vectors == most_vectors else "=="
                    with builder.if_then(builder.icmp_signed(test, left_over, _INT(vectors * LANES))):
                        tile(column, vectors)

        return (types.none(a, b, out, types.int64), generate) if b.layout == out.layout == "C" else None

    return fill_rows


_fill_tall, _fill_flat = _tiler(_TALL, _TALL_TILE_VECTORS), _tiler(1, _FLAT_TILE_VECTORS)


@step
def multiply(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b, where b and out are contiguous with padded rows, and `a` is any view, a transposed one too.

    Only the first len(b) columns of `a` are read. A row's result does not depend on the rows around it, to the bit.
    Terms are summed in groups of LANES, and then the groups in order, so a caller may keep groups that did not change.
    """
    tall = len(a) - len(a) % _TALL
    for row in range(0, tall, _TALL):
        _fill_tall(a, b, out, row)
    for row in range(tall, len(a)):
        _fill_flat(a, b, out, row)
