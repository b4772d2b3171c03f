"""Convolutions with the signatures of torch.nn.functional's."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._library import Error
from .autograd import convolve
from .passes import BACKWARD_DATA, FORWARD, Window

Size = int | Sequence[int]


def _pair(value: Size, name: str, rank: int, least: int) -> tuple[int, int]:
    """As (height, width). A 1-D convolution is one row, for which `least` is the value that does nothing."""
    values = value if isinstance(value, tuple | list) else (value,)
    if len(values) in (1, rank):
        height = operator.index(values[0]) if rank == 2 else least
        width = operator.index(values[-1])
        if height >= least and width >= least:
            return height, width
    raise Error("invalid_argument", name, f"{name} is {value}; give 1 or {rank} integers of at least {least}")


def _groups(groups: int) -> int:
    if groups < 1:
        raise Error("invalid_argument", "groups", f"groups is {groups}; it must be at least 1")
    return operator.index(groups)


def _autocast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor.to(dtype) if tensor.is_floating_point() and tensor.dtype is not torch.float64 else tensor


def _operands(x: Tensor, w: Tensor, bias: Tensor | None, rank: int) -> tuple[Tensor, Tensor, Tensor | None]:
    """With four dimensions, in the type that autocast asks for."""
    if w.ndim != rank + 2 or x.ndim not in (rank + 1, rank + 2):
        raise Error(
            "invalid_size",
            "",
            f"the input has {x.ndim} dimensions and the weight {w.ndim}; a {rank}-D convolution takes "
            f"{rank + 1} or {rank + 2}, and {rank + 2}",
        )
    device_type = "cuda" if x.is_cuda else "cpu"
    if torch.is_autocast_enabled(device_type):
        dtype = torch.get_autocast_dtype(device_type)
        x, w = _autocast(x, dtype), _autocast(w, dtype)
        bias = None if bias is None else _autocast(bias, dtype)
    if x.ndim == rank + 1:
        x = x.unsqueeze(0)
    return (x, w, bias) if rank == 2 else (x.unsqueeze(2), w.unsqueeze(2), bias)


def _result(y: Tensor, input: Tensor, rank: int) -> Tensor:
    y = y if rank == 2 else y.squeeze(2)
    return y if input.ndim == rank + 2 else y.squeeze(0)


def _is_channels_last(x: Tensor, w: Tensor) -> bool:
    """Where both layouts are the same bytes, as with one pixel, the strides still tell which is meant."""
    _, x_channel, _, x_column = x.stride()
    _, w_channel, _, w_column = w.stride()
    return (x_channel == 1 and x_column > 1) or (w_channel == 1 and w_column > 1)


def _named_padding(name: str, w: Tensor, window: Window) -> tuple[int, ...]:
    if name == "valid":
        return 0, 0, 0, 0
    if name != "same" or window.stride != (1, 1):
        raise Error(
            "invalid_argument", "padding", f'padding is "{name}"; use "valid", or "same" with no stride'
        )
    rows, columns = window.dilation[0] * (w.shape[2] - 1), window.dilation[1] * (w.shape[3] - 1)
    return rows // 2, columns // 2, rows - rows // 2, columns - columns // 2


def _read_window(
    rank: int, stride: Size, padding: Size, dilation: Size, groups: int, channels_last: bool
) -> Window:
    return Window(
        _pair(stride, "stride", rank, 1),
        2 * _pair(padding, "padding", rank, 0),
        _pair(dilation, "dilation", rank, 1),
        _groups(groups),
        channels_last,
    )


_known_window = functools.lru_cache(maxsize=1024, typed=True)(_read_window)


def _window(*options: Any) -> Window:
    """As _read_window. torch.compile cannot trace the cache, and a list cannot be its key."""
    if not torch.compiler.is_compiling():
        try:
            return _known_window(*options)
        except TypeError:
            pass
    return _read_window(*options)


def _conv(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Size,
    padding: Size | str,
    dilation: Size,
    groups: int,
) -> Tensor:
    x, w, bias = _operands(input, weight, bias, rank)
    channels_last = rank == 2 and _is_channels_last(x, w)
    if isinstance(padding, str):
        window = _window(rank, stride, 0, dilation, groups, channels_last)
        window = Window(window.stride, _named_padding(padding, w, window), *window[2:])
    else:
        window = _window(rank, stride, padding, dilation, groups, channels_last)
    return _result(convolve(FORWARD, x, w, bias, (), window), input, rank)


def _conv_transpose(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Size,
    padding: Size,
    output_padding: Size,
    groups: int,
    dilation: Size,
) -> Tensor:
    x, w, bias = _operands(input, weight, bias, rank)
    window = _window(rank, stride, padding, dilation, groups, rank == 2 and _is_channels_last(x, w))
    stride, dilation, before = window.stride, window.dilation, window.padding[:2]
    size, after = [], []
    for i, extra in enumerate(_pair(output_padding, "output_padding", rank, 0)):
        if extra >= max(stride[i], dilation[i]):
            raise Error(
                "invalid_argument",
                "output_padding",
                "output_padding must be below the stride or the dilation",
            )
        span = dilation[i] * (w.shape[2 + i] - 1) + 1
        size.append((x.shape[2 + i] - 1) * stride[i] + span - 2 * before[i] + extra)
        # A whole stride of it would make room for a window that the input does not have.
        after.append(before[i] - extra // stride[i] * stride[i])
    window = Window(stride, (*before, *after), *window[2:])
    return _result(convolve(BACKWARD_DATA, x, w, bias, size, window), input, rank)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
) -> Tensor:
    """As torch.nn.functional.conv1d."""
    return _conv(1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
) -> Tensor:
    """As torch.nn.functional.conv2d. The result is channels-last if the input or the weight is."""
    return _conv(2, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
) -> Tensor:
    """As torch.nn.functional.conv_transpose1d."""
    return _conv_transpose(1, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
) -> Tensor:
    """As torch.nn.functional.conv_transpose2d. The result is channels-last if the input or the weight is."""
    return _conv_transpose(2, input, weight, bias, stride, padding, output_padding, groups, dilation)
