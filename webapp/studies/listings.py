"""How each kind of record is listed and edited. One set of views and serializers serves all kinds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from django.db.models import QuerySet

from webapp.core.formatting import format_exact
from webapp.core.queries import build_count_subquery
from webapp.core.tables import Cell, TableRow
from webapp.studies import filters
from webapp.studies.models import Attribute, Image, Product, Reading, Record, Sample, Score, Study
from webapp.studies.selectors.records import get_product_and_sample_names

if TYPE_CHECKING:
    from django_stubs_ext import WithAnnotations


@dataclass(frozen=True)
class RecordListing:
    """The list page, form and download of one kind of record."""

    model: type[Record]
    filterset_class: type[filters.SearchFilterSet]
    editable_fields: list[str]
    columns: Sequence[str]
    build_row: Callable[..., TableRow]
    """Takes the study and a record from `load_related`, and returns a value for each of `columns`."""
    empty_text: str
    load_related: Callable[[QuerySet], QuerySet] = lambda records: records
    """Adds the joins and annotations that `build_row` reads, so that the query count is independent of the rows."""

    @property
    def verbose_name(self) -> str:
        return str(self.model._meta.verbose_name)


class _SampleCounts(TypedDict):
    image_count: int
    reading_count: int


class _ProductCounts(TypedDict):
    sample_count: int


def _build_exact_cell(value: float) -> Cell:
    return Cell(value, text=format_exact(value))


def _build_image_row(study: Study, image: Image) -> TableRow:
    names = get_product_and_sample_names(image.sample)
    return [image.path, *names, image.width, image.height, image.px_per_mm, image.split, image.sha256]


def _build_sample_row(study: Study, sample: WithAnnotations[Sample, _SampleCounts]) -> TableRow:
    return [
        sample.name,
        sample.product.name if sample.product else None,
        sample.date,
        Cell(sample.image_count, f"{study.get_url('images')}?sample={sample.pk}"),
        Cell(sample.reading_count, f"{study.get_url('readings')}?sample={sample.pk}"),
    ]


def _build_product_row(study: Study, product: WithAnnotations[Product, _ProductCounts]) -> TableRow:
    samples_url = f"{study.get_url('samples')}?product={product.pk}"
    return [product.name, product.description, Cell(product.sample_count, samples_url)]


def _build_score_row(study: Study, score: Score) -> TableRow:
    return [
        Cell(score.image.path, study.get_url("image", score.image_id)),
        *get_product_and_sample_names(score.image.sample),
        score.region.label.name if score.region else None,
        score.attribute.name,
        _build_exact_cell(score.value),
        score.rater.name,
        score.round,
    ]


def _build_reading_row(study: Study, reading: Reading) -> TableRow:
    return [
        *get_product_and_sample_names(reading.sample),
        reading.attribute.name,
        _build_exact_cell(reading.value),
        reading.attribute.unit,
        reading.replicate,
    ]


def _build_attribute_row(study: Study, attribute: Attribute) -> TableRow:
    return [
        attribute.name,
        attribute.get_kind_display(),
        attribute.unit,
        attribute.minimum,
        attribute.maximum,
        attribute.get_direction_display(),
        attribute.target,
    ]


RECORD_LISTINGS = {
    "images": RecordListing(
        model=Image,
        filterset_class=filters.ImageFilter,
        editable_fields=["sample", "px_per_mm", "split"],
        columns=["image", "product", "sample", "width", "height", "px_per_mm", "split", "sha256"],
        build_row=_build_image_row,
        load_related=lambda images: images.select_related("sample__product"),
        empty_text="Add photos: single files, whole folders or ZIPs.",
    ),
    "samples": RecordListing(
        model=Sample,
        filterset_class=filters.SampleFilter,
        editable_fields=["name", "product", "date"],
        columns=["Sample", "Product", "Date", "Photos", "Readings"],
        build_row=_build_sample_row,
        load_related=lambda samples: samples.select_related("product").annotate(
            image_count=build_count_subquery(Image.objects.all(), "sample"),
            reading_count=build_count_subquery(Reading.objects.all(), "sample"),
        ),
        empty_text="A sample is one specimen or lot. Samples come from folder names and tables, or you add them here.",
    ),
    "products": RecordListing(
        model=Product,
        filterset_class=filters.ProductFilter,
        editable_fields=["name", "description"],
        columns=["Product", "Description", "Samples"],
        build_row=_build_product_row,
        load_related=lambda products: products.annotate(
            sample_count=build_count_subquery(Sample.objects.all(), "product")
        ),
        empty_text="A product is a brand, recipe or treatment: what gets ranked.",
    ),
    "scores": RecordListing(
        model=Score,
        filterset_class=filters.ScoreFilter,
        editable_fields=["image", "attribute", "value", "round"],
        columns=["Image", "Product", "Sample", "Region", "Attribute", "Value", "Rater", "Round"],
        build_row=_build_score_row,
        load_related=lambda scores: scores.select_related(
            "image__sample__product", "attribute", "rater", "region__label"
        ).defer("region__geometry"),
        empty_text="Import a table with an “image” column and a column for each attribute, or add scores one by one.",
    ),
    "readings": RecordListing(
        model=Reading,
        filterset_class=filters.ReadingFilter,
        editable_fields=["sample", "attribute", "value", "replicate"],
        columns=["Product", "Sample", "Attribute", "Value", "Unit", "Replicate"],
        build_row=_build_reading_row,
        load_related=lambda readings: readings.select_related("sample__product", "attribute"),
        empty_text=(
            "A reading is an instrument's value for a sample, such as Brix. Import a table with a “sample” column."
        ),
    ),
    "attributes": RecordListing(
        model=Attribute,
        filterset_class=filters.AttributeFilter,
        editable_fields=["name", "kind", "unit", "minimum", "maximum", "step", "direction", "target", "definition"],
        columns=["Attribute", "Kind", "Unit", "Lowest", "Highest", "Direction", "Target"],
        build_row=_build_attribute_row,
        empty_text=(
            "An attribute is something that you score or measure. Numeric columns of a table become attributes."
        ),
    ),
}
"""By the kind's plural name, which is also its URL segment and URL name."""
