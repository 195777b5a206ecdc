"""Uploads whose files are staged for review and import."""

import posixpath

from django.db import models

from foodqc import limits
from foodqc.io.files import File
from webapp.accounts.models import User
from webapp.core.storage import get_stored_file
from webapp.jobs.models import Job
from webapp.studies.models import Study


class Upload(models.Model):
    """A set of uploaded files. It is deleted once they are imported or have expired."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    created_by = models.ForeignKey(User, models.PROTECT)
    created_at = models.DateTimeField(auto_now_add=True)
    for_panel = models.BooleanField(default=False)
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="upload")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Upload {self.pk}"

    def get_absolute_url(self) -> str:
        return self.study.get_url("review-upload", self.pk)


class StagedFile(models.Model):
    """One file of an upload, stored under its hash."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    path = models.CharField(max_length=limits.PATH_LENGTH)
    sha256 = models.CharField(max_length=64)
    size_bytes = models.BigIntegerField()

    class Meta:
        ordering = ["path", "pk"]
        constraints = [models.UniqueConstraint("upload", "path", "sha256", name="one_copy_per_upload")]

    def __str__(self) -> str:
        return self.path

    @property
    def storage_name(self) -> str:
        return posixpath.join("staging", str(self.upload_id), self.sha256)

    @property
    def file(self) -> File:
        return get_stored_file(self.storage_name, self.path, self.size_bytes, self.sha256)
