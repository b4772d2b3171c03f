"""Operators whose only kernel for long indices is also the trials' reference, so PyTorch judges them.

On a GPU a tensor has over 2^32 elements, where an index of 32 bits wraps. The CPU runs a few items.
"""

import pytest
import torch
import torch.nn.functional as F

import anyshape

SIDE = 1024
PIECE = 100  # items that PyTorch computes at a time


@pytest.fixture
def items(device):
    """How many items of SIDE x SIDE elements."""
    if device == "cpu":
        yield 2
        return
    if torch.cuda.mem_get_info()[0] < 48 << 30:
        pytest.skip("the GPU has too little memory")
    yield 2**32 // SIDE**2 + 3
    torch.cuda.empty_cache()


def noise(device, *shape):
    return torch.empty(shape, dtype=torch.half, device=device).uniform_(-1, 1)


def session_of(path, device):
    return anyshape.Session(anyshape.Network(path, "f16"), device=device)


def assert_by_items(got, reference, *inputs, tolerance=0.0):
    for part, *parts in zip(*(x.split(PIECE) for x in (got, *inputs)), strict=True):
        torch.testing.assert_close(part, reference(*parts).half(), rtol=0, atol=tolerance)


def test_gather(device, items, onnx_file):
    path = onnx_file("g (float[n, h, w] x, int64[m] i) => (float[n, m, w] y) { y = Gather<axis = 1>(x, i) }")
    x, i = noise(device, items, SIDE, SIDE), torch.randperm(SIDE, device=device)
    assert_by_items(session_of(path, device)(x, i), lambda x: x[:, i], x)


def test_scatter(device, items, onnx_file):
    path = onnx_file("""g (float[n, h, w] x, int64[n, h, 1] i, float[n, h, 1] u) => (float[n, h, w] y)
                        { y = ScatterElements<axis = 2>(x, i, u) }""")
    x, u = noise(device, items, SIDE, SIDE), noise(device, items, SIDE, 1)
    i = torch.randint(SIDE, u.shape, device=device)
    assert_by_items(session_of(path, device)(x, i, u), lambda x, i, u: x.scatter(2, i, u), x, i, u)


def test_top_k(device, items, onnx_file):
    path = onnx_file("g (float[n, h, w] x) => (float[n, h, 3] y) <int64[1] k = {3}> { y, i = TopK(x, k) }")
    x = noise(device, items, SIDE, SIDE)
    assert_by_items(session_of(path, device)(x), lambda x: x.topk(3).values, x)


def test_cubic_resize(device, items, onnx_file):
    path = onnx_file("""g (float[n, 1, h, w] x) => (float[n, 1, p, q] y) <float[4] s = {1, 1, 2, 2}>
                        { y = Resize<mode = "cubic">(x, , s) }""")
    x = noise(device, items, 1, SIDE // 2, SIDE // 2)

    def reference(x):
        return F.interpolate(x.float(), scale_factor=2, mode="bicubic")

    assert_by_items(session_of(path, device)(x), reference, x, tolerance=3e-3)


def test_grid_sample(device, items, onnx_file):
    path = onnx_file(
        "g (float[n, 1, h, w] x, float[n, p, q, 2] grid) => (float[n, 1, p, q] y) { y = GridSample(x, grid) }"
    )
    x, grid = noise(device, items, 1, SIDE, SIDE), noise(device, items, 9, 7, 2)

    def reference(x, grid):
        return F.grid_sample(x.float(), grid.float(), align_corners=False)

    assert_by_items(session_of(path, device)(x, grid), reference, x, grid, tolerance=2e-3)


def test_stream(device, items, onnx_file):
    path = onnx_file("""g (float[n, 1, frames] x) => (float[n, 1, m] y)
                        { y = MaxPool<kernel_shape = [3], pads = [1, 1]>(x) }""")
    stream = session_of(path, device).open_stream("frames")
    chunks = [noise(device, items, 1, length) for length in (5, SIDE**2, 7)]
    got = torch.cat([*map(stream.push, chunks), stream.finish()], 2)
    assert_by_items(got, lambda *chunks: F.max_pool1d(torch.cat(chunks, 2).float(), 3, 1, 1), *chunks)
