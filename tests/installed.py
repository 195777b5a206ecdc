"""`python -m tests.installed COMMAND` checks that an installed `foodqc` serves the demo and trains a model."""

import re
import sys
import tempfile

import requests

from tests.installation import Installation
from tests.polling import wait_until


def check_demo(installation):
    session = requests.Session()

    def get_text(path):
        response = session.get(installation.url + path, timeout=120)
        response.raise_for_status()
        return response.text

    login_page = get_text("/login/")
    assert all(get_text(asset_path) for asset_path in re.findall(r'"(/static/[^"#]+)', login_page))
    form = {
        "username": "demo-owner",
        "password": re.search(r"demo-owner +(\S+)", installation.log)[1],
        "csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)', login_page)[1],
    }
    assert "Generated data" in session.post(f"{installation.url}/login/", form, timeout=120).text

    def has_trained_version():
        return session.get(f"{installation.url}/api/studies/demo-beef-marbling/versions/", timeout=120).json()["count"]

    wait_until(has_trained_version, "a demo model", 240)
    assert "marbling" in get_text("/studies/demo-beef-marbling/models/").lower()


def main(command):
    with tempfile.TemporaryDirectory() as home:
        installation = Installation(home, [command], postgres_url="", redis_url="").start_server("demo")
        try:
            check_demo(installation)
        finally:
            installation.stop_server()
    print(f"{command} serves the demo and trains its models.")


if __name__ == "__main__":
    main(sys.argv[1])
