"""Random networks in f16 with activations up to 10^4 and lengths past 2,048, where f16 cannot count."""

import numpy as np
import pytest
from random_graph import Movements, seeds


class Halves(Movements):
    """Each value fits f16, while the squares, sums and positions on the way to it do not."""

    sizes = ({"batch": 2, "frames": 2049}, {"batch": 3, "frames": 4100})
    favourites = 2 * ("add_norm", "add_deviation", "add_conv", "add_gain")

    def __init__(self, seed):
        super().__init__(seed, opset=18)
        self.declare("x", ["batch", self.pick(4, 8), "frames"], self.loud)

    def loud(self, shape):
        return self.numbers.uniform(-1e4, 1e4, shape).astype(np.float16).astype(np.float32)

    def is_in_range(self, array):
        return 0.05 < np.abs(array).max() < 3e4

    def long_axis(self, x):
        """Statistics of a few elements would magnify their rounding."""
        return self.random.choice([d for d, lengths in enumerate(self.lengths(x)) if min(lengths) > 100])

    def squares(self, x):
        squares = self.node("Mul", x, x) if self.pick(True, False) else self.node("Pow", x, np.float32(2))
        if self.pick(True, False, False):
            return self.node("Add", self.node("Mul", squares, np.float32(0.5)), np.float32(1))
        return squares

    def root_mean_square(self, x, axis):
        squares = self.squares(x)
        if self.pick(True, False, False):
            squares = self.node("Concat", squares, squares, axis=axis)
        mean = self.node("ReduceMean", squares, [axis])
        return self.node("Sqrt", self.node("Add", mean, np.float32(1e-5)))

    def centered(self, x, axis):
        return self.node("Sub", x, self.node("ReduceMean", x, [axis]))

    def add_norm(self, x):
        axis = self.long_axis(x)
        x = self.pick(x, self.centered(x, axis))
        deviation = self.root_mean_square(x, axis)
        if self.pick(True, False):
            return self.node("Div", x, deviation)
        return self.node("Mul", x, self.node("Reciprocal", deviation))

    def add_deviation(self, x):
        axis = self.long_axis(x)
        return self.node("Add", x, self.root_mean_square(self.centered(x, axis), axis))

    def add_sum(self, x):
        axis = self.long_axis(x)
        total = self.node(self.pick("ReduceL1", "ReduceL2"), x, [axis])
        return self.node("Mul", self.node("Div", x, total), self.cast(self.length(x, axis), np.float32))

    def add_energy(self, x):
        """A pool of squares, as lp_pool1d and local_response_norm export."""
        assert len(self.fixed(x)) == 3
        return self.node("Sqrt", self.node("AveragePool", self.squares(x), kernel_shape=[3], pads=[1, 1]))

    def add_fused_norm(self, x):
        assert self.long_axis(x) == len(self.fixed(x)) - 1
        if self.pick(True, False):
            return self.node("LayerNormalization", x, np.ones(1, np.float32))
        return self.node("InstanceNormalization", x, *self.normal((2, self.fixed(x)[1])))

    def add_gain(self, x):
        return self.node("Mul", x, np.float32(1e4 / np.abs(self.values[x][0]).max()))

    def add_conv(self, x):
        channels = self.fixed(x)[1]
        assert channels <= 16
        weights = self.normal((channels, channels, 3)) / np.float32(channels)
        return self.node("LeakyRelu", self.node("Conv", x, weights, pads=[1, 1]), alpha=0.1)

    def length(self, x, axis):
        return self.node("Gather", self.node("Shape", x), axis)

    def add_mask(self, x):
        dtype = self.pick(np.int64, np.float32)
        zero, length, one = (self.cast(end, dtype) for end in (0, self.length(x, -1), 1))
        kept = self.node("Less", self.node("Range", zero, length, one), self.node("Sub", length, one))
        return self.node("Mul", x, self.cast(kept, np.float32))

    def add_rotation(self, x):
        positions = self.cast(self.node("Range", 0, self.length(x, -1), 1), np.float32)
        return self.node("Mul", x, self.node("Cos", self.node("Mul", positions, np.float32(0.7))))


@pytest.mark.parametrize("seed", seeds(24))
def test_halves(seed, tmp_path):
    graph = Halves(seed)
    graph.grow(6)
    graph.finish()
    graph.check(tmp_path, "f16", 2e-2)
