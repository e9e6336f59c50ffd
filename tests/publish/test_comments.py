import re

import pytest
from msgspec.structs import replace

from downwind.config import Config, load_config
from downwind.errors import ConfigError
from downwind.publish.comments import comment
from downwind.render.content.verdict import verdict
from tests.support import reports
from tests.support.github import FORK_TOKEN, PERSONAL_TOKEN
from tests.support.http import Reply

FOUND, CLEAN, CONFIG = reports.review_report(), reports.clean_report(), Config()
INCOMPLETE = replace(CLEAN, gaps=(reports.GAP,), checked=())
CLOSED = replace(CLEAN, closed="abandoned")


def outside_code(markdown):
    """What GitHub searches for mentions and references."""
    unfenced = re.sub(r"^(`{3,})\w*\n.*?^\1$", "", markdown, flags=re.DOTALL | re.MULTILINE)
    return re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", unfenced)


def test_one_comment_follows_the_request(forge):
    assert comment(FOUND, CONFIG) == [f"Commented on {forge.origin}."]
    assert "fare_model" in forge.bodies[0]
    assert comment(FOUND, CONFIG) == [f"The comment is up to date on {forge.origin}."]
    assert comment(CLEAN, CONFIG) == [f"Updated the comment on {forge.origin}."]
    [body] = forge.bodies
    assert verdict(CLEAN).summary in body
    assert "fare_model" not in body
    assert len(forge.writes) == 2


@pytest.mark.parametrize("report", [CLEAN, INCOMPLETE])
def test_a_request_that_never_had_a_finding_gets_no_comment(forge, report):
    comment(report, CONFIG)
    comment(CLOSED, CONFIG)
    assert forge.writes == []


@pytest.mark.parametrize(("fail_on", "is_called"), [("high", True), ("critical", False), ("never", False)])
def test_code_owners_are_mentioned_when_their_model_fails_the_check(forge, fail_on, is_called):
    finding = FOUND.findings[0]
    owners = ("@acme/ml", "ana@acme.test")
    model = replace(finding.impacts[0], severity="high", owners=("@declared", *owners), code_owners=owners)
    comment(replace(FOUND, findings=(replace(finding, impacts=(model,)),)), Config(fail_on=fail_on))
    assert re.findall(r"@[\w/]+", outside_code(forge.bodies[0])) == ["@acme/ml"] * is_called


def test_a_gap_does_not_become_an_all_clear(forge):
    comment(FOUND, CONFIG)
    comment(INCOMPLETE, CONFIG)
    assert "could not be checked" in forge.bodies[0]


def test_closing_keeps_the_last_review_and_reopening_replaces_it(forge):
    comment(FOUND, CONFIG)
    [opened] = forge.bodies
    comment(CLOSED, CONFIG)
    comment(CLOSED, CONFIG)
    [closed] = forge.bodies
    assert closed.count("is closed") == 1
    assert closed.endswith(opened.partition("\n")[2])
    comment(FOUND, CONFIG)
    assert forge.bodies == [opened]


def test_two_thousand_assets_fit_one_comment_even_when_it_is_closed(github):
    report = reports.huge_report(2000, findings=40)
    comment(report, CONFIG)
    assert "Marked" in comment(CLOSED, CONFIG)[0]
    [body] = github.bodies
    assert len(body.encode()) <= 65_536
    assert body.startswith("<!-- downwind")
    assert body.count("<details>") == body.count("</details>")
    assert verdict(report).summary in body
    assert re.search(r"\d more", body)


@pytest.mark.parametrize("token", [FORK_TOKEN, ""])
def test_a_fork_gets_the_job_summary_and_one_warning(github, export, tmp_path, waits, token):
    export({"GITHUB_TOKEN": token})
    [warning] = comment(FOUND, CONFIG)
    assert "pull-requests: write" in warning
    assert "job summary" in warning
    assert "fare_model" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert (github.bodies, waits) == ([], [])


def test_a_summary_that_cannot_be_written_is_not_promised(github, export, tmp_path):
    export({"GITHUB_TOKEN": FORK_TOKEN, "GITHUB_STEP_SUMMARY": str(tmp_path)})
    assert "job summary" not in comment(FOUND, CONFIG)[0]


def test_the_job_token_of_gitlab_is_not_tried(gitlab, export):
    export({"GITLAB_TOKEN": ""})
    assert "CI_JOB_TOKEN cannot write" in comment(FOUND, CONFIG)[0]
    assert gitlab.requests == []


def test_outside_a_request_it_says_so():
    assert "not the CI job of a pull request" in comment(FOUND, CONFIG)[0]


def test_the_oldest_of_twins_is_kept_and_other_comments_are_left_alone(forge):
    comment(replace(FOUND, project="ads"), CONFIG)
    comment(FOUND, CONFIG)
    ads, ours = forge.bodies
    oldest = forge.comments[1]["id"]
    forge.add(ours)
    forge.add(f"> {ours}", person="reader")
    forge.add(ours, person="reader")
    comment(CLEAN, CONFIG)
    assert forge.comments[1]["id"] == oldest
    assert verdict(CLEAN).summary in forge.bodies[1]
    assert [forge.bodies[0], *forge.bodies[2:]] == [ads, f"> {ours}", ours]


def test_runs_that_post_at_once_end_with_one_comment(forge):
    forge.intercept = lambda request: forge.add(request.json["body"]) if request.method == "POST" else None
    comment(FOUND, CONFIG)
    assert len(forge.bodies) == 1


def test_a_personal_token_finds_its_own_comment(github, export):
    export({"GITHUB_TOKEN": PERSONAL_TOKEN})
    comment(FOUND, CONFIG)
    comment(CLEAN, CONFIG)
    assert github.writes == ["POST", "PATCH"]


def test_a_job_of_an_earlier_push_does_not_clear_the_findings_of_a_later_one(forge, export, tmp_path):
    comment(FOUND, CONFIG)
    export(forge.environment(tmp_path, head="0" * 40))
    assert "later push" in comment(CLEAN, CONFIG)[0]
    forge.head = "0" * 40
    assert "Updated" in comment(CLEAN, CONFIG)[0]


@pytest.fixture
def crowded(forge):
    """Ours is comment 231 of 250."""
    for number in range(250):
        comment(FOUND, CONFIG) if number == 230 else forge.add(f"Remark {number}", person="reader")
    return forge


def test_the_comment_is_found_on_any_page(crowded):
    comment(CLEAN, CONFIG)
    assert len(crowded.bodies) == 250
    assert verdict(CLEAN).summary in crowded.bodies[230]


@pytest.mark.parametrize("failure", [Reply("", 500), Reply("<html>"), Reply({"message": "Moved"})])
def test_nothing_is_posted_when_a_page_does_not_load(crowded, waits, failure):
    crowded.intercept = lambda request: failure if request.query.get("page") == "2" else None
    assert "Could not comment" in comment(FOUND, CONFIG)[0]
    assert crowded.writes == ["POST"]


@pytest.mark.parametrize("text", reports.HOSTILE)
def test_names_ping_nobody_and_run_nothing(gitlab, text):
    comment(reports.hostile_report(text), CONFIG)
    assert "up to date" in comment(reports.hostile_report(text), CONFIG)[0]
    assert not re.search(r"@\w|#12|^\s*/", outside_code(gitlab.bodies[0]), re.MULTILINE)


def test_only_mapped_owners_are_mentioned(github, tmp_path):
    (tmp_path / "downwind.toml").write_text('[comment.mentions]\npricing = "@acme/pricing"')
    comment(FOUND, load_config())
    assert set(re.findall(r"@[\w/]+", outside_code(github.bodies[0]))) == {"@acme/pricing"}


def test_a_mention_is_one_handle(tmp_path):
    (tmp_path / "downwind.toml").write_text('[comment.mentions]\npricing = "@one\\n/merge"')
    with pytest.raises(ConfigError, match="must be one handle"):
        load_config()


@pytest.mark.parametrize(("refusals", "comments"), [(1, 1), (9, 0)])
def test_a_rate_limit_is_waited_out_a_few_times(github, waits, refusals, comments):
    limits = [Reply({"message": "Slow down"}, 403, {"retry-after": 2})] * refusals
    github.intercept = lambda request: limits.pop() if limits and request.method == "POST" else None
    comment(reports.huge_report(130, findings=65), CONFIG)
    assert len(github.bodies) == comments
    assert waits == [2] * min(refusals, 2)


def test_a_namesake_project_in_another_folder_leaves_the_comment_alone(forge):
    comment(replace(FOUND, folder="ads/sql"), CONFIG)
    comment(replace(CLEAN, folder="billing/sql"), CONFIG)
    [body] = forge.bodies
    assert "fare_model" in body
    assert "`ads/sql`" in body
