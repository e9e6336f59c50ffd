"""Where a statement of T-SQL ends, as it needs no semicolon."""

from collections.abc import Iterator

BEFORE_NAME = (".", "@", "[", "#")
STARTS = {
    *("alter", "begin", "break", "close", "commit", "continue", "create", "deallocate", "declare", "delete", "drop"),
    *("else", "end", "exec", "execute", "goto", "grant", "if", "insert", "merge", "open", "print", "raiserror"),
    *("return", "rollback", "select", "set", "throw", "truncate", "update", "use", "while"),
}
# No statement ends with one of these.
_LEADING = {
    *BEFORE_NAME,
    *(",", "all", "as", "deny", "except", "for", "grant", "intersect", "or", "revoke", "then", "union"),
}
_OBJECTS = ("table", "view", "proc", "procedure", "function", "trigger", "index", "schema", "database")
_SOURCES = {"select", "values", "exec", "execute"}
_WRITES = {"insert", "update", "delete", "merge"}


def statement_end(words: list[str], places: Iterator[int], stop: int) -> int:
    """`places` are those of the statement's words that are in no bracket, and of all after them up to `stop`."""
    verb = words[next(places)]
    seen: set[str] = set()
    for at in places:
        word = words[at]
        if verb == "with" and word in (*_WRITES, "select"):
            verb = word
        elif word in STARTS and words[at - 1] not in _LEADING and not _goes_on(verb, seen, words, at):
            return at
        seen.add(word)
    return stop


def _goes_on(verb: str, seen: set[str], words: list[str], at: int) -> bool:
    match verb, words[at]:
        case "merge", _:  # the one that needs its semicolon
            return True
        case "insert", word if word in _SOURCES:
            return seen.isdisjoint(_SOURCES)
        case "update", "set":
            return "set" not in seen
        case "alter", "alter" | "drop":
            return words[at + 1] not in _OBJECTS
        case "alter" | "create", "set":
            return words[at + 1] in ("(", "null", "default") or "database" in seen
        case "alter" | "create", "update" | "delete":  # as in a foreign key
            return words[at - 1] == "on"
        case "alter" | "drop", "if":
            return words[at + 1] == "exists" and words[at + 2] != "("
    return False
