"""Random arithmetic on sizes, in integers and floats, which must round as the file's types do."""

import numpy as np
import pytest
from random_graph import RandomGraph, seeds

FLOATS = (np.float32, np.float32, np.float64)
FACTORS = (0.6, 0.7, 0.1, 1.1, 1 / 3, 2.5, 0.5, 3, 10, -0.3)


class Sizes(RandomGraph):
    """Each value is a short list of whole numbers. Round lengths are where products land beside those."""

    sizes = tuple({"a": a, "b": b} for a, b in [(25, 10), (90, 3), (170, 50), (7, 45), (30, 2049), (49, 110)])
    favourites = 4 * ("add_rounding",)
    is_exact = True

    def __init__(self, seed):
        super().__init__(seed)
        self.declare("x", ["a", "b"], lambda shape: np.zeros(shape, np.int8))
        self.new_nodes, self.new_constants = [], []
        shape = self.node("Shape", "x")
        self.values[shape] = self.evaluate(shape)
        self.nodes += self.new_nodes

    def is_usable(self, arrays, x):
        return x != "x" and all(array.ndim == 1 and np.abs(array).max() < 1e5 for array in arrays)

    def operand(self, x, dtype):
        if self.pick(True, True, False):
            return np.array(self.pick(*FACTORS) * (1 if dtype in FLOATS else 10)).astype(dtype)
        other = self.node("Abs", self.cast(self.partner(x), dtype))
        return self.node("Add", other, np.ones(1, dtype))

    def add_integers(self, x):
        dtype = self.pick(np.int64, np.int64, np.int32)
        op = self.pick("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")
        return self.node(op, self.cast(x, dtype), self.operand(x, dtype))

    def reals(self, x, dtype):
        reals = self.cast(x, dtype)
        for _ in range(self.pick(1, 1, 2)):
            reals = self.node(self.pick("Mul", "Mul", "Div", "Add", "Sub"), reals, self.operand(x, dtype))
        return self.node("Sqrt", self.node("Abs", reals)) if self.random.random() < 0.1 else reals

    def add_rounding(self, x):
        reals = self.reals(x, self.pick(*FLOATS))
        if self.pick(True, False, False):
            return self.cast(reals, self.pick(np.int64, np.int32))
        return self.node(self.pick("Floor", "Ceil", "Round"), reals)

    def add_choice(self, x):
        dtype = self.pick(*FLOATS)
        test = self.node(
            self.pick("Less", "GreaterOrEqual"), self.reals(x, dtype), dtype(self.pick(7, 15, 63))
        )
        return self.node("Where", test, x, self.node("Neg", x))

    def add_part(self, x):
        return self.node("Gather", x, self.pick([0], [-1], [1, 0]))

    def add_reduce(self, x):
        return self.node(
            self.pick("ReduceSum", "ReduceProd", "ReduceMax", "ReduceMean"), self.cast(x, np.int64)
        )

    def use_as_length(self):
        """Makes the last value the length of a tensor, for which the host must know it."""
        self.new_nodes, self.new_constants = [], []
        last = self.cast(list(self.values)[-1], np.int64)
        result = self.node("Range", 0, self.node("Gather", last, 0), 1)
        self.values[result] = self.evaluate(result)
        self.nodes += self.new_nodes
        self.constants += self.new_constants


@pytest.mark.parametrize("seed", seeds(40))
def test_sizes(seed, tmp_path):
    graph = Sizes(seed)
    graph.grow(5)
    graph.use_as_length()
    graph.finish(further_outputs=2)
    graph.check(tmp_path, "f32", 0)
