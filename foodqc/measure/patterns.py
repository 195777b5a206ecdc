"""Local binary pattern, wavelet and Gabor features, as the ham marbling method uses them.

Images are grey uint8. With a mask, a value counts only where every pixel that it depends on is inside.
"""

from functools import cache

import cv2
import numpy as np

LBP_RINGS = ((8, 1), (12, 2), (16, 3))
"""The point count and the radius in pixels of each neighbourhood."""
GABOR_WAVELENGTHS = (3, 6, 9, 12)
GABOR_DEGREES = (0, 30, 60, 90, 120, 150)
_LBP_PADDING_PX = 4
_WAVELET_LEVEL_COUNT = 3


def compute_lbp_features(grey: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return 42 values: for each ring of P points, the frequencies of its P + 2 rotation-invariant uniform patterns."""
    centres = grey.astype(np.float32)
    padded = np.pad(centres, _LBP_PADDING_PX, "edge")
    frequencies = []
    for point_count, radius in LBP_RINGS:
        angles = 2 * np.pi * np.arange(point_count) / point_count
        bits = np.array([_interpolate_neighbour_difference(padded, centres, radius, angle) > -1e-3 for angle in angles])
        transition_counts = (bits != np.roll(bits, 1, axis=0)).sum(axis=0, dtype=np.uint8)
        codes = np.where(transition_counts <= 2, bits.sum(axis=0, dtype=np.uint8), point_count + 1)
        codes = codes[_erode_mask(mask, grey.shape, radius)]
        frequencies.append(np.bincount(codes, minlength=point_count + 2) / len(codes))
    return np.concatenate(frequencies)


def _interpolate_neighbour_difference(padded: np.ndarray, centres: np.ndarray, radius: int, angle: float) -> np.ndarray:
    """Return each pixel's bilinearly interpolated neighbour at `radius` and `angle`, minus the pixel."""
    height, width = centres.shape
    row_offset, row_fraction = divmod(round(float(radius * -np.sin(angle)), 5), 1)
    column_offset, column_fraction = divmod(round(float(radius * np.cos(angle)), 5), 1)
    difference = np.zeros_like(centres)
    for dy, row_weight in enumerate((1 - row_fraction, row_fraction)):
        for dx, column_weight in enumerate((1 - column_fraction, column_fraction)):
            weight = row_weight * column_weight
            if weight:
                top = _LBP_PADDING_PX + int(row_offset) + dy
                left = _LBP_PADDING_PX + int(column_offset) + dx
                difference += weight * (padded[top : top + height, left : left + width] - centres)
    return difference


def _erode_mask(mask: np.ndarray | None, shape: tuple[int, ...], radius: int) -> np.ndarray:
    """Return the pixels at least `radius` inside `mask` and the image, or all of `mask` if it is too thin for any."""
    if mask is None:
        mask = np.ones(shape, bool)
    eroded = cv2.erode(mask.astype(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8), borderValue=0) > 0
    return eroded if eroded.any() else mask


def compute_wavelet_features(grey: np.ndarray, mask: np.ndarray | None = None, wavelet: str = "haar") -> np.ndarray:
    """Return 3 levels × 4 bands (approximation first) × the mean and variance of the energy. `db2` has four taps."""
    import pywt

    approximation = grey.astype(np.float64)
    # Transforming the mask's complement with an all-ones filter shows which coefficients depend on excluded pixels.
    excluded_counts = None if mask is None else (~mask).astype(float)
    support_wavelet = pywt.Wavelet(filter_bank=[np.ones(pywt.Wavelet(wavelet).dec_len)] * 4)
    features = np.zeros((_WAVELET_LEVEL_COUNT, 4, 2))
    for level in range(_WAVELET_LEVEL_COUNT):
        approximation, details = pywt.dwt2(approximation, wavelet)
        if excluded_counts is not None:
            excluded_counts, _ = pywt.dwt2(excluded_counts, support_wavelet)
        valid_mask = ... if excluded_counts is None else excluded_counts == excluded_counts.min()
        for band_index, band in enumerate((approximation, *details)):
            energy = band[valid_mask] ** 2
            features[level, band_index] = energy.mean(), energy.var()
    return features


def compute_gabor_features(grey: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return 4 wavelengths × 6 directions × the mean and standard deviation of the response's magnitude.

    The filters are wider than a small region, so pixels outside `mask` are replaced with the region's mean.
    """
    image = grey.astype(np.float32) if mask is None else np.where(mask, grey, grey[mask].mean()).astype(np.float32)
    byte_mask = None if mask is None else mask.astype(np.uint8)

    def apply_filter(x_kernel: np.ndarray, y_kernel: np.ndarray) -> np.ndarray:
        kernels = x_kernel.astype(np.float32), y_kernel.astype(np.float32)
        return cv2.sepFilter2D(image, -1, *kernels, borderType=cv2.BORDER_REFLECT)

    features = np.zeros((len(GABOR_WAVELENGTHS), len(GABOR_DEGREES), 2))
    for row, wavelength in enumerate(GABOR_WAVELENGTHS):
        for column, degrees in enumerate(GABOR_DEGREES):
            x_kernel, y_kernel = _create_gabor_kernels(wavelength, degrees)
            real = apply_filter(x_kernel.real, y_kernel.real) - apply_filter(x_kernel.imag, y_kernel.imag)
            imaginary = apply_filter(x_kernel.real, y_kernel.imag) + apply_filter(x_kernel.imag, y_kernel.real)
            features[row, column] = np.ravel(cv2.meanStdDev(cv2.magnitude(real, imaginary), mask=byte_mask))
    return features


@cache
def _create_gabor_kernels(wavelength: int, degrees: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the complex x and y kernels whose product is an isotropic Gabor filter with a one-octave bandwidth."""
    sigma = wavelength / np.pi * np.sqrt(np.log(2) / 2) * 3
    angle = np.radians(degrees)
    radius = np.ceil(max(3 * sigma * abs(np.cos(angle)), 3 * sigma * abs(np.sin(angle)), 1))
    offsets = np.arange(-radius, radius + 1)
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma)
    x_kernel = envelope * np.exp(2j * np.pi * offsets * np.cos(angle) / wavelength)
    y_kernel = envelope * np.exp(2j * np.pi * offsets * np.sin(angle) / wavelength)
    return x_kernel, y_kernel
