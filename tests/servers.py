"""Temporary PostgreSQL, Redis and S3 servers on the loopback interface, for tests and benchmarks."""

import logging
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.polling import wait_until


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_port_open(port):
    with socket.create_connection(("127.0.0.1", port)):
        return True


def find_postgres_directory():
    """Return the directory of the newest installed PostgreSQL's programs, or None."""
    debian_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb_path = debian_paths[-1] if debian_paths else shutil.which("initdb")
    return Path(initdb_path).resolve().parent if initdb_path else None


class PostgresServer:
    def __init__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="foodqc-postgres-"))
        self.port = find_free_port()
        self.url = f"postgres://foodqc@127.0.0.1:{self.port}/postgres"
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.

    def _run_program(self, program, *args):
        command = [find_postgres_directory() / program, "-D", self.directory / "data", *args]
        subprocess.run(command, user=self.user, cwd=self.directory, check=True, stdout=subprocess.DEVNULL)

    def __enter__(self):
        if self.user:
            shutil.chown(self.directory, self.user)
        self._run_program("initdb", "--username=foodqc", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start_server()
        return self

    def start_server(self):
        options = f"-p {self.port} -k {self.directory} -c listen_addresses=127.0.0.1 -c fsync=off"
        self._run_program("pg_ctl", "start", "--wait", "-o", options, "-l", self.directory / "log")

    def stop_server(self):
        self._run_program("pg_ctl", "stop", "--wait", "--mode=immediate")

    def __exit__(self, *exception_info):
        self.stop_server()
        shutil.rmtree(self.directory)


class RedisServer:
    def __init__(self, certificate_path=None):
        """With `certificate_path`, a PEM file of a certificate and its key, the server accepts TLS only."""
        self.port = find_free_port()
        self.url = f"{'rediss' if certificate_path else 'redis'}://127.0.0.1:{self.port}/0"
        self.options = ["--port", str(self.port)]
        if certificate_path:
            self.options = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self.options += ["--tls-cert-file", certificate_path, "--tls-key-file", certificate_path]

    def __enter__(self):
        command = ["redis-server", *self.options, "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_port_open(self.port), "Redis")
        return self

    def __exit__(self, *exception_info):
        self.process.terminate()
        self.process.wait()


class S3Server:
    """A server with one empty bucket. `env` holds the variables that point an installation at it."""

    def __enter__(self):
        import boto3
        from moto.server import ThreadedMotoServer

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        port = find_free_port()
        url = f"http://127.0.0.1:{port}"
        self.server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
        self.server.start()
        credentials = {"aws_access_key_id": "local", "aws_secret_access_key": "local"}
        boto3.client("s3", "us-east-1", endpoint_url=url, **credentials).create_bucket(Bucket="lab")
        self.env = {name.upper(): value for name, value in credentials.items()} | {
            "FOODQC_S3_BUCKET": "lab",
            "FOODQC_S3_ENDPOINT": url,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return self

    def __exit__(self, *exception_info):
        self.server.stop()
