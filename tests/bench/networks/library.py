"""As much of libanyshape as the benchmark needs, with no layer between a timed call and the C function."""

import ctypes
from ctypes import byref, c_bool, c_char, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from workloads import Job, Size

PRECISION_F16 = 2


class Error(ctypes.Structure):
    _fields_ = [("codes", c_uint32 * 3), ("path", c_char * 256), ("message", c_char * 1024)]


class ModelOptions(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint32),
        ("precision", c_int32),
        ("free_axes", c_void_p),
        ("count", c_int32),
        ("pins", c_void_p),
        ("pin_count", c_int32),
    ]


class DeviceOptions(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint32),
        ("threads", c_uint32),
        ("cache_folder", c_char_p),
        ("package_folders", c_char_p),
    ]


class Range(ctypes.Structure):
    _fields_ = [("axis", c_char_p), ("low", c_int64), ("high", c_int64)]


class Port(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("dims", c_int64 * 6),
        ("bytes", c_size_t),
    ]


class Stats(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint32),
        *(
            (name, c_uint64)
            for name in ["calls", "patched", "unplanned", "fallback", "cudnn", "modules", "allocations"]
        ),
        *((name, c_uint64) for name in ["instantiations", "graphs", "arena_bytes"]),
        ("last_event", c_char * 256),
    ]


class Library:
    """One device."""

    def __init__(self, job: Job) -> None:
        self.c = ctypes.CDLL(str(job.library))
        self.c.as_device_is_gpu.restype = c_bool
        self.error = Error()
        options = DeviceOptions(ctypes.sizeof(DeviceOptions), 0, bytes(job.cache) if job.cache else None)
        self.device = self.create("as_device_open", job.device.encode(), byref(options))
        self.is_gpu: bool = self.c.as_device_is_gpu(self.device)

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.c, name)(*arguments, byref(self.error)):
            raise RuntimeError(f"{name}: {self.error.message.decode()}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return handle

    def load_network(self, path: Path) -> c_void_p:
        options = ModelOptions(ctypes.sizeof(ModelOptions), PRECISION_F16)
        return self.create("as_network_from_onnx", bytes(path), byref(options))

    def allocate(self, byte_count: int) -> c_void_p:
        return self.create("as_device_allocate", self.device, c_size_t(byte_count), None)

    def upload(self, array: NDArray[np.float16]) -> c_void_p:
        memory = self.allocate(array.nbytes)
        self.call(
            "as_device_upload", self.device, memory, c_void_p(array.ctypes.data), c_size_t(array.nbytes), None
        )
        self.finish()
        return memory

    def download(self, memory: c_void_p, shape: Size) -> NDArray[np.float16]:
        array = np.empty(shape, np.float16)
        self.call(
            "as_device_download",
            self.device,
            c_void_p(array.ctypes.data),
            memory,
            c_size_t(array.nbytes),
            None,
        )
        return array

    def finish(self, stream: c_void_p | None = None) -> None:
        self.call("as_device_finish", self.device, stream)


class Session:
    """A network of one input and one output, with its plan."""

    def __init__(self, library: Library, folder: Path) -> None:
        self.library = library
        self.network = library.load_network(folder / "model.onnx")
        plan = library.create("as_plan_load", bytes(folder / "plan.json"))
        self.handle = library.create("as_session_create", self.network, library.device, plan, None)

    def output_shape(self, size: Size) -> Size:
        port = Port()
        self.library.call("as_network_ports", self.network, (c_int64 * len(size))(*size), None, byref(port))
        return tuple(port.dims[: port.rank])

    def arguments(
        self, size: Size, x: c_void_p, y: c_void_p, stream: c_void_p | None = None
    ) -> tuple[object, ...]:
        return (self.handle, (c_int64 * len(size))(*size), byref(x), byref(y), stream)

    def run(self, size: Size, x: c_void_p, y: c_void_p, stream: c_void_p | None = None) -> None:
        self.library.call("as_session_run", *self.arguments(size, x, y, stream))

    def stats(self) -> Stats:
        stats = Stats(ctypes.sizeof(Stats))
        self.library.c.as_session_get_stats(self.handle, byref(stats))
        return stats


class Driver:
    """Streams and the free memory of the first GPU, which libanyshape has no calls for."""

    def __init__(self) -> None:
        self.c = ctypes.CDLL("libcuda.so.1")
        context = c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.c, name)(*arguments):
            raise RuntimeError(f"{name} gave {status}")

    def stream(self) -> c_void_p:
        non_blocking = 1
        stream = c_void_p()
        self.call("cuStreamCreate", byref(stream), non_blocking)
        return stream

    def used_bytes(self) -> int:
        free, total = c_size_t(), c_size_t()
        self.call("cuMemGetInfo_v2", byref(free), byref(total))
        return total.value - free.value
