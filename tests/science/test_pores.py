"""Pore measurement and the thresholds that it uses."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from skimage import filters, measure

from foodqc.errors import FoodQCError
from foodqc.imaging.thresholds import compute_intermodes_threshold, compute_otsu_threshold
from foodqc.io.files import File
from foodqc.measure.files import measure_pores
from foodqc.measure.pores import draw_pore_overlay, find_pores, summarise_pores
from foodqc.measure.settings import PoreSettings, TissueSettings
from foodqc.synthetic.crumb import generate_crumb
from tests.factories import create_noise_png

SIZE_PX = 600
with_noise_and_shading = pytest.mark.parametrize(("noise_std", "shading"), [(0, 0), (8, 0), (4, 0.5)])


def create_disc_grid(radius_px, spacing_px):
    rows, columns = np.mgrid[:SIZE_PX, :SIZE_PX]
    centre = spacing_px // 2
    return (rows % spacing_px - centre) ** 2 + (columns % spacing_px - centre) ** 2 <= radius_px**2


def render_pores(pore_mask, noise_std=0.0, shading=0.0):
    """Return an RGB image of dark pores in a light solid. `shading` is the strength of a gradient and a vignette."""
    y, x = np.mgrid[:SIZE_PX, :SIZE_PX] / SIZE_PX
    illumination = 1 - shading * (0.6 * x + 0.8 * ((y - 0.5) ** 2 + (x - 0.5) ** 2))
    grey = np.where(pore_mask, 60, 200) * illumination + np.random.default_rng(0).normal(0, noise_std, pore_mask.shape)
    return np.repeat(np.clip(grey, 0, 255).astype(np.uint8)[..., None], 3, axis=2)


def measure_array(rgb, px_per_mm=None, **settings):
    return summarise_pores(find_pores(rgb, PoreSettings(**settings)), px_per_mm)


@pytest.mark.parametrize(
    ("radius_px", "spacing_px"), [(3, 20), (8, 40), (12, 30), (5, 200), (45, 150), (70, 300), (100, 600)]
)
@with_noise_and_shading
def test_pores_of_disc_grid_match_its_geometry(radius_px, spacing_px, noise_std, shading):
    pore_mask = create_disc_grid(radius_px, spacing_px)
    values = measure_array(render_pores(pore_mask, noise_std, shading), px_per_mm=10)
    assert values["pore_count"] == (SIZE_PX // spacing_px) ** 2
    assert values["porosity_pct"] == pytest.approx(100 * pore_mask.mean(), rel=0.02)
    assert values["mean_pore_area_mm2"] == pytest.approx(np.pi * (radius_px / 10) ** 2, rel=0.04)


@with_noise_and_shading
def test_solid_has_no_pores(noise_std, shading):
    values = measure_array(render_pores(np.zeros((SIZE_PX, SIZE_PX), bool), noise_std, shading))
    assert values["porosity_pct"] == 0
    assert values["pore_count"] == 0
    assert values["mean_pore_area_px"] is None


@pytest.mark.parametrize("seed", range(3))
def test_pores_of_synthetic_crumb_match_scikit_image_on_true_mask(seed):
    px_per_mm = 19.4
    crumb = generate_crumb(seed, porosity_pct=15 + 10 * seed, pore_radius_px=4 + 2 * seed)
    areas_mm2 = np.array([region.area for region in measure.regionprops(measure.label(crumb.pores))]) / px_per_mm**2
    values = measure_array(crumb.rgb, px_per_mm)
    assert values["pore_count"] == len(areas_mm2)
    assert values["median_pore_area_mm2"] == pytest.approx(np.median(areas_mm2), rel=0.03)
    assert values["pores_0.1_to_1_mm2"] == pytest.approx(((areas_mm2 >= 0.1) & (areas_mm2 < 1)).sum(), rel=0.05)


@pytest.mark.parametrize("backdrop_level", [0, 255])
def test_porosity_excludes_uniform_backdrop(backdrop_level):
    crumb = generate_crumb(1)
    specimen_mask = cv2.circle(np.zeros((640, 640), np.uint8), (320, 320), 260, 1, -1) > 0
    values = measure_array(np.where(specimen_mask[..., None], crumb.rgb, backdrop_level).astype(np.uint8))
    assert values["porosity_pct"] == pytest.approx(100 * crumb.pores[specimen_mask].mean(), abs=1)


def test_five_fields_of_uniform_pores_have_zero_cv():
    assert measure_array(render_pores(create_disc_grid(5, 20)), region_px=200)["porosity_cv_pct"] == 0


def test_five_fields_of_uneven_pores_report_their_cv():
    pore_mask = create_disc_grid(5, 20)
    pore_mask[:, :120] = False
    expected_cv_pct = 100 * np.std([1, 1, 1, 1, 0.4], ddof=1) / 0.88
    assert measure_array(render_pores(pore_mask), region_px=200)["porosity_cv_pct"] == pytest.approx(expected_cv_pct)


def test_five_fields_larger_than_image_raise():
    with pytest.raises(FoodQCError, match="too small for fields of 900"):
        measure_array(render_pores(create_disc_grid(5, 20)), region_px=900)


@pytest.mark.parametrize("threshold", ["intermodes", "fixed"])
def test_other_thresholds_on_bimodal_image_give_true_porosity(threshold):
    pore_mask = create_disc_grid(8, 40)
    values = measure_array(render_pores(pore_mask, noise_std=4), threshold=threshold)
    assert values["porosity_pct"] == pytest.approx(100 * pore_mask.mean(), rel=0.02)


def test_intermodes_threshold_on_unimodal_histogram_raises():
    grey = np.random.default_rng(0).normal(120, 20, 20_000).astype(int)
    with pytest.raises(FoodQCError, match="two peaks"):
        compute_intermodes_threshold(np.bincount(grey))


@given(st.integers(0, 1000), st.floats(0.1, 0.9))
def test_otsu_threshold_matches_scikit_image(seed, dark_fraction):
    rng = np.random.default_rng(seed)
    means = np.where(rng.random(5000) < dark_fraction, 80, 160)
    grey = np.clip(rng.normal(means, 25), 0, 255).astype(np.uint8)
    assert np.array_equal(grey <= compute_otsu_threshold(np.bincount(grey)), grey <= filters.threshold_otsu(grey))


def test_overlay_changes_only_pore_pixels():
    pore_mask = create_disc_grid(8, 40)
    rgb = render_pores(pore_mask)
    assert np.array_equal((draw_pore_overlay(rgb, find_pores(rgb)) != rgb).any(axis=2), pore_mask)


def test_porosity_of_reference_baguettes_is_stable(reference_directory):
    paths = sorted((reference_directory / "data/bread-crumb/images").glob("baguette*"))
    porosities = [measure_pores(File.from_disk(path))["porosity_pct"] for path in paths]
    assert len(porosities) == 20
    assert min(porosities) > 35
    assert max(porosities) < 52


@pytest.mark.parametrize("settings_type", [PoreSettings, TissueSettings])
def test_settings_with_misspelled_name_raise(settings_type):
    with pytest.raises(ValidationError, match="min_area"):
        settings_type(min_area=6)


@pytest.mark.parametrize("px_per_mm", [-2, 0, float("nan"), 1e7])
def test_measure_pores_with_invalid_scale_is_rejected(px_per_mm):
    with pytest.raises(FoodQCError, match="scale must be between"):
        measure_pores(File.from_bytes("crumb.png", create_noise_png(0)), px_per_mm=px_per_mm)
