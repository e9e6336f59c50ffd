"""The company's git repository: `main`, and a branch that changes one column and tidies one model."""

import os
import subprocess
from pathlib import Path

from downwind.errors import ProjectError

PROJECT = Path(__file__).with_name("project")
_PULL_REQUEST = Path(__file__).with_name("pull_request")
_BRANCH = "distance-in-miles"
_IGNORED = b".downwind/\ndatapack/\nwarehouse.db\n"


def write_repository(folder: Path) -> None:
    main, edits = _files(PROJECT) | {".gitignore": _IGNORED}, _files(_PULL_REQUEST)
    history = _commit("main", "Model taxi trips", main) + _commit(_BRANCH, "Give distances in miles", edits, "main")
    _git(folder, "init", "--quiet", "--template=", f"--initial-branch={_BRANCH}")
    _git(folder, "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", given=history)
    _git(folder, "read-tree", "--reset", "-u", "HEAD")


def _files(folder: Path) -> dict[str, bytes]:
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()}


def _commit(branch: str, message: str, files: dict[str, bytes], parent: str = "") -> bytes:
    """In git's fast-import format, which needs no identity and runs none of the user's hooks."""
    header = f"commit refs/heads/{branch}\ncommitter downwind demo <> 0 +0000\ndata {len(message)}\n{message}\n"
    parts = [header.encode(), f"from refs/heads/{parent}\n".encode() if parent else b""]
    parts += [f"M 644 inline {name}\ndata {len(data)}\n".encode() + data + b"\n" for name, data in files.items()]
    return b"".join(parts)


def _git(folder: Path, *arguments: str, given: bytes = b"") -> None:
    # Inside a git hook, these variables would point git at the user's own repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        subprocess.run(["git", *arguments], cwd=folder, env=environment, input=given, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ProjectError("The demo could not make its git repository.", "Install git 2.28 or later.") from error
