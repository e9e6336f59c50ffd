"""A throwaway Trino server on loopback, whose catalog `memory` takes tables."""

import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

from tests.support.needs import ROOT, library, missing, program
from tests.support.postgres import free_port
from tests.support.repos import write

HOME = ROOT / ".tools/trino"
# Short queries on a short-lived server gain nothing from the optimising compiler.
JVM = ["-Xmx2G", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
SETTINGS = """
coordinator=true
node-scheduler.include-coordinator=true
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port={port}
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:{port}
plugin.dir=plugin
task.concurrency=1
"""


def java():
    """The one that came with Trino, if the machine's own would not do."""
    return own if (own := HOME / "bin/java").exists() else program("java")


@contextmanager
def trino():
    """Yield the port."""
    if not HOME.exists():
        missing("Trino", "run `make engines`")
    port, installed = free_port(), HOME / "opt/trino-server"
    with tempfile.TemporaryDirectory(prefix="downwind-") as name:
        catalog = {"etc/catalog/memory.properties": "connector.name=memory"}
        folder = write(name, {"etc/config.properties": SETTINGS.format(port=port), **catalog})
        (folder / "plugin").mkdir()
        (folder / "plugin/memory").symlink_to(installed / "plugin/memory")
        command = [
            java(),
            *JVM,
            "-Dconfig=etc/config.properties",
            *("-cp", installed / "lib/*", "io.trino.server.TrinoServer"),
        ]
        with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
            try:
                _wait(server, port, folder / "log")
                yield port
            finally:
                server.kill()


def _wait(server, port, log):
    """It takes statements some seconds before it knows of a node that can scan a table."""
    driver = library("trino")
    cursor = driver.dbapi.connect(
        "127.0.0.1", port, "test", catalog="memory", schema="default", max_attempts=1
    ).cursor()
    for _ in range(1000):
        assert server.poll() is None, log.read_text()[-3000:]
        with suppress(driver.exceptions.Error, driver.exceptions.HttpError):
            cursor.execute("create table if not exists ready as select 1 as one").fetchall()
            if cursor.execute("select * from ready").fetchall():
                return
        time.sleep(0.3)
    raise TimeoutError(log.read_text()[-3000:])
