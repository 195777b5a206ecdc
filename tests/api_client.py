"""A client for the REST API of a running installation."""

import requests

from tests.polling import wait_until

CREATE_TOKEN_SCRIPT = """
from webapp.accounts import services
from webapp.accounts.models import User
owner = User.objects.filter(is_superuser=True).first() or services.create_first_owner(User(username="owner"))
print(services.create_token(owner, "test"))"""


class ApiClient:
    """Authenticates as the installation's first owner. Paths are relative to `/api/studies/`."""

    def __init__(self, installation):
        self.installation = installation
        self.token = installation.run_python(CREATE_TOKEN_SCRIPT)

    def send_request(self, path, body=None, **options):
        """Send a GET request, or a POST request if there is a `body` or any `requests` option."""
        method = "GET" if body is None and not options else "POST"
        url = f"{self.installation.url}/api/studies/{path}"
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(method, url, json=body, headers=headers, timeout=120, **options)

    def request_json(self, path, body=None, **options):
        """Send a request that must succeed, and return its decoded body."""
        response = self.send_request(path, body, **options)
        response.raise_for_status()
        return response.json() if response.content else None

    def wait_for_job_state(self, path, **expected):
        """Return the job at `path` once its fields have the `expected` values."""

        def get_matching_job():
            job = self.request_json(path)
            assert job["status"] != "failed" or expected.get("status") == "failed", job["error"]
            return job if expected.items() <= job.items() else None

        return wait_until(get_matching_job, f"{path} to be {expected}", 240)

    def wait_for_job(self, job, study="s"):
        """Return `job` once it has finished successfully."""
        return self.wait_for_job_state(f"{study}/jobs/{job['id']}/", status="done")

    def upload_files(self, files, study="s"):
        """Upload `files` (bytes by path) to a new import, and return the import's API path."""
        upload = self.request_json(f"{study}/imports/", {})
        upload_path = f"{study}/imports/{upload['id']}/"
        parts = [("file", ("upload", content)) for content in files.values()]
        self.request_json(f"{upload_path}files/", files=parts, data={"path": list(files)})
        return upload_path

    def start_import(self, files, study="s", **options):
        """Upload `files`, start their import with `options`, and return the job."""
        return self.request_json(f"{self.upload_files(files, study)}start/", options)
