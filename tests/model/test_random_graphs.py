"""Random networks in floats against ONNX Runtime, which is where layouts and fusion meet in new ways."""

import numpy as np
import pytest
from random_graph import Movements, seeds

import anyshape

ARITHMETIC = ("add_unary", "add_binary", "add_binary", "add_constant")


class Network(Movements):
    sizes = tuple(
        {"batch": n, "height": h, "width": w} for n, h, w in [(2, 13, 18), (3, 24, 11), (4, 37, 47)]
    )
    favourites = 2 * (*ARITHMETIC, "add_conv")

    def __init__(self, seed, opset=21):
        super().__init__(seed, opset)
        self.declare("x", ["batch", self.pick(1, 3, 4, 8, 16), "height", "width"], self.normal)

    def add_unary(self, x):
        op = self.pick(
            "Relu", "LeakyRelu", "LeakyRelu", "Tanh", "Sigmoid", "Elu", "HardSwish", "Gelu", "Neg", "Abs"
        )
        return self.node(op, x, **({"alpha": 0.2} if op == "LeakyRelu" else {}))

    def add_binary(self, x):
        pair = self.shuffled(x, self.partner(x))
        return self.node(self.pick("Add", "Add", "Sub", "Mul", "Max", "Min"), *pair)

    def add_clip(self, x):
        return self.node("Clip", x, np.float32(self.pick(-1, 0)), np.float32(self.pick(0.5, 6)))

    def add_smooth(self, x):
        if self.pick(True, False):
            return self.node(self.pick("Softplus", "Mish"), x)
        return self.node("LogSoftmax", x, axis=self.axis(x))

    def add_choice(self, x):
        """Both sides meet at 0, so rounding cannot make the choice matter."""
        test = self.node(self.pick("Less", "Greater", "LessOrEqual", "GreaterOrEqual"), x, np.float32(0))
        return self.node("Where", self.node("Not", test), self.node("Tanh", x), self.pick(x, np.float32(0)))

    def add_integer_gain(self, x):
        """The gain changes at 0, where it does not matter."""
        dtype = self.pick(np.uint8, np.int32, np.int64)
        step = self.cast(self.node("Greater", x, np.float32(0)), dtype)
        gain = self.pick(step, self.node("Add", step, dtype(1)))
        return self.node("Mul", x, self.cast(gain, np.float32))

    def add_constant(self, x):
        shape = [length if length and self.random.random() < 0.7 else 1 for length in self.fixed(x)]
        pair = self.shuffled(x, self.normal(shape[self.axis(x) // 2 :]))
        return self.node(self.pick("Add", "Sub", "Mul"), *pair)

    def spatial(self, x):
        assert len(self.fixed(x)) in (3, 4)
        return len(self.fixed(x)) - 2

    def window(self, x):
        spatial = self.spatial(x)
        shape = [self.pick(1, 2, 3) for _ in range(spatial)]
        pads = {"pads": [self.random.randrange(length) for length in shape * 2]}
        padding = self.pick(pads, pads, {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER")})
        strides = [min(self.pick(1, 1, 2), length) for length in shape]
        return {"kernel_shape": shape, "strides": strides, **padding}

    def add_conv(self, x):
        channels, window = self.fixed(x)[1], self.window(x)
        groups = self.pick(1, 1, channels)
        outputs = self.pick(1, 2) * groups if groups > 1 else self.pick(channels, 4, 5, 8)
        op = self.pick("Conv", "Conv", "ConvTranspose")
        shape = (outputs, channels // groups) if op == "Conv" else (channels, outputs // groups)
        weights = self.normal((*shape, *window["kernel_shape"])) / np.float32(channels // groups + 1)
        return self.node(op, x, weights, *[self.normal(outputs)][: self.pick(0, 1)], group=groups, **window)

    def add_residual(self, x):
        channels, spatial = self.fixed(x)[1], self.spatial(x)
        weights = self.normal((channels, channels, *[3] * spatial)) / np.float32(2 * channels)
        return self.node("Add", self.node("Conv", self.add_unary(x), weights, pads=[1] * 2 * spatial), x)

    def add_pool(self, x):
        window = self.window(x)
        if "pads" in window and self.opset >= 10:
            window["ceil_mode"] = self.pick(0, 1)
        if self.pick(True, False):
            return self.node("MaxPool", x, **window)
        if self.pick(True, False):  # ONNX Runtime miscounts padding that is not the same all round
            shape = [3] * len(window["strides"])
            window = {"kernel_shape": shape, "strides": window["strides"], "pads": [1] * 2 * len(shape)}
            window["count_include_pad"] = 1
        return self.node("AveragePool", x, **window)

    def add_norm(self, x):
        channels = self.fixed(x)[1]
        scale, shift = self.normal(channels), self.normal(channels)
        kind = self.pick("batch", "instance", "group")
        if kind == "batch":
            return self.node("BatchNormalization", x, scale, shift, shift, 1 + scale * scale)
        if kind == "instance":
            return self.node("InstanceNormalization", x, scale, shift, epsilon=0.1)
        return self.node("GroupNormalization", x, scale, shift, num_groups=self.pick(1, 2, 4), epsilon=0.1)

    def add_rows(self, x):
        if self.pick(True, False):
            return self.node("Softmax", x, axis=self.axis(x))
        shape = self.fixed(x)[-self.pick(1, 1, 2) :]
        return self.node(
            "LayerNormalization", x, self.normal(shape), self.normal(shape), axis=-len(shape), epsilon=0.1
        )

    def add_reduce(self, x):
        axes = list({self.axis(x), self.axis(x)})
        return self.node(
            self.pick("ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"),
            x,
            axes,
            keepdims=self.pick(0, 1, 1),
        )

    def add_resize(self, x):
        scales = [1, 1, *(self.pick(1, 2, 1.5, 0.75) for _ in self.fixed(x)[2:])]
        modes = {
            "mode": self.pick("nearest", "linear"),
            "nearest_mode": self.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
            "coordinate_transformation_mode": self.pick("half_pixel", "asymmetric", "pytorch_half_pixel"),
        }
        if modes["mode"] == "nearest":  # ONNX Runtime's floats would settle ties otherwise
            scales = [1, 1, *(self.pick(2, 4) for _ in scales[2:])]
        scales = np.array(scales, np.float32)
        if self.opset < 11:
            return self.node("Resize" if self.opset == 10 else "Upsample", x, scales, mode=modes["mode"])
        return self.node("Resize", x, "" if self.opset >= 13 else np.zeros(0, np.float32), scales, **modes)

    def add_gemm(self, x):
        axis = self.axis(x)
        width = int(np.prod(self.fixed(x)[axis:]))
        weights = self.normal((5, width)) / np.float32(width)
        rows = self.node("Flatten", x, axis=axis)
        return self.node("Gemm", rows, weights, self.normal(5), transB=1, alpha=2.0, beta=0.5)

    def add_matmul(self, x):
        rank, width = len(self.fixed(x)), self.fixed(x)[-1]
        if width:
            return self.node("MatMul", x, self.normal((width, self.pick(3, 8))) / np.float32(width))
        turned = self.node("Transpose", self.node("Tanh", x), perm=[*range(rank - 2), rank - 1, rank - 2])
        return self.node("Mul", self.node("MatMul", x, turned), np.float32(0.05))


def grow_and_check(graph, count, folder):
    graph.grow(count)
    graph.finish()
    graph.check(folder, "f32", 1e-4, [0, 1])
    graph.check(folder, "f16", 5e-2, [2])


@pytest.mark.parametrize("seed", seeds(30))
def test_a_network(seed, tmp_path):
    grow_and_check(Network(seed), 12, tmp_path)


@pytest.mark.parametrize("seed", seeds(10))
def test_arithmetic_that_fills_epilogues(seed, tmp_path):
    graph = Network(seed)
    graph.favourites += 28 * ARITHMETIC
    grow_and_check(graph, 50, tmp_path)


@pytest.mark.parametrize("seed", seeds(24))
def test_an_old_opset(seed, tmp_path):
    graph = Network(seed, opset=7 + seed % 6)
    graph.favourites = ("add_resize", "add_resize", "add_rows")
    grow_and_check(graph, 10, tmp_path)


class TwoInputs(Network):
    """The axes of z are as long as those of x while the graph grows, but the file does not say so."""

    sizes = tuple(size | {"items": size["batch"], "columns": size["width"]} for size in Network.sizes)

    def __init__(self, seed):
        super().__init__(seed)
        self.declare("z", ["items", self.fixed("x")[1], 1, "columns"], self.normal)
        self.favourites += 6 * ("add_binary",)


@pytest.mark.parametrize("seed", seeds(12))
def test_free_lengths_of_one(seed, tmp_path):
    graph = TwoInputs(seed)
    graph.grow(8)
    graph.finish()
    assert graph.check_at(graph.sizes[0], tmp_path, 1e-4)
    for axes in ["batch"], ["items"], ["batch", "items"], ["columns"], ["items", "columns"]:
        try:
            graph.check_at(graph.sizes[0] | dict.fromkeys(axes, 1), tmp_path, 1e-4)
        except anyshape.Error as error:
            assert "as the window" in str(error)  # ONNX Runtime also pools what is smaller than that


class Staged(Network):
    """Now and then a length is counted from the data, which ends a stage with other values in use."""

    def __init__(self, seed):
        super().__init__(seed)
        self.favourites += 8 * ("add_cut",)
        self.cuts_left = 4

    def add_cut(self, x):
        axis = self.random.choice([d for d, length in enumerate(self.fixed(x)) if length is None])
        assert self.cuts_left > 0
        self.cuts_left -= 1
        ones = self.cast(self.node("Equal", x, x), np.int64)
        length = self.node("ReduceMax", self.node("ReduceSum", ones, [axis]), keepdims=0)
        end = self.node("Add", length, [self.pick(0, 0, -1)])
        if self.pick(True, False):
            return self.node("Slice", x, [0], end, [axis])
        places = self.node("NonZero", self.node("Range", 1, self.node("Add", length, 1), 1))
        return self.node("Gather", x, self.node("Squeeze", places, [0]), axis=axis)


@pytest.mark.parametrize("seed", seeds(12))
def test_stages(seed, tmp_path):
    grow_and_check(Staged(seed), 14, tmp_path)
