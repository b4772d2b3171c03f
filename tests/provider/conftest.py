"""The library is $ANYSHAPE_LIBRARY or else that of build/lib. ANYSHAPE_TEST_DEVICE is cpu or cuda."""

import os
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
os.environ.setdefault("ANYSHAPE_LIBRARY", str(TESTS.parent / "build/lib/libanyshape.so"))
os.environ["ANYSHAPE_VERIFY"] = "1"
sys.path.append(str(TESTS / "model"))  # for its models in text and its random graphs


@pytest.fixture(autouse=True)
def built_provider():
    """Where ONNXRUNTIME_ROOT names the headers, as in `./dev test`, a missing provider is a failure."""
    library = Path(os.environ["ANYSHAPE_LIBRARY"]).with_name("libanyshape_onnxruntime.so")
    if not library.exists() and "ONNXRUNTIME_ROOT" not in os.environ:
        pytest.skip("this build has no ONNX Runtime provider")
