"""A throwaway Gitea on loopback. Its API for pull requests and comments follows GitHub's."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.support.needs import ROOT, program
from tests.support.postgres import SERVER_USER, free_port, server_folder

PASSWORD = "only-for-this-test"
_SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


@contextmanager
def gitea(*users):
    """Yield the server's URL, and a token for each of these users."""
    binary, port = program("gitea", ROOT / ".tools/gitea/bin").resolve(), free_port()
    url = f"http://127.0.0.1:{port}"
    with server_folder() as folder:
        (folder / "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
        if SERVER_USER:
            shutil.chown(folder / "app.ini", SERVER_USER)
        command = [binary, "--config", folder / "app.ini", "--work-path", folder]
        options = {"user": SERVER_USER, "cwd": folder, "env": {"HOME": str(folder), "PATH": os.environ["PATH"]}}

        def run(*arguments):
            done = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=120, **options)
            assert done.returncode == 0, done.stdout + done.stderr

        run("migrate")
        for name in users:
            account = ("--username", name, "--email", f"{name}@example.com", "--password", PASSWORD)
            run("admin", "user", "create", *account, "--must-change-password=false")
        with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **options) as server:
            try:
                until(lambda: httpx.get(f"{url}/api/v1/version").is_success)
                yield url, {name: _token(url, name) for name in users}
            finally:
                server.kill()


def until(is_done):
    """Gitea does much of its work after it has answered."""
    for _ in range(600):
        with suppress(httpx.TransportError):
            if is_done():
                return
        time.sleep(0.1)
    raise TimeoutError("Gitea did not get there in a minute.")


def _token(url, name):
    asked = {"name": "test", "scopes": ["all"]}
    return httpx.post(f"{url}/api/v1/users/{name}/tokens", json=asked, auth=(name, PASSWORD), timeout=60).json()["sha1"]
