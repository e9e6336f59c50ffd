from itertools import permutations

import pytest

from downwind.config.settings import ReviewSettings
from downwind.errors import ConfigError, ProjectError
from downwind.project import open_revisions
from downwind.repository.folders import Folder, checked_out
from tests.support.repos import commit, dbt_files, git, pull_request, repository, write

FILES = dbt_files({"models/a.sql": "select 1 as x\n", "models/b.sql": "select x from {{ ref('a') }}\n"})
EDIT = {"models/b.sql": "select x + 1 as x from {{ ref('a') }}\n"}
PACKAGE = {
    "dbt_packages/tools/dbt_project.yml": "name: tools",
    "dbt_packages/tools/macros/twice.sql": "{% macro twice(x) %}{{ x }} * 2{% endmacro %}",
}


def opened(folder, base="main", head=None, **options):
    return open_revisions(folder, base, head, ReviewSettings(), **options)


def below(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_what_main_gained_since_the_branch_began_is_not_part_of_the_change(tmp_path):
    repo = pull_request(tmp_path / "repo", FILES, EDIT)
    git(repo, "switch", "main")
    commit(repo, {"models/later.sql": "select 2 as y"})
    found = opened(repo, head="feature")
    assert (found.edited, found.branch) == ({"b"}, "feature")
    assert found.base.table("later") is None


def test_the_head_is_the_working_tree_unless_one_is_named(tmp_path):
    repo = repository(tmp_path / "repo", FILES | {".gitignore": "scratch.sql"})
    write(repo, {"models/b.sql": None, "models/new.sql": "select 3 as z", "models/scratch.sql": "select 4"})
    assert opened(repo).edited == {"b", "new"}
    assert opened(repo, head="HEAD").edited == set()


def test_reading_leaves_the_repository_untouched(tmp_path):
    repo = pull_request(tmp_path / "repo", FILES, EDIT)
    write(repo, {"models/a.sql": FILES["models/a.sql"]})
    before = {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}
    assert opened(repo).edited == {"b"}
    assert {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()} == before


def test_a_shallow_clone_says_how_to_deepen_it(tmp_path):
    origin = pull_request(tmp_path / "origin", FILES, EDIT)
    git(tmp_path, "clone", "--depth", 1, "--no-single-branch", origin.as_uri(), "both")
    git(tmp_path, "clone", "--depth", 1, origin.as_uri(), "one")
    for clone in ("both", "one"):
        with pytest.raises(ProjectError, match=r"shallow clone.*--unshallow"):
            opened(tmp_path / clone)


def test_a_branch_that_only_the_remote_has_is_found(tmp_path):
    git(tmp_path, "clone", pull_request(tmp_path / "origin", FILES, EDIT), "clone")
    assert opened(tmp_path / "clone").edited == {"b"}


@pytest.mark.parametrize(("base", "says"), [("mian", "Did you mean main"), ("--output=x", "nor a revision")])
def test_an_unknown_revision(tmp_path, base, says):
    with pytest.raises(ProjectError, match=says):
        opened(repository(tmp_path / "repo", FILES), base)


def test_no_repository(tmp_path):
    with pytest.raises(ProjectError, match="not in a git repository"):
        opened(write(tmp_path / "plain", FILES))


def test_a_branch_wins_over_a_folder_of_its_name(tmp_path):
    (tmp_path / "main").mkdir()
    assert opened(pull_request(tmp_path / "repo", FILES, EDIT)).edited == {"b"}


def test_a_moved_file_is_the_same_table(tmp_path):
    moved = {"models/a.sql": None, "models/staging/a.sql": FILES["models/a.sql"]}
    found = opened(pull_request(tmp_path / "repo", FILES, moved))
    assert found.base.table("a") == found.head.table("a")
    assert found.head.node("a").path == "models/staging/a.sql"


@pytest.mark.parametrize("start", ["", "data/dbt", "data/dbt/models"])
def test_a_project_in_a_subfolder_is_found_from_above_and_within(tmp_path, start):
    repo = pull_request(tmp_path / "repo", below("data/dbt", FILES), below("data/dbt", EDIT))
    found = opened(repo / start)
    assert (found.edited, found.head.node("b").path) == ({"b"}, "data/dbt/models/b.sql")


def test_projects_of_one_name_go_by_their_folders(tmp_path):
    repo = pull_request(tmp_path / "repo", below("one", FILES) | below("two", FILES), below("two", EDIT))
    assert opened(repo).edited == {"two.b"}


def test_a_project_that_moves_is_still_compared(tmp_path):
    changes = dict.fromkeys(below("old", FILES)) | below("new", FILES | EDIT)
    assert opened(pull_request(tmp_path / "repo", below("old", FILES), changes)).edited == {"b"}


def test_a_new_project_adds_every_table(tmp_path):
    found = opened(pull_request(tmp_path / "repo", {"README": "soon"}, FILES))
    assert (found.edited, found.base.names()) == ({"a", "b"}, [])


def test_packages_that_git_ignores_serve_both_revisions(tmp_path):
    files = FILES | PACKAGE | {".gitignore": "dbt_packages", "models/a.sql": "select {{ tools.twice(1) }} as x"}
    found = opened(pull_request(tmp_path / "repo", files, EDIT), head="feature")
    assert found.edited == {"b"}
    assert [side.table("a").queries[0].sql for side in (found.base, found.head)] == ["select 1 * 2 as x"] * 2


def test_a_local_package_is_read_at_each_revision(tmp_path):
    project = FILES | {"packages.yml": "packages:\n- local: ../tools", "models/a.sql": "select {{ tools.twice(1) }}"}
    files = below("dbt", project) | {path.removeprefix("dbt_packages/"): text for path, text in PACKAGE.items()}
    changes = {"tools/macros/twice.sql": "{% macro twice(x) %}{{ x }} + {{ x }}{% endmacro %}"}
    assert opened(pull_request(tmp_path / "repo", files, changes) / "dbt").edited == {"a"}


def test_other_line_endings_and_a_byte_order_mark_are_no_change(tmp_path):
    resaved = {path: text.replace("\n", "\r\n").encode("utf-8-sig") for path, text in FILES.items()}
    assert opened(pull_request(tmp_path / "repo", FILES, resaved)).edited == set()


@pytest.mark.parametrize("head", [None, "HEAD"])
def test_links_are_followed_only_inside_the_repository(tmp_path, head):
    write(tmp_path, {"private.txt": "not for the report"})
    repo = pull_request(tmp_path / "repo", FILES, {"shared/c.sql": "select 3 as z"})
    (repo / "models/shared").symlink_to("../shared")
    (repo / "models/leak.sql").symlink_to(tmp_path / "private.txt")
    commit(repo, {})
    found = opened(repo, head=head)
    assert found.head.table("c").queries[0].sql == "select 3 as z"
    assert "outside the repository" in found.head.table("leak").problem
    assert not found.head.source_text("leak")


@pytest.mark.parametrize("where", ["commit", "folder"])
def test_folders_that_link_to_each_other_are_listed_once_behind_each_link(tmp_path, where):
    repo = repository(tmp_path, {f"d{n}/notes.txt": "x" for n in range(5)})
    for one, other in permutations(range(5), 2):
        (repo / f"d{one}/to{other}").symlink_to(f"../d{other}")
    commit(repo, {})
    files = checked_out(repo) if where == "commit" else Folder(repo)
    notes = [path for path in files.under("d0") if path.endswith("notes.txt")]
    assert {"d0/notes.txt", "d0/to4/notes.txt"} <= set(notes)
    assert len(notes) == 1 + 4 * 5


def test_a_file_past_the_size_limit_is_one_table_s_problem(tmp_path, monkeypatch):
    monkeypatch.setattr("downwind.repository.git.MAX_TEXT_BYTES", 200)
    found = opened(pull_request(tmp_path / "repo", FILES, {"models/big.sql": "select 1" + " " * 999}), head="HEAD")
    assert "larger than" in found.head.table("big").problem
    assert found.head.table("b").reads == {"a"}


def test_a_submodule_that_moves_is_a_gap(tmp_path):
    repo = pull_request(tmp_path / "repo", FILES, {})
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{git(repo, 'rev-parse', 'HEAD')},models/vendor")
    git(repo, "commit", "--message", "Add a submodule")
    assert [gap.subject for gap in opened(repo, head="HEAD").gaps] == ["models/vendor"]


@pytest.mark.parametrize(
    ("options", "says"), [({"dialect": "snowflak"}, "Did you mean snowflake"), ({"manifest": "m.json"}, "Give both")]
)
def test_wrong_options(tmp_path, options, says):
    with pytest.raises(ConfigError, match=says):
        opened(tmp_path, **options)
