"""SQL that a job runs for what it does to tables, and the writes that no library could follow."""

import re
from itertools import count
from typing import NamedTuple

from downwind.python.effects import queries
from downwind.python.events import SqlRun
from downwind.python.execution import Execution
from downwind.python.plans.order import Order
from downwind.python.plans.plan import Sql, rendered
from downwind.python.values.basic import (
    HOLE,
    Call,
    Const,
    Map,
    Text,
    Value,
    as_text,
    concatenated,
    digest_of,
    joined,
    within,
)
from downwind.python.values.frames import Frame
from downwind.python.values.planned import plan_of
from downwind.sql.revision import OPAQUE_PREFIX, OPAQUE_PYTHON
from downwind.sql.text import OPEN, text_digest
from downwind.support.regexes import regex

# The parts of a dotted name up to the last that only a run knows. The table is known by the rest.
_OPEN_START = regex(
    rf"(?<![\w.{HOLE}-])(`?)(?:[\w{HOLE}-]*[`\"]?\.[`\"]?)*[\w-]*{HOLE}[\w{HOLE}-]*([`\"]?)\.(?=[`\"]?[^\W\d])"
)
_IDENTIFIER = regex(r"\bidentifier\s*\(((?:[^()]|\([^()]*\))*)\)", re.IGNORECASE)
_PARAMETER = regex(r"('(?:[^']|'')*+')|%\((\w+)\)s|%s\b")
RENDERED = "{% set rendered_by_python = true %}"  # starts a template that has been given its values
# The settings of a session under which the same steps may give other rows. The others tune how they run.
ALTERS_VALUES = (
    r"time[\s_]?zone|\bansi|legacy|case_?sensitive|rebasemode|storeassignment|overwritemode|search_path|defaultcatalog"
    r"|ignore(?:corrupt|missing)files|decimaloperations|mapkeydedup|timestamp_?type|infertimestamp|binaryasstring"
    r"|(?:parquet|orc)\.mergeschema|typeinference|byordinal|escapedstring|collation|week_(?:start|of)|(?:in|out)put_format"
)
_ALTERS_THE_SESSION = regex(
    rf"(?is)use\s+(?!warehouse|role)|(?:alter\s+session\s+)?(?:un|re)?set\b(?:[^']|'[^']*')*(?:{ALTERS_VALUES})"
)
_NEEDS_A_COMMIT = regex(r"(?:psycopg2?|pymysql|pyodbc|sqlite3|sqlalchemy\.(?:\w+\.)*create_engine)\.connect\.")
_COMMITS_ITSELF = regex("autocommit|isolation_level")
_LISTS_ROWS = regex(r"\bvalues\b", re.IGNORECASE)


class Views(dict[str, Frame]):
    """The temporary views of a run, by their names in lower case."""


class Settings(dict[str, Value]):
    """Those of the session, by their names."""


class _Declared(dict[str, Frame]):
    """Those of them that the statements so far have defined."""


class Destination(NamedTuple):
    """The table that a client or an operator puts the result of a query in."""

    table: Value
    appends: bool


def record(
    run: Execution,
    call: Call,
    sql: Text,
    dialect: str | None,
    parameters: Value | None = None,
    *,
    destination: Destination | None = None,
    variables: Map | None = None,
) -> None:
    """`parameters` are bound by the client. With `variables`, the text is a template that a scheduler renders."""
    if call.discarded and call.name == "sql" and "snowpark" in call.path:  # it only runs once it is collected
        run.events.no_writes.append(call.site)
        return
    has_unknown_statement = any(statement.startswith(OPEN) for statement in queries.statements(sql.text))
    if has_unknown_statement and (destination or call.discarded):
        run.events.unfollowed.append(call.site)
        return
    for statement in filter(_ALTERS_THE_SESSION.match, queries.statements(sql.text)):
        run.approximated(text_digest(statement.lower()), sql.holes, *run.guards)
        if setting := re.fullmatch(r"(?i)set\s+([\w.]+)\s*=\s*(\w+)", statement):
            run.state(Settings)[setting[1]] = Text(setting[2])
    is_script = not destination and _is_a_script_of_its_own(run, sql)
    sql = as_text(concatenated([_into(destination), sql])) if destination else sql
    text, named = with_known_names(sql.text)
    _declare_views(run, call, text, dialect)
    holes = count(1)
    text = re.sub(HOLE, lambda _: f"{{{{ open{next(holes)} }}}}", text)
    text = _PARAMETER.sub(lambda found: found[1] or f":{found[2] or 'value'}", text) if parameters else text
    given = variables.items if variables else {}
    plain = {key: value for key, each in given.items() if (value := _plain(each)) is not None}
    others = [each for key, each in sorted(given.items()) if key not in plain]
    unknown = [*filter(None, [sql.holes, parameters]), *named, *others, *sorted(run.assumptions())]
    has_unknown_blocks = "{%" in text and not (variables or RENDERED in text)
    lists_rows = bool(parameters or not sql.known) and any(map(_LISTS_ROWS.search, queries.statements(text)))
    is_fed = lists_rows or has_unknown_blocks
    digest = digest_of(*unknown) if unknown else ""
    turn = run.state(Order).turn(run.guards, is_pending=_needs_a_commit(run, call))
    if any(statement.strip().lower() == "commit" for statement in queries.statements(text)):
        run.state(Order).commit(run.guards)
    run.events.sql_runs.append(SqlRun(text, call.site, sql.site, dialect, plain, digest, is_fed, is_script, turn))


def _needs_a_commit(run: Execution, call: Call) -> bool:
    texts = (run.repository.files.legible(path).lower() for path in run.included)
    return bool(_NEEDS_A_COMMIT.match(call.path)) and not any(map(_COMMITS_ITSELF.search, texts))


def _is_a_script_of_its_own(run: Execution, sql: Text) -> bool:
    """Whether it is a `.sql` file that says itself which tables it writes. A template may leave that to the job."""
    if not (sql.site and sql.site.path.endswith(".sql") and sql.site.path != run.script):
        return False
    spelled = run.repository.files.legible(sql.site.path).lower()
    writes = filter(None, map(queries.write_of, queries.statements(sql.text)))
    return all(write.table.rpartition(".")[2] in spelled for write in writes if write.table)


def define_view(run: Execution, name: str, frame: Frame) -> None:
    """One that a statement makes, and that later statements therefore know."""
    run.state(Views)[name] = run.state(_Declared)[name] = frame


def _declare_views(run: Execution, call: Call, sql: str, dialect: str | None) -> None:
    """A frame that a statement reads by a view's name becomes one more statement before it."""
    words, declared = set(re.findall(r"\w+", sql.lower())), run.state(_Declared)
    for name, frame in run.state(Views).items():
        if name in words and declared.get(name) is not frame:
            declared[name] = frame
            query = rendered(plan_of(frame, dialect), call.site)
            view = f"create temporary view {name} as {{% raw %}}{query.text}{{% endraw %}}"
            run.events.sql_runs.append(SqlRun(view, call.site, None, query.dialect, is_fed=is_made_by_python(query)))


def _into(destination: Destination) -> Text:
    table = destination.table
    if isinstance(table, Map):  # as BigQuery's API has it
        parts = [table.items[key] for key in ("projectId", "datasetId", "tableId") if key in table.items]
        table = joined(Text("."), parts)
    name = re.sub(r"\$.*", "", as_text(table).text).replace(":", ".")  # after a `$` comes a partition
    opening = f"insert into `{name}` by name " if destination.appends else f"create or replace table `{name}` as "
    return Text(opening, holes=as_text(table).holes)


def with_known_names(sql: str) -> tuple[str, list[str]]:
    """Each table under the part of its name that is known, and the expressions that gave names to `IDENTIFIER`."""

    def spelled(call: re.Match[str]) -> str:
        pieces = (piece.strip() for piece in call[1].split("||"))
        return "".join(piece[1:-1] if re.fullmatch("'[^']*'", piece) else HOLE for piece in pieces)

    named = ["".join(each.split()) for each in _IDENTIFIER.findall(sql)]
    return _OPEN_START.sub(lambda start: "" if start[2] else start[1], _IDENTIFIER.sub(spelled, sql)), named


def is_exact(query: Sql) -> bool:
    """Whether each step was translated, though a function in it may be opaque."""
    return not query.hides_reads and OPAQUE_PYTHON not in query.text


def is_made_by_python(query: Sql) -> bool:
    """Whether some of its rows come from no table or file at all, and so from values that Python put together."""
    return query.hides_reads and (f"{OPAQUE_PREFIX}table('')" in query.text or "\n" not in query.text)


def has_effect(sql: Text) -> bool:
    return not all(map(queries.is_query, queries.statements(sql.text)))


def note_unfollowed(run: Execution, call: Call) -> None:
    """For a call that no library knows. Its name, or what it is given, may still show that it writes."""
    from downwind.python.source import writes  # whose expressions are slow to compile, and only for jobs

    *owners, name = call.path.split(".")
    is_given_a_place = bool(call.given) and writes.is_serializer(name)
    is_writer = "write" in owners and name in ("save", "parquet", "csv", "json", "orc", "jdbc")
    if (
        is_given_a_place
        or is_writer
        or any(map(writes.is_writing_word, (name, *call.kwargs)))
        or any(writes.is_writing_text(text.text.replace(HOLE, "{}")) for text in within(Text, *call.given))
    ):
        run.events.unfollowed.append(call.site)


def _plain(value: Value) -> object:
    if isinstance(value, Const):
        return value.value
    return text.text if (text := as_text(value)).known else None
