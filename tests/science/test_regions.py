"""Region geometries: rasterization, repair, set operations, agreement, and the windows of assisted segmentation."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import measure

from foodqc.assist.prompts import Box
from foodqc.assist.windows import choose_object_window, find_reusable_window
from foodqc.errors import FoodQCError
from foodqc.regions import raster, shapes
from foodqc.regions.agreement import compute_iou_by_label, find_most_typical_index
from foodqc.regions.shapes import LabelledGeometry, create_rectangle

masks = arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14)), fill=st.nothing())
random_vertices = st.integers(0, 10_000).map(
    lambda seed: np.random.default_rng(seed).uniform(-5, 35, (3 + seed % 9, 2))
)


def create_knot_annotation(left):
    return [LabelledGeometry("knot", create_rectangle(left, 0, left + 4, 1))]


@given(masks)
def test_polygonize_mask_round_trips_exactly(mask):
    shape = raster.polygonize_mask(mask)
    assert shape.is_valid
    assert shape.area == mask.sum()
    assert np.array_equal(raster.to_mask(shape, *mask.shape[::-1]), mask)


@given(masks)
def test_polygonize_components_matches_scikit_image(mask):
    expected_areas = sorted(region.area for region in measure.regionprops(measure.label(mask, connectivity=2)))
    assert sorted(shape.area for shape in raster.polygonize_components(mask)) == expected_areas


@given(random_vertices)
def test_normalize_geometry_of_any_polygon_is_valid_and_inside_image(vertices):
    shape = shapes.normalize_geometry(shapely.Polygon(vertices), 30, 20)
    assert shape.is_valid
    assert shape.is_empty or shapely.box(0, 0, 30, 20).covers(shape)


@given(random_vertices)
def test_coordinates_of_normalized_geometry_round_trip(vertices):
    shape = shapes.normalize_geometry(shapely.Polygon(vertices), 30, 20)
    assert shapes.from_coordinates(shapes.to_coordinates(shape)).equals_exact(shape, 1e-9)


@given(random_vertices)
def test_to_mask_of_any_polygon_matches_geos(vertices):
    shape = shapes.create_polygon(vertices)
    y, x = np.mgrid[:20, :30] + 0.5
    assert np.array_equal(raster.to_mask(shape, 30, 20), shapely.contains_xy(shape, x, y))


def test_create_polygon_with_self_intersection_keeps_both_halves():
    assert [polygon.area for polygon in shapes.create_polygon([0, 0, 10, 10, 10, 0, 0, 10]).geoms] == [25, 25]


@given(random_vertices, random_vertices)
def test_split_and_merge_preserve_area(vertices, line):
    shape = shapes.create_polygon(vertices)
    pieces = shapes.split_geometry(shape, line)
    assert sum(piece.area for piece in pieces) == pytest.approx(shape.area)
    assert shapes.merge_geometries(pieces).area == pytest.approx(shape.area)


def test_subtract_interior_geometry_leaves_hole():
    shape = shapes.subtract_geometry(create_rectangle(0, 0, 10, 10), create_rectangle(2, 2, 5, 5))
    assert (shape.area, shape.length) == (91, 52)


def test_rasterize_labels_in_any_order_gives_smaller_region_precedence():
    leaf = LabelledGeometry("leaf", create_rectangle(0, 0, 4, 4))
    lesion = LabelledGeometry("lesion", create_rectangle(1, 1, 2, 3))
    for regions in ([leaf, lesion], [lesion, leaf]):
        class_map = raster.rasterize_labels(regions, {"leaf": 1, "lesion": 2}, 5, 5)
        assert np.bincount(class_map.ravel()).tolist() == [9, 14, 2]


def test_rasterize_separated_labels_keeps_touching_regions_distinct():
    cells = [LabelledGeometry("cell", create_rectangle(x, y, x + 20, y + 20)) for x in (5, 25, 45) for y in (5, 25)]
    class_map = raster.rasterize_separated_labels(cells, {"cell": 1}, 80, 60)
    assert len(raster.polygonize_components(class_map)) == 6
    assert class_map.sum() > 0.9 * sum(cell.shape.area for cell in cells)


def test_iou_by_label_is_zero_for_label_in_one_annotation():
    second = [*create_knot_annotation(1), LabelledGeometry("pore", create_rectangle(0, 0, 1, 1))]
    assert compute_iou_by_label(create_knot_annotation(0), second) == {"knot": 3 / 5, "pore": 0}


def test_most_typical_annotation_is_between_the_others():
    assert find_most_typical_index([create_knot_annotation(left) for left in (0, 3, 1)]) == 2


@pytest.mark.parametrize(
    "coordinates", [[[[[0, float("nan")], [1, 1], [2, 0]]]], [[[1, 2, 3]]], "text", [[[["a", "b"]]]]]
)
def test_from_coordinates_with_malformed_input_raises(coordinates):
    with pytest.raises(FoodQCError):
        shapes.from_coordinates(coordinates)


@given(st.floats(0, 2448), st.floats(0, 2048))
def test_window_for_small_object_is_small_and_reusable(x, y):
    click = Box(x, y, x, y)
    full_window = Box(0, 0, 2448, 2048)
    window = choose_object_window(Box(x - 15, y - 15, x + 15, y + 15), click, full_window, 2448, 2048)
    assert full_window.contains(window)
    assert window.contains(click)
    assert window.size < 400
    assert find_reusable_window([full_window, window], window, click) == window
