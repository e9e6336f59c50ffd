"""Spark in local mode, behind as much of DB-API as downwind uses. It stands where Databricks' driver would."""

import os
import sys
import tempfile
from contextlib import contextmanager
from unittest import mock

from tests.support.needs import library
from tests.support.trino import java

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    # Compiling a query takes far longer than running it on so few rows.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


class SparkConnection:
    def __init__(self, session):
        self._session = session

    def cursor(self):
        return SparkConnection(self._session)

    def execute(self, sql):
        self._frame = self._session.sql(sql)

    @property
    def description(self):
        return [(field.name, field.dataType.typeName(), *[None] * 5) for field in self._frame.schema]

    def fetchmany(self, size):
        """Through Arrow, as Databricks' driver does, so that a TIMESTAMP has a zone."""
        numbered = self._frame.toDF(*map(str, range(len(self._frame.columns))))
        return [tuple(row.values()) for row in numbered.toArrow().to_pylist()[:size]]

    def commit(self):
        pass

    def close(self):
        pass


@contextmanager
def spark():
    """Yield a connection."""
    library("pyspark")
    from pyspark.sql import SparkSession

    home = java().resolve().parents[1]
    environment = {"JAVA_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with tempfile.TemporaryDirectory(prefix="downwind-") as folder:
        with mock.patch.dict(os.environ, environment):
            session = SparkSession.builder.config(map=SETTINGS | {"spark.sql.warehouse.dir": folder}).getOrCreate()
        try:
            yield SparkConnection(session)
        finally:
            session.stop()
