"""Search and filters of record lists, shared by pages and the API."""

from functools import reduce
from operator import or_

import django_filters
from django.db.models import Q, QuerySet

from webapp.studies.models import Attribute, Image, Product, Rater, Reading, Record, Sample, Score


def _build_record_filter(
    model: type[Record] | type[Rater], field_name: str, **conditions: object
) -> django_filters.ModelChoiceFilter:
    """Return a filter on `field_name` whose choices are the rows of `model` in the request's study."""
    return django_filters.ModelChoiceFilter(
        field_name=field_name,
        label=str(model._meta.verbose_name).capitalize(),
        empty_label="Any",
        queryset=lambda request: model.objects.filter(study=getattr(request, "study", None), **conditions),
    )


class SearchFilterSet(django_filters.FilterSet):
    """Adds the parameter `q`, each word of which must occur in one of `search_fields`."""

    search_fields: tuple[str, ...] = ("name",)
    q = django_filters.CharFilter(method="filter_by_words", label="Search", max_length=200)

    def filter_by_words(self, records: QuerySet, field_name: str, text: str) -> QuerySet:
        for word in text.split():
            conditions = (Q(**{f"{field}__icontains": word}) for field in self.search_fields)
            records = records.filter(reduce(or_, conditions))
        return records


class ProductFilter(SearchFilterSet):
    class Meta:
        model = Product
        fields: list[str] = []


class SampleFilter(SearchFilterSet):
    search_fields = ("name", "product__name")
    product = _build_record_filter(Product, "product")
    since = django_filters.DateFilter("date", "gte", label="From")
    until = django_filters.DateFilter("date", "lte", label="To")

    class Meta:
        model = Sample
        fields: list[str] = []


class ImageFilter(SearchFilterSet):
    search_fields = ("path", "sample__name", "sample__product__name")
    product = _build_record_filter(Product, "sample__product")
    sample = _build_record_filter(Sample, "sample")
    without = django_filters.ChoiceFilter(
        label="Missing",
        method="filter_by_missing_data",
        empty_label="Any",
        choices=[("product", "No product"), ("sample", "No sample"), ("scale", "No scale"), ("scores", "No scores")],
    )

    class Meta:
        model = Image
        fields: list[str] = []

    def filter_by_missing_data(self, images: QuerySet, field_name: str, choice: str) -> QuerySet:
        conditions = {
            "product": Q(sample__product=None),
            "sample": Q(sample=None) | Q(sample__implicit=True),
            "scale": Q(px_per_mm=None),
            "scores": ~Q(pk__in=Score.objects.filter(study=self.request.study).values("image")),
        }
        return images.filter(conditions[choice])


class AttributeFilter(SearchFilterSet):
    kind = django_filters.ChoiceFilter(choices=Attribute.Kind.choices, empty_label="Any")

    class Meta:
        model = Attribute
        fields: list[str] = []


class ScoreFilter(SearchFilterSet):
    search_fields = ("image__path", "round")
    attribute = _build_record_filter(Attribute, "attribute", kind=Attribute.Kind.SCORE)
    rater = _build_record_filter(Rater, "rater")
    product = _build_record_filter(Product, "image__sample__product")
    image = _build_record_filter(Image, "image")

    class Meta:
        model = Score
        fields: list[str] = []


class ReadingFilter(SearchFilterSet):
    search_fields = ("sample__name",)
    attribute = _build_record_filter(Attribute, "attribute", kind=Attribute.Kind.READING)
    product = _build_record_filter(Product, "sample__product")
    sample = _build_record_filter(Sample, "sample")

    class Meta:
        model = Reading
        fields: list[str] = []
