"""Numbers and arrays as the values of a model's inputs, for C to check and convert."""

import itertools
import sys
from collections.abc import Mapping
from ctypes import Array
from typing import Any

from ._library import MAX_RANK, Error, as_input_value, c, c_string, text

Values = Mapping[str, Any]


def dtype_code(name: str) -> int:
    return next(code for code in itertools.count() if text(c.as_dtype_name(code)) == name)


def _on_host(value: Any) -> Any:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(value, torch.Tensor):
        return (value.double() if value.is_floating_point() else value).numpy(force=True)
    return value.get() if cupy and isinstance(value, cupy.ndarray) else value


def _input_value(name: str, value: Any) -> as_input_value:
    import numpy

    array = numpy.asarray(_on_host(value))
    is_integer = array.dtype.kind in "biu"
    if not is_integer and not numpy.can_cast(array.dtype, numpy.float64):
        raise Error("wrong_type", name, f'the input "{name}" is given {array.dtype}, not real numbers')
    if array.dtype.kind == "u" and int(array.max(initial=0)) >= 1 << 63:
        raise Error("invalid_argument", name, f'the input "{name}" is given {array.max()}, which is past i64')
    if array.ndim > MAX_RANK:
        raise Error("invalid_size", name, f'the input "{name}" is given {array.ndim} dimensions')
    data = array.astype(numpy.int64 if is_integer else numpy.float64).tobytes()
    return as_input_value(
        c_string(name), dtype_code("i64" if is_integer else "f64"), array.ndim, array.shape, data
    )


def input_values(values: Values) -> "Array[as_input_value]":
    """It holds copies of the data."""
    return (as_input_value * len(values))(*(_input_value(name, value) for name, value in values.items()))
