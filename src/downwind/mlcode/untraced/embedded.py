"""The queries that are written out in code, whatever the code does with their rows."""

import re
from collections.abc import Collection, Iterator

from downwind.mlcode.candidates import PYTHON, Candidates, R
from downwind.mlcode.dbt import DbtProjects
from downwind.mlcode.literals import is_r, literals
from downwind.mlcode.readers.r import queries_in
from downwind.repository.sites import Site
from downwind.sql.text import OPEN, is_query, plain, query_of, statements, unwrapped

_OPEN_START = re.compile(rf"[\w-]*{OPEN}[\w-]*\.")


def queries_naming(picked: Candidates, words: Collection[str]) -> Iterator[tuple[str, Site]]:
    """At least those that hold one of these words, which are in lower case. What the code fills in is open."""
    plain_words = sorted(word for word in words if re.fullmatch(r"\w+", word, re.ASCII))
    any_case = "|".join(re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", w) for w in plain_words)
    dbt = DbtProjects(picked.files, picked.paths)
    for path in picked.files.matching((*PYTHON, *R), any_case) if any_case else ():
        if picked.wanted(path) and picked.allowed(path) and not dbt.owns(path):
            for sql, site in _texts(path, picked.files.legible(path)):
                yield from ((query, site) for query in _queries(sql) if re.search(any_case, query))


def _texts(path: str, text: str) -> Iterator[tuple[str, Site]]:
    if is_r(path, text):
        return queries_in(path, text)
    return ((plain(each.text), Site(path, each.line)) for each in literals(path, text) if is_query(each.text))


def _queries(sql: str) -> Iterator[str]:
    for statement in map(unwrapped, statements(sql)):
        if is_query(statement):
            yield query_of(statement).sql or _OPEN_START.sub("", statement)
