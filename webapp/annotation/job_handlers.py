"""Handlers of the export and embedding jobs."""

import tempfile
from collections.abc import Iterator

from foodqc.formats.annotations.common import AnnotatedImage
from foodqc.formats.annotations.writing import EXPORT_FORMATS, write_annotations
from webapp.annotation.job_kinds import EmbedResult, ExportParams, ExportResult
from webapp.annotation.selectors.embeddings import list_pending_embeddings
from webapp.annotation.selectors.exports import iter_annotated_images, list_export_entries
from webapp.annotation.services import embeddings
from webapp.core.formatting import format_count
from webapp.jobs.downloads import store_download
from webapp.jobs.runner import JobContext
from webapp.jobs.schemas import EmptyParams


def export_annotations(context: JobContext, params: ExportParams) -> ExportResult:
    """Write one annotation of each image to a file that the requester can download."""
    study = context.study
    entries = list_export_entries(study, context.user, params.include_unfinished)

    def iter_images_with_progress() -> Iterator[AnnotatedImage]:
        for index, image in enumerate(iter_annotated_images(study, entries)):
            context.report_progress(index / len(entries), f"Photo {index + 1:,} of {len(entries):,}")
            yield image

    class_numbers = dict(study.labels.values_list("name", "number"))
    filename = f"{study.slug}-{params.export_format}{EXPORT_FORMATS[params.export_format].suffix}"
    with tempfile.TemporaryFile() as stream:
        write_annotations(params.export_format, stream, iter_images_with_progress(), class_numbers)
        download = store_download(context, filename, stream)
    summary = f"Exported the outlines of {format_count(len(entries), 'photo')}."
    return ExportResult(summary=summary, download=download.download, filename=download.filename)


def embed_next_window(context: JobContext, params: EmptyParams) -> EmbedResult:
    """Compute the study's most urgent embedding. Each job computes only one, so that studies alternate on a worker."""
    embeddings.ensure_decoder()
    embeddings.delete_expired_requests(context.study)
    pending_embeddings = list_pending_embeddings(context.study)
    if embedding := pending_embeddings.select_related("image").first():
        context.report_progress(0, f"Encoding {embedding.image.name}")
        embeddings.compute_embedding(embedding)
    if pending_embeddings.exists():
        embeddings.enqueue_embedding_job(context.study, context.user)
    embeddings.evict_embeddings()
    embeddings.delete_completed_jobs(context.study)
    return EmbedResult()
