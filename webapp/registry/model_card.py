"""The model card of a version. It is exported with the model, so it names no study and no person."""

from typing import NamedTuple

from foodqc.learn.contracts import Task
from webapp.core.formatting import format_count, format_number, format_percent
from webapp.registry.models import ModelVersion


class CardSection(NamedTuple):
    title: str
    text: str


def format_headline(version: ModelVersion) -> str:
    """Return one sentence with the main evaluation metrics of `version`."""
    metrics = version.parsed_evaluation.metrics
    baseline = version.parsed_evaluation.baseline
    if version.model.task == Task.SEGMENTATION:
        return (
            f"Overlap with the annotated regions {format_percent(metrics.iou)} (IoU), "
            f"object recall {format_percent(metrics.recall)}."
        )
    if version.model.task == Task.CLASSIFICATION:
        return (
            f"Accuracy {format_percent(metrics.accuracy)} (macro F1 {metrics.f1 or 0:.2f}), "
            f"against {format_percent(baseline.accuracy)} for always predicting the most frequent class."
        )
    error = f"{format_number(metrics.mae, 2)} {version.model.unit}".strip()
    return (
        f"Mean absolute error {error} (MAE), against {format_number(baseline.mae, 2)} for always predicting the mean."
    )


def _describe_task(version: ModelVersion) -> str:
    labels = ", ".join(version.labels)
    if version.model.task == Task.SEGMENTATION:
        return f"It segments regions labelled {labels}."
    if version.model.task == Task.CLASSIFICATION:
        return f"It classifies regions as {labels}."
    if version.input_names:
        return f"It estimates {version.model} from readings of {', '.join(version.input_names)}."
    if labels:
        return f"It estimates {version.model} from regions labelled {labels}."
    return f"It estimates {version.model} from a photo."


def _describe_purpose(version: ModelVersion) -> str:
    sentences = [_describe_task(version), f"Method: {version.method_description}."]
    if method_class := version.method_class:
        sentences.append(method_class.summary.removesuffix(" Start here."))
    return " ".join(sentences)


def _describe_training_data(version: ModelVersion) -> str:
    evaluation = version.parsed_evaluation
    size = f"{format_count(evaluation.image_count, 'photo')} of {format_count(evaluation.sample_count, 'sample')}"
    sentences = [f"{size} in another study." if version.is_imported else f"{size}."]
    if version.rater:
        sentences.append("The scores are those of one rater.")
    is_synthetic = version.parsed_provenance.is_synthetic
    if is_synthetic is None:
        is_synthetic = version.model.study.is_synthetic
    if is_synthetic:
        sentences.append("The data is generated.")
    return " ".join(sentences)


def _describe_performance(version: ModelVersion) -> str:
    return " ".join([f"{version.verdict}.", format_headline(version), *version.parsed_evaluation.notes])


def _describe_limitations(version: ModelVersion) -> str:
    sentences = ["Use it only for this kind of food, photographed with the same camera, light, distance and backdrop."]
    target_range = version.parsed_evaluation.target_range
    if target_range is not None:
        minimum, maximum = target_range
        half_width = format_number(version.interval_half_width, 2)
        sentences.append(f"The training values range from {format_number(minimum)} to {format_number(maximum)}.")
        sentences.append(f"90% of the held-out estimates were within ±{half_width} of the true value.")
    return " ".join(sentences)


def _describe_provenance(version: ModelVersion) -> str:
    provenance = version.parsed_provenance
    action = "Imported" if version.is_imported else "Trained"
    sentences = [
        f"{action} on {version.created_at:%Y-%m-%d} with seed {version.seed}.",
        f"Its file has the SHA-256 {version.sha256}.",
    ]
    for name, sha256 in provenance.pretrained.items():
        sentences.append(f"It uses the pretrained weights {name} (SHA-256 {sha256}).")
    libraries = ", ".join(f"{name} {release}" for name, release in provenance.libraries.items())
    sentences.append(f"Software: {libraries or 'not recorded'}.")
    return " ".join(sentences)


def build_card_sections(version: ModelVersion) -> list[CardSection]:
    """Return the sections of the card as plain text."""
    return [
        CardSection("Intended use", _describe_purpose(version)),
        CardSection("Training data", _describe_training_data(version)),
        CardSection("Performance", _describe_performance(version)),
        CardSection("Limitations", _describe_limitations(version)),
        CardSection("Provenance", _describe_provenance(version)),
    ]


def render_card_markdown(version: ModelVersion) -> str:
    """Return the card as the `card.md` of an exported model."""
    sections = [f"## {section.title}\n\n{section.text}" for section in build_card_sections(version)]
    return "\n\n".join([f"# {version}", *sections]) + "\n"
