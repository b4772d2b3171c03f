"""Operators that index, rank or scan, against ONNX's reference implementation."""

import subprocess

import numpy as np
import onnx
import pytest
from model_runs import PROGRAM, run
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime import InferenceSession
from single_nodes import Free, Model, single

TYPES = [np.float32, np.int64, np.int32, np.int8, np.uint8]


def numbers(shape, dtype=np.float32, low=-9, high=10):
    """Few and whole, so that there are ties and all sums are exact."""
    return np.random.default_rng(sum(shape)).integers(low, high, shape).astype(dtype)


def check(folder, op, inputs, constants=(), outputs=1, **attributes):
    """Runs one node with free lengths, then with all its inputs constant. `constants` follow `inputs`."""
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
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
        onnx.save(model, folder / "model.onnx")
        feed = {name: arrays[name] for name in given}
        # The reference ignores `mul` in ScatterElements, and fails on `max` and `min` in ScatterND.
        judge = (
            InferenceSession(folder / "model.onnx") if op.startswith("Scatter") else ReferenceEvaluator(model)
        )
        wanted = judge.run(None, feed)
        for got, want in zip(run(folder / "model.onnx", feed, names), wanted, strict=True):
            assert got.shape == want.shape
            np.testing.assert_array_equal(got, want.astype(got.dtype))


def indices(shape, limit, dtype=np.int64):
    return numbers(shape, dtype, -limit, limit)


@pytest.mark.parametrize(
    ("dtype", "axis", "exclusive", "reverse"),
    [(np.float32, 0, 0, 0), (np.int64, 1, 1, 0), (np.int8, -1, 0, 1), (np.float32, -1, 1, 1)],
)
def test_cumsum(tmp_path, dtype, axis, exclusive, reverse):
    check(tmp_path, "CumSum", [numbers((3, 70, 300), dtype)], [axis], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("dtype", [*TYPES, np.bool_])
def test_gathers(tmp_path, dtype):
    x = numbers((3, 5, 6, 4), dtype)
    check(tmp_path, "Gather", [x, indices((2, 7), 5, np.int32)], axis=1)
    check(tmp_path, "GatherElements", [x, indices((3, 5, 9, 4), 6)], axis=-2)
    check(tmp_path, "GatherND", [x, indices((3, 7, 2), 5)], batch_dims=1)


def test_gathers_of_few_and_of_known_indices(tmp_path):
    x = numbers((5, 6))
    check(tmp_path, "Gather", [x, np.int64(-2)], axis=1)
    check(tmp_path, "Gather", [x], [indices((100,), 5)])
    check(tmp_path, "Gather", [x], [[4, 0, 1]])
    check(tmp_path, "GatherND", [x, indices((2,), 5)])


@pytest.mark.parametrize(
    ("dtype", "reduction"),
    [(np.float32, "none"), (np.float32, "add"), (np.int64, "mul"), (np.int8, "max"), (np.float32, "min")],
)
def test_scatters(tmp_path, dtype, reduction):
    x = numbers((5, 6, 4), dtype)
    elements = [x, indices((4, 9, 3), 6), numbers((4, 9, 3), dtype)]
    check(tmp_path, "ScatterElements", elements, axis=1, reduction=reduction)
    check(tmp_path, "ScatterND", [x, indices((3, 20, 2), 5), numbers((3, 20, 4), dtype)], reduction=reduction)


@pytest.mark.parametrize("dtype", TYPES)
def test_ranking(tmp_path, dtype):
    x = numbers((2, 300, 3), dtype)
    check(tmp_path, "ArgMax", [x], axis=1, keepdims=0)
    check(tmp_path, "ArgMin", [x], axis=-1, select_last_index=1)
    check(tmp_path, "TopK", [x], [[41]], outputs=2, axis=1, largest=int(dtype != np.int32))


def test_top_k_of_old_opsets(tmp_path):
    x = Free(numbers((2, 30)), "nw")
    single(tmp_path, "TopK", x, opset=9, outputs=2, k=3).assert_as_onnx_runtime()
    single(tmp_path, "TopK", x, outputs=2).assert_refused("needs its k")


def test_scatter_of_old_opsets(tmp_path):
    operands = Free(numbers((3, 5))), Free(np.array([[4], [0], [2]])), Free(numbers((3, 1)))
    single(tmp_path, "Scatter", *operands, opset=10, axis=1).assert_as_onnx_runtime()


@pytest.mark.parametrize("time_axis", [0, 1])
def test_reverse_sequence(tmp_path, time_axis):
    def model(*lengths):
        x = Free(np.moveaxis(numbers((5, 3, 4)), 0, time_axis).copy(), "nt." if time_axis else "tn.")
        axes = {"time_axis": time_axis, "batch_axis": 1 - time_axis}
        return single(tmp_path, "ReverseSequence", x, Free(np.array(lengths), "n"), **axes)

    model(5, 1, 3).assert_as_onnx_runtime()
    model(5, 6, 3).assert_refused("out of range")


def test_integers_rank_exactly(tmp_path):
    x = numbers((2, 30), np.int64) + 2**62
    check(tmp_path, "ArgMax", [x], axis=1)
    check(tmp_path, "TopK", [x], [[30]], outputs=2, largest=0)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_masks(tmp_path, dtype):
    x = numbers((2, 5, 7), dtype)
    check(tmp_path, "Trilu", [x])
    check(tmp_path, "Trilu", [x, np.int64(-1)], upper=0)
    check(tmp_path, "EyeLike", [x[0]], k=2)
    check(tmp_path, "OneHot", [indices((3, 4), 6, dtype)], [6, np.array([2, 5], dtype)], axis=1)


def assignment(folder, components, shape):
    """A ScatterND as PyTorch writes it. A component is an index, or (axis of `shape`, start, step)."""
    model = Model(folder, opset=18)
    x = model.name(Free(numbers((4, 7, 6, 2)), "n..."))
    batch = model.add("Shape", x, end=1)
    whole = model.add("Concat", batch, np.array(shape[1:], np.int64), axis=0)
    parts = []
    for own in components:
        if isinstance(own, tuple):
            axis, start, step = own
            end = model.add("Squeeze", batch) if axis == 0 else start + step * shape[axis]
            along = [-1] + [1] * (len(shape) - 1 - axis)
            own = model.add("Reshape", model.add("Range", start, end, step), along)
        parts.append(model.add("Unsqueeze", model.add("Expand", own, whole), [-1]))
    dims = [*shape, *(4, 7, 6, 2)[len(components) :]]
    updates = Free(numbers(dims) + 100, "n" + "." * (len(dims) - 1))
    model.add("ScatterND", x, model.add("Concat", *parts, axis=-1), updates)
    return model


@pytest.mark.parametrize(
    ("components", "shape", "scatters"),
    [
        ([(0, 0, 1), (1, 2, 1)], [4, 3], False),
        ([(0, 0, 1), -2, (1, 0, 1), 1], [4, 5], False),
        ([(0, 0, 1), (1, 4, 1), (2, 1, 1)], [4, 3, 3], False),
        ([(0, 0, 1), (2, 4, 1), (1, 1, 1)], [4, 3, 3], True),
        ([(0, 0, 1), (1, 1, 1), (1, 1, 1)], [4, 3], True),
        ([(0, 0, 1), (1, 0, 2)], [4, 3], True),
        ([(0, 0, 1), (1, -2, 1)], [4, 3], True),
        ([(0, 0, 1), 3], [4, 2], True),
    ],
)
def test_slice_assignment(tmp_path, components, shape, scatters):
    model = assignment(tmp_path, components, shape)
    model.assert_as_onnx_runtime()
    layers = subprocess.check_output([PROGRAM, "info", model.path], text=True)
    assert ("  scatter " in layers) == scatters


def test_an_assignment_past_the_end_is_refused(tmp_path):
    assignment(tmp_path, [(0, 0, 1), (1, 5, 1)], [4, 3]).assert_refused("out of range")
