"""A module's arguments, as its example shows them, and the inputs of the network that they become."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor, nn
from torch.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_unflatten

from .._handles import Ranges
from .._library import Error
from .aten import Input
from .aten.graph import DTYPES

Span = tuple[int, int] | tuple[str, int, int]
Dimensions = Mapping[int, Span]
Entry = Dimensions | Sequence[Dimensions] | Span | None
Dynamic = Dimensions | Sequence[Entry] | Mapping[str, Entry]
Sizes = Mapping[str, int]


class Axis(NamedTuple):
    """A dynamic dimension of an input, or an integer input itself. Several may share a name and its range."""

    input: int
    dimension: int | None
    name: str
    low: int
    high: int


class _Argument(NamedTuple):
    name: str | None  # of the parameter, unless it is one of *args
    structure: TreeSpec
    leaves: list[Any]
    inputs: list[int]  # the places of the leaves that are inputs. The others keep the example's values.


def _refuse(path: str, message: str) -> NoReturn:
    raise Error("invalid_argument", path, message)


def _is_span(entry: Any) -> bool:
    return (
        isinstance(entry, tuple | list)
        and len(entry) in (2, 3)
        and all(isinstance(n, int) for n in entry[-2:])
    )


def _is_same(given: Any, wanted: Any) -> bool:
    return given is wanted or (
        type(given) is type(wanted) and not isinstance(given, Tensor) and given == wanted
    )


def _check_example(leaf: Any) -> None:
    is_tensor = isinstance(leaf, Tensor) and leaf.dtype in DTYPES and leaf.dtype != torch.float64
    if not is_tensor and not isinstance(leaf, int | float | str | torch.dtype | None):
        message = (
            f"the example holds {getattr(leaf, 'dtype', type(leaf).__name__)}; use tensors of float32, "
            "float16, bfloat16, int64, int32, int8, uint8 or bool, and numbers, strings or None"
        )
        raise Error("wrong_type", "example", message)


def _parameters(module: nn.Module) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(module.forward).parameters
    except (TypeError, ValueError):
        return {}


class Arguments:
    """The inputs are the example's tensors, and those integers that `dynamic` gives a range, in order."""

    def __init__(
        self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any], dynamic: Dynamic
    ) -> None:
        parameters = _parameters(module).values()
        self._defaults = {p.name: p.default for p in parameters}
        self._positional = [
            p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        ]
        self._keyword_count = len(kwargs)
        names = [*[*self._positional, *[None] * len(args)][: len(args)], *kwargs]
        values = [*args, *kwargs.values()]
        self._arguments: list[_Argument] = []
        self.examples: list[Any] = []
        self.axes: list[Axis] = []
        entries = []
        for name, value, entry in zip(names, values, self._entries(dynamic, names, values), strict=True):
            entries += self._add_argument(name, value, entry)
        self._names = self._input_names()
        for index, entry in enumerate(entries):
            self._add_axes(index, entry)
        self.ranges: Ranges = {axis.name: (axis.low, axis.high) for axis in self.axes}
        if any(self.ranges[axis.name] != (axis.low, axis.high) for axis in self.axes):
            _refuse("dynamic", "dimensions of one name must have one range")
        self.is_flat = not kwargs and all(a.structure.is_leaf() and a.inputs for a in self._arguments)

    @staticmethod
    def _entries(dynamic: Any, names: list[str | None], values: list[Any]) -> list[Any]:
        if isinstance(dynamic, Mapping) and all(isinstance(key, str) for key in dynamic):
            if unknown := [key for key in dynamic if key not in names]:
                _refuse("dynamic", f'dynamic names "{unknown[0]}", which the example lacks')
            return [dynamic.get(name) for name in names]
        has_tensors = [any(isinstance(leaf, Tensor) for leaf in tree_leaves(value)) for value in values]
        if isinstance(dynamic, Mapping) and sum(has_tensors) == 1:
            return [dynamic if has else None for has in has_tensors]
        if isinstance(dynamic, Mapping) or len(dynamic) != len(values):
            _refuse("dynamic", f"dynamic needs a dict for each of {len(values)} inputs")
        return [*dynamic]

    def _add_argument(self, name: str | None, value: Any, entry: Any) -> list[Any]:
        """Gives the entry of each of its inputs."""
        leaves, structure = tree_flatten(value)
        inputs = [place for place, leaf in enumerate(leaves) if isinstance(leaf, Tensor)]
        entries = [entry] if isinstance(entry, Mapping) else entry or [{}] * len(inputs)
        if _is_span(entry) and type(value) is int:
            inputs, entries = [0], [entry]
        elif len(entries) != len(inputs) or not all(isinstance(e, Mapping | None) for e in entries):
            _refuse(
                "dynamic",
                f"dynamic needs a dict for each of the {len(inputs)} tensors of {name or 'an input'}",
            )
        for leaf in leaves:
            _check_example(leaf)
        self._arguments.append(_Argument(name, structure, leaves, inputs))
        self.examples += [leaves[place] for place in inputs]
        return entries

    def _input_names(self) -> list[str]:
        positional = self._arguments[: len(self._arguments) - self._keyword_count]
        count = sum(len(argument.inputs) for argument in positional)
        names = ["x"] if count == 1 else [f"x{index}" for index in range(count)]
        for argument in self._arguments[len(positional) :]:
            own = range(len(argument.inputs))
            names += [str(argument.name)] if len(own) == 1 else [f"{argument.name}{index}" for index in own]
        if not any(isinstance(x, Tensor) for x in self.examples):
            raise Error("wrong_type", "example", "the example must hold a tensor")
        return [name if name not in names[index + 1 :] else f"{name}_" for index, name in enumerate(names)]

    def _add_axes(self, index: int, entry: Any) -> None:
        example, name = self.examples[index], self._names[index]
        if not isinstance(example, Tensor):
            self.axes.append(Axis(index, None, name, entry[-2], entry[-1]))
            return
        for dimension, span in (entry or {}).items():
            if not -example.ndim <= dimension < example.ndim:
                _refuse(
                    "dynamic",
                    f"for dimension {dimension} to be dynamic the example must have it; "
                    f"its shape is {tuple(example.shape)}",
                )
            if not _is_span(span) or not 0 <= span[-2] <= span[-1]:
                _refuse(
                    "dynamic",
                    f"dimension {dimension} has the range {span}; use (low, high) or (name, low, high)",
                )
            place = dimension % example.ndim
            self.axes.append(
                Axis(index, place, span[0] if len(span) == 3 else f"{name}_{place}", span[-2], span[-1])
            )

    @property
    def inputs(self) -> list[Input]:
        def described(index: int, x: Any) -> Input:
            if not isinstance(x, Tensor):
                return Input(self._names[index], torch.int64, ())
            named = {axis.dimension: axis.name for axis in self.axes if axis.input == index}
            return Input(self._names[index], x.dtype, tuple(named.get(d, n) for d, n in enumerate(x.shape)))

        return [described(*pair) for pair in enumerate(self.examples)]

    def sizes_of(self, shapes: Sequence[Any]) -> Sizes | None:
        """The axes, given each input's shape or integer. None if these do not fit the example."""
        sizes: dict[str, int] = {}
        if len(shapes) != len(self.examples):
            return None
        for port, example, given in zip(self.inputs, self.examples, shapes, strict=True):
            wanted, lengths = (port.shape, given) if isinstance(example, Tensor) else ([port.name], [given])
            if not isinstance(lengths, Sequence) or len(lengths) != len(wanted):
                return None
            for axis, length in zip(wanted, lengths, strict=True):
                if not isinstance(length, int) or length < 0:
                    return None
                if length != (sizes.setdefault(axis, length) if isinstance(axis, str) else axis):
                    return None
        return sizes

    def resized(self, sizes: Sizes) -> list[Any]:
        """Copies of the example's inputs, cut or repeated."""
        inputs = [
            x.detach().clone(memory_format=torch.contiguous_format) if isinstance(x, Tensor) else x
            for x in self.examples
        ]
        for index, dimension, name, _, _ in self.axes:
            x = inputs[index]
            if dimension is None:
                inputs[index] = sizes[name]
            elif x.shape[dimension] == 0:
                inputs[index] = x.new_zeros(*x.shape[:dimension], sizes[name], *x.shape[dimension + 1 :])
            else:
                inputs[index] = x.index_select(
                    dimension, torch.arange(sizes[name], device=x.device) % x.shape[dimension]
                )
        return inputs

    def call(self, module: nn.Module, inputs: Sequence[Any]) -> Any:
        """Calls the module as the example would, with these inputs."""
        given = iter(inputs)
        values = [
            tree_unflatten(
                [next(given) if i in a.inputs else leaf for i, leaf in enumerate(a.leaves)], a.structure
            )
            for a in self._arguments
        ]
        count = len(values) - self._keyword_count
        return module(
            *values[:count],
            **{str(a.name): v for a, v in zip(self._arguments[count:], values[count:], strict=True)},
        )

    def takes(self, name: str) -> bool:
        return any(argument.name == name for argument in self._arguments)

    def are_ports(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
        """Whether a call names the network's inputs, and not the module's parameters."""
        is_foreign = any(
            name in self._names and name not in self._defaults and not self.takes(name) for name in kwargs
        )
        return is_foreign or (self.is_flat and not kwargs and len(args) == len(self._names))

    def flatten(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """The inputs of a call in the module's own form. Its other arguments must be the example's."""
        given: dict[Any, Any] = dict(kwargs)
        for place, value in enumerate(args):
            key = self._positional[place] if place < len(self._positional) else place
            if given.setdefault(key, value) is not value or key in kwargs:
                _refuse(str(key), f"the argument {key} is given twice")
        inputs = []
        for place, argument in enumerate(self._arguments):
            key = argument.name or place
            value = given.pop(key, self._defaults.get(str(key), inspect.Parameter.empty))
            if value is inspect.Parameter.empty:
                _refuse(str(key), f"the argument {key} is missing")
            inputs += _inputs_of(argument, key, value)
        for key, value in given.items():
            if not _is_same(value, self._defaults.get(key, inspect.Parameter.empty)):
                _refuse(str(key), f"the example had no argument {key}; compile with one that has it")
        return inputs


def _inputs_of(argument: _Argument, key: object, value: Any) -> list[Any]:
    try:
        leaves = argument.structure.flatten_up_to(value)
    except ValueError as error:
        _refuse(str(key), f"the argument {key} is not nested as in the example: {error}")
    for place, (leaf, wanted) in enumerate(zip(leaves, argument.leaves, strict=True)):
        if place not in argument.inputs and not _is_same(leaf, wanted):
            shown = "a tensor" if isinstance(leaf, Tensor) else repr(leaf)
            _refuse(str(key), f"the argument {key} holds {shown}, but was compiled with {wanted!r}")
    return [leaves[place] for place in argument.inputs]
