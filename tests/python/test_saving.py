"""Saved sessions, and the model that a network keeps for them."""

import gc
import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper

import anyshape

X = np.arange(9, dtype="f4").reshape(1, 1, 9)
RAMP_OF_X = X[..., :-2] + 2 * X[..., 1:-1] + 3 * X[..., 2:]
CHANNELS = 2048  # so that a pointwise filter has 16 MiB, and stays in its file


def tuned(model, device="cpu", **options):
    return anyshape.tune(model, {"frames": (3, 16)}, device=device, progress=False, **options)


def streamed(session, x):
    stream = session.open_stream("frames")
    parts = [stream.push(x[..., :4]), stream.push(x[..., 4:]), stream.finish()]
    return (torch.cat if isinstance(x, torch.Tensor) else np.concatenate)(parts, -1)


def test_a_loaded_session_runs_calls_batches_and_streams(ramp, tmp_path, device):
    anyshape.Session(ramp, tuned(ramp, device)).save(tmp_path / "saved")
    ramp.unlink()
    session = anyshape.load(tmp_path / "saved")
    x = torch.from_numpy(X).to(device)
    assert session(x).tolist() == RAMP_OF_X.tolist()
    assert (session.stats().unplanned_calls, session.stats().load_note) == (0, "")
    assert session.plan.ranges == {"frames": (3, 16)}
    assert [y.tolist() for y in session.run_many([x, x[..., :4]])] == [RAMP_OF_X.tolist(), [[[8, 14]]]]
    assert streamed(session, x).tolist() == RAMP_OF_X.tolist()


class Branching(torch.nn.Module):
    def forward(self, x):
        return x[..., :5] * 2 if x.shape[2] > 5 else x + 1


WITHOUT_PYTORCH = """
import sys
sys.modules["torch"] = None
import anyshape, numpy
session = anyshape.load("saved")
print([session(numpy.full((1, 1, n), 3, "f")).ravel().tolist() for n in (3, 9)])
"""


def test_a_compiled_module_is_saved_with_its_variants_and_runs_without_pytorch(tmp_path):
    options = {"cache": tmp_path, "progress": False}
    anyshape.compile(Branching().eval(), torch.ones(1, 1, 4), {2: (2, 12)}, **options).save(
        tmp_path / "saved"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(anyshape.__file__).parents[1])}
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PYTORCH], cwd=tmp_path, env=environment)
    assert json.loads(printed) == [[4] * 3, [6] * 5]


def test_the_precision_free_axes_and_pins_are_kept(onnx_file, tmp_path):
    model = onnx_file("scaled (float[2, 3] x, float gain) => (float[2, 3] y) { y = Mul(x, gain) }")
    network = anyshape.Network(model, "f16", free_axes={"rows": ("x", 0)}, pins={"gain": 3})
    anyshape.Session(network).save(tmp_path / "saved")
    session = anyshape.load((tmp_path / "saved").read_bytes())
    assert (session.network.precision, session.network.inputs, session.plan) == ("f16", network.inputs, None)
    assert session(np.ones((5, 3), "f2")).tolist() == [[3] * 3] * 5


def test_a_streaming_form_is_saved_with_its_plan(ramp, tmp_path):
    form = anyshape.Network(ramp, stream_axis="frames")
    anyshape.Session(form, tuned(form)).save(tmp_path / "saved")
    session = anyshape.load(tmp_path / "saved", device="cpu")
    assert streamed(session, X).tolist() == RAMP_OF_X.tolist()
    assert (session.stats().calls, session.stats().unplanned_calls) == (3, 0)


def test_a_plan_of_another_device_is_kept_and_named(ramp, tmp_path):
    tuned(ramp).save(tmp_path / "plan.json")
    plan = json.loads((tmp_path / "plan.json").read_text())
    plan["devices"][0]["name"] = "Another"
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    anyshape.Session(ramp, tmp_path / "plan.json").save(tmp_path / "saved")
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="tuned on Another .* not on this"):
            session = anyshape.load(tmp_path / "saved", device="cpu")
        assert session(X).tolist() == RAMP_OF_X.tolist()
        session.save(tmp_path / "saved")


def test_each_kind_of_file_is_named_where_the_other_is_wanted(ramp, tmp_path):
    anyshape.Session(ramp).save(tmp_path / "saved")
    with pytest.raises(anyshape.Error, match=r"a saved session: open it with anyshape\.load"):
        anyshape.Session(tmp_path / "saved")
    with pytest.raises(anyshape.Error, match="not a saved session"):
        anyshape.load(ramp)


def test_sessions_and_networks_are_pickled(ramp):
    original = anyshape.Session(ramp, tuned(ramp), device="cpu", max_trace_rows=5, max_arena_bytes=1 << 20)
    session, network = pickle.loads(pickle.dumps([original, original.network]))
    assert session(X).tolist() == anyshape.Session(network)(X).tolist() == RAMP_OF_X.tolist()
    assert (session.device, session.stats().unplanned_calls) == ("cpu", 0)
    assert session._stream_options == original._stream_options
    with pytest.raises(anyshape.Error, match=r"a Stream .* cannot be pickled"):
        pickle.dumps(session.open_stream("frames"))


class Weighted(torch.nn.Module):
    def forward(self, x, gain, offset):
        return {"y": (x if x.shape[0] < 50 else -x) * gain + offset}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_pickled_module_keeps_its_form_and_gains_no_variants(tmp_path):
    x, gain, offset = torch.ones(4), torch.full((1,), 2.0), torch.full((1,), 5.0)
    example = {"offset": offset, "gain": gain, "x": x}  # not in the order of the parameters
    compiled = anyshape.compile(
        Weighted().eval(), example, {"x": {0: (2, 9)}}, cache=tmp_path, progress=False
    )
    module = pickle.loads(pickle.dumps(compiled.as_module())).eval()
    assert module(x, gain, offset)["y"].tolist() == [7] * 4
    with pytest.raises(anyshape.Error) as refusal:
        module(torch.ones(60), gain, offset)
    assert refusal.value.code == "invalid_size"


def test_threads_may_call_while_it_is_saved(ramp, tmp_path):
    session = anyshape.Session(ramp)
    calls = threading.Thread(target=lambda: [session(np.ones((1, 1, 3 + n * n), "f")) for n in range(200)])
    calls.start()
    for _ in range(5):
        session.save(tmp_path / "saved")
    calls.join()
    assert session.stats().calls == 200
    assert anyshape.load(tmp_path / "saved")(X).tolist() == RAMP_OF_X.tolist()


def write_large(path, weight, external=False):
    """y = gain * weight * (the sum of x's channels)."""
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        large (float[1, {CHANNELS}, 1] x, float gain) => (float[1, {CHANNELS}, 1] y) {{
            sum = Conv(x, w)
            y = Mul(sum, gain)
        }}""")
    model.graph.initializer.append(
        numpy_helper.from_array(np.full((CHANNELS, CHANNELS, 1), weight, "f"), "w")
    )
    Path(f"{path}.data").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=external, location=f"{Path(path).name}.data")


def large_session(path):
    return anyshape.Session(anyshape.Network(path, free_axes={"frames": ("x", 2)}, pins={"gain": 3}))


def check_large(session, tmp_path):
    x = np.ones((1, CHANNELS, 6), "f")
    session.save(tmp_path / "saved")
    loaded = anyshape.load(tmp_path / "saved")
    loaded.save(tmp_path / "saved")
    for y in loaded(x), streamed(loaded, x), streamed(session, x):
        assert y.shape == x.shape and (y == 3 * CHANNELS).all()


@pytest.mark.parametrize("fate", ["removed", "replaced"])
def test_a_large_model_outlasts_the_name_of_its_file(tmp_path, fate):
    write_large(tmp_path / "large.onnx", 1)
    session = large_session(tmp_path / "large.onnx")
    (tmp_path / "large.onnx").unlink()
    if fate == "replaced":
        write_large(tmp_path / "large.onnx", 2)
    check_large(session, tmp_path)


def test_external_data_are_found_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_large("large.onnx", 1, external=True)
    session = large_session("large.onnx")
    monkeypatch.chdir("/")
    check_large(session, tmp_path)


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("fate", ["overwritten", "emptied"])
def test_a_large_model_that_has_changed_is_neither_saved_nor_streamed(tmp_path, fate, external):
    path = tmp_path / "large.onnx"
    write_large(path, 1, external)
    session = large_session(path)
    if fate == "overwritten":
        write_large(path, 2, external)
    else:
        os.truncate(f"{path}.data" if external else path, 0)
    for act in lambda: session.save(tmp_path / "saved"), lambda: session.open_stream("frames"):
        with pytest.raises(anyshape.Error, match=r"large\.onnx has changed since it was loaded"):
            act()
    assert not (tmp_path / "saved").exists()


def test_a_network_closes_its_file(tmp_path):
    write_large(tmp_path / "large.onnx", 1)
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    network = large_session(tmp_path / "large.onnx").network
    network.streaming_form("frames")
    assert len(os.listdir("/proc/self/fd")) == before + 1
    del network
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) == before


SAVE_FOR_A_GPU = """
import anyshape
plan = anyshape.tune("model.onnx", {"frames": (3, 4)}, device="cuda", max_variants=1, progress=False)
anyshape.Session("model.onnx", plan).save("saved")
"""
LOAD_ON_AUTO = """
import anyshape
session = anyshape.load("saved", device="auto")
print(session.device, session.stats().tuned_pairs > 0)
"""


@pytest.mark.long
def test_auto_takes_a_gpu_without_nvrtc_only_if_the_file_has_its_kernels(ramp, run_emulated):
    run_emulated(SAVE_FOR_A_GPU)
    done = run_emulated(LOAD_ON_AUTO, ANYSHAPE_NVRTC="/absent", ANYSHAPE_CACHE="")
    assert (done.stdout, done.stderr) == ("cuda:0 True\n", "")
    done = run_emulated(LOAD_ON_AUTO, ANYSHAPE_NVRTC="/absent", ANYSHAPE_EMULATED_ARCH="80")
    assert done.stdout == "cpu False\n" and "takes the CPU" in done.stderr
