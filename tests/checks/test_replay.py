"""`downwind replay`."""

import pytest

import downwind
from tests.support.cli import report, run
from tests.support.repos import commit, dbt_files, git, repository, write

TRIPS = "select id, meters / 1000 as km, stops, minutes from raw.trips"
TRAIN = """import pandas as pd
from sklearn.linear_model import Ridge
from ml.columns import FEATURES

rows = pd.read_sql("select * from trips", engine)
Ridge().fit(rows[FEATURES], rows["minutes"])
"""
FILES = dbt_files({"models/trips.sql": TRIPS}) | {
    "ml/eta.py": TRAIN,
    "ml/columns.py": 'FEATURES = ["km"]',
    "downwind.toml": "[models.eta]\ndeployed = true\n",
}


@pytest.fixture
def history():
    repository(".", FILES)
    commit(".", {"models/trips.sql": f"-- Rides\n{TRIPS}"}, "Explain")
    git(".", "switch", "--quiet", "--create", "miles")
    commit(".", {"models/trips.sql": TRIPS.replace("1000", "1600")}, "Use miles")
    commit(".", {"models/trips.sql": TRIPS.replace("1000", "1609")}, "Be exact")
    git(".", "switch", "--quiet", "main")
    git(".", "merge", "--quiet", "--no-ff", "--message", "Merge miles", "miles")
    commit(".", {"queries/report.prql": "from trips"}, "Add a report \x1b[2J")


def test_each_merged_commit_gets_its_verdict_and_its_models(history):
    got = report("replay")
    assert [(each["outcome"], each["models"]) for each in got["commits"]] == [
        ("incomplete", []),
        ("failed", ["eta"]),
        ("passed", []),
    ]
    (remedy,) = got["remedies"]
    assert "`exclude`" in remedy["hint"]
    assert (remedy["subjects"], remedy["frees"]) == (["queries/report.prql"], [got["commits"][0]["id"]])


def test_the_text_sums_up_and_the_exit_code_is_no_verdict(history):
    result = run("replay")
    assert result.exit_code == 0
    assert "Of 3 commits, 2 would have been stopped: 1 by a finding and 1 by a gap." in result.stdout
    assert "reaches eta" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_gap_that_recurs_has_one_remedy():
    job = 'spark.table("{}").write.saveAsTable(input())'
    repository(".", {"job.py": job.format("a")})
    commit(".", {"job.py": job.format("b")})
    commit(".", {"job.py": job.format("c")})
    assert [(each.subjects, len(each.frees)) for each in downwind.replay().remedies] == [(("job.py",), 2)]


def test_the_text_gives_the_first_remedies_and_names_the_rest():
    job, paths = 'spark.table("{}").write.saveAsTable(input())', [f"nightly-jobs/load_{n}.py" for n in range(7)]
    repository(".", dict.fromkeys(paths, job.format("a")))
    commit(".", dict.fromkeys(paths, job.format("b")))
    text = run("replay").stdout
    assert text.count("had this gap") == 5
    assert all(path in text for path in paths)


def test_a_setting_can_be_tried_before_it_is_committed(history):
    write(".", {"downwind.toml": '[review]\nexclude = ["queries/*"]\n'})
    assert [each.outcome for each in downwind.replay(commits=1).commits] == ["passed"]


def test_what_commits_share_changes_no_answer():
    """The model's features move to another file and column, and each edit to SQL meets the code of its own day."""
    repository(".", FILES)
    sql = TRIPS
    for step, code in enumerate(
        [
            {"ml/columns.py": 'FEATURES = ["stops"]'},
            {"ml/columns.py": None, "ml/columns/__init__.py": 'FEATURES = ["km"]'},
            {"ml/eta.py": "print('retired')"},
            {"ml/eta.py": TRAIN},
        ]
    ):
        commit(".", code)
        commit(".", {"models/trips.sql": (sql := sql.replace(" as km", f" + {step + 1} as km"))})
    replayed = downwind.replay().commits
    assert [each.models for each in replayed[::2]] == [("eta",), (), ("eta",), ()]
    for each in replayed:
        alone = downwind.review(base=f"{each.id}^", head=each.id)
        assert ([found.id for found in each.findings], each.gaps) == (
            [found.id for found in alone.findings],
            alone.gaps,
        )


def test_a_commit_that_cannot_be_reviewed_does_not_end_the_rest():
    repository(".", FILES)
    commit(".", {"README.md": "Trips"})
    commit(".", {"dbt_project.yml": "name: [shop"})
    commit(".", {"dbt_project.yml": FILES["dbt_project.yml"]})
    outcomes = [each.outcome for each in downwind.replay().commits]
    assert (outcomes[1], outcomes[2]) == ("error", "passed")


def test_commits_from_before_the_project_are_left_out():
    repository(".", {"README.md": "Trips"})
    commit(".", {"README.md": "All trips"})
    commit(".", {f"transform/{path}": text for path, text in dbt_files({"models/trips.sql": TRIPS}).items()}, "Add dbt")
    replayed = downwind.replay()
    assert [each.subject for each in replayed.commits] == ["Add dbt"]
    assert replayed.notes == ("Any commits from before transform was there are left out.",)


def test_a_shallow_clone_says_how_to_get_the_rest(history, tmp_path):
    git(".", "clone", "--quiet", "--depth=1", f"file://{git('.', 'rev-parse', '--show-toplevel')}", tmp_path / "ci")
    result = run("replay", tmp_path / "ci")
    assert result.exit_code == 2
    assert "git fetch --unshallow" in result.stderr
