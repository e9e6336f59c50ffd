"""A real git repository goes through a pull request's life, by way of the command line."""

import pytest

from downwind.catalog import open_catalog
from downwind.config import Config
from tests.support import cli
from tests.support.github import FORK_TOKEN
from tests.support.llm import language_model
from tests.support.repos import commit, git
from tests.support.shop import incidents, trips


@pytest.fixture
def job(forge, slack, repository, export, tmp_path):
    """Runs CI on the commit that is checked out. Gives the exit code, the incidents and how often Slack was told."""

    def run(*options):
        forge.head, head, base = git(repository, "rev-parse", "feature", "HEAD", "main").split()
        export(forge.environment(tmp_path, head=head) | {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base})
        result = cli.run("review", "--comment", "--write", "--notify", *options)
        assert len(forge.comments) == 1, result.stderr
        return result.exit_code, incidents(repository / ".downwind" / "catalog.db"), len(slack.messages)

    return run


def test_one_comment_and_one_incident_follow_a_request(job, forge, repository):
    assert job() == (1, ["ACTIVE"], 1)
    assert "fare_model" in forge.bodies[0]

    commit(repository, trips("id, fare, 1 as version"))
    assert job() == (1, ["ACTIVE"], 1)
    assert forge.head[:12] in forge.bodies[0]

    commit(repository, trips("id, miles, fare, 1 as version"))
    assert job() == (0, ["RESOLVED"], 2)
    assert "fare_model" not in forge.bodies[0]

    commit(repository, trips("id, fare"))
    assert job() == (1, ["ACTIVE"], 3)

    forge.state = "abandoned"
    assert job("--closed") == (0, ["RESOLVED"], 4)
    assert "is closed" in forge.bodies[0]
    assert forge.writes.count("POST") == 1
    assert job() == (1, ["RESOLVED"], 4)


@pytest.mark.parametrize(("severity", "state"), [("high", "ACTIVE"), ("medium", "RESOLVED")])
def test_a_merge_leaves_a_serious_incident_open_and_is_no_good_news(job, forge, repository, severity, state):
    (repository / "downwind.toml").write_text(f'[severity]\ntrained_deployed_model = "{severity}"')
    job()
    forge.state = "merged"
    assert job("--closed") == (0, [state], 1)


def test_the_rerun_of_an_earlier_push_resolves_nothing(job, forge, repository):
    commit(repository, trips("id, miles, fare"))
    commit(repository, trips("id, fare"))
    job()
    git(repository, "switch", "--quiet", "--detach", "HEAD~")
    assert job() == (0, ["ACTIVE"], 1)
    assert "fare_model" in forge.bodies[0]


def test_a_fork_is_reviewed_against_the_local_catalog_and_keeps_its_verdict(github, repository, export, tmp_path):
    export({"GITHUB_TOKEN": FORK_TOKEN, "DATAHUB_GMS_URL": "", "DATAHUB_GMS_TOKEN": ""})
    result = cli.run("review", "--comment")
    assert (result.exit_code, result.stderr.count("Could not comment")) == (1, 1)
    assert "fare_model" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert cli.run("review", "--comment", "--fail-on", "never").exit_code == 0


def test_annotations_leave_a_report_on_stdout_whole(github, repository):
    assert cli.report("review", "--comment")["status"] == "findings"
    assert "::error file=models/trips.sql" in cli.run("review", "--comment").stderr


def test_a_shallow_clone_is_told_to_deepen_and_gets_no_comment(github, repository, tmp_path, monkeypatch):
    git(repository, "switch", "--quiet", "main")
    commit(repository, {"models/other.sql": "select 1 as one"})
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", "--branch=feature", repository.as_uri(), "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    result = cli.run("review", "--comment")
    assert (result.exit_code, github.requests) == (2, [])
    assert "fetch-depth: 0" in result.stderr


def test_a_failed_narration_leaves_the_whole_report(repository):
    plain, narrated = cli.run("review", "--base", "main"), cli.run("review", "--base", "main", "--narrate")
    assert (narrated.exit_code, narrated.stdout) == (1, plain.stdout)
    assert "GROQ_API_KEY" in narrated.stderr


def test_one_call_words_the_comment_the_incident_and_the_chat(github, slack, repository, export):
    with language_model() as model:
        export(model.environment("groq"))
        result = cli.run("review", "--narrate", "--comment", "--write", "--notify")
    assert (result.exit_code, len(model.requests)) == (1, 1)
    with open_catalog(None, Config()) as catalog:
        incident = str(catalog.read(catalog.search("incident")))
    assert all("In short" in text for text in (result.stdout, github.bodies[0], slack.texts[0], incident))
