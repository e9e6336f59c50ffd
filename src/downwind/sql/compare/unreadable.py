"""What can still be told of SQL that does not parse, from its words."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

from downwind.sql.compare.revision_pair import Outcome
from downwind.sql.lexing import tokens_of, without_comments
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX, Query, Table
from downwind.sql.text import sources
from downwind.support import dotted_names
from downwind.support.regexes import regex

# Ways to read columns without naming them.
_WHOLESALE = regex(
    r"(?:\b(?:select|distinct|all)|[,.{]|(?<!\bcount )\() \*"
    r"|\* (?:[,}]|(?:from|into|except|exclude|replace|rename|i?like|apply)\b)"
    r"|\b(?:natural|table(?! \()|columns|pivot|unpivot|to_json\w*|row_to_json)\b"
    r"|\b(?:any_value|arg_m\w+|array_agg|json\w*_agg|m\w\w_by) \("
    rf"|{OPAQUE_PREFIX}|{OPAQUE_COLUMNS_PREFIX}"
)
_ALIAS = regex(
    r"\s+(?:as\s+)?(?!(?:where|group|order|having|qualify|limit|union|on|using|join|left|right|full|inner|cross)\b)(\w+)"
)
# With these, a column that comes through a `*` decides which rows there are, or whether the query runs.
_COMPARES_ROWS = frozenset(
    {"distinct", "except", "group", "intersect", "minus", "natural", "pivot", "union", "unpivot"}
)

Words = Sequence[str]


def is_untouched(before: Table, after: Table, parents: Collection[Outcome]) -> bool:
    """Whether the change cannot pass through: the words are the same, and none can mean a column that differs."""
    if before.problem or after.problem or any(parent.rows for parent in parents):
        return False
    old, new = ([_words(query, table) for query in table.queries] for table in (before, after))
    if old != new or replace(before, queries=(), unique_keys=()) != replace(after, queries=(), unique_keys=()):
        return False
    names = _names(word for words in new for word in words)
    text = " ".join(word for words in new for word in words).lower()
    has_row_value = any(_has_row_value(without_comments(query.sql, after.dialect).lower()) for query in after.queries)
    is_wholesale = _WHOLESALE.search(text) or has_row_value or _has_bare_from(text.split())
    if is_wholesale and (any(parent.affected for parent in parents) or names & _COMPARES_ROWS):
        return False
    return names.isdisjoint(_differing(parents))


def _has_row_value(sql: str) -> bool:
    """Whether a table's name or alias stands for its whole row, as in `format('%t', t)`."""
    declared = Counter[str]()
    for source in sources(sql):
        alias = _ALIAS.match(sql, source.end())
        name = alias[1] if alias else source[1]
        declared[dotted_names.tail(name).strip('`"')] += "." not in name
    bare = Counter(re.findall(r"(?<![\w.`\"])[`\"]?(\w+)(?![`\"]?[\w.])", sql))
    return any(bare[name] > count for name, count in declared.items())


def _has_bare_from(words: Words) -> bool:
    """DuckDB takes a FROM with no SELECT for all the columns."""
    has_select = [False]  # for each bracket that is open
    for previous, word in pairwise(["(", *words]):
        if word == "(":
            has_select.append(False)
        elif word == ")" and has_select[1:]:
            has_select.pop()
        elif word in ("select", "union", "except", "intersect"):
            has_select[-1] = word == "select"
        elif word == "from" and not has_select[-1] and previous in ("(", ")", "all", "name", *_COMPARES_ROWS):
            return True
    return False


def readable_forms(
    before: Table, after: Table, parents: Collection[Outcome], reads: Callable[[Table], bool]
) -> tuple[Table, Table] | None:
    """Without the forms that parse on neither side, if the others show all that the change does to those."""
    olds, news = ({query.variant: query for query in table.queries} for table in (before, after))
    if before.problem or after.problem or olds.keys() != news.keys():
        return None
    parsing = {
        variant: {reads(_with(before, [olds[variant]])), reads(_with(after, [news[variant]]))} for variant in news
    }
    kept, lost = ([variant for variant in news if parsing[variant] == {answer}] for answer in (True, False))
    if not kept or len(kept) + len(lost) < len(news):
        return None
    words = {variant: (_words(olds[variant], before), _words(news[variant], after)) for variant in news}
    if all(any(_stands_for(words[other], words[variant], parents) for other in kept) for variant in lost):
        return _with(before, [olds[variant] for variant in kept]), _with(after, [news[variant] for variant in kept])
    return None


def _stands_for(readable: tuple[Words, Words], lost: tuple[Words, Words], parents: Collection[Outcome]) -> bool:
    """Both are edited alike, and what only the lost form says names nothing that may differ."""
    edit = _differences(*lost)
    if edit and edit != _differences(*readable):
        return False
    own = _names(word for _, words in _differences(readable[1], lost[1]) for word in words)
    differing = _differing(parents)
    if edit or differing:  # a column of an inner query may differ, though no output does
        differing |= _names(word for previous, word in pairwise(lost[1]) if previous.lower() == "as")
    return own.isdisjoint(differing) and "*" not in own


def _with(table: Table, queries: Sequence[Query]) -> Table:
    """The first of them builds the table, unless one does already."""
    if any(not query.variant for query in table.queries) and all(query.variant for query in queries):
        queries = [replace(queries[0], variant=""), *queries[1:]]
    return replace(table, queries=tuple(queries))


def _words(query: Query, table: Table) -> Words:
    return [query.sql[token.start : token.end] for token in tokens_of(query.sql, table.dialect)]


def _differences(before: Words, after: Words) -> list[tuple[Words, Words]]:
    steps = SequenceMatcher(None, before, after).get_opcodes()
    return [(before[start:end], after[first:last]) for kind, start, end, first, last in steps if kind != "equal"]


def _names(words: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+|\*", " ".join(words).lower()))


def _differing(parents: Collection[Outcome]) -> set[str]:
    return _names(key for parent in parents for key in (*parent.affected, *parent.added))
