"""A session allocates each output in its port's type, whatever the type of the inputs."""

import numpy as np
import pytest
import torch

import anyshape
from anyshape._arrays import DTYPE_NAMES, dtype_name, library_of
from anyshape._handles import Port


@pytest.mark.parametrize("dtype", DTYPE_NAMES)
def test_pytorch_has_every_type(dtype, device):
    like = torch.zeros(1, dtype=torch.int16, device=device)
    made = library_of(torch.Tensor).empty(like, (2, 3), Port("y", dtype, (2, None)))
    assert (dtype_name(made.dtype), made.shape, made.device) == (DTYPE_NAMES[dtype], (2, 3), like.device)


@pytest.mark.parametrize("dtype", sorted(set(DTYPE_NAMES) - {"bf16"}))
def test_numpy_has_the_others(dtype):
    made = library_of(np.ndarray).empty(np.zeros(1, np.int16), (2, 3), Port("y", dtype, (2, None)))
    assert (dtype_name(made.dtype), made.shape) == (DTYPE_NAMES[dtype], (2, 3))


def test_a_type_that_numpy_lacks_is_refused_by_the_output_name(monkeypatch):
    """Another test's imports may have registered bfloat16, so this one asks for a name that nobody has."""
    monkeypatch.setitem(DTYPE_NAMES, "bf16", "bfloat17")
    with pytest.raises(anyshape.Error, match='"y" holds bfloat17, which NumPy lacks'):
        library_of(np.ndarray).empty(np.zeros(1), (2,), Port("y", "bf16", (2,)))
