"""Filtered resizes, sampling at grids, and the rarer pools and norms."""

import numpy as np
import pytest
from model_runs import assert_close
from single_nodes import Free, Model, floats, normal, single

IMAGE = Free(normal(2, 3, 11, 14), "n.hw")
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}


@pytest.mark.parametrize("exclude_outside", [0, 1])
@pytest.mark.parametrize(("mode", "antialias"), [("cubic", 0), ("cubic", 1), ("linear", 1)])
@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
def test_filtered_resize(tmp_path, coordinates, mode, antialias, exclude_outside):
    attributes = {"mode": mode, "antialias": antialias, "exclude_outside": exclude_outside}
    attributes |= {"coordinate_transformation_mode": coordinates, "cubic_coeff_a": -0.6}
    for target in [(floats(1, 1, 0.3, 1.75),), (None, [2, 3, 23, 4])]:
        single(tmp_path, "Resize", IMAGE, None, *target, **attributes).assert_as_onnx_runtime()


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
@pytest.mark.parametrize("sizes", [[7, 20], [30, 9]])
def test_resize_keeps_the_aspect_ratio(tmp_path, policy, sizes):
    attributes = {"axes": [2, 3], "mode": "linear", "keep_aspect_ratio_policy": policy}
    single(tmp_path, "Resize", IMAGE, None, None, sizes, **attributes).assert_as_onnx_runtime()


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    ("region", "sizes"),
    [((0.21, -0.3, 0.83, 1.2), (12, 9)), ((0.93, 1.3, 0.12, 0.1), (5, 20)), ((0.2, 0, 0.61, 1), (1, 6))],
)
def test_crop_and_resize(tmp_path, mode, region, sizes):
    roi = floats(0, 0, *region[:2], 1, 1, *region[2:])
    single(tmp_path, "Resize", IMAGE, roi, None, [2, 3, *sizes], mode=mode, **CROP).assert_as_onnx_runtime()


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(tmp_path, mode, padding_mode, align_corners):
    attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    grid = Free(2 * normal(2, 9, 17, 2), "npq.")
    single(tmp_path, "GridSample", IMAGE, grid, **attributes).assert_as_onnx_runtime()


@pytest.mark.parametrize(
    ("padding_mode", "wanted"), [("zeros", [1, 0, 0, 0, 0]), ("border", [1, 4, 1, 4, 1])]
)
def test_grid_sample_at_wild_coordinates(tmp_path, padding_mode, wanted):
    image = Free(floats(1, 2, 3, 4).reshape(1, 1, 2, 2))
    grid = Free(floats(np.nan, np.inf, -np.inf, 3e38, -1e19).repeat(2).reshape(1, 1, 5, 2))
    model = single(tmp_path, "GridSample", image, grid, padding_mode=padding_mode, align_corners=1)
    assert model.run()[0].ravel().tolist() == wanted


def test_coordinates_stay_in_f32(tmp_path):
    """In f16 they would be off by up to half a pixel."""
    image = normal(1, 1, 1, 4000).astype(np.float16).astype(np.float32)
    model = Model(tmp_path)
    places = np.linspace(-1, 1, 4000, dtype=np.float32).reshape(1, 1, -1, 1)
    flow = model.name(Free(np.zeros_like(places)))
    grid = model.add("Concat", model.add("Add", flow, places), flow, axis=3)
    model.add("GridSample", Free(image), grid, align_corners=1)
    assert_close(model.run("--precision", "f16")[0], image, 2e-3)


@pytest.mark.parametrize("align_corners", [0, 1])
def test_affine_grid(tmp_path, align_corners):
    model = Model(tmp_path)
    model.add(
        "AffineGrid", Free(normal(2, 2, 3), "n.."), model.add("Shape", IMAGE), align_corners=align_corners
    )
    model.assert_as_onnx_runtime()


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("LpPool", {"kernel_shape": [2, 3], "strides": [2, 2], "pads": [0, 1, 0, 1], "ceil_mode": 1, "p": 3}),
        ("LpPool", {"kernel_shape": [3, 2], "auto_pad": "SAME_LOWER"}),
        ("GlobalLpPool", {"p": 1}),
        ("LRN", {"size": 3, "alpha": 0.5, "beta": 0.6, "bias": 2.0}),
        ("MeanVarianceNormalization", {}),
        ("MeanVarianceNormalization", {"axes": [2, 3]}),
    ],
)
def test_pools_and_norms(tmp_path, op, attributes):
    single(tmp_path, op, IMAGE, opset=18, **attributes).assert_as_onnx_runtime()


@pytest.mark.parametrize(("op", "attributes"), [("LRN", {"size": 4}), ("LpPool", {"kernel_shape": [2, 2]})])
def test_squares_do_not_overflow_f16(tmp_path, op, attributes):
    model = single(tmp_path, op, Free(1000 * IMAGE.array), **attributes)
    assert_close(model.run("--precision", "f16")[0], model.run()[0], 2e-3)


@pytest.mark.parametrize("opset", [11, 13])
def test_hardmax_takes_the_first_maximum(tmp_path, opset):
    single(
        tmp_path, "Hardmax", Free(IMAGE.array.round(), "n.hw"), opset=opset, axis=2
    ).assert_as_onnx_runtime()


@pytest.mark.parametrize("channels", [(8, 16), (3, 11), (5, 6)])
def test_grid_sample_of_views(tmp_path, channels):
    model = Model(tmp_path)
    x = model.add("Transpose", Free(normal(2, 5, 6, 24), "nhw."), perm=[0, 3, 1, 2])
    x = model.add("Slice", x, [channels[0], -2], [channels[1], -99], [1, 2], [1, -1])
    grid = model.add("Transpose", Free(normal(2, 2, 4, 7), "n.qp"), perm=[0, 3, 2, 1])
    model.add("GridSample", x, model.add("Slice", grid, [1], [99], [1], [2]))
    model.assert_as_onnx_runtime()


def test_grid_sample_of_constants(tmp_path):
    single(
        tmp_path, "GridSample", normal(2, 8, 5, 6), Free(normal(2, 4, 7, 2), ".pq.")
    ).assert_as_onnx_runtime()
    single(tmp_path, "GridSample", IMAGE, normal(2, 4, 7, 2)).assert_as_onnx_runtime()
