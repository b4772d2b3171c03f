"""From a PyTorch module to a tuned session."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn

from .._handles import FilePath, Precision, device_name
from .._library import Error
from .._session import Session
from .._tune import Progress, tune
from .check import check_session
from .export import Axis, export, ranges_of
from .plan_cache import cached_plan, plan_name

Dynamic = Mapping[int, tuple[int, int] | tuple[str, int, int]]

_PRECISIONS: dict[torch.dtype, Precision] = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
}


def _axes(inputs: tuple[Tensor, ...], names: list[str], dynamic: Dynamic | Sequence[Dynamic]) -> list[Axis]:
    each = [dynamic] if isinstance(dynamic, Mapping) else dynamic
    if dynamic and len(each) != len(inputs):
        raise Error("invalid_argument", "dynamic", f"dynamic needs a dict for each of {len(inputs)} inputs")
    axes: list[Axis] = []
    for index, dimensions in enumerate(each):
        shape = inputs[index].shape
        for dimension, span in dimensions.items():
            # PyTorch's exporter takes a length of 0 or 1 for a constant.
            if not -len(shape) <= dimension < len(shape) or shape[dimension] < 2:
                raise Error(
                    "invalid_argument",
                    "dynamic",
                    f"for dimension {dimension} to be dynamic the example must have it, with a length of at "
                    f"least 2; its shape is {tuple(shape)}",
                )
            place = dimension % len(shape)
            name = span[0] if len(span) == 3 else f"{names[index]}_{place}"
            axes.append(Axis(index, place, name, span[-2], span[-1]))
    if len({(axis.name, axis.low, axis.high) for axis in axes}) != len({axis.name for axis in axes}):
        raise Error("invalid_argument", "dynamic", "dimensions of one name must have one range")
    return axes


def compile(
    module: nn.Module,
    example: Tensor | Sequence[Tensor],
    dynamic: Dynamic | Sequence[Dynamic] | None = None,
    *,
    device: object = None,
    precision: Precision | None = None,
    cache: FilePath | None = None,
    budget_s: float | None = None,
    check: bool = True,
    progress: bool | Callable[[Progress], object] = True,
) -> Session:
    """Turns a module in eval mode into a tuned session, which holds a copy of its present weights.

    `dynamic` gives the dimensions that change, and their ranges: {2: (64, 1024), 3: (64, 1024)}. Several
    inputs take a dict each, and dimensions that are always equal share a name: {2: ("frames", 32, 2000)}.
    The device and precision are the example's unless given. The plan is kept in the folder `cache`.
    `check` compares the session with the module at the example, at both ends of the ranges and between them.
    With or without it, a call is refused at sizes for which the export is not the module.
    """
    inputs = (example,) if isinstance(example, Tensor) else tuple(example)
    if any(part.training for part in module.modules()):
        raise Error("invalid_argument", "module", "the module is in training mode; call its eval() first")
    if not inputs or any(not isinstance(x, Tensor) or x.dtype not in _PRECISIONS for x in inputs):
        raise Error("wrong_type", "example", "the example must be tensors of float32, float16 or bfloat16")
    names = ["x"] if len(inputs) == 1 else [f"x{index}" for index in range(len(inputs))]
    axes = _axes(inputs, names, dynamic or {})
    ranges = ranges_of(axes)
    where = device_name(inputs[0].device if device is None else device)

    network, guards = export(module, inputs, names, axes, precision or _PRECISIONS[inputs[0].dtype])
    plan = cached_plan(
        cache,
        plan_name(module, network, ranges, where),
        lambda path: tune(network, ranges, path, device=where, budget_s=budget_s, progress=progress),
    )
    if check:
        check_session(module, Session(network, plan, device=where), guards, inputs, axes)
    network._check_sizes = guards.check
    return Session(network, plan, device=where)
