"""A session respects what PyTorch tracks: versions, traces and the current device."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import anyshape
from anyshape import _handles

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_autograd_notices_a_write_to_a_saved_tensor(two_by_two, device):
    session, x = anyshape.Session(two_by_two), torch.ones(4, 4, device=device)
    whole = torch.empty(2, 4, 4, device=device)
    for out in (torch.empty_like(x), torch.empty_like(x)), (whole[0], whole[1]):
        for index in range(2):
            loss = (torch.ones_like(x, requires_grad=True) * session(x, x, out=out)[index]).sum()
            session(x * 10, x, out=out)
            with pytest.raises(RuntimeError, match="inplace operation"):
                loss.backward()


def test_out_works_in_inference_mode(ramp):
    with torch.inference_mode():
        out = torch.empty(1, 1, 2)
        anyshape.Session(ramp)(torch.ones(1, 1, 4), out=out)
    assert out.tolist() == [[[6, 6]]]


@pytest.mark.parametrize(
    "trace",
    [
        lambda module, x: torch.jit.trace(module, x),
        lambda module, x: make_fx(module)(x),
        lambda module, x: make_fx(module, pre_dispatch=True)(x),
        lambda module, x: torch.export.export(module, (x,)),
    ],
)
def test_tracing_a_call_is_refused(ramp, trace):
    class Caller(torch.nn.Module):
        def forward(self, x):
            return session(x)

    session = anyshape.Session(ramp)
    with pytest.raises(anyshape.Error, match="cannot be traced"):
        trace(Caller(), torch.ones(1, 1, 5))


def test_a_call_runs_under_torch_compile_and_other_modes(ramp):
    session = anyshape.Session(ramp)
    compiled = torch.compile(lambda x: session(x + 1) * 2, backend="eager")
    for value in 1.0, 2.0:
        assert compiled(torch.full((1, 1, 3), value)).item() == 12 * (value + 1)
    with torch.device("cpu"):
        assert session(torch.ones(1, 1, 3)).item() == 6


def test_cuda_is_pytorchs_current_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    assert _handles.device_name("cuda") == "cuda:0"
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(_handles, "open_device", lambda name: None)
    names = [_handles.device_name(device) for device in ("cuda", torch.device("cuda"), "auto", "cuda:1")]
    assert names == ["cuda:3", "cuda:3", "cuda:3", "cuda:1"]
