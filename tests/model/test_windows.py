"""Operators on windows that are spelled in others: volumes, the places of maxima, DeformConv and Col2Im."""

import numpy as np
import onnx
import pytest
from model_runs import assert_close
from onnx.reference import ReferenceEvaluator
from single_nodes import Free, Model, normal, single

VOLUME = Free(normal(2, 4, 7, 6, 9), "n.dhw")
WINDOWS = [
    {},
    {"strides": [2, 1, 3], "pads": [1, 0, 1, 2, 1, 0]},
    {"strides": [3, 2, 1], "dilations": [2, 1, 2], "pads": [2, 1, 0, 0, 1, 1]},
    {"strides": [2, 2, 2], "auto_pad": "SAME_LOWER"},
]


def assert_as_reference(model):
    assert_close(model.run()[0], ReferenceEvaluator(onnx.load(model.path)).run(None, model.save())[0])


@pytest.mark.parametrize("window", WINDOWS)
def test_convolutions_of_volumes(tmp_path, window):
    single(
        tmp_path, "Conv", VOLUME, normal(6, 2, 3, 2, 3), normal(6), group=2, **window
    ).assert_as_onnx_runtime()
    single(
        tmp_path, "ConvTranspose", VOLUME, normal(4, 3, 3, 2, 3), normal(3), **window
    ).assert_as_onnx_runtime()


@pytest.mark.parametrize(
    ("length", "pads", "output_padding"),
    [
        (16, [0, 0], 0),
        (64, [24, 24], 0),
        (48, [32, 5], 3),
        (32, [1, 0], 15),
        (40, [0, 0], 0),
        (17, [20, 3], 15),
        (63, [33, 1], 7),
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_a_long_stride_that_makes_few_channels(tmp_path, channels, length, pads, output_padding):
    model, x = Model(tmp_path), Free(normal(2, 18, 7), "n.w")
    window = {"strides": [16], "pads": pads, "output_padding": [output_padding]}
    y = model.add("ConvTranspose", x, normal(18, channels, length), normal(channels), **window)
    model.add("Mul", y, np.float32(0.5))
    model.assert_as_onnx_runtime()


def test_a_frame_of_nan_spoils_only_its_own_window(tmp_path):
    x = normal(1, 18, 7)
    x[0, 0, 2] = np.nan
    (y,) = single(tmp_path, "ConvTranspose", Free(x, "n.w"), normal(18, 1, 37), strides=[16]).run()
    assert np.flatnonzero(np.isnan(y)).tolist() == list(range(32, 32 + 37))


@pytest.mark.parametrize("width", [32, 21])
def test_patches_that_become_an_image(tmp_path, width):
    x, window = Free(normal(2, 14, 3, 5), "n.hw"), {"strides": [4, 16], "pads": [1, 3, 0, 2]}
    single(
        tmp_path, "ConvTranspose", x, normal(14, 3, 4, width), normal(3), **window
    ).assert_as_onnx_runtime()


def test_a_transposed_volume_with_output_padding(tmp_path):
    window = {"strides": [3, 1, 2], "output_padding": [2, 0, 1]}
    single(tmp_path, "ConvTranspose", VOLUME, normal(4, 3, 2, 1, 2), **window).assert_as_onnx_runtime()


@pytest.mark.parametrize("window", [*WINDOWS, {"strides": [3, 3, 4], "ceil_mode": 1}])
def test_pools_of_volumes(tmp_path, window):
    window = {"kernel_shape": [3, 2, 3], **window}
    single(tmp_path, "MaxPool", VOLUME, outputs=2, **window).assert_as_onnx_runtime()
    single(tmp_path, "AveragePool", VOLUME, **window).assert_as_onnx_runtime()


def test_a_mean_that_counts_uneven_padding(tmp_path):
    """ONNX Runtime mixes up the pads of a volume's axes here."""
    window = {"kernel_shape": [3, 2, 3], **WINDOWS[1]}
    assert_as_reference(single(tmp_path, "AveragePool", VOLUME, count_include_pad=1, **window))


@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("shape", [(2, 3, 11), (2, 3, 8, 11)])
def test_the_first_of_equal_maxima_is_named(tmp_path, shape, storage_order):
    x = Free(np.round(normal(*shape)), "n.hw"[: len(shape)])
    spatial = len(shape) - 2
    window = {"kernel_shape": [3] * spatial, "dilations": [2] * spatial, "pads": [1, 2] * spatial}
    single(tmp_path, "MaxPool", x, outputs=2, storage_order=storage_order, **window).assert_as_onnx_runtime()


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_grid_sample_of_volumes(tmp_path, mode, padding_mode, align_corners):
    grid = Free(1.5 * normal(2, 3, 5, 4, 3), "npqr.")
    attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    single(tmp_path, "GridSample", VOLUME, grid, opset=20, **attributes).assert_as_onnx_runtime()


def test_coordinates_in_a_long_volume_stay_out_of_f16(tmp_path):
    x = Free((np.arange(3000, dtype=np.float32) % 2).reshape(1, 1, 1, 1, -1))
    grid = Free(
        np.pad(normal(1, 1, 1, 50, 1).clip(-0.9, 0.9), [(0, 0)] * 4 + [(0, 2)])
        .astype(np.float16)
        .astype(np.float32)
    )
    model = single(tmp_path, "GridSample", x, grid)
    assert_close(model.run("--precision", "f16")[0], model.run()[0], 2e-3)


@pytest.mark.parametrize(("group", "offset_group"), [(1, 1), (2, 1), (1, 2)])
def test_deformable_convolution(tmp_path, group, offset_group):
    x = Free(normal(2, 4, 7, 8), "n.hw")
    offsets = Free(2 * normal(2, 12 * offset_group, 4, 6), "n.pq")
    mask = Free(normal(2, 6 * offset_group, 4, 6), "n.pq")
    attributes = {"group": group, "offset_group": offset_group, "kernel_shape": [3, 2]}
    attributes |= {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 0]}
    for more in [(), (normal(6), mask)]:
        model = single(tmp_path, "DeformConv", x, normal(6, 4 // group, 3, 2), offsets, *more, **attributes)
        assert_as_reference(model)
    wrong = Free(normal(2, 12 * offset_group, 6, 4))
    single(tmp_path, "DeformConv", x, normal(6, 4 // group, 3, 2), wrong, **attributes).assert_refused(
        "must match the taps"
    )


def test_col2im(tmp_path):
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}
    single(
        tmp_path, "Col2Im", Free(normal(2, 18, 28), "n.."), [7, 8], [3, 2], **window
    ).assert_as_onnx_runtime()
    assert_as_reference(single(tmp_path, "Col2Im", Free(normal(1, 16, 5)), [32], [16], strides=[4]))
    single(tmp_path, "Col2Im", Free(normal(1, 16, 6)), [32], [16], strides=[4]).assert_refused(
        "a column for each place"
    )


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_center_crop_pad(tmp_path, dtype):
    x = Free((20 * abs(normal(7, 3, 8))).astype(dtype), "h.w")
    for lengths in [4, 11], [12, 3]:
        single(tmp_path, "CenterCropPad", x, lengths, axes=[0, -1], opset=18).assert_as_onnx_runtime()


@pytest.mark.parametrize(
    ("starts", "ends"), [((0, 1), (-2, -1)), ((3, 0), (99, -3)), ((5, 0), (-5, 1)), ((0, 0), (-12, 99))]
)
@pytest.mark.parametrize("bias", [(3, 1, 1), (12, 1)])
def test_a_crop_of_a_transposed_convolution(tmp_path, bias, starts, ends):
    model = Model(tmp_path)
    y = model.add("ConvTranspose", Free(normal(2, 4, 5, 6), "n.hw"), normal(4, 3, 4, 4), strides=[2, 2])
    model.add("Slice", model.add("Add", y, normal(*bias)), starts, ends, [2, 3])
    model.assert_as_onnx_runtime()
