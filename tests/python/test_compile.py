import stat

import pytest
import torch
from torch import nn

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
    with pytest.raises(anyshape.Error, match="Det") as caught:
        compile_quietly(Function(torch.linalg.det), torch.randn(2, 5, 5), None, tmp_path)
    assert caught.value.code == "unsupported"


def test_a_branch_on_a_size_is_caught(tmp_path):
    module = Function(lambda x: x.relu() if x.shape[1] < 20 else x.tanh())
    with pytest.raises(anyshape.Error, match="branch"):
        compile_quietly(module, torch.randn(2, 5), {1: (4, 30)}, tmp_path)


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
        (nn.ReLU().eval(), torch.ones(2).long(), None, "float32"),
        (nn.ReLU().eval(), torch.ones(1, 2), {0: (1, 8)}, "at least 2"),
        (nn.ReLU().eval(), torch.ones(2), {1: (1, 8)}, "must have it"),
        (nn.ReLU().eval(), [torch.ones(2)] * 2, {0: (1, 8)}, "a dict for each"),
        (nn.ReLU().eval(), torch.ones(2, 2), {0: ("n", 1, 8), 1: ("n", 1, 9)}, "one range"),
    ],
)
def test_refusals(module, example, dynamic, words):
    with pytest.raises(anyshape.Error, match=words):
        anyshape.compile(module, example, dynamic)
