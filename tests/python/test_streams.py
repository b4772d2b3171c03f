import gc
import itertools
import os
from fractions import Fraction

import numpy as np
import pytest
import torch
from stream_graphs import Graph, random_cuts

import anyshape


def assert_close(actual, expected, tolerance=1e-4):
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)


def streamed(stream, x, ends):
    parts = [stream.push(x[..., start:end]) for start, end in itertools.pairwise(ends)]
    return torch.cat([*parts, stream.finish()], dim=-1)


def check_random_graph(seed, device, folder, precision="f32"):
    graph = Graph(seed)
    (folder / "random.onnx").write_bytes(graph.model())
    session = anyshape.Session(folder / "random.onnx", device=device, precision=precision)
    stream = session.open_stream("frames")
    dtype, tolerance = (torch.float32, 1e-4) if precision == "f32" else (torch.float16, 2e-2)
    for length in 1, 2, 3, 7, 20, 301:
        x = torch.randn(1 + length % 2, graph.channels, length, device=device, dtype=dtype)
        ends = random_cuts(graph.random, length)
        stream.reset()
        try:
            whole = session(x)
        except anyshape.Error:
            with pytest.raises(anyshape.Error):
                streamed(stream, x, ends)
        else:
            assert_close(streamed(stream, x, ends), whole, tolerance)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_graph_under_random_cuts_equals_the_whole(seed, device, tmp_path):
    if device == "cuda" and seed >= 6:
        pytest.skip("a GPU compiles kernels for each graph")
    check_random_graph(seed, device, tmp_path, "f16" if seed % 5 == 4 else "f32")


@pytest.mark.long
@pytest.mark.parametrize("first", range(100, 1100, 250))
def test_many_random_graphs(first, tmp_path):
    for seed in range(first, first + 250):
        print("seed", seed)
        check_random_graph(seed, "cpu", tmp_path)


@pytest.fixture
def vocoder(onnx_file):
    return onnx_file("""vocoder (float[batch, 1, frames] x) => (float[batch, 1, n] y)
        <float[1, 1, 5] a = {1, -2, 3, 1, 2}, float[1, 1, 8] b = {1, 2, 3, 4, 3, 2, 1, -1}> {
            wide = Conv<pads = [2, 2]>(x, a)
            sum = Add(x, wide)
            y = ConvTranspose<strides = [4], pads = [2, 2]>(sum, b)
        }""")


def test_a_push_gives_all_that_is_settled(vocoder, device):
    session = anyshape.Session(vocoder, device=device)
    stream = session.open_stream("frames")
    assert stream.outputs == (anyshape.StreamedOutput("y", 2, 3, 3, Fraction(4)),)
    assert stream.state_bytes(batch=2) == 2 * stream.state_bytes() > 0
    lengths = [stream.push(torch.ones(1, 1, n, device=device)).shape[2] for n in (1, 0, 1, 1, 1, 5)]
    assert [*lengths, stream.finish().shape[2]] == [0, 0, 0, 2, 4, 20, 10]


def test_streams_of_all_ages_share_calls(vocoder, device):
    session = anyshape.Session(vocoder, device=device)
    random = np.random.default_rng(0)
    inputs = [torch.randn(1 + i % 2, 1, 1 + 9 * i, device=device) for i in range(9)]
    streams = [session.open_stream("frames") for _ in inputs]
    queues = []
    for i, (stream, x) in enumerate(zip(streams, inputs, strict=True)):
        pushes = [(stream, x[..., a:b]) for a, b in itertools.pairwise(random_cuts(random, x.shape[2]))]
        ending = [pushes[-1], (stream, None)] if i % 2 else [(*pushes[-1], True)]
        queues.append([None] * (8 - i) + pushes[:-1] + ending)
    parts = {stream: [] for stream in streams}
    for row in itertools.zip_longest(*queues):
        pushes = [push for push in row if push]
        for push, y in zip(pushes, session.push_many(pushes), strict=True):
            parts[push[0]].append(y)
    for stream, x in zip(streams, inputs, strict=True):
        assert_close(torch.cat(parts[stream], dim=2), session(x))


def test_a_refused_push_changes_no_stream(vocoder, device):
    session = anyshape.Session(vocoder, device=device)
    x = torch.randn(1, 1, 12, device=device)
    good, other = session.open_stream("frames"), session.open_stream("frames")
    head, _ = session.push_many([(good, x[..., :5]), (other, x)])
    foreign = anyshape.Session(vocoder, device=device).open_stream("frames")
    for push, words in [
        ((other, x.repeat(2, 1, 1)), "started with 1"),
        ((other, x.repeat(1, 2, 1)), "dimension 1"),
        ((other, x.double()), "float64"),
        ((good, x), "another stream"),
        ((foreign, x), "another session"),
        ((session.open_stream("frames"), None), "no input"),
        ((session.open_stream("frames"), x[..., :0], True), "must"),
        (x, "a push is"),
    ]:
        with pytest.raises(anyshape.Error, match=words) as refusal:
            session.push_many([(good, x[..., 5:]), push])
        assert refusal.value.path == "/items/1"
    assert_close(torch.cat([head, good.push(x[..., 5:]), good.finish()], dim=2), session(x))
    with pytest.raises(anyshape.Error, match="has ended"):
        good.push(x)


def test_a_batcher_keeps_the_order_of_each_stream(vocoder, device):
    session = anyshape.Session(vocoder, device=device)
    inputs = torch.randn(3, 1, 1, 20, device=device)
    streams = [session.open_stream("frames") for _ in inputs]
    with anyshape.Batcher(session, max_wait_s=0.01) as batcher:
        rows = []
        for stream, x in zip(streams, inputs, strict=True):
            rows.append([batcher.push(stream, chunk) for chunk in x.split(3, dim=2)])
            refused = batcher.push(stream, x.double())
            rows[-1].append(batcher.push(stream, None))
        whole = batcher.submit(inputs[0])
    assert refused.exception().code == "wrong_type"
    assert_close(whole.result(), session(inputs[0]))
    for row, x in zip(rows, inputs, strict=True):
        assert_close(torch.cat([future.result() for future in row], dim=2), session(x))


def test_several_inputs_and_outputs_and_an_initial_state(onnx_file):
    session = anyshape.Session(
        onnx_file("""both (float[t, 1, 2] x, float[1, 1, 1] h, float[t, 1, 1, 1] gain)
            => (float[t, 1, 1, 1] y, float[n, 1, 2] z)
            <float[1, 1, 2] w = {0.5, -1}, float[1, 1, 1] r = {0.9}, int64[6] pads = {1, 0, 0, 2, 0, 0}> {
                steps = RNN<hidden_size = 1>(x, w, r, "", "", h)
                y = Mul(steps, gain)
                z = Pad<mode = "edge">(x, pads)
            }""")
    )
    random = np.random.default_rng(0)
    x, h, gain = (random.normal(size=shape).astype("f") for shape in [(9, 1, 2), (1, 1, 1), (9, 1, 1, 1)])
    stream = session.open_stream("t")
    assert [output.look_back for output in stream.outputs] == [None, 1]
    parts = [stream.push(x[a:b], gain=gain[a:b], h=h) for a, b in itertools.pairwise([0, 0, 2, 2, 9])]
    for joined, whole in zip(zip(*parts, stream.finish(), strict=True), session(x, h, gain), strict=True):
        np.testing.assert_allclose(np.concatenate(joined), whole, atol=1e-6)


@pytest.mark.parametrize(("axis", "dimension"), [("n", 0), ("h", 2), ("w", 3)])
@pytest.mark.parametrize(
    "nodes",
    [
        'p = Pad<mode = "reflect">(x, pads) y = Conv<strides = [2, 3], pads = [1, 0, 0, 2]>(p, f)',
        "t = ConvTranspose<strides = [2, 3], pads = [1, 0, 2, 1]>(x, f) y = Pad(t, pads)",
        "y = AveragePool<kernel_shape = [3, 2], strides = [2, 2], pads = [1, 1, 0, 1], ceil_mode = 1>(x)",
        'd = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x) c = Conv<auto_pad = "SAME_UPPER">(d, f) '
        'u = Resize<mode = "linear">(c, "", twice) y = Concat<axis = 1>(u, x)',
    ],
)
def test_an_image_streams_along_any_axis(onnx_file, nodes, axis, dimension):
    session = anyshape.Session(
        onnx_file(f"""image (float[n, 1, h, w] x) => (float[] y)
            <float[1, 1, 3, 2] f = {{1, -2, 3, 4, -5, 6}}, int64[8] pads = {{0, 0, 2, 1, 0, 0, 1, 3}},
             float[4] twice = {{1, 1, 2, 2}}> {{ {nodes} }}""")
    )
    x = torch.randn(3, 1, 22, 18)
    for length in 1, 5:
        stream = session.open_stream(axis)
        parts = [stream.push(chunk) for chunk in x.split(length, dimension)]
        assert_close(torch.cat([*parts, stream.finish()], dimension), session(x))


def test_an_embedding_is_repeated_along_the_stream(onnx_file):
    session = anyshape.Session(
        onnx_file("""speak (float[1, 1, frames] x, float[1, 1, 1] speaker) => (float[1, 1, n] y)
            <float[1, 1, 3] a = {1, 2, 3}, float[1, 2, 3] b = {1, 2, 3, 4, 5, 6}> {
                c = Conv<pads = [1, 1]>(x, a)
                shape = Shape(c)
                repeated = Expand(speaker, shape)
                both = Concat<axis = 1>(c, repeated)
                y = Conv<pads = [1, 1]>(both, b)
            }""")
    )
    x, speaker = torch.randn(1, 1, 9), torch.randn(1, 1, 1)
    stream = session.open_stream("frames")
    parts = [stream.push(chunk, speaker) for chunk in x.split(2, dim=2)]
    assert_close(torch.cat([*parts, stream.finish()], dim=2), session(x, speaker))


def attention_model(onnx_file, back, ahead):
    return onnx_file(f"""attend (float[1, 2, frames, 8] x) => (float[1, 2, n, 8] y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64[1] last = {{1}},
         int64 back = {{{back}}}, int64 ahead = {{{ahead}}}, float never = {{-1e38}},
         int64[8] delay = {{0, 0, -1, 0, 0, 0, 1, 0}}> {{
            shape = Shape(x)
            length = Gather(shape, two)
            key = Range(zero, length, one)
            query = Unsqueeze(key, last)
            place = Cast<to = 1>(query)
            wave = Sin(place)
            q = Add(x, wave)
            v = Pad(x, delay)
            k = Transpose<perm = [0, 1, 3, 2]>(q)
            scores = MatMul(q, k)
            newest = Add(query, ahead)
            oldest = Sub(query, back)
            early = LessOrEqual(key, newest)
            late = GreaterOrEqual(key, oldest)
            seen = And(early, late)
            masked = Where(seen, scores, never)
            weights = Softmax(masked)
            y = MatMul(weights, v)
        }}""")


@pytest.mark.parametrize(("back", "ahead"), [(5, 0), (0, 0), (3, 2), (70, 0)])
def test_attention_in_a_window_with_positions_that_count_on(onnx_file, device, back, ahead):
    session = anyshape.Session(attention_model(onnx_file, back, ahead), device=device)
    stream = session.open_stream("frames")
    assert (stream.outputs[0].look_back, stream.outputs[0].look_ahead) == (back, ahead + 1)
    for length in 2, 200:
        x = torch.randn(1, 2, length, 8, device=device)
        ends = random_cuts(np.random.default_rng(back), length)
        stream.reset()
        parts = [stream.push(x[:, :, a:b]) for a, b in itertools.pairwise(ends)]
        assert_close(torch.cat([*parts, stream.finish()], dim=2), session(x))


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("m = GlobalAveragePool(x) y = Mul(x, m)", "GlobalAveragePool.*depends on all of frames"),
        ("y = Softmax<axis = 2>(x)", "Softmax.*depends on all of frames"),
        ("y = CumSum(x, two)", "CumSum"),
        ("y = Concat<axis = 2>(x, x)", "Concat.*joins its inputs along frames"),
        ("y = Slice(x, last, least, twos, last)", "Slice.*forwards"),
        ("y = Slice(x, zero, twos, twos)", "Slice"),
        ("t = Transpose<perm = [0, 2, 1]>(x) y = MatMul(t, x)", "MatMul.*two dimensions"),
        ("s = Shape<start = 2>(x) n = Cast<to = 1>(s) y = Div(x, n)", "whole length of frames"),
        ("n = RandomUniform<shape = [1]>() y = Add(x, n)", "random"),
        (
            't = Transpose<perm = [2, 0, 1]>(x) y = RNN<hidden_size = 1, direction = "reverse">(t, w, w)',
            "RNN.*backwards",
        ),
        ("t = Transpose<perm = [2, 0, 1]>(x) s, y = RNN<hidden_size = 1>(t, w, w)", "RNN|only the end"),
        (
            'y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, "", up)',
            "Resize",
        ),
    ],
)
def test_a_model_that_cannot_stream_is_refused_with_the_reason(onnx_file, nodes, words):
    session = anyshape.Session(
        onnx_file(f"""m (float[1, 1, frames] x) => (float[] y)
            <int64 two = {{2}}, int64[1] twos = {{2}}, int64[1] zero = {{0}}, int64[1] last = {{-1}},
             int64[1] least = {{-9999999999999}}, float[1, 1, 1] w = {{1}}, float[3] up = {{1, 1, 2}}>
            {{ {nodes} }}""")
    )
    with pytest.raises(anyshape.Error, match=words) as refusal:
        session.open_stream("frames")
    assert refusal.value.code == "unsupported"


def test_a_session_streams_the_model_that_it_loaded(ramp):
    with pytest.raises(anyshape.Error, match="no axis"):
        anyshape.Session(ramp).open_stream("time")
    models = ramp, ramp.read_bytes(), anyshape.Network(ramp.read_bytes(), stream_axis="frames")
    sessions = [*map(anyshape.Session, models)]
    ramp.write_bytes(b"")
    for session in sessions:
        assert session.open_stream("frames").push(np.ones((1, 1, 4), "f")).tolist() == [[[6, 6]]]


@pytest.mark.parametrize("max_items", [None, 4])
def test_a_tuned_push_sets_nothing_up(vocoder, device, max_items):
    network = anyshape.Network(vocoder, stream_axis="frames")
    ranges = {"batch": (1, 1), "frames": (1, 8)}
    plan = anyshape.tune(network, ranges, device=device, max_items=max_items, max_variants=1, progress=False)
    session = anyshape.Session(network, plan, device=device)
    streams = [session.open_stream("frames") for _ in range(max_items or 1)]
    x = torch.randn(1, 1, 30, device=device)
    ends = [0, 1, 1, 9, 12, 20, 22, 30]
    parts = [session.push_many([(s, x[..., a:b]) for s in streams])[-1] for a, b in itertools.pairwise(ends)]
    parts.append(session.push_many([(stream, None) for stream in streams])[-1])
    stats = session.stats()
    assert stats.calls > 0
    assert stats.last_event == ""
    assert (stats.unplanned_calls, stats.modules_loaded, stats.allocations, stats.instantiations) == (0,) * 4
    assert_close(torch.cat(parts, dim=2), anyshape.Session(vocoder)(x))


def resident_bytes():
    gc.collect()
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.long
def test_many_pushes_and_many_dropped_streams_leave_memory_flat(vocoder):
    session, x = anyshape.Session(vocoder), np.ones((64, 1, 3), "f")
    stream = session.open_stream("frames")

    def work(pushes):
        for _ in range(pushes):
            stream.push(x)
        for _ in range(pushes // 10):
            session.open_stream("frames").push(x)

    work(5000)
    before = resident_bytes()
    work(100_000)
    assert resident_bytes() - before < 1 << 20


@pytest.mark.long
def test_a_stream_is_right_past_two_to_the_31_samples(onnx_file):
    session = anyshape.Session(
        onnx_file("""long (float[1, 1, frames] x) => (float[1, 1, n] y)
            <float[1, 1, 4] w = {1, 2, 3, 4}, int64[4] shape = {1, 1, 1, 1024}, int64[1] last = {3},
             int64[3] flat = {1, 1, -1}> {
                third = Conv<strides = [3], pads = [2, 2]>(x, w)
                column = Unsqueeze(third, last)
                wide = Expand(column, shape)
                y = Reshape(wide, flat)
            }""")
    )
    x = np.random.default_rng(0).integers(9, size=(1, 1, 3001)).astype("f")
    stream, pushes = session.open_stream("frames"), 2103
    samples = sum(stream.push(x).shape[2] for _ in range(pushes - 1))
    assert samples > 2**31
    tail = np.concatenate([stream.push(x), stream.finish()], axis=2)
    assert samples + tail.shape[2] == (pushes * 3001 // 3 + 1) * 1024
    np.testing.assert_array_equal(tail, session(np.tile(x, 3))[..., -tail.shape[2] :])
