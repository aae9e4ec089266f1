"""Access to flat arrays that the compiler can see through."""

from typing import Any

from adamphase.arrays import Floats
from adamphase.jit import compiled_as


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    array, lane, offsets = arguments[:3]
    data = context.make_array(signature.args[0])(context, builder, array).data
    column = builder.gep(data, [lane], inbounds=True)
    places = (builder.extract_value(offsets, index) for index in range(len(signature.args[2])))
    return [builder.gep(column, [place], inbounds=True) for place in places]


def _read(types: Any, array: Any, lane: Any, offsets: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = map(builder.load, _addresses(context, builder, signature, arguments))
        return context.make_tuple(builder, signature.return_type, list(values))

    return types.Tuple([types.float64] * len(offsets))(array, types.intp, offsets), codegen


def _write(types: Any, array: Any, lane: Any, offsets: Any, values: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for index, address in enumerate(_addresses(context, builder, signature, arguments)):
            builder.store(builder.extract_value(arguments[3], index), address)
        return context.get_dummy_value()

    if len(values) != len(offsets):
        from numba.core.errors import TypingError

        raise TypingError(f"{len(values)} values were given for a memory of {len(offsets)}")
    floats = types.Tuple([types.float64] * len(offsets))
    return types.none(array, types.intp, offsets, floats), codegen


def _add(types: Any, left: Any, right: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = ([builder.extract_value(each, i) for each in arguments] for i in range(len(left)))
        sums = [builder.fadd(*pair) for pair in pairs]
        return context.make_tuple(builder, signature.return_type, sums)

    floats = types.UniTuple(types.float64, len(left))
    return floats(floats, floats), codegen


def _promise_no_overlap(types: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for argument in builder.function.args:
            if argument.type.is_pointer:
                argument.add_attribute("noalias")
        return context.get_dummy_value()

    return types.none(), codegen


@compiled_as(_read)
def read(array: Floats, lane: int, offsets: tuple[int, ...]) -> tuple[float, ...]:
    return tuple(array[lane + offset] for offset in offsets)


@compiled_as(_write)
def write(array: Floats, lane: int, offsets: tuple[int, ...], values: tuple[float, ...]) -> None:
    for offset, value in zip(offsets, values, strict=True):
        array[lane + offset] = value


@compiled_as(_add)
def add(left: tuple[float, ...], right: tuple[float, ...]) -> tuple[float, ...]:
    """The sum of two vectors."""
    return tuple(a + b for a, b in zip(left, right, strict=True))


@compiled_as(_promise_no_overlap)
def promise_no_overlap() -> None:
    """Like C's `restrict` on the caller's arrays: their numbers can then stay in registers."""
