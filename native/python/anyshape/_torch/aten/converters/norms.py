"""Normalizations. The statistics that the `native_` forms also return are only for gradients."""

from typing import Any

import torch

from ..graph import Graph, Size, Value, fixed, refuse_unless
from ..table import aten, converts

Optional = Value | None


def _affine(g: Graph, x: Value, shape: list[Size], weight: Optional, bias: Optional) -> tuple[Value, Value]:
    def filled(number: int) -> Value:
        return g.expand(g.literal(number, x.dtype), shape)

    return filled(1) if weight is None else weight, filled(0) if bias is None else bias


def _epsilon(given: Any) -> float:
    return float(fixed(given, "epsilon"))


@converts(aten._native_batch_norm_legit_no_training, aten._batch_norm_no_update)
def batch_norm(
    g: Graph,
    x: Value,
    weight: Optional,
    bias: Optional,
    mean: Value,
    variance: Value,
    _: float,
    epsilon: float,
) -> Value:
    scale, shift = _affine(g, x, [x.size(1)], weight, bias)
    return g.op("BatchNormalization", x, scale, shift, mean, variance, epsilon=_epsilon(epsilon))


@converts(aten.batch_norm, aten.native_batch_norm)
def batch_norm_in_either_mode(
    g: Graph,
    x: Value,
    weight: Optional,
    bias: Optional,
    mean: Any,
    variance: Any,
    is_training: bool,
    momentum: float,
    epsilon: float,
    *,
    cudnn_enabled: object = None,
) -> Value:
    if not is_training:
        return batch_norm(g, x, weight, bias, mean, variance, momentum, epsilon)
    refuse_unless(mean is None and variance is None, "it updates its running statistics")
    return norm_by_the_batch(g, x, weight, bias, True, momentum, epsilon)


@converts(aten._native_batch_norm_legit.no_stats)
def norm_by_the_batch(
    g: Graph, x: Value, weight: Optional, bias: Optional, is_training: bool, _: float, epsilon: float
) -> Value:
    scale, shift = _affine(g, x, [x.size(1)], weight, bias)
    return g.op(
        "BatchNormalization", x, scale, shift, shift, scale, epsilon=_epsilon(epsilon), training_mode=1
    )


@converts(aten.instance_norm)
def instance_norm(
    g: Graph,
    x: Value,
    weight: Optional,
    bias: Optional,
    mean: Any,
    variance: Any,
    uses_own_statistics: bool,
    momentum: float,
    epsilon: float,
    *,
    cudnn_enabled: object,
) -> Value:
    if not uses_own_statistics:
        return batch_norm(g, x, weight, bias, mean, variance, momentum, epsilon)
    refuse_unless(mean is None and variance is None, "it updates its running statistics")
    return g.op(
        "InstanceNormalization", x, *_affine(g, x, [x.size(1)], weight, bias), epsilon=_epsilon(epsilon)
    )


@converts(aten.group_norm)
def group_norm(
    g: Graph,
    x: Value,
    groups: int,
    weight: Optional,
    bias: Optional,
    epsilon: float,
    *,
    cudnn_enabled: object = None,
) -> Value:
    scale, shift = _affine(g, x, [x.size(1)], weight, bias)
    lines = x if x.rank > 2 else g.unsqueeze(x, 2)
    y = g.op("GroupNormalization", lines, scale, shift, num_groups=groups, epsilon=_epsilon(epsilon))
    return y if x.rank > 2 else g.squeeze(y, 2)


@converts(aten.native_group_norm)
def native_group_norm(
    g: Graph,
    x: Value,
    weight: Optional,
    bias: Optional,
    *,
    N: Size,
    C: Size,
    HxW: Size,
    group: int,
    eps: float,
) -> Value:
    return group_norm(g, x, group, weight, bias, eps)


@converts(aten.layer_norm, aten.native_layer_norm)
def layer_norm(
    g: Graph,
    x: Value,
    shape: list[Size],
    weight: Optional,
    bias: Optional,
    epsilon: float,
    *,
    cudnn_enable: object = None,
) -> Value:
    scale = g.literal(1, x.dtype) if weight is None else weight
    return g.op("LayerNormalization", x, scale, bias, axis=-len(shape), epsilon=_epsilon(epsilon))


@converts(aten.rms_norm, aten._fused_rms_norm)
def rms_norm(g: Graph, x: Value, shape: list[Size], weight: Optional, epsilon: float | None) -> Value:
    """The default epsilon is that of the type in which PyTorch computes."""
    scale = g.literal(1, x.dtype) if weight is None else weight
    default = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps
    return g.op(
        "RMSNormalization",
        x,
        scale,
        axis=-len(shape),
        epsilon=_epsilon(default if epsilon is None else epsilon),
    )
