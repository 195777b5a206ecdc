"""The samples that take part in rankings."""

from typing import NamedTuple

from webapp.studies.models import Study


class ProductSample(NamedTuple):
    """A sample that belongs to a product."""

    name: str
    product_id: int


def get_product_samples(study: Study) -> dict[int, ProductSample]:
    """Return the samples that have a product, by id, in their default order."""
    rows = study.samples.exclude(product=None).values_list("pk", "name", "product")
    return {sample_id: ProductSample(name, product_id) for sample_id, name, product_id in rows}
