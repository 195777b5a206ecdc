"""The speed of pore measurement and texture features, compared with scikit-image, mahotas and PyWavelets."""

import tracemalloc

import mahotas
import numpy as np
import pywt
from scipy import stats
from skimage import feature, filters, measure

from benchmarks.common import COMPARISON_COLUMNS, build_comparison_row, measure_median_seconds, print_table
from benchmarks.peers import measure_pores_with_skimage
from foodqc.imaging.preprocess import to_grey
from foodqc.measure import patterns
from foodqc.measure.pores import find_pores, summarise_pores
from foodqc.measure.texture import compute_first_order_features, compute_haralick_features
from foodqc.synthetic.crumb import generate_crumb
from foodqc.synthetic.steak import generate_steak

HARALICK_DISTANCES_PX = (1, 2, 3)
WAVELET_LEVEL_COUNT = 3


def measure_pores_with_foodqc(rgb):
    summary = summarise_pores(find_pores(rgb))
    return summary["porosity_pct"], summary["pore_count"]


def compute_texture_with_foodqc(rgb):
    return np.concatenate([compute_first_order_features(rgb).ravel(), compute_haralick_features(to_grey(rgb)).ravel()])


def compute_first_order_with_scipy(rgb):
    channels = rgb.reshape(-1, 3).T
    statistics = [
        channels.mean(axis=1),
        channels.var(axis=1),
        stats.skew(channels, axis=1),
        stats.kurtosis(channels, axis=1, fisher=False),
        [measure.shannon_entropy(channel) for channel in channels],
    ]
    return np.stack(statistics, axis=1).ravel()


def compute_texture_with_skimage(rgb):
    grey = to_grey(rgb)
    distances = np.array(HARALICK_DISTANCES_PX)
    axial_matrices = feature.graycomatrix(grey, distances, [0, np.pi / 2], symmetric=True)
    diagonal_matrices = feature.graycomatrix(grey, distances * 2**0.5, [np.pi / 4, 3 * np.pi / 4], symmetric=True)
    pooled_matrices = (axial_matrices + diagonal_matrices).sum(axis=3, keepdims=True)
    names = ("contrast", "homogeneity", "correlation", "energy")
    properties = [feature.graycoprops(pooled_matrices, name) for name in names]
    return np.concatenate([compute_first_order_with_scipy(rgb), np.hstack(properties).ravel()])


def compute_texture_with_mahotas(rgb):
    """mahotas always computes all 13 of Haralick's features."""
    grey = to_grey(rgb)
    texture = mahotas.features.texture
    properties = []
    for distance in HARALICK_DISTANCES_PX:
        pooled_matrix = sum(texture.cooccurence(grey, direction, distance=distance) for direction in range(4))
        second_moment, contrast, correlation, _, homogeneity, *_ = texture.haralick_features([pooled_matrix])[0]
        properties += [contrast, homogeneity, correlation, second_moment**0.5]
    return np.concatenate([compute_first_order_with_scipy(rgb), properties])


def compute_patterns_with_foodqc(rgb):
    grey = to_grey(rgb)
    extractors = (patterns.compute_lbp_features, patterns.compute_wavelet_features, patterns.compute_gabor_features)
    return np.concatenate([compute_features(grey).ravel() for compute_features in extractors])


def compute_patterns_with_skimage(rgb):
    grey = to_grey(rgb)
    features = []
    for point_count, radius in patterns.LBP_RINGS:
        codes = feature.local_binary_pattern(grey, point_count, radius, "uniform")
        codes = codes[radius:-radius, radius:-radius].astype(int)
        features += list(np.bincount(codes.ravel(), minlength=point_count + 2) / codes.size)
    approximation = grey.astype(float)
    for _ in range(WAVELET_LEVEL_COUNT):
        approximation, details = pywt.dwt2(approximation, "haar")
        for band in (approximation, *details):
            features += [(band**2).mean(), (band**2).var()]
    for wavelength in patterns.GABOR_WAVELENGTHS:
        for degrees in patterns.GABOR_DEGREES:
            magnitude = np.hypot(*filters.gabor(grey.astype(np.float32), 1 / wavelength, np.radians(degrees)))
            features += [magnitude.mean(), magnitude.std()]
    return np.array(features)


def measure_peak_mb(function, rgb):
    tracemalloc.start()
    function(rgb)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes / 1e6


def compare_with_peer(title, peer_name, foodqc_function, peer_function, rgb, **tolerances):
    """Assert that both functions give the same result for `rgb`, and return a row for `COMPARISON_COLUMNS`."""
    np.testing.assert_allclose(foodqc_function(rgb), peer_function(rgb), **tolerances)
    foodqc_seconds = measure_median_seconds(lambda: foodqc_function(rgb), 21)
    peer_seconds = measure_median_seconds(lambda: peer_function(rgb), 3)
    peak_mb = (measure_peak_mb(foodqc_function, rgb), measure_peak_mb(peer_function, rgb))
    return build_comparison_row(title, peer_name, foodqc_seconds, peer_seconds, peak_mb)


def main():
    rows = []
    for size_px, radius_px in ((900, 4), (2400, 9)):
        rgb = generate_crumb(size_px, size_px=size_px, pore_radius_px=radius_px).rgb
        functions = (measure_pores_with_foodqc, measure_pores_with_skimage)
        rows.append(compare_with_peer(f"Pores, {size_px} px", "scikit-image", *functions, rgb, rtol=0.03))
    steak_rgb = generate_steak(3, width=1000).rgb
    texture_peers = {"scikit-image": compute_texture_with_skimage, "mahotas": compute_texture_with_mahotas}
    for size_px in (64, 256):
        rgb = np.ascontiguousarray(steak_rgb[250 : 250 + size_px, 350 : 350 + size_px])
        title = f"First-order and Haralick, {size_px} px"
        for peer_name, peer_function in texture_peers.items():
            rows.append(compare_with_peer(title, peer_name, compute_texture_with_foodqc, peer_function, rgb, rtol=1e-6))
        title = f"LBP, wavelets and Gabor, {size_px} px"
        functions = (compute_patterns_with_foodqc, compute_patterns_with_skimage)
        rows.append(compare_with_peer(title, "scikit-image, PyWavelets", *functions, rgb, rtol=2e-3, atol=5e-3))
    print_table(COMPARISON_COLUMNS, rows)


if __name__ == "__main__":
    main()
