"""The C structs of calls, made once and then read and written in bulk, as ctypes is slow field by field."""

import functools
import struct
import weakref
from collections.abc import Callable, Sequence
from ctypes import addressof, byref, c_int64, c_void_p, sizeof
from typing import Any

from ._handles import Shape
from ._items import Items
from ._library import MAX_RANK, RoomFunction, as_error, as_item, as_port, as_results, c, exception

# Takes an item's place and the shapes of the outputs from that item on, and gives their pointers.
Provide = Callable[[int, list[Shape]], Sequence[int]]

_PORT_BYTES = sizeof(as_port)
_RANK_AND_DIMS = struct.Struct(
    f"{as_port.rank.offset}xi{MAX_RANK}q{_PORT_BYTES - as_port.dims.offset - 8 * MAX_RANK}x"
)


def read_shapes(ports: Any) -> list[Shape]:
    return [row[1 : 1 + row[0]] for row in _RANK_AND_DIMS.iter_unpack(ports)]


def dims_reader(ranks: Sequence[int]) -> struct.Struct:
    """Reads the dims of an array of as_port, end to end."""
    before = as_port.dims.offset
    return struct.Struct("".join(f"{before}x{rank}q{_PORT_BYTES - before - 8 * rank}x" for rank in ranks))


@functools.cache
def _shape_writer(rank: int) -> Callable[..., None]:
    """C refuses a rank past MAX_RANK before it reads the dims, so those are left out."""
    start = f"{as_port.rank.offset}xi"
    if rank <= MAX_RANK:
        return struct.Struct(f"{start}{rank}q").pack_into
    return lambda ports, offset, *_: struct.pack_into(start, ports, offset, rank)


class Rooms:
    """The as_results of calls or items that learn the shapes of their outputs, and then ask `provide`."""

    def __init__(self, count: int, output_count: int) -> None:
        self.provide: Provide | None = None
        self._failure: BaseException | None = None
        self._pointers = [(c_void_p * output_count)() for _ in range(count)]
        self._ports = [(as_port * output_count)() for _ in range(count)]
        # The function must not keep its owner alive.
        self._make_room = RoomFunction(functools.partial(Rooms._make, weakref.proxy(self)))
        self.results = (as_results * count)()
        for item, (pointers, ports) in enumerate(zip(self._pointers, self._ports, strict=True)):
            self.results[item] = as_results(
                pointers=addressof(pointers), ports=addressof(ports), make_room=self._make_room
            )
            self.results[item].context = item

    def _make(self, context: int | None, _results: object) -> bool:
        item = context or 0
        try:
            assert self.provide
            self._pointers[item][:] = [*self.provide(item, read_shapes(self._ports[item]))]
        except BaseException as failure:  # which ctypes would swallow
            self._failure = failure
            return False
        return True

    def end_call(self, status: int, error: as_error) -> None:
        """Lets go of the call's arrays, and raises its failure."""
        failure, self.provide, self._failure = self._failure, None, None
        if status:
            raise failure or exception(error)


class BatchBuffers:
    """The as_items of a ragged batch, and the arrays that they point into."""

    def __init__(self, network: c_void_p, capacity: int) -> None:
        self.capacity = capacity
        self.is_staged = bool(c.as_network_data_axis_name(network, 0))
        self._network = network
        self._axis_count = axis_count = c.as_network_axis_count(network)
        self._output_count = output_count = c.as_network_output_count(network)
        input_count = c.as_network_input_count(network)
        self._input_ports = (as_port * (capacity * input_count))()
        self._output_ports = memoryview(bytearray(capacity * output_count * _PORT_BYTES))
        self._first_output_port = byref(as_port.from_buffer(self._output_ports))
        self._axes = (c_int64 * (capacity * axis_count))()
        self._inputs = (c_void_p * (capacity * input_count))()
        self._outputs = (c_void_p * (capacity * output_count))()
        self.rooms = Rooms(capacity if self.is_staged else 0, output_count)
        self.items = (as_item * capacity)()
        for place, item in enumerate(self.items):
            item.axes = addressof(self._axes) + 8 * place * axis_count
            item.inputs = addressof(self._inputs) + 8 * place * input_count
            item.outputs = addressof(self._outputs) + 8 * place * output_count
            item.results = addressof(self.rooms.results[place]) if self.is_staged else None

    def take_inputs(self, items: Items, error: as_error) -> list[Shape]:
        """Finds the items' axes, and returns the shapes of their outputs, end to end."""
        ports = self._input_ports
        for place, shape in enumerate(items.shapes):
            _shape_writer(len(shape))(ports, place * _PORT_BYTES, len(shape), *shape)
        for item, elements in enumerate(items.elements):
            for axis, value in elements:
                self._axes[item * self._axis_count + axis] = value
        struct.pack_into(f"{len(items.pointers)}Q", self._inputs, 0, *items.pointers)
        if c.as_network_size_items(
            self._network, items.count, ports, self._axes, self._first_output_port, byref(error)
        ):
            raise exception(error)
        return read_shapes(self._output_ports[: items.count * self._output_count * _PORT_BYTES])

    def take_outputs(self, pointers: Sequence[int]) -> None:
        struct.pack_into(f"{len(pointers)}Q", self._outputs, 0, *pointers)
