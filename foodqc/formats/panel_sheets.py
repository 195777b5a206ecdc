"""Reading of panel scores from a table in wide layout (a column per attribute) or long layout (a score per row)."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats.cells import make_name_key
from foodqc.formats.tables import Table
from foodqc.sensory.scores import Factor, PanelScores

COLUMN_ROLES = {
    "ignore": "Ignore",
    "assessor": "Assessor",
    "product": "Product",
    "replicate": "Replicate or session",
    "score": "Scores of an attribute",
    "attribute": "Attribute name (long layout)",
    "value": "Score (long layout)",
}
_FACTOR_COLUMN_NAMES = {
    "assessor": ("assessor", "panelist", "panellist", "judge", "consumer", "taster", "subject", "rater"),
    "product": ("product", "productname", "product name", "brand", "sample", "treatment"),
    "replicate": ("replicate", "replicates", "rep", "repeat", "repetition", "replication", "session"),
}
_LONG_LAYOUT_COLUMN_NAMES = {
    "attribute": ("attribute", "descriptor", "variable", "measure"),
    "value": ("value", "score", "rating", "intensity"),
}
_METADATA_COLUMN_NAMES = {
    "rank",
    "order",
    "position",
    "serving order",
    "code",
    "session",
    "date",
    "age",
    "gender",
    "sex",
    "id",
}
"""Columns that may be numeric but are not attributes."""


@dataclass
class PanelSheet:
    """The scores in a table. `roles` maps each column to a key of `COLUMN_ROLES`; cells in `errors` were skipped."""

    roles: dict[str, str]
    scores: PanelScores
    errors: list[str]
    warnings: list[str]


class _ServingKey(NamedTuple):
    assessor: str
    product: str
    replicate: str


def _format_columns(table: Table) -> str:
    return ", ".join(table.columns[:20])


def _is_score_column(table: Table, column: str) -> bool:
    is_unnamed = column.startswith("(column")
    return table.is_numeric(column) and not is_unnamed and make_name_key(column) not in _METADATA_COLUMN_NAMES


def infer_column_roles(table: Table, selected_roles: Mapping[str, str]) -> dict[str, str]:
    """Return a role for every column: the one in `selected_roles`, or else one inferred from its name and content."""
    roles = {}
    for name, role in selected_roles.items():
        column = table.find_column(name)
        if column is None:
            raise FoodQCError(f"{table.name} has no column “{name}”. It has: {_format_columns(table)}.")
        roles[column] = role

    inferred_columns = {role: table.find_column(*names) for role, names in _FACTOR_COLUMN_NAMES.items()}
    long_layout_columns = {role: table.find_column(*names) for role, names in _LONG_LAYOUT_COLUMN_NAMES.items()}
    if all(long_layout_columns.values()):
        inferred_columns |= long_layout_columns
    for role, column in inferred_columns.items():
        if column and role not in roles.values():
            roles.setdefault(column, role)

    is_wide = "value" not in roles.values()
    return {
        column: roles.get(column) or ("score" if is_wide and _is_score_column(table, column) else "ignore")
        for column in table.columns
    }


def _read_labels(table: Table, roles: Mapping[str, str], role: str) -> list[str]:
    """Return each row's label for `role`, or "" if it has none.

    Several columns with that role are joined with underscores. Variant spellings take the first one that occurs.
    """
    columns = [table.read_texts(column) for column in roles if roles[column] == role]
    if not columns:
        return [""] * len(table.rows)
    labels = ["_".join(parts) if all(parts) else "" for parts in zip(*columns, strict=True)]
    first_spellings: dict[str, str] = {}
    canonical_labels = {}
    for label in dict.fromkeys(labels):
        if len(label) > limits.NAME_LENGTH:
            raise FoodQCError(
                f"{table.name}: the {role} “{label[:40]}…” is longer than {limits.NAME_LENGTH} characters."
            )
        canonical_labels[label] = first_spellings.setdefault(make_name_key(label), label)
    return [canonical_labels[label] for label in labels]


def _read_servings(
    table: Table, roles: Mapping[str, str], errors: list[str], warnings: list[str]
) -> dict[_ServingKey, dict[str, float]]:
    """Return each serving's scores by attribute, and append any messages to `errors` and `warnings`."""
    label_columns = [_read_labels(table, roles, role) for role in ("assessor", "product", "replicate", "attribute")]
    score_columns = {
        column: table.read_numbers(column, errors) for column, role in roles.items() if role in ("score", "value")
    }
    servings: dict[_ServingKey, dict[str, float]] = {}
    occurrence_counts: Counter[tuple[str, ...]] = Counter()
    has_reported_duplicate = False
    for row_index, labels in enumerate(zip(*label_columns, strict=True)):
        assessor, product, replicate, attribute = labels
        row_number = table.rows[row_index].number
        row_scores = {}
        for column, values in score_columns.items():
            value = values[row_index]
            if value is not None:
                row_scores[attribute if roles[column] == "value" else column] = value

        if not assessor or not product or "" in row_scores:
            if row_scores:
                missing_role = "assessor" if not assessor else "product" if not product else "attribute"
                errors.append(f"{table.name}, row {row_number}: the {missing_role} is missing.")
            continue

        occurrence_counts[labels] += 1
        occurrence = occurrence_counts[labels]
        if not replicate:
            replicate = str(occurrence)
        elif occurrence > 1:
            if not has_reported_duplicate:
                has_reported_duplicate = True
                warnings.append(
                    f"{table.name}, row {row_number} gives assessor {assessor}, product {product} and replicate "
                    f"{replicate} again. Such rows count as further replicates. Is a second product column missing?"
                )
            replicate = f"{replicate}.{occurrence}"
        servings.setdefault(_ServingKey(assessor, product, replicate), {}).update(row_scores)
    return servings


def read_panel_sheet(table: Table, selected_roles: Mapping[str, str] | None = None) -> PanelSheet:
    """Read the scores in `table`. `selected_roles` overrides the inferred role of the columns that it names."""
    roles = infer_column_roles(table, selected_roles or {})
    for role in ("assessor", "product"):
        if role not in roles.values():
            raise FoodQCError(f"{table.name}: specify which column is the {role}. It has: {_format_columns(table)}.")
    errors: list[str] = []
    warnings = list(table.warnings)
    servings = _read_servings(table, roles, errors, warnings)

    # Attributes are in column order in a wide layout, and in order of first appearance in a long one.
    scored_attributes = dict.fromkeys(name for row_scores in servings.values() for name in row_scores)
    score_columns = [column for column, role in roles.items() if role in ("score", "value")]
    attributes = [name for name in dict.fromkeys([*score_columns, *scored_attributes]) if name in scored_attributes]
    if not attributes:
        raise FoodQCError(errors[0] if errors else f"{table.name} has no column of numeric scores.")
    if len(attributes) > limits.TABLE_COLUMNS:
        raise FoodQCError(
            f"{table.name} has {len(attributes)} attributes, more than the limit of {limits.TABLE_COLUMNS}."
        )

    assessors = Factor.from_labels(key.assessor for key in servings)
    products = Factor.from_labels(key.product for key in servings)
    replicates = Factor.from_labels(key.replicate for key in servings)
    if len(products.names) > limits.PANEL_PRODUCTS or len(assessors.names) > limits.PANEL_ASSESSORS:
        raise FoodQCError(
            f"A panel has at most {limits.PANEL_PRODUCTS} products and {limits.PANEL_ASSESSORS} assessors; "
            f"got {len(products.names)} and {len(assessors.names)}. Check the column roles."
        )
    if ignored_columns := [column for column, role in roles.items() if role == "ignore"]:
        warnings.append(f"{table.name}: these columns were ignored: {', '.join(ignored_columns)}.")
    values = np.array([[row_scores.get(name, np.nan) for name in attributes] for row_scores in servings.values()])
    return PanelSheet(roles, PanelScores(assessors, products, replicates, attributes, values), errors, warnings)
