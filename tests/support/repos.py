"""dbt projects and real git repositories, written from mappings of path to text."""

import subprocess
from pathlib import Path

IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


def write(folder, files):
    """Text or bytes are written as they are. None deletes."""
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def dbt_files(files, *, settings="", adapter="duckdb"):
    """These files in a project called `shop`, which builds in `warehouse.analytics`.

    `settings` is added to dbt_project.yml. With no adapter there is no profile.
    """
    place = "path: warehouse.duckdb" if adapter == "duckdb" else "database: warehouse"
    profile = f"shop:\n  target: prod\n  outputs:\n    prod: {{type: {adapter}, {place}, schema: analytics}}\n"
    project = {"dbt_project.yml": f"name: shop\nprofile: shop\n{settings}"}
    return project | ({"profiles.yml": profile} if adapter else {}) | files


def git(folder, *arguments):
    done = subprocess.run(["git", *IDENTITY, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files, message="Edit"):
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)


def repository(folder, files):
    """A repository with these files on `main`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch", "main")
    commit(folder, files, "Start")
    return Path(folder)


def pull_request(folder, files, changes):
    """A repository with `files` on `main`, checked out on the branch `feature`, which commits `changes`."""
    repository(folder, files)
    git(folder, "switch", "--quiet", "--create", "feature")
    commit(folder, changes)
    return Path(folder)


def two_folders(folder, files, changes):
    """The base and the head, with no git."""
    return write(Path(folder, "base"), files), write(write(Path(folder, "head"), files), changes)
