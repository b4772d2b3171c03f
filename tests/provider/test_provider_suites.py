"""Through the provider: random graphs that are cut at random, ONNX's node tests, and shipped files."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from model_runs import ROOT, assert_close
from onnx import helper, numpy_helper
from provided import VERSION, Provided
from random_graph import OPTIONS, seeds, type_code
from test_random_graphs import Network, Staged

PRETRAINED = sorted((ROOT.parent / "shared/pretrained").glob("*/case.json"))
NODE_TESTS = sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/*"))
LEAST_CLAIMED_SHARE = 2 / 3  # of the node tests that ONNX Runtime passes alone


def through_a_sequence(source, name, _dtype):
    return [
        helper.make_node("SequenceConstruct", [source], [f"{name}_list"]),
        helper.make_node("ConcatFromSequence", [f"{name}_list"], [name], axis=0),
    ]


def through_a_loop(source, name, dtype):
    """ONNX Runtime does not know the rank of the result."""
    types = {"i": np.int64, "go": bool, "in": dtype, "goes": bool, "out": dtype}
    values = [
        helper.make_tensor_value_info(
            f"{name}_{part}", type_code(kind), None if part in ("in", "out") else []
        )
        for part, kind in types.items()
    ]
    copies = [helper.make_node("Identity", [values[i].name], [values[i + 2].name]) for i in (1, 2)]
    body = helper.make_graph(copies, "step", values[:3], values[3:])
    return [
        helper.make_node("Constant", [], [f"{name}_once"], value_int=1),
        helper.make_node("Loop", [f"{name}_once", "", source], [name], body=body),
    ]


def cut(graph, count):
    """Sends some values through operators that anyshape lacks, and that change nothing."""
    chosen = graph.random.sample([name for name in graph.values if name not in graph.inputs], count)
    for node in list(graph.nodes):
        for place, name in enumerate(node.output):
            if name in chosen:
                node.output[place] = f"{name}_before"
                detour = graph.pick(through_a_sequence, through_a_loop)
                graph.nodes += detour(node.output[place], name, graph.dtype(name))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_random_graph_that_is_cut(seed):
    graph = (Network, Staged)[seed % 3 == 2](seed)
    graph.grow(12)
    cut(graph, seed % 4)
    graph.finish()
    for precision, tolerance in ("f32", 1e-4), ("f16", 5e-2):
        provided = Provided(graph.model, optimises=False, precision=precision)
        for index in range(len(graph.sizes)):
            for name, got in zip(graph.outputs, provided(graph.values["x"][index]), strict=True):
                assert got.dtype == graph.dtype(name)
                assert_close(got, graph.values[name][index], tolerance)
        assert provided.division()[0] > 0


def agree(results, wanted):
    for got, want in zip(results, wanted, strict=True):
        if got.shape != want.shape or got.dtype != want.dtype:
            return False
        if want.dtype.kind != "f":
            close = np.array_equal(got, want)
        else:
            share = 2e-3 if want.dtype == np.float16 else 1e-4
            allowed = share * np.abs(want[np.isfinite(want)]).max(initial=0)
            close = np.allclose(got, want, rtol=1e-3, atol=allowed, equal_nan=True)
        if not close:
            return False
    return True


def node_tests():
    """Those that ONNX Runtime passes alone, each with its inputs and outputs."""
    for folder in NODE_TESTS:
        model = onnx.load(folder / "model.onnx")
        if "bernoulli" in folder.name or not all(
            value.type.HasField("tensor_type") for value in (*model.graph.input, *model.graph.output)
        ):
            continue
        inputs, wanted = (
            [
                numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb"))
                for i in range(count)
            ]
            for kind, count in (("input", len(model.graph.input)), ("output", len(model.graph.output)))
        )
        try:
            alone = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS)
            results = alone.run(None, {v.name: x for v, x in zip(model.graph.input, inputs, strict=True)})
        except Exception:
            continue
        if agree(results, wanted):
            yield folder.name, model, inputs, wanted


@pytest.mark.long
@pytest.mark.skipif(not NODE_TESTS, reason="this onnx package comes without its node tests")
def test_onnx_node_tests():
    wrong, wholly_claimed, count = {}, 0, 0
    for name, model, inputs, wanted in node_tests():
        count += 1
        try:
            provided = Provided(model)
            assert agree(provided(*inputs), wanted), "the results differ"
            wholly_claimed += not provided.division()[1]
        except Exception as error:
            wrong[name] = str(error)[-300:]
    print(f"{count - len(wrong)} of {count} right, {wholly_claimed} wholly on the provider")
    assert wrong == {}
    assert wholly_claimed > LEAST_CLAIMED_SHARE * count


@pytest.mark.parametrize("path", PRETRAINED, ids=lambda path: path.parent.name)
def test_a_pretrained_model(path):
    case, provided = json.loads(path.read_text()), Provided(path.with_name("model.onnx"))
    for call in case["calls"]:
        inputs = {name: np.load(path.with_name(file)) for name, file in call["inputs"].items()}
        results = provided.session.run(list(call["outputs"]), inputs)
        for got, file in zip(results, call["outputs"].values(), strict=True):
            want = np.load(path.with_name(file))
            allowed = case.get("floor", 0) + case["tolerance"] * np.abs(want).max()
            np.testing.assert_allclose(got, want, rtol=0, atol=allowed, strict=True)
    count, left = provided.division()
    assert count == 1
    assert not left or ("If" in left and VERSION < (1, 28))
