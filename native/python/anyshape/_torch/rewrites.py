"""Functions that PyTorch's tracer cannot follow at a free size, spelled with others that it can."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from .aten.converters.recurrence import CELLS, recurrence
from .shape_rules import sym_max

# A rewrite has its function's parameters. It gives NotImplemented to leave a call as it is.
_REWRITES: dict[object, Callable[..., Any]] = {}


def _rewrites(*functions: object) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(rewrite: Callable[..., Any]) -> Callable[..., Any]:
        _REWRITES.update(dict.fromkeys(functions, rewrite))
        return rewrite

    return register


def _recurrence_of(cell: str) -> Callable[..., Any]:
    def rewrite(x: Tensor, state: Any, weights: Any, has_biases: Any, *options: Any) -> Any:
        is_packed = not isinstance(has_biases, bool)
        if is_packed or len(options) != 5 or options[2]:
            return NotImplemented
        layers, _, _, is_bidirectional, is_batch_first = options
        states = [*state] if cell == "lstm" else [state]
        return tuple(
            recurrence(cell, x, states, weights, has_biases, layers, is_bidirectional, is_batch_first)
        )

    return rewrite


_REWRITES.update({getattr(torch, cell): _recurrence_of(cell) for cell in CELLS})


def _in_one_row(first: Any, given: Any) -> Any:
    """An option of a 1-D operator as that of the 2-D one."""
    if isinstance(given, list | tuple):
        return [first, *given] if given else None
    return None if given is None else [first, given]


@_rewrites(functional.max_pool1d, torch.max_pool1d)
def _max_pool(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    window = map(_in_one_row, (1, 1, 0, 1), (kernel_size, stride, padding, dilation))
    options: list[Any] = [*window, ceil_mode]
    return functional.max_pool2d(input.unsqueeze(-2), *options).squeeze(-2)


@_rewrites(functional.adaptive_avg_pool1d)
def _adaptive_pool(input: Tensor, output_size: Any) -> Any:
    return functional.adaptive_avg_pool2d(input.unsqueeze(-2), _in_one_row(1, output_size)).squeeze(-2)


@_rewrites(functional.interpolate)
def _interpolate(
    input: Tensor, size: Any = None, scale_factor: Any = None, mode: str = "nearest", **options: Any
) -> Any:
    if mode != "area" or input.ndim != 3:
        return NotImplemented
    rows = input.unsqueeze(2), _in_one_row(1, size), _in_one_row(1.0, scale_factor)
    return functional.interpolate(*rows, mode, **options).squeeze(2)


@_rewrites(torch.squeeze, Tensor.squeeze)
def _squeeze(input: Tensor, *dims: Any, **named: Any) -> Any:
    """PyTorch would keep a free length even where that is 1."""
    chosen = {dim % max(input.ndim, 1) for dim in tree_leaves((dims, named))} or range(input.ndim)
    ones = [dim for dim in range(input.ndim) if dim in chosen and input.shape[dim] == 1]
    if all(isinstance(input.shape[dim], int) for dim in ones):
        return NotImplemented
    for dim in reversed(ones):
        input = input.select(dim, 0)
    return input


@_rewrites(torch.linspace)
def _linspace(start: Any, end: Any, steps: Any, *, dtype: Any = None, **options: Any) -> Any:
    """As in PyTorch, each half is counted from its own end."""
    dtype = dtype or torch.get_default_dtype()
    if type(steps) is int or not dtype.is_floating_point:
        return NotImplemented
    places = torch.arange(steps, dtype=torch.promote_types(dtype, torch.float32), **options)
    step = (end - start) / sym_max(steps - 1, 1)
    is_early = places < sym_max(steps // 2, 1)
    return torch.where(is_early, start + places * step, end - (steps - 1 - places) * step).to(dtype)


@_rewrites(functional.affine_grid)
def _affine_grid(theta: Tensor, size: Any, align_corners: bool | None = None) -> Any:
    if not any(isinstance(length, torch.SymInt) for length in size[2:]):
        return NotImplemented

    def coordinates(length: Any) -> Any:
        doubled = 2 * torch.arange(length, dtype=torch.float32, device=theta.device) - (length - 1)
        return doubled / (sym_max(length - 1, 1) if align_corners else length)

    columns = theta[(slice(None), *[None] * (len(size) - 2))].unbind(-1)
    grid = columns[-1]
    for axis, length in enumerate(reversed(size[2:])):
        grid = grid + coordinates(length).view(-1, *[1] * (axis + 1)) * columns[axis]
    return grid.to(theta.dtype)


@_rewrites(Tensor.item)
def _item(x: Tensor) -> Any:
    """PyTorch records a branch on an integer that is read from a tensor, but loses one on a bool."""
    return x.long().item() != 0 if x.dtype == torch.bool else NotImplemented


@_rewrites(Tensor.__bool__, Tensor.is_nonzero, torch.is_nonzero)
def _truth(input: Tensor) -> bool:
    return bool(_item(input.bool()))


class Rewriting(TorchFunctionMode):
    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        rewrite = _REWRITES.get(function)
        result = rewrite(*args, **(kwargs or {})) if rewrite else NotImplemented
        return function(*args, **(kwargs or {})) if result is NotImplemented else result
