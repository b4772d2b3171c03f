"""What converters write: ONNX's operators over values, kept until they go to the builder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._handles import Precision

# For each type, the builder's name and ONNX's number.
DTYPES = {
    torch.float32: ("f32", 1),
    torch.uint8: ("u8", 2),
    torch.int8: ("i8", 3),
    torch.int32: ("i32", 6),
    torch.int64: ("i64", 7),
    torch.bool: ("bool", 9),
    torch.float16: ("f16", 10),
    torch.float64: ("f64", 11),
    torch.bfloat16: ("bf16", 16),
}
PRECISIONS: dict[torch.dtype, Precision] = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
}
SMALL_CONSTANT = 1 << 16  # elements, which cost nothing to copy or compare


class Unsupported(Exception):
    """A converter's refusal. Its text says why, without naming the node."""


def refuse_unless(holds: object, reason: str) -> None:
    if not holds:
        raise Unsupported(reason)


def check_dtype(dtype: torch.dtype) -> None:
    refuse_unless(dtype in DTYPES, f"it has {dtype}, which anyshape lacks")


class Node(NamedTuple):
    op: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]


class Value:
    """A tensor, or a number that follows from sizes. Its arithmetic adds nodes, in its own type.

    `meta` is PyTorch's fake tensor or symbolic number, which a converter's arguments have, and its
    intermediate results lack. `data` holds a constant's elements, on the host.
    """

    def __init__(
        self, graph: "Graph", name: str, dtype: torch.dtype, meta: Any = None, data: Tensor | None = None
    ) -> None:
        self.graph = graph
        self.name = name
        self.dtype = dtype
        self.meta = meta
        self.data = data

    @property
    def rank(self) -> int:
        return self.meta.ndim if isinstance(self.meta, Tensor) else 0

    def size(self, dimension: int) -> "Size":
        length = self.meta.shape[dimension]
        if isinstance(length, int) or length.node.expr.is_number:
            return int(length)
        return self.graph.length(self, dimension % self.rank)

    @property
    def shape(self) -> "list[Size]":
        return [self.size(dimension) for dimension in range(self.rank)]

    def to(self, dtype: torch.dtype) -> "Value":
        if dtype == self.dtype:
            return self
        check_dtype(dtype)
        return self.graph.op("Cast", self, dtype=dtype, to=DTYPES[dtype][1])

    def apply(self, op: str, *others: Any, **attributes: Any) -> "Value":
        """An element-wise operator, whose other operands take this one's type."""
        return self.graph.op(op, self, *(self.graph.operand(x, self.dtype) for x in others), **attributes)

    def compare(self, op: str, other: Any) -> "Value":
        return self.graph.op(op, self, self.graph.operand(other, self.dtype), dtype=torch.bool)

    def __bool__(self) -> bool:
        raise Unsupported("an argument that must be fixed depends on the sizes")

    def __add__(self, other: Any) -> "Value":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.apply("Div", other)

    def __mod__(self, other: Any) -> "Value":
        return self.apply("Mod", other)

    def __floordiv__(self, other: Any) -> "Value":
        """As in Python, 1 // 0.1 is 9, though 1 / 0.1 rounds to 10."""
        quotient = (self - self.apply("Mod", other)).apply("Div", other)
        return quotient.apply("Round") if self.dtype.is_floating_point else quotient

    def __neg__(self) -> "Value":
        return self.apply("Neg")

    def __rsub__(self, other: Any) -> "Value":
        return self.graph.operand(other, self.dtype) - self

    def __rfloordiv__(self, other: Any) -> "Value":
        return self.graph.operand(other, self.dtype).__floordiv__(self)

    __radd__ = __add__
    __rmul__ = __mul__


Size = int | Value


def fixed(given: Any, what: str) -> Any:
    """A number or a list of them, which ONNX has as an attribute."""
    items = given if isinstance(given, list | tuple) else [given]
    refuse_unless(not any(isinstance(item, Value) for item in items), f"its {what} depends on the sizes")
    return given


def inverse(order: Sequence[int]) -> list[int]:
    """The permutation that undoes this one."""
    return sorted(range(len(order)), key=order.__getitem__)


class Graph:
    """The nodes of one trace. A node that repeats an earlier one is not added again.

    Graphs that are to be joined need different prefixes for the names of their values.
    """

    def __init__(self, prefix: str = "%") -> None:
        self._prefix = prefix
        self.nodes: list[Node] = []
        self.constants: dict[str, Tensor] = {}  # those that nodes read
        self.outputs: list[Value] = []
        self.origin = "sizes"  # the name of the fx node that is being converted
        self.result: Any = None  # and what PyTorch says of its result
        self._names = 0
        self._made: dict[object, Any] = {}

    def _new_name(self) -> str:
        self._names += 1
        return f"{self._prefix}{self._names}"

    def join(self, before: "Graph", after: "Graph") -> None:
        self.nodes = [*before.nodes, *self.nodes, *after.nodes]
        self.constants.update({**before.constants, **after.constants})

    def add_output(self, value: Value) -> None:
        self.outputs.append(Value(self, self._name_of(value), value.dtype))

    def _name_of(self, value: Value | None) -> str:
        if value is None:
            return ""
        check_dtype(value.dtype)
        if value.data is not None:
            self.constants[value.name] = value.data
        return value.name

    def ops(
        self, op: str, inputs: Sequence[Value | None], dtypes: Sequence[torch.dtype], **attributes: Any
    ) -> list[Value]:
        """A node with an output for each of the types."""
        for key, given in attributes.items():
            fixed(given, key)
        names = tuple(map(self._name_of, inputs))
        identity = op, names, len(dtypes), repr(attributes)
        if identity not in self._made or op.startswith("Random"):
            self._made[identity] = tuple(self._new_name() for _ in dtypes)
            self.nodes.append(Node(op, self.origin, names, self._made[identity], attributes))
        return [Value(self, name, dtype) for name, dtype in zip(self._made[identity], dtypes, strict=True)]

    def op(
        self,
        op: str,
        first: Value,
        *others: Value | None,
        dtype: torch.dtype | None = None,
        **attributes: Any,
    ) -> Value:
        """A node with one output, which by default has the first input's type."""
        return self.ops(op, (first, *others), [dtype or first.dtype], **attributes)[0]

    def constant(self, data: Tensor) -> Value:
        return Value(self, self._new_name(), data.dtype, data, data)

    def literal(self, numbers: Any, dtype: torch.dtype) -> Value:
        """A number or a list. PyTorch does not round one that meets a 16-bit tensor, so it is held in f32."""
        if dtype in (torch.float16, torch.bfloat16):
            return self.literal(numbers, torch.float32).to(dtype)
        identity = repr(numbers), dtype
        if identity not in self._made:
            exact = torch.float64 if dtype.is_floating_point or isinstance(numbers, float) else torch.int64
            self._made[identity] = self.constant(torch.tensor(numbers, dtype=exact, device="cpu").to(dtype))
        value: Value = self._made[identity]
        return value

    def operand(self, given: Any, dtype: torch.dtype) -> Value:
        refuse_unless(not isinstance(given, complex), "it has a complex number")
        return given.to(dtype) if isinstance(given, Value) else self.literal(given, dtype)

    def sizes(self, items: Sequence[Size]) -> Value:
        """A list of i64."""
        if not any(isinstance(item, Value) for item in items):
            return self.literal([*map(int, items)], torch.int64)  # type: ignore[arg-type]
        parts = [
            self.reshape(item.to(torch.int64), [1]) if isinstance(item, Value) else self.sizes([item])
            for item in items
        ]
        return self.concat(parts, 0)

    def length(self, x: Value, dimension: int) -> Value:
        """For a value without `meta`. The dimension is from 0."""
        return self.reshape(self.op("Shape", x, dtype=torch.int64, start=dimension, end=dimension + 1), [])

    def reshape(self, x: Value, shape: Sequence[Size]) -> Value:
        return self.op("Reshape", x, self.sizes(shape), allowzero=1)

    def expand(self, x: Value, shape: Sequence[Size]) -> Value:
        return self.op("Expand", x, self.sizes(shape))

    def unsqueeze(self, x: Value, *axes: int) -> Value:
        return self.op("Unsqueeze", x, self.sizes(axes)) if axes else x

    def squeeze(self, x: Value, *axes: int) -> Value:
        return self.op("Squeeze", x, self.sizes(axes)) if axes else x

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self.op("Transpose", x, perm=[*order]) if [*order] != sorted(order) else x

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return self.op("Concat", *parts, axis=axis) if len(parts) > 1 else parts[0]

    def slice(self, x: Value, axis: int, start: Size, end: Size, step: Size = 1) -> Value:
        return self.op("Slice", x, *(self.sizes([item]) for item in (start, end, axis, step)))

    def range(self, start: Size, end: Size, step: Size = 1) -> Value:
        first, *others = (self.operand(item, torch.int64) for item in (start, end, step))
        return self.op("Range", first, *others)

    def where(self, condition: Value, yes: Any, no: Any, dtype: torch.dtype) -> Value:
        return self.op("Where", condition, self.operand(yes, dtype), self.operand(no, dtype), dtype=dtype)

    def reduce(self, op: str, x: Value, axes: Sequence[int], keep: bool) -> Value:
        return self.op(op, x, self.sizes(axes), keepdims=int(keep)) if axes else x

    def require(self, found: Size, relation: str, wanted: Size, message: str) -> None:
        """A rule of the network. `relation` is "equal" or "at_least"."""
        operands = (self.operand(size, torch.int64) for size in (found, wanted))
        self.op("anyshape.Require", *operands, relation=relation, message=message)
