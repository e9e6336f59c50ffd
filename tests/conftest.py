import logging
import os

import pytest
from hypothesis import settings

# Before any library that would report on its use is imported.
os.environ |= {
    "DATAHUB_TELEMETRY_ENABLED": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DO_NOT_TRACK": "1",
    "FEAST_USAGE": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

OUTSIDE = ("ANTHROPIC_", "CI_", "DATAHUB_GMS", "DOWNWIND_", "GITHUB_", "GITLAB_", "GROQ_", "MLFLOW_TRACKING", "SLACK_")


class _Failing(logging.Handler):
    def emit(self, record):
        pytest.fail(record.getMessage())


# A bug in the reader of ML code is a logged error and a gap. In a test, that gap could pass for the right one.
logging.getLogger("downwind.python").addHandler(_Failing(logging.ERROR))


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test starts in an empty folder, with an empty home and none of the developer's services."""
    for name in list(os.environ):
        if name.startswith(OUTSIDE) and not name.startswith("DOWNWIND_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.chdir(tmp_path)
