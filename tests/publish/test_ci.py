import json

import pytest

from downwind.errors import InputError
from downwind.publish.pull_request import current_request


def test_there_is_no_request_outside_ci():
    assert current_request() is None


def test_github_enterprise_is_read_from_the_event(github):
    request = current_request()
    assert (request.origin, request.base, request.head) == (github.origin, "origin/main", github.head)
    assert request.api == f"{github.url}/api/v3"


@pytest.mark.parametrize(
    ("server", "api"), [("", "https://api.github.com"), ("https://git.acme.test/", "https://git.acme.test/api/v3")]
)
def test_a_container_without_the_event_file_reads_the_ref(export, server, api):
    export({"GITHUB_REPOSITORY": "acme/dbt", "GITHUB_REF": "refs/pull/7/merge", "GITHUB_EVENT_PATH": "absent.json"})
    export({"GITHUB_SERVER_URL": server, "GITHUB_BASE_REF": "release/2"})
    request = current_request()
    assert (request.number, request.base, request.api) == (7, "origin/release/2", api)


def test_a_push_is_no_request(github, export, tmp_path):
    (tmp_path / "event.json").write_text(json.dumps({"ref": "refs/heads/main"}))
    export({"GITHUB_REF": "refs/heads/main", "GITHUB_BASE_REF": ""})
    assert current_request() is None


def test_a_damaged_event_is_named(github, tmp_path):
    (tmp_path / "event.json").write_text("{")
    with pytest.raises(InputError, match=r"event\.json is not JSON"):
        current_request()


def test_a_merge_request_from_a_fork_belongs_to_its_target(gitlab, export):
    export({"CI_PROJECT_PATH": "someone/dbt", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""})
    request = current_request()
    assert (request.origin, request.base, request.head) == (gitlab.origin, "b" * 40, gitlab.head)


def test_a_merged_result_is_compared_with_the_tip_that_it_holds(gitlab, export):
    export({"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "c" * 40, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "d" * 40})
    request = current_request()
    assert (request.base, request.head) == ("c" * 40, "d" * 40)
