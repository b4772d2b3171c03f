"""One pass of a 2-D convolution on PyTorch's tensors, by a session that all alike convolutions share."""

import contextlib
import os
import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from ctypes import byref
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional, grad

from .._arrays import Torch
from .._handles import Handle, Shape, own, precision_code
from .._library import ANY, Error, as_conv, c, create, whole
from .._runner import Runner, Runners

# As in as_pass. Their operands (a, b) are (x, w), (dy, w) and (x, dy), and their results y, dx and dw.
FORWARD, BACKWARD_DATA, BACKWARD_FILTER = range(3)

_F32, _TF32 = precision_code("f32"), precision_code("tf32")
_HALVES = {torch.float16: precision_code("f16"), torch.bfloat16: precision_code("bf16")}
_torch = Torch()


class Window(NamedTuple):
    """All that the three passes of a convolution share. Pairs are (height, width)."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]  # top, left, bottom, right
    dilation: tuple[int, ...]
    groups: int
    channels_last: bool  # the layout that the kernels work in, and that the result has


class _Problem(NamedTuple):
    """What a session is made for: all but the batch, height and width."""

    kind: int
    window: Window
    filter_shape: Shape
    has_bias: bool
    is_one_row: bool
    precision: int
    device: torch.device


class _ConvNetwork(Handle):
    def __init__(self, problem: _Problem) -> None:
        window = problem.window
        filters, group_channels, *filter_size = problem.filter_shape
        pairs = {
            "filter": filter_size,
            "stride": window.stride,
            "dilation": window.dilation,
            "pad_before": window.padding[:2],
            "pad_after": window.padding[2:],
        }
        conv = as_conv(
            **{"pass": problem.kind},
            **{name: (whole(a, name), whole(b, name)) for name, (a, b) in pairs.items()},
            precision=problem.precision,
            layout=window.channels_last,
            filter_layout=window.channels_last,
            batch=ANY,
            height=1 if problem.is_one_row else ANY,
            width=ANY,
            channels=group_channels * window.groups,
            filters=filters,
            groups=window.groups,
            alpha=1.0,
            bias=problem.has_bias,
        )
        self.handle = create(c.as_network_from_conv, byref(conv))
        own(self, self.handle, c.as_network_destroy)


def _new_runner(problem: _Problem) -> Runner:
    network = _ConvNetwork(problem)
    return Runner(network.handle, network, str(problem.device))


runners = Runners[_Problem]()


def _precision(a: Tensor) -> int:
    if a.dtype is torch.float32:
        # As torch.backends.cudnn.conv.fp32_precision, at a third of its cost.
        return _TF32 if a.is_cuda and torch._C._get_fp32_precision_getter("cuda", "conv") == "tf32" else _F32
    if a.dtype not in _HALVES:
        raise Error("unsupported", "input", f"the input holds {a.dtype}; use float32, float16 or bfloat16")
    return _HALVES[a.dtype]


def _unlike(a: Tensor, other: Tensor) -> Error:
    return Error(
        "wrong_type", "", f"one operand is {a.dtype} on {a.device}, another {other.dtype} on {other.device}"
    )


def _misshapen(operands: Sequence[Tensor | None], dims: Shape, window: Window) -> Error:
    shapes = [tuple(operand.shape) for operand in operands if operand is not None]
    wanted = [dims[:4], dims[4:8]]
    if window.channels_last:
        wanted = [(n, channels, height, width) for n, height, width, channels in wanted]
    wanted = [*wanted, dims[8:-4]][: len(shapes)]
    return Error("invalid_size", "", f"the operands have the shapes {shapes}; they must have {wanted}")


def _prepare(
    kind: int, a: Tensor, b: Tensor, bias: Tensor | None, size: Sequence[int], window: Window
) -> tuple[Runner, Shape, Tensor]:
    """Checks the operands against the sizes that the library derives. Gives the axes and an empty result."""
    try:
        n, ac, ah, aw = a.shape
        bn, bc, bh, bw = b.shape
    except ValueError:
        message = f"the operands have {a.ndim} and {b.ndim} dimensions, not 4"
        raise Error("invalid_size", "", message) from None
    dtype, device = a.dtype, a.device
    if b.dtype is not dtype or b.device != device:
        raise _unlike(a, b)
    if bias is not None and (bias.dtype is not dtype or bias.device != device):
        raise _unlike(a, bias)
    height, width = size if kind == BACKWARD_DATA else (ah, aw)
    filter_shape = (bc, ac // window.groups, *size) if kind == BACKWARD_FILTER else (bn, bc, bh, bw)
    is_one_row = height == 1 and filter_shape[2] == 1
    # A plain tuple is quicker to make than a _Problem, and finds the same entry.
    problem: Any = kind, window, filter_shape, bias is not None, is_one_row, _precision(a), device
    runner = runners.made.get(problem) or runners.make(
        _Problem(*problem), _new_runner, _torch.is_capturing(a)
    )

    axes = (n, width) if is_one_row else (n, height, width)
    try:
        dims = runner.dims(axes)
    except struct.error:
        raise Error("invalid_size", "size", f"the size {tuple(size)} is past 64 bits") from None
    given = (n, ah, aw, ac, bn, bh, bw, bc) if window.channels_last else (n, ac, ah, aw, bn, bc, bh, bw)
    if dims[:-4] != (given if bias is None else (*given, *bias.shape)):
        raise _misshapen((a, b, bias), dims, window)
    d0, d1, d2, d3 = dims[-4:]
    if window.channels_last:
        return runner, axes, a.new_empty_strided((d0, d3, d1, d2), (d1 * d2 * d3, 1, d2 * d3, d3))
    return runner, axes, a.new_empty_strided((d0, d1, d2, d3), (d1 * d2 * d3, d2 * d3, d3, 1))


def layout(window: Window) -> torch.memory_format:
    return torch.channels_last if window.channels_last else torch.contiguous_format


def _packed(operand: Tensor, channels_last: bool) -> Tensor:
    if operand.is_neg():
        operand = operand.resolve_neg()
    return operand.contiguous(memory_format=torch.channels_last) if channels_last else operand.contiguous()


def run_pass(
    kind: int, a: Tensor, b: Tensor, bias: Tensor | None, size: Sequence[int], window: Window
) -> Tensor:
    """`size` is the height and width of the result in a backward pass, which its operands do not settle."""
    runner, axes, out = _prepare(kind, a, b, bias, size, window)
    a, b = _packed(a, window.channels_last), _packed(b, window.channels_last)
    if bias is not None:
        bias = _packed(bias, False)
    if _background and a.numel() and not _torch.is_capturing(a):
        _background[0].warm_up(runner, axes, [a, b, out] if bias is None else [a, b, bias, out])
        return out.copy_(by_pytorch(kind, a, b, bias, out.shape, window))
    if bias is None:
        runner.run(axes, (a.data_ptr(), b.data_ptr(), out.data_ptr()), _torch.stream(a))
    else:
        runner.run(axes, (a.data_ptr(), b.data_ptr(), bias.data_ptr(), out.data_ptr()), _torch.stream(a))
    return out


def by_pytorch(kind: int, a: Tensor, b: Tensor, bias: Tensor | None, shape: Shape, window: Window) -> Tensor:
    """The same pass by PyTorch's own kernels, given the result's shape."""
    top, left, bottom, right = window.padding
    options = (window.stride, 0, window.dilation, window.groups)
    with torch.autocast(a.device.type, enabled=False):
        if kind == BACKWARD_DATA:
            padded_shape = (*shape[:2], top + shape[2] + bottom, left + shape[3] + right)
            padded = grad.conv2d_input(padded_shape, b, a, *options)  # type: ignore[no-untyped-call]
            dx = functional.pad(padded, (-left, -right, -top, -bottom))
            return dx if bias is None else dx + bias[:, None, None]
        x = functional.pad(a, (left, right, top, bottom))
        if kind == FORWARD:
            return functional.conv2d(x, b, bias, *options)
        dw: Tensor = grad.conv2d_weight(x, shape, b, *options)  # type: ignore[no-untyped-call]
        return dw


class _Compilers:
    """Threads that run each distinct call once on scratch tensors, which compiles what it needs."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)), "anyshape-compile")
        self.jobs: dict[tuple[Runner, Shape], Future[None]] = {}

    def warm_up(self, runner: Runner, axes: Shape, tensors: list[Tensor]) -> None:
        if (runner, axes) not in self.jobs:
            counts = [tensor.numel() for tensor in tensors]
            job = self.pool.submit(self._run, runner, axes, counts, tensors[0].dtype, tensors[0].device)
            self.jobs[runner, axes] = job

    @staticmethod
    def _run(
        runner: Runner, axes: Shape, counts: list[int], dtype: torch.dtype, device: torch.device
    ) -> None:
        scratch = [torch.zeros(count, dtype=dtype, device=device) for count in counts]
        runner.run(axes, [*map(Tensor.data_ptr, scratch)], _torch.stream(scratch[0]))


# Not local to a thread, as autograd runs backward passes in threads of its own.
_background: list[_Compilers] = []
os.register_at_fork(after_in_child=_background.clear)


@contextlib.contextmanager
def compiling_in_parallel() -> Iterator[None]:
    """Inside it, PyTorch computes the convolutions while all cores compile anyshape's kernels for them.

    Otherwise each kernel is compiled when it is first needed, one after another. Wrap a few steps, from the
    smallest size to the largest: their results are right. Leaving waits for the compilers.
    """
    compilers = _Compilers()
    _background.append(compilers)
    try:
        yield
        for job in list(compilers.jobs.values()):
            job.result()
    finally:
        _background.remove(compilers)
        compilers.pool.shutdown(cancel_futures=True)
