"""Operators that index, rank or scan, against ONNX's reference implementation."""

import numpy as np
import onnx
import pytest
from model_runs import run
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

TYPES = [np.float32, np.int64, np.int32, np.int8, np.uint8]


def numbers(shape, dtype=np.float32, low=-9, high=10):
    """Few and whole, so that there are ties and all sums are exact."""
    return np.random.default_rng(sum(shape)).integers(low, high, shape).astype(dtype)


def check(folder, op, inputs, constants=(), outputs=1, **attributes):
    """Runs one node with free lengths, and again with all its inputs constant. `constants` follow `inputs`."""
    arrays = {f"x{i}": np.asarray(array) for i, array in enumerate([*inputs, *constants])}
    names = [f"y{i}" for i in range(outputs)]
    for given in (list(arrays)[: len(inputs)], []):
        ports = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(arrays[name].dtype),
                [f"{name}_{d}" if d + 1 < arrays[name].ndim else n for d, n in enumerate(arrays[name].shape)],
            )
            for name in given
        ]
        graph = helper.make_graph(
            [helper.make_node(op, list(arrays), names, **attributes)],
            op,
            ports,
            [helper.make_empty_tensor_value_info(name) for name in names],
            [numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in given],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
        onnx.save(model, folder / "model.onnx")
        feed = {name: arrays[name] for name in given}
        wanted = ReferenceEvaluator(model).run(None, feed)
        for got, want in zip(run(folder / "model.onnx", feed, names), wanted, strict=True):
            assert got.shape == want.shape
            np.testing.assert_array_equal(got, want.astype(got.dtype))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("axis", "exclusive", "reverse"), [(0, 0, 0), (1, 1, 0), (-1, 0, 1), (-1, 1, 1)])
def test_cumsum(tmp_path, dtype, axis, exclusive, reverse):
    check(tmp_path, "CumSum", [numbers((3, 70, 300), dtype)], [axis], exclusive=exclusive, reverse=reverse)
