"""From Dynamo's graph to one of ATen's operators.

AOTAutograd does this. It takes writes to inputs, aliases among inputs and outputs, and autocast out of the
graph, and does them itself around each call.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch._guards import TracingContext
from torch.utils._pytree import tree_leaves

from ..passes import BACKWARD_DATA, FORWARD
from .resizes import hide_resizes, restore_resizes

# It takes the graph, and the places of the inputs that the module holds and does not write to.
Compiler = Callable[[fx.GraphModule, list[int]], Callable[..., Any]]


def needs_gradients(module: fx.GraphModule) -> bool:
    results = (node.meta.get("example_value") for node in module.graph.nodes if node.op != "placeholder")
    return any(isinstance(x, Tensor) and x.grad_fn is not None for x in tree_leaves([*results]))


def _as_atens_convolution(
    x: Tensor, weight: Tensor, bias: Tensor | None, kind: int, size: Sequence[int], *window: Any
) -> Any:
    """Lets a swapped convolution join its neighbours in one network."""
    stride, padding, dilation, groups, channels_last = window
    before = padding[:2]
    if kind == FORWARD:
        if before != padding[2:]:
            x = torch.constant_pad_nd(x, [0, padding[3] - before[1], 0, padding[2] - before[0]])
        y = torch.convolution(x, weight, bias, stride, before, dilation, False, [0, 0], groups)
    elif kind == BACKWARD_DATA:
        spans = [dilation[i] * (weight.shape[2 + i] - 1) + 1 for i in range(2)]
        added = [int(size[i] - (x.shape[2 + i] - 1) * stride[i] - spans[i] + 2 * before[i]) for i in range(2)]
        y = torch.convolution(x, weight, bias, stride, before, dilation, True, added, groups)
    else:
        return NotImplemented
    return y.contiguous(memory_format=torch.channels_last if channels_last else torch.contiguous_format)


def _weight_places() -> list[int]:
    facts: Any = TracingContext.get().fw_metadata
    written = {place for place, given in enumerate(facts.input_info) if given.mutates_data}
    return [place for place in facts.static_input_indices if place not in written]


def through_aten(module: fx.GraphModule, examples: Sequence[Any], compiler: Compiler) -> Callable[..., Any]:
    def for_inference(traced: fx.GraphModule, _examples: object) -> Any:
        restore_resizes(traced)
        return make_boxed_func(compiler(traced, _weight_places()))  # type: ignore[no-untyped-call]

    def unchanged(traced: fx.GraphModule, _examples: object) -> Any:
        restore_resizes(traced)
        return make_boxed_func(traced.forward)  # type: ignore[no-untyped-call]

    hide_resizes(module)
    trace = aot_autograd(
        fw_compiler=unchanged,
        inference_compiler=for_inference,
        decompositions={torch.ops.anyshape.convolution.default: _as_atens_convolution},
    )
    return trace(module, examples)
