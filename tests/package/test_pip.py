"""pip installs the package from a wheel and from a git URL, and a script outside the checkout then runs.

Nothing is downloaded: the build backend and NumPy are those of the Python that runs the tests.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import onnx.parser
import pytest

WHEEL_TOOLS = Path(os.environ.get("ANYSHAPE_TOOLS") or Path(__file__).parents[2] / ".tools", "wheel")
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
UNOPTIMISED = "--config-settings=cmake.define.CMAKE_C_FLAGS_RELEASE=-O0"  # builds several times sooner
MODEL = """<ir_version: 8, opset_import: ["" : 17]>
    ramp (float[1, 1, frames] x) => (float[1, 1, n] y) <float[1, 1, 3] w = {1, 2, 3}> { y = Conv(x, w) }"""
SCRIPT = """
import sys, numpy, anyshape
anyshape.tune("model.onnx", {"frames": (4, 40)}, "plan.json", device="cpu")
session = anyshape.Session("model.onnx", plan="plan.json")
assert "torch" not in sys.modules
from importlib import metadata
assert metadata.distribution("anyshape").entry_points["anyshape"].group == "torch_dynamo_backends"
print(anyshape.__file__, session(numpy.arange(5, dtype="f").reshape(1, 1, 5)).tolist())
"""
PROVIDER_SCRIPT = """
import numpy, onnxruntime, anyshape.onnxruntime
options = onnxruntime.SessionOptions()
anyshape.onnxruntime.add_provider(options, device="cpu")
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
session = onnxruntime.InferenceSession("model.onnx", options, enable_fallback=False)
print(session.run(None, {"x": numpy.arange(5, dtype="f").reshape(1, 1, 5)})[0].tolist())
"""


def run(command, folder, **settings):
    inherited = {
        key: value for key, value in os.environ.items() if key not in ("ANYSHAPE_LIBRARY", "PYTHONPATH")
    }
    return subprocess.check_output(command, cwd=folder, env=inherited | settings, text=True)


def install_and_use(source, folder):
    target = folder / "installed"
    run([*PIP, "install", *OFFLINE, UNOPTIMISED, "--target", target, source], folder)
    onnx.save(onnx.parser.parse_model(MODEL), folder / "model.onnx")
    printed = run([sys.executable, "-c", SCRIPT], folder, PYTHONPATH=str(target))
    assert printed == f"{target}/anyshape/__init__.py [[[8.0, 14.0, 20.0]]]\n"
    if "ONNXRUNTIME_ROOT" in os.environ:
        printed = run([sys.executable, "-c", PROVIDER_SCRIPT], folder, PYTHONPATH=str(target))
        assert printed == "[[[8.0, 14.0, 20.0]]]\n"
    assert (target / "anyshape/py.typed").exists()
    assert "cpu" in run([target / "bin/anyshape", "devices"], folder)
    devices = json.loads(run([target / "bin/anyshape", "devices", "--json"], folder))
    if "has no CUDA device" not in (devices["no_gpu_because"] or ""):
        assert devices["compiler_helper"] == str(target / "bin/anyshape-compiler")
        assert os.access(target / "anyshape/anyshape-compiler", os.X_OK)


def test_from_a_wheel(repository, tmp_path):
    run([*PIP, "wheel", *OFFLINE, UNOPTIMISED, repository], tmp_path)
    (wheel,) = tmp_path.glob("anyshape-*-py3-none-linux_*.whl")
    install_and_use(wheel, tmp_path)


def test_from_a_git_url(repository, tmp_path):
    install_and_use(f"git+{repository.as_uri()}", tmp_path)


@pytest.mark.long
def test_the_wheel_for_others_is_manylinux_and_its_extras_bring_nvrtc(repository, tmp_path):
    if not WHEEL_TOOLS.exists():
        pytest.skip("`./dev wheel` installs the tools")
    run(["scripts/wheel.sh", WHEEL_TOOLS, tmp_path, UNOPTIMISED], repository)
    (wheel,) = tmp_path.glob("anyshape-*-py3-none-manylinux_2_28_*.whl")
    shown = run([WHEEL_TOOLS / "bin/auditwheel", "show", wheel], tmp_path)
    (minor,) = re.findall(
        r'consistent with the following platform tag: "manylinux_2_(\d+)_', " ".join(shown.split())
    )
    assert int(minor) <= 28
    install_and_use(wheel, tmp_path)

    installed = tmp_path / "installed"
    for binary in *installed.glob("bin/*"), *installed.glob("anyshape/*.so*"):
        assert "/" not in run([WHEEL_TOOLS / "bin/patchelf", "--print-rpath", binary], tmp_path)
    (metadata,) = installed.glob("anyshape-*.dist-info/METADATA")
    brought = re.findall(r'^Requires-Dist: (nvidia[\w-]+).*extra == "(\w+)"', metadata.read_text(), re.M)
    assert brought == [("nvidia-cuda-nvrtc-cu12", "cuda12"), ("nvidia-cuda-nvrtc", "cuda13")]
