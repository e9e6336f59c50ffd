"""Folds the statements that write one table into that Table."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from downwind.project.readers.scripts import alters, variables
from downwind.project.readers.scripts.constants import constants_of, inlined
from downwind.project.readers.scripts.exports import export_of
from downwind.project.readers.scripts.queries import at_line, identifier, joined, named, outputs, wrapped
from downwind.project.readers.scripts.statements import LexedScript, Statement
from downwind.project.readers.scripts.steps import ScriptStep
from downwind.project.readers.scripts.temporaries import with_temporaries
from downwind.project.readers.scripts.writes import not_understood, selects_for
from downwind.repository.files import UnreadableError
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.parse.tables import tables_in
from downwind.sql.revision import OPAQUE_PREFIX, Column, Query, Table
from downwind.sql.text import text_digest

_DEFINING = ("create", "alter", "select", "export")


class Folding:
    """`existing` are the columns that the table must have had before, if no script creates it."""

    def __init__(self, name: str, dialect: str, existing: Collection[str]) -> None:
        self._name, self._dialect, self._existing = name, dialect, existing
        self._built: Query | None = None
        self._columns: list[Column] = []
        self._keys: list[frozenset[str]] = []
        self._defaults: dict[str, str] = {}
        self._writes: list[tuple[str, Query]] = []
        self._settings: dict[str, dict[str, None]] = {}
        self._missing: set[str] = set()
        self._former: set[str] = set()
        self._is_dropped = False
        self._times_emptied = 0

    def declare(self, columns: Sequence[Column], keys: Sequence[frozenset[str]]) -> None:
        """As a CREATE TABLE that stands elsewhere has them."""
        self._columns, self._keys = list(columns), list(keys)

    def take(self, rows: Query, *, replaces: bool) -> None:
        """Rows that code writes with no statement, under their own names."""
        if replaces and not (self._built or self._columns):
            self._built = rows
        else:
            self._writes.append(("create" if replaces else "insert", rows))

    def table(self, steps: Iterable[ScriptStep]) -> Table:
        """Jobs run on the schema that migrations leave, whatever the order of their files."""
        steps = list(steps)
        self._is_dropped = any(step.statement.verb == "drop" for step in steps)
        if again := _times_recreated([step.statement for step in steps]):
            self._note("rows, as a migration drops it and creates it again", str(again))
        if steps and _is_thrown_away([step.statement for step in steps]):
            self._note("rows, as its script ends by dropping it", "yes")
        if _ends_empty([step.statement for step in steps]):
            self._note("rows, as its script ends by emptying it", "yes")
        try:
            for step in sorted(steps, key=lambda step: step.statement.verb not in _DEFINING):
                self._apply(step)
        except UnreadableError as error:
            return Table(self._name, problem=error.message, problem_hint=error.hint or "")
        queries = self._queries()
        return Table(
            self._name,
            queries,
            columns=tuple(self._columns),
            complete=bool(self._columns),
            unique_keys=tuple(self._keys),
            settings={key: "; ".join(values) for key, values in self._settings.items()},
            lacks=frozenset(self._missing),
            is_filled_in_steps=len(queries) > 1 or any(query.variant not in ("", "insert 1") for query in queries),
        )

    def _queries(self) -> tuple[Query, ...]:
        writes = sorted(self._writes, key=lambda write: write[0] != "insert")
        first = self._built
        if not first and not self._columns:
            is_filled = writes and writes[0][0] == "insert" and not self._existing
            first = writes.pop(0)[1] if is_filled else self._as_found(1)
        seen: Counter[str] = Counter()
        variants = []
        for kind, query in writes:
            seen[kind] += 1
            variants.append(replace(query, variant=f"{kind} {seen[kind]}"))
        return (first, *variants) if first else tuple(variants)

    def _as_found(self, line: int) -> Query:
        """The table as it was before any script here ran."""
        known = ", ".join(identifier(name, self._dialect) for name in sorted(self._existing))
        columns = f"{known}, * except ({known})" if known else "*"
        return at_line(f"select {columns} from {OPAQUE_PREFIX}earlier.state", line)

    def _apply(self, step: ScriptStep) -> None:
        statement = step.statement
        self._note_context(step)
        if statement.verb in ("create", "alter"):
            for stated in alters.row_properties(statement):
                self._note("storage or access rules", text_digest(stated))  # an address may hold a secret
        if statement.verb in ("create", "select"):
            self._create(step)
        elif statement.verb == "export" and (export := export_of(statement)):
            self._note("path or format", export.options)
            self._build(self._in_context(export.rows, step))
        elif statement.verb == "alter":
            self._alter(statement)
        elif statement.verb == "insert":
            self._insert(step)
        elif statement.empties:
            self._note_emptying()
        elif statement.verb == "truncate":
            self._note("emptied partitions", statement.bare(range(statement.name_at.stop, len(statement.words))))
        elif statement.verb != "drop":
            columns = self._column_names() if statement.verb == "merge" else ()  # only its INSERT may leave them out
            for kind, sql in selects_for(statement, columns, self._dialect):
                self._writes.append((kind, self._in_context(at_line(sql, statement.line), step)))

    def _in_context(self, query: Query, step: ScriptStep) -> Query:
        return inlined(with_temporaries(query, *step, self._dialect), constants_of(step, self._dialect), self._dialect)

    def _create(self, step: ScriptStep) -> None:
        statement = step.statement
        if query := statement.query or statement.copied:
            query = self._in_context(named(query, statement.listed_columns), step)
            if "exists" in statement.words[: statement.name_at.start] and not self._is_dropped:
                self._note("building", "only once")
            if statement.words[-3:] == ["with", "no", "data"] and "refresh" not in statement.lexed.words:
                self._note("building", "with no data")
            self._build(query)
        elif not self._built:
            self._columns, self._keys = alters.declared(statement, self._dialect)
            self._defaults = alters.defaults(statement, self._dialect)

    def _build(self, query: Query) -> None:
        if self._built:  # two scripts build it, and either may be the last to run
            self._writes.append(("create", query))
        else:
            self._built, self._columns = query, []

    def _alter(self, statement: Statement) -> None:
        if alters.removes_partition(statement):
            self._note("dropped partitions", statement.bare())
        for change in alters.alterations(statement, self._dialect):
            if change.action == "move":
                continue
            if self._columns:
                self._columns = alters.altered_columns(self._columns, change, self._former)
                self._former.add(change.column.lower())
            else:
                opening = at_line(f"select {alters.altered_select_list(change, self._dialect)} from", statement.line)
                before = self._built or self._as_found(statement.line)
                self._built = joined(opening, wrapped("(", before, ") as altered"))

    def _insert(self, step: ScriptStep) -> None:
        statement = step.statement
        if not (query := statement.query):
            raise not_understood(statement)
        columns = statement.listed_columns
        if self._columns:
            known = {column.name.lower() for column in self._columns}
            self._missing |= {f"the column {name}" for name in columns if name.strip('"`[]').lower() not in known}
        between = statement.bare(range(statement.name_at.stop, statement.query_at.start))
        if not columns and not between.endswith("by name"):
            columns = self._column_names()[: len(outputs(query, self._dialect)) or None]
        rows = self._with_defaults(named(query, columns), columns, statement.line)
        self._writes.append(("insert", self._in_context(rows, step)))
        manner = set(statement.words[statement.verb_at : statement.name_at.start])
        for word in manner & {"replace", "ignore"}:
            self._note("on conflict", word)
        if "overwrite" in manner:
            self._note_emptying()
        if between.startswith(("partition", "replace")):
            self._note("partition", between)
        if (tail := statement.bare(range(statement.query_at.stop, len(statement.words)))).startswith("on "):
            self._note("on conflict", tail)

    def _with_defaults(self, rows: Query, filled: Sequence[str], line: int) -> Query:
        given = {name.strip('"`[]').lower() for name in filled}
        left_out = [name for name in self._defaults if given and name.lower() not in given]
        added = "".join(f", {self._defaults[name]} as {identifier(name, self._dialect)}" for name in left_out)
        return joined(at_line(f"select *{added} from", line), wrapped("(", rows, ") as given")) if added else rows

    def _column_names(self) -> list[str]:
        names = outputs(self._built, self._dialect) if self._built else [column.name for column in self._columns]
        return [identifier(name, self._dialect) for name in names]

    def _note(self, key: str, value: str) -> None:
        self._settings.setdefault(key, {})[value] = None

    def _note_emptying(self) -> None:
        self._times_emptied += 1
        self._note("emptied first", "yes" if self._times_emptied == 1 else f"{self._times_emptied} times")

    def _note_context(self, step: ScriptStep) -> None:
        """A change of columns is taken to happen, whatever its conditions and settings."""
        statement = step.statement
        if statement.verb in ("alter", "drop"):
            return
        constants = [each.statement for each in constants_of(step, self._dialect)]
        for earlier in step.needed:
            if earlier.target or earlier.role == "header" or earlier in constants:
                continue
            if parts := variables.parts_supplied(earlier, self._dialect):
                if self._fewest_parts(step) <= parts:
                    self._note("default schema", earlier.bare())
            elif not statement.only_declares:
                kind = "variables" if variables.assigned(earlier) else "conditions"
                self._note("session settings" if variables.changes_results(earlier) else kind, earlier.bare())
                for query in variables.queries_in(earlier):
                    self._depend_on(with_temporaries(query, earlier, step.context, self._dialect))

    def _depend_on(self, query: Query) -> None:
        """Makes the table's rows depend on every value that the query gives."""
        write = ("variable", wrapped(f"select 1 as {OPAQUE_PREFIX}used where {OPAQUE_PREFIX}variable((", query, "))"))
        if write not in self._writes:
            self._writes.append(write)

    def _fewest_parts(self, step: ScriptStep) -> int:
        """The number of parts in the shortest name of a table that it writes or reads."""
        statement = step.statement
        if any(each.target or "from" in each.words for each in step.needed):
            return 1
        try:
            queries = [query.sql] if (query := statement.query or statement.copied) else []
            if statement.verb in ("merge", "update", "delete"):
                queries = [sql for _, sql in selects_for(statement, (), self._dialect)]
            return min(map(len, [statement.target, *(n for sql in queries for n in tables_in(sql, self._dialect))]))
        except UnreadableSqlError:
            return 1


def _is_thrown_away(statements: Sequence[Statement]) -> bool:
    """Whether a script builds the table and drops it without having used it."""
    last = statements[-1]
    own = [each for each in statements if each.lexed is last.lexed]
    if last.verb != "drop" or not any(each.verb == "create" and each.query for each in own):
        return False
    word = last.words[last.name_at.stop - 1]
    return last.lexed.words.count(word) == sum(each.words.count(word) for each in own)


def _ends_empty(statements: Sequence[Statement]) -> bool:
    """Whether a script empties the table after it has last filled it."""
    is_emptied: dict[LexedScript, bool] = {}
    for each in statements:
        if each.verb in ("insert", "merge") or (each.verb == "create" and not each.only_declares):
            is_emptied[each.lexed] = False
        elif each.empties and each.lexed in is_emptied:
            is_emptied[each.lexed] = True
    return any(is_emptied.values())


def _times_recreated(statements: Sequence[Statement]) -> int:
    """The first script to declare a table may drop it too, and only sets it up. A later one loses what it held."""
    declaring = dict.fromkeys(each.path for each in statements if each.verb == "create" and not each.query)
    return len({each.path for each in statements if each.verb == "drop"}.intersection(list(declaring)[1:]))
