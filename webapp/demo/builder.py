"""The steps from which the demo studies are built."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from shapely import Geometry

from foodqc.formats.table_writer import encode_csv
from foodqc.imaging.renditions import encode_jpeg
from foodqc.parallel import map_in_threads
from foodqc.ranking.schemas import CriterionSettings
from foodqc.regions.shapes import to_coordinates
from webapp.accounts.models import User
from webapp.annotation.models import Annotation, Label
from webapp.annotation.schemas import RegionEdit
from webapp.annotation.services.editing import save_edits
from webapp.annotation.services.workflow import get_or_create_annotation, submit_annotation
from webapp.imports.job_kinds import IMPORT_FILES
from webapp.imports.schemas import ImportParams
from webapp.jobs.runner import run_job_synchronously
from webapp.measurements.job_kinds import MEASURE, MeasureParams
from webapp.rankings.models import Ranking
from webapp.rankings.services import publish_ranking, save_ranking
from webapp.registry.services.training.jobs import start_training
from webapp.studies.models import Image, Role, Study

JPEG_QUALITY = 92
PRODUCT_AND_SAMPLE_NAMING = "{product}/{sample}"

type ImageRenderer = Callable[[], np.ndarray]
"""Returns an RGB image of shape (height, width, 3)."""


@dataclass
class DemoBuilder:
    """Adds generated data to `study` through the same services that a lab's own data goes through."""

    study: Study
    users: dict[str, User]
    """The demo accounts by role."""
    directory: Path
    """An empty directory for the files to import."""

    @property
    def owner(self) -> User:
        return self.users[Role.OWNER]

    @property
    def leader(self) -> User:
        return self.users[Role.LEADER]

    def write_image(self, path: str, rgb: np.ndarray) -> None:
        """Write `rgb` as a JPEG file at the relative `path`."""
        output_path = self.directory / path
        output_path.parent.mkdir(parents=True, exist_ok=True)
        output_path.write_bytes(encode_jpeg(rgb, JPEG_QUALITY))

    def render_images(self, renderers: Mapping[str, ImageRenderer]) -> None:
        """Render and write the images in parallel. `renderers` is keyed by relative path."""
        list(map_in_threads(lambda path: self.write_image(path, renderers[path]()), renderers))

    def write_table(self, filename: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Write a CSV file. Tables are imported in the order of their names."""
        (self.directory / filename).write_bytes(encode_csv([columns, *rows]))

    def import_files(self, *, px_per_mm: float, naming: str = PRODUCT_AND_SAMPLE_NAMING) -> None:
        """Import every file that has been written. `naming` is the pattern that takes names from paths."""
        paths = [str(path) for path in sorted(self.directory.iterdir())]
        params = ImportParams(paths=paths, naming=naming, px_per_mm=px_per_mm)
        run_job_synchronously(self.study, self.owner, IMPORT_FILES, "Import the generated specimens", params)

    def measure_pores(self) -> None:
        """Measure every image with the study's pore settings, in this process."""
        run_job_synchronously(self.study, self.owner, MEASURE, "Measure pores", MeasureParams())

    def annotate_image(self, image: Image, user: User, regions: Iterable[tuple[Label, Geometry]]) -> Annotation:
        """Save and submit `regions` as the annotation of `image` by `user`."""
        annotation = get_or_create_annotation(self.study, image, user)
        edits = [
            RegionEdit(uid=str(index), label=label.pk, outline=to_coordinates(geometry))
            for index, (label, geometry) in enumerate(regions)
        ]
        result = save_edits(annotation, user, annotation.revision, edits)
        submit_annotation(annotation, user, result.revision)
        return annotation

    def enqueue_training(
        self, target: str, method: str, *, settings: Mapping[str, str] | None = None, minutes: float | None = None
    ) -> None:
        """Queue a training job. The new version then predicts the images that have no results."""
        start_training(
            self.study, self.owner, target, method, settings=settings, minutes=minutes, predict_after_training=True
        )

    def create_ranking(self, name: str, criteria: Iterable[CriterionSettings]) -> None:
        """Save and publish a weighted ranking as the panel leader."""
        ranking = Ranking(study=self.study, name=name, criteria=[criterion.to_json_object() for criterion in criteria])
        publish_ranking(save_ranking(ranking, self.leader), self.leader)
