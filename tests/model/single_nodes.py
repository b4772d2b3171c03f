"""Models of one or a few nodes, and what anyshape and ONNX Runtime make of them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from model_runs import assert_close, run
from onnx import helper, numpy_helper


def normal(*shape):
    """The same shape gives the same numbers."""
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


class Free:
    """An input of the model. A letter of `axes` names a free dimension, and a dot leaves one fixed."""

    def __init__(self, array, axes=None):
        self.array = array
        names = axes or "." * array.ndim
        self.dims = [length if name == "." else name for name, length in zip(names, array.shape, strict=True)]


class Model:
    """Operands are inputs (Free), constants, None for one that is left out, or the results of `add`."""

    def __init__(self, folder, opset=22):
        self.path = folder / "model.onnx"
        self.opset = opset
        self.nodes, self.constants, self.inputs = [], [], {}

    def name(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"v{len(self.inputs) + len(self.constants)}"
        if isinstance(operand, Free):
            self.inputs[name] = operand
        else:
            self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def add(self, op, *operands, outputs=1, **attributes):
        """The last node's results are the model's outputs. It gives the first."""
        results = [f"r{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, [self.name(x) for x in operands], results, **attributes))
        return results[0]

    def save(self):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.array.dtype), x.dims)
            for name, x in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.nodes[-1].output]
        graph = helper.make_graph(self.nodes, "test", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), self.path)
        return {name: x.array for name, x in self.inputs.items()}

    def run(self, *flags):
        return run(self.path, self.save(), self.nodes[-1].output, *flags)

    def assert_as_onnx_runtime(self):
        got = self.run()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        wanted = onnxruntime.InferenceSession(self.path, options).run(None, self.save())
        for ours, theirs in zip(got, wanted, strict=True):
            assert_close(ours, theirs)

    def assert_refused(self, words):
        with pytest.raises(AssertionError, match=words):
            self.run()


def single(folder, op, *operands, opset=22, **attributes):
    model = Model(folder, opset)
    model.add(op, *operands, **attributes)
    return model
