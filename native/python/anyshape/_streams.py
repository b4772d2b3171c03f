"""Feeding a model in chunks along one axis."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from ctypes import Structure, addressof, byref, c_bool, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

from ._arrays import Library, adopt, check_array, library_of
from ._handles import Network, Shape, own, refuse_pickling
from ._items import in_order
from ._lanes import check_device
from ._library import MAX_ITEMS, MAX_RANK, Error, Sized, as_port, c, call, create, of_item, whole
from ._runner import Runner, remember

if TYPE_CHECKING:
    from ._session import Session

c.as_streamer_phase.restype = c_int64


class as_streaming_info(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("axis", c_int32),
        ("dimension", c_int32),
        ("look_back", c_int64),
        ("look_ahead", c_int64),
        ("output_columns", c_int64),
        ("input_columns", c_int64),
    )


class as_push(Structure):
    _fields_ = (
        ("streamer", c_void_p),
        ("length", c_int64),
        ("ends", c_bool),
        ("inputs", c_void_p),
        ("outputs", c_void_p),
    )


@dataclass(frozen=True)
class StreamedOutput:
    """How an output follows the input, in columns of the input. With recurrence, `look_back` is None."""

    name: str
    dimension: int
    look_back: int | None
    look_ahead: int
    ratio: Fraction


class Streaming:
    """A session's streams along one axis. `session` runs the streaming form of the network."""

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.network: Network = session.network
        self.ports = self.network.inputs[:-1]
        self.axes = self.network.axes[:-3]
        self.axis = self.axes.index(str(self.network.stream_axis))
        self.outputs = tuple(map(self._describe, range(len(self.network.outputs) - 1)))
        self._runner: tuple[Runner, int] | None = None  # and the process that made it
        self.lock = threading.RLock()
        self._axes_of: dict[tuple[Shape, ...], Shape] = {}
        self._shapes_of: dict[tuple[Shape, int, int, bool], list[Shape]] = {}

    def _describe(self, output: int) -> StreamedOutput:
        info = as_streaming_info()
        call(c.as_streaming_describe, self.network._handle, output, byref(info))
        return StreamedOutput(
            self.network.outputs[output].name,
            info.dimension,
            None if info.look_back < 0 else info.look_back,
            info.look_ahead,
            Fraction(info.output_columns, info.input_columns),
        )

    def runner(self, device: str) -> Runner:
        check_device(device, self.session.device)
        if not self._runner or self._runner[1] != os.getpid():
            self._runner = self.session._lanes.any(device), os.getpid()
            self.session.device = device
        return self._runner[0]

    def find_axes(self, shapes: tuple[Shape, ...]) -> Shape:
        known = self._axes_of.get(shapes)
        if known is None:
            ports = (as_port * len(shapes))()
            for port, shape in zip(ports, shapes, strict=True):
                port.rank = len(shape)
                port.dims = tuple(shape[:MAX_RANK])
            axes = (c_int64 * len(self.axes))()
            call(c.as_streaming_find_axes, self.network._handle, ports, axes)
            known = tuple(axes)
            remember(self._axes_of, shapes, known)
        return known

    def output_shapes(self, state: "_State", length: int, ends: bool) -> list[Shape]:
        key = state.axes, c.as_streamer_phase(state.handle), length, ends
        shapes = self._shapes_of.get(key)
        if shapes is None:
            ports = (as_port * len(self.outputs))()
            call(c.as_streamer_outputs, state.handle, c_int64(length), c_bool(ends), ports)
            shapes = [tuple(port.dims[: port.rank]) for port in ports]
            remember(self._shapes_of, key, shapes)
        return shapes


def _forms(inputs: Sequence[Any]) -> list[object]:
    return [(library := library_of(type(array))) and library.form(array) for array in inputs]


class _State:
    """A stream in C, for one value of each other axis."""

    def __init__(self, runner: Runner, device: str, axes: Shape) -> None:
        self.runner, self.device, self.axes, self.process = runner, device, axes, os.getpid()
        self.checked: tuple[list[object], int] = [], 0  # the forms of the last inputs, and their length
        with runner._lock:
            self.handle = create(c.as_streamer_open, runner._handle, (c_int64 * len(axes))(*axes))
        own(self, self.handle, c.as_streamer_close, runner)


class Stream:
    """From `Session.open_stream`. The results of its pushes and of `finish`, joined, are those of one call.

    The first push fixes the other axes, and takes the state's memory. Dropping the stream frees that.
    """

    def __init__(self, streaming: Streaming) -> None:
        self._streaming = streaming
        self._state: _State | None = None
        # Stand-ins for the last push's inputs, with no columns. None until the stream has started.
        self._no_chunk: list[Any] | None = None

    @property
    def axis(self) -> str:
        return self._streaming.axes[self._streaming.axis]

    @property
    def outputs(self) -> tuple[StreamedOutput, ...]:
        return self._streaming.outputs

    def state_bytes(self, **axes: int) -> int:
        """The memory that a stream holds at these values of the other axes, which default to 1."""
        names = self._streaming.axes
        for name in axes.keys() - names:
            raise Error("invalid_argument", name, f"there is no axis {name!r}; the axes are {names}")
        values = (c_int64 * len(names))(*(whole(axes.get(name, 1), name) for name in names))
        size = c_uint64()
        call(c.as_streaming_state_bytes, self._streaming.network._handle, values, byref(size))
        return size.value

    def push(self, *inputs: Any, **named_inputs: Any) -> Any:
        """Takes the next chunk of each input, of any length, and gives all the output that is now settled.

        An input without the axis comes whole, the same with each push. A refused push changes nothing.
        """
        return run_pushes([Push(self, in_order(self._streaming.ports, inputs, named_inputs), False)])[0]

    def finish(self) -> Any:
        """Ends the stream, and gives the rest of the output."""
        return run_pushes([Push(self, None, True)])[0]

    def reset(self) -> None:
        """Forgets all input, so that the next push starts a new stream."""
        with self._streaming.lock:
            self._no_chunk = None
            if self._state:
                c.as_streamer_reset(self._state.handle)

    def __reduce__(self) -> NoReturn:
        refuse_pickling(self)


class Push:
    """One stream's part of a call. Without inputs it has no columns."""

    library: Library
    state: _State

    def __init__(self, stream: Stream, inputs: Sequence[Any] | None, ends: bool) -> None:
        if inputs and not all(map(library_of, map(type, inputs))):
            ports = stream._streaming.ports
            inputs = [adopt(array, port.name) for array, port in zip(inputs, ports, strict=True)]
        self.stream, self.inputs, self.ends = stream, inputs, ends
        self.arrays: list[Any] = []
        self.results: list[Any] = []

    def prepare(self, process: int) -> None:
        """Checks the inputs, and makes the results. The caller holds the lock of the streams."""
        streaming = self.stream._streaming
        inputs = self.stream._no_chunk if self.inputs is None else self.inputs
        if inputs is None:
            raise Error("invalid_argument", "stream", "the stream has had no input to finish")
        library = library_of(type(inputs[0]))
        assert library
        if library.is_tracing():
            raise Error("unsupported", "stream", "a push cannot be traced or exported")
        self.library = library
        state = self.stream._state
        if not state or state.process != process or state.checked[0] != _forms(inputs):
            state = self._check(inputs)
        self.state, self.length = state, state.checked[1]
        self.arrays = [*map(library.packed, inputs)]
        shapes = streaming.output_shapes(self.state, self.length, self.ends)
        wanted = zip(shapes, streaming.network.outputs, strict=False)
        self.results = [library.empty(inputs[0], shape, port) for shape, port in wanted]

    def queue(self) -> int:
        return self.library.stream(self.arrays[0])

    def _check(self, inputs: Sequence[Any]) -> _State:
        streaming, device = self.stream._streaming, self.library.device(inputs[0])
        for array, port in zip(inputs, streaming.ports, strict=True):
            check_array(array, port, self.library, device)
        axes = streaming.find_axes(tuple(array.shape for array in inputs))
        state = self._find_state(device, (*axes[: streaming.axis], 0, *axes[streaming.axis + 1 :]))
        state.checked = _forms(inputs), axes[streaming.axis]
        return state

    def _find_state(self, device: str, axes: Shape) -> _State:
        stream, state = self.stream, self.stream._state
        if state and (state.axes, state.device, state.process) == (axes, device, os.getpid()):
            return state
        if state and stream._no_chunk is not None:
            for name, old, new in zip(stream._streaming.axes, state.axes, axes, strict=True):
                if old != new:
                    raise Error("invalid_size", name, f"{name} is {new}, but the stream started with {old}")
            fault = f"the stream started on {state.device} in process {state.process}, and cannot move"
            raise Error("invalid_argument", "device", fault)
        stream._state = _State(stream._streaming.runner(device), device, axes)
        return stream._state

    def note_start(self) -> None:
        """Keeps what `finish` needs. The caller may reuse an input without the axis, so that is copied."""
        streaming = self.stream._streaming
        if self.stream._no_chunk is None:
            self.stream._no_chunk = []
            axis = self.stream.axis
            for array, port in zip(self.arrays, streaming.ports, strict=True):
                lengths = zip(port.shape, array.shape, strict=True)
                stand_in = self.library.empty(
                    array, tuple(0 if name == axis else n for name, n in lengths), port
                )
                if axis not in port.shape:
                    stand_in[...] = array
                self.stream._no_chunk.append(stand_in)


def _launch(pushes: Sequence[Push]) -> None:
    first = pushes[0]
    addresses = [push.library.pointer(array) for push in pushes for array in push.arrays + push.results]
    pointers = (c_uint64 * len(addresses))(*addresses)
    starts = range(
        addressof(pointers), addressof(pointers) + 8 * len(addresses), 8 * len(addresses) // len(pushes)
    )
    rows = [
        as_push(push.state.handle, push.length, push.ends, start, start + 8 * len(push.arrays))
        for push, start in zip(pushes, starts, strict=True)
    ]
    runner = first.state.runner
    queue = c_void_p(first.queue())
    with runner._lock:
        call(c.as_session_push, runner._handle, (as_push * len(rows))(*rows), len(rows), queue)


def run_pushes(pushes: Sequence[Push], names_items: bool = False) -> list[Any]:
    """All or none. The streams are of one session and axis."""
    first, process = pushes[0], os.getpid()
    with first.stream._streaming.lock:
        for place, push in enumerate(pushes):
            try:
                if push.stream._streaming is not first.stream._streaming:
                    raise Error("invalid_argument", "stream", "the streams of a call must have one axis")
                push.prepare(process)
                if push.library is not first.library and push.queue() != first.queue():
                    raise Error(
                        "invalid_argument", "chunk", "its library has another current stream than the first's"
                    )
            except Error as error:
                raise (of_item(error, place) if names_items else error) from None
        _launch(pushes)
        for push in pushes:
            push.note_start()
    return [push.results[0] if len(push.results) == 1 else tuple(push.results) for push in pushes]


def as_push_of(entry: Any, streamings: Iterable[Streaming]) -> Push:
    """From (stream, chunk) or (stream, chunk, ends). A chunk of None ends the stream."""
    if not isinstance(entry, tuple | list) or len(entry) not in (2, 3) or not isinstance(entry[0], Stream):
        raise Error("wrong_type", "pushes", "a push is (stream, chunk) or (stream, chunk, ends)")
    stream, chunk, *ends = entry
    if stream._streaming not in streamings:
        raise Error("invalid_argument", "stream", "the stream is of another session")
    if chunk is None:
        return Push(stream, None, True)
    ports = stream._streaming.ports
    if isinstance(chunk, Mapping):
        return Push(stream, in_order(ports, (), chunk), any(ends))
    return Push(
        stream, in_order(ports, chunk if isinstance(chunk, tuple | list) else (chunk,), {}), any(ends)
    )


def push_many(entries: Iterable[Any], streamings: Iterable[Streaming]) -> list[Any]:
    pushes = []
    for place, entry in enumerate(entries):
        if place == MAX_ITEMS:
            raise Error("limit_exceeded", "pushes", f"a call may have at most {MAX_ITEMS} pushes")
        try:
            pushes.append(as_push_of(entry, streamings))
        except Error as error:
            raise of_item(error, place) from None
    return run_pushes(pushes, names_items=True) if pushes else []
