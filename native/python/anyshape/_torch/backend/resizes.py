"""Carries `interpolate` through AOTAutograd, which would spell it out as gathers at computed indices."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn.functional import interpolate

# ATen's operators, by the mode and whether it antialiases.
_OPERATORS = {
    ("nearest", False): "upsample_nearest{}d",
    ("nearest-exact", False): "_upsample_nearest_exact{}d",
    ("linear", False): "upsample_linear1d",
    ("bilinear", False): "upsample_bilinear2d",
    ("trilinear", False): "upsample_trilinear3d",
    ("bicubic", False): "upsample_bicubic2d",
    ("bilinear", True): "_upsample_bilinear2d_aa",
    ("bicubic", True): "_upsample_bicubic2d_aa",
}


def _atens_call(x: Any, name: str, size: Any, aligns: bool, scales: Any) -> tuple[Any, tuple[Any, ...]]:
    return getattr(torch.ops.aten, name).vec, (x, size, scales) if "nearest" in name else (
        x,
        size,
        aligns,
        scales,
    )


def _run(
    x: Tensor, name: str, size: Sequence[int] | None, aligns: bool, scales: Sequence[float] | None
) -> Tensor:
    target, arguments = _atens_call(x, name, size, aligns, scales)
    result: Tensor = target(*arguments)
    return result


_resize = torch.library.custom_op("anyshape::resize", _run, mutates_args=())
_resize.register_fake(_run)


def _interpolate(*args: Any, result_type: torch.dtype, **kwargs: Any) -> Any:
    """Dynamo has run the real one on these arguments, so they are valid, and autocast chose `result_type`."""
    call = inspect.signature(interpolate).bind(*args, **kwargs)
    call.apply_defaults()
    x, size, scale, mode, aligns, recomputes, antialiases = call.arguments.values()
    count = x.ndim - 2
    size, scale = (v if v is None or isinstance(v, list | tuple) else [v] * count for v in (size, scale))
    name = _OPERATORS.get((mode, antialiases))
    if name is None or recomputes or any(isinstance(v, Tensor) for v in size or scale or ()):
        return interpolate(*args, **kwargs)
    return _resize(x.to(result_type), name.format(count), size, bool(aligns), scale and [*map(float, scale)])


def hide_resizes(module: fx.GraphModule) -> None:
    for node in module.graph.find_nodes(op="call_function", target=interpolate):
        node.target = _interpolate
        node.update_kwarg("result_type", node.meta["example_value"].dtype)
    module.recompile()


def restore_resizes(module: fx.GraphModule) -> None:
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.anyshape.resize.default):
        node.target, node.args = _atens_call(*node.args)
    module.recompile()
