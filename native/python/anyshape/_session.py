"""Running a network on the caller's arrays."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from ._arrays import Library, check_array, library_of, refuse
from ._handles import (
    FilePath,
    ModelSource,
    Network,
    Plan,
    Precision,
    Shape,
    Stats,
    as_network,
    device_name,
    saved_bytes,
)
from ._items import Items, in_order, unpack
from ._lanes import Lanes, check_device
from ._library import Error, as_session_options
from ._runner import Runner, remember
from ._steering import Elements, Steering
from ._streams import Stream, Streaming, push_many


class Session:
    """Runs a network at any size: `y = session(x)`. Threads may share one.

    `model` is an ONNX file or a Network, and `plan` a plan file or a Plan. Without a plan, the cost model
    chooses kernels, which are compiled at the first call of each class of sizes. The precision is the plan's,
    else f32. With a `device`, all is set up at once; without, at the first call, on its arrays' device.
    `threads` is how many threads run CPU kernels, or compile a GPU's; 0 is one for each CPU.
    The other options are those of as_session_options, where 0 selects the default.
    """

    def __init__(
        self,
        model: Network | ModelSource,
        plan: Plan | FilePath | None = None,
        *,
        device: object = None,
        threads: int = 0,
        precision: Precision | None = None,
        max_graphs: int = 0,
        max_arena_bytes: int = 0,
        accept_foreign_plan: bool = False,
        max_trace_rows: int = 0,
    ) -> None:
        self.plan = plan if plan is None or isinstance(plan, Plan) else Plan.load(plan)
        self.network = network = as_network(model, precision, self.plan.precision if self.plan else "f32")
        self.device = None if device is None else device_name(device)
        options = as_session_options(
            max_graphs=max_graphs,
            max_arena_bytes=max_arena_bytes,
            accept_foreign_plan=bool(accept_foreign_plan),
            max_trace_rows=max_trace_rows,
        )
        new = functools.partial(
            Runner,
            network._handle,
            network,
            plan=self.plan,
            options=options,
            threads=threads,
            is_saved=network._is_saved,
        )
        self._lanes = Lanes(new, max_trace_rows, take_turns=max_arena_bytes > 0)
        self._streamings: dict[str, Streaming] = {}
        self._stream_options: dict[str, Any] = {
            "threads": threads,
            "max_graphs": max_graphs,
            "max_arena_bytes": max_arena_bytes,
        }
        self._steering = Steering(network)
        self._known_sizes: dict[object, tuple[Shape, list[Shape]]] = {}
        if self.device:
            self._runner()

    def __call__(self, *inputs: Any, out: Any = None, seed: Any = None, **named_inputs: Any) -> Any:
        """Queues one call on the current stream of the inputs' library, and returns arrays of that library.

        Several outputs come as a tuple. They are new arrays unless `out` gives them. Only inputs that are
        not contiguous are copied. No gradient is recorded. An input that steers the model may be a plain
        integer, a list or any array. `seed` is for random operators, which otherwise take a fresh one.
        Where sizes depend on data, the call waits until it knows them.
        """
        ports = self.network.inputs
        if seed is not None and any(port.name == "seed" for port in ports[len(inputs) :]):
            named_inputs["seed"], seed = seed, None
        if named_inputs or len(inputs) != len(ports) or not inputs:
            inputs = in_order(ports, inputs, named_inputs)
        steering = self._steering
        first = inputs[steering.first_array]
        library = library_of(type(first))
        if library is None:
            return Session.__call__(self, *steering.adopt_arrays(inputs), out=out, seed=seed)
        device = library.device(first)
        self._check_call(library, device)

        arrays = []
        shapes = []
        for array, port in zip(steering.arrays(inputs), steering.array_ports, strict=False):
            check_array(array, port, library, device)
            arrays.append(library.packed(array))
            shapes.append(array.shape)
        elements = steering.elements(inputs) if steering.places else ()
        pointers = [*map(library.pointer, arrays)]
        for place in steering.places:
            pointers.insert(place, 0)
        outputs: list[Any] = []

        def provide(shapes: list[Shape]) -> list[int]:
            if out is None:
                wanted = zip(shapes, self.network.outputs, strict=False)
                outputs[:] = [library.empty(first, shape, port) for shape, port in wanted]
            else:
                outputs[:] = self._given_outputs(out, shapes, library, device)
            return [*map(library.pointer, outputs)]

        # A compiled module replaces these when it gains a variant.
        known_sizes, lanes = self._known_sizes, self._lanes
        runner = lanes.take(device, library.is_capturing, first)
        self.device = device
        try:
            key = elements, *shapes
            sizes = known_sizes.get(key)
            if sizes is None:
                sizes = self._sizes(runner, steering.with_shapes(shapes), elements)
                remember(known_sizes, key, sizes)
            axes, output_shapes = sizes
            if self.network.data_axes:
                runner.run_sized(axes, pointers, provide, library.stream(first), seed)
            else:
                runner.run(axes, pointers + provide(output_shapes), library.stream(first), seed)
        finally:
            lanes.give_back(runner, device)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def run_many(
        self, items: Iterable[Any], *, offsets: Any = None, shapes: Any = None, seed: int | None = None
    ) -> list[Any]:
        """Queues a ragged batch, and returns for each item what a call with it alone would.

        An item is an array, or a tuple or dict of the inputs. The results are views of one allocation, unless
        their sizes depend on data. An invalid item refuses the batch, and the error's `item` is its place.

        With `offsets`, `items` is a packed buffer, or a tuple with one for each input, and item i is
        `buffer[offsets[i]:offsets[i + 1]]`. It gets leading dimensions of 1 up to its input's rank, or else
        `shapes`: one shape for each item, or one with a -1 for all.
        """
        if offsets is not None or shapes is not None:
            items = unpack(self.network.inputs, items, offsets, shapes)
        batch = Items(self._steering, items)
        if not batch.count:
            return []
        self._check_call(batch.library, batch.device)
        lanes = self._lanes
        runner = lanes.take(batch.device, batch.library.is_capturing, batch.first)
        self.device = batch.device
        try:
            return self._run_items(runner, batch, seed, shares_memory=True)
        finally:
            lanes.give_back(runner, batch.device)

    def _run_items(self, runner: Runner, items: Items, seed: int | None, shares_memory: bool) -> list[Any]:
        library, first, ports = items.library, items.first, self.network.outputs
        outputs: list[Any] = [None] * (items.count * len(ports))

        def provide(start: int, shapes: list[Shape]) -> list[int]:
            if shares_memory and not self.network.data_axes:
                arrays, pointers = library.empty_many(first, shapes, ports)
            else:
                arrays = [library.empty(first, *wanted) for wanted in zip(shapes, itertools.cycle(ports))]
                pointers = [*map(library.pointer, arrays)]
            outputs[start * len(ports) : start * len(ports) + len(arrays)] = arrays
            return pointers

        runner.run_many(items, provide, library.stream(first), seed)
        if len(ports) == 1:
            return outputs
        return [tuple(outputs[i : i + len(ports)]) for i in range(0, len(outputs), len(ports))]

    def open_stream(self, axis: str) -> Stream:
        """A stream that takes this axis in chunks. If the model cannot stream, the Error names the node.

        Unless the network was loaded with this `stream_axis`, the streams get a session of their own, with
        no plan.
        """
        if axis not in self._streamings:
            form = self.network.streaming_form(axis)
            if form is self.network:  # it shares the runners, and does not refer back to this object
                session = object.__new__(Session)
                vars(session).update(vars(self), _streamings={})
            else:
                session = Session(form, device=self.device, **self._stream_options)
            self._streamings.setdefault(axis, Streaming(session))
        return Stream(self._streamings[axis])

    def push_many(self, pushes: Iterable[Any]) -> list[Any]:
        """Advances different streams in one call, and gives each one's output. If one is refused, none moves.

        A push is `(stream, chunk)`, or `(stream, chunk, True)` if the stream ends with that chunk. A chunk of
        None finishes the stream. For several inputs, a chunk is a tuple or a dict.
        """
        return push_many(pushes, [*self._streamings.values()])

    def output_shapes(self, *input_shapes: Sequence[int] | int) -> list[Shape]:
        """Without running anything, so a length that depends on data is -1.

        For an input that steers the model, give its value.
        """
        given = in_order(self.network.inputs, input_shapes, {})
        shapes = self._steering.with_shapes([tuple(shape) for shape in self._steering.arrays(given)])
        return self._sizes(self._runner(), shapes, self._steering.elements(given))[1]

    def stats(self) -> Stats:
        return self._lanes.stats(self._known_device())

    def save_trace(self, path: FilePath) -> None:
        """Writes the sizes of the first `max_trace_rows` calls as CSV, which tuning takes as a trace."""
        self._lanes.save_trace(self._known_device(), path)

    def save(self, path: FilePath) -> None:
        """Writes one file for `anyshape.load`: the model, its weights, the plan and the compiled kernels.

        The kernels are those of the plan, and of the calls, batches and streams so far. The file is replaced
        by rename, so a failure leaves the earlier one whole.
        """
        spares = []
        if self.device is None and self.plan and not self.network._is_saved and self.plan._is_for_gpus():
            try:
                spares.append(self._lanes.spare(device_name("cuda")))
            except Error as error:
                if error.code not in ("unavailable", "plan_mismatch"):
                    raise
                warnings.warn(f"the file gets no compiled kernels: {error}", RuntimeWarning, stacklevel=2)
        self._save(path, spares)

    def _save(self, path: FilePath, spares: Sequence[Runner] = ()) -> None:
        sessions = [self, *(streaming.session for streaming in list(self._streamings.values()))]
        runners = {*spares, *(runner for session in sessions for runner in session._lanes.runners())}
        with contextlib.ExitStack() as locks:
            for runner in sorted(runners, key=id):  # one order, as another thread may be saving too
                locks.enter_context(runner._lock)
            self.network._save(path, self.plan, [runner._handle for runner in runners])

    def __copy__(self) -> "Session":
        """Another session of the same network, plan and options, with its own scratch memory and counts."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _lanes=self._lanes.twin(), _streamings={})
        if twin.device:
            twin._runner()
        return twin

    def __deepcopy__(self, _memo: object) -> "Session":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        from ._loading import unpickle_session  # which imports this module

        options = {**self._stream_options, "max_trace_rows": self._lanes._max_trace_rows}
        return unpickle_session, (saved_bytes(self._save), self.device, options)

    def _known_device(self) -> str:
        if self.device is None:
            raise Error("invalid_argument", "device", "the session has no device yet: name one, or call it")
        return self.device

    def _runner(self) -> Runner:
        return self._lanes.any(self._known_device())

    def _check_call(self, library: Library, device: str) -> None:
        if library.is_tracing():
            raise Error(
                "unsupported",
                "",
                "a session's call cannot be traced or exported, as PyTorch does not see what it computes; "
                "trace the module itself",
            )
        if device != self.device:
            check_device(device, self.device)

    def _sizes(
        self, runner: Runner, input_shapes: list[Shape], elements: Elements
    ) -> tuple[Shape, list[Shape]]:
        axes = runner.find_axes(input_shapes, elements)
        return axes, runner.output_shapes(axes)

    def _given_outputs(self, out: Any, shapes: list[Shape], library: Library, device: str) -> list[Any]:
        outputs = list(out) if isinstance(out, tuple | list) else [out]
        if len(outputs) != len(shapes):
            raise Error("invalid_argument", "out", f"out has {len(outputs)} arrays, not {len(shapes)}")
        for array, port, shape in zip(outputs, self.network.outputs, shapes, strict=True):
            check_array(array, port, library, device)
            if array.shape != shape:
                refuse("invalid_size", port, f"has the shape {tuple(array.shape)}; it must have {shape}")
            if library.packed(array) is not array or not library.is_writable(array):
                refuse("invalid_argument", port, "must be contiguous and writable, and need no gradient")
        library.mark_written(outputs)
        return outputs
