"""Models whose sizes depend on data."""

import pytest
import torch

import anyshape


@pytest.fixture
def positives(onnx_file):
    return onnx_file("""positives (float[n] x) => (float[m] y) <float zero = {0}> {
        keep = Greater(x, zero)  y = Compress(x, keep) }""")


def test_a_call_returns_arrays_of_the_size_that_it_finds(positives, device, tmp_path):
    plan = anyshape.tune(positives, {"n": (1, 50)}, device=device, max_variants=1, progress=False)
    session = anyshape.Session(positives, plan, device=device, max_trace_rows=9)
    assert (session.network.axes, session.network.data_axes) == (("n",), ("size_1",))
    assert session.output_shapes((4,)) == [(-1,)]
    for values in [1.0, -1.0, 2.0], [-3.0], [5.0] * 50:
        x = torch.tensor(values, device=device)
        assert torch.equal(session(x), x[x > 0])
    stats = session.stats()
    assert (stats.calls, stats.unplanned_calls, stats.modules_loaded, stats.allocations) == (3, 0, 0, 0)
    session.save_trace(tmp_path / "trace.csv")
    assert (tmp_path / "trace.csv").read_text() == "n,size_1\n3,2\n1,0\n50,50\n"


def test_out_must_have_the_shape_that_the_data_give(positives, device):
    session = anyshape.Session(positives, device=device)
    x = torch.tensor([1.0, -1.0, 2.0], device=device)
    with pytest.raises(anyshape.Error, match=r"it must have \(2,\)"):
        session(x, out=torch.empty(3, device=device))
    out = torch.empty(2, device=device)
    assert session(x, out=out) is out
    assert out.tolist() == [1, 2]
