"""Products, their samples, and images of the samples."""

import posixpath

from django.db import models

from foodqc import limits
from foodqc.io.files import File
from foodqc.learn.data import ModelInput
from webapp.core.storage import get_stored_file
from webapp.studies.models.history import NOT_DELETED, NamedRecord, Record
from webapp.studies.models.validators import validate_scale


class Product(NamedRecord):
    """A brand, recipe or treatment: the unit that rankings compare."""

    description = models.TextField(blank=True, max_length=2000)

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint("study", "key", condition=NOT_DELETED, name="one_product_per_name")]


class Sample(NamedRecord):
    """One physical specimen or lot. Its name is unique within its product, so two products can each have a `1`."""

    product = models.ForeignKey(Product, models.CASCADE, null=True, blank=True, related_name="samples")
    date = models.DateField(null=True, blank=True)
    implicit = models.BooleanField(default=False, editable=False)
    """Whether it was created as a placeholder for one image whose sample is unknown."""

    class Meta:
        ordering = ["key", "pk"]
        constraints = [
            models.UniqueConstraint("study", "key", "product", condition=NOT_DELETED, name="one_sample_per_name")
        ]

    def __str__(self) -> str:
        return f"{self.product} / {self.name}" if self.product else self.name

    def get_name_scope(self) -> dict[str, object]:
        return {"product": self.product}


class Image(Record):
    """An uploaded image. The original file is stored unmodified under its hash."""

    class Split(models.TextChoices):
        TRAIN = "train", "Training"
        VALIDATION = "val", "Validation"
        TEST = "test", "Test (never trained on)"

    sample = models.ForeignKey(Sample, models.CASCADE, null=True, blank=True, related_name="images")
    path = models.CharField(max_length=limits.PATH_LENGTH, editable=False)
    sha256 = models.CharField(max_length=64, editable=False)
    size_bytes = models.BigIntegerField(editable=False)
    width = models.PositiveIntegerField(editable=False)
    height = models.PositiveIntegerField(editable=False)
    white_level = models.PositiveIntegerField(default=0, editable=False)
    """The 16-bit value that is displayed as white, or 0 for an 8-bit image."""
    px_per_mm = models.FloatField("scale (px/mm)", null=True, blank=True, validators=[validate_scale])
    split = models.CharField(max_length=5, choices=Split, blank=True)
    tiled = models.BooleanField(default=False, editable=False)
    """Whether the viewer's zoom tiles have been generated."""

    class Meta:
        ordering = ["path", "pk"]
        constraints = [models.UniqueConstraint("study", "sha256", condition=NOT_DELETED, name="one_image_per_content")]
        indexes = [models.Index(fields=["study", "path", "id"], condition=NOT_DELETED, name="images_in_order")]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def original_storage_name(self) -> str:
        return f"originals/{self.sha256[:2]}/{self.sha256}"

    def get_derived_storage_name(self, rendition: str) -> str:
        """Return the storage name of `rendition`, a file that can be regenerated from the original."""
        return f"derived/{self.sha256[:2]}/{self.sha256}-{rendition}"

    @property
    def file(self) -> File:
        return get_stored_file(self.original_storage_name, self.path, self.size_bytes, self.sha256)

    def to_model_input(self) -> ModelInput:
        """Return the input for a model. To convert many images, load them with `select_related("sample")`."""
        sample_key = str(self.sample_id) if self.sample and not self.sample.implicit else ""
        return ModelInput(self.file, sample_key, px_per_mm=self.px_per_mm)


class ImagePath(models.Model):
    """An additional path under which the same file was uploaded, by which tables can also refer to it."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="other_paths")
    path = models.CharField(max_length=limits.PATH_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint("image", "path", name="one_row_per_path")]

    def __str__(self) -> str:
        return self.path
