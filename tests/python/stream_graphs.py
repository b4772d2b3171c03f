"""Seeded random models that can stream along `frames`, and their streams under random cuts."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """Every value is [batch, channels, time]."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], []
        self.channels = self.pick(1, 3, 8)
        x = "x"
        for _ in range(self.pick(1, 2, 3, 4, 5)):
            x = self.pick(*self.SAME_LENGTH, *self.OTHER_LENGTH)(self, x)
        self.node("Identity", x, output="y")

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, values, dtype=np.int64):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.constant(self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:])), np.float32)

    def node(self, op, *inputs, output=None, **attributes):
        name = output or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def convolve(self, op, x, length, **attributes):
        groups = self.pick(1, self.channels)
        filters = self.weights(self.channels, self.channels // groups, length)
        return self.node(op, x, filters, self.weights(self.channels), group=groups, **attributes)

    def pad(self, x, before, after):
        mode = self.pick("constant", "reflect", "edge")
        amounts = self.constant([0, 0, before, 0, 0, after])
        return self.node("Pad", x, amounts, self.constant(self.pick(0, 0.5), np.float32), mode=mode)

    def same_conv(self, x):
        length, dilation = self.pick(1, 2, 3, 5), self.pick(1, 1, 3)
        padding = (length - 1) * dilation
        before = self.pick(padding, padding // 2, 0)
        if self.pick(True, False):
            return self.convolve("Conv", self.pad(x, before, padding - before), length, dilations=[dilation])
        return self.convolve("Conv", x, length, dilations=[dilation], pads=[before, padding - before])

    def up_and_down(self, x):
        stride = self.pick(2, 3)
        x = self.convolve("ConvTranspose", x, stride + 2, strides=[stride], pads=[1, 1])
        return self.node("AveragePool", self.node("Tanh", x), kernel_shape=[stride], strides=[stride])

    def activation(self, x):
        return self.node(self.pick("LeakyRelu", "Tanh", "Sin"), x)

    def per_frame(self, x):
        x = self.node("Transpose", x, perm=[0, 2, 1])
        x = self.node("Softmax", self.node("MatMul", x, self.weights(self.channels, self.channels)))
        return self.node("Transpose", x, perm=[0, 2, 1])

    def recurrence(self, x):
        op, gates = self.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
        matrices = [self.weights(1, gates * self.channels, self.channels) for _ in range(2)]
        x = self.node(op, self.node("Transpose", x, perm=[2, 0, 1]), *matrices, hidden_size=self.channels)
        return self.node("Transpose", self.node("Squeeze", x, self.constant([1])), perm=[1, 2, 0])

    def branches(self, x):
        ends = []
        for depth in self.pick(0, 0, 1), self.pick(1, 2):
            ends.append(x)
            for _ in range(depth):
                ends[-1] = self.pick(*self.SAME_LENGTH[:-1])(self, ends[-1])
        if self.pick(True, True, False):
            return self.node(self.pick("Add", "Mul"), *ends)
        return self.node(
            "Conv", self.node("Concat", *ends, axis=1), self.weights(self.channels, 2 * self.channels, 1)
        )

    def conv(self, x):
        pads = [self.pick(0, 1, 4), self.pick(0, 1, 4)]
        steps = {"strides": [self.pick(1, 2, 3, 5)], "dilations": [self.pick(1, 2)]}
        return self.convolve("Conv", x, self.pick(1, 2, 4), pads=pads, **steps)

    def transposed(self, x):
        length, stride = self.pick(1, 2, 4, 7), self.pick(1, 2, 3, 4)
        pads = [self.pick(0, length // 2, length - 1) for _ in range(2)]
        steps = {"strides": [stride], "dilations": [self.pick(1, 1, 2)]}
        return self.convolve(
            "ConvTranspose", x, length, pads=pads, output_padding=[self.pick(0, stride - 1)], **steps
        )

    def any_pad(self, x):
        return self.pad(x, self.pick(-2, 0, 1, 5), self.pick(-1, 0, 2, 6))

    def pool(self, x):
        length = self.pick(2, 3, 5)
        op, more = self.pick(("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1}))
        pads = [self.pick(0, length // 2), self.pick(0, length // 2)]
        return self.node(
            op,
            x,
            kernel_shape=[length],
            strides=[self.pick(1, 2, 3)],
            pads=pads,
            ceil_mode=self.pick(0, 1),
            **more,
        )

    def resize(self, x):
        scales = self.constant([1, 1, self.pick(2, 3, 4, 0.5)], np.float32)
        mode, places = self.pick(
            ("nearest", "asymmetric"), ("nearest", "half_pixel"), ("linear", "half_pixel")
        )
        return self.node("Resize", x, "", scales, mode=mode, coordinate_transformation_mode=places)

    def crop(self, x):
        terms = self.pick(0, 1, 4), self.pick(2**62, -1, -3), 2, self.pick(1, 1, 2)
        return self.node("Slice", x, *(self.constant([term]) for term in terms))

    def shuffle(self, x):
        last = self.constant([3])
        pairs = self.node(
            "Concat", self.node("Unsqueeze", x, last), self.node("Unsqueeze", self.same_conv(x), last), axis=3
        )
        return self.node("Reshape", pairs, self.constant([0, 0, -1]))

    SAME_LENGTH = (same_conv, same_conv, up_and_down, activation, per_frame, recurrence, branches)
    OTHER_LENGTH = (branches, conv, transposed, any_pad, pool, resize, crop, shuffle)

    def model(self):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", self.channels, "frames"])
        y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [None] * 3)
        graph = helper.make_graph(self.nodes, "random", [x], [y], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def random_cuts(random, length):
    """Chunks' ends, with empty chunks and single frames among them."""
    ends = [0]
    while ends[-1] < length:
        ends.append(min(length, ends[-1] + int(random.choice([0, 1, 1, 2, 3, 8, 30]))))
    return ends
