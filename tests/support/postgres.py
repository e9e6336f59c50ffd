"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import program

# Database servers refuse to run as root.
SERVER_USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def server_folder():
    with tempfile.TemporaryDirectory(prefix="downwind-") as folder:
        if SERVER_USER:
            shutil.chown(folder, SERVER_USER)
        yield Path(folder)


@contextmanager
def postgres():
    """Yield the URL of the database `postgres`, for a superuser who needs no password."""
    programs = program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).resolve().parent
    port = free_port()
    with server_folder() as folder:

        def run(name, *arguments):
            command = [programs / name, "-D", folder / "data", *arguments]
            subprocess.run(command, user=SERVER_USER, cwd=folder, check=True, capture_output=True, timeout=120)

        run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        # A zone far from UTC shows up any code that leans on the server's.
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off -c timezone=Pacific/Auckland"
        run("pg_ctl", "start", "--wait", "--log", folder / "log", "-o", options)
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
