"""Models in ONNX's text form, and their comparison with ONNX Runtime."""

import numpy as np
import onnx.parser
from model_runs import assert_close, load
from onnx import numpy_helper
from random_graph import by_onnx_runtime


def parse(text, opset=17, **constants):
    imports = f'"" : {opset}, "local" : 1, "com.microsoft" : 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {text}")
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()
    )
    return model


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def assert_as_onnx_runtime(model, folder, *calls, precision="f32", tolerance=1e-5):
    """A call is an array, or a tuple with one for each input."""
    call = load(model, folder, precision)
    calls = [arrays if isinstance(arrays, tuple) else (arrays,) for arrays in calls]
    names = [value.name for value in model.graph.input]
    wanted = by_onnx_runtime(model, [dict(zip(names, arrays, strict=True)) for arrays in calls])
    for arrays, outputs in zip(calls, wanted, strict=True):
        for got, want in zip(call(*arrays), outputs, strict=True):
            assert_close(got, want, tolerance)
