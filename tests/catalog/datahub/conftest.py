from contextlib import closing

import pytest

from downwind.catalog.datahub import connect
from tests.support.datahub import datahub


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that retries would have waited."""
    waited = []
    monkeypatch.setattr("downwind.support.retry.pause", waited.append)
    return waited


@pytest.fixture
def hub():
    with datahub() as hub:
        yield hub


@pytest.fixture
def catalog(hub):
    with closing(connect(hub.url)) as catalog:
        hub.requests.clear()
        yield catalog
