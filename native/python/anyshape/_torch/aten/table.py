"""The table of converters, and how an operator's arguments reach one.

A converter takes the Graph, then the operator's positional arguments in order, then those keyword-only ones
that it names. A tensor comes as a Value, and a number as itself, or as a Value if it depends on the sizes.
Defaults are filled in. An argument that the converter does not take must have its default.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch._ops import OpOverload, OpOverloadPacket

from .graph import Graph, Unsupported

Converter = Callable[..., Any]
_C = TypeVar("_C", bound=Converter)

aten: Any = torch.ops.aten
prims: Any = torch.ops.prims

SIZE_READERS = {aten.sym_size.int, aten.sym_numel.default}
CONVERTERS: dict[object, Converter] = {}

# They say where and how a tensor lies, which changes none of its elements.
_PLACEMENT = {"device", "layout", "pin_memory", "memory_format", "non_blocking", "requires_grad"}


def converts(*targets: object) -> Callable[[_C], _C]:
    """A packet, such as `aten.relu`, stands for all of its overloads that change no argument."""

    def register(converter: _C) -> _C:
        for target in targets:
            is_packet = isinstance(target, OpOverloadPacket)
            CONVERTERS.update(dict.fromkeys(_overloads(target) if is_packet else [target], converter))
        return converter

    return register


def _overloads(packet: Any) -> list[Any]:
    overloads = (getattr(packet, name) for name in packet.overloads())
    return [overload for overload in overloads if not overload._schema.is_mutable]


@functools.cache
def _parameters(converter: Converter) -> tuple[int, set[str]]:
    """How many positional arguments it takes after the graph, and the names of the others."""
    parameters = [*inspect.signature(converter).parameters.values()][1:]
    named = {parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY}
    return len(parameters) - len(named), named


def call_converter(graph: Graph, target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    converter = CONVERTERS[target]
    if not isinstance(target, OpOverload):
        return converter(graph, *args, **kwargs)
    count, names = _parameters(converter)
    positional, named = [], {}
    for place, argument in enumerate(target._schema.arguments):
        given = args[place] if place < len(args) else kwargs.get(argument.name, argument.default_value)
        if argument.name in names:
            named[argument.name] = given
        elif place < count and not argument.kwarg_only:
            positional.append(given)
        elif argument.name not in _PLACEMENT and given != argument.default_value:
            raise Unsupported(f"its argument {argument.name} is not supported")
    return converter(graph, *positional, **named)
