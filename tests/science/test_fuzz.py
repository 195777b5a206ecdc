"""Parsers either read a damaged file or raise `FoodQCError`, and reject oversized input in little memory."""

import io
import json
import lzma
import random
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from foodqc.errors import FoodQCError
from foodqc.formats.annotations.reading import read_annotations
from foodqc.formats.bundle import Bundle
from foodqc.formats.panel_sheets import read_panel_sheet
from foodqc.formats.study_sheets import read_study_sheet
from foodqc.formats.table_reader import read_table
from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.learn.export.package import build_package, read_package
from foodqc.learn.export.serialization import deserialize_model, serialize_model
from tests.factories import create_noise_png, create_zip, write_files
from tests.fixtures.predictions import FIXTURE_DIRECTORY

IMAGE_SIZE_PX = 20
PACKAGE = lzma.decompress((FIXTURE_DIRECTORY / "0.2.0/models/classify-rbnn.foodqc.xz").read_bytes())
PACKAGE_MANIFEST = zipfile.ZipFile(io.BytesIO(PACKAGE)).read("manifest.json")
FORMAT_1_WEIGHTS = zipfile.ZipFile(io.BytesIO(PACKAGE)).read("model.safetensors")


def raise_first_error(errors):
    if errors:
        raise FoodQCError(errors[0])


def read_study_table(data):
    sheet = read_study_sheet(read_table(File.from_bytes("t.csv", data)))
    raise_first_error(sheet.errors)
    return sheet.records


def read_panel_table(data):
    sheet = read_panel_sheet(read_table(File.from_bytes("p.csv", data)))
    raise_first_error(sheet.errors)
    return sheet.scores.attributes


def read_geometries(path, data):
    scan = read_annotations([File.from_bytes(path, data)])
    raise_first_error(scan.errors)
    shapes = [
        shape for annotation in scan.annotations for shape in annotation.load_shapes(IMAGE_SIZE_PX, IMAGE_SIZE_PX)
    ]
    return [shape.geometry for shape in shapes if not shape.geometry.is_empty]


def read_archive_entries(data):
    with Bundle([File.from_bytes("a.zip", data)]) as bundle:
        raise_first_error(bundle.errors)
        return [entry.read() for entry in bundle.files]


def read_package_bytes(data):
    return read_package(File.from_bytes("m.foodqc", data))


def read_package_with_manifest(manifest):
    """Repacks `manifest`, so that the archive's checksum does not reject a mutation before it is parsed."""
    return read_package_bytes(create_zip({"manifest.json": manifest, "model.safetensors": FORMAT_1_WEIGHTS}))


def read_package_with_weights(weights):
    """Repacks `weights`, so that the manifest's hash does not reject a mutation before it is parsed."""
    return read_package_bytes(build_package(weights, {}, ""))


class Target(NamedTuple):
    seed: bytes
    read: Callable[[bytes], object]
    """Returns a truthy value for a valid file with content."""
    parser_error: str
    """A pattern of an error that the parser itself raises, as opposed to a check that precedes it."""


TARGETS = {
    "study-table": Target(
        b"image;sample;date;x\na.png;1;03.04.2026;1,5\nb.png;2;13.04.2026;2", read_study_table, r"row \d, column"
    ),
    "panel-table": Target(b"assessor,product,salt\n1,a,2\n1,b,3\n2,a,2\n2,b,4", read_panel_table, r"row \d, column"),
    "cvat": Target(
        b'<annotations><image name="a.png" width="20" height="20">'
        b'<polygon label="k" points="1,1;9,1;9,9"/></image></annotations>',
        lambda data: read_geometries("a.xml", data),
        "does not conform to its format",
    ),
    "yolo": Target(b"0 0.1 0.1 0.5 0.1 0.5 0.5", lambda data: read_geometries("labels/a.txt", data), "line 1"),
    "png": Target(create_noise_png(0, (8, 8)), lambda data: read_image(File.from_bytes("a.png", data)), "is damaged"),
    "zip": Target(create_zip({"a/b.csv": "x,y"}), read_archive_entries, "cannot be read"),
    "package": Target(PACKAGE, read_package_bytes, "cannot be read"),
    "package-manifest": Target(PACKAGE_MANIFEST, read_package_with_manifest, "not a FoodQC model, or"),
    "package-weights": Target(FORMAT_1_WEIGHTS, read_package_with_weights, "not a FoodQC model file"),
}


class Mutation(NamedTuple):
    position_fraction: float
    deleted_byte_count: int
    inserted_bytes: bytes


MUTATIONS = st.builds(Mutation, st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4))


def apply_mutation(data, mutation):
    position = int(mutation.position_fraction * len(data))
    return data[:position] + mutation.inserted_bytes + data[position + mutation.deleted_byte_count :]


@pytest.mark.parametrize("target_name", TARGETS)
def test_reader_unmodified_seed_is_accepted(target_name):
    target = TARGETS[target_name]
    assert target.read(target.seed)


@pytest.mark.parametrize("target_name", TARGETS)
def test_reader_mutations_reach_parser(target_name):
    """Guards the fuzz test against a seed or a checksum that rejects every mutation in the same early check."""
    target = TARGETS[target_name]
    rng = random.Random(0)
    errors = []
    accepted_count = 0
    for _ in range(300):
        data = apply_mutation(target.seed, Mutation(rng.random(), 1, rng.choice([b"1", b"x", b",", b"\xff"])))
        try:
            target.read(data)
        except FoodQCError as error:
            errors.append(str(error))
        else:
            accepted_count += data != target.seed
    assert accepted_count > 0
    assert any(re.search(target.parser_error, error) for error in errors), set(errors)


@pytest.mark.parametrize("target_name", TARGETS)
@settings(max_examples=150)
@given(mutations=st.lists(MUTATIONS, min_size=1, max_size=3))
def test_reader_mutated_bytes_are_read_or_rejected(target_name, mutations):
    target = TARGETS[target_name]
    data = target.seed
    for mutation in mutations:
        data = apply_mutation(data, mutation)
    with suppress(FoodQCError):
        target.read(data)


TRIANGLE = [[1, 1], [9, 1], [9, 9]]
LABEL_STUDIO_RESULT = {
    "type": "polygonlabels",
    "original_width": IMAGE_SIZE_PX,
    "original_height": IMAGE_SIZE_PX,
    "value": {"points": TRIANGLE, "polygonlabels": ["k"]},
}
VIA_REGION = {"shape_attributes": {"name": "circle", "cx": 5, "cy": 5, "r": 3}, "region_attributes": {"l": "k"}}
ANNOTATION_DOCUMENTS = {
    "labelme": {
        "imagePath": "a.png",
        "imageWidth": IMAGE_SIZE_PX,
        "imageHeight": IMAGE_SIZE_PX,
        "shapes": [{"label": "k", "points": TRIANGLE, "shape_type": "polygon"}],
    },
    "coco": {
        "images": [{"id": 1, "file_name": "a.png", "width": IMAGE_SIZE_PX, "height": IMAGE_SIZE_PX}],
        "categories": [{"id": 1, "name": "k"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "segmentation": [[1, 1, 9, 1, 9, 9]]},
            {"image_id": 1, "category_id": 1, "segmentation": {"size": [20, 20], "counts": [100, 50, 250]}},
        ],
    },
    "via": {"a": {"filename": "a.png", "size": 5, "regions": [VIA_REGION]}},
    "label-studio": [{"data": {"image": "a.png"}, "annotations": [{"result": [LABEL_STUDIO_RESULT]}]}],
}
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(st.text(max_size=3), children, max_size=2),
    max_leaves=4,
)


def replace_one_value(node, draw):
    """Return a copy of the JSON value `node` in which one value, at any depth, is arbitrary."""
    if not isinstance(node, dict | list) or not node or draw(st.integers(0, 5)) == 0:
        return draw(JSON_VALUES)
    copy = node.copy()
    key = draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    copy[key] = replace_one_value(copy[key], draw)
    return copy


def read_annotation_document(document):
    return read_geometries("a.json", json.dumps(document).encode())


@pytest.mark.parametrize("format_name", ANNOTATION_DOCUMENTS)
def test_annotation_reader_unmodified_document_yields_shapes(format_name):
    assert read_annotation_document(ANNOTATION_DOCUMENTS[format_name])


@pytest.mark.parametrize("format_name", ANNOTATION_DOCUMENTS)
@settings(max_examples=125)
@given(data=st.data())
def test_annotation_reader_replaced_value_is_read_or_rejected(format_name, data):
    with suppress(FoodQCError):
        read_annotation_document(replace_one_value(ANNOTATION_DOCUMENTS[format_name], data.draw))


class ModelFile(NamedTuple):
    """The parts of a model file, so that its JSON can be modified without invalidating the safetensors framing."""

    arrays: dict
    document: dict

    def load_with_document(self, document):
        return deserialize_model(safetensors.numpy.save(self.arrays, metadata={"foodqc": json.dumps(document)}))


@pytest.fixture(scope="module", params=["format-1", "current-format"])
def model_file(request):
    data = FORMAT_1_WEIGHTS if request.param == "format-1" else serialize_model(deserialize_model(FORMAT_1_WEIGHTS))
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return ModelFile(safetensors.numpy.load(data), json.loads(header["__metadata__"]["foodqc"]))


def test_model_reader_unmodified_document_is_accepted(model_file):
    assert model_file.load_with_document(model_file.document).method.name == "rbnn"


@settings(max_examples=150)
@given(data=st.data())
def test_model_reader_replaced_value_is_read_or_rejected(model_file, data):
    with suppress(FoodQCError):
        model_file.load_with_document(replace_one_value(model_file.document, data.draw))


def create_png_with_declared_size(size_px):
    png = create_noise_png(0)
    header_chunk = b"IHDR" + struct.pack(">IIBBBBB", size_px, size_px, 8, 2, 0, 0, 0)
    return png[:12] + header_chunk + struct.pack(">I", zlib.crc32(header_chunk)) + png[33:]


def create_zip_with_repeated_entry(entry_count):
    archive = create_zip({"a.png": ""})
    directory_start = archive.index(b"PK\1\2")
    directory = archive[directory_start : archive.index(b"PK\5\6")] * entry_count
    end_record = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, len(directory), directory_start, 0)
    return archive[:directory_start] + directory + end_record


def create_zip_of_zeros(unpacked_mb):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("big.csv", "w") as entry,
    ):
        for _ in range(unpacked_mb):
            entry.write(bytes(2**20))
    return buffer.getvalue()


MEMORY_LIMITED_READER_SCRIPT = """
import pathlib, resource, sys
import psutil
from foodqc.errors import FoodQCError
from foodqc.formats.annotations.reading import read_annotations
from foodqc.formats.bundle import DiskBundle
from foodqc.formats.table_reader import read_table
from foodqc.imaging.read import read_image
limit_bytes = psutil.Process().memory_info().data + 400 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, limit_bytes))
bundle = DiskBundle([pathlib.Path(sys.argv[1])])
print(*bundle.errors, sep="\\n")
for file in bundle.files:
    try:
        if file.suffix == ".json":
            scan = read_annotations([file])
            print(*scan.errors, *[annotation.load_shapes(9, 9) for annotation in scan.annotations])
        elif file.is_image:
            read_image(file)
        else:
            read_table(file)
    except FoodQCError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def memory_limited_process(tmp_path_factory):
    """The completed process that read one oversized file of each kind with 400 MB of free memory."""
    directory = tmp_path_factory.mktemp("oversized")
    files = {
        "pixels.png": create_png_with_declared_size(60_000),
        "entries.zip": create_zip_with_repeated_entry(1_000_000),
        "zeros.zip": create_zip_of_zeros(70),
        "rows.csv": b"a,b\n" + b"1,2\n" * 8_000_000,
        "vertices.json": json.dumps({"shapes": [{"label": "k", "points": [[1, 2]] * 500_001}]}).encode(),
    }
    command = [sys.executable, "-c", MEMORY_LIMITED_READER_SCRIPT, write_files(directory, files)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA limits all allocations only on Linux")
@pytest.mark.parametrize(
    "expected_error",
    [
        r"pixels\.png.*megapixels",
        r"entries\.zip.*100,000 files",
        r"big\.csv.*limit of 64 MB",
        r"rows\.csv.*1,000,000 rows",
        r"vertices\.json.*500,001 vertices; the limit",
    ],
)
def test_reader_oversized_input_is_rejected_within_memory_limit(memory_limited_process, expected_error):
    assert re.search(expected_error, memory_limited_process.stdout), memory_limited_process.stderr
