"""Sessions of ONNX Runtime with the provider, and who ran their nodes."""

import json
import tempfile
from collections import Counter

import onnxruntime
from model_runs import DEVICE, assert_close
from random_graph import by_onnx_runtime

from anyshape.onnxruntime import PROVIDER, add_provider

VERSION = tuple(map(int, onnxruntime.__version__.split(".")[:2]))


class Provided:
    """`model` is a ModelProto or a path. `logs` sends the provider's notes to standard error."""

    def __init__(self, model, *, logs=False, optimises=True, **settings):
        self.model = model
        self._folder = tempfile.TemporaryDirectory()
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, f"{self._folder.name}/profile"
        options.log_severity_level = 1 if logs else 4
        options.intra_op_num_threads = 1
        if not optimises:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        add_provider(options, **{"device": DEVICE, "cache": ""} | settings)
        source = model.SerializeToString() if hasattr(model, "graph") else model
        self.session = onnxruntime.InferenceSession(source, options, enable_fallback=False)

    def feed(self, arrays):
        return dict(zip((value.name for value in self.session.get_inputs()), arrays, strict=True))

    def __call__(self, *arrays):
        return self.session.run(None, self.feed(arrays))

    def check(self, *calls, tolerance=1e-5):
        """Against plain ONNX Runtime, with types. A call is an array, or a tuple of the inputs."""
        calls = [arrays if isinstance(arrays, tuple) else (arrays,) for arrays in calls]
        for arrays, wanted in zip(calls, by_onnx_runtime(self.model, map(self.feed, calls)), strict=True):
            for got, want in zip(self(*arrays), wanted, strict=True):
                assert got.dtype == want.dtype
                assert_close(got, want, tolerance)
        return self

    def division(self):
        """How many partitions have run, and the operators that ONNX Runtime has run. It can be asked once."""
        with open(self.session.end_profiling()) as file:
            events = [event for event in json.load(file) if "provider" in event.get("args", {})]
        nodes = {(event["name"], event["args"]["provider"], event["args"]["op_name"]) for event in events}
        left = Counter(op for _, provider, op in nodes if provider != PROVIDER)
        return len(nodes) - left.total(), set(left)
