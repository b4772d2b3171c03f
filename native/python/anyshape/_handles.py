"""Devices, networks and plans: the C library's handles, each destroyed with the last reference to it."""

import copy
import itertools
import json
import os
import sys
import tempfile
import warnings
import weakref
from collections.abc import Mapping, Sequence
from ctypes import byref, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NoReturn, TypeVar, get_args

from ._library import (
    ANY,
    Error,
    as_buckets,
    as_device_options,
    as_free_axis,
    as_memory_stats,
    as_model_options,
    as_port,
    as_range,
    c,
    c_string,
    call,
    create,
    text,
    whole,
)
from ._values import Values, input_values

FilePath = str | os.PathLike[str]
ModelSource = FilePath | bytes | bytearray | memoryview
FreeAxes = Mapping[str, tuple[str, int]]
Shape = tuple[int, ...]
Ranges = Mapping[str, tuple[int, int]]
Buckets = Mapping[str, Sequence[int]]
Precision = Literal["f32", "tf32", "f16", "bf16"]  # in the order of as_precision


def precision_code(precision: Precision) -> int:
    names = get_args(Precision)
    if precision not in names:
        raise Error("invalid_argument", "precision", f"the precision is {precision!r}; use one of {names}")
    return names.index(precision)


def _destroy(function: Any, handle: c_void_p, process: int, _needed: tuple[object, ...]) -> None:
    # A forked child has its parent's handles, but not the threads and the GPU that they stand for.
    if os.getpid() == process:
        function(handle)


def own(owner: object, handle: c_void_p, destroy: Any, *needed: object) -> None:
    """Destroys the handle with its owner, and keeps what it needs until then."""
    # At exit other threads may still be calling, and the system frees everything.
    finalizer: Any = weakref.finalize(owner, _destroy, destroy, handle, os.getpid(), needed)
    finalizer.atexit = False


_H = TypeVar("_H", bound="Handle")


class Handle:
    """Owns something in C that its users cannot change. A copy is the object itself, as for a tuple."""

    def __copy__(self: _H) -> _H:
        return self

    def __deepcopy__(self: _H, _memo: object) -> _H:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        refuse_pickling(self)


def refuse_pickling(owner: object) -> NoReturn:
    raise Error(
        "unsupported",
        "",
        f"a {type(owner).__name__} lives in the C library and cannot be pickled; "
        "give the other process the model and the plan, and make it there",
    )


class Device(Handle):
    """Stays open for the life of the process, so that its compiled kernels do."""

    def __init__(self, name: str, threads: int) -> None:
        # NVIDIA's wheels may be on any part of the path, not only beside this package.
        folders = [os.path.abspath(f) for f in sys.path if os.path.isdir(os.path.join(f, "nvidia"))]
        options = as_device_options(threads=threads, package_folders=c_string(":".join(folders)))
        self.handle = create(c.as_device_open, c_string(name), byref(options))
        self.model = text(c.as_device_name(self.handle))

    def reclaim(self) -> int:
        """Gives its cached memory back to the system, and returns how many bytes."""
        stats = as_memory_stats()
        c.as_device_get_memory_stats(self.handle, byref(stats))
        c.as_device_reclaim(self.handle)
        return int(stats.cached_bytes)


open_devices: dict[tuple[str, int], Device] = {}
os.register_at_fork(after_in_child=open_devices.clear)


def open_device(name: str, threads: int = 0) -> Device:
    return open_devices.get((name, threads)) or open_devices.setdefault(
        (name, threads), Device(name, threads)
    )


def _current_gpu() -> str:
    """PyTorch's current device. Until PyTorch has started CUDA, nothing can have changed that from 0."""
    torch = sys.modules.get("torch")
    return f"cuda:{torch.cuda.current_device() if torch and torch.cuda.is_initialized() else 0}"


def device_name(device: object) -> str:
    """The one spelling, "cpu" or "cuda:N", of a name or a torch.device."""
    name = str(device)
    if name == "auto":
        try:
            open_device(_current_gpu())
        except Error as error:
            if error.code != "unavailable":
                raise
            if error.path != "cuda":  # which means that there is no GPU
                message = f"anyshape takes the CPU, as it cannot use {error.path}: {error.message}"
                warnings.warn(message, RuntimeWarning, stacklevel=1)
            return "cpu"
    return _current_gpu() if name in ("auto", "cuda") else name


@dataclass(frozen=True)
class Port:
    """An input or output. A length that changes is the name of its axis, or None if it is derived.

    `dtype` is "f32", "f16", "bf16", "bool", "i8", "u8", "i32", "u32" or "i64".
    """

    name: str
    dtype: str
    shape: tuple[int | str | None, ...]


@dataclass(frozen=True)
class Stats:
    """A session's counts since it was created; as_session_stats in anyshape.h defines them."""

    calls: int
    patched_nodes: int
    unplanned_calls: int
    fallback_calls: int
    modules_loaded: int
    allocations: int
    instantiations: int
    graphs: int
    arena_bytes: int
    last_event: str
    tuned_pairs: int
    dated_pairs: int
    untuned_pairs: int
    plan_note: str


def _describe(network: c_void_p, place: int, port: as_port) -> Port:
    def changing(dimension: int) -> str | None:
        name = c.as_network_dimension_name(network, place, dimension)
        return None if name is None else text(name)

    shape = tuple(changing(d) if length == ANY else length for d, length in enumerate(port.dims[: port.rank]))
    return Port(text(port.name), text(c.as_dtype_name(port.dtype)), shape)


def model_options(precision: Precision, free_axes: FreeAxes | None, pins: Values | None) -> as_model_options:
    axes = [
        as_free_axis(c_string(port), whole(dimension, name, 32), c_string(name))
        for name, (port, dimension) in (free_axes or {}).items()
    ]
    return as_model_options(
        precision=precision_code(precision),
        free_axes=(as_free_axis * len(axes))(*axes),
        free_axis_count=len(axes),
        pins=input_values(pins or {}),
        pin_count=len(pins or {}),
    )


def _file_version(path: FilePath) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class _Source:
    """Enough to read a model again, which spares every network a copy of it."""

    path: str
    version: tuple[int, ...]
    free_axes: FreeAxes | None
    pins: Values | None


class Network(Handle):
    """An ONNX model, read and fused. Sessions of one Network share its weights on each device.

    `path` names the file, or is its contents as bytes.
    `free_axes` names dimensions that the file has fixed: {"height": ("image", 2)}.
    `pins` makes inputs constants, from numbers or arrays: {"sr": 16000}.
    `stream_axis` gives the form that takes this axis in chunks, which only streams run.
    """

    def __init__(
        self,
        path: ModelSource,
        precision: Precision = "f32",
        free_axes: FreeAxes | None = None,
        pins: Values | None = None,
        stream_axis: str | None = None,
    ) -> None:
        chosen = model_options(precision, free_axes, pins)
        chosen.stream_axis = None if stream_axis is None else c_string(stream_axis)
        options = byref(chosen)
        self._source: _Source | None = None
        if isinstance(path, bytes | bytearray | memoryview):
            contents = bytes(path)
            handle = create(c.as_network_from_onnx_bytes, contents, c_size_t(len(contents)), options)
        else:
            self._source = _Source(
                os.path.abspath(path), _file_version(path), *copy.deepcopy((free_axes, pins))
            )
            handle = create(c.as_network_from_onnx, c_string(path), options)
        self._take(handle, precision, stream_axis)

    @classmethod
    def _adopt(cls, handle: c_void_p, precision: Precision) -> "Network":
        """For a network that did not come from an ONNX file."""
        network = object.__new__(cls)
        network._source = None
        network._take(handle, precision, None)
        return network

    def _take(self, handle: c_void_p, precision: Precision, stream_axis: str | None) -> None:
        self._handle = handle
        self.stream_axis = stream_axis
        self._streaming_forms: dict[str, Network] = {}
        own(self, handle, c.as_network_destroy)
        inputs = (as_port * c.as_network_input_count(handle))()
        outputs = (as_port * c.as_network_output_count(handle))()
        call(c.as_network_ports, handle, None, inputs, outputs)
        self.precision = precision
        ports = tuple(_describe(handle, place, port) for place, port in enumerate([*inputs, *outputs]))
        self.inputs, self.outputs = ports[: len(inputs)], ports[len(inputs) :]
        self.axes = tuple(
            text(c.as_network_axis_name(handle, axis)) for axis in range(c.as_network_axis_count(handle))
        )
        names = (c.as_network_data_axis_name(handle, index) for index in itertools.count())
        self.data_axes = tuple(map(text, itertools.takewhile(bool, names)))

    def streaming_form(self, axis: str) -> "Network":
        """The same model with `stream_axis`. The first call for an axis reads its file again."""
        if axis == self.stream_axis:
            return self
        if axis not in self._streaming_forms:
            source = self._source
            if source is None:
                fault = f"a network keeps no copy of its bytes; load them with stream_axis={axis!r}"
                raise Error("unsupported", "axis", fault)
            form = Network(source.path, self.precision, source.free_axes, source.pins, axis)
            if _file_version(source.path) != source.version:
                raise Error("invalid_model", source.path, f"{source.path} has changed since it was loaded")
            self._streaming_forms.setdefault(axis, form)
        return self._streaming_forms[axis]


def as_network(
    model: Network | ModelSource, precision: Precision | None, default: Precision = "f32"
) -> Network:
    if not isinstance(model, Network):
        return Network(model, precision or default)
    if precision not in (None, model.precision):
        raise Error("invalid_argument", "precision", f"the network's precision is already {model.precision}")
    return model


class Plan(Handle):
    """The kernels that won for each layer and group of sizes. It comes from `tune` or `Plan.load`."""

    def __init__(self, handle: c_void_p, precision: Precision) -> None:
        self._handle = handle
        self.precision = precision
        own(self, handle, c.as_plan_destroy)

    @staticmethod
    def load(path: FilePath) -> "Plan":
        plan = Plan(create(c.as_plan_load, c_string(path)), "f32")
        plan.precision = read_plan(path)["network"]["precision"]
        return plan

    def save(self, path: FilePath) -> None:
        """Replaces the file by rename, so a failure leaves the earlier one whole."""
        call(c.as_plan_save, self._handle, c_string(path))

    @property
    def ranges(self) -> Ranges:
        """The sizes that it covers. A plan for ragged batches also has "item_count" and "total_size"."""
        spans = json.loads(self._contents())["ranges"]
        return {axis: (span["min"], span["max"]) for axis, span in spans.items()}

    def _contents(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "plan.json"))
            return Path(folder, "plan.json").read_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_plan, (self._contents(),)


def _unpickle_plan(contents: bytes) -> Plan:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plan.json").write_bytes(contents)
        return Plan.load(Path(folder, "plan.json"))


def read_plan(path: FilePath) -> Any:
    return json.loads(Path(path).read_bytes())


def size_arguments(ranges: Ranges, buckets: Buckets) -> tuple[object, ...]:
    """The ranges and buckets as as_plan_create and as_plan_widen take them."""
    spans = [
        as_range(c_string(axis), whole(low, axis), whole(high, axis)) for axis, (low, high) in ranges.items()
    ]
    cuts = [
        as_buckets(c_string(axis), (c_int64 * len(bounds))(*(whole(b, axis) for b in bounds)), len(bounds))
        for axis, bounds in buckets.items()
    ]
    return (as_range * len(spans))(*spans), len(spans), (as_buckets * len(cuts))(*cuts), len(cuts)


def untuned_plan(network: Network, ranges: Ranges, buckets: Buckets) -> Plan:
    handle = create(c.as_plan_create, network._handle, *size_arguments(ranges, buckets))
    return Plan(handle, network.precision)
