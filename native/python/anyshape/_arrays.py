"""What a session needs to know about each library's arrays. None is imported before its arrays are met."""

import functools
import itertools
import math
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ._handles import Port, Shape
from ._library import Error

DTYPE_NAMES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "bool": "bool",
    "i8": "int8",
    "u8": "uint8",
    "i32": "int32",
    "u32": "uint32",
    "i64": "int64",
}
_ELEMENT_BYTES = {"f32": 4, "f16": 2, "bf16": 2, "bool": 1, "i8": 1, "u8": 1, "i32": 4, "u32": 4, "i64": 8}
_BYTES = Port("results", "u8", (None,))
_ALIGNMENT_BYTES = 16  # which the fastest kernels need
_DLPACK_CPU = 1


@functools.cache
def dtype_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def _numpy_dtype(port: Port) -> Any:
    """NumPy knows bfloat16 only once a package such as ml_dtypes has registered it."""
    name = DTYPE_NAMES[port.dtype]
    try:
        return sys.modules["numpy"].dtype(name)
    except TypeError:
        fault = f'"{port.name}" holds {name}, which NumPy lacks; pass PyTorch tensors, or import ml_dtypes'
        raise Error("wrong_type", port.name, fault) from None


@functools.lru_cache(4096)
def _strides(shape: Shape) -> Shape:
    """In elements."""
    return tuple(itertools.accumulate(shape[:0:-1], operator.mul, initial=1))[::-1] if shape else ()


class SideStream:
    """A stream other than the default one, on which a caller makes inputs and will use their results."""

    def __init__(self, made: Any, adopt_result: Callable[[Any], Any]) -> None:
        self.wait: Callable[[], None] = made.synchronize  # `made` is an event
        self._adopt_result = adopt_result

    def hand_over(self, result: Any) -> Any:
        """Keeps the library from reusing a finished result's memory while this stream still reads it."""
        is_many = isinstance(result, tuple)
        return tuple(map(self._adopt_result, result)) if is_many else self._adopt_result(result)


class Library(ABC):
    _type_and_place = operator.attrgetter("dtype")

    def are_alike(self, arrays: Sequence[Any]) -> bool:
        """In the type of their elements and in their device."""
        return len({*map(self._type_and_place, arrays)}) == 1

    def form(self, array: Any) -> object:
        """All that the checks of an input look at."""
        return type(array), self._type_and_place(array), array.shape

    @abstractmethod
    def device(self, array: Any) -> str:
        """Such as "cpu" or "cuda:0"."""

    @abstractmethod
    def packed(self, array: Any) -> Any:
        """The array itself if it is in C order with no gaps, else such a copy."""

    @abstractmethod
    def pointer(self, array: Any) -> int: ...

    @abstractmethod
    def empty(self, like: Any, shape: Shape, port: Port) -> Any:
        """A new array of the port's type, on the device of `like`."""

    @abstractmethod
    def views(self, block: Any, port: Port, shapes: Sequence[Shape], offsets: Sequence[int]) -> list[Any]:
        """Arrays of the port's type within a block of bytes, at offsets in bytes."""

    def empty_many(
        self, like: Any, shapes: Sequence[Shape], ports: Sequence[Port]
    ) -> tuple[list[Any], list[int]]:
        """New, aligned arrays in one allocation, and their pointers. The shapes take the ports in turn."""
        widths = itertools.cycle([_ELEMENT_BYTES[port.dtype] for port in ports])
        sizes = map(operator.mul, map(math.prod, shapes), widths)
        rounded = [(size + _ALIGNMENT_BYTES - 1) & -_ALIGNMENT_BYTES for size in sizes]
        *offsets, total = itertools.accumulate(rounded, initial=0)
        block = self.empty(like, (max(total, _ALIGNMENT_BYTES),), _BYTES)
        arrays = [None] * len(shapes)
        for place, port in enumerate(ports):
            own = slice(place, None, len(ports))
            arrays[own] = self.views(block, port, shapes[own], offsets[own])
        start = self.pointer(block)
        return arrays, [start + offset for offset in offsets]

    def is_writable(self, array: Any) -> bool:
        return True

    def mark_written(self, arrays: list[Any]) -> None:  # noqa: B027
        """Tells the library that these arrays change behind its back."""

    def is_tracing(self) -> bool:
        """Whether the library is recording its operators, to replay them in place of the program."""
        return False

    def stream(self, array: Any) -> int:
        """The caller's current stream on the array's device."""
        return 0

    def side_stream(self, array: Any) -> SideStream | None:
        """That stream as it is now, unless it is the default one."""
        return None

    def is_capturing(self, array: Any) -> bool:
        return False


class NumPy(Library):
    def __init__(self) -> None:
        self._numpy = sys.modules["numpy"]

    def device(self, array: Any) -> str:
        return "cpu"

    def packed(self, array: Any) -> Any:
        flags = array.flags
        return array if flags.c_contiguous and flags.aligned else array.copy()

    def pointer(self, array: Any) -> int:
        address: int = array.ctypes.data
        return address

    def empty(self, like: Any, shape: Shape, port: Port) -> Any:
        return self._numpy.empty(shape, _numpy_dtype(port))

    def views(self, block: Any, port: Port, shapes: Sequence[Shape], offsets: Sequence[int]) -> list[Any]:
        view, dtype = self._numpy.ndarray, _numpy_dtype(port)
        return [view(shape, dtype, block, offset) for shape, offset in zip(shapes, offsets, strict=True)]

    def is_writable(self, array: Any) -> bool:
        return bool(array.flags.writeable)


class CuPy(Library):
    _type_and_place = operator.attrgetter("dtype", "data.device_id")

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def device(self, array: Any) -> str:
        return f"cuda:{array.data.device_id}"

    def packed(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else array.copy(order="C")

    def pointer(self, array: Any) -> int:
        address: int = array.data.ptr
        return address

    def empty(self, like: Any, shape: Shape, port: Port) -> Any:
        with like.device:
            return self._cupy.empty(shape, _numpy_dtype(port))

    def views(self, block: Any, port: Port, shapes: Sequence[Shape], offsets: Sequence[int]) -> list[Any]:
        view, dtype, start = self._cupy.ndarray, _numpy_dtype(port), block.data
        return [view(shape, dtype, start + offset) for shape, offset in zip(shapes, offsets, strict=True)]

    def stream(self, array: Any) -> int:
        handle: int = self._cupy.cuda.get_current_stream(array.data.device_id).ptr
        return handle

    def side_stream(self, array: Any) -> SideStream | None:
        stream = self._cupy.cuda.get_current_stream(array.data.device_id)

        def copy_there(result: Any) -> Any:
            with result.device, stream:
                copied = result.copy()
                stream.synchronize()
            return copied

        with array.device:
            return SideStream(stream.record(), copy_there) if stream.ptr else None

    def is_capturing(self, array: Any) -> bool:
        stream = self._cupy.cuda.get_current_stream(array.data.device_id)
        return bool(stream.ptr and stream.is_capturing())


class Torch(Library):
    _type_and_place = operator.attrgetter("dtype", "device")

    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        self._name: Callable[[object], str] = functools.cache(str)
        # The public way makes a Stream object on each call.
        self._current_stream: Callable[[int], int] = getattr(
            torch._C, "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
        )

    def device(self, array: Any) -> str:
        return self._name(array.device)

    def packed(self, array: Any) -> Any:
        return array.resolve_neg().contiguous() if array.is_neg() else array.contiguous()

    def pointer(self, array: Any) -> int:
        address: int = array.data_ptr()
        return address

    def empty(self, like: Any, shape: Shape, port: Port) -> Any:
        return like.new_empty(shape, dtype=getattr(self._torch, DTYPE_NAMES[port.dtype]))

    def views(self, block: Any, port: Port, shapes: Sequence[Shape], offsets: Sequence[int]) -> list[Any]:
        view = block.view(getattr(self._torch, DTYPE_NAMES[port.dtype])).as_strided
        width = _ELEMENT_BYTES[port.dtype]
        return [view(shape, _strides(shape), at // width) for shape, at in zip(shapes, offsets, strict=True)]

    def is_writable(self, array: Any) -> bool:
        return not array.requires_grad

    def mark_written(self, arrays: list[Any]) -> None:
        # Autograd then refuses a backward pass that needs the old values.
        self._torch.autograd.graph.increment_version(arrays)

    def is_tracing(self) -> bool:
        c = self._torch._C
        if c._get_tracing_state():
            return True
        if c._len_torch_dispatch_stack() or c._is_torch_function_mode_enabled():
            from torch.fx.experimental.proxy_tensor import get_proxy_mode

            return get_proxy_mode() is not None
        return False

    def stream(self, array: Any) -> int:
        return self._current_stream(array.get_device()) if array.is_cuda else 0

    def side_stream(self, array: Any) -> SideStream | None:
        if not self.stream(array):
            return None
        stream = self._torch.cuda.current_stream(array.device)

        def record(result: Any) -> Any:
            result.record_stream(stream)
            return result

        return SideStream(stream.record_event(), record)

    def is_capturing(self, array: Any) -> bool:
        return bool(array.is_cuda and self._torch.cuda.is_current_stream_capturing())


@functools.cache
def _instance(library: type[Library]) -> Library:
    return library()


def _find_library(array_type: type) -> Library | None:
    for module, name, library in (
        ("torch", "Tensor", Torch),
        ("numpy", "ndarray", NumPy),
        ("cupy", "ndarray", CuPy),
    ):
        if sys.modules.get(module) and issubclass(array_type, getattr(sys.modules[module], name)):
            return _instance(library)
    return None


library_of: Callable[[type], Library | None] = functools.cache(_find_library)


def adopt(array: Any, name: str) -> Any:
    """Views another library's array, by DLPack, as NumPy's on the host and CuPy's or PyTorch's on a GPU."""
    if library_of(type(array)):
        return array
    if not hasattr(array, "__dlpack_device__"):
        raise Error("wrong_type", name, f'the input "{name}" is a {type(array).__name__}, not an array')
    if array.__dlpack_device__()[0] == _DLPACK_CPU:
        import numpy

        return numpy.from_dlpack(array)
    try:
        from cupy import from_dlpack
    except ImportError:
        from torch.utils.dlpack import from_dlpack
    return from_dlpack(array)


def refuse(code: str, port: Port, fault: str) -> NoReturn:
    raise Error(code, port.name, f'"{port.name}" {fault}')


def check_array(array: Any, port: Port, library: Library, device: str) -> None:
    if library_of(type(array)) is not library:
        refuse("wrong_type", port, f"is a {type(array).__name__}; all arrays must be of the first's library")
    if dtype_name(array.dtype) != DTYPE_NAMES[port.dtype]:
        refuse("wrong_type", port, f"holds {dtype_name(array.dtype)}; it must hold {DTYPE_NAMES[port.dtype]}")
    if library.device(array) != device:
        refuse("invalid_argument", port, f"is on {library.device(array)}; it must be on {device}")
