"""The tables that an edit may alter from beside the pipeline: in an application, a migration or a declaration.

Those write many tables that no pipeline reads, so these are only names, to be looked for among the known ones.
"""

import re
from collections.abc import Callable, Iterator

from downwind.jobs import text as languages
from downwind.repository.files import suffix
from downwind.support.outline import outline

# What a text says of a table: its name, and whatever must stay for the table to be as it was.
Facts = Iterator[tuple[str, object]]

_WRITTEN = re.compile(
    r"""\b(?:(?:insert|merge)\s+into|update(?=\s+\S+\s+set\b)|delete\s+from|(?:alter|create|replace|drop)\s+(?:table|view))"""
    r"""\s+(?:if\s+(?:not\s+)?exists\s+)?([\w."`\[\]\\]+)""",
    re.IGNORECASE,
)
_MAPPED = re.compile(r"""\b(?:__tablename__|db_table)\b[^=\n]*=\s*["']([\w.]+)""")  # SQLAlchemy's, and Django's
# A column's name, and what may give its type: the annotation, the class of field, and the first argument.
_FIELD = re.compile(r"(?m)^[ \t]+(\w+) *(:[^=\n]*)?= *[\w.]*?(\w*(?:[Cc]olumn|Field|ForeignKey))\(\s*([\w.]*+(?!=))?")
_ALEMBIC = re.compile(r"""\bop\.(?:(?:drop|alter)_column|(?:drop|rename|batch_alter)_table)\(\s*["']([\w.]+)[^\n]*""")
_LIQUIBASE = re.compile(
    r"""\b(?:(?:drop|rename)(?:Column|Table)|modifyDataType)\b[^<>]{0,400}?[tT]ableName\W+(\w+).*"""
)
_RESOURCE = re.compile(r"""(?ms)^resource "\w+_(?:table|view)" .*?^}""")
_RESOURCE_NAME = re.compile(r"""(?m)^ *(?:table_id|name) *= *"(\w+)""")
_RESOURCE_SQL = re.compile(
    r"""(?s)\b(?:query|statement|view_definition) *= *("(?:[^"\\]|\\.)*"|<<-?(\w+).*?\2|[^\n]*)"""
)


def altered_tables(path: str, before: str, after: str) -> set[str]:
    kind = suffix(path)
    if kind == "py":
        lost = set(_mapped_columns(before)) - set(_mapped_columns(after))
        return {name for name, _ in lost} | _differing(_migrated, before, after)
    if kind in _DECLARATIONS:
        return _differing(_DECLARATIONS[kind], before, after)
    language = languages.R if kind in ("rb", "ex", "exs", "jl", "pl") else languages.JAVASCRIPT  # for its comments
    written = {*_written(before), *_written(after)}
    is_edited = written and languages.read_text(before, language).logic != languages.read_text(after, language).logic
    return written if is_edited else set()


def _differing(facts: Callable[[str], Facts], before: str, after: str) -> set[str]:
    return {name.lower() for name, _ in set(facts(before)) ^ set(facts(after))}


def _written(text: str) -> list[str]:
    return [re.sub(r"[^\w.]", "", name).lower() for name in _WRITTEN.findall(text)]


def _mapped_columns(code: str) -> Facts:
    for body in re.split(r"(?m)^(?=class )", code):
        yield from ((name.lower(), field) for name in _MAPPED.findall(body) for field in _FIELD.findall(body))


def _migrated(code: str) -> Facts:
    upgrade = code.partition("def downgrade")[0] if "alembic" in code else ""
    yield from ((found[1], found[0]) for found in _ALEMBIC.finditer(upgrade))
    yield from ((name, " ".join(upgrade.split())) for name in _written(upgrade))


def _in_settings(text: str) -> Facts:
    yield from ((found[1], found[0]) for found in _LIQUIBASE.finditer(text))
    if _WRITTEN.search(text):
        queries = (each.value for each in outline(text) if each.key not in ("description", "name"))
        yield from ((name, " ".join(sql.split())) for sql in queries for name in _written(sql))


def _in_terraform(text: str) -> Facts:
    for resource in _RESOURCE.findall(text):
        for name in _RESOURCE_NAME.findall(resource)[:1]:
            yield from ((name, " ".join(sql.split())) for sql, _ in _RESOURCE_SQL.findall(resource))


_DECLARATIONS = {"yml": _in_settings, "yaml": _in_settings, "xml": _in_settings, "tf": _in_terraform}
