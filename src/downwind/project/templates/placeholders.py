"""Turns each word that stands for an unknown value into SQL that parses where the word stood.

A macro may give a value, some columns, a table, a whole query, some CTEs or a clause. The tokens on each side
of it, and the clause that it is in, tell which.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from downwind.project.templates.calls import Calls
from downwind.project.templates.unknown import EACH, WORD, Unknown, call_of
from downwind.sql.lexing import SqlToken, string_quotes, tokens_of
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX

_QUERY, _VALUE = "query", "value"  # what an open bracket waits for, before any clause begins
_STATEMENT = "statement"  # the start of one that is not a query
_SET_OPERATORS = {"union", "intersect", "except", "minus"}
_CONDITIONS = {"where", "on", "having", "qualify"}
_CLAUSES = {"with", "select", "from", "join", "group", "order", "limit", "window", "partition"} | _CONDITIONS
_ENDS = {"", ")", ";"} | _SET_OPERATORS
_ITEM_STARTS, _ITEM_ENDS = {"select", "distinct", ","}, {",", "from"} | _ENDS
_JOINS = {"left", "right", "inner", "full", "cross", "natural", "using"}
_INFIX = {"and", "or", "not", "in", "is", "like", "ilike", "between", "when", "then", "else", "as", "over"}
_BEFORE_A_VALUE = _CLAUSES | _INFIX | {"by", "case", "distinct", "all", "interval", "lateral", "zone", "top", "offset"}
_AFTER_A_VALUE = _CLAUSES | _INFIX | _JOINS | _ENDS | {"end", "asc", "desc", "nulls", "at", "within", "filter"}
_BEFORE_A_LITERAL = {"date", "time", "timestamp", "datetime", "interval", "escape", "r", "e", "n"}
_BEFORE_A_NAME = {"exists", "view", "overwrite", "truncate", "like", "clone", "use", "schema", "database", "catalog"}
_ANY_TYPE = "varchar"


class Placed(NamedTuple):
    """`beside` holds the calls that have no place in the SQL, and may bear on all of it."""

    sql: str
    beside: tuple[str, ...] = ()


class _Bracket(Struct):
    clause: str
    item_start: int = 0


class _Spot(NamedTuple):
    clause: str
    before: str
    after: str
    second_after: str


def place(sql: str, printed: Mapping[str, Unknown], dialect: str) -> Placed:
    if not printed:
        return Placed(sql)
    tokens = tokens_of(sql, dialect)
    words = [token.word for token in tokens]
    ctes = {words[at] for at in range(len(words) - 2) if words[at + 1 : at + 3] == ["as", "("]}
    calls = Calls(printed, ctes, dialect)
    words += ["", ""]
    edits: dict[int, str] = {}
    beside = []
    for at, bracket in _walk(words):
        token = tokens[at]
        follows_distinct_on = words[at - 1] == ")" and bracket.item_start == at
        spot = _Spot(bracket.clause, "distinct" if follows_distinct_on else words[at - 1], *words[at + 1 : at + 3])
        if not (held := [printed[word] for word in WORD.findall(token.word) if word in printed]):
            continue
        unknown = held[0]
        if (spot.clause, spot.before) == ("select", "as") and any(map(_is_from_loop, held)):
            edits |= _looped_column(sql, tokens, bracket.item_start, at, edits, calls)
        elif token.word.startswith(string_quotes(dialect)):
            edits[at] = _as_text(sql[token.start : token.end], held, spot, calls)
        elif _is_computed_column(token.word not in printed, spot):
            edits |= _computed_column(sql, tokens, at, spot, [calls.write(value) for value in held])
        elif token.word not in printed or _must_stay_a_word(spot, unknown):
            continue
        elif spot.before == "::":  # no dialect parses a type that it does not know
            edits[at] = f"{_ANY_TYPE} + {calls.write(unknown)}"
        elif spot.before == "as" and spot.clause == _VALUE:
            edits |= {at - 1: f"+ {calls.write(unknown)} as", at: _ANY_TYPE}
        elif bracket.clause in (_QUERY, "with") and spot.after not in _ENDS:
            beside.append(calls.write(unknown))
            edits[at] = _as_ctes(token.word, spot)
            bracket.clause = "with" if edits[at] else bracket.clause
        else:
            edits[at] = _as_part_of_query(unknown, spot, calls)
    return Placed(_edited(sql, tokens, edits), tuple(beside))


def _walk(words: list[str]) -> Iterator[tuple[int, _Bracket]]:
    brackets = [_Bracket(_QUERY)]
    for at, word in enumerate(words[:-2]):
        bracket, before = brackets[-1], words[at - 1]
        if word == "(":
            holds_query = before in ("as", "from", "join", "exists") or bracket.clause == _QUERY
            brackets.append(_Bracket(_QUERY if holds_query else _VALUE))
        elif word == ")" and len(brackets) > 1:
            brackets.pop()
            if words[(start := brackets[-1].item_start) - 1 : start + 1] == ["distinct", "on"]:
                brackets[-1].item_start = at + 1
        elif word in _CLAUSES and before != "." and (bracket.clause != _VALUE or word in ("select", "with")):
            if (before, word) not in (("distinct", "from"), ("distinct", "on")):
                bracket.clause, bracket.item_start = word, at + 1
        elif word == ";" or (word in _SET_OPERATORS and before != "*"):
            bracket.clause = _QUERY
        elif word == "," or (word == "distinct" and before == "select"):
            bracket.item_start = at + 1
        else:
            yield at, bracket
            if bracket.clause == _QUERY and word not in ("all", "distinct", "by", "name") and not WORD.search(word):
                bracket.clause = _STATEMENT


def _as_text(string: str, held: list[Unknown], spot: _Spot, calls: Calls) -> str:
    """A string that holds the result of a call depends on the call's arguments."""
    inner = [calls.write(unknown) for unknown in held if call_of(unknown)[1]]
    is_value = spot.clause not in (_STATEMENT, "from", "join") and spot.before not in _BEFORE_A_LITERAL
    return f"{OPAQUE_PREFIX}text({string}, {', '.join(inner)})" if inner and is_value else string


def _is_computed_column(is_part_of_word: bool, spot: _Spot) -> bool:
    is_value = spot.clause in ("select", "group", "order", _VALUE, *_CONDITIONS) and spot.after not in (".", "(")
    is_alias = spot.before in ("as", "::", ":", "over", "interval") or _ends_value(spot.before)
    return is_value and not is_alias and (is_part_of_word or spot.before == ".")


def _computed_column(sql: str, tokens: list[SqlToken], at: int, spot: _Spot, calls: list[str]) -> dict[int, str]:
    """A column whose name is not known may be any column, and so is never a missing one."""
    start = at
    while start > 2 and tokens[start - 1].word == ".":
        start -= 2
    name = sql[tokens[start].start : tokens[at].end]
    is_item = spot.clause == "select" and tokens[start - 1].word in _ITEM_STARTS and spot.after in _ITEM_ENDS
    call = f"{OPAQUE_COLUMNS_PREFIX if is_item else OPAQUE_PREFIX}column({', '.join([name, '*', *calls])})"
    return {**dict.fromkeys(range(start, at), ""), at: " ".join(call.split("\n"))}


def _must_stay_a_word(spot: _Spot, unknown: Unknown) -> bool:
    is_name = spot.before in (".", ":", "over", "into", "table") or spot.after in (".", "(")
    is_name |= spot.clause == _STATEMENT and spot.before in _BEFORE_A_NAME
    is_table = spot.before in ("from", "join", "update") and not call_of(unknown)[1]
    is_alias = spot.before == "as" and spot.clause not in (_QUERY, _VALUE)
    is_cte_name = spot.clause == "with" and spot.after == "as"
    return is_name or is_table or is_alias or is_cte_name or spot.before == "interval"


def _as_ctes(word: str, spot: _Spot) -> str:
    """Before the first `select`, a macro gives CTEs or nothing at all."""
    if spot.clause == _QUERY and (spot.after in ("select", "with", "(") or WORD.fullmatch(spot.after)):
        return ""
    opening = "with " if spot.clause == _QUERY else "" if spot.before in ("with", ",") else ", "
    return f"{opening}{word} as (select 1 as one){'' if spot.after in (',', 'select') else ','}"


def _as_part_of_query(unknown: Unknown, spot: _Spot, calls: Calls) -> str:
    call = calls.write(unknown)
    if spot.clause in (_QUERY, "with"):
        return f"select * from {call}"
    follows_value = _ends_value(spot.before)
    precedes_value = _starts_value(spot.after)
    if spot.clause == "select":
        return _in_select_list(call, calls.write(unknown, OPAQUE_COLUMNS_PREFIX), spot, follows_value, precedes_value)
    if spot.clause in ("from", "join"):
        return f"cross join {call}" if follows_value else call
    if spot.clause in _CONDITIONS:
        joins_next = precedes_value and not WORD.fullmatch(spot.after)
        return f"{'and ' if follows_value else ''}{call}{' and' if joins_next else ''}"
    if follows_value:
        return f"+ {call}" if spot.clause in ("limit", _VALUE) else f", {call}"
    return call


def _in_select_list(value: str, columns: str, spot: _Spot, follows_value: bool, precedes_value: bool) -> str:
    starts_item = spot.before in _ITEM_STARTS
    ends_item = spot.after in _ITEM_ENDS
    if follows_value and (ends_item or precedes_value):
        return f", {columns}"
    if follows_value:
        return f"+ {value}"
    if spot.before == "case" and spot.after in ("else", "end"):
        return f"when {value} then {value}"
    if not starts_item:
        return value
    has_alias = spot.second_after in _ITEM_ENDS and not WORD.fullmatch(spot.after)
    if precedes_value and not has_alias:
        return columns if WORD.fullmatch(spot.after) else f"{columns},"
    return columns if ends_item else value


def _ends_value(word: str) -> bool:
    return word not in _BEFORE_A_VALUE and (word[-1:].isalnum() or word[-1:] in ("_", ")", "]", "'", '"', "`"))


def _starts_value(word: str) -> bool:
    return word not in _AFTER_A_VALUE and (word[0].isalnum() or word[0] in "_'\"`")


def _is_from_loop(value: object) -> bool:
    if not isinstance(value, Unknown):
        return False
    name, arguments = call_of(value)
    return name == EACH or any(map(_is_from_loop, arguments))


def _looped_column(
    sql: str, tokens: list[SqlToken], start: int, alias: int, edits: Mapping[int, str], calls: Calls
) -> dict[int, str]:
    """A column that a loop repeats for each member of an unknown list is any number of columns."""
    first = edits.get(start, sql[tokens[start].start : tokens[start].end])
    lists = [calls.write(calls.printed[word]) for word in WORD.findall(tokens[alias].word) if word in calls.printed]
    return {
        start: f"{OPAQUE_COLUMNS_PREFIX}{EACH}({first}",
        alias - 1: ",",
        alias: f"{', '.join([calls.literal(tokens[alias].word), *lists])})",
    }


def _edited(sql: str, tokens: list[SqlToken], edits: Mapping[int, str]) -> str:
    pieces, done = [], 0
    for at in sorted(edits):
        pieces += [sql[done : tokens[at].start], edits[at]]
        done = tokens[at].end
    return "".join([*pieces, sql[done:]])
