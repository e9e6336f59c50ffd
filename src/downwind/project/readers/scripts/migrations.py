"""What tells a migration, which runs once and in its turn, from a script that runs again and again."""

from collections.abc import Collection, Sequence
from posixpath import dirname

from downwind.project.readers.scripts.statements import Statement
from downwind.repository.files import Files
from downwind.support.regexes import regex

# The tables in which tools list the migrations that they have run.
LEDGERS = (
    *("schema_migrations", "ar_internal_metadata", "flyway_schema_history", "goose_db_version", "alembic_version"),
    *("django_migrations", "_prisma_migrations", "__efmigrationshistory", "databasechangelog", "knex_migrations"),
)
_DUMPED_LEDGER = regex(rf"(?m)^COPY (?:\w+\.)?(?:{'|'.join(LEDGERS)}) .*FROM stdin;\r?\n(?:[^\\\n].*\n)*\\\.")
# How goose, sql-migrate, dbmate, Play, MyBatis and tern mark the part of a migration that takes it back.
_UNDO = regex(
    r"(?ims)^[ \t]*(?:--|#)[- \t]*(?:\+(?:goose|migrate) +down|migrate:down|!downs|//@undo|create above / drop below)\b"
    r".*?(?=^[ \t]*--[ \t]*(?:\+(?:goose|migrate) +|migrate:)up\b|\Z)"
)
_PLAIN_MARK = regex(r"(?im)^--[- \t]*(up|down)(?: migration)?[- \t\r]*$")
_NUMBERED = regex(r"(?i)(?:^|/)v?\d[^/]*(?:/(?:migration|up))?\.sql$")
_IN_MIGRATIONS = regex(r"(?i)migrations?/\d[^/]*$")
_DECLARATIVE = regex(r"\.sqlproj$|(?:^|/)(?:atlas\.hcl|\.skeema)$|(?:^|/)supabase/schemas/")
_OF_FLYWAY = regex(r"(?:^|/)[VR][\d._]*__[^/]*$")


def what_runs(path: str, text: str) -> str:
    """Without the rows of a dump's ledger, and the part of a migration that takes it back."""
    return _without_undo(path, _DUMPED_LEDGER.sub(lambda rows: "\n" * rows[0].count("\n"), text))


def _without_undo(path: str, text: str) -> str:
    """A bare `-- Down` may be only a comment, as it is to Flyway. It needs an `-- Up` or a numbered migration."""
    text = _UNDO.sub("", text)
    if _OF_FLYWAY.search(path):
        return text
    match [(mark[1].lower(), mark.start()) for mark in _PLAIN_MARK.finditer(text)]:
        case [("up", _), ("down", end)]:
            return text[:end]
        case [("down", end)] if _IN_MIGRATIONS.search(path) and ";" in text[:end]:
            return text[:end]
    return text


def is_migration(path: str) -> bool:
    return bool(_OF_FLYWAY.search(path) or ("migrat" in path.lower() and _NUMBERED.search(path)))


def is_declarative(files: Files) -> bool:
    """Whether a tool makes the database match the files, and so drops a table whose file is gone."""
    return any(map(_DECLARATIVE.search, files.under(""))) or files.has(".skeema")


def superseded(statements: Sequence[Statement], unchanged: Collection[str]) -> list[Statement]:
    """The definitions of a view that a later migration replaces. One that is edited may yet be run."""
    views = [each for each in statements if each.verb == "create" and each.is_view and _NUMBERED.search(each.path)]
    if not views[1:] or views[-1].guards or "exists" in views[-1].words[: views[-1].name_at.start]:
        return []
    *earlier, last = views
    return [each for each in earlier if _series(each) == _series(last) and each.bare() in unchanged]


def _series(statement: Statement) -> str:
    folder = dirname(statement.path)
    return dirname(folder) if statement.path.endswith(("/migration.sql", "/up.sql")) else folder
