"""RNN, GRU and LSTM against ONNX Runtime, and as PyTorch exports them against float64."""

import numpy as np
import onnx
import onnxruntime
import pytest
from model_runs import assert_close, run
from onnx import helper, numpy_helper

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
STEPS, BATCH, FEATURES, WIDTH = 6, 5, 3, 7
BOTH = {"direction": "bidirectional"}


def make_operands(op, attributes):
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op] * WIDTH
    shapes = {
        "X": (STEPS, BATCH, FEATURES),
        "W": (directions, rows, FEATURES),
        "R": (directions, rows, WIDTH),
        "B": (directions, 2 * rows),
        "sequence_lens": (BATCH,),
        "initial_h": (directions, BATCH, WIDTH),
    }
    if op == "LSTM":
        shapes |= {"initial_c": (directions, BATCH, WIDTH), "P": (directions, 3 * WIDTH)}
    random = np.random.default_rng(1)
    operands = {name: random.uniform(-0.6, 0.6, shape).astype(np.float32) for name, shape in shapes.items()}
    shortest = 1 if op == "RNN" else 0  # ONNX Runtime's RNN crashes on a length of 0.
    return operands | {"sequence_lens": np.array([STEPS, 1, shortest, 4, 5], np.int32)}


def save(path, op, operands, attributes, constants=("W", "R", "B", "P")):
    """Gives the arrays that the model takes, and the names of its outputs."""
    fed = {name: array for name, array in operands.items() if name not in constants}
    outputs = ["Y", "Y_h", "Y_c"][: 3 if op == "LSTM" else 2]
    graph = helper.make_graph(
        [helper.make_node(op, list(operands), outputs, **{"hidden_size": WIDTH} | attributes)],
        "recurrence",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in fed.items()
        ],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in operands.items() if name in constants],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8), path)
    return fed, outputs


def run_peer(path, op, operands, attributes):
    fed, outputs = save(path, op, operands, attributes)
    return onnxruntime.InferenceSession(path).run(outputs, fed)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("RNN", {}),
        ("RNN", BOTH | {"activations": ["Relu", "Tanh"], "clip": 0.5}),
        ("GRU", {"direction": "reverse", "clip": 0.4}),
        ("GRU", BOTH | {"linear_before_reset": 1}),
        ("GRU", {"activations": ["Softsign", "softplus"]}),
        ("LSTM", BOTH),
        ("LSTM", {"input_forget": 1, "clip": 0.3}),
        (
            "LSTM",
            BOTH
            | {
                "activations": ["HardSigmoid", "LeakyRelu", "ScaledTanh", "Affine", "Elu", "ThresholdedRelu"],
                "activation_alpha": [0.3, 0.1, 1.5, 0.2, 0.7, 0.05],
                "activation_beta": [0.4, 0.6, 0.5],
            },
        ),
    ],
)
@pytest.mark.parametrize("constants", [("W", "R", "B", "P"), ("sequence_lens", "initial_h")])
def test_attributes(tmp_path, op, attributes, constants):
    operands = make_operands(op, attributes)
    wanted = run_peer(tmp_path / "peer.onnx", op, operands, attributes)
    fed, outputs = save(tmp_path / "model.onnx", op, operands, attributes, constants)
    for got, want in zip(run(tmp_path / "model.onnx", fed, outputs), wanted, strict=True):
        assert_close(got, want)


def test_batch_first_layout(tmp_path):
    """ONNX Runtime lacks this layout, so it runs the other."""
    operands = make_operands("LSTM", BOTH)
    y, hidden, cell = run_peer(tmp_path / "peer.onnx", "LSTM", operands, BOTH)
    operands |= {name: operands[name].swapaxes(0, 1) for name in ("X", "initial_h", "initial_c")}
    fed, outputs = save(tmp_path / "model.onnx", "LSTM", operands, BOTH | {"layout": 1})
    wanted = y.transpose(2, 0, 1, 3), hidden.swapaxes(0, 1), cell.swapaxes(0, 1)
    for got, want in zip(run(tmp_path / "model.onnx", fed, outputs), wanted, strict=True):
        assert_close(got, want)


@pytest.mark.parametrize(
    ("attributes", "changed", "message"),
    [
        ({"hidden_size": 8}, {}, "hidden_size is 8, but R has 7 columns"),
        ({"activations": ["Tanh"]}, {}, "must be a list of 3 strings"),
        ({"activations": ["Tanh", "Gelu", "Tanh"]}, {}, "its activation is .*Gelu"),
        ({"direction": "sideways"}, {}, "its direction is .*sideways"),
        ({"clip": -1.0}, {}, "clip must be above 0"),
        ({"layout": 2}, {}, "layout is 2"),
        ({}, {"B": np.zeros((1, 28), np.float32)}, "B must be directions by twice"),
        ({}, {"X": np.zeros((6, 3), np.float32)}, "X has 2 dimensions; it needs 3"),
        ({}, {"sequence_lens": np.zeros(4, np.int32)}, "a length for each item"),
        ({}, {"sequence_lens": np.zeros(5, np.int64)}, "it must hold i32"),
    ],
)
def test_refusals(tmp_path, attributes, changed, message):
    fed, outputs = save(tmp_path / "model.onnx", "LSTM", make_operands("LSTM", {}) | changed, attributes)
    with pytest.raises(AssertionError, match=message):
        run(tmp_path / "model.onnx", fed, outputs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("op", GATES)
def test_pytorch_export(tmp_path, op):
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)
    module = getattr(torch.nn, op)(FEATURES, WIDTH, num_layers=2, bidirectional=True, batch_first=True).eval()
    path = tmp_path / "model.onnx"
    torch.onnx.export(
        module,
        (torch.zeros(1, 4, FEATURES),),
        path,
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": {0: "batch", 1: "steps"}},
        dynamo=False,
    )
    model = onnx.load(path)
    del model.graph.output[1:]
    onnx.save(model, path)
    for shape in (1, 1, FEATURES), (9, 33, FEATURES):
        x = torch.randn(shape)
        (got,) = run(path, {"x": x.numpy()}, ["y"])
        assert_close(got, module.double()(x.double())[0].detach().numpy())
