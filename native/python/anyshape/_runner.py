"""A C session, with the buffers that make a call cheap. It takes bare pointers, and trusts them."""

import functools
import operator
import os
import struct
import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import addressof, byref, c_int64, c_uint64, c_void_p, sizeof
from dataclasses import fields
from typing import Any, Generic, TypeVar

from ._handles import FilePath, Plan, Shape, Stats, open_device, own
from ._library import (
    MAX_RANK,
    Error,
    RoomFunction,
    as_error,
    as_port,
    as_results,
    as_session_options,
    as_session_stats,
    c,
    c_string,
    call,
    create,
    exception,
    text,
)

Key = TypeVar("Key")

_RANK_AND_DIMS = struct.Struct(
    f"{as_port.rank.offset}xi{MAX_RANK}q{sizeof(as_port) - as_port.dims.offset - 8 * MAX_RANK}x"
)


def _shapes(ports: Any) -> list[Shape]:
    return [row[1 : 1 + row[0]] for row in _RANK_AND_DIMS.iter_unpack(ports)]


def _dims_reader(ranks: Sequence[int]) -> struct.Struct:
    """Reads the dims of an array of as_port in one step, far faster than ctypes does field by field."""
    before = as_port.dims.offset
    return struct.Struct("".join(f"{before}x{rank}q{sizeof(as_port) - before - 8 * rank}x" for rank in ranks))


def _checked_seed(seed: int) -> c_uint64:
    if not hasattr(seed, "__index__") or not 0 <= operator.index(seed) < 1 << 64:
        raise Error(
            "invalid_argument", "seed", f"seed is {seed!r}; it must be an integer from 0 to 2**64 - 1"
        )
    return c_uint64(operator.index(seed))


class _Room:
    """The as_results of a call that learns the shapes of its outputs, and asks `provide` for pointers."""

    def __init__(self, output_count: int) -> None:
        self.provide: Callable[[list[Shape]], Sequence[int]] | None = None
        self.failure: BaseException | None = None
        self._pointers = (c_void_p * output_count)()
        self._ports = (as_port * output_count)()
        # The function must not keep its owner alive.
        make_room = RoomFunction(functools.partial(_Room._make, weakref.proxy(self)))
        self.results = byref(
            as_results(pointers=addressof(self._pointers), ports=addressof(self._ports), make_room=make_room)
        )

    def _make(self, _context: object, _results: object) -> bool:
        try:
            assert self.provide
            self._pointers[:] = [*self.provide(_shapes(self._ports))]
        except BaseException as failure:  # which ctypes would swallow
            self.failure = failure
            return False
        return True


class Runner:
    """Threads take turns. `network_owner` is whatever keeps the network's handle alive."""

    def __init__(
        self,
        network: c_void_p,
        network_owner: object,
        device: str,
        plan: Plan | None = None,
        options: as_session_options | None = None,
    ) -> None:
        self._handle = create(
            c.as_session_create,
            network,
            open_device(device).handle,
            plan._handle if plan else None,
            byref(options) if options else None,
        )
        own(self, self._handle, c.as_session_destroy, network_owner, plan)
        self._network = network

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
        self._read_dims = _dims_reader([port.rank for port in self._ports]).unpack_from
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
        self._room = _Room(output_count)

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
            return _shapes(self._output_bytes)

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
            room.provide = provide
            status = c.as_session_run_sized(
                self._handle, self._words, self._inputs, room.results, self._stream, self._error_pointer
            )
            failure, room.provide, room.failure = room.failure, None, None
            if status:
                raise failure or exception(self._error)

    def stats(self) -> Stats:
        stats = as_session_stats()
        with self._lock:
            c.as_session_get_stats(self._handle, byref(stats))
        values = {field.name: getattr(stats, field.name) for field in fields(Stats)}
        texts = {"last_event": text(stats.last_event), "plan_note": text(stats.plan_note)}
        return Stats(**{**values, **texts})

    def save_trace(self, path: FilePath) -> None:
        with self._lock:
            call(c.as_session_save_trace, self._handle, c_string(path))


class Runners(Generic[Key]):
    """Runners that are made on first use, once however many threads ask, and again in a forked child."""

    def __init__(self) -> None:
        self.made: dict[Key, Runner] = {}
        self._lock = threading.Lock()
        _all_runners.add(self)

    def make(self, key: Key, new: Callable[[Key], Runner], is_capturing: bool = False) -> Runner:
        with self._lock:
            if key not in self.made:
                if is_capturing:
                    raise Error(
                        "unsupported",
                        "stream",
                        "a session cannot be set up while the stream is being captured; "
                        "make the same call once before the capture",
                    )
                self.made[key] = new(key)
            return self.made[key]

    def forget(self) -> None:
        self.made.clear()
        self._lock = threading.Lock()


_all_runners: "weakref.WeakSet[Runners[Any]]" = weakref.WeakSet()


def _forget_all() -> None:
    for runners in _all_runners:
        runners.forget()


os.register_at_fork(after_in_child=_forget_all)
