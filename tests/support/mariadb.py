"""A throwaway MariaDB server on loopback."""

import subprocess
import time
from contextlib import contextmanager

from tests.support.needs import program
from tests.support.postgres import SERVER_USER, free_port, server_folder


@contextmanager
def mariadb():
    """Yield the URL of the database `test`, for a user who needs no password."""
    install, serve = program("mariadb-install-db"), program("mariadbd", "/usr/sbin")
    port = free_port()
    with server_folder() as folder:
        shared = ["--no-defaults", f"--datadir={folder / 'data'}", "--innodb-log-file-size=8M"]
        quietly = {"user": SERVER_USER, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([install, *shared], check=True, timeout=120, **quietly)
        address = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder / 'socket'}"]
        options = ["--skip-grant-tables", "--default-time-zone=+12:00", "--character-set-server=utf8mb4"]
        with subprocess.Popen([serve, *shared, *address, *options], **quietly) as server:
            try:
                while not (folder / "socket").exists():
                    assert server.poll() is None, "MariaDB did not start"
                    time.sleep(0.05)
                yield f"mariadb://root@127.0.0.1:{port}/test"
            finally:
                server.kill()
