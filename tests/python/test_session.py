import gc
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import anyshape


def ramped(x):
    return x[..., :-2] + 2 * x[..., 1:-1] + 3 * x[..., 2:]


def signal(frames, device="cpu"):
    """Small integers, so that results are exact."""
    return torch.randint(-9, 10, (1, 1, frames), device=device).float()


def test_results_stay_valid_after_later_calls_and_the_session(ramp, device):
    session = anyshape.Session(ramp)
    inputs = [signal(frames, device) for frames in (40, 33, 63, 40, 3)]
    outputs = [session(x) for x in inputs]
    assert session.stats().calls == session.stats().unplanned_calls == 5
    assert "no plan" in session.stats().last_event
    del session
    gc.collect()
    for x, y in zip(inputs, outputs, strict=True):
        assert y.device == x.device
        assert torch.equal(y, ramped(x))


def test_views_are_read_as_they_are_meant(ramp, device):
    session = anyshape.Session(ramp, device=device)
    x = signal(100, device)
    for view in x[..., ::2], x[..., 1:41], x[..., :1].expand(1, 1, 40), torch._neg_view(x[..., :40]):
        assert torch.equal(session(view), ramped(view))


def test_numpy_arrays(ramp):
    session = anyshape.Session(ramp)
    x = signal(20).numpy()
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    for view in x, x[..., ::-1], unaligned:
        y = session(view)
        assert type(y) is np.ndarray
        np.testing.assert_array_equal(y, ramped(view))


def test_contiguous_arrays_are_not_copied(ramp):
    """The library can only see an overlap if it is given the caller's own memory."""
    session = anyshape.Session(ramp)
    for x in signal(20), signal(20).numpy():
        with pytest.raises(anyshape.Error, match="overlaps"):
            session(x, out=x[..., :18])


def test_other_libraries_come_in_by_dlpack(ramp, device):
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__ = tensor.__dlpack__
            self.__dlpack_device__ = tensor.__dlpack_device__

    x = signal(40, device)
    assert torch.equal(torch.from_dlpack(anyshape.Session(ramp)(Foreign(x))), ramped(x))


@pytest.mark.parametrize(("precision", "dtype"), [("f16", torch.float16), ("bf16", torch.bfloat16)])
def test_half_precisions(ramp, precision, dtype):
    x = signal(20).to(dtype)
    assert torch.equal(anyshape.Session(ramp, precision=precision)(x), ramped(x))


def test_several_inputs_and_outputs(two_by_two):
    session = anyshape.Session(two_by_two, device="cpu")
    assert session.network.axes == ("rows",)
    assert session.network.outputs[1] == anyshape.Port("product", "f32", (4, "rows"))
    assert session.output_shapes((7, 4), (7, 4)) == [(7, 4), (4, 7)]
    for rows in 5, 0:
        a, b = torch.randn(2, rows, 4)
        out = torch.empty(rows, 4), torch.empty(4, rows)
        assert session(a, b, out=out)[1] is out[1]
        for total, product in session(a, b), session(a, b=b), session(b=b, a=a), out:
            assert torch.equal(total, a + b)
            assert torch.equal(product, (a * b).T)


def test_free_axes(onnx_file):
    path = onnx_file("fixed (float[2, 3] x) => (float[2, 3] y) { y = Relu(x) }")
    x = torch.randn(2, 9)
    assert torch.equal(anyshape.Session(anyshape.Network(path, free_axes={"n": ("x", 1)}))(x), x.relu())


A = torch.ones(3, 4)
READ_ONLY = np.broadcast_to(np.ones((3, 4), np.float32), (3, 4))


@pytest.mark.parametrize(
    ("inputs", "keywords", "code", "words"),
    [
        ((A,), {}, "invalid_argument", r"the inputs are \['a', 'b'\]"),
        ((A, A), {"c": A}, "invalid_argument", r"\['c'\] by name"),
        (([1.0], A), {}, "wrong_type", '"a" is a list'),
        ((A, A.numpy()), {}, "wrong_type", '"b" is a ndarray'),
        ((A, A.double()), {}, "wrong_type", '"b" holds float64; it must hold float32'),
        ((A.numpy().astype(">f4"), A.numpy()), {}, "wrong_type", '"a" holds >f4'),
        ((A, A.to("meta")), {}, "invalid_argument", '"b" is on meta'),
        ((A.to("meta"), A), {}, "invalid_argument", "the session on cpu"),
        ((A, A[:2]), {}, "invalid_size", 'input "b" is 2, and dimension 0 of "a" is 3'),
        ((A, A[(None,) * 6]), {}, "invalid_size", "has 8 dimensions"),
        ((A, A), {"out": A}, "invalid_argument", "out has 1 arrays"),
        ((A, A), {"out": (A.clone(), A.clone())}, "invalid_size", r"it must have \(4, 3\)"),
        ((A, A), {"out": (A.clone(), A.clone().T)}, "invalid_argument", "contiguous"),
        ((A.numpy(), A.numpy()), {"out": (READ_ONLY, READ_ONLY)}, "invalid_argument", "writable"),
    ],
)
def test_a_refused_call_says_why_and_changes_nothing(two_by_two, inputs, keywords, code, words):
    session = anyshape.Session(two_by_two, device="cpu")
    with pytest.raises(anyshape.Error, match=words) as caught:
        session(*inputs, **keywords)
    assert caught.value.code == code
    assert torch.equal(session(A, A)[0], 2 * A)
    assert session.stats().calls == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"device": "tpu"}, "is no device"),
        ({"precision": "f8"}, "use one of"),
        ({"max_graphs": -1}, "out of range"),
        ({"plan": "missing.json"}, "missing.json"),
        ({"plan": "a\0b"}, "null character"),
    ],
)
def test_bad_options(ramp, options, words):
    with pytest.raises(anyshape.Error, match=words):
        anyshape.Session(ramp, **options)


def test_errors_cross_processes(ramp):
    session = anyshape.Session(ramp)
    with pytest.raises(anyshape.Error) as caught:
        session(signal(2))
    copied = pickle.loads(pickle.dumps(caught.value))
    assert (copied.code, str(copied)) == ("invalid_size", str(caught.value))


def test_trace(ramp, tmp_path):
    session = anyshape.Session(ramp, max_trace_rows=2)
    for frames in 5, 9, 7:
        session(signal(frames))
    session.save_trace(tmp_path / "trace.csv")
    assert (tmp_path / "trace.csv").read_text().split() == ["frames", "5", "9"]


def test_threads_share_a_session(ramp, device):
    session = anyshape.Session(ramp)
    inputs = [signal(33 + i % 30, device) for i in range(400)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(session, inputs), strict=True):
            assert torch.equal(y, ramped(x))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_a_cpu_session(ramp):
    session = anyshape.Session(ramp)
    x = signal(1 << 20).numpy()
    session(x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(session(x), ramped(x))
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_call_is_on_the_current_stream(ramp, cuda):
    session = anyshape.Session(ramp)
    late = signal(40, cuda)
    x = torch.zeros_like(late)
    session(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert torch.equal(session(x.copy_(late)), ramped(late))


def test_cupy_arrays_on_their_stream(ramp, cuda):
    cupy = pytest.importorskip("cupy")
    session = anyshape.Session(ramp)
    late = signal(40).numpy()
    source, x = cupy.asarray(late), cupy.asarray(0 * late)
    session(x)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(100_000_000)
        x.data.copy_from_device_async(source.data, x.nbytes, stream)
        y = session(x)
        assert type(y) is cupy.ndarray
        np.testing.assert_array_equal(y.get(), ramped(late))


def test_a_call_joins_a_cuda_graph(ramp, cuda):
    session, unused = anyshape.Session(ramp), anyshape.Session(ramp)
    x, longer = signal(40, cuda), signal(4000, cuda)
    session(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for refuser in session, unused:
            with pytest.raises(anyshape.Error, match="before the capture"):
                refuser(longer)
        y = session(x)
    for _ in range(2):
        x.copy_(signal(40, cuda))
        graph.replay()
        assert torch.equal(y, ramped(x))
