"""Grows a random graph over free axes, with ONNX Runtime's values for each node, and holds anyshape to them.

ANYSHAPE_GRAPHS sets how many graphs of each kind there are.
"""

import os
import random

import numpy as np
import onnxruntime
from model_runs import assert_close, load
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

MAX_ELEMENTS = 400_000
NO_BOUND = 2**63 - 1

# The opset from which an operator takes as inputs what were these attributes.
FORMER_ATTRIBUTES = {
    "Slice": (10, ["starts", "ends", "axes"]),
    "Pad": (11, ["pads", "value"]),
    "Clip": (11, ["min", "max"]),
    "Upsample": (9, ["scales"]),
    "Split": (13, ["split"]),
    **{op: (13, ["axes"]) for op in ("Squeeze", "Unsqueeze", "ReduceSum")},
    **{f"Reduce{op}": (18, ["axes"]) for op in ("Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare")},
}

onnxruntime.set_default_logger_severity(4)
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1


def seeds(count):
    return range(int(os.environ.get("ANYSHAPE_GRAPHS", count)))


def type_code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def by_onnx_runtime(model, calls):
    session = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS)
    return [session.run(None, inputs) for inputs in calls]


class RandomGraph:
    """Each method `add_*` proposes nodes on a value. They stay if ONNX Runtime runs them at all the sizes.

    An input's shape holds lengths and the names of axes, and each of `sizes` gives every axis a length. No
    free length is 1 or equals another in all of them, so equal shapes here are equal at every size.
    """

    sizes = ()
    favourites = ()  # proposals that come more often
    is_exact = False  # then a node stays only if ONNX's reference gives the same bits

    def __init__(self, seed, opset=21):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = opset
        self.inputs, self.values = {}, {}
        self.nodes, self.constants, self.names = [], [], 0

    def declare(self, name, shape, fill):
        self.inputs[name] = shape, fill
        self.values[name] = [self.input_at(name, size) for size in self.sizes]

    def input_at(self, name, size):
        shape, fill = self.inputs[name]
        return fill([size.get(length, length) for length in shape])

    def normal(self, shape):
        return self.numbers.standard_normal(shape).astype(np.float32)

    def pick(self, *choices):
        return self.random.choice(choices)

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def constant(self, value):
        array = value if isinstance(value, np.ndarray | np.generic) else np.array(value, np.int64)
        self.new_constants.append(numpy_helper.from_array(np.asarray(array), self.name()))
        return self.new_constants[-1].name

    def node(self, op, *inputs, outputs=1, **attributes):
        """Takes the form of the latest opset, and writes that of the graph's."""
        since, former = FORMER_ATTRIBUTES.get(op, (0, []))
        if self.opset < since:
            attributes |= {
                key: np.array(item).tolist() for key, item in zip(former, inputs[1:], strict=False)
            }
            inputs = inputs[:1]
        inputs = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        names = [self.name() for _ in range(outputs)]
        self.new_nodes.append(helper.make_node(op, inputs, names, **attributes))
        return self.random.choice(names)

    def cast(self, x, dtype):
        return self.node("Cast", x, to=type_code(dtype))

    def dtype(self, x):
        return self.values[x][0].dtype

    def lengths(self, x):
        """For each axis, its lengths at all the sizes."""
        return list(zip(*(array.shape for array in self.values[x]), strict=False))

    def fixed(self, x):
        """For each axis, its length if that does not change, else None."""
        return [axis[0] if len(set(axis)) == 1 else None for axis in self.lengths(x)]

    def axis(self, x):
        return self.random.randrange(len(self.fixed(x)))

    def like(self, x, fits):
        return self.random.choice([y for y in self.values if fits(self.lengths(x), self.lengths(y))])

    def partner(self, x):
        """A value that broadcasts with x."""
        return self.like(
            x,
            lambda a, b: all(i == j or 1 in (max(i), max(j)) for i, j in zip(a[::-1], b[::-1], strict=False)),
        )

    def shuffled(self, *items):
        return self.random.sample(items, len(items))

    def model_of(self, nodes, shapes, outputs, constants):
        inputs = [helper.make_tensor_value_info(x, type_code(self.dtype(x)), shapes[x]) for x in shapes]
        results = [*map(helper.make_empty_tensor_value_info, outputs)]
        graph = helper.make_graph(nodes, "random", inputs, results, constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def evaluate(self, result):
        read = sorted({name for node in self.new_nodes for name in node.input} & self.values.keys())
        model = self.model_of(self.new_nodes, dict.fromkeys(read), [result], self.new_constants)
        calls = [{name: self.values[name][i] for name in read} for i in range(len(self.sizes))]
        arrays = [outputs[0] for outputs in by_onnx_runtime(model, calls)]
        if self.is_exact:
            reference = ReferenceEvaluator(model)
            for inputs, array in zip(calls, arrays, strict=True):
                with np.errstate(all="ignore"):
                    np.testing.assert_array_equal(reference.run(None, inputs)[0], array, strict=True)
        return arrays

    def is_in_range(self, array):
        return 0.05 < np.abs(array).max() < 100

    def is_usable(self, arrays, x):
        lengths = list(zip(*(array.shape for array in arrays), strict=False))
        hides_an_axis = any(1 in axis and max(axis) > 1 for axis in lengths)
        return (
            0 < len(lengths) <= max(len(self.fixed(x)), 5)
            and not hides_an_axis
            and all(0 < array.size <= MAX_ELEMENTS and self.is_in_range(array) for array in arrays)
        )

    def grow(self, count):
        proposals = [name for name in dir(self) if name.startswith("add_")] + list(self.favourites)
        while len(self.values) < len(self.inputs) + count:
            self.new_nodes, self.new_constants = [], []
            x = self.random.choice(list(self.values)[-self.pick(1, 1, 4) :])
            try:
                result = getattr(self, self.random.choice(proposals))(x)
                arrays = self.evaluate(result)
            except Exception:
                continue
            if self.is_usable(arrays, x):
                self.values[result] = arrays
                self.nodes += self.new_nodes
                self.constants += self.new_constants

    def finish(self, further_outputs=1):
        """Chooses the outputs. The file has its nodes in a random order."""
        made = [name for name in self.values if name not in self.inputs]
        self.outputs = list(dict.fromkeys([*made[-2:], *self.random.choices(made, k=further_outputs)]))
        shapes = {name: shape for name, (shape, _) in self.inputs.items()}
        nodes = self.pick(self.nodes, self.shuffled(*self.nodes))
        self.model = self.model_of(nodes, shapes, self.outputs, self.constants)

    def check(self, folder, precision, tolerance, indices=None):
        """Integers and bools must be exact."""
        call = load(self.model, folder, precision)
        for index in indices or range(len(self.sizes)):
            results = call(*(self.values[name][index] for name in self.inputs))
            for name, got in zip(self.outputs, results, strict=True):
                assert_close(got, self.values[name][index], tolerance)

    def check_at(self, size, folder, tolerance):
        """At any size. False if ONNX Runtime refuses it, or a value is empty."""
        inputs = {name: self.input_at(name, size) for name in self.inputs}
        shapes = {name: shape for name, (shape, _) in self.inputs.items()}
        whole = self.model_of(self.nodes, shapes, self.values, self.constants)
        try:
            wanted = dict(zip(self.values, by_onnx_runtime(whole, [inputs])[0], strict=True))
        except Exception:
            return False
        if any(array.size == 0 for array in wanted.values()):
            return False
        for name, got in zip(self.outputs, load(self.model, folder)(*inputs.values()), strict=True):
            assert_close(got, wanted[name], tolerance)
        return True


class Movements(RandomGraph):
    """Operators that only move elements, of any type."""

    def add_transpose(self, x):
        return self.node("Transpose", x, perm=self.shuffled(*range(len(self.fixed(x)))))

    def shape(self, x, start, end=9):
        if self.opset >= 15 and self.pick(True, False):
            return self.node("Shape", x, start=start, end=end)
        return self.node("Slice", self.node("Shape", x), [start], [end])

    def add_reshape(self, x):
        axis = self.axis(x)
        parts = self.shape(x, 0, axis), self.pick([-1], [-1], [1, -1]), self.shape(x, axis + self.pick(1, 2))
        return self.node("Reshape", x, self.node("Concat", *parts, axis=0))

    def add_unflatten(self, x):
        axis = self.random.choice([i for i, length in enumerate(self.fixed(x)) if length and length % 2 == 0])
        parts = self.shape(x, 0, axis), self.pick([2, -1], [-1, 2]), self.shape(x, axis + 1)
        return self.node("Reshape", x, self.node("Concat", *parts, axis=0))

    def add_squeeze(self, x):
        if 1 in self.fixed(x):
            return self.node("Squeeze", x, [self.fixed(x).index(1)])
        return self.node("Unsqueeze", x, [self.axis(x)])

    def add_slice(self, x):
        start, end, step = self.pick(
            (1, NO_BOUND, 1), (0, -1, 1), (0, NO_BOUND, 2), (-1, -NO_BOUND - 1, -1), (-2, 0, -2)
        )
        return self.node("Slice", x, [start], [end], [self.axis(x)], [step])

    def add_split(self, x):
        axis = self.axis(x)
        if self.pick(True, False):
            return self.node("Gather", x, self.pick(0, -1, [1, 0], [1, 0, 1]), axis=axis)
        if self.opset < 18:
            return self.node("Split", x, [1, self.fixed(x)[axis] - 1], outputs=2, axis=axis)
        return self.node("Split", x, outputs=2, num_outputs=2, axis=axis)

    def add_concat(self, x):
        axis = self.axis(x)
        other = self.like(
            x, lambda a, b: len(a) == len(b) and a[:axis] + a[axis + 1 :] == b[:axis] + b[axis + 1 :]
        )
        return self.node("Concat", x, other, *[x][: self.pick(0, 1)], axis=axis)

    def add_tile(self, x):
        axis = self.axis(x)
        return self.node("Tile", x, [1 + (d == axis) for d in range(len(self.fixed(x)))])

    def add_pad(self, x):
        mode = self.pick("constant", "constant", "reflect", "edge", "wrap" if self.opset >= 19 else "edge")
        choices = (0, 0, 1, 2, -1) if mode == "constant" else (0, 0, 1)
        pads = [self.pick(*choices) if length is None else 0 for length in self.fixed(x) * 2]
        return self.node("Pad", x, pads, self.dtype(x).type(self.pick(0, 0, 1.5)), mode=mode)

    def add_shuffle(self, x):
        mode = {"mode": self.pick("DCR", "CRD")} if self.opset >= 11 else {}
        return self.node("DepthToSpace", x, blocksize=2, **mode)
