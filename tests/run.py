"""`make test`: every suite on the embedded defaults, and the web and system suites again on PostgreSQL and Redis.

Arguments are passed to pytest. With `FOODQC_TEST_COVERAGE=1`, the line coverage of the science and web suites is reported.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.browser import find_chromium
from tests.servers import PostgresServer, RedisServer, find_postgres_directory

IS_STRICT = bool(os.environ.get("FOODQC_TEST_STRICT"))
MEASURES_COVERAGE = bool(os.environ.get("FOODQC_TEST_COVERAGE"))
PYTEST_ARGUMENTS = sys.argv[1:]
NO_TESTS_COLLECTED = 5


class SuiteResult(NamedTuple):
    has_failed: bool
    output: str


def run_suite(command, allowed_statuses=(0,), **env):
    """Suites run concurrently, so each is limited to one OpenMP thread."""
    env = os.environ | {"OMP_NUM_THREADS": "1"} | env
    process = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return SuiteResult(process.returncode not in allowed_statuses, process.stdout)


def run_pytest(*arguments, **env):
    allowed_statuses = (0, NO_TESTS_COLLECTED) if PYTEST_ARGUMENTS else (0,)
    return run_suite([sys.executable, "-m", "pytest", "-q", *PYTEST_ARGUMENTS, *arguments], allowed_statuses, **env)


def run_pytest_with_coverage(test_directory, coverage_directory):
    if not MEASURES_COVERAGE:
        return run_pytest(test_directory)
    data_path = coverage_directory / Path(test_directory).name
    return run_pytest("--cov", "--cov-report=", test_directory, COVERAGE_FILE=str(data_path))


def run_pytest_on_servers(*test_directories):
    programs = {"PostgreSQL": find_postgres_directory(), "Redis": shutil.which("redis-server")}
    missing_names = [name for name, path in programs.items() if not path]
    if missing_names:
        return SuiteResult(IS_STRICT, f"NOT RUN, because {' and '.join(missing_names)} could not be found.")
    with PostgresServer() as postgres, RedisServer() as redis:
        urls = {"FOODQC_TEST_DATABASE_URL": postgres.url, "FOODQC_TEST_REDIS_URL": redis.url}
        return run_pytest("-m", "not once", *test_directories, **urls)


def list_suites(coverage_directory):
    """Return a function for each suite by title, longest first."""
    return {
        "System tests on the embedded defaults": partial(run_pytest, "tests/system"),
        "Web tests on the embedded defaults": partial(run_pytest_with_coverage, "tests/web", coverage_directory),
        "System tests on PostgreSQL and Redis": partial(run_pytest_on_servers, "tests/system", "tests/cluster"),
        "Science tests": partial(run_pytest_with_coverage, "tests/science", coverage_directory),
        "Web tests on PostgreSQL": partial(run_pytest_on_servers, "tests/web"),
        "TypeScript unit tests": partial(run_suite, ["npm", "test", "--silent"]),
    }


def report_coverage(coverage_directory):
    print("\n=== Line coverage of the science and web tests ===", flush=True)
    coverage_command = [sys.executable, "-m", "coverage"]
    subprocess.run([*coverage_command, "combine", "--quiet", *coverage_directory.iterdir()], check=True)
    subprocess.run([*coverage_command, "report"], check=True)


def main():
    if not find_chromium():
        print("Chromium is not on PATH. Downloading Playwright's.", flush=True)
        subprocess.call([sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"])
    print("Each suite reports when it ends, which takes minutes.", flush=True)
    with tempfile.TemporaryDirectory() as coverage_directory, ThreadPoolExecutor(2) as pool:
        titles = {pool.submit(suite): title for title, suite in list_suites(Path(coverage_directory)).items()}
        for future in as_completed(titles):
            print(f"\n=== {titles[future]} ===\n{future.result().output}", flush=True)
        if MEASURES_COVERAGE:
            report_coverage(Path(coverage_directory))
    return int(any(future.result().has_failed for future in titles))


if __name__ == "__main__":
    sys.exit(main())
