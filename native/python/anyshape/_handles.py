"""Devices, networks and plans: the C library's handles, each destroyed with the last reference to it."""

import contextlib
import itertools
import json
import os
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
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
    as_save_options,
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
        "give the other process the session, and make it there",
    )


def package_folders() -> str:
    """NVIDIA's wheels may be on any part of the path, not only beside this package."""
    return ":".join(os.path.abspath(f) for f in sys.path if os.path.isdir(os.path.join(f, "nvidia")))


class Device(Handle):
    """Stays open for the life of the process, so that its compiled kernels do."""

    def __init__(self, name: str, threads: int, compiler_is_optional: bool) -> None:
        options = as_device_options(
            threads=threads,
            package_folders=c_string(package_folders()),
            compiler_is_optional=compiler_is_optional,
        )
        self.handle = create(c.as_device_open, c_string(name), byref(options))
        self.model = text(c.as_device_name(self.handle))

    def reclaim(self) -> int:
        """Gives its cached memory back to the system, and returns how many bytes."""
        stats = as_memory_stats()
        c.as_device_get_memory_stats(self.handle, byref(stats))
        c.as_device_reclaim(self.handle)
        return int(stats.cached_bytes)


open_devices: dict[tuple[str, int, bool], Device] = {}
os.register_at_fork(after_in_child=open_devices.clear)


def open_device(name: str, threads: int = 0, compiler_is_optional: bool = False) -> Device:
    """Where there is a compiler, all callers share one device, and so its memory and kernels."""
    key = name, threads, compiler_is_optional
    if compiler_is_optional and key not in open_devices:
        with contextlib.suppress(Error):
            return open_device(name, threads)
    return open_devices.get(key) or open_devices.setdefault(key, Device(*key))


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
    load_note: str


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
        if isinstance(path, bytes | bytearray | memoryview):
            contents = bytes(path)
            self._adopt(create(c.as_network_from_onnx_bytes, contents, c_size_t(len(contents)), options))
        else:
            self._adopt(create(c.as_network_from_onnx, c_string(path), options))

    @staticmethod
    def _of(handle: c_void_p, is_saved: bool = False) -> "Network":
        network = object.__new__(Network)
        network._adopt(handle, is_saved)
        return network

    def _adopt(self, handle: c_void_p, is_saved: bool = False) -> None:
        """`is_saved`: it is from a saved session, whose kernels may spare it a compiler."""
        self._handle = handle
        own(self, handle, c.as_network_destroy)
        inputs = (as_port * c.as_network_input_count(handle))()
        outputs = (as_port * c.as_network_output_count(handle))()
        call(c.as_network_ports, handle, None, inputs, outputs)
        self.precision: Precision = get_args(Precision)[c.as_network_precision(handle)]
        stream_axis = c.as_network_stream_axis(handle)
        self.stream_axis = None if stream_axis is None else text(stream_axis)
        self._streaming_forms: dict[str, Network] = {}
        self._is_saved = is_saved
        ports = tuple(_describe(handle, place, port) for place, port in enumerate([*inputs, *outputs]))
        self.inputs, self.outputs = ports[: len(inputs)], ports[len(inputs) :]
        self.axes = tuple(
            text(c.as_network_axis_name(handle, axis)) for axis in range(c.as_network_axis_count(handle))
        )
        names = (c.as_network_data_axis_name(handle, index) for index in itertools.count())
        self.data_axes = tuple(map(text, itertools.takewhile(bool, names)))

    def streaming_form(self, axis: str) -> "Network":
        """The same model with `stream_axis`."""
        if axis == self.stream_axis:
            return self
        if axis not in self._streaming_forms:
            handle = create(c.as_network_streaming_form, self._handle, c_string(axis))
            self._streaming_forms.setdefault(axis, Network._of(handle, self._is_saved))
        return self._streaming_forms[axis]

    def _save(self, path: FilePath, plan: "Plan | None" = None, sessions: Sequence[c_void_p] = ()) -> None:
        options = as_save_options(
            plan=plan._handle if plan else None,
            sessions=(c_void_p * len(sessions))(*sessions),
            session_count=len(sessions),
        )
        call(c.as_network_save, self._handle, byref(options), c_string(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_network, (saved_bytes(self._save),)


def saved_bytes(save: Callable[[Path], None]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        save(Path(folder, "saved"))
        return Path(folder, "saved").read_bytes()


def load_parts(path: ModelSource) -> "tuple[Network, Plan | None]":
    """Of a saved session."""
    handle, plan = c_void_p(), c_void_p()
    if isinstance(path, bytes | bytearray | memoryview):
        contents = bytes(path)
        call(c.as_network_load_bytes, contents, c_size_t(len(contents)), byref(handle), byref(plan))
    else:
        call(c.as_network_load, c_string(path), byref(handle), byref(plan))
    network = Network._of(handle, is_saved=True)
    return network, Plan(plan, network.precision) if plan else None


def _unpickle_network(contents: bytes) -> Network:
    return load_parts(contents)[0]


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
        return saved_bytes(self.save)

    def _is_for_gpus(self) -> bool:
        return any(device["target"]["kind"] == "cuda" for device in json.loads(self._contents())["devices"])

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
