"""A FoodQC installation that tests and benchmarks drive through the real `foodqc` command."""

import os
import signal
import subprocess
import sys
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.polling import wait_until
from tests.servers import find_free_port


def create_database(server_url):
    """Create an empty database on the PostgreSQL server at `server_url`, and return its URL."""
    import psycopg

    name = f"installation_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"


class Installation:
    def __init__(self, home, command=None, postgres_url=None, redis_url=None, **env):
        """Create an empty installation in the directory `home`.

        `postgres_url` and `redis_url` default to the test runner's servers. An empty string selects SQLite.
        """
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.process = None
        self.command = command or [str(Path(sys.executable).with_name("foodqc"))]
        inherited_env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
        self.env = inherited_env | {"FOODQC_HOME": str(home), "DATABASE_URL": "", "REDIS_URL": ""} | env
        if postgres_url is None:
            postgres_url = os.environ.get("FOODQC_TEST_DATABASE_URL")
        if redis_url is None:
            redis_url = os.environ.get("FOODQC_TEST_REDIS_URL")
        if postgres_url:
            self.env["DATABASE_URL"] = create_database(postgres_url)
        if redis_url:
            self.env["REDIS_URL"] = redis_url

    @property
    def log(self):
        return (self.home / "server.log").read_text()

    def run_command(self, *args, expect_success=True):
        """Run `foodqc ARGS` to its end, check its exit status, and return the completed process."""
        command = [*self.command, *map(str, args)]
        process = subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True)
        assert (process.returncode == 0) == expect_success, process.stdout + process.stderr
        assert "Traceback" not in process.stderr, process.stderr
        return process

    def spawn_command(self, *args):
        """Start `foodqc ARGS`, logging to `server.log`. The caller terminates the process."""
        command = [*self.command, *map(str, args)]
        with (self.home / "server.log").open("a") as log:
            return subprocess.Popen(command, env=self.env, cwd=self.home, stdout=log, stderr=log)

    def run_python(self, code):
        """Run `code` with Django set up for this installation, and return what it prints."""
        script = f"from webapp.cli.session import setup_django; setup_django()\n{code}"
        process = subprocess.run([sys.executable, "-c", script], env=self.env, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return process.stdout.strip()

    def enable_job_pauses(self):
        """Make `pause_jobs` apply to processes that start after this call."""
        self.env["PYTHONPATH"] = str(Path(__file__).with_name("job_pauses"))
        self.env["FOODQC_TEST_PAUSE_DIRECTORY"] = str(self.home)
        return self

    @contextmanager
    def pause_jobs(self, kind, fraction):
        """Pause jobs of `kind` when their progress reaches `fraction`. Yields a function that waits for a pause."""
        request_path = self.home / f"pause-{kind}-{round(100 * fraction)}"
        acknowledgement_path = self.home / "paused"
        request_path.touch()
        acknowledgement_path.unlink(missing_ok=True)
        try:
            yield lambda: wait_until(acknowledgement_path.exists, f"the {kind} job", 240)
        finally:
            request_path.unlink()

    def start_server(self, command="serve", port=None):
        """Start `foodqc COMMAND` in its own process group, and wait until its health check passes."""
        self.port = port or find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        arguments = [*self.command, command, "--port", str(self.port)]
        with (self.home / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                arguments, env=self.env, cwd=self.home, stdout=log, stderr=log, start_new_session=True
            )

        def is_healthy():
            assert self.process.poll() is None, self.log
            return urllib.request.urlopen(f"{self.url}/healthz", timeout=5).status == 200

        wait_until(is_healthy, "the server", 180)
        return self

    def list_child_processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def list_web_processes(self):
        return [process for process in self.list_child_processes() if "gunicorn" in process.cmdline()]

    def get_worker_process(self, queue):
        def find_worker():
            workers = (child for child in self.list_child_processes() if f"--queues={queue}" in child.cmdline())
            return next(workers, None)

        return wait_until(find_worker, f"the {queue} worker")

    def stop_server(self):
        """Send SIGINT to the server's process group, as Ctrl+C does, and return the exit status."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            return self.process.wait(30)
        return None
