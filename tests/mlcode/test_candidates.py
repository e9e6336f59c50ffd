import subprocess
import sys

import pytest

from downwind.mlcode import find_models
from downwind.repository.folders import Folder, checked_out
from downwind.repository.git import Commit, Repository
from tests.mlcode.reading import models_in
from tests.support.repos import commit, repository, write


def create(name):
    return f"create model {name} options(model_type='kmeans') as select * from users"


def test_every_kind_of_revision_finds_the_same_files(tmp_path):
    before = {"a.py": "hit", "b.py": "hit", "c.py": "miss", "d.txt": "hit", ".e/f.py": "hit", "g h/é:.py": "x\nhit"}
    git = Repository(repository(tmp_path, before))
    base = Commit(git, git.entries(git.commit("HEAD")), "")
    commit(tmp_path, {"b.py": "miss", "c.py": "hit"})
    head = Commit(git, git.entries(git.commit("HEAD")), "")
    write(tmp_path, {"a.py": None, "new.py": "hit"})

    assert base.matching((".py",), "^hit") == ["a.py", "b.py", "g h/é:.py"]
    assert head.matching((".py",), "^hit") == ["a.py", "c.py", "g h/é:.py"]
    for files in (checked_out(tmp_path), Folder(tmp_path)):
        assert files.matching((".py",), "^hit") == ["c.py", "g h/é:.py", "new.py"]


def test_a_search_is_of_the_projects_folder(tmp_path):
    git = Repository(repository(tmp_path, {"a.py": "hit", "inner/b.py": "hit"}))
    assert Commit(git, git.entries("HEAD"), "inner").matching((".py",), "hit") == ["b.py"]


@pytest.mark.parametrize("folder", ["tests", "ml/tests", "venv", "lib/site-packages", "vendor", "dbt_packages", ".tox"])
def test_tests_and_other_peoples_code_hold_no_model(tmp_path, folder):
    assert models_in(tmp_path, {f"{folder}/m.sql": create("m")}) == {}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "abc"),
        ({"folders": []}, ""),
        ({"folders": ["ml"]}, "ab"),
        ({"folders": ["mlops/c.sql", "tests"]}, "cd"),
        ({"exclude": ["ml"]}, "c"),
        ({"exclude": ["*/scratch", "mlops/*.sql"]}, "a"),
    ],
)
def test_folders_and_exclusions(tmp_path, options, expected):
    paths = {"a": "ml", "b": "ml/scratch", "c": "mlops", "d": "tests"}
    files = {f"{folder}/{name}.sql": create(name) for name, folder in paths.items()}
    assert "".join(models_in(tmp_path, files, **options)) == expected


def test_a_link_out_of_the_repository_is_not_followed(tmp_path):
    outside = write(tmp_path / "outside", {"m.sql": create("m")})
    root = repository(tmp_path / "repo", {"README.md": ""})
    (root / "m.sql").symlink_to(outside / "m.sql")
    (root / "folder").symlink_to(outside)
    assert find_models(checked_out(root)).models == find_models(Folder(root)).models == ()
    commit(root, {})
    assert find_models(checked_out(root)).models == ()


def test_other_peoples_code_is_not_even_opened(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("downwind.repository.folders.read_text", lambda file, **_: opened.append(file.name) or "")
    find_models(Folder(write(tmp_path, {"venv/lib.py": "", ".venv/lib.py": "", "ml/ours.py": ""}), ""))
    assert opened == ["ours.py"]


def test_no_reader_loads_without_a_candidate(tmp_path):
    repository(tmp_path, {"app.py": "print('hello')"})
    script = (
        "import sys, pathlib, downwind.mlcode, downwind.repository.folders as folders;"
        "downwind.mlcode.find_models(folders.checked_out(pathlib.Path()));"
        "print([name for name in sys.modules if name.endswith(('.merging', '.interpreter'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[]\n"
