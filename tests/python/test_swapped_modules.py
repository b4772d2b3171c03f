"""PyTorch's tools treat a model with swapped convolutions as they treat the original."""

import copy
import io
import pickle

import pytest
import torch
from torch import fx, nn
from torch.ao import quantization
from torch.fx.experimental import optimization

import anyshape

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
CONVOLUTIONS = 4


def by_pytorch(model, x):
    """The result, and how many convolutions PyTorch computed for it."""
    with torch.profiler.profile() as profile:
        y = model(x)
    return y, sum(event.name == "aten::convolution" for event in profile.events())


def assert_runs(model, original, pytorchs=0):
    x = torch.randn(2, 3, 7, 9)
    y, count = by_pytorch(model, x)
    torch.testing.assert_close(y, original(x))
    assert count == pytorchs


@pytest.fixture
def original():
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.ConvTranspose2d(4, 4, 3, 2, 1, 1),
        nn.BatchNorm2d(4),
        nn.Flatten(2),
        nn.Conv1d(4, 2, 5, padding="same"),
        nn.ReLU(),
        nn.ConvTranspose1d(2, 1, 2, bias=False),
    )
    model(torch.randn(2, 3, 5, 5) + 3)
    return model.eval()


@pytest.fixture
def swapped(original):
    return anyshape.swap_convolutions(copy.deepcopy(original))


def test_a_script_has_pytorchs_convolutions_and_leaves_the_model_swapped(swapped, original):
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(swapped), file)
    file.seek(0)
    assert_runs(torch.jit.load(file), original, CONVOLUTIONS)
    assert_runs(swapped, original)


def test_a_script_takes_an_output_size():
    module, x = nn.ConvTranspose2d(3, 5, 3, 3), torch.randn(1, 3, 4, 4)
    script = torch.jit.script(anyshape.swap_convolutions(copy.deepcopy(module)))
    torch.testing.assert_close(script(x, [13, 14]), module(x, [13, 14]))


def test_a_symbolic_trace_is_the_originals(swapped, original):
    traced = fx.symbolic_trace(swapped)
    assert traced.code == fx.symbolic_trace(original).code
    assert_runs(traced, original)
    assert_runs(optimization.fuse(swapped), original)
    assert fx.symbolic_trace(swapped[0]).code == fx.symbolic_trace(original[0]).code


def test_fused_modules_stay_swapped(swapped, original):
    groups = [["0", "1", "2"], ["3", "4"], ["6", "7"]]
    fused = quantization.fuse_modules(swapped, groups)
    assert repr(fused) == repr(quantization.fuse_modules(original, groups))
    assert_runs(fused, original)
    assert_runs(quantization.fuse_modules_qat(swapped.train(), groups[:1]), original.train())


def test_quantisation_gives_the_same_model(swapped, original):
    x, results = torch.randn(2, 3, 7, 9), []
    for model in original, swapped:
        model = quantization.QuantWrapper(quantization.fuse_modules(model[:3], ["0", "1"]))
        model.qconfig = quantization.default_qconfig
        model = quantization.prepare(model)
        model(x)
        model = quantization.convert(model)
        results.append(model(x))
    torch.testing.assert_close(*results, rtol=0, atol=float(model.module[0].scale) * 1.01)


COPIES = {
    "shallow": copy.copy,
    "deep": copy.deepcopy,
    "pickle": lambda module: pickle.loads(pickle.dumps(module)),
    "replica": lambda module: module._replicate_for_data_parallel(),
}


@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
@pytest.mark.parametrize("how", COPIES)
def test_a_copy_runs_with_its_own_weights_and_options(kind, how):
    copied, wanted = COPIES[how](anyshape.swap_convolutions(kind(3, 4, 3))), kind(3, 4, 3, stride=2)
    copied.stride, copied._parameters = wanted.stride, wanted._parameters
    assert type(copied) is kind
    assert_runs(copied, wanted)


def test_a_deep_copy_with_weight_norm_has_its_own_weights():
    module = anyshape.swap_convolutions(nn.utils.parametrizations.weight_norm(nn.ConvTranspose2d(3, 4, 3)))
    copied, wanted = copy.deepcopy(module), nn.utils.parametrizations.weight_norm(nn.ConvTranspose2d(3, 4, 3))
    copied.load_state_dict(wanted.state_dict())
    assert_runs(copied, wanted)


def test_a_pickle_that_names_a_class_of_ours_as_the_modules_type_opens():
    module = nn.Conv2d(3, 4, 3)
    theirs, ours = b"torch.nn.modules.conv\nConv2d\n", b"anyshape._torch.modules\nAnyshapeConv2d\n"
    assert_runs(pickle.loads(pickle.dumps(module, protocol=2).replace(theirs, ours)), module)


def test_a_forward_that_was_put_on_a_module_stays():
    module = nn.ConvTranspose2d(3, 4, 3)
    module.forward = torch.neg
    assert_runs(anyshape.swap_convolutions(module), torch.neg)
