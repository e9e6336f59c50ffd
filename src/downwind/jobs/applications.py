"""The tables that an edit to an application may alter: by SQL in a language that is not followed, or through an ORM.

Applications write many tables that no pipeline reads, so these are only names, to be looked for among the known ones.
"""

import re

from downwind.jobs import text as languages
from downwind.repository.files import suffix

_COMMENTED_AS_R = ("rb", "ex", "exs", "jl", "pl")  # the others are as JavaScript is
_WRITTEN = re.compile(
    r"""\b(?:(?:insert|merge)\s+into|update(?=\s+\S+\s+set\b)|delete\s+from|(?:alter|create)\s+table)"""
    r"""\s+(?:if\s+(?:not\s+)?exists\s+)?([\w."`\[\]\\]+)""",
    re.IGNORECASE,
)
_MAPPED = re.compile(r"""\b(?:__tablename__|db_table)\b[^=\n]*=\s*["']([\w.]+)""")  # SQLAlchemy's, and Django's
# A column's name, and what may give its type: the annotation, the class of field, and the first argument.
_FIELD = re.compile(r"(?m)^[ \t]+(\w+) *(:[^=\n]*)?= *[\w.]*?(\w*(?:[Cc]olumn|Field|ForeignKey))\(\s*([\w.]*+(?!=))?")


def altered_tables(path: str, before: str, after: str) -> set[str]:
    """Those that its SQL writes, if its logic differs; and those of which a mapped class loses or retypes a column."""
    if path.endswith(".py"):
        old, new = _mapped(before), _mapped(after)
        return {table for table, columns in old.items() if not columns <= new.get(table, set())}
    language = languages.R if suffix(path) in _COMMENTED_AS_R else languages.JAVASCRIPT
    written = {re.sub(r"[^\w.]", "", name).lower() for text in (before, after) for name in _WRITTEN.findall(text)}
    is_edited = written and languages.read_text(before, language).logic != languages.read_text(after, language).logic
    return written if is_edited else set()


def _mapped(code: str) -> dict[str, set[tuple[str, ...]]]:
    classes = re.split(r"(?m)^(?=class )", code)
    return {name.lower(): set(_FIELD.findall(body)) for body in classes for name in _MAPPED.findall(body)}
