"""One model and one array as other tools save them, and as transfers damage them."""

import gzip
import io
import subprocess

import numpy as np
import onnx
import pytest
from model_runs import PROGRAM, assert_close, run
from onnx import TensorProto, helper, numpy_helper

# 8.625 has the byte of a line feed in f32, as a transfer in text mode would find.
X = np.arange(2500, dtype=np.float32).reshape(500, 5) % 7 + 8.625
WEIGHTS = {"w": np.full((5, 3), 8.625, np.float32), "b": np.array([1, 2, 3], np.float32)}
Y = X @ WEIGHTS["w"] + WEIGHTS["b"]

DAMAGES = {
    "text mode": lambda data: data.replace(b"\n", b"\r\n"),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "final newline": lambda data: data + b"\n",
    "as UTF-8": lambda data: data.decode("latin-1").encode(),
    "zero padding": lambda data: data + bytes(512),
    "gzip": gzip.compress,
}


def model():
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", width])
        for name, width in [("x", 5), ("y", 3)]
    )
    constants = [numpy_helper.from_array(array, name) for name, array in WEIGHTS.items()]
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "w", "b"], ["y"])], "dense", [x], [y], constants
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def run_piped(folder, model_bytes, array_bytes):
    (folder / "model.onnx").write_bytes(model_bytes)
    files = ["--input", "x=/dev/stdin", "--output", f"y={folder}/y.npy"]
    command = [PROGRAM, "run", folder / "model.onnx", "--device", "cpu", *files]
    return subprocess.run(command, input=array_bytes, capture_output=True, check=False)


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data(one_file, tmp_path):
    path = tmp_path / "modèle 1.onnx"
    onnx.save(model(), path, save_as_external_data=True, all_tensors_to_one_file=one_file, size_threshold=0)
    assert_close(run(path, {"x": X}, ["y"])[0], Y)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f2", ">f4", ">f8", np.longdouble])
def test_an_array_through_a_pipe(dtype, order, tmp_path):
    done = run_piped(tmp_path, model().SerializeToString(), npy_bytes(X.astype(dtype, order)))
    assert done.returncode == 0, done.stderr
    assert_close(np.load(tmp_path / "y.npy"), Y)


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(("index", "named"), [(0, b"model.onnx"), (1, b"/dev/stdin")])
def test_a_damaged_file_is_refused_by_name(index, named, damage, tmp_path):
    files = [model().SerializeToString(), npy_bytes(X)]
    files[index] = DAMAGES[damage](files[index])
    done = run_piped(tmp_path, *files)
    assert done.returncode == 1
    assert named in done.stderr
