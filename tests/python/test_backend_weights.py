"""A session holds a copy of the weights, so the torch.compile backend must notice every change to them."""

import copy
import gc
import io
import weakref

import pytest
import torch
from backend_models import assert_same, compiled, convolutions_of_pytorch, fresh_compiler, image
from torch import nn

import anyshape
from anyshape._torch.backend import part, runtime, weights
from anyshape._torch.backend.list_writes import watch_list_writes

pytestmark = pytest.mark.usefixtures(fresh_compiler.__name__)


def model(device="cpu"):
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU()).to(device).eval()


@pytest.fixture
def sessions(monkeypatch):
    """Weak references to those that the backend has made."""
    made = []

    def make(*arguments, **options):
        session = anyshape.Session(*arguments, **options)
        made.append(weakref.ref(session))
        return session

    monkeypatch.setattr(part, "Session", make)
    return made


def step(module):
    optimizer = torch.optim.AdamW(module.parameters(), 0.1, fused=True)
    with torch.enable_grad():
        module(image(device=module[0].weight.device)).sum().backward()
    optimizer.step()


CHANGES = {
    "in place": lambda m: m[0].weight.mul_(2),
    "one element through data": lambda m: m[0].weight.data[1, 2, 0, 1].add_(3),
    "state dict": lambda m: m.load_state_dict(model().state_dict()),
    "assigned state dict": lambda m: m.load_state_dict(model(m[0].bias.device).state_dict(), assign=True),
    "data": lambda m: setattr(m[0].bias, "data", torch.randn_like(m[0].bias)),
    "parameter": lambda m: setattr(m[0], "weight", nn.Parameter(torch.randn_like(m[0].weight))),
    "statistics": lambda m: (m.train()(image(device=m[0].bias.device) + 5), m.eval()),
    "fused optimizer": step,
    "list operator through data": lambda m: torch._foreach_mul_([w.data for w in m.parameters()], 1.5),
    "list copy in inference mode": torch.inference_mode()(
        lambda m: torch._foreach_copy_([m[1].bias.data], [m[1].bias + 1])
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed(change, device):
    module, x = model(device), image(device=device)
    fast = compiled(module, dynamic=False)
    with torch.no_grad():
        before = fast(x)
        CHANGES[change](module)
        assert not torch.allclose(module(x), before, atol=1e-2)
    assert_same(fast, module, x)
    assert convolutions_of_pytorch(fast, x) == 0


@pytest.mark.parametrize("captured_first", [True, False])
def test_what_a_replayed_graph_writes_is_noticed(captured_first, cuda, sessions, monkeypatch):
    module, x = model(cuda), image(device=cuda)
    fast = compiled(module, dynamic=False)
    change, graph = torch.zeros((), device=cuda), torch.cuda.CUDAGraph()
    if not captured_first:
        assert_same(fast, module, x)
    with torch.no_grad(), torch.cuda.graph(graph):
        module[1].bias.add_(change)
    for amount in 0, 0, 1, 0, -1, 0:
        with torch.no_grad():
            fast(x)  # marks the weights, which the module's own call has unmarked
        change.fill_(amount)
        graph.replay()
        assert_same(fast, module, x)
    assert len(sessions) == 3

    # A replay that changes nothing costs no hashing.
    with torch.no_grad():
        graph.replay()
        fast(x)
        monkeypatch.setattr(weights, "_digest", lambda _: pytest.fail("a weight was hashed"))
        for _ in range(2):
            graph.replay()
            fast(x)


@pytest.mark.parametrize("form", ["foreach", "fused"])
def test_optimizers_work_as_before_while_their_writes_are_watched(form, device):
    def trained(**options):
        torch.manual_seed(0)
        module = model(device)
        optimizer = torch.optim.AdamW(module.parameters(), 0.1, **options)
        module(image(device=device)).sum().backward()
        optimizer.step()
        return list(module.parameters())

    watch_list_writes()
    torch.testing.assert_close(trained(**{form: True}), trained(foreach=False))


def test_watched_operators_take_any_tensors():
    watch_list_writes()
    sparse, parts = torch.eye(2).to_sparse(), [torch.empty(1), torch.empty(2)]
    torch._foreach_mul_([sparse, torch.empty(2, device="meta")], 3)
    torch.split_with_sizes_copy(torch.arange(3.0), [1, 2], out=parts)
    assert sparse.sum() == 6 and parts[1].tolist() == [1, 2]
    doubled = torch.ones(2)
    torch.compile(lambda x: torch._foreach_add_([x], [x]), backend="aot_eager")(doubled)
    assert doubled.tolist() == [2, 2]


def test_writes_through_numpy_are_noticed():
    module, x = model(), image()
    shown_before = module[0].weight.detach().numpy()
    foreign = torch.randn(4).numpy().copy()
    module[0].bias.data = torch.from_numpy(foreign)
    fast = compiled(module, dynamic=False)
    assert_same(fast, module, x)
    shown_after = module[1].bias.detach().numpy()
    for array in shown_before, foreign, shown_after:
        assert_same(fast, module, x)
        array += 1
        assert_same(fast, module, x)
    assert convolutions_of_pytorch(fast, x) == 0


def test_views_of_one_storage_are_told_apart():
    module, x, biases = model(), image(), torch.randn(2, 4)
    fast = compiled(module, dynamic=False)
    for row in 0, 1, 0:
        module[0].bias.data = biases[row]
        assert_same(fast, module, x)


def test_one_graph_does_not_hide_a_change_from_another():
    module = model()
    fast = compiled(module, dynamic=False)
    for _ in range(2):
        assert_same(fast, module, image(9, 9))
        assert_same(fast, module, image(9, 12))
        module[0].weight.data.neg_()


def test_reading_weights_compiles_nothing(sessions):
    with torch.inference_mode():
        module, x = model(), image()
        fast = compiled(module, dynamic=False)
        fast(x)
        torch.save(module.state_dict(), io.BytesIO())
        module.load_state_dict(copy.deepcopy(module.state_dict()))
        assert_same(fast, module, x)
        assert len(sessions) == 1
        module[0].weight.mul_(2)
        assert_same(fast, module, x)


def test_each_instance_has_a_session_for_as_long_as_it_lives(sessions):
    modules, x = [model(), model()], image()
    for module in modules * 2:
        assert_same(compiled(module, dynamic=False), module, x)
    assert len(anyshape.backend_reports()) == 1 and len(sessions) == 2
    del module, modules[1]
    gc.collect()
    gc.collect()
    assert [session() is not None for session in sessions] == [True, False]


def test_state_in_a_module_becomes_an_input(sessions):
    class Stateful(nn.Conv2d):
        def forward(self, x):
            self.calls += 1
            self.last = (super().forward(x) + self.last).tanh() * self.calls
            return self.last

    module = Stateful(3, 3, 1)
    module.register_buffer("last", image())
    module.register_buffer("calls", torch.zeros(()))
    original, fast = copy.deepcopy(module), compiled(module, dynamic=False)
    for _ in range(6):
        assert_same(fast, original, image())
    assert len(sessions) == 3 and anyshape.backend_reports()[0].whole


def test_pytorch_runs_while_weights_change_too_often(sessions, monkeypatch):
    module, x = model(), image()
    fast = compiled(module, dynamic=False)
    monkeypatch.setattr(runtime, "_ALLOWANCE_S", 0)
    monkeypatch.setattr(runtime, "_SHARE_OF_TIME", 1e-9)
    for _ in range(4):
        module[0].weight.data.neg_()
        assert_same(fast, module, x)
    assert len(sessions) == 2 and "too often" in anyshape.backend_reports()[0].last_declined
    monkeypatch.setattr(runtime, "_ALLOWANCE_S", 1e3)
    assert convolutions_of_pytorch(fast, x) == 0
