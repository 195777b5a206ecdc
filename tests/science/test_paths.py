"""Path references, naming patterns and archives."""

import pytest

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats.bundle import Bundle
from foodqc.formats.naming import NamingPattern, SampleNames
from foodqc.io.files import File
from foodqc.io.paths import PathIndex
from tests.factories import create_zip

PATHS = ["set/a/001.jpg", "set/b/001.jpg", "set/1.jpg", "set/1.png", "set/Käse.JPG"]
PATH_INDEX = PathIndex((path, path) for path in PATHS)


@pytest.mark.parametrize(
    ("reference", "base_directory", "expected_path"),
    [
        ("a\\001.jpg", "", "set/a/001.jpg"),
        ("001.jpg", "set/b", "set/b/001.jpg"),
        ("../a/001.jpg", "set/b", "set/a/001.jpg"),
        ("c/001.jpg", "", None),
        ("ka\u0308se.jpg", "", "set/Käse.JPG"),
        ("Käse", "", "set/Käse.JPG"),
        ("C:\\Users\\lab\\1.png", "", "set/1.png"),
    ],
)
def test_path_index_unambiguous_reference_resolves(reference, base_directory, expected_path):
    assert PATH_INDEX.resolve_reference(reference, base_directory) == expected_path


@pytest.mark.parametrize("reference", ["001.jpg", "1"])
def test_path_index_ambiguous_reference_lists_candidates(reference):
    with pytest.raises(FoodQCError, match=r"matches several images \(set/"):
        PATH_INDEX.resolve_reference(reference)


@pytest.mark.parametrize(
    ("pattern", "path", "expected_names"),
    [
        ("{product}/{sample}/*", "trip/Brand A/Lot 1/x.jpg", SampleNames(product="Brand A", sample="Lot 1")),
        ("{product}_{sample}_*", "a/TC_07_top_left.png", SampleNames(product="TC", sample="07")),
        ("IMG-{sample}", "IMG-4.5.jpg", SampleNames(sample="4.5")),
        ("", "x.jpg", SampleNames()),
    ],
)
def test_naming_pattern_matching_path_returns_names(pattern, path, expected_names):
    assert NamingPattern(pattern).match_path(path) == expected_names


@pytest.mark.parametrize(("pattern", "path"), [("{product}_{sample}_*", "TC.png"), ("{product}/{sample}/*", "x.jpg")])
def test_naming_pattern_other_path_returns_none(pattern, path):
    assert NamingPattern(pattern).match_path(path) is None


@pytest.mark.parametrize("pattern", ["{brand}/*", "{product}{sample}", "{sample}/{sample}", "*"])
def test_naming_pattern_invalid_syntax_is_rejected(pattern):
    with pytest.raises(FoodQCError, match="not a naming pattern"):
        NamingPattern(pattern)


def read_archive(entries):
    with Bundle([File.from_bytes("set.zip", create_zip(entries))]) as bundle:
        return {file.path: file.read() for file in bundle.files}


def test_archive_entry_paths_cannot_escape_its_directory():
    assert read_archive({"../../up.jpg": "a", "/root.jpg": "b"}) == {"set/up.jpg": b"a", "set/root.jpg": b"b"}


def test_archive_system_files_are_omitted():
    assert read_archive({"a.jpg": "a", "__MACOSX/._x.jpg": "c", "d/.DS_Store": "d"}) == {"set/a.jpg": b"a"}


def test_archive_over_unpacked_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_UNPACKED_BYTES", 1000)
    with Bundle([File.from_bytes("big.zip", create_zip({"a.jpg": bytes(2000)}))]) as bundle:
        assert not bundle.files
        assert "big.zip unpacks to more" in bundle.errors[0]


def test_archive_truncated_is_rejected():
    with Bundle([File.from_bytes("cut.zip", create_zip({"a.jpg": bytes(2000)})[:-30])]) as bundle:
        assert not bundle.files
        assert "cut.zip is not a complete" in bundle.errors[0]
