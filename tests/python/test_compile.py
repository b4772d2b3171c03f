import copy
import os
import pickle
import stat
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_structure

import anyshape

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def small_model():
    model = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU())
    model[1].running_mean.normal_()
    return model.eval()


def compile_quietly(module, example, dynamic, cache, **options):
    return anyshape.compile(module.eval(), example, dynamic, cache=cache, **{"progress": False, **options})


def test_a_module_runs_at_every_size(device, tmp_path):
    model = small_model().to(device)
    example = torch.randn(1, 3, 12, 12, device=device)
    session = compile_quietly(model, example, {2: (12, 16), -1: (12, 16)}, tmp_path)
    assert session.network.axes == ("x_2", "x_3")
    for size in (13, 16), (15, 12):
        x = torch.randn(1, 3, *size, device=device)
        torch.testing.assert_close(session(x), model(x))
    assert session.stats().unplanned_calls == 0


def test_the_plan_is_cached_and_the_weights_are_not(tmp_path):
    def timed():
        events = []
        model = anyshape.swap_convolutions(small_model())
        session = compile_quietly(model, x, {3: (8, 16)}, tmp_path, progress=events.append)
        torch.testing.assert_close(session(x), model(x))
        return sum(event.timed for event in events)

    x = torch.randn(1, 3, 9, 9)
    assert timed() > 0
    assert timed() == 0
    (plan,) = tmp_path.glob("*.json")
    plan.write_text(plan.read_text()[:100])
    assert timed() > 0


@pytest.mark.long
def test_a_cache_that_cannot_be_made_is_done_without(tmp_path, monkeypatch):
    (tmp_path / ".cache").touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "ANYSHAPE_CACHE", "XDG_CACHE_HOME":
        monkeypatch.delenv(name, raising=False)
    x = torch.randn(2, 5)
    for cache in None, tmp_path / ".cache/plans":
        with pytest.warns(UserWarning, match="the plan cannot be kept.*Not a directory"):
            assert torch.equal(compile_quietly(nn.ReLU(), x, None, cache)(x), x.relu())


@pytest.mark.long
def test_the_default_cache_is_private_and_can_be_turned_off(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("ANYSHAPE_CACHE", "")
    compile_quietly(nn.ReLU(), torch.randn(2, 5), None, None)
    assert not (tmp_path / "anyshape").exists()
    monkeypatch.delenv("ANYSHAPE_CACHE")
    compile_quietly(nn.ReLU(), torch.randn(2, 5), None, None)
    assert stat.S_IMODE((tmp_path / "anyshape").stat().st_mode) == 0o700
    assert len([*tmp_path.glob("anyshape/plans/*.json")]) == 1


def test_inputs_share_an_axis(tmp_path):
    example = torch.randn(2, 5, dtype=torch.float16)
    frames = {1: ("frames", 1, 9)}
    session = compile_quietly(
        Function(lambda a, b: (a - b, a * 2)), (example, example), [frames] * 2, tmp_path
    )
    a, b = torch.randn(2, 2, 7, dtype=torch.float16)
    assert session.network.axes == ("frames",)
    torch.testing.assert_close(session(a, b), (a - b, a * 2))


def test_an_unsupported_operator_is_named(tmp_path):
    with pytest.raises(anyshape.Error, match="det") as caught:
        compile_quietly(Function(torch.linalg.det), torch.randn(2, 5, 5), None, tmp_path)
    assert caught.value.code == "unsupported"


def test_a_dimension_may_be_one_in_the_example(tmp_path):
    session = compile_quietly(nn.ReLU(), torch.randn(1, 3), {0: (1, 8)}, tmp_path)
    x = torch.randn(5, 3)
    assert torch.equal(session(x), x.relu())


def test_timings_are_reused_from_another_plan(tmp_path):
    x, events = torch.randn(1, 3, 9, 9), []
    plan = compile_quietly(small_model(), x, None, tmp_path / "first").plan
    compile_quietly(small_model(), x, None, tmp_path / "second", reuse=plan, progress=events.append)
    assert sum(event.timed for event in events) == 0


@pytest.mark.long
def test_onnx_is_not_needed(tmp_path):
    program = f"""
import sys
sys.modules["onnx"] = sys.modules["onnxscript"] = None
import anyshape, torch
anyshape.compile(torch.nn.ReLU().eval(), torch.ones(3), {{0: (2, 4)}}, cache={str(tmp_path)!r})
"""
    subprocess.run(
        [sys.executable, "-c", program], check=True, env={**os.environ, "PYTHONPATH": ":".join(sys.path)}
    )


class Lookup(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(10, 4)

    def forward(self, tokens, mask=None, scale=1.0, keep=None):
        y = self.table(tokens) * scale
        return (y if mask is None else y * mask[..., None])[:, :keep]


def test_integer_and_keyword_inputs(tmp_path):
    module, length = Lookup(), {1: ("length", 2, 20)}
    example = torch.randint(10, (2, 6)), torch.ones(2, 6, dtype=torch.bool)
    keywords = {"mask": example[1], "scale": 2.0, "keep": 3}
    dynamic = {"tokens": length, "mask": length, "keep": (1, 9)}
    session = compile_quietly(module, example[0], dynamic, tmp_path, kwargs=keywords)
    assert [(port.name, port.dtype) for port in session.network.inputs] == [
        ("x", "i64"),
        ("mask", "bool"),
        ("keep", "i64"),
    ]
    tokens, mask = torch.randint(10, (2, 13)), torch.rand(2, 13) > 0.5
    want = module(tokens, mask, 2.0, 7)
    torch.testing.assert_close(session(tokens, mask, 2.0, 7), want)
    torch.testing.assert_close(session(keep=7, scale=2.0, mask=mask, tokens=tokens), want)
    torch.testing.assert_close(session(x=tokens, mask=mask, keep=7), want)
    for options, words in [
        ({"scale": 3.0}, "scale holds 3.0, but was compiled with 2.0"),
        ({}, "scale holds 1.0"),
        ({"scale": 2.0, "other": 1}, "no argument other"),
    ]:
        with pytest.raises(anyshape.Error, match=words):
            session(tokens, mask, keep=7, **options)


def test_an_argument_that_the_example_lacks_must_have_its_default(tmp_path):
    module, tokens = Lookup(), torch.randint(10, (2, 6))
    session = compile_quietly(module, {"tokens": tokens}, None, tmp_path)
    torch.testing.assert_close(session(tokens, mask=None), module(tokens))
    with pytest.raises(anyshape.Error, match="no argument mask"):
        session(tokens, mask=tokens > 3)


class Parent(nn.Module):
    def __init__(self, child):
        super().__init__()
        self.child = child

    def forward(self, x):
        return self.child(x)


@pytest.mark.parametrize(
    "function",
    [torch.relu, lambda x: (-x,), lambda x: {"a": -x, "b": [x * 2, None, (x * 3,)]}],
    ids=["tensor", "one", "nested"],
)
def test_a_session_stands_in_for_a_submodule(function, tmp_path):
    parent, x = Parent(Function(function)).eval(), torch.randn(2, 3)
    want, seen = parent(x), []
    parent.child = session = compile_quietly(parent.child, x, None, tmp_path)
    unpickled = pickle.loads(pickle.dumps(parent))
    parent.child.register_forward_hook(lambda *_: seen.append(1))
    for same in parent.eval().to("cpu"), copy.deepcopy(parent):
        got = same(x)
        assert tree_structure(got) == tree_structure(want)
        torch.testing.assert_close(got, want)
    torch.testing.assert_close(unpickled.eval()(x), want)
    assert len(seen) == 2 and parent.state_dict() == {}
    flat = [y for y in tree_leaves(want) if y is not None]
    torch.testing.assert_close(session(x), flat[0] if len(flat) == 1 else tuple(flat))


def test_nested_inputs(tmp_path):
    module, x, state = nn.LSTM(3, 4).eval(), torch.randn(5, 2, 3), tuple(torch.randn(2, 1, 2, 4))
    session = compile_quietly(module, (x, state), [{0: (2, 9)}, None], tmp_path)
    torch.testing.assert_close(session.as_module()(x[:3], state), module(x[:3], state))


def test_a_compiled_module_streams(tmp_path):
    module, x = nn.Sequential(nn.Conv1d(2, 3, 5), nn.ReLU(), nn.Conv1d(3, 1, 3, 2)), torch.randn(1, 2, 40)
    stream = compile_quietly(module, x, {2: ("time", 30, 40)}, tmp_path).open_stream("time")
    chunks = [*map(stream.push, x.split(3, 2)), stream.finish()]
    torch.testing.assert_close(torch.cat(chunks, 2), module(x))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_module_in_half_precision(dtype, tmp_path):
    """The squares overflow f16, which the module avoids by casting up."""

    def normalized(x):
        return (x.float() * (x.float().square().mean(-1, True) + 1e-6).rsqrt()).to(x.dtype) * 0.1

    module = nn.Sequential(nn.Linear(8, 8), Function(normalized)).to(dtype)
    x = torch.randn(5, 8).mul(2000).to(dtype)
    session = compile_quietly(module, x[:3], {0: (2, 5)}, tmp_path)
    torch.testing.assert_close(session(x), module(x), rtol=0.02, atol=0.002)


def test_an_input_is_never_written(tmp_path):
    x = torch.randn(2, 3)
    before = x.clone()
    session = compile_quietly(nn.Sequential(nn.ReLU(inplace=True), nn.Tanh()), x, None, tmp_path)
    torch.testing.assert_close(session(x), before.relu().tanh())
    assert torch.equal(x, before)


def test_a_module_with_state_is_refused(tmp_path):
    class Total(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(3))

        def forward(self, x):
            return self.total.add_(x) * 2

    with pytest.raises(anyshape.Error, match=r"changes \['total'\]"):
        compile_quietly(Total(), torch.randn(3), None, tmp_path, check=False)


@pytest.mark.parametrize(
    ("module", "example", "dynamic", "words"),
    [
        (nn.ReLU(), torch.ones(2), None, r"eval\(\)"),
        (nn.ReLU().eval(), torch.ones(2).double(), None, "float32"),
        (nn.ReLU().eval(), torch.ones(2), {0: (8, 1)}, "low, high"),
        (nn.ReLU().eval(), torch.ones(2), {"y": {0: (1, 8)}}, "which the example lacks"),
        (nn.ReLU().eval(), torch.ones(2), {1: (1, 8)}, "must have it"),
        (nn.ReLU().eval(), [torch.ones(2)] * 2, {0: (1, 8)}, "a dict for each"),
        (nn.ReLU().eval(), torch.ones(2, 2), {0: ("n", 1, 8), 1: ("n", 1, 9)}, "one range"),
    ],
)
def test_refusals(module, example, dynamic, words):
    with pytest.raises(anyshape.Error, match=words):
        anyshape.compile(module, example, dynamic)
