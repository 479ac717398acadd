"""Resizing, sampling and detection."""

import numpy as np
from drawing import FLOATS

from .layers import window_of
from .node import Node, draws, int64

SCALES = [1, 2, 3, 0.5, 1.5, 0.6, 0.75, 1.3, 2.5, 1 / 3, 0.7]


def float32(values) -> np.ndarray:
    return np.array(values, np.float32)


def image_for(n: Node, mode: str | None, parameter: str) -> tuple[np.ndarray, list[int]]:
    """An input, and the axes that ONNX Runtime can resize in this mode."""
    layouts = [(2, [0, 1]), (4, [2, 3]), (4, [2, 3])]
    if mode != "cubic":
        layouts += [(4, [1, 2]), (3, [0, 1, 2]), (5, [2, 3, 4])]
    if mode in (None, "nearest"):
        layouts += [(1, [0]), (3, [2]), (4, [0, 1, 2, 3])]
    rank, axes = n.draw.choice(layouts)
    shape = [n.draw.integer(1, 9) if axis in axes else n.draw.size(2) for axis in range(rank)]
    dtype = n.dtype(parameter, FLOATS) if mode == "cubic" else n.dtype(parameter)
    return n.draw.values(shape, dtype), axes


@draws("Upsample")
def upsample(n: Node):
    mode = n.draw.choice([None, "nearest", "linear"])
    x, axes = image_for(n, mode, "T")
    growing = [scale for scale in SCALES if scale >= 1 or n.draw.mistake()]
    scales = [float(n.draw.choice(growing)) if axis in axes else 1.0 for axis in range(x.ndim)]
    return n.case(x, float32(scales), scales=scales, mode=mode)


@draws("Resize")
def resize(n: Node):
    mode = n.draw.choice([None, "nearest", "linear", "linear", *["cubic"] * (n.opset >= 11)])
    x, axes = image_for(n, mode, "T1" if n.opset >= 11 else "T")
    lists_axes = n.has("axes") and n.draw.chance(0.3)
    listed = n.draw.shuffled(axes) if lists_axes else range(x.ndim)
    scales = float32([n.draw.choice(SCALES) if axis in axes else 1 for axis in listed])
    if n.opset == 10:
        return n.case(x, scales, mode=mode)
    coordinates = [None, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    coordinates += ["tf_crop_and_resize", *["tf_half_pixel_for_nn"] * (n.opset < 13)]
    coordinates += ["half_pixel_symmetric"] * (n.opset >= 19)
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": n.draw.choice(coordinates),
        "nearest_mode": n.draw.choice([None, "round_prefer_ceil", "floor", "ceil"]),
        "cubic_coeff_a": n.draw.choice([None, -0.5]),
        "exclude_outside": n.flag() if mode == "cubic" else None,
        "antialias": n.draw.maybe(1, 0.3) if mode in ("linear", "cubic") else None,
        "extrapolation_value": n.draw.maybe(7.0),
        "axes": listed if lists_axes else None,
    }
    absent = float32([]) if n.opset < 13 else None
    region = absent
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        starts = [n.draw.number(-0.2, 0.4) if axis in axes else 0 for axis in listed]
        region = float32(starts + [n.draw.number(0.6, 1.2) if a in axes else 1 for a in listed])
    if n.draw.chance():
        return n.case(x, region, scales, **attributes)
    sizes = int64([n.draw.integer(1, 12) if axis in axes else x.shape[axis] for axis in listed])
    policy = n.draw.choice([None, "not_larger", "not_smaller"]) if lists_axes else None
    case = n.case(x, region, absent, sizes, keep_aspect_ratio_policy=policy, **attributes)
    if absent is not None:
        case.initializers["x2"] = case.inputs.pop("x2")
    return case


@draws("GridSample")
def grid_sample(n: Node):
    rank = n.draw.choice([2, 2, 3]) if n.opset >= 20 else 2
    modes = ["linear", "nearest", "cubic"] if n.opset >= 20 else ["bilinear", "nearest", "bicubic"]
    x = n.draw.values(n.draw.shape(2, 2, 3) + n.draw.integers(rank, 1, 6), n.dtype("T1"))
    shape = n.draw.near([len(x), *n.draw.shape(rank, rank, 4), rank])
    grid = n.draw.values(shape, x.dtype, n.draw.choice(["tame", "tame", "halves", None]))
    mode = n.draw.choice([None, *modes[: 3 if rank == 2 else 2]])
    padding = n.draw.choice([None, "zeros", "border", "reflection"])
    return n.case(x, grid, mode=mode, padding_mode=padding, align_corners=n.flag())


@draws("AffineGrid")
def affine_grid(n: Node):
    rank, batch = n.draw.integer(2, 3), n.draw.integer(1, 3)
    theta = n.draw.values(n.draw.near([batch, rank, rank + 1]), n.dtype("T1"))
    return n.case(theta, int64([batch, *n.draw.integers(rank + 1, 1, 5)]), align_corners=n.flag())


@draws("DeformConv")
def deformable_convolution(n: Node):
    image, attributes = window_of(n, 2)
    window, pads = attributes["kernel_shape"], attributes["pads"] or [0] * 4
    spans = (int64(window) - 1) * (attributes["dilations"] or 1) + 1
    places = (int64(image) + pads[:2] + pads[2:] - spans) // (attributes["strides"] or 1) + 1
    groups, offset_groups, batch, outputs = n.draw.integers(4, 1, 2)
    dtype, taps = n.dtype(), offset_groups * window[0] * window[1]
    x = n.draw.values([batch, groups * offset_groups, *image], dtype)
    weights = n.draw.tame([groups * outputs, offset_groups, *window], dtype)
    style = n.draw.choice(["tame", "halves", "zeros"])
    offsets = n.draw.values(n.draw.near([batch, 2 * taps, *places]), dtype, style)
    bias, mask = n.draw.tame([len(weights)], dtype), n.draw.tame([batch, taps, *places], dtype)
    attributes |= {"group": groups, "offset_group": offset_groups}
    return n.case(x, weights, offsets, n.draw.maybe(bias), n.draw.maybe(mask), **attributes)


def regions(n: Node, count: int, dtype) -> np.ndarray:
    corners = n.draw.between([count, 2], -2, 7, dtype)
    boxes = np.hstack([corners, corners + n.draw.between([count, 2], -0.5, 6, dtype)])
    return np.round(boxes * 2) / 2 if n.draw.chance(0.3) else boxes


@draws("RoiAlign")
def roi_align(n: Node):
    x = n.draw.values(n.draw.integers(2, 1, 3) + n.draw.integers(2, 1, 9), n.dtype("T1"))
    count = n.draw.size()
    return n.case(
        x,
        regions(n, count, x.dtype),
        n.draw.indices(n.draw.near([count]), len(x), negative=False),
        mode=n.draw.choice([None, "avg", "max"]),
        output_height=n.draw.maybe(n.draw.integer(1, 3)),
        output_width=n.draw.maybe(n.draw.integer(1, 3)),
        sampling_ratio=n.draw.maybe(n.draw.integer(0, 3)),
        spatial_scale=n.draw.choice([None, 0.5, 1.25]),
        coordinate_transformation_mode=n.draw.choice([None, "half_pixel", "output_half_pixel"]),
    )


@draws("MaxRoiPool")
def roi_max_pool(n: Node):
    x = n.draw.values(n.draw.integers(2, 1, 3) + n.draw.integers(2, 1, 9), n.dtype())
    count = n.draw.size()
    images = n.draw.indices([count, 1], len(x), negative=False).astype(x.dtype)
    rois, scale = np.hstack([images, regions(n, count, x.dtype)]), n.draw.choice([None, 0.5, 1.25])
    return n.case(x, rois, pooled_shape=n.draw.integers(2, 1, 3), spatial_scale=scale)


@draws("NonMaxSuppression")
def non_max_suppression(n: Node):
    batch, classes, count = n.draw.size(2), n.draw.size(3), n.draw.size(9)
    boxes = regions(n, batch * count, "float32").reshape(batch, count, 4)
    scores = n.draw.values(n.draw.near([batch, classes, count]))
    most = n.draw.maybe(int64([n.draw.integer(-1, 9)]), 0.9)
    overlap = float32([1.5 if n.draw.mistake() else n.draw.choice([0, 0.1, 0.5, 1])])
    least = n.draw.maybe(float32([n.draw.choice([0, 0.5, -1])]))
    return n.case(boxes, scores, most, n.draw.maybe(overlap, 0.8), least, center_point_box=n.flag())
