"""libanyshape as ctypes sees it: the structs and functions of anyshape.h. Each call releases the GIL."""

import ctypes
import operator
import os
from ctypes import (
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

ANY = -1
MAX_RANK = 6
MAX_ITEMS = 1024
ITEM_COUNT, TOTAL_SIZE = "item_count", "total_size"  # the axes that a plan for ragged batches adds
_ITEM_PATH = "/items/"


class Error(RuntimeError):
    """A refusal or failure. `code` is the C status's name, such as "invalid_size"; `path` says where."""

    def __init__(self, code: str, path: str, message: str) -> None:
        super().__init__(code, path, message)
        self.code = code
        self.path = path
        self.message = message

    @property
    def item(self) -> int | None:
        """The place of the item for which a ragged batch was refused, if it is one item's fault."""
        number = self.path.removeprefix(_ITEM_PATH)
        is_named = self.path.startswith(_ITEM_PATH) and self.message.startswith(f"item {number}: ")
        return int(number) if is_named and number.isdecimal() else None

    def __str__(self) -> str:
        is_placed = self.path in self.message or self.item is not None
        return self.message if is_placed else f"{self.path}: {self.message}"


def of_item(error: Error, item: int) -> Error:
    """The error as C gives it for an item of a batch."""
    return Error(error.code, f"{_ITEM_PATH}{item}", f"item {item}: {error.message}")


def without_item(failure: Exception) -> Exception:
    """Undoes `of_item`, for a caller who knows nothing of the batch."""
    if not isinstance(failure, Error) or failure.item is None:
        return failure
    return Error(failure.code, "", failure.message.partition(": ")[2])


class Sized(Structure):
    """A struct that starts with its own size."""

    def __init__(self, **fields: object) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)
        # ctypes wraps an integer that does not fit around, in silence.
        for name, value in fields.items():
            if type(value) is int and getattr(self, name) != value:
                raise Error("invalid_argument", name, f"{name} is {value}, which is out of range")


class as_error(Structure):
    _fields_ = (
        ("status", c_int),
        ("line", c_uint32),
        ("column", c_uint32),
        ("path", c_char * 256),
        ("message", c_char * 1024),
    )


class as_port(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("dims", c_int64 * MAX_RANK),
        ("bytes", c_size_t),
    )


class as_device_options(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("threads", c_uint32),
        ("cache_folder", c_char_p),
        ("package_folders", c_char_p),
        ("compiler_is_optional", c_bool),
    )


class as_conv(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        *((name, c_int) for name in ("pass", "precision", "layout", "filter_layout")),
        *((name, c_int64) for name in ("batch", "height", "width", "channels", "filters", "groups")),
        *((name, c_int64 * 2) for name in ("filter", "stride", "dilation", "pad_before", "pad_after")),
        ("alpha", c_float),
        ("beta", c_float),
        ("bias", c_bool),
        ("residual", c_bool),
        ("activation", c_int),
        ("leaky_slope", c_float),
        ("allow_unrepeatable", c_bool),
    )


class as_free_axis(Structure):
    _fields_ = (("input", c_char_p), ("dimension", c_int32), ("name", c_char_p))


class as_input_value(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("dims", c_int64 * MAX_RANK),
        ("data", c_char_p),
    )


class as_model_options(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("precision", c_int),
        ("free_axes", ctypes.POINTER(as_free_axis)),
        ("free_axis_count", c_int32),
        ("pins", ctypes.POINTER(as_input_value)),
        ("pin_count", c_int32),
        ("stream_axis", c_char_p),
        ("drops_model", c_bool),
    )


class as_check_options(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("inputs", ctypes.POINTER(as_input_value)),
        ("input_count", c_int32),
        ("tolerance", c_double),
    )


class as_comparison(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("fused", c_char_p),
        ("verdict", c_int),
        ("error", c_double),
        ("largest", c_double),
        ("overflows", c_int64),
        ("nans_in_f32", c_int64),
    )


class as_check(Structure):
    _fields_ = (
        ("passes", c_bool),
        ("summary", c_char_p),
        ("tolerance", c_double),
        ("first", ctypes.POINTER(as_comparison)),
        ("layers", ctypes.POINTER(as_comparison)),
        ("layer_count", c_int32),
        ("outputs", ctypes.POINTER(as_comparison)),
        ("output_count", c_int32),
    )


class as_range(Structure):
    _fields_ = (("axis", c_char_p), ("low", c_int64), ("high", c_int64))


class as_buckets(Structure):
    _fields_ = (("axis", c_char_p), ("bounds", ctypes.POINTER(c_int64)), ("bound_count", c_int32))


class as_tune_progress(Structure):
    _fields_ = (("done", c_int64), ("total", c_int64), ("timed", c_int64), ("text", c_char_p))


ProgressFunction = ctypes.CFUNCTYPE(c_bool, c_void_p, ctypes.POINTER(as_tune_progress))


class as_tune_options(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("budget_ms", c_uint32),
        ("max_workspace_bytes", c_uint64),
        ("max_variants", c_uint32),
        ("shard", c_uint32),
        ("shard_count", c_uint32),
        ("use_cudnn", c_bool),
        ("checkpoint_path", c_char_p),
        ("progress", ProgressFunction),
        ("context", c_void_p),
    )


class as_session_options(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("max_graphs", c_uint32),
        ("max_arena_bytes", c_uint64),
        ("accept_foreign_plan", c_bool),
        ("max_trace_rows", c_uint32),
    )


RoomFunction = ctypes.CFUNCTYPE(c_bool, c_void_p, c_void_p)


class as_results(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("pointers", c_void_p),
        ("capacities", c_void_p),
        ("ports", c_void_p),
        ("make_room", RoomFunction),
        ("context", c_void_p),
    )


class as_item(Structure):
    _fields_ = (("axes", c_void_p), ("inputs", c_void_p), ("outputs", c_void_p), ("results", c_void_p))


class as_session_stats(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("calls", c_uint64),
        ("patched_nodes", c_uint64),
        ("unplanned_calls", c_uint64),
        ("fallback_calls", c_uint64),
        ("cudnn_calls", c_uint64),
        ("modules_loaded", c_uint64),
        ("allocations", c_uint64),
        ("instantiations", c_uint64),
        ("graphs", c_uint64),
        ("arena_bytes", c_uint64),
        ("last_event", c_char * 256),
        ("tuned_pairs", c_uint64),
        ("dated_pairs", c_uint64),
        ("untuned_pairs", c_uint64),
        ("plan_note", c_char * 256),
        ("load_note", c_char * 256),
    )


class as_save_options(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("plan", c_void_p),
        ("sessions", ctypes.POINTER(c_void_p)),
        ("session_count", c_int32),
    )


class as_memory_stats(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        *((f"{name}_bytes", c_uint64) for name in ("used", "peak_used", "cached", "limit")),
        *((name, c_uint64) for name in ("allocations", "system_allocations", "reclaims", "failures")),
    )


def _load() -> ctypes.CDLL:
    path = os.environ.get("ANYSHAPE_LIBRARY") or str(Path(__file__).with_name("libanyshape.so"))
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"{error}. Install anyshape with pip, or set ANYSHAPE_LIBRARY to a build's lib/libanyshape.so"
        ) from None
    # Other functions return an int. None has argtypes, which would slow each call: callers give ctypes
    # objects, bytes, None, and Python integers only where C takes 32 bits.
    for name in "as_version", "as_status_name", "as_dtype_name", "as_device_name", "as_network_axis_name":
        getattr(library, name).restype = c_char_p
    library.as_network_data_axis_name.restype = c_char_p
    library.as_network_dimension_name.restype = c_char_p
    library.as_network_stream_axis.restype = c_char_p
    library.as_device_is_gpu.restype = c_bool
    library.as_network_axis_element.restype = c_bool
    return library


c = _load()


def text(value: bytes) -> str:
    return value.decode(errors="replace")


def version() -> str:
    return text(c.as_version())


def c_string(value: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise Error("invalid_argument", "", f"{value!r} holds a null character")
    return encoded


def whole(value: int, name: str, bits: int = 64) -> int:
    """An integer that fits in a signed one of C's."""
    value = operator.index(value)
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise Error("invalid_argument", name, f"{name} has the value {value}, which is past {bits} bits")
    return value


def exception(error: as_error) -> Error:
    place = f" (line {error.line}, column {error.column})" if error.line else ""
    return Error(text(c.as_status_name(error.status)), text(error.path), text(error.message) + place)


def call(function: Any, *arguments: object) -> None:
    """Calls a function whose last parameter is an as_error, and raises that."""
    error = as_error()
    if function(*arguments, ctypes.byref(error)):
        raise exception(error)


def create(function: Any, *arguments: object) -> c_void_p:
    """The same for a function that gives a handle."""
    handle = c_void_p()
    call(function, *arguments, ctypes.byref(handle))
    return handle
