"""A C session, with the buffers that make a call cheap. It takes bare pointers, and trusts them."""

import operator
import os
import struct
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_int64, c_uint64, c_void_p, sizeof
from dataclasses import fields
from typing import Any, Generic, TypeVar

from ._buffers import BatchBuffers, Provide, Rooms, dims_reader, read_shapes
from ._handles import FilePath, Plan, Shape, Stats, open_device, own
from ._items import Items
from ._library import (
    MAX_RANK,
    Error,
    as_error,
    as_port,
    as_session_options,
    as_session_stats,
    c,
    c_string,
    call,
    create,
    exception,
    text,
)

_MAX_REMEMBERED_SHAPES = 1024

Key = TypeVar("Key")


def _checked_seed(seed: int) -> c_uint64:
    if not hasattr(seed, "__index__") or not 0 <= operator.index(seed) < 1 << 64:
        raise Error(
            "invalid_argument", "seed", f"seed is {seed!r}; it must be an integer from 0 to 2**64 - 1"
        )
    return c_uint64(operator.index(seed))


class Runner:
    """Threads take turns. `network_owner` is whatever keeps the network's handle alive."""

    def __init__(
        self,
        network: c_void_p,
        network_owner: object,
        device: str,
        plan: Plan | None = None,
        options: as_session_options | None = None,
        threads: int = 0,
        is_saved: bool = False,
    ) -> None:
        self._handle = create(
            c.as_session_create,
            network,
            open_device(device, threads, compiler_is_optional=is_saved).handle,
            plan._handle if plan else None,
            byref(options) if options else None,
        )
        own(self, self._handle, c.as_session_destroy, network_owner, plan)
        self._network = network
        self.device = device

        # Asking for sizes has a lock of its own, so that it does not wait for a call that is compiling.
        self._ports_lock = threading.Lock()
        self._ports_error = as_error()
        self._ports_error_pointer = byref(self._ports_error)
        input_count = c.as_network_input_count(network)
        output_count = c.as_network_output_count(network)
        self._ports = (as_port * (input_count + output_count))()
        self._output_ports = byref(self._ports, input_count * sizeof(as_port))
        self._output_bytes = memoryview(self._ports).cast("B")[input_count * sizeof(as_port) :]
        call(c.as_network_ports, network, None, self._ports, self._output_ports)
        self._read_dims = dims_reader([port.rank for port in self._ports]).unpack_from
        self._axis_count = c.as_network_axis_count(network)
        self._axes = (c_int64 * self._axis_count)()
        self._write_axes = struct.Struct(f"{self._axis_count}q").pack_into

        self._lock = threading.Lock()
        self._error = as_error()
        self._error_pointer = byref(self._error)
        # One buffer holds a call's axes, then its inputs' pointers, then its outputs'.
        self._words = (c_int64 * (self._axis_count + input_count + output_count))()
        self._inputs = byref(self._words, 8 * self._axis_count)
        self._outputs = byref(self._words, 8 * (self._axis_count + input_count))
        self._write_words = struct.Struct(f"{self._axis_count}q{input_count + output_count}Q").pack_into
        self._stream = c_void_p()
        self._write_inputs = struct.Struct(f"{self._axis_count}q{input_count}Q").pack_into
        self._room = Rooms(1, output_count)
        self._batch: BatchBuffers | None = None
        if is_saved and (note := self.stats().load_note):
            warnings.warn(f"the session was saved for something else: {note}", RuntimeWarning, stacklevel=1)

    def find_axes(self, input_shapes: Sequence[Shape], elements: Sequence[tuple[int, int]] = ()) -> Shape:
        """Takes a shape for each input, and the place and value of each axis that is an input's element."""
        with self._ports_lock:
            for axis, value in elements:
                self._axes[axis] = value
            for port, shape in zip(self._ports, input_shapes, strict=False):
                port.rank = len(shape)
                port.dims = shape[:MAX_RANK]
            if c.as_network_find_axes(self._network, self._ports, self._axes, self._ports_error_pointer):
                raise exception(self._ports_error)
            return tuple(self._axes[:])

    def dims(self, axes: Shape) -> Shape:
        """The shapes of all inputs and then all outputs, end to end, if their ranks are fixed."""
        with self._ports_lock:
            self._describe_ports(axes)
            return self._read_dims(self._ports)

    def output_shapes(self, axes: Shape) -> list[Shape]:
        with self._ports_lock:
            self._describe_ports(axes)
            return read_shapes(self._output_bytes)

    def _describe_ports(self, axes: Shape) -> None:
        self._write_axes(self._axes, 0, *axes)
        if c.as_network_ports(
            self._network, self._axes, self._ports, self._output_ports, self._ports_error_pointer
        ):
            raise exception(self._ports_error)

    def run(self, axes: Shape, pointers: Sequence[int], stream: int, seed: int | None = None) -> None:
        with self._lock:
            self._write_words(self._words, 0, *axes, *pointers)
            self._stream.value = stream
            if seed is not None:
                c.as_session_seed_next_call(self._handle, _checked_seed(seed))
            if c.as_session_run(
                self._handle, self._words, self._inputs, self._outputs, self._stream, self._error_pointer
            ):
                raise exception(self._error)

    def run_sized(
        self,
        axes: Shape,
        inputs: Sequence[int],
        provide: Callable[[list[Shape]], Sequence[int]],
        stream: int,
        seed: int | None,
    ) -> None:
        """`provide` gets the outputs' shapes once they are known, and gives their pointers."""
        with self._lock:
            self._write_inputs(self._words, 0, *axes, *inputs)
            self._stream.value = stream
            if seed is not None:
                c.as_session_seed_next_call(self._handle, _checked_seed(seed))
            room = self._room
            room.provide = lambda _item, shapes: provide(shapes)
            status = c.as_session_run_sized(
                self._handle, self._words, self._inputs, room.results, self._stream, self._error_pointer
            )
            room.end_call(status, self._error)

    def run_many(self, items: Items, provide: Provide, stream: int, seed: int | None) -> None:
        """`provide` is called once for all items, or for each where sizes depend on data."""
        with self._lock:
            if not self._batch or self._batch.capacity < items.count:
                self._batch = BatchBuffers(self._network, 1 << (items.count - 1).bit_length())
            batch = self._batch
            shapes = batch.take_inputs(items, self._error)
            if batch.is_staged:
                batch.rooms.provide = provide
            else:
                batch.take_outputs(provide(0, shapes))
            self._stream.value = stream
            if seed is not None:
                c.as_session_seed_next_call(self._handle, _checked_seed(seed))
            status = c.as_session_run_many(
                self._handle, batch.items, items.count, self._stream, self._error_pointer
            )
            batch.rooms.end_call(status, self._error)

    def finish(self) -> None:
        """Waits for the queued calls, and raises a bad index that one of them met."""
        with self._lock:
            call(c.as_session_finish, self._handle)

    def stats(self) -> Stats:
        stats = as_session_stats()
        with self._lock:
            c.as_session_get_stats(self._handle, byref(stats))
        values = {field.name: getattr(stats, field.name) for field in fields(Stats)}
        texts = {name: text(value) for name, value in values.items() if isinstance(value, bytes)}
        return Stats(**{**values, **texts})

    def save_trace(self, path: FilePath) -> None:
        with self._lock:
            call(c.as_session_save_trace, self._handle, c_string(path))


def remember(known: dict[Any, Any], key: object, value: object) -> None:
    """For what follows from a call's shapes. Most servers see the same ones again and again."""
    if len(known) >= _MAX_REMEMBERED_SHAPES:
        known.clear()
    known[key] = value


def refuse_capture(is_capturing: bool) -> None:
    if is_capturing:
        raise Error(
            "unsupported",
            "stream",
            "a session cannot be set up while the stream is being captured; "
            "make the same call once before the capture",
        )


class Runners(Generic[Key]):
    """Runners that are made on first use, once however many threads ask, and again in a forked child."""

    def __init__(self) -> None:
        self.made: dict[Key, Runner] = {}
        self._lock = threading.Lock()
        forget_at_fork(self)

    def make(self, key: Key, new: Callable[[Key], Runner], is_capturing: bool = False) -> Runner:
        with self._lock:
            if key not in self.made:
                refuse_capture(is_capturing)
                self.made[key] = new(key)
            return self.made[key]

    def forget(self) -> None:
        self.made.clear()
        self._lock = threading.Lock()


_holders: "weakref.WeakSet[Any]" = weakref.WeakSet()
forget_at_fork = _holders.add  # takes an object with a method `forget`


def _forget_all() -> None:
    for holder in _holders:
        holder.forget()


os.register_at_fork(after_in_child=_forget_all)
