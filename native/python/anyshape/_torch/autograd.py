"""The custom operator anyshape::convolution, and its gradients.

Each of a convolution's three passes has the other two as its gradients, so one operator that does any of them
can be differentiated any number of times.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _get_tracing_state, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from .._library import Error
from .passes import BACKWARD_DATA, BACKWARD_FILTER, FORWARD, Window, layout, run_pass

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def _window(
    stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int], groups: int, channels_last: bool
) -> Window:
    return Window(tuple(stride), tuple(padding), tuple(dilation), groups, channels_last)


@torch.library.custom_op("anyshape::convolution", mutates_args=())
def convolution(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    kind: int,
    size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    channels_last: bool,
) -> Tensor:
    return run_pass(kind, a, b, bias, size, _window(stride, padding, dilation, groups, channels_last))


@convolution.register_fake
def _fake(a: Tensor, b: Tensor, _bias: Tensor | None, kind: int, size: Sequence[int], *rest: Any) -> Tensor:
    """PyTorch's symbolic sizes cannot go through C, so the result's shape is spelled out here."""
    window = _window(*rest)
    if kind == BACKWARD_DATA:
        shape = [a.shape[0], b.shape[1] * window.groups, *size]
    elif kind == BACKWARD_FILTER:
        shape = [b.shape[1], a.shape[1] // window.groups, *size]
    else:
        shape = [a.shape[0], b.shape[0]]
        for i in range(2):
            padded = window.padding[i] + a.shape[2 + i] + window.padding[2 + i]
            shape.append((padded - window.dilation[i] * (b.shape[2 + i] - 1) - 1) // window.stride[i] + 1)
    return torch.empty(shape, dtype=a.dtype, device=a.device, memory_format=layout(window))


def _remember(ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None, kind: int, window: Window) -> None:
    """An operand's values are needed only for the other's gradient."""
    ctx.save_for_backward(a if b.requires_grad else None, b if a.requires_grad else None)
    ctx.call = kind, window, a.shape, b.shape, bias is not None and bias.requires_grad


def _gradients(ctx: Any, g: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    a, b = ctx.saved_tensors
    kind, window, a_shape, b_shape, bias_needs_gradient = ctx.call
    a_size, b_size = a_shape[2:], b_shape[2:]
    g = g.contiguous(memory_format=layout(window))
    da = db = None
    if b is not None:
        if kind == FORWARD:
            da = convolve(BACKWARD_DATA, g, b, None, a_size, window)
        elif kind == BACKWARD_DATA:
            da = convolve(FORWARD, g, b, None, (), window)
        else:
            da = convolve(BACKWARD_DATA, b, g, None, a_size, window)
    if a is not None:
        if kind == FORWARD:
            db = convolve(BACKWARD_FILTER, a, g, None, b_size, window)
        elif kind == BACKWARD_DATA:
            db = convolve(BACKWARD_FILTER, g, a, None, b_size, window)
        else:
            db = convolve(FORWARD, a, g, None, (), window)
    return da, db, g.sum((0, 2, 3)) if bias_needs_gradient else None


def _set_up(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, bias, kind, _size, *window = inputs
    _remember(ctx, a, b, bias, kind, _window(*window))


def _backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    return *_gradients(ctx, g), *[None] * 7


convolution.register_autograd(_backward, setup_context=_set_up)


class _Direct(torch.autograd.Function):
    """The operator without the dispatcher, whose trips into Python cost more than a small convolution."""

    @staticmethod
    def forward(
        ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None, kind: int, size: Sequence[int], window: Window
    ) -> Tensor:
        _remember(ctx, a, b, bias, kind, window)
        return run_pass(kind, a, b, bias, size, window)

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        return *_gradients(ctx, g), None, None, None


# Function.apply first prepares for torch.func, whose calls go to the dispatcher instead.
_record_and_run: Callable[..., Tensor] = super(torch.autograd.Function, _Direct).apply


def _needs_dispatcher(a: Tensor, b: Tensor, bias: Tensor | None) -> bool:
    """Whether something traces or intercepts operators, or the tensors have no memory of their own."""
    return bool(
        is_compiling()
        or type(a) not in _PLAIN_TYPES
        or type(b) not in _PLAIN_TYPES
        or (bias is not None and type(bias) not in _PLAIN_TYPES)
        or a.is_meta
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _get_tracing_state()
    )


def convolve(
    kind: int, a: Tensor, b: Tensor, bias: Tensor | None, size: Sequence[int], window: Window
) -> Tensor:
    out: Tensor
    if forward_ad._current_level >= 0:
        # PyTorch would give a custom operator's result a tangent of zero.
        raise Error("unsupported", "", "anyshape's convolutions have no forward-mode derivative")
    if _needs_dispatcher(a, b, bias):
        out = convolution(a, b, bias, kind, size or (0, 0), *window)
    elif torch.is_grad_enabled() and (
        a.requires_grad or b.requires_grad or (bias is not None and bias.requires_grad)
    ):
        out = _record_and_run(a, b, bias, kind, size, window)
    else:
        out = run_pass(kind, a, b, bias, size, window)
    return out
