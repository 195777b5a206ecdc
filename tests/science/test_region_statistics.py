"""Shape descriptors, per-label statistics and the elements of plant tissue."""

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import regionprops

from foodqc.measure.region_statistics import compute_region_statistics, count_size_classes
from foodqc.measure.shape_descriptors import compute_ellipse_axes, compute_perimeters
from foodqc.measure.tissue import find_elements
from foodqc.regions.raster import polygonize_mask, to_mask
from foodqc.regions.shapes import LabelledGeometry, create_ellipse, create_rectangle

radii = st.floats(12, 40)
degrees = st.floats(0, 180)
MUSCLE = create_rectangle(0, 0, 50, 40)
FAT = create_rectangle(10, 10, 20, 20)


@given(radii, radii, degrees)
def test_minor_axis_of_mask_matches_scikit_image(radius_x, radius_y, rotation):
    mask = to_mask(create_ellipse(50, 50, radius_x, radius_y, rotation), 100, 100)
    expected = regionprops(mask.astype(int))[0].axis_minor_length
    assert compute_ellipse_axes([polygonize_mask(mask)]).minor[0] == pytest.approx(expected, rel=0.005)


@given(radii, radii, degrees)
def test_major_axis_of_ellipse_is_its_longer_diameter(radius_x, radius_y, rotation):
    ellipse = create_ellipse(50, 50, radius_x, radius_y, rotation)
    assert compute_ellipse_axes([ellipse]).major[0] == pytest.approx(2 * max(radius_x, radius_y), rel=0.005)


@given(radii, radii, degrees)
def test_perimeter_of_mask_excludes_pixel_steps(radius_x, radius_y, rotation):
    ellipse = create_ellipse(50, 50, radius_x, radius_y, rotation)
    polygonized = polygonize_mask(to_mask(ellipse, 100, 100))
    assert compute_perimeters([polygonized])[0] == pytest.approx(ellipse.length, rel=0.09)


@pytest.mark.parametrize("muscle", [MUSCLE, MUSCLE - FAT], ids=["overlapping", "as hole"])
def test_share_of_enclosed_label_is_relative_to_its_parent(muscle):
    regions = [LabelledGeometry("muscle", muscle), LabelledGeometry("fat", FAT)]
    statistics = compute_region_statistics(regions, 100, 100)
    assert statistics["muscle"].parent is None
    assert statistics["fat"].parent == "muscle"
    assert statistics["fat"].share_pct == 5
    assert statistics["fat"].perimeter == 40


def test_size_classes_with_scale_double_in_square_units():
    sizes = compute_region_statistics([LabelledGeometry("fat", FAT)], 100, 100)["fat"].sizes
    assert count_size_classes(sizes, px_per_unit=4) == {2: 1}  # 6.25 mm² is in the class from 4 to 8.


def test_find_elements_excludes_border_elements_and_specks():
    rgb = np.full((200, 200, 3), 230, np.uint8)
    for wall_position in (30, 100, 170):
        rgb[wall_position - 2 : wall_position + 3] = 40
        rgb[:, wall_position - 2 : wall_position + 3] = 40
    cv2.circle(rgb, (15, 15), 3, (40, 40, 40), 1)
    assert shapely.area(find_elements(rgb)) == pytest.approx([69 * 69] * 4, rel=0.02)
