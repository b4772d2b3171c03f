"""Ragged batches. With a plan for batches, the CPU too runs all items in each launch."""

import numpy as np
import onnx.parser
import pytest
import torch

import anyshape
from anyshape._handles import untuned_plan


@pytest.fixture(params=["planned", "unplanned"])
def open_session(request, device):
    def open_(path, **ranges):
        network = anyshape.Network(path)
        plan = untuned_plan(network, {**ranges, "item_count": (1, 8)}, {})
        return anyshape.Session(network, plan if request.param == "planned" else None, device=device)

    return open_


def signals(device, *lengths):
    return [torch.randn(1, 1, length, device=device) for length in lengths]


def ramp_of(x):
    return x[..., :-2] + 2 * x[..., 1:-1] + 3 * x[..., 2:]


def refusal(session, *arguments, **options):
    with pytest.raises(anyshape.Error) as caught:
        session.run_many(*arguments, **options)
    return caught.value


def test_each_item_gets_its_own_result_in_one_aligned_allocation(ramp, open_session, device):
    session = open_session(ramp, frames=(3, 64))
    for lengths in (9, 3, 64, 4), (5,), tuple(range(3, 40)):
        items = signals(device, *lengths)
        items[0] = torch.randn(1, 1, 2 * lengths[0], device=device)[..., ::2]
        results = session.run_many(iter(items))
        torch.testing.assert_close(results, [*map(ramp_of, items)])
        assert all(y.data_ptr() % 16 == 0 and y.is_contiguous() for y in results)
        assert len({y.untyped_storage().data_ptr() for y in results}) == 1
    assert session.run_many([]) == []


def test_numpy_items_by_position_and_by_name(two_by_two):
    a, b, c, d = (np.random.default_rng(rows).random((rows // 2, 4), np.float32) for rows in (2, 3, 6, 7))
    first, second = anyshape.Session(two_by_two).run_many([(a, b), {"b": d, "a": c}])
    np.testing.assert_equal(first, (a + b, (a * b).T))
    np.testing.assert_equal(second, (c + d, (c * d).T))
    assert all(y.ctypes.data % 16 == 0 and y.flags.writeable for y in (*first, *second))


def test_integer_inputs_and_outputs_of_several_types(onnx_file, open_session, device):
    path = onnx_file("""g (int64[n] i) => (float[n] y, bool[n] odd, int64 most)
        <float[4] t = {10, 20, 30, 40}, int64 one = {1}> {
            y = Gather(t, i)
            odd = Equal(i, one)
            most = ReduceMax<keepdims = 0>(i)
        }""")
    items = [torch.tensor(i, device=device) for i in ([3, 1, 0], [1], [2, 2, 1, 0, 1])]
    wanted = [(10.0 * (i + 1), i == 1, i.max()) for i in items]
    torch.testing.assert_close(open_session(path, n=(1, 8)).run_many(items), wanted)


def test_items_steer_the_model_their_own_ways(onnx_file, open_session, device):
    path = onnx_file("""g (int64 mode, float[n] x) => (float[n] y) <int64 one = {1}> {
        is_one = Equal(mode, one)
        y = If(is_one) <then_branch = a () => (float[n] p) { p = Relu(x) },
                        else_branch = b () => (float[n] q) { q = Neg(x) }>
    }""")
    x, z = torch.randn(5, device=device), torch.randn(9, device=device)
    results = open_session(path, mode=(0, 1), n=(1, 16)).run_many([(1, x), (np.array(0), z), (1, z)])
    torch.testing.assert_close(results, [x.relu(), -z, z.relu()])


def test_sizes_from_each_items_data(onnx_file, open_session, device):
    path = onnx_file("g (float[n] x) => (int64[1, found] y) { y = NonZero(x) }")
    items = [torch.tensor(x, device=device) for x in ([0.0, 2, 3], [0.0], [1.0, 0, 0, 4, 5, 6])]
    results = open_session(path, n=(1, 8)).run_many(items)
    torch.testing.assert_close(results, [x.nonzero().T for x in items])


def test_a_seed_gives_each_item_the_numbers_of_its_own_call(onnx_file, open_session, device):
    path = onnx_file("g (float[n] x) => (float[n] y) { y = RandomUniformLike(x) }")
    session, items = open_session(path, n=(1, 64)), [torch.zeros(n, device=device) for n in (20, 7, 20)]
    torch.testing.assert_close(session.run_many(items, seed=7), [session(x, seed=7) for x in items])
    first, _, third = session.run_many(items)
    assert not torch.equal(first, third)


def test_a_packed_buffer(ramp, two_by_two, open_session, device):
    session, buffer = open_session(ramp, frames=(3, 64)), torch.randn(30, device=device)
    wanted = [ramp_of(buffer[None, None, a:b]) for a, b in ((2, 9), (9, 12), (12, 29))]
    for shapes in None, (1, 1, -1), [(1, 1, 7), (1, 1, 3), (1, 1, 17)]:
        results = session.run_many(buffer, offsets=torch.tensor([2, 9, 12, 29]), shapes=shapes)
        torch.testing.assert_close(results, wanted)
    assert session.run_many(buffer, offsets=[0]) == []
    for offsets in [], [-1, 5], [0, 9, 4], [0, 31], [0.5, 4]:
        assert refusal(session, buffer, offsets=offsets).path == "offsets"
    assert refusal(session, buffer, offsets=[0, 5, 9], shapes=(1, 1, 5)).item == 1
    assert refusal(session, buffer).code == "wrong_type"

    a, b = torch.randn(2, 7, 4, device=device)
    _, second = open_session(two_by_two, rows=(1, 8)).run_many((a, b), offsets=[0, 2, 7])
    torch.testing.assert_close(second, ((a + b)[2:], (a * b)[2:].T))


def test_an_invalid_item_refuses_the_batch_and_is_named(ramp, open_session, device):
    session, (good,) = open_session(ramp, frames=(3, 64)), signals(device, 8)
    for bad, code in (
        (good[..., :2], "invalid_size"),
        (good[0], "invalid_size"),
        (good.reshape(1, 1, 1, 1, 1, 1, 1, 8), "invalid_size"),
        (good.double(), "wrong_type"),
        (good.cpu().numpy(), "wrong_type"),
        ("text", "wrong_type"),
        ((good, good), "invalid_argument"),
    ):
        error = refusal(session, [good, good, bad, good])
        assert (error.code, error.path, error.item) == (code, "/items/2", 2)
        assert str(error).startswith("item 2: ")
    assert session.stats().calls == 0
    assert refusal(session, [good] * 1025).code == "limit_exceeded"
    torch.testing.assert_close(session.run_many([good] * 1024)[-1], ramp_of(good))


def test_a_plan_for_batches_covers_them(ramp, device):
    plan = anyshape.tune(
        ramp, {"frames": (3, 32)}, device=device, max_items=4, max_total_size=64, progress=False
    )
    session = anyshape.Session(ramp, plan, device=device)
    for lengths in (3,), (32, 32), (5, 20, 3, 11):
        items = signals(device, *lengths)
        torch.testing.assert_close(session.run_many(items), [*map(ramp_of, items)])
    stats = session.stats()
    assert (stats.calls, stats.unplanned_calls, stats.allocations, stats.modules_loaded) == (7, 0, 0, 0)
    with pytest.raises(anyshape.Error, match="needs max_items"):
        anyshape.tune(ramp, {"frames": (3, 32)}, max_total_size=64)


@pytest.mark.parametrize(
    ("body", "lopsided"),
    [
        ("t = Transpose(x) s = MatMul(x, t) y = MatMul(s, x)", [(200, 2)] * 8),
        ("s = ReduceMax<axes = [1]>(x) t = Softmax<axis = 0>(s) y = Mul(t, x)", [(200, 2)] * 8),
        ("t = Transpose(x) s = MatMul(t, x) y = MatMul(x, s)", [(2, 200)] * 7 + [(3, 3)] * 9),
    ],
)
def test_no_mix_within_the_ranges_grows_the_arena(device, body, lopsided):
    header = '<ir_version: 8, opset_import: ["" : 17]> g (float[h, w] x) => (float[h, w] y)'
    network = anyshape.Network(onnx.parser.parse_model(f"{header} {{ {body} }}").SerializeToString())
    ranges = {"h": (2, 200), "w": (2, 200), "item_count": (1, 64), "total_size": (4, 3200)}
    session = anyshape.Session(network, untuned_plan(network, ranges, {}), device=device)
    session.run_many([torch.randn(shape, device=device) for shape in lopsided])
    assert session.stats().allocations == 0


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_modules_conditions_hold_for_each_item(tmp_path):
    class Branching(torch.nn.Module):
        def forward(self, x):
            return x.relu() if x.shape[2] > 8 else -x

    example, short = signals("cpu", 12, 5)
    session = anyshape.compile(Branching().eval(), example, {2: (9, 16)}, cache=tmp_path, progress=False)
    torch.testing.assert_close(session.run_many([example]), [example.relu()])
    error = refusal(anyshape.Session(session.network), [example, short])
    assert (error.code, error.item) == ("invalid_size", 1)
