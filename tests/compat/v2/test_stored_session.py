"""A saved session of format 1. It was tuned on one machine, so on most others it warns."""

import json
import subprocess

import numpy as np
import pytest

import anyshape


@pytest.mark.filterwarnings("ignore:the session was saved for something else")
def test_python_opens_it_and_saves_it_again():
    anyshape.load("model.anyshape").save("again.anyshape")
    for path in "model.anyshape", "again.anyshape":
        session = anyshape.load(path, device="cpu")
        assert session.plan.ranges.keys() == {"frames"}
        np.testing.assert_allclose(session(np.load("x.npy")), np.load("y.npy"), atol=1e-5)


def test_the_commands_open_it():
    subprocess.run(["anyshape", "run", "model.anyshape", "--input=x.npy", "--output=out.npy"], check=True)
    np.testing.assert_allclose(np.load("out.npy"), np.load("y.npy"), atol=1e-5)
    saved = json.loads(subprocess.check_output(["anyshape", "info", "model.anyshape", "--json"]))["saved"]
    assert (saved["format"], saved["has_plan"], saved["kernels"]) == (1, True, [{"arch": 90, "count": 1}])
