"""Starts a quick check."""

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from foodqc.formats.cells import clean_text
from foodqc.formats.naming import SampleNames
from webapp.accounts.models import User
from webapp.imports.schemas import ImportOptions
from webapp.imports.services.uploads import create_upload, stage_files, start_import
from webapp.jobs.models import Job
from webapp.studies.models import Study


@transaction.atomic
def start_quick_check(
    study: Study, user: User, file: UploadedFile, product_name: str = "", sample_name: str = ""
) -> Job:
    """Queue the import and evaluation of one image. It is stored in the study, so that its verdict can be traced."""
    now = timezone.localtime()
    upload = create_upload(study, user)
    stage_files(upload, (file, f"checks/{now:%Y-%m-%d %H%M%S} {(file.name or '')[-100:]}"))
    names = SampleNames(product=product_name, sample=clean_text(sample_name) or f"Check {now:%Y-%m-%d %H:%M:%S}")
    return start_import(upload, user, ImportOptions(is_quick_check=True, names=names))
