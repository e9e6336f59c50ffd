"""Opens each kind of catalog that the same tests run on."""

import os
from contextlib import closing, contextmanager
from pathlib import Path

from downwind.catalog.datahub import connect
from downwind.catalog.embedded import EmbeddedCatalog
from tests.support.datahub import datahub

LIVE_URL = os.environ.get("DOWNWIND_TEST_GMS")
LIVE_TOKEN = os.environ.get("DOWNWIND_TEST_GMS_TOKEN", "")


@contextmanager
def opened(kind, monkeypatch):
    """`embedded`, `live`, or a version of the stand-in."""
    if kind == "embedded":
        with closing(EmbeddedCatalog(Path("catalog.db"), create=True)) as catalog:
            yield catalog
    elif kind == "live":
        monkeypatch.setenv("DATAHUB_GMS_TOKEN", LIVE_TOKEN)
        with closing(connect(LIVE_URL)) as catalog:
            yield catalog
    else:
        with datahub(kind) as hub, closing(connect(hub.url)) as catalog:
            yield catalog


def kinds(*versions):
    return ["embedded", *versions, *(["live"] if LIVE_URL else [])]
