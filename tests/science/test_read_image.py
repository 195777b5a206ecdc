"""Image decoding: formats, orientation, bit depth, colour profiles and invalid files."""

import io
import json
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import pyvips
from PIL import ExifTags, Image, ImageCms, ImageOps

from foodqc.errors import InvalidFileError
from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.synthetic.steak import generate_steak
from tests.factories import encode_image

SCENE = generate_steak(0, width=160).rgb
DIM_16_BIT_PNG = cv2.imencode(".png", np.linspace(300, 700, 400).reshape(20, 20).astype(np.uint16))[1].tobytes()
REFERENCE_FORMATS = [
    "16bit",
    "bmp",
    "camera-raw",
    "cmyk",
    "exif-orientation",
    "heic",
    "icc",
    "png-palette-alpha",
    "tiff-calibration",
    "webp",
]


def decode_bytes(data, path="image", **options):
    return read_image(File.from_bytes(path, data), **options)


def compute_mean_difference(first, second):
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("image_format", ["PNG", "TIFF", "BMP", "WEBP"])
def test_lossless_format_decodes_to_exact_pixels(image_format):
    assert np.array_equal(decode_bytes(encode_image(SCENE, image_format, lossless=True)).rgb, SCENE)


def test_heic_decodes_to_similar_pixels():
    buffer = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(SCENE)).save(buffer, quality=95)
    assert compute_mean_difference(decode_bytes(buffer.getvalue()).rgb, SCENE) < 3


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["JPEG", "WEBP", "PNG"])
def test_exif_orientation_at_any_size_matches_pillow(image_format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encode_image(SCENE, image_format, exif=exif, quality=95)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert compute_mean_difference(decode_bytes(data).rgb, upright) < 1
    thumbnail = decode_bytes(data, max_size_px=40)
    assert (thumbnail.width, thumbnail.height) == upright.size
    assert thumbnail.rgb.shape[1::-1] == tuple(length // 4 for length in upright.size)


def test_16_bit_image_reports_smallest_white_level_that_holds_it():
    assert decode_bytes(DIM_16_BIT_PNG).white_level == 1023


def test_16_bit_image_with_white_level_is_scaled_by_it():
    assert decode_bytes(DIM_16_BIT_PNG, white_level=4095).rgb.max() == round(700 / 4095 * 255)


def test_16_bit_image_with_stretch_spans_full_range():
    rgb = decode_bytes(DIM_16_BIT_PNG, stretch=True).rgb
    assert (rgb.min(), rgb.max()) == (0, 255)


def test_floating_point_tiff_keeps_grey_levels():
    ramp = np.linspace(0, 1, 256, dtype=np.float32).reshape(16, 16)
    assert compute_mean_difference(decode_bytes(encode_image(ramp, "TIFF")).rgb[..., 0], ramp * 255) < 0.5


def test_embedded_profile_is_converted_to_srgb():
    srgb_image = pyvips.Image.new_from_array(SCENE, interpretation="srgb")
    data = srgb_image.icc_transform("p3", input_profile="srgb").pngsave_buffer()
    assert compute_mean_difference(Image.open(io.BytesIO(data)), SCENE) > 2
    assert compute_mean_difference(decode_bytes(data).rgb, SCENE) < 0.6


def test_cmyk_jpeg_is_not_inverted():
    red_image = Image.new("CMYK", (16, 16), (0, 255, 255, 0))
    red, green, blue = decode_bytes(encode_image(red_image, "JPEG")).rgb[8, 8]
    assert red > 200
    assert green < 70
    assert blue < 70


def test_transparent_pixels_are_black_and_masked():
    rgba = np.full((8, 8, 4), 200, np.uint8)
    rgba[:, :4, 3] = 0
    rgba[:, 4:, 3] = 255
    image = decode_bytes(encode_image(rgba))
    assert image.rgb[:, :4].max() == 0
    assert image.rgb[:, 4:].min() == 200
    assert np.array_equal(image.opaque_mask, rgba[..., 3] > 0)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
@pytest.mark.parametrize("max_size_px", [None, 20])
def test_truncated_file_is_rejected_with_its_path(image_format, max_size_px):
    data = encode_image(SCENE, image_format)
    with pytest.raises(InvalidFileError, match=r"lot 3/top\.img is damaged"):
        decode_bytes(data[: len(data) * 2 // 3], "lot 3/top.img", max_size_px=max_size_px)


@pytest.mark.parametrize("data", [b"", b"<svg xmlns='http://www.w3.org/2000/svg'/>", b"GIF89a"])
def test_unsupported_content_with_image_suffix_is_rejected(data):
    with pytest.raises(InvalidFileError, match=r"a\.jpg is not a JPEG"):
        decode_bytes(data, "a.jpg")


def test_header_above_pixel_limit_is_rejected_before_decoding():
    data = bytearray(encode_image(SCENE))
    data[16:24] = struct.pack(">II", 40_000, 40_000)  # The width and height in the IHDR chunk.
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InvalidFileError, match="1,600 megapixels"):
        decode_bytes(bytes(data))


def compute_quadrant_means(rgb):
    row = rgb.shape[0] // 2
    column = rgb.shape[1] // 2
    quadrants = [rgb[:row, :column], rgb[:row, column:], rgb[row:, :column], rgb[row:, column:]]
    return [quadrant.mean(axis=(0, 1)) for quadrant in quadrants]


@pytest.mark.parametrize("format_name", REFERENCE_FORMATS)
def test_reference_images_decode_as_expected(reference_directory, format_name):
    directory = reference_directory / "formats" / format_name
    for name, expected in json.loads((directory / "expected.json").read_text())["files"].items():
        image = read_image(File.from_disk(directory / name))
        rgb = image.rgb
        assert [image.width, image.height] == list(rgb.shape[1::-1]) == expected["display_size"], name
        assert rgb.std() > 3, name
        if "icc" in expected:
            assert compute_mean_difference(rgb.mean(axis=(0, 1)), expected["mean_rgb_in_srgb"]) < 1.5, name
        elif expected.get("pixels_not_opaque"):
            rgba = Image.open(directory / name).convert("RGBA")
            composited = Image.alpha_composite(Image.new("RGBA", rgba.size, "black"), rgba).convert("RGB")
            assert compute_mean_difference(rgb, composited) < 1, name
        elif expected.get("quadrant_mean_rgb_tl_tr_bl_br"):
            expected_means = expected["quadrant_mean_rgb_tl_tr_bl_br"]
            assert compute_mean_difference(compute_quadrant_means(rgb), expected_means) < 1.5, name
        elif expected.get("bits") == 16:
            assert rgb.mean() == pytest.approx(expected["mean"] / image.white_level * 255, abs=1), name
        elif format_name == "cmyk":
            pillow_rgb = Image.open(directory / name).convert("RGB")
            assert np.corrcoef(rgb.ravel(), np.ravel(pillow_rgb))[0, 1] > 0.9, name


def test_adobe_rgb_conversion_matches_littlecms(reference_directory):
    path = reference_directory / "formats/icc/xmp_test.jpg"
    original = Image.open(path)
    profile = io.BytesIO(original.info["icc_profile"])
    expected = ImageCms.profileToProfile(original, profile, ImageCms.createProfile("sRGB"))
    assert compute_mean_difference(original, expected) > 0.3
    assert compute_mean_difference(read_image(File.from_disk(path)).rgb, expected) < 0.3
