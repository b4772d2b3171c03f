"""Models whose form depends on their sizes, or on a small integer input."""

import itertools

import numpy as np
import pytest
import torch

import anyshape


@pytest.fixture
def squeeze(onnx_file):
    return onnx_file("squeeze (float[batch, 3] x) => (float[a, b] y) { z = Squeeze(x)  y = Neg(z) }")


@pytest.fixture
def by_rate(onnx_file):
    """Convolves at 16 kHz, and doubles at 8 kHz."""
    return onnx_file("""by_rate (int64 rate, float[1, 1, frames] x) => (float[1, 1, n] y)
        <int64 high = {16000}, float[1, 1, 3] w = {1, 2, 3}> {
            is_high = Equal(rate, high)
            y = If(is_high) <then_branch = a () => (float[1, 1, n] p) { p = Conv(x, w) },
                             else_branch = b () => (float[1, 1, n] q) { q = Add(x, x) }>
        }""")


def test_an_output_has_the_rank_of_the_variant(squeeze, device):
    session = anyshape.Session(squeeze, device=device)
    assert session.network.outputs[0].shape == (None, None)
    for batch in 4, 1, 2, 1:
        x = torch.randn(batch, 3, device=device)
        assert torch.equal(session(x), -x.squeeze())
    assert session.stats().calls == 4


def test_a_variant_costs_nothing_until_a_call_takes_it(squeeze, device):
    session = anyshape.Session(squeeze, device=device)
    session(torch.randn(4, 3, device=device))
    before = session.stats()
    session(torch.randn(1, 3, device=device))
    after = session.stats()
    assert after.modules_loaded > before.modules_loaded
    assert after.instantiations > before.instantiations


@pytest.mark.parametrize("wrap", [int, np.array, np.int32, torch.tensor, lambda rate: [rate]])
def test_an_integer_steers_from_the_host(by_rate, device, wrap):
    session = anyshape.Session(by_rate)
    x = torch.arange(5.0, device=device).reshape(1, 1, 5)
    assert session(wrap(16000), x).flatten().tolist() == [8, 14, 20]
    assert session(x=x, rate=wrap(8000)).flatten().tolist() == [0, 2, 4, 6, 8]
    assert session.output_shapes(16000, (1, 1, 9)) == [(1, 1, 7)]


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        (-1, 'the input "rate" holds -1; it steers the model, so it must not be negative'),
        (8000.5, '"rate" steers the model, so it must hold integers'),
        ([1, 2], '"rate" has 2 values; it must have 1'),
        (1 << 64, "passes 64 bits"),
    ],
)
def test_a_bad_steering_value_is_refused(by_rate, rate, message):
    with pytest.raises(anyshape.Error, match=message):
        anyshape.Session(by_rate)(rate, np.zeros((1, 1, 5), np.float32))


def test_one_name_for_two_lengths_says_both_and_the_way_out(onnx_file):
    model = onnx_file("two (float[n] a, float[n] b) => (float[m] y) { y = Concat<axis = 0>(a, b) }")
    a, b = np.ones(2, np.float32), np.ones(3, np.float32)
    with pytest.raises(anyshape.Error, match=r'"b" is 3, and dimension 0 of "a" is 2.*--free-axis NAME=b:0'):
        anyshape.Session(model)(a, b)
    assert anyshape.Session(anyshape.Network(model, free_axes={"k": ("b", 0)}))(a, b).shape == (5,)


def test_no_call_within_a_plan_sets_anything_up_whichever_lengths_broadcast(onnx_file, device):
    model = onnx_file("add (float[h, w] a, float[p, q] b) => (float[m, n] y) { y = Add(a, b) }")
    ranges = {"h": (1, 70), "w": (1, 3), "p": (1, 70), "q": (1, 3)}
    plan = anyshape.tune(model, ranges, device=device, max_variants=1, progress=False)
    session = anyshape.Session(model, plan, device=device)
    for (h, p), (w, q) in itertools.product(
        [pair for n in (1, 2, 9, 40, 70) for pair in ((n, n), (1, n), (n, 1))], [(3, 3), (1, 1), (1, 2)]
    ):
        a, b = torch.randn(h, w, device=device), torch.randn(p, q, device=device)
        assert torch.equal(session(a, b), a + b)
    stats = session.stats()
    assert (stats.unplanned_calls, stats.modules_loaded, stats.allocations, stats.instantiations) == (
        0,
        0,
        0,
        0,
    )
