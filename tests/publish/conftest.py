import pytest

from tests.support import github as github_api
from tests.support import gitlab as gitlab_api
from tests.support import slack as slack_api
from tests.support.shop import shop


@pytest.fixture
def export(monkeypatch):
    def set_all(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.fixture
def waits(monkeypatch):
    """The seconds that would have been waited between attempts."""
    asked = []
    monkeypatch.setattr("downwind.support.retry.pause", asked.append)
    return asked


@pytest.fixture
def github(export, tmp_path, monkeypatch):
    monkeypatch.delenv("GH_TOKEN", raising=False)
    with github_api.github() as stand_in:
        export(stand_in.environment(tmp_path))
        yield stand_in


@pytest.fixture
def gitlab(export, tmp_path):
    with gitlab_api.gitlab() as stand_in:
        export(stand_in.environment(tmp_path))
        yield stand_in


@pytest.fixture(params=["github", "gitlab"])
def forge(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def slack(export):
    with slack_api.slack() as stand_in:
        export({"SLACK_WEBHOOK_URL": stand_in.webhook})
        yield stand_in


@pytest.fixture
def repository(tmp_path, monkeypatch):
    folder = tmp_path / "shop"
    shop(folder)
    monkeypatch.chdir(folder)
    return folder
