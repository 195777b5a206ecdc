"""Resolution of product, sample, attribute and rater names to records, for imports and bulk edits."""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import batched

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats.cells import clean_text, make_name_key
from webapp.accounts.models import User
from webapp.studies.models import Attribute, Change, Image, Product, Rater, Record, Sample, Study
from webapp.studies.models.history import NamedRecord
from webapp.studies.services.history import apply_edits

BATCH_SIZE = 500


class RecordResolver:
    """Finds records by name, creates missing ones, and buffers edits with their history entries.

    It locks the study, so use it within one transaction. New records are saved at once, and edits by `save`.
    """

    def __init__(self, study: Study, user: User | None) -> None:
        study.acquire_lock()
        self.study = study
        self.user = user
        self.created_counts: Counter[str] = Counter()
        """The number of new records, by the model's verbose name."""
        self.changes: list[Change] = []
        self._replaced_sample_ids: list[int] = []
        self._edited_records: dict[tuple[type[Record], tuple[str, ...]], list[Record]] = defaultdict(list)

    @cached_property
    def attributes_by_key(self) -> dict[str, Attribute]:
        return {attribute.key: attribute for attribute in self.study.attributes.all()}

    @cached_property
    def _products_by_key(self) -> dict[str, Product]:
        return {product.key: product for product in self.study.products.all()}

    @cached_property
    def _raters_by_key(self) -> dict[str, Rater]:
        return {rater.key: rater for rater in self.study.raters.all()}

    @cached_property
    def _samples_by_id(self) -> dict[int | None, Sample]:
        return {sample.pk: sample for sample in self.study.samples.select_related("product")}

    @cached_property
    def _samples_by_key(self) -> dict[str, list[Sample]]:
        samples_by_key = defaultdict(list)
        for sample in self._samples_by_id.values():
            samples_by_key[sample.key].append(sample)
        return samples_by_key

    def _create_record[R: NamedRecord](self, model: type[R], name: str, **values: object) -> R:
        self.created_counts[str(model._meta.verbose_name)] += 1
        stored_name = clean_text(name)[: limits.NAME_LENGTH]
        return model.objects.create(study=self.study, created_by=self.user, name=stored_name, **values)

    def resolve_product(self, name: str) -> Product:
        """Return the product `name`, creating it if necessary."""
        key = make_name_key(name)
        if key not in self._products_by_key:
            self._products_by_key[key] = self._create_record(Product, name)
        return self._products_by_key[key]

    def resolve_attribute(self, name: str, kind: str) -> Attribute:
        """Return the attribute `name`. `kind` applies only if it has to be created."""
        key = make_name_key(name)
        if key not in self.attributes_by_key:
            self.attributes_by_key[key] = self._create_record(Attribute, name, kind=kind)
        return self.attributes_by_key[key]

    def resolve_rater(self, name: str) -> Rater:
        """Return the rater `name`, creating it if necessary."""
        key = make_name_key(name)
        if key not in self._raters_by_key:
            self._raters_by_key[key] = self.study.raters.create(name=name, key=key)
        return self._raters_by_key[key]

    def resolve_sample(self, name: str, product: Product | None, *, implicit: bool = False) -> Sample:
        """Return the sample `name` of `product`, creating it if necessary.

        A sample of that name without a product is assigned to `product`. If `product` is None, `name` must be
        unambiguous.
        """
        candidates = self._samples_by_key[make_name_key(name)]
        for sample in candidates:
            if sample.product == product:
                return sample
        if product is None and len(candidates) > 1:
            raise FoodQCError(f"several products have a sample “{name}”, so the product is needed too")
        for sample in candidates:
            if product is None or sample.product is None:
                self.edit_record(sample, product=product or sample.product)
                return sample
        sample = self._create_record(Sample, name, product=product, implicit=implicit)
        candidates.append(sample)
        self._samples_by_id[sample.pk] = sample
        return sample

    def get_image_sample(self, image: Image) -> Sample | None:
        """Return the sample of `image`, including its unsaved edits."""
        return self._samples_by_id.get(image.sample_id)

    def assign_image_to_sample(
        self, image: Image, product_name: str = "", sample_name: str = "", *, require_sample: bool = False
    ) -> None:
        """Assign `image` to a product, a sample or both. A blank name keeps the current value.

        An image without a sample gets an implicit one if it has a product or if `require_sample` is true.
        """
        current_sample = self.get_image_sample(image)
        image.sample = current_sample
        current_product = current_sample.product if current_sample else None
        product = self.resolve_product(product_name) if product_name else current_product
        if sample_name:
            self.edit_record(image, sample=self.resolve_sample(sample_name, product))
            if current_sample and current_sample.implicit and current_sample != image.sample:
                self._replaced_sample_ids.append(current_sample.pk)
        elif current_sample and current_product != product:
            self._change_product(image, current_sample, product)
        elif current_sample is None and (product or require_sample):
            self._assign_implicit_sample(image, product)

    def _change_product(self, image: Image, sample: Sample, product: Product | None) -> None:
        """Move an implicit `sample` to `product`, or else move `image` to that product's sample of the same name."""
        is_name_taken = any(other.product == product for other in self._samples_by_key[sample.key])
        if sample.implicit and not is_name_taken:
            self.edit_record(sample, product=product)
        else:
            self.edit_record(image, sample=self.resolve_sample(sample.name, product))

    def _assign_implicit_sample(self, image: Image, product: Product | None) -> None:
        is_name_taken = bool(self._samples_by_key[make_name_key(image.name)])
        name = f"{image.name[:180]} ({image.pk})" if is_name_taken else image.name
        self.edit_record(image, sample=self.resolve_sample(name, product, implicit=True))

    def edit_record(self, record: Record, **values: object) -> None:
        """Set `values` on `record`, and buffer the update and its history entry."""
        if change := apply_edits(record, self.user, **values):
            self.changes.append(change)
            self._edited_records[type(record), tuple(change.after)].append(record)

    def save(self) -> None:
        """Write the buffered edits and history, and delete replaced implicit samples that are now unused."""
        for (model, field_names), records in self._edited_records.items():
            model.objects.bulk_update(records, field_names, batch_size=BATCH_SIZE)
        Change.objects.bulk_create(self.changes, batch_size=BATCH_SIZE)
        for sample_ids in batched(self._replaced_sample_ids, BATCH_SIZE, strict=False):
            Sample.objects.filter(pk__in=sample_ids, images=None, readings=None).delete()
