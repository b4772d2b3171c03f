import inspect
import pickle
import random

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.overrides import get_testing_overrides

import anyshape
from anyshape._handles import precision_code
from anyshape._torch import passes

TOLERANCES = {torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 1e-2}

# The function, the shapes of its input and weight, and its options.
CASES = {
    "dense": ("conv2d", (2, 8, 11, 9), (16, 8, 3, 3), {"padding": 1}),
    "depthwise": ("conv2d", (2, 8, 11, 9), (8, 1, 5, 3), {"stride": (2, 1), "padding": (2, 0), "groups": 8}),
    "same": ("conv1d", (2, 3, 17), (5, 3, 4), {"padding": "same", "dilation": 3}),
    "up": ("conv_transpose2d", (2, 6, 5, 4), (6, 2, 4, 3), {"stride": 2, "output_padding": 1, "groups": 2}),
    "wide": ("conv_transpose1d", (4, 9), (4, 3, 3), {"padding": 1, "output_padding": 2, "dilation": 3}),
}
pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def assert_close(got, want, tolerance=1e-5):
    assert got.shape == want.shape
    assert (got.cpu().double() - want.cpu()).norm() <= tolerance * want.cpu().norm()


def operands(case, device="cpu", dtype=torch.float32):
    name, x, w, options = case
    channels = w[1] * options.get("groups", 1) if "transpose" in name else w[0]
    return [torch.randn(shape, device=device, dtype=dtype) for shape in (x, w, (channels,))]


def check(case, tensors):
    """The result and all gradients, against PyTorch's in float64. Gives the result."""
    name, _, _, options = case
    exact = [tensor.detach().cpu().double().requires_grad_() for tensor in tensors]
    tensors = [tensor.detach().requires_grad_() for tensor in tensors]
    want = getattr(functional, name)(*exact, **options)
    got = getattr(anyshape, name)(*tensors, **options)
    g = torch.randn(got.shape, dtype=got.dtype)
    gots = got, *torch.autograd.grad(got, tensors, g.to(got.device))
    wants = want, *torch.autograd.grad(want, exact, g.double())
    for ours, theirs in zip(gots, wants, strict=True):
        assert ours.dtype == tensors[0].dtype
        assert_close(ours, theirs, TOLERANCES[ours.dtype])
    return got


@pytest.mark.parametrize("name", CASES)
def test_results_and_gradients(name, device):
    assert check(CASES[name], operands(CASES[name], device)).is_contiguous()


def test_inputs_with_gaps(device):
    spread = [torch.stack([tensor, tensor], -1)[..., 1] for tensor in operands(CASES["dense"], device)]
    assert not any(tensor.is_contiguous() for tensor in spread)
    check(CASES["dense"], spread)


@pytest.mark.parametrize(("name", "dtype"), [("dense", torch.bfloat16), ("depthwise", torch.float16)])
def test_channels_last(name, dtype, device):
    x, w, bias = operands(CASES[name], device, dtype)
    y = check(CASES[name], [x.contiguous(memory_format=torch.channels_last), w, bias])
    assert y.is_contiguous(memory_format=torch.channels_last)


def random_case(seed):
    pick = random.Random(seed)
    rank, groups, transposed = pick.randint(1, 2), pick.randint(1, 3), pick.random() < 0.5

    def each(low, high):
        return [pick.randint(low, high) for _ in range(rank)]

    size, ins, outs = each(1, 3), pick.randint(1, 3), pick.randint(1, 3)
    options = {"stride": each(1, 3), "padding": each(0, 2), "dilation": each(1, 3), "groups": groups}
    if transposed:
        limits = map(max, options["stride"], options["dilation"])
        options["output_padding"] = [pick.randrange(limit) for limit in limits]
    w = (groups * ins, outs, *size) if transposed else (groups * outs, ins, *size)
    name = f"conv{'_transpose' * transposed}{rank}d"
    return name, (pick.randint(1, 2), groups * ins, *each(7, 10)), w, options


@pytest.mark.parametrize("seed", range(100))
def test_random_geometry(seed):
    case = random_case(seed)
    tensors = operands(case)[: 2 + seed % 2]
    if tensors[0].ndim == 4 and seed % 3:
        tensors[seed % 3 - 1] = tensors[seed % 3 - 1].to(memory_format=torch.channels_last)
    check(case, tensors)


def test_an_empty_batch_has_zero_gradients(device):
    x, w, bias = operands(CASES["dense"], device)
    check(CASES["dense"], [x[:0], w, bias])


@pytest.mark.parametrize("name", ["dense", "up"])
def test_second_derivatives(name):
    function, _, _, options = CASES[name]

    def penalty_gradients(library, tensors):
        tensors = [tensor.requires_grad_() for tensor in tensors]
        y = getattr(library, function)(*tensors, **options)
        first = torch.autograd.grad(y.square().sum(), tensors, create_graph=True)
        return torch.autograd.grad(sum(g.square().sum() for g in first), tensors)

    tensors = operands(CASES[name])
    wants = penalty_gradients(functional, [tensor.double() for tensor in tensors])
    for got, want in zip(penalty_gradients(anyshape, tensors), wants, strict=True):
        assert_close(got, want)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_other_ways_to_differentiate_are_refused_and_not_dropped():
    x, w, _ = operands(CASES["dense"])
    with pytest.raises(RuntimeError, match="functorch"):
        torch.func.grad(lambda x: anyshape.conv2d(x, w).sum())(x)
    with pytest.raises(anyshape.Error, match="forward-mode"):
        torch.func.jvp(lambda x: anyshape.conv2d(x, w), (x,), (x,))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(anyshape.Error, match="forward-mode"):
        anyshape.conv2d(torch.autograd.forward_ad.make_dual(x, x), w)


@pytest.mark.parametrize(
    ("kind", "a", "b", "size"),
    [
        (passes.FORWARD, (2, 8, 11, 9), (16, 8, 3, 3), [0, 0]),
        (passes.BACKWARD_DATA, (2, 16, 11, 9), (16, 8, 3, 3), [11, 9]),
        (passes.BACKWARD_FILTER, (2, 8, 11, 9), (2, 16, 11, 9), [3, 3]),
    ],
)
@pytest.mark.long
def test_opcheck(kind, a, b, size, device):
    channels_last = kind == passes.BACKWARD_DATA and device == "cpu"
    a, b, bias = (torch.randn(shape, device=device, requires_grad=True) for shape in (a, b, 16))
    bias = bias if kind == passes.FORWARD else None
    arguments = a, b, bias, kind, size, [1, 1], [1, 1, 1, 1], [1, 1], 1, channels_last
    torch.library.opcheck(torch.ops.anyshape.convolution.default, arguments)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x, w, b: anyshape.conv2d(x[:, :7], w), r"must have \[\(2, 8, 11, 9\)"),
        (lambda x, w, b: anyshape.conv2d(x, w, b[:3]), r"\(16,\)\]"),
        (lambda x, w, b: anyshape.conv2d(x[..., :2], w), "at least as wide"),
        (lambda x, w, b: anyshape.conv2d(x, w.half()), "another torch.float16"),
        (lambda x, w, b: anyshape.conv2d(x, w, b.to("meta")), "on meta"),
        (lambda x, w, b: anyshape.conv2d(x.double(), w.double()), "use float32"),
        (lambda x, w, b: anyshape.conv1d(x, w), "4 dimensions"),
        (lambda x, w, b: anyshape.conv2d(x, w, stride=0), "stride is 0"),
        (lambda x, w, b: anyshape.conv2d(x, w, stride=2**64 + 1), "past 64 bits"),
        (lambda x, w, b: anyshape.conv2d(x, w, padding=(1, 1, 1)), "padding is"),
        (lambda x, w, b: anyshape.conv2d(x, w, stride=2, padding="same"), "no stride"),
        (lambda x, w, b: anyshape.conv2d(x, w, groups=3), "groups"),
        (lambda x, w, b: anyshape.conv2d(x, w, groups=0), "groups is 0"),
        (lambda x, w, b: anyshape.conv_transpose2d(x, w[:8], output_padding=1), "output_padding"),
        (lambda x, w, b: anyshape.conv_transpose2d(x, w[:8], padding=9), "height"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(anyshape.Error, match=words):
        call(*operands(CASES["dense"]))


def test_signatures_are_pytorchs():
    for name in "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d":
        ours, theirs = (
            [(p.name, p.default) for p in inspect.signature(function).parameters.values()]
            for function in (getattr(anyshape, name), get_testing_overrides()[getattr(torch, name)])
        )
        assert ours == theirs


def calls():
    return sum(runner.stats().calls for runner in passes.runners.made.values())


def small_model():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"),
        nn.ReLU(inplace=True),
        nn.ConvTranspose2d(4, 4, 3, 2, 1, 1),
        nn.Flatten(2),
        nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 2, 5, 2)),
        nn.ConvTranspose1d(2, 1, 2, bias=False),
    )


def test_a_swapped_model_trains_as_it_did():
    original, model = small_model(), small_model()
    model.load_state_dict(original.state_dict())
    optimizers = [torch.optim.SGD(each.parameters(), 0.1) for each in (original, model)]
    assert anyshape.swap_convolutions(model) is model
    before = calls()
    for size in (5, 7), (9, 4), (6, 6):
        x = torch.randn(2, 3, *size)
        for each, optimizer in zip((original, model), optimizers, strict=True):
            optimizer.zero_grad()
            each(x).square().mean().backward()
            optimizer.step()
    assert calls() - before == 3 * (4 + 3 + 4)
    torch.testing.assert_close(model.state_dict(), original.state_dict())
    nn.utils.parametrize.remove_parametrizations(model[4], "weight")
    torch.testing.assert_close(model(x), original(x))
    torch.testing.assert_close(pickle.loads(pickle.dumps(model[0]))(x), original[0](x))


def test_autocast(device):
    model = anyshape.swap_convolutions(nn.Conv2d(8, 16, 3, padding=1, device=device))
    x = torch.randn(2, 8, 11, 9, device=device).contiguous(memory_format=torch.channels_last)
    with torch.autocast(device, torch.bfloat16):
        y = model(x)
    y.sum().backward()
    assert (y.dtype, model.weight.grad.dtype) == (torch.bfloat16, torch.float32)
    assert_close(y, functional.conv2d(x, model.weight, model.bias, padding=1), 1e-2)


def test_tf32_follows_pytorchs_setting(cuda):
    x, w, _ = operands(CASES["dense"], cuda)
    passes.runners.forget()
    for allowed, precision in (False, "f32"), (True, "tf32"):
        with torch.backends.cudnn.flags(enabled=False, allow_tf32=allowed):
            y = anyshape.conv2d(x, w, padding=1)
        assert list(passes.runners.made)[-1].precision == precision_code(precision)
        assert_close(y, functional.conv2d(x.double(), w.double(), padding=1), 1e-3)


def test_torch_compile_takes_it_whole():
    model, swapped = small_model(), anyshape.swap_convolutions(small_model())
    swapped.load_state_dict(model.state_dict())
    compiled = torch.compile(swapped, backend="aot_eager", fullgraph=True, dynamic=True)
    before = calls()
    for size in (5, 7), (9, 4):
        x = torch.randn(2, 3, *size)
        torch.testing.assert_close(compiled(x), model(x))
    assert calls() - before == 2 * 4


@pytest.mark.parametrize("name", CASES)
def test_compiling_in_parallel_is_right_and_leaves_nothing_to_load(name, device):
    def modules_loaded():
        return sum(runner.stats().modules_loaded for runner in passes.runners.made.values())

    passes.runners.forget()
    tensors = operands(CASES[name], device)
    with anyshape.compiling_in_parallel():
        check(CASES[name], tensors)
    assert modules_loaded() == 3
    check(CASES[name], tensors)
    assert modules_loaded() == 3


def test_forward_and_backward_in_a_cuda_graph(cuda):
    x, w, bias = operands(CASES["dense"], cuda)

    def step(library):
        leaves = [tensor.detach().requires_grad_() for tensor in (x, w, bias)]
        y = library.conv2d(*leaves, padding=1)
        return y.detach(), *torch.autograd.grad(y.square().sum(), leaves)

    step(anyshape)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(anyshape.Error, match="before the capture"):
            anyshape.conv2d(x, w, dilation=2)
        results = step(anyshape)
    x.normal_()
    w.normal_()
    graph.replay()
    for got, want in zip(results, step(functional), strict=True):
        assert_close(got, want)
