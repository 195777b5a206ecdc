"""Reading and writing the annotation formats of other tools."""

import contextlib
import io
import json
import zipfile
from collections import defaultdict

import numpy as np
import pytest
import roifile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from foodqc.errors import InvalidFileError
from foodqc.formats.annotations import masks, run_lengths
from foodqc.formats.annotations.common import AnnotatedImage
from foodqc.formats.annotations.reading import read_annotations
from foodqc.formats.annotations.writing import EXPORT_FORMATS, make_unique_paths, write_annotations
from foodqc.formats.bundle import Bundle, DiskBundle
from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.regions import raster, shapes
from foodqc.regions.shapes import LabelledGeometry, create_polygon, create_rectangle, merge_geometries
from tests.factories import create_noise_png, create_text_file, encode_image

WIDTH = 60
HEIGHT = 40
HOLES = merge_geometries([create_rectangle(5, 5, 9, 9), create_rectangle(15, 10, 20, 20)])
REGION_WITH_HOLES = LabelledGeometry("肌肉", shapes.subtract_geometry(create_rectangle(2, 3, 30, 25), HOLES))
MULTIPART_REGION = LabelledGeometry(
    "fat", merge_geometries([create_rectangle(35, 2, 40, 8), create_polygon([45, 5, 58, 7, 50, 30])])
)
REGIONS = [REGION_WITH_HOLES, MULTIPART_REGION]
CLASS_NUMBERS = {"肌肉": 1, "fat": 4}


def export_regions(format_name):
    image = AnnotatedImage(File.from_bytes("Käse/a.png", create_noise_png(0)), WIDTH, HEIGHT, REGIONS, px_per_mm=2)
    stream = io.BytesIO()
    write_annotations(format_name, stream, [image], CLASS_NUMBERS)
    return stream.getvalue()


def read_exported_entry(format_name, entry_name):
    return zipfile.ZipFile(io.BytesIO(export_regions(format_name))).read(entry_name)


def read_shapes(file, width=WIDTH, height=HEIGHT):
    scan = read_annotations([file])
    if scan.errors:
        raise InvalidFileError(scan.errors[0])
    return [shape for annotation in scan.annotations for shape in annotation.load_shapes(width, height)]


def create_json_file(document):
    return create_text_file(json.dumps(document), "a.json")


def list_labels_and_areas(parsed_shapes):
    return [(shape.label, shape.geometry.area) for shape in parsed_shapes]


@pytest.mark.parametrize("format_name", ["coco", "labelme", "yolo"])
def test_export_round_trip_preserves_holes_parts_and_labels(format_name):
    with Bundle([File.from_bytes("out" + EXPORT_FORMATS[format_name].suffix, export_regions(format_name))]) as bundle:
        (annotation,) = read_annotations(bundle.files).annotations
        for shape, region in zip(annotation.load_shapes(WIDTH, HEIGHT), REGIONS, strict=True):
            assert shape.label == region.label
            assert shapes.compute_iou(shape.geometry, region.shape) > 0.9999


@pytest.mark.parametrize("format_name", ["labelme", "yolo"])
def test_export_round_trip_links_annotation_to_included_image(format_name):
    with Bundle([File.from_bytes("out.zip", export_regions(format_name))]) as bundle:
        (annotation,) = read_annotations(bundle.files).annotations
        assert bundle.find_annotated_image(annotation).path.endswith("Käse/a.png")


def test_coco_export_is_readable_by_pycocotools(tmp_path):
    (tmp_path / "a.json").write_bytes(export_regions("coco"))
    coco = COCO(tmp_path / "a.json")
    mask_entry, polygon_entry = coco.loadAnns([1, 2])
    assert coco.imgs[1]["file_name"] == "Käse/a.png"
    assert np.array_equal(coco.annToMask(mask_entry), raster.to_mask(REGION_WITH_HOLES.shape, WIDTH, HEIGHT))
    assert mask_entry["area"] == 28 * 22 - 16 - 50
    assert coco.annToMask(polygon_entry).sum() == pytest.approx(polygon_entry["area"], rel=0.03)


def test_mask_export_contains_class_numbers():
    class_map = np.array(Image.open(io.BytesIO(read_exported_entry("masks", "Käse/a.png"))))
    assert set(class_map.ravel()) == {0, 1, 4}
    assert (class_map == 1).sum() == 550


def test_csv_export_lists_area_and_perimeter_in_px_and_mm():
    first_row = export_regions("csv").decode("utf-8-sig").splitlines()[1]
    assert first_row.startswith("Käse/a.png,,,肌肉,,550,146,137.5,73,")


def test_export_colliding_paths_get_distinct_entries():
    paths = make_unique_paths(["a/1.jpg", "a/1.png", "a/1.jpg", "../b/1.jpg"])
    stream = io.BytesIO()
    write_annotations("masks", stream, [AnnotatedImage(File.from_bytes(path, b""), 4, 4, []) for path in paths], {})
    assert zipfile.ZipFile(stream).namelist()[:4] == ["a/1.png", "a/1.png.png", "a/1 (2).png", "b/1.png"]


@given(st.integers(0, 9999))
def test_decompress_coco_counts_matches_pycocotools(seed):
    mask = np.random.default_rng(seed).random((9, 7)).repeat(13, axis=1) < seed % 10 / 9
    compressed_counts = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    assert run_lengths.decompress_coco_counts(compressed_counts) == run_lengths.encode_run_lengths(mask.ravel("F"))


@pytest.mark.parametrize("mode", ["L", "P", "I;16", "RGB"])
def test_read_mask_any_pixel_mode_yields_class_numbers(mode):
    class_map = np.zeros((8, 8), np.uint8)
    class_map[1:3, 1:3] = 1
    class_map[5:, 5:] = 2
    image = Image.fromarray(class_map.astype(np.uint16)) if mode == "I;16" else Image.fromarray(class_map).convert(mode)
    annotation = masks.read_mask(File.from_bytes("m.png", encode_image(image)), "a.jpg")
    assert list_labels_and_areas(annotation.load_shapes(8, 8)) == [(1, 4), (2, 9)]


def test_read_mask_with_instance_mask_separates_touching_regions():
    class_file = File.from_bytes("m.png", encode_image(np.array([[2, 2, 2, 2, 1]], np.uint8)))
    instance_file = File.from_bytes("r.png", encode_image(np.array([[700, 700, 9, 9, 0]], np.uint16)))
    annotation = masks.read_mask(class_file, "a", instance_file)
    assert list_labels_and_areas(annotation.load_shapes(5, 1)) == [(2, 2), (2, 2), (1, 1)]


@pytest.mark.parametrize(
    ("element", "expected_area", "expected_bounds"),
    [
        ('<mask label="m" rle="1, 3, 2" left="4" top="5" width="3" height="2"/>', 3, (4, 5, 7, 7)),
        ('<ellipse label="e" cx="20" cy="20" rx="8" ry="2" rotation="90"/>', 16 * np.pi, (18, 12, 22, 28)),
        ('<box label="b" xtl="10" ytl="10" xbr="20" ybr="12" rotation="90"/>', 20, (14, 6, 16, 16)),
    ],
    ids=["mask", "ellipse", "box"],
)
def test_cvat_shape_has_expected_area_and_bounds(element, expected_area, expected_bounds):
    xml = f'<annotations><image name="a" width="60" height="40">{element}</image></annotations>'
    (shape,) = read_shapes(create_text_file(xml, "a.xml"))
    assert shape.geometry.area == pytest.approx(expected_area)
    assert shape.geometry.bounds == pytest.approx(expected_bounds, abs=0.01)


def test_cvat_xml_entity_is_rejected():
    xml = '<!DOCTYPE a [<!ENTITY x "y">]><annotations><image name="&x;"/></annotations>'
    with pytest.raises(InvalidFileError):
        read_shapes(create_text_file(xml, "a.xml"))


def test_via_project_checkbox_attribute_becomes_label():
    region = {
        "shape_attributes": {"name": "rect", "x": 1, "y": 2, "width": 3, "height": 4},
        "region_attributes": {"kind": {"knot": True}},
    }
    project = {"_via_img_metadata": {"a": {"filename": "a.jpg", "size": -1, "regions": [region]}}}
    assert list_labels_and_areas(read_shapes(create_json_file(project))) == [("knot", 12)]


def test_label_studio_brush_is_decoded():
    # Three RGBA pixels: a run of four zero bytes, then a run of eight bytes of 255.
    header = f"{12:032b}{7:05b}" + f"{3:04b}" * 4
    bits = header + f"100{3:04b}{0:08b}" + f"100{7:04b}{255:08b}" + "0" * 5
    value = {"rle": list(int(bits, 2).to_bytes(len(bits) // 8)), "brushlabels": ["fat"]}
    task = {"data": {"image": "a"}, "annotations": [{"result": [{"type": "brushlabels", "value": value}]}]}
    (shape,) = read_shapes(create_json_file([task]), width=3, height=1)
    assert shape.geometry.bounds == (1, 0, 3, 1)


def test_imagej_polygon_has_name_and_area():
    roi = roifile.ImagejRoi.frompoints([[1, 1], [9, 1], [9, 5]], name="knot")
    assert list_labels_and_areas(read_shapes(File.from_bytes("a.roi", roi.tobytes()))) == [("knot", 16)]


def test_load_shapes_transposed_size_error_mentions_exif():
    file = create_json_file({"shapes": [], "imagePath": "a.jpg", "imageWidth": HEIGHT, "imageHeight": WIDTH})
    with pytest.raises(InvalidFileError, match=r"drawn on 40 × 60 px, but a\.jpg is 60 × 40 px.*EXIF"):
        read_shapes(file)


def replace_random_value(document, replacement, rng):
    node = document
    while True:
        keys = list(node) if isinstance(node, dict) else range(len(node))
        key = keys[rng.integers(len(keys))]
        has_children = isinstance(node[key], dict | list) and node[key]
        if not has_children or rng.random() < 0.2:
            node[key] = replacement
            return
        node = node[key]


@given(
    format_name=st.sampled_from(["coco", "labelme"]),
    seed=st.integers(0, 10**6),
    replacement=st.sampled_from([None, -1, 1e300, "x", [], {}, [[1]]]),
)
def test_exported_json_with_replaced_value_yields_valid_geometry_or_is_rejected(format_name, seed, replacement):
    content = export_regions("coco") if format_name == "coco" else read_exported_entry("labelme", "Käse/a.json")
    document = json.loads(content)
    replace_random_value(document, replacement, np.random.default_rng(seed))
    with contextlib.suppress(InvalidFileError):
        assert all(shape.geometry.is_valid for shape in read_shapes(create_json_file(document)))


def assert_shapes_match_reference(parsed_shapes, expected_by_label, width, height):
    geometries_by_label = defaultdict(list)
    for label, geometry in parsed_shapes:
        geometries_by_label[label].append(geometry)
    assert set(geometries_by_label) == set(expected_by_label)
    for label, expected in expected_by_label.items():
        geometries = geometries_by_label[label]
        assert sum(geometry.is_empty for geometry in geometries) == expected["shapes"] - expected["area_shapes"]
        assert sum(geometry.area for geometry in geometries) == pytest.approx(expected["area_sum"], rel=2e-4, abs=0.01)
        union = merge_geometries(geometries)
        rows, columns = np.nonzero(raster.to_mask(union, width, height))
        is_raster_source = any("rle" in shape_type or shape_type == "mask" for shape_type in expected["by_type"])
        assert len(rows) == pytest.approx(expected["pixels_union"], abs=0 if is_raster_source else union.length / 2)
        if expected["pixels_union"]:
            assert [columns.mean() + 0.5, rows.mean() + 0.5] == pytest.approx(expected["centroid_xy"], abs=0.3)


@pytest.mark.parametrize("directory_name", ["labelme", "coco", "cvat-xml", "yolo-seg", "via", "label-studio"])
def test_read_annotations_reference_files_match_expected_statistics(reference_directory, directory_name):
    directory = reference_directory / "formats" / directory_name
    expected_by_file = json.loads((directory / "expected.json").read_text())["files"]
    with DiskBundle([directory]) as bundle:
        annotations_by_path = defaultdict(list)
        for annotation in read_annotations(bundle.files).annotations:
            annotations_by_path[annotation.source.path].append(annotation)
        for name, expected_by_image in expected_by_file.items():
            annotations = annotations_by_path[f"{directory_name}/{name}"]
            has_images = directory_name != "label-studio" or name.startswith("polygon")
            for annotation, expected in zip(annotations, expected_by_image.values(), strict=True):
                width = expected["width"]
                height = expected["height"]
                if has_images:
                    assert read_image(bundle.find_annotated_image(annotation)).rgb.shape[:2] == (height, width), name
                assert_shapes_match_reference(annotation.load_shapes(width, height), expected["labels"], width, height)


@pytest.fixture
def imagej_bundle(reference_directory):
    with DiskBundle([reference_directory / "formats/imagej-roi"]) as bundle:
        yield bundle


@pytest.fixture
def imagej_expected(reference_directory):
    return json.loads((reference_directory / "formats/imagej-roi/expected.json").read_text())["files"]


def test_imagej_reference_rois_match_expected_areas_and_holes(imagej_bundle, imagej_expected):
    del imagej_expected["with-image/imagej-logo.png"]
    roi_set = imagej_expected.pop("roiset/ijzip.zip")
    imagej_expected |= {f"roiset/ijzip/{name}": expected for name, expected in roi_set.items()}
    annotations = {entry.source.path: entry for entry in read_annotations(imagej_bundle.files).annotations}
    for name, expected in imagej_expected.items():
        ((_, geometry),) = annotations[f"imagej-roi/{name}"].load_shapes(999, 999)
        hole_count = sum(len(polygon.interiors) for polygon in shapes.list_polygons(geometry))
        assert geometry.area == pytest.approx(expected["area"] or 0, rel=2e-4, abs=0.01), name
        assert hole_count == expected.get("holes", 0), name


def test_imagej_reference_rois_attach_to_adjacent_image(imagej_bundle, imagej_expected):
    annotations = filter(imagej_bundle.find_annotated_image, read_annotations(imagej_bundle.files).annotations)
    parsed_shapes = [shape for annotation in annotations for shape in annotation.load_shapes(233, 47)]
    assert_shapes_match_reference(parsed_shapes, imagej_expected["with-image/imagej-logo.png"]["labels"], 233, 47)
