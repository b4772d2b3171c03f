"""Random graphs of integers and bools, which must be exact in every precision."""

import functools

import numpy as np
import pytest
from random_graph import Movements, seeds

INTEGERS = (np.int8, np.uint8, np.int32, np.uint32, np.int64)
TYPES = (np.bool_, *INTEGERS, np.int32, np.int64)


class Integers(Movements):
    sizes = tuple({"rows": n, "columns": w} for n, w in [(2, 18), (5, 7), (3, 131)])
    favourites = 3 * ("add_arithmetic", "add_cast", "add_comparison")
    is_exact = True

    def __init__(self, seed):
        super().__init__(seed, opset=21)
        for name, shape in ("a", ["rows", 4, "columns"]), ("b", ["rows", 1, "columns"]), ("c", ["columns"]):
            self.declare(name, shape, functools.partial(self.integers, self.pick(*TYPES), self.magnitude()))

    def magnitude(self):
        return self.pick(3, 100, 5000, 2**26, 2**62)

    def integers(self, dtype, magnitude, shape):
        if dtype == np.bool_:
            return np.asarray(self.numbers.random(shape) < 0.5)
        limits = np.iinfo(dtype)
        return self.numbers.integers(
            max(limits.min, -magnitude), min(limits.max, magnitude), shape, dtype, True
        )

    def is_in_range(self, array):
        return array.min() != array.max()

    def operand(self, x):
        """Of x's type: another value, or a constant."""
        if self.pick(True, True, False):
            return self.cast(self.partner(x), self.dtype(x))
        shape = [self.pick(length or 1, 1) for length in self.fixed(x)]
        return self.integers(self.dtype(x), self.magnitude(), shape[self.axis(x) :])

    def add_cast(self, x):
        return self.cast(x, self.pick(*TYPES))

    def add_arithmetic(self, x):
        op = self.pick("Add", "Sub", "Mul", "Mul", "Min", "Max", "BitwiseAnd", "BitwiseOr", "BitwiseXor")
        return self.node(op, *self.shuffled(x, self.operand(x)))

    def add_unary(self, x):
        return self.node(self.pick("Neg", "Abs", "Sign", "Relu", "BitwiseNot", "Not"), x)

    def add_division(self, x):
        op, attributes = self.pick(("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1}))
        return self.node(op, x, np.array(self.pick(2, 7, -3, 100)).astype(self.dtype(x)), **attributes)

    def add_power(self, x):
        small = self.node("Mod", x, self.dtype(x).type(100))
        return self.node("Pow", small, self.pick(np.int64(2), np.int32(3), np.float32(4), np.float32(0.5)))

    def add_clip(self, x):
        return self.node("Clip", x, *np.sort(self.integers(self.dtype(x), self.magnitude(), 2)))

    def add_comparison(self, x):
        op = self.pick("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
        return self.node(op, *self.shuffled(x, self.operand(x)))

    def add_logic(self, x):
        truths = (self.cast(y, np.bool_) for y in (x, self.partner(x)))
        return self.node(self.pick("And", "Or", "Xor"), *truths)

    def add_choice(self, x):
        return self.node("Where", self.cast(self.partner(x), np.bool_), *self.shuffled(x, self.operand(x)))

    def add_reduce(self, x):
        op = self.pick("Sum", "Sum", "Mean", "Max", "Min", "Prod", "L1", "SumSquare")
        axes = list({self.axis(x), self.axis(x)})
        if op == "Mean":  # ONNX Runtime lets the sum overflow
            x = self.node("Mod", x, self.dtype(x).type(100), fmod=1)
        return self.node(f"Reduce{op}", x, axes, keepdims=self.pick(0, 1, 1))

    def add_positions(self, x):
        length = self.node("Gather", self.node("Shape", x), -1)
        dtype = self.pick(np.int32, np.int64)
        ends = self.pick((0, length, 1), (length, 0, -1), (-3, self.node("Add", length, -3), 1))
        positions = self.node("Range", *(self.cast(end, dtype) for end in ends))
        scaled = self.node(
            self.pick("Mul", "Add", "Sub"), *self.shuffled(positions, dtype(self.pick(3, 2**29)))
        )
        return self.node(self.pick("Add", "Less"), x, self.cast(self.pick(positions, scaled), self.dtype(x)))

    def add_floats(self, x):
        """Floats that are made only of integers stay in f32."""
        floats = self.cast(self.node("Mod", self.cast(x, np.int64), 100_000), np.float32)
        floats = self.node(self.pick("Div", "Mul", "Sub"), floats, np.float32(self.pick(255, 0.6, 3, 49)))
        floats = self.node(self.pick("Floor", "Ceil", "Round", "Neg", "Transpose"), floats)
        if self.pick(True, False):
            return self.node(self.pick("Greater", "LessOrEqual"), floats, np.float32(self.pick(0.2, 1, 2049)))
        return self.cast(floats, self.pick(np.int32, np.int64, np.bool_))


@pytest.mark.parametrize("seed", seeds(40))
def test_integers(seed, tmp_path):
    graph = Integers(seed)
    graph.grow(12)
    graph.finish(further_outputs=3)
    graph.check(tmp_path, "f32", 0)
    graph.check(tmp_path, "f16", 0)
