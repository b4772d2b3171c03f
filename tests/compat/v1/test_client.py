"""A user of the Python package."""

import json

import numpy as np
import pytest
import torch

import anyshape

RANGES = {"frames": (4, 64)}
BUCKETS = {"frames": [16, 64]}


def assert_right(session):
    np.testing.assert_array_equal(session(np.load("x.npy")), np.load("y.npy"))


def test_a_session_keeps_its_keywords_and_answers():
    network = anyshape.Network("model.onnx", precision="f32", free_axes={})
    assert (network.axes, network.inputs) == (("frames",), (anyshape.Port("x", "f32", (1, 1, "frames")),))
    steps = []
    limits = {"budget_s": 600, "max_variants": 2, "max_workspace_bytes": 1 << 20, "shard": (0, 1)}
    anyshape.tune(network, RANGES, device="cpu", progress=steps.append, **limits).save("new.json")
    assert steps[-1].done == steps[-1].total > 0

    limits = {"max_graphs": 4, "max_arena_bytes": 1 << 20, "max_trace_rows": 8}
    session = anyshape.Session(network, plan=anyshape.Plan.load("new.json"), device="cpu", **limits)
    assert session.output_shapes((1, 1, 6)) == [(1, 1, 12)]
    out = np.empty((1, 1, 12), np.float32)
    session(x=np.load("x.npy"), out=out)
    np.testing.assert_array_equal(out, np.load("y.npy"))
    assert (session.stats().calls, session.stats().unplanned_calls) == (1, 0)
    session.save_trace("sizes.csv")
    assert np.genfromtxt("sizes.csv", names=True)["frames"] == 6

    with pytest.raises(anyshape.Error) as refusal:
        session(np.zeros((1, 2, 6), np.float32))
    assert refusal.value.code == "invalid_size"


def test_a_stored_plan_outlives_its_kernels(tmp_path):
    def tune():
        anyshape.tune("model.onnx", RANGES, "model.plan.json", device="cpu", buckets=BUCKETS, progress=False)

    def session(**options):
        return anyshape.Session("model.onnx", plan="model.plan.json", device="cpu", **options)

    tune()
    file = tmp_path / "model.plan.json"
    plan = json.loads(file.read_text())
    for device in plan["devices"]:
        device["kernels"] = "those of another release"
        for variant in device["variants"]:
            variant["extra_compile_kwargs"]["family"] += "_retired"
    elsewhere = plan["devices"][0] | {"name": "another processor"}
    file.write_text(json.dumps(plan | {"devices": [*plan["devices"], elsewhere]}))

    assert_right(session(accept_foreign_plan=True))

    tune()
    renewed = session()
    assert_right(renewed)
    assert renewed.stats().unplanned_calls == 0
    devices = {device["name"]: device for device in json.loads(file.read_text())["devices"]}
    assert len(devices["another processor"]["tunings"]) == len(elsewhere["tunings"])


def test_pytorch_modules_and_functions(tmp_path):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv1d(2, 4, 3), torch.nn.ReLU()).eval()
    x = torch.randn(1, 2, 13)
    want = model(x)
    fast = anyshape.compile(model, x, dynamic={2: (8, 16)}, cache=tmp_path, check=True, progress=False)
    torch.testing.assert_close(fast(x), want)
    anyshape.swap_convolutions(model)
    with anyshape.compiling_in_parallel():
        torch.testing.assert_close(model(x), want)

    for name in "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d":
        shape = (2, 2, 3) if name.endswith("1d") else (2, 2, 3, 3)
        image, weight = torch.randn(shape), torch.randn(shape, requires_grad=True)
        ours, theirs = (getattr(owner, name)(image, weight, padding=1) for owner in (anyshape, torch))
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), weight) for y in (ours, theirs)))
