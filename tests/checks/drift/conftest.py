import pytest

from tests.checks.drift.glossary import Glossary


@pytest.fixture
def glossary():
    return Glossary()
