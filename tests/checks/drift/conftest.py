import pytest

from tests.checks.drift.checkout import Shop
from tests.checks.drift.glossary import Glossary


@pytest.fixture
def glossary():
    return Glossary()


@pytest.fixture
def shop(tmp_path, monkeypatch):
    return Shop(tmp_path, monkeypatch)
