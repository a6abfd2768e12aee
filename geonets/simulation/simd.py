"""A Numba SIMD vector type with one float64 lane for each of `LANES` analyses.

Kernels that use it read like scalar code and always compile to vector instructions. LLVM's auto-vectoriser fails on
loop bodies as large as the plastic hinge's. Operators accept vectors and scalars; function names follow NumPy.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Two vector registers. More lanes cause register spills, and slow down a single analysis, whose other lanes are idle.
LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
type Vector = Any
intrinsic: Callable[[Any], Any] = extending.intrinsic  # callers omit the first parameter, the typing context
_IR_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_IR_MASK = ir.VectorType(ir.IntType(1), LANES)


class _VectorType(types.Type):
    def __init__(self, *, is_mask: bool) -> None:
        self.is_mask = is_mask
        super().__init__("simd_mask" if is_mask else "simd_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, _IR_MASK if vector_type.is_mask else _IR_VECTOR)


_VECTOR, _MASK = _VectorType(is_mask=False), _VectorType(is_mask=True)


def _define_intrinsic(return_type: Any, argument_types: tuple[Any, ...], emit: Callable[..., Any]) -> tuple[Any, Any]:
    """Return the signature and code generator of an intrinsic that broadcasts scalar arguments and calls `emit`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def broadcast_argument(value: Any, value_type: Any) -> Any:
            if not isinstance(value_type, types.Number):
                return value
            scalar = context.cast(builder, value, value_type, types.float64)
            vector = builder.insert_element(ir.Constant(_IR_VECTOR, None), scalar, ir.IntType(32)(0))
            return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))

        return emit(builder, *map(broadcast_argument, arguments, signature.args, strict=True))

    return return_type(*argument_types), generate_code


def _register_operator(function: Any, return_type: Any, emit: Callable[..., Any]) -> None:
    @intrinsic
    def apply_operator(_: Any, left: Any, right: Any) -> Any:
        return _define_intrinsic(return_type, (left, right), emit)

    @overload(function)
    def resolve_overload(left: Any, right: Any) -> Any:
        def call_intrinsic(left: Any, right: Any) -> Any:
            return apply_operator(left, right)

        return call_intrinsic if isinstance(left, _VectorType) or isinstance(right, _VectorType) else None


_register_operator(operator.add, _VECTOR, lambda builder, x, y: builder.fadd(x, y, flags=["contract"]))
_register_operator(operator.sub, _VECTOR, lambda builder, x, y: builder.fsub(x, y, flags=["contract"]))
_register_operator(operator.mul, _VECTOR, lambda builder, x, y: builder.fmul(x, y, flags=["contract"]))
_register_operator(operator.truediv, _VECTOR, lambda builder, x, y: builder.fdiv(x, y))
_register_operator(operator.gt, _MASK, lambda builder, x, y: builder.fcmp_ordered(">", x, y))
_register_operator(operator.lt, _MASK, lambda builder, x, y: builder.fcmp_ordered("<", x, y))
_register_operator(operator.and_, _MASK, lambda builder, x, y: builder.and_(x, y))


@intrinsic
def broadcast(_: Any, scalar: Any) -> Any:
    return _define_intrinsic(_VECTOR, (scalar,), lambda builder, x: x)


@intrinsic
def where(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    return _define_intrinsic(_VECTOR, (mask, if_true, if_false), lambda builder, *values: builder.select(*values))


def _define_selection(comparison: str, left: Any, right: Any) -> tuple[Any, Any]:
    """Define an intrinsic that selects `left` in lanes where `comparison` is true. A NaN operand selects `right`."""
    return _define_intrinsic(
        _VECTOR, (left, right), lambda builder, x, y: builder.select(builder.fcmp_ordered(comparison, x, y), x, y)
    )


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return _define_selection(">", left, right)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    return _define_selection("<", left, right)


@intrinsic
def absolute(_: Any, vector: Any) -> Any:
    def emit_fabs(builder: Any, x: Any) -> Any:
        signature = ir.FunctionType(_IR_VECTOR, [_IR_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.fabs.v{LANES}f64"), [x])

    return _define_intrinsic(_VECTOR, (vector,), emit_fabs)


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    bits = ir.IntType(LANES)
    return _define_intrinsic(
        types.boolean, (mask,), lambda builder, x: builder.icmp_unsigned("!=", builder.bitcast(x, bits), bits(0))
    )


def _emit_row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(LANES))]), _IR_VECTOR.as_pointer())


def _is_contiguous_float64(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float64 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Return `array[row]` of a contiguous [rows, LANES] array. Like `store`, it does not check bounds."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_pointer(context, builder, signature, arguments), align=8, typ=_IR_VECTOR)

    return (_VECTOR(array, row), generate_code) if _is_contiguous_float64(array) else None


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _emit_row_pointer(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    is_supported = _is_contiguous_float64(array) and vector == _VECTOR
    return (types.none(array, row, vector), generate_code) if is_supported else None
