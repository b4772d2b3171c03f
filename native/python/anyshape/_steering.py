"""Small integer inputs on which a model branches. A call takes their elements as axes, from the host."""

from collections.abc import Sequence
from ctypes import byref, c_int32
from typing import Any

from ._arrays import adopt
from ._handles import Network, Port, Shape
from ._library import Error, c

Elements = tuple[tuple[int, int], ...]  # pairs of an axis and its value


def _flatten(value: Any) -> list[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return [x for item in value for x in _flatten(item)] if isinstance(value, list | tuple) else [value]


def _integers(value: Any, port: Port, count: int) -> list[int]:
    items = _flatten(value)
    if not all(isinstance(item, int) for item in items):
        raise Error("wrong_type", port.name, f'"{port.name}" steers the model, so it must hold integers')
    if len(items) != count:
        raise Error("invalid_size", port.name, f'"{port.name}" has {len(items)} values; it must have {count}')
    if any(item.bit_length() > 63 for item in items):
        raise Error("invalid_size", port.name, f'"{port.name}" holds a value that passes 64 bits')
    return items


class Steering:
    """Tells a call's steering inputs, at `places`, from the arrays that the device reads."""

    def __init__(self, network: Network) -> None:
        self.ports = network.inputs
        self._axes: dict[int, list[int]] = {}  # by input, in the order of its elements
        place = c_int32()
        for axis in range(len(network.axes)):
            if c.as_network_axis_element(network._handle, axis, byref(place), None):
                self._axes.setdefault(place.value, []).append(axis)
        self.places = sorted(self._axes)
        self.array_ports = self.arrays(self.ports)
        self.first_array = next((i for i in range(len(self.ports)) if i not in self._axes), 0)

    def arrays(self, inputs: Sequence[Any]) -> Sequence[Any]:
        return [x for i, x in enumerate(inputs) if i not in self._axes] if self.places else inputs

    def adopt_arrays(self, inputs: Sequence[Any]) -> list[Any]:
        """If all inputs steer, the first must still be an array, as it says what arrays to return."""
        return [
            x if i in self._axes and i != self.first_array else adopt(x, port.name)
            for i, (x, port) in enumerate(zip(inputs, self.ports, strict=True))
        ]

    def elements(self, inputs: Sequence[Any]) -> Elements:
        return tuple(
            pair
            for place, axes in self._axes.items()
            for pair in zip(axes, _integers(inputs[place], self.ports[place], len(axes)), strict=True)
        )

    def with_shapes(self, array_shapes: list[Shape]) -> list[Shape]:
        """The shapes of all inputs."""
        shapes = list(array_shapes)
        for place in self.places:
            shapes.insert(place, tuple(n if isinstance(n, int) else 0 for n in self.ports[place].shape))
        return shapes
