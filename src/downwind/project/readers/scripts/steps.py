"""The statements of a script that do something, each with the earlier ones that bear on it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from downwind.project.readers.scripts import variables
from downwind.project.readers.scripts.migrations import LEDGERS
from downwind.project.readers.scripts.statements import Statement, has_write, outermost
from downwind.project.readers.scripts.writes import parsed
from downwind.repository.files import UnreadableError
from downwind.sql.revision import OPAQUE_PREFIX

UNNAMED = ("",)
_CALLS = ("call", "exec", "execute", "perform", "source", "\\")
_JUMPS = ("return", "leave", "break", "exit", "continue", "iterate")
_WAREHOUSE = re.compile(r"^(create (?:or replace )?task .*? )warehouse = \S+")
_HOUSEKEEPING = ("pg_", "set_config", "setval", "create_hypertable", "version")


class ScriptStep(NamedTuple):
    """`context` is what its script has done before it: set variables, and fill temporary tables."""

    statement: Statement
    context: Sequence[Statement]

    @property
    def needed(self) -> list[Statement]:
        """Its guards, and the part of the context that bears on it, latest first. What it calls may use any of it."""
        statement = self.statement
        found = list(statement.guards)
        used = _used([statement, *found]) if self.context else set()
        is_call = not statement.target and statement.words[0] in _CALLS
        for earlier in reversed(self.context):
            given = (*variables.assigned(earlier), *earlier.target[-1:])
            if used.intersection(given) or (is_call and _is_shared(earlier)) or variables.is_of_session(earlier):
                found += [earlier, *earlier.guards]
                used |= _used([earlier, *earlier.guards])
        return found

    @property
    def essence(self) -> tuple[str, ...]:
        """Its text and that of all that it needs, for comparing two steps."""
        return tuple(_WAREHOUSE.sub(r"\1", statement.bare()) for statement in (*self.needed, self.statement))


def _used(statements: Iterable[Statement]) -> set[str]:
    """Their words, with the names of the Hive variables that expansion has replaced."""
    used: set[str] = set()
    for statement in statements:
        used.update(statement.words, statement.names)
        text = " ".join(statement.words)
        for word, name in statement.script.spellings.items():
            if word in text or OPAQUE_PREFIX + name.replace(".", "__").lower() in text:
                used.add(name.rpartition(".")[2].lower())
    return used


def _is_shared(statement: Statement) -> bool:
    """Whether SQL in another file may see what it leaves."""
    return bool(statement.target) or statement.words[0] == "\\" or "hivevar" in statement.words[:2]


def steps_of(statements: list[Statement]) -> list[ScriptStep]:
    """A step whose statement has no target is not understood.

    A file whose only result is a query fills the table of its name, as operators that take a destination do.
    """
    statements = [each for each in statements if not _is_bookkeeping(each)]
    temporary = {statement.name for statement in statements if statement.is_temporary}
    writes = [at for at, each in enumerate(statements) if each.target and each.name not in temporary]
    queries = (each for each in reversed(statements) if each.verb == "select" and not each.is_in_routine)
    result = None if writes else next(queries, None)

    def prepares(statement: Statement) -> bool:
        return statement.name in temporary or bool(variables.assigned(statement)) or variables.is_of_session(statement)

    def is_step(at: int, statement: Statement) -> bool:
        if _only_ends(statement):
            return bool(writes) and at < writes[-1]
        return bool(statement.target) or not statement.is_harmless or _removes_schema(statement, statements)

    # What the end of a loop sets is there for its next turn.
    looped = [
        (at, s) for at, s in enumerate(statements) if s.is_in_loop and s.verb not in ("create", "drop") and prepares(s)
    ]
    context: tuple[Statement, ...] = ()
    steps = []
    for at, statement in enumerate(statements):
        known = (*context, *(each for place, each in looped if place > at)) if statement.is_in_loop else context
        if statement.role == "header" or _is_call(statement, is_result=statement is result):
            steps.append(ScriptStep(statement, known))
        elif statement is result:
            steps.append(ScriptStep(replace(statement, target=UNNAMED), known))
        elif not prepares(statement) and is_step(at, statement):
            steps.append(ScriptStep(statement, known))
        if prepares(statement):
            context += (statement,)
    is_only_settings = not (steps or any(each.verb or _is_model(each) for each in statements))
    return [
        *steps,
        *_of_models(statements, context),
        *_left_to_others(context, steps, is_only_settings=is_only_settings),
    ]


def _is_model(statement: Statement) -> bool:
    return statement.words[0] == "create" and "model" in statement.words[1:4] and not statement.target


def _of_models(statements: Iterable[Statement], context: Sequence[Statement]) -> Iterator[ScriptStep]:
    """`mlcode` reads the query of a CREATE MODEL, and not the variables in it."""
    needed = (each for model in filter(_is_model, statements) for each in ScriptStep(model, context).needed)
    return (ScriptStep(each, ()) for each in needed if variables.assigned(each))


def _is_bookkeeping(statement: Statement) -> bool:
    is_of_ledger = statement.verb in ("insert", "update", "delete") and statement.target[-1] in LEDGERS
    return is_of_ledger and not has_write(statement.words[statement.name_at.stop :])


def _is_call(statement: Statement, *, is_result: bool) -> bool:
    """`SELECT purge()` runs a function for what it does."""
    words = statement.words
    if statement.verb != "select" or words[-1] != ")":
        return False
    is_bare = all(words[at] != "from" for at in outermost(words))
    if is_bare or (words[1:3] == ["*", "from"] and "(" in words[4:7] and not is_result):
        with suppress(UnreadableError):
            calls = parsed(statement, "postgres").find_all(exp.Anonymous)
            return any(not call.name.lower().startswith(_HOUSEKEEPING) for call in calls)
    return False


def _only_ends(statement: Statement) -> bool:
    """A jump that gives its caller no more than a status, and cuts no loop short."""
    verb, *value = statement.words
    is_status = not value[1:] and all(word[0] == "'" or word.isdigit() for word in value)
    return verb in _JUMPS and is_status and not statement.is_in_loop and statement.role != "opaque"


def _left_to_others(
    context: Sequence[Statement], steps: Sequence[ScriptStep], *, is_only_settings: bool
) -> Iterator[ScriptStep]:
    """What a routine or an included file sets, and does not use, may be meant for its caller."""

    def is_for_others(statement: Statement) -> bool:
        if statement.role != "statement" or statement.words[0] in ("declare", "drop"):
            return False
        if statement.target:
            return statement.is_in_routine
        is_option = variables.is_of_session(statement) or (statement.words[0] == "set" and "=" not in statement.words)
        return not is_option and (statement.is_in_routine or is_only_settings or _is_shared(statement))

    shared = [(at, each) for at, each in enumerate(context) if is_for_others(each)]
    needed = {id(each) for step in steps for each in step.needed} if shared else set()
    return (ScriptStep(replace(each, target=()), context[:at]) for at, each in shared if id(each) not in needed)


def _removes_schema(statement: Statement, script: Iterable[Statement]) -> bool:
    """Its tables go with it. A script that creates it again is rebuilding it."""
    match _without_conditions(statement):
        case ["drop", "schema" | "database" as kind, name, *_] | ["alter", "schema" as kind, name, "rename", *_]:
            return not any(_without_conditions(each)[:3] == ["create", kind, name] for each in script)
    return False


def _without_conditions(statement: Statement) -> list[str]:
    return [word for word in statement.words[:12] if word not in ("if", "not", "exists")]
