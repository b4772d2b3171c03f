"""PyTorch's own decompositions, for the operators that have no converter."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_unflatten

from .graph import Unsupported, Value
from .writes import first_shared_write


def _decomposition(target: Any) -> Callable[..., Any]:
    if isinstance(target, OpOverload):
        if target._can_decompose():
            return target.decompose
        if target in decomposition_table and target.namespace != "prims":
            return decomposition_table[target]
    raise Unsupported("anyshape lacks this operator")


def _stand_in(mode: Any, meta: Any) -> Any:
    """A tracer tells tensors apart by identity, so each argument gets an object of its own."""
    if not isinstance(meta, torch.Tensor):
        return meta
    return (meta if isinstance(meta, FakeTensor) else mode.from_tensor(meta, static_shapes=True)).detach()


def decompose(
    target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[fx.GraphModule, list[Value]]:
    """A graph of simpler operators, and the values of its placeholders."""
    function = _decomposition(target)
    leaves, structure = tree_flatten((args, kwargs))
    values = [leaf for leaf in leaves if isinstance(leaf, Value)]

    def call(*operands: Any) -> Any:
        given = iter(operands)
        filled = [next(given) if isinstance(leaf, Value) else leaf for leaf in leaves]
        own_args, own_kwargs = tree_unflatten(filled, structure)
        result = function(*own_args, **own_kwargs)
        if result is NotImplemented:
            raise Unsupported("anyshape lacks this form of the operator")
        return tree_flatten(result)[0]

    metas = [value.meta for value in values]
    mode = detect_fake_mode(metas) or FakeTensorMode()
    try:
        with mode, enable_python_dispatcher(), torch.no_grad():
            operands = [_stand_in(mode, meta) for meta in metas]
            body: fx.GraphModule = make_fx(call)(*operands)
            if first_shared_write(body.graph):
                body = make_fx(torch.func.functionalize(body))(*operands)
    except Unsupported:
        raise
    except Exception as error:
        raise Unsupported(
            f"anyshape lacks this operator, and PyTorch cannot decompose it: {error}"
        ) from error
    return body, values
