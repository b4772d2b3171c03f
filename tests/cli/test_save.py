"""anyshape save, and the commands that take a saved session."""

from pathlib import Path

import numpy as np
import pytest
from commands import answer, ask, call, save_model

RAMP = """ramp (float[1, 1, frames] x) => (float[1, 1, n] y) <float[1, 1, 3] w = {1, 2, 3}> {
              sum = Conv(x, w)
              y = Relu(sum)
          }"""
RUN = ["saved", "--input", "x.npy", "--output", "y.npy"]


def save(*options, tuning=()):
    model = save_model(RAMP)
    np.save("x.npy", np.arange(5, dtype="f4").reshape(1, 1, 5))
    answer("tune", model, "--range", "frames=4:5", "--variants", "1", *options, *tuning)
    assert answer("save", model, "--plan", "plan.json", "--output", "saved", *options)["has_plan"]
    Path(model).unlink()


def run(*options):
    Path("y.npy").unlink(missing_ok=True)
    result = answer("run", *RUN, *options)
    assert np.load("y.npy").tolist() == [[[8, 14, 20]]]
    return result


def test_the_commands_take_a_saved_session():
    save("--precision", "f16")
    result = run()
    assert (result["planned"], result["load_note"]) == (True, None)
    run("--stream", "frames", "--chunk", "2")
    info = answer("info", "saved")
    assert (info["name"], info["precision"], info["saved"]["format"]) == ("model.onnx", "f16", 1)
    assert (info["saved"]["tuned_on"], info["saved"]["kernels"]) == ([result["device"]], [])
    assert "saved, with a plan" in call("info", "saved").stdout
    assert answer("tune", "saved", "--range", "frames=4:5", "--variants", "1")["timed"] == 0
    assert ask("text", "saved") == ask("text", "plan.json")


def test_a_saved_streaming_form_runs_from_its_plan():
    save("--stream", "frames")
    assert run("--stream", "frames", "--chunk", "5")["planned"]
    assert "saved for streams; give --stream frames" in call("run", *RUN).stderr
    assert answer("info", "saved")["saved"]["stream_axis"] == "frames"


def test_without_a_plan_the_tools_see_the_model():
    answer("save", save_model(RAMP), "--precision", "bf16", "--output", "saved")
    assert ask("info", "saved")["precision"] == "bf16"


def test_what_would_be_ignored_or_lost_is_refused():
    save()
    for option in ["--precision", "f16"], ["--pin", "x=1"], ["--free-axis", "n=0"]:
        assert "keeps its precision (f32)" in answer("run", *RUN, *option, code=2)["error"]["message"]
    model = save_model(RAMP)
    for output in model, "plan.json":
        before = Path(output).read_bytes()
        answer("save", model, "--plan", "plan.json", "--output", f"./{output}", code=2)
        assert Path(output).read_bytes() == before
    Path("saved").write_bytes(Path("saved").read_bytes()[:-1])
    for words in ["run", *RUN], ["info", "saved"]:
        assert "saved: the saved session is damaged" in answer(*words, code=1)["error"]["message"]


@pytest.mark.long
def test_a_gpu_of_the_same_kind_needs_no_nvrtc_and_another_says_so(emulated, monkeypatch):
    def run_without_nvrtc(*options):
        with monkeypatch.context() as patch:
            patch.setenv("ANYSHAPE_NVRTC", "/absent")
            patch.setenv("ANYSHAPE_CACHE", "")
            return run(*options)

    save("--device", "cuda")
    here = run_without_nvrtc("--device", "auto")
    assert (here["planned"], here["load_note"]) == (True, None)
    assert "not on this" in run("--device", "cpu")["load_note"]

    monkeypatch.setenv("ANYSHAPE_EMULATED_ARCH", "80")
    assert "lacks kernels for sm_80" in run("--device", "cuda")["load_note"]
    assert run_without_nvrtc("--device", "auto")["device"] == run("--device", "cpu")["device"]
    answer("save", "saved", "--output", "saved", "--device", "cuda")
    assert [kernels["arch"] for kernels in answer("info", "saved")["saved"]["kernels"]] == [80, 90]
    assert "lacks kernels" not in run_without_nvrtc("--device", "cuda")["load_note"]
