"""The file in which `--ack` records the commit at which each definition was accepted. It is to be committed."""

import json
import re
from pathlib import Path

from downwind.errors import InputError
from downwind.support.files import read_text, replace_text

ACCEPTED_FILE = "downwind-accepted.json"
EVERYTHING = "*"


def read_accepted_commits(folder: Path) -> dict[str, str]:
    path = folder / ACCEPTED_FILE
    try:
        found = json.loads(read_text(path)) if path.exists() else {}
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict) or not all(re.fullmatch(r"[0-9a-f]{40,64}", str(each)) for each in found.values()):
        hint = "Mend it, as after a merge conflict, or delete it and run `downwind drift --ack` again."
        raise InputError(f"{path} is not JSON that maps each name to a commit.", hint)
    return found


def write_accepted_commits(folder: Path, commits: dict[str, str]) -> None:
    replace_text(folder / ACCEPTED_FILE, [json.dumps(commits, indent=2, sort_keys=True), "\n"])
