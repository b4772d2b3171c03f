"""The C builder: a network from ONNX's operators, node by node."""

from collections.abc import Mapping, Sequence
from ctypes import POINTER, Structure, byref, c_char_p, c_float, c_int32, c_int64, c_void_p
from typing import Any

from ._handles import Handle, Network, Precision, model_options, own
from ._library import c, c_string, call, create, whole
from ._values import dtype_code


class as_dimension(Structure):
    _fields_ = (("axis", c_char_p), ("length", c_int64))


class as_attribute(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("integers", POINTER(c_int64)),
        ("reals", POINTER(c_float)),
        ("count", c_int32),
        ("text", c_char_p),
    )


class as_node(Structure):
    _fields_ = (
        ("op", c_char_p),
        ("name", c_char_p),
        ("inputs", POINTER(c_char_p)),
        ("input_count", c_int32),
        ("outputs", POINTER(c_char_p)),
        ("output_count", c_int32),
        ("attributes", POINTER(as_attribute)),
        ("attribute_count", c_int32),
    )


def _strings(items: Sequence[str]) -> tuple[Any, int]:
    return (c_char_p * len(items))(*map(c_string, items)), len(items)


def _is_plain(value: Any) -> bool:
    """Whether an as_attribute can hold it."""
    is_texts = isinstance(value, list) and any(isinstance(item, str) for item in value)
    return not is_texts and not isinstance(value, Builder)


def _attribute(name: str, value: Any) -> as_attribute:
    if isinstance(value, str):
        return as_attribute(c_string(name), text=c_string(value))
    items = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(item, float) for item in items):
        return as_attribute(c_string(name), reals=(c_float * len(items))(*items), count=len(items))
    integers = (c_int64 * len(items))(*(whole(item, name) for item in items))
    return as_attribute(c_string(name), integers=integers, count=len(items))


class Builder(Handle):
    """Values go by name. Types are named as in a Port, or "f64"."""

    def __init__(self, name: str) -> None:
        self._handle = create(c.as_builder_create, c_string(name))
        own(self, self._handle, c.as_builder_destroy)

    def add_input(self, name: str, dtype: str, shape: Sequence[int | str]) -> None:
        """A string in the shape is the name of an axis."""
        dims = [as_dimension(c_string(n), 0) if isinstance(n, str) else as_dimension(None, n) for n in shape]
        arguments = c_string(name), dtype_code(dtype), (as_dimension * len(dims))(*dims), len(dims)
        call(c.as_builder_add_typed_input, self._handle, *arguments)

    def add_constant(self, name: str, dtype: str, shape: Sequence[int], address: int) -> None:
        """Copies a packed array from the host's memory."""
        dims = (c_int64 * len(shape))(*shape)
        arguments = c_string(name), dtype_code(dtype), dims, len(shape), c_void_p(address)
        call(c.as_builder_add_constant, self._handle, *arguments)

    def add_node(
        self, op: str, name: str, inputs: Sequence[str], outputs: Sequence[str], attributes: Mapping[str, Any]
    ) -> None:
        """An attribute is a number, a string, a list of either, or a Builder that holds a subgraph."""
        plain = [_attribute(*pair) for pair in attributes.items() if _is_plain(pair[1])]
        listed = (as_attribute * len(plain))(*plain), len(plain)
        node = as_node(c_string(op), c_string(name), *_strings(inputs), *_strings(outputs), *listed)
        call(c.as_builder_add_node, self._handle, byref(node))
        for key, value in attributes.items():
            if isinstance(value, Builder):
                call(c.as_builder_add_graph_attribute, self._handle, c_string(key), value._handle)
            elif not _is_plain(value):
                call(c.as_builder_add_texts_attribute, self._handle, c_string(key), *_strings(value))

    def add_output(self, name: str) -> None:
        call(c.as_builder_add_output, self._handle, c_string(name))

    def network(self, precision: Precision, drops_model: bool = False) -> Network:
        options = model_options(precision, None, None)
        options.drops_model = drops_model
        return Network._of(create(c.as_network_from_builder, self._handle, byref(options)))
