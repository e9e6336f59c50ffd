"""A job learns what has become of its request."""

import pytest

from downwind.errors import ServiceError
from downwind.publish.pull_request import current_request
from downwind.publish.standing import is_outdated, was_merged
from tests.support.http import Reply


@pytest.mark.parametrize("state", ["merged", "abandoned"])
def test_a_merged_request_is_told_from_an_abandoned_one(forge, export, tmp_path, state):
    forge.state = state
    export(forge.environment(tmp_path))
    assert was_merged(current_request()) == (state == "merged")


@pytest.mark.parametrize("reply", [Reply({"message": "403 Forbidden"}, 403), Reply({})])
def test_a_merge_is_never_guessed(gitlab, reply):
    gitlab.intercept = lambda request: reply
    with pytest.raises(ServiceError):
        was_merged(current_request())


@pytest.mark.parametrize(
    ("state", "head", "outdated"),
    [("open", "a", False), ("open", "c", True), ("abandoned", "a", True), ("merged", "a", False)],
)
def test_a_job_is_outdated_by_a_push_or_by_abandonment(forge, state, head, outdated):
    forge.state, forge.head = state, head * 40
    assert is_outdated(current_request()) == outdated


def test_a_job_that_cannot_ask_is_taken_for_current(forge):
    forge.intercept = lambda request: Reply({"message": "Forbidden"}, 403)
    assert not is_outdated(current_request())
