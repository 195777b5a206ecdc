"""Runs the web server, one worker for each queue and periodic maintenance, and stops them together."""

import logging
import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress

import click
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import DatabaseError, close_old_connections
from django.db.models import Q

from foodqc.errors import FoodQCError
from webapp.accounts.selectors import needs_first_owner
from webapp.accounts.tokens import get_setup_code
from webapp.cli.processes import build_web_command, build_worker_command
from webapp.core.storage import AtomicFileSystemStorage
from webapp.imports.services.uploads import delete_expired_uploads
from webapp.jobs import broker
from webapp.jobs.kinds import QUEUE_NAMES
from webapp.jobs.runner import format_worker_name
from webapp.jobs.services import recover_jobs, requeue_stale_jobs

MAINTENANCE_INTERVAL_SECONDS = 2
SHUTDOWN_TIMEOUT_SECONDS = 8
WILDCARD_HOSTS = ("0.0.0.0", "::")
WEB_PROCESS_NAME = "web"
"""Every other process is a worker, and is named after its queue."""

type Process = subprocess.Popen[bytes]

logger = logging.getLogger(__name__)


def create_listener(host: str, port: int) -> socket.socket:
    """Return a listening socket. A specific `host` is also added to the host names that the web server accepts."""
    if host not in WILDCARD_HOSTS:
        os.environ["FOODQC_HOSTS"] = f"{os.environ.get('FOODQC_HOSTS', '')},{_format_url_host(host)}"
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        # Name resolution errors have negative numbers, which `strerror` does not know.
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise FoodQCError(f"Cannot listen on {host}:{port}: {reason}. Choose another with --port.") from None


def print_startup_message(host: str, port: int) -> None:
    """Print the server's URL and, if the installation has no owner yet, the link that creates one."""
    reachable_host = "127.0.0.1" if host in WILDCARD_HOSTS else _format_url_host(host)
    url = settings.PUBLIC_URL.geturl().rstrip("/") or f"http://{reachable_host}:{port}"
    click.echo(f"FoodQC is at {url}  (Ctrl+C stops it)")
    if os.geteuid() == 0:
        click.echo("It is running as root. Use an ordinary account for real data.", err=True)
    if needs_first_owner():
        click.echo(f"Create your own owner account at {url}/setup/?code={get_setup_code()}")


def run_maintenance() -> None:
    """Requeue stale jobs, and delete expired uploads and temporary files. A failure is logged, not raised."""
    try:
        close_old_connections()
        requeue_stale_jobs()
        delete_expired_uploads()
        if isinstance(default_storage, AtomicFileSystemStorage):
            default_storage.delete_stale_temporary_files()
    except Exception as error:  # The database, the file system and the S3 client share no exception class.
        logger.warning("Maintenance failed and will run again: %s", error)


def run_maintenance_loop() -> None:
    """Run maintenance periodically until a stop signal arrives."""
    stop_event = _create_stop_event()
    while not stop_event.wait(MAINTENANCE_INTERVAL_SECONDS):
        run_maintenance()


def supervise_processes(listener: socket.socket) -> None:
    """Run the web server on `listener` and the workers, restarting any that exits, until a stop signal arrives."""
    stop_event = _create_stop_event()
    broker.declare_queues()
    processes = {name: _start_process(name, listener) for name in (WEB_PROCESS_NAME, *QUEUE_NAMES)}
    try:
        host, port = listener.getsockname()[:2]
        print_startup_message(host, port)
        while not stop_event.wait(MAINTENANCE_INTERVAL_SECONDS):
            for name, process in processes.items():
                if process.poll() is not None and not stop_event.is_set():
                    logger.warning("The %s process exited with status %s, and is restarted.", name, process.returncode)
                    _recover_process_jobs(process, is_planned_stop=False)
                    processes[name] = _start_process(name, listener)
            run_maintenance()
    finally:
        _stop_processes(processes)


def _format_url_host(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _create_stop_event() -> threading.Event:
    """Return an event that SIGINT, SIGTERM and SIGHUP set."""
    stop_event = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stop_event.set())
    return stop_event


def _start_process(name: str, listener: socket.socket) -> Process:
    if name != WEB_PROCESS_NAME:
        return subprocess.Popen(build_worker_command(name), stdin=subprocess.DEVNULL)
    descriptor = listener.fileno()
    return subprocess.Popen(build_web_command(descriptor), stdin=subprocess.DEVNULL, pass_fds=[descriptor])


def _recover_process_jobs(process: Process, *, is_planned_stop: bool) -> None:
    # If the database is unavailable, maintenance recovers the job when its heartbeat times out.
    with suppress(DatabaseError):
        recover_jobs(Q(worker=format_worker_name(process.pid)), is_planned_stop=is_planned_stop)


def _stop_processes(processes: dict[str, Process]) -> None:
    """Stop the web server gracefully. Kill the workers and requeue their jobs, which could take hours to finish."""
    for name, process in processes.items():
        process.send_signal(signal.SIGTERM if name == WEB_PROCESS_NAME else signal.SIGKILL)
    deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
    for process in processes.values():
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        process.kill()
        _recover_process_jobs(process, is_planned_stop=True)
