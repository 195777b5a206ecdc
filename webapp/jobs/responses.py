"""Responses of pages and API routes that start a job."""

from django.http import HttpResponse
from django.shortcuts import redirect
from rest_framework import status
from rest_framework.response import Response

from webapp.jobs.models import Job
from webapp.jobs.serializers import JobSerializer


def get_follow_url(job: Job) -> str:
    """Return the URL that shows the progress of `job`, and redirects to its output once it is done."""
    return f"{job.get_absolute_url()}?follow"


def redirect_to_job(job: Job) -> HttpResponse:
    """Redirect to the progress of `job`, and from there to its output."""
    return redirect(get_follow_url(job))


def build_accepted_response(job: Job) -> Response:
    """Return `job` with status 202, for the client to poll."""
    return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)
