"""Small generated inputs. Functions named `*_files` return file contents by relative path."""

import io
import zipfile

import cv2
import numpy as np
from PIL import Image

from foodqc.io.files import File
from foodqc.synthetic.steak import generate_steak


def encode_image(pixels, image_format="PNG", **options):
    """Encode an array or a Pillow image. `options` go to Pillow's encoder."""
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def create_noise_png(seed, shape=(40, 60)):
    return encode_image(np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8))


def create_steak_jpeg(seed, fat_pct):
    return encode_image(generate_steak(seed, marbling_pct=fat_pct, width=200).rgb, "JPEG", quality=92)


def create_steak_files(count=16):
    """Return `count` images and a table of their scores. Fat increases from brand A to brand D."""
    files = {}
    rows = ["image,marbling"]
    for index in range(count):
        path = f"Brand {'ABCD'[index * 4 // count]}/lot{index}.jpg"
        fat_pct = 2 + 16 * index / count
        files[path] = create_steak_jpeg(index, fat_pct)
        rows.append(f"{path},{fat_pct / 2}")
    return files | {"scores.csv": "\n".join(rows).encode()}


def create_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def write_files(directory, files):
    for path, content in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def create_text_file(text, name="sheet.csv", encoding="utf-8"):
    return File.from_bytes(name, text.encode(encoding))


def create_spot_image(seed, count=4, size_px=128):
    """Return a square RGB image of `count` pale discs on brown, and their mask."""
    rng = np.random.default_rng(seed)
    mask = np.zeros((size_px, size_px), np.uint8)
    for cell_index in rng.permutation(9)[:count]:
        centre = ((np.array(divmod(cell_index, 3)) + 0.5) * size_px / 3 + rng.integers(-4, 5, 2)).astype(int)
        cv2.circle(mask, centre.tolist(), int(rng.integers(8, 13)), 1, -1)
    rgb = np.array([(120, 70, 30), (235, 205, 150)])[mask] + rng.normal(0, 6, (size_px, size_px, 1))
    return rgb.clip(0, 255).astype(np.uint8), mask


def create_spot_files(annotated_count=4, unannotated_count=4):
    """Return images with two discs (brand A) or six (brand B). The first `annotated_count` have masks."""
    files = {}
    for index in range(annotated_count + unannotated_count):
        rgb, mask = create_spot_image(index, 6 if index % 2 else 2)
        path = f"Brand {'AB'[index % 2]}/lot{index}.png"
        files[path] = encode_image(rgb)
        if index < annotated_count:
            files[f"masks/{path}"] = encode_image(mask)
    return files
