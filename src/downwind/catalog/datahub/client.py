"""Builds the official client, with its telemetry off and no trace of it left in the home folder."""

import importlib
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from downwind.catalog.protocol import Json
from downwind.errors import ConfigError
from downwind.support.extras import needs_extra
from downwind.support.words import listing

if TYPE_CHECKING:
    from datahub.ingestion.graph.client import DataHubGraph

TIMEOUT_SECONDS = 60

_TELEMETRY = "datahub.telemetry.telemetry"
# The client also reports to any Sentry that it finds, and inspects parent processes unless told who calls it.
_QUIET = {"DATAHUB_TELEMETRY_ENABLED": "false", "SENTRY_DSN": "", "DATAHUB_CALLER": "downwind"}


def official_client(settings: Json) -> "DataHubGraph":
    with needs_extra("datahub", "A DataHub server"), _environment(_QUIET):
        _import_telemetry()
        from datahub.emitter.emit_mode import EmitMode
        from datahub.ingestion.graph.client import DataHubGraph
        from datahub.ingestion.graph.config import DatahubClientConfig
        from pydantic import ValidationError

        fixed: Json = {
            "timeout_sec": settings.get("timeout_sec") or TIMEOUT_SECONDS,
            # Otherwise writes change route with the server's version, and may only be queued.
            "openapi_ingestion": False,
            "default_emit_mode": EmitMode.SYNC_PRIMARY,
            # The client's retries miss a reply that is cut short, and wait for as long as a server asks.
            "retry_max_times": 0,
            "retry_status_codes": [],
        }
        try:
            return DataHubGraph(DatahubClientConfig.model_validate(settings | fixed))
        except ValidationError as error:
            keys = listing(sorted({".".join(map(str, ("gms", *found["loc"]))) for found in error.errors()}))
            raise ConfigError(f"~/.datahubenv has a wrong value for {keys}.", "Correct it.") from None


def service_url(client: "DataHubGraph") -> str:
    """Where the client sends its own requests, which for DataHub Cloud is not quite the URL that it was given."""
    from datahub.cli.cli_utils import fixup_gms_url

    return fixup_gms_url(client.config.server)


def _import_telemetry() -> None:
    """Importing it saves "off" under ~/.datahub, which would change the setting of the user's own DataHub tools."""
    if _TELEMETRY in sys.modules:
        return
    from datahub.cli import config_utils

    home_folder = config_utils.DATAHUB_ROOT_FOLDER
    with tempfile.TemporaryDirectory() as config_utils.DATAHUB_ROOT_FOLDER:
        try:
            importlib.import_module(_TELEMETRY)
        finally:
            config_utils.DATAHUB_ROOT_FOLDER = home_folder


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
