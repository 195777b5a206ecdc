"""A study with a member in each role, and shortcuts to its pages, API and jobs."""

import itertools

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from webapp.accounts.models import User
from webapp.jobs.models import Job, JobStatus
from webapp.jobs.runner import run_job
from webapp.studies.models import Role, Study
from webapp.studies.services.studies import create_study


class StudyTestClient:
    """Requests are made as the owner unless `role` names another key of `users`."""

    user_numbers = itertools.count(1)

    def __init__(self, name="Trial", template="blank"):
        self.users = {role: User.objects.create(username=f"{role}-{next(self.user_numbers)}") for role in Role.values}
        self.owner = self.users["owner"]
        self.study = create_study(Study(name=name, template=template), self.owner)
        for role in Role.values[1:]:
            self.study.memberships.create(user=self.users[role], role=role)
        self.client = self.get_client("owner")

    def get_client(self, role):
        """Return a new Django test client that is signed in as `users[role]`."""
        client = Client()
        client.force_login(self.users[role])
        return client

    def _select_client(self, role):
        return self.get_client(role) if role else self.client

    def add_member(self, role, username):
        self.users[username] = User.objects.create(username=username)
        self.study.memberships.create(user=self.users[username], role=role)
        return self.users[username]

    def get_url(self, name, *args):
        return self.study.get_url(name, *args)

    def get_page(self, name, *args, role=None, **query):
        """GET the study's page with URL name `name`, which must respond with status 200 after redirects."""
        response = self._select_client(role).get(self.get_url(name, *args), query, follow=True)
        assert response.status_code == 200
        return response

    def post_form(self, name, /, *args, role=None, **form):
        return self._select_client(role).post(self.get_url(name, *args), form, follow=True)

    def call_api(self, method, path, data=None, role=None, expected_status=None):
        """Return the decoded JSON, or the response if it is not JSON. The status defaults to any below 300."""
        send_request = getattr(self._select_client(role), method)
        options = {} if method == "get" else {"content_type": "application/json"}
        response = send_request(f"/api/studies/{self.study.slug}/{path}", data, **options)
        if expected_status:
            assert response.status_code == expected_status, response.content
        else:
            assert response.status_code < 300, response.content
        return response.json() if response.get("Content-Type") == "application/json" else response

    def run_queued_jobs(self):
        """Run every queued job, oldest first, in this process through the real runner."""
        while job := Job.objects.filter(status=JobStatus.QUEUED).last():
            run_job(job.pk)

    def run_job_to_completion(self, job):
        """Run the queued jobs, and return the result of `job` (an API response), which must succeed."""
        self.run_queued_jobs()
        finished_job = self.call_api("get", f"jobs/{job['id']}/")
        assert finished_job["status"] == "done", finished_job["error"]
        return finished_job["result"]

    def upload_files(self, files):
        """Upload `files` (text or bytes by path) to a new import, and return its id."""
        upload_id = self.call_api("post", "imports/")["id"]
        for path, content in files.items():
            file = SimpleUploadedFile("upload", content.encode() if isinstance(content, str) else content)
            response = self.client.post(self.get_url("api-imports-files", upload_id), {"file": file, "path": path})
            assert response.status_code == 204, response.content
        return upload_id

    def import_files(self, files, role=None, **options):
        """Upload and import `files`, and return the import's report."""
        job = self.call_api("post", f"imports/{self.upload_files(files)}/start/", options, role=role)
        return self.run_job_to_completion(job)
