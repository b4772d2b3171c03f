"""The caller's items of a ragged batch, checked and laid out for C."""

import copy
import itertools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

from ._arrays import DTYPE_NAMES, Library, adopt, check_array, dtype_name, library_of
from ._handles import Port, Shape
from ._library import MAX_ITEMS, Error, of_item
from ._steering import Elements, Steering


def in_order(ports: Sequence[Port], inputs: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
    if ports and len(inputs) == len(ports) and not named:
        return tuple(inputs)
    names = [port.name for port in ports]
    rest = names[len(inputs) :]
    if not names:
        raise Error("unsupported", "inputs", "the network has no inputs, which say what arrays to return")
    if len(inputs) > len(names) or set(named) != set(rest):
        given = f"{len(inputs)} by position" + (f" and {list(named)} by name" if named else "")
        raise Error("invalid_argument", "inputs", f"the inputs are {names}; the call gives {given}")
    return (*inputs, *(named[name] for name in rest))


def inputs_of(steering: Steering, item: Any) -> Sequence[Any]:
    """An item's inputs in order, as arrays of a library that we know, unless they steer."""
    ports = steering.ports
    inputs: Sequence[Any]
    if library_of(type(item)):
        inputs = (item,)
    elif isinstance(item, tuple | list):
        inputs = item
    else:
        inputs = in_order(ports, (), item) if isinstance(item, Mapping) else (item,)
    if len(inputs) != len(ports) or not ports:
        inputs = in_order(ports, inputs, {})
    return inputs if library_of(type(inputs[steering.first_array])) else steering.adopt_arrays(inputs)


class Items:
    """`shapes` and `pointers` have an entry for each input of each item. The first item's first array gives
    `library` and `device`. The pointers hold for as long as this object lives.
    """

    first: Any
    library: Library
    device: str

    def __init__(self, steering: Steering, items: Iterable[Any]) -> None:
        if library_of(type(items)) or not hasattr(items, "__iter__"):
            fault = f"items is a {type(items).__name__}; give a list of items, or a buffer with its offsets"
            raise Error("wrong_type", "items", fault)
        listed = list(itertools.islice(items, MAX_ITEMS + 1))
        if len(listed) > MAX_ITEMS:
            raise Error("limit_exceeded", "items", f"a batch may have at most {MAX_ITEMS} items")
        self.count = len(listed)
        self.shapes: list[Shape] = []
        self.pointers: list[int] = []
        self.elements: list[Elements] = []
        self._arrays: list[Any] = []
        if listed and not self._take_all(steering, listed):
            self._take_each(steering, listed)

    def _take_each(self, steering: Steering, items: list[Any]) -> None:
        for place, item in enumerate(items):
            try:
                self._add(steering, inputs_of(steering, item))
            except Error as error:
                raise of_item(error, place) from None

    def _take_all(self, steering: Steering, items: list[Any]) -> bool:
        """The quick way, for the usual batch: plain arrays by position, none of which steers or is wrong."""
        ports = steering.ports
        if type(items[0]) is tuple and all(type(item) is tuple and len(item) == len(ports) for item in items):
            arrays = [*itertools.chain.from_iterable(items)]
        else:
            arrays = items if len(ports) == 1 else []
        library = library_of(type(arrays[0])) if arrays else None
        if not library or steering.places or len({*map(type, arrays)}) > 1:
            return False
        device = library.device(arrays[0])
        for place, port in enumerate(ports):
            column = arrays[place :: len(ports)]
            if dtype_name(column[0].dtype) != DTYPE_NAMES[port.dtype] or library.device(column[0]) != device:
                return False
            if not library.are_alike(column):
                return False
        self.first, self.library, self.device = arrays[0], library, device
        self._arrays = [*map(library.packed, arrays)]
        self.shapes = [array.shape for array in arrays]
        self.pointers = [*map(library.pointer, self._arrays)]
        return True

    @staticmethod
    def join(parts: Sequence["Items"]) -> "Items":
        """They must be of one library and device."""
        whole = copy.copy(parts[0])
        whole.count = sum(part.count for part in parts)
        whole.shapes = [shape for part in parts for shape in part.shapes]
        whole.pointers = [pointer for part in parts for pointer in part.pointers]
        whole.elements = [elements for part in parts for elements in part.elements]
        whole._arrays = [array for part in parts for array in part._arrays]
        return whole

    def _add(self, steering: Steering, inputs: Sequence[Any]) -> None:
        start = len(self.shapes)
        if start == 0:
            self.first = inputs[steering.first_array]
            library = library_of(type(self.first))
            assert library
            self.library, self.device = library, library.device(self.first)
        library = self.library
        for array, port in zip(steering.arrays(inputs), steering.array_ports, strict=False):
            check_array(array, port, library, self.device)
            packed = library.packed(array)
            self._arrays.append(packed)
            self.shapes.append(array.shape)
            self.pointers.append(library.pointer(packed))
        if steering.places:
            self.elements.append(steering.elements(inputs))
            self.shapes[start:] = steering.with_shapes(self.shapes[start:])
            for place in steering.places:
                self.pointers.insert(start + place, 0)


def _refuse_offsets(fault: str) -> NoReturn:
    raise Error("invalid_argument", "offsets", f"offsets {fault}")


def _checked_offsets(offsets: Any) -> list[int]:
    try:
        bounds = [*map(operator.index, offsets.tolist() if hasattr(offsets, "tolist") else offsets)]
    except TypeError:
        _refuse_offsets("must be a list of integers")
    if not bounds or bounds[0] < 0:
        _refuse_offsets("must begin with the first item's start, which is 0 or more")
    for place, (start, end) in enumerate(itertools.pairwise(bounds)):
        if end < start:
            _refuse_offsets(f"must not fall, but item {place} starts at {start} and ends at {end}")
    return bounds


def _cut(buffer: Any, port: Port, bounds: list[int], shapes: Sequence[Any] | None) -> list[Any]:
    buffer = adopt(buffer, port.name)
    if not buffer.ndim or bounds[-1] > len(buffer):
        _refuse_offsets(f'end at {bounds[-1]}, past the buffer of "{port.name}" of {tuple(buffer.shape)}')
    leading = (None,) * (len(port.shape) - buffer.ndim) if shapes is None else ()
    parts = [buffer[(*leading, slice(*span))] for span in itertools.pairwise(bounds)]
    for place, shape in enumerate(shapes or ()):
        try:
            parts[place] = parts[place].reshape(shape)
        except (ValueError, RuntimeError, TypeError):
            fault = f"its part of the buffer, of {tuple(parts[place].shape)}, cannot take the shape {shape}"
            raise of_item(Error("invalid_size", "shapes", fault), place) from None
    return parts


def unpack(ports: Sequence[Port], buffers: Any, offsets: Any, shapes: Any) -> list[Any]:
    """The items of packed buffers, as views."""
    bounds = _checked_offsets(offsets)
    buffers = in_order(ports, buffers if isinstance(buffers, tuple | list) else (buffers,), {})
    if shapes is not None:
        shapes = shapes.tolist() if hasattr(shapes, "tolist") else list(shapes)
        if shapes and not isinstance(shapes[0], Sequence):
            shapes = [shapes] * (len(bounds) - 1)
        if len(shapes) != len(bounds) - 1:
            fault = f"shapes has {len(shapes)} entries, and the offsets give {len(bounds) - 1} items"
            raise Error("invalid_argument", "shapes", fault)
    columns = [_cut(buffer, port, bounds, shapes) for buffer, port in zip(buffers, ports, strict=True)]
    return list(zip(*columns, strict=True))
