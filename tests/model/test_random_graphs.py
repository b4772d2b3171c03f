"""Random graphs over free axes against ONNX Runtime, which is where layouts and fusion meet in new ways.

ANYSHAPE_GRAPHS sets how many there are.
"""

import os
import random

import numpy as np
import onnx
import onnxruntime
import pytest
from model_runs import assert_close, run
from onnx import TensorProto, helper, numpy_helper

# No free length is 1 or equals another in all of them, so equal shapes here are equal at every size.
SIZES = [(2, 13, 18), (3, 24, 11), (4, 37, 47)]
MAX_ELEMENTS = 400_000

onnxruntime.set_default_logger_severity(4)
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1


def floats(name, shape=None):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def model_of(nodes, inputs, outputs, constants):
    graph = helper.make_graph(nodes, "random", inputs, [floats(name) for name in outputs], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


class Graph:
    """Each method `add_*` proposes nodes on a value. They stay if ONNX Runtime runs them at all the sizes."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.channels = self.random.choice([1, 3, 4, 8, 16])
        self.values = {"x": [self.normal((n, self.channels, h, w)) for n, h, w in SIZES]}
        self.nodes, self.constants, self.names = [], [], 0

    def normal(self, shape):
        return self.numbers.standard_normal(shape).astype(np.float32)

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def constant(self, value):
        array = value if isinstance(value, np.ndarray | np.generic) else np.array(value, np.int64)
        self.new_constants.append(numpy_helper.from_array(np.asarray(array), self.name()))
        return self.new_constants[-1].name

    def node(self, op, *inputs, outputs=1, **attributes):
        inputs = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        names = [self.name() for _ in range(outputs)]
        self.new_nodes.append(helper.make_node(op, inputs, names, **attributes))
        return self.random.choice(names)

    def lengths(self, x):
        """For each axis, its lengths at the three sizes."""
        return list(zip(*(array.shape for array in self.values[x]), strict=False))

    def fixed(self, x):
        """For each axis, its length if that does not change, else None."""
        return [axis[0] if len(set(axis)) == 1 else None for axis in self.lengths(x)]

    def axis(self, x):
        return self.random.randrange(len(self.fixed(x)))

    def pick(self, *choices):
        return self.random.choice(choices)

    def like(self, x, fits):
        return self.random.choice([y for y in self.values if fits(self.lengths(x), self.lengths(y))])

    def add_unary(self, x):
        op = self.pick(
            "Relu", "LeakyRelu", "LeakyRelu", "Tanh", "Sigmoid", "Elu", "HardSwish", "Gelu", "Neg", "Abs"
        )
        return self.node(op, x, **({"alpha": 0.2} if op == "LeakyRelu" else {}))

    def add_binary(self, x):
        def broadcasts(a, b):
            return all(i == j or (1, 1, 1) in (i, j) for i, j in zip(a[::-1], b[::-1], strict=False))

        pair = [x, self.like(x, broadcasts)]
        self.random.shuffle(pair)
        return self.node(self.pick("Add", "Add", "Sub", "Mul", "Max", "Min"), *pair)

    def add_smooth(self, x):
        if self.pick(True, False):
            return self.node(self.pick("Softplus", "Mish"), x)
        return self.node("LogSoftmax", x, axis=self.axis(x))

    def add_choice(self, x):
        """Both sides meet at 0, so rounding cannot make the choice matter."""
        test = self.node(self.pick("Less", "Greater", "LessOrEqual", "GreaterOrEqual"), x, np.float32(0))
        return self.node("Where", self.node("Not", test), self.node("Tanh", x), self.pick(x, np.float32(0)))

    def add_constant(self, x):
        shape = [length if length and self.random.random() < 0.7 else 1 for length in self.fixed(x)]
        pair = [x, self.normal(shape[self.axis(x) // 2 :])]
        self.random.shuffle(pair)
        return self.node(self.pick("Add", "Sub", "Mul"), *pair)

    def window(self, x):
        spatial = len(self.fixed(x)) - 2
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
        channels, spatial = self.fixed(x)[1], len(self.fixed(x)) - 2
        weights = self.normal((channels, channels, *[3] * spatial)) / np.float32(2 * channels)
        return self.node("Add", self.node("Conv", self.add_unary(x), weights, pads=[1] * 2 * spatial), x)

    def add_pool(self, x):
        window = self.window(x)
        window["ceil_mode"] = self.pick(0, 1) if "pads" in window else 0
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

    def add_transpose(self, x):
        rank = len(self.fixed(x))
        return self.node("Transpose", x, perm=self.random.sample(range(rank), rank))

    def add_reshape(self, x):
        axis, shape = self.axis(x), self.node("Shape", x)
        before, after = (
            self.node("Slice", shape, [i], [j]) for i, j in ((0, axis), (axis + self.pick(1, 2), 9))
        )
        return self.node(
            "Reshape", x, self.node("Concat", before, self.pick([-1], [-1], [1, -1]), after, axis=0)
        )

    def add_unflatten(self, x):
        axis = self.random.choice([i for i, length in enumerate(self.fixed(x)) if length and length % 2 == 0])
        parts = (
            self.node("Shape", x, end=axis),
            self.pick([2, -1], [-1, 2]),
            self.node("Shape", x, start=axis + 1),
        )
        return self.node("Reshape", x, self.node("Concat", *parts, axis=0))

    def add_slice(self, x):
        start, end, step = self.pick(
            (1, 2**63 - 1, 1), (0, -1, 1), (0, 2**63 - 1, 2), (-1, -(2**63), -1), (-2, 0, -2)
        )
        return self.node("Slice", x, [start], [end], [self.axis(x)], [step])

    def add_split(self, x):
        if self.pick(True, False):
            return self.node("Gather", x, self.pick(0, -1, [1, 0]), axis=self.axis(x))
        return self.node("Split", x, outputs=2, num_outputs=2, axis=self.axis(x))

    def add_concat(self, x):
        axis = self.axis(x)
        other = self.like(
            x, lambda a, b: len(a) == len(b) and a[:axis] + a[axis + 1 :] == b[:axis] + b[axis + 1 :]
        )
        return self.node("Concat", x, other, *[x][: self.pick(0, 1)], axis=axis)

    def add_pad(self, x):
        mode = self.pick("constant", "constant", "reflect", "edge", "wrap")
        choices = (0, 0, 1, 2, -1) if mode == "constant" else (0, 0, 1)
        pads = [self.pick(*choices) if length is None else 0 for length in self.fixed(x) * 2]
        return self.node("Pad", x, pads, np.float32(self.pick(0, 0, 1.5)), mode=mode)

    def add_resize(self, x):
        scales = [1, 1, *(self.pick(1, 2, 1.5, 0.75) for _ in self.fixed(x)[2:])]
        modes = {
            "mode": self.pick("nearest", "linear"),
            "nearest_mode": self.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
            "coordinate_transformation_mode": self.pick("half_pixel", "asymmetric", "pytorch_half_pixel"),
        }
        if modes["mode"] == "nearest":  # ONNX Runtime's floats would settle ties otherwise
            scales = [1, 1, *(self.pick(2, 4) for _ in scales[2:])]
        return self.node("Resize", x, "", np.array(scales, np.float32), **modes)

    def add_shuffle(self, x):
        return self.node("DepthToSpace", x, blocksize=2, mode=self.pick("DCR", "CRD"))

    def add_matmul(self, x):
        rank, width = len(self.fixed(x)), self.fixed(x)[-1]
        if width:
            return self.node("MatMul", x, self.normal((width, self.pick(3, 8))) / np.float32(width))
        turned = self.node("Transpose", self.node("Tanh", x), perm=[*range(rank - 2), rank - 1, rank - 2])
        return self.node("Mul", self.node("MatMul", x, turned), np.float32(0.05))

    def evaluate(self, result):
        read = sorted({name for node in self.new_nodes for name in node.input} & self.values.keys())
        model = model_of(self.new_nodes, [floats(name) for name in read], [result], self.new_constants)
        session = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS)
        return [
            session.run(None, {name: self.values[name][i] for name in read})[0] for i in range(len(SIZES))
        ]

    def is_usable(self, arrays, x):
        lengths = list(zip(*(array.shape for array in arrays), strict=False))
        hides_an_axis = any(1 in axis and max(axis) > 1 for axis in lengths)
        return (
            0 < len(lengths) <= max(len(self.fixed(x)), 5)
            and not hides_an_axis
            and all(0 < array.size <= MAX_ELEMENTS and 0.05 < np.abs(array).max() < 100 for array in arrays)
        )

    def grow(self, count, arithmetic):
        proposals = [name for name in dir(self) if name.startswith("add_")]
        proposals += arithmetic * ["add_unary", "add_binary", "add_binary", "add_constant"] + 2 * ["add_conv"]
        while len(self.values) <= count:
            self.new_nodes, self.new_constants = [], []
            x = self.random.choice(list(self.values)[-self.pick(1, 1, 4) :])
            proposal = self.random.choice(proposals)
            if proposal in ("add_conv", "add_residual", "add_pool") and len(self.fixed(x)) > 4:
                continue
            try:
                result = getattr(self, proposal)(x)
                arrays = self.evaluate(result)
            except Exception:
                continue
            if self.is_usable(arrays, x):
                self.values[result] = arrays
                self.nodes += self.new_nodes
                self.constants += self.new_constants


@pytest.mark.parametrize("seed", range(int(os.environ.get("ANYSHAPE_GRAPHS", "40"))))
def test_random_graph(seed, tmp_path):
    graph = Graph(seed)
    graph.grow(*((12, 2) if seed % 4 else (50, 30)))  # long ones fill chains to their limits
    names = list(graph.values)
    outputs = list(dict.fromkeys([names[-1], names[-2], graph.random.choice(names[1:])]))
    x = floats("x", ["batch", graph.channels, "height", "width"])
    onnx.save(model_of(graph.nodes, [x], outputs, graph.constants), tmp_path / "model.onnx")
    for index, (precision, tolerance) in enumerate([("f32", 1e-4), ("f32", 1e-4), ("f16", 5e-2)]):
        results = run(
            tmp_path / "model.onnx", {"x": graph.values["x"][index]}, outputs, "--precision", precision
        )
        for name, got in zip(outputs, results, strict=False):
            assert_close(got, graph.values[name][index], tolerance)
