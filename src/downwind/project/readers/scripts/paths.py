"""Which files are SQL scripts."""

import re

from downwind.repository.files import Files
from downwind.support.regexes import regex

REF = regex(r"(?:\{\{|\{%|\$\{)[^{}]*?(?<![\w.])(ref|source)\s*\(")
_SUFFIXES = (".sql", ".hql", ".ddl", ".sqlx")
# Scripts that undo a migration, and code that is someone else's.
_SKIPPED = regex(
    r"/down\.sql$|\.(?:down|rollback|undo)\.sql$|(?:^|/)(?:\d+\.undo\.|U\d[\d._]*__|(?:node_modules|site-packages)/)"
)


def script_paths(files: Files) -> list[str]:
    """Dataform's `.sqlx` is a language of its own. Elsewhere such a file is SQL with a template."""
    paths = [path for path in files.under("") if path.lower().endswith(_SUFFIXES)]
    return [path for path in paths if not (path.endswith(".sqlx") and _is_dataform(path, files))]


def _is_dataform(path: str, files: Files) -> bool:
    from downwind.jobs.frameworks import framework_of

    return bool(framework_of(path, files) or re.search(r"(?m)^\s*(?:config|js)\s*\{", files.legible(path)))


def is_run(path: str, *revisions: Files) -> bool:
    """`drill_down.sql`, or a script under `revert/`, undoes a migration only if that stands beside it."""
    twins = {re.sub(r"_down\.sql$", "_up.sql", path), re.sub(r"(^|/)revert/", r"\1deploy/", path)} - {path}
    return not (_SKIPPED.search(path) or any(files.has(twin) for twin in twins for files in revisions))


def in_any_case(word: str) -> str:
    """A pattern for `Files.matching`, which takes no flags."""
    return "".join(f"[{mark}{mark.upper()}]" if mark.isalpha() else mark for mark in word)
