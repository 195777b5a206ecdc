"""The files of one import, with ZIP archives opened and references between files resolved."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from foodqc.errors import FoodQCError
from foodqc.io.archives import open_archive
from foodqc.io.files import File, is_image_path
from foodqc.io.paths import PathIndex, normalize_path, walk_files

if TYPE_CHECKING:
    from foodqc.formats.annotations.common import ParsedAnnotation

# Annotation files are often in a sibling of the `images` directory, and name their images relative to it.
_IMAGE_SEARCH_DIRECTORIES = ("", "images", "..", "../images")


class Bundle(ExitStack):
    """A list of files in which archives are replaced by their entries, which are readable until the context exits."""

    def __init__(self, files: Iterable[File] = ()) -> None:
        super().__init__()
        self.files: list[File] = []
        self.errors: list[str] = []
        for file in files:
            self.add_file(file)

    def add_file(self, file: File) -> None:
        """Add `file`, or its entries if it is a ZIP archive. An unreadable archive is recorded in `errors`."""
        try:
            self.files += open_archive(file, self) if file.suffix == ".zip" else [file]
        except FoodQCError as error:
            self.errors.append(str(error))

    def remove_files(self, files: set[File]) -> None:
        """Remove `files`, such as masks, so that no later reference resolves to them."""
        self.files = [file for file in self.files if file not in files]
        vars(self).pop("_image_index", None)

    @cached_property
    def _image_index(self) -> PathIndex[File]:
        return PathIndex((file.path, file) for file in self.files if file.is_image)

    def find_image(self, reference: str, referrer: File) -> File | None:
        """Return the image that `reference` in the file `referrer` identifies. It is never outside the bundle."""
        return self._image_index.resolve_reference(reference, posixpath.dirname(referrer.path))

    def find_annotated_image(self, annotation: "ParsedAnnotation") -> File | None:
        """Return the image of `annotation`, or None.

        The first choice is a match by name. Next is the embedded image, which is added to the bundle. Last is the
        only image with the declared file size or, for a format that names no image, the only adjacent image.
        """
        for reference in annotation.image_references:
            if image := self.find_image(reference, annotation.source):
                return image
        if annotation.embedded_image:
            self.files.append(annotation.embedded_image)
            return annotation.embedded_image
        if annotation.image_size_bytes:
            candidates = [file for file in self.files if file.is_image and file.size == annotation.image_size_bytes]
        elif annotation.matches_adjacent_image:
            directory = posixpath.dirname(annotation.source.path)
            directories = (directory, posixpath.dirname(directory))
            candidates = [file for file in self.files if file.is_image and posixpath.dirname(file.path) in directories]
        else:
            return None
        return candidates[0] if len(candidates) == 1 else None


class DiskBundle(Bundle):
    """The files at command-line paths. Images on disk that these files refer to are added on demand."""

    def __init__(self, paths: Iterable[Path], *, keep_paths: bool = False, base_directory: str = "") -> None:
        """Add the files and directories at `paths`.

        Each is named by its last component, by its path relative to `base_directory` if that is set, or by its
        unmodified path with `keep_paths`.
        """
        super().__init__()
        self._files_by_location: dict[Path, File] = {}
        self._locations_by_file: dict[File, Path] = {}
        for path in paths:
            if keep_paths:
                name = str(path)
            elif base_directory:
                name = normalize_path(str(path.relative_to(base_directory)))
            else:
                name = normalize_path(path.absolute().name)
            if path.is_dir():
                for location in walk_files(path):
                    nested_name = posixpath.join(name, location.relative_to(path).as_posix())
                    self._add_location(location, nested_name if keep_paths else normalize_path(nested_name))
            elif path.is_file():
                self._add_location(path, name)
            else:
                self.errors.append(f"{path} does not exist.")

    def _add_location(self, location: Path, name: str) -> File:
        """Return the file at `location`, adding it as `name` unless it is already in the bundle."""
        resolved_location = location.resolve()
        if resolved_location not in self._files_by_location:
            file = File.from_disk(location, name)
            self._files_by_location[resolved_location] = file
            self._locations_by_file[file] = location
            self.add_file(file)
        return self._files_by_location[resolved_location]

    def find_image(self, reference: str, referrer: File) -> File | None:
        """Search the disk relative to `referrer` first, and then the bundle."""
        relative_path = reference.replace("\\", "/").replace("\0", "")
        if referrer in self._locations_by_file and is_image_path(relative_path):
            for directory in ("",) if referrer.is_table else _IMAGE_SEARCH_DIRECTORIES:
                location = self._locations_by_file[referrer].parent / directory / relative_path
                if os.access(location, os.R_OK) and location.is_file():
                    name = normalize_path(posixpath.join(posixpath.dirname(referrer.path), directory, relative_path))
                    return self._add_location(location, name.removeprefix("../"))
        return super().find_image(reference, referrer)


def collect_images(paths: Sequence[Path]) -> Bundle:
    """Return the files at `paths` under their unmodified names. Non-images in a directory or an archive are skipped."""
    bundle = DiskBundle(paths, keep_paths=True)
    explicit_paths = set(map(str, paths))
    bundle.files = [file for file in bundle.files if file.is_image or file.path in explicit_paths]
    if not bundle.files:
        raise FoodQCError(bundle.errors[0] if bundle.errors else f"There are no photos in {paths[0]}.")
    return bundle
