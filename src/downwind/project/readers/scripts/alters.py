"""The columns that CREATE TABLE declares, and what ALTER TABLE does to them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Literal, NamedTuple

from sqlglot import exp

from downwind.project.readers.scripts.queries import identifier
from downwind.project.readers.scripts.statements import Statement
from downwind.project.readers.scripts.writes import not_understood, parsed
from downwind.sql.revision import OPAQUE_PREFIX, Column

_ON_COLUMNS = {"add", "drop", "rename", "alter", "modify", "change", "replace", "swap"}
_NOT_COLUMNS = {"constraint", "partition", "primary", "foreign", "unique", "index", "key", "check", "row", "search"}
# The properties that say where a table's rows are, which moment they show, how long they stay, or who sees them.
_OF_ROWS = re.compile(
    r"\b(?:(?:external_)?location (?:= )?'[^']*'|uris = \[[^]]*\]|partition_expiration_days = \S+"
    r"|row access policy \S+(?: \. \S+)*|(?:enable|force) row level security|(?:append|insert)_only = true"
    r"|(?:at|before) \( (?:offset|timestamp|statement) .*|(?:system_time|version|timestamp) as of .*|^suspend$)"
)


class Alteration(NamedTuple):
    """`to` is the new name or type. `move` renames the table, and has no column. `using` computes new values."""

    action: Literal["add", "drop", "rename", "retype", "default", "move"]
    column: str
    to: str | None = None
    using: str | None = None


def declared(statement: Statement, dialect: str) -> tuple[list[Column], list[frozenset[str]]]:
    """The columns and the unique keys. A column's `contents` is its first name, by which a rename is known."""
    tree = parsed(statement, dialect)
    definitions = list(tree.find_all(exp.ColumnDef, bfs=False))
    definitions = [found for found in definitions if not found.find_ancestor(exp.DataType)]
    if not definitions:
        raise not_understood(statement)
    unique = (exp.PrimaryKeyColumnConstraint, exp.UniqueColumnConstraint)
    keys = [frozenset([found.name]) for found in definitions if found.find(*unique)]
    keys += [frozenset(name.name for name in key.find_all(exp.Identifier)) for key in tree.find_all(exp.PrimaryKey)]
    return [Column(found.name, _type(found, dialect), _contents(found, dialect)) for found in definitions], keys


def _contents(definition: exp.ColumnDef, dialect: str) -> str:
    made = definition.find(exp.ComputedColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)
    name = definition.name.lower()
    return f"{name} {made.sql(dialect).lower()}" if made and made.find(exp.Column) else name


def defaults(statement: Statement, dialect: str) -> dict[str, str]:
    """By column, the SQL of the value that it gets from an INSERT that leaves it out."""
    found = parsed(statement, dialect).find_all(exp.DefaultColumnConstraint) if "default" in statement.words else ()
    return {column.name: each.this.sql(dialect) for each in found if (column := each.find_ancestor(exp.ColumnDef))}


def _type(definition: exp.Expr, dialect: str) -> str | None:
    kind = definition.args.get("kind") or definition.args.get("dtype")
    return kind.sql(dialect) if kind else None


def alterations(statement: Statement, dialect: str) -> list[Alteration]:
    words = [word for word in statement.words[statement.name_at.stop :] if word not in ("if", "not", "exists")]
    if statement.words[0] == "rename" and words[:1] == ["to"]:
        return [Alteration("move", "", "".join(takewhile(lambda word: word != ",", words[1:])).replace("`", ""))]
    match words:  # Postgres's forms, which the parser misreads
        case ["set", "schema", schema]:
            return [Alteration("move", "", ".".join([*statement.target[:-2], schema.strip('"'), statement.target[-1]]))]
        case ["rename", old, "to", new]:
            return [Alteration("rename", old.strip('"'), new.strip('"'))]
    if not words or words[0] not in _ON_COLUMNS or ("," not in words and _NOT_COLUMNS & {*words[1:2]}):
        return []  # an owner, a comment, a constraint or a property
    tree = parsed(statement, dialect)
    if not isinstance(tree, exp.Alter) or tree.find(exp.SwapTable):
        raise not_understood(statement)
    return [alteration for action in tree.args["actions"] for alteration in _alterations(action, dialect)]


def _alterations(action: exp.Expr, dialect: str) -> Iterator[Alteration]:
    if isinstance(action, exp.ColumnDef | exp.Schema):
        for added in action.expressions if isinstance(action, exp.Schema) else [action]:
            yield Alteration("add", added.name, _type(added, dialect))
    elif isinstance(action, exp.Drop) and str(action.args.get("kind")).upper().startswith("COLUMN"):
        yield from (Alteration("drop", name.name) for name in action.find_all(exp.Identifier))
    elif isinstance(action, exp.Column):  # the second of `drop column a, b`
        yield Alteration("drop", action.name)
    elif isinstance(action, exp.RenameColumn):
        yield Alteration("rename", action.this.name, action.args["to"].name)
    elif isinstance(action, exp.AlterColumn) and action.args.get("dtype"):
        yield Alteration("retype", action.this.name, _type(action, dialect), _conversion(action, dialect))
    elif isinstance(action, exp.AlterColumn) and (default := _new_default(action)):
        yield Alteration("default", action.this.name, using=default.sql(dialect))
    elif isinstance(action, exp.ModifyColumn):
        if old := action.args.get("rename_from"):
            yield Alteration("rename", old.name, action.this.name)
        yield Alteration("retype", action.this.name, _type(action.this, dialect))
    elif isinstance(action, exp.AlterRename):
        yield Alteration("move", "", ".".join(part.name.lower() for part in action.this.parts))


def _new_default(action: exp.AlterColumn) -> exp.Expr | None:
    drops_default = action.args.get("drop") and action.args.get("allow_null") is None
    return exp.null() if drops_default else action.args.get("default")


def _conversion(action: exp.AlterColumn, dialect: str) -> str | None:
    """What `USING` computes, unless that is the column as it was."""
    value = using = action.args.get("using")
    while isinstance(value, exp.Cast | exp.Paren):
        value = value.this
    is_same = isinstance(value, exp.Column) and value.name.lower() == action.this.name.lower()
    return using.sql(dialect) if using and not is_same else None


def row_properties(statement: Statement) -> list[str]:
    """Those that decide which rows a reader sees. The location of a new partition does not."""
    end = statement.query_at.start or len(statement.words)
    is_partition = statement.verb == "alter" and {"add", "partition"} <= {*statement.words}
    return [] if is_partition else _OF_ROWS.findall(statement.bare(range(statement.name_at.stop, end)))


def removes_partition(statement: Statement) -> bool:
    words = [word for word in statement.words[statement.name_at.stop :] if word not in ("if", "exists")]
    return words[1:2] == ["partition"] and words[0] in ("drop", "detach", "truncate")


def altered_columns(columns: list[Column], change: Alteration, former: Collection[str]) -> list[Column]:
    """A column that is added under one of the `former` names does not hold what that one held."""
    name = change.column.lower()
    meant = [column for column in columns if column.name.lower() == name]
    if change.action == "drop":
        return [column for column in columns if column not in meant]
    if change.action == "add":
        return columns if meant else [*columns, Column(change.column, change.to, name + " again" * (name in former))]
    if change.action == "rename":
        return [replace(column, name=str(change.to)) if column in meant else column for column in columns]
    if change.using:
        return [
            replace(column, type=change.to or column.type, contents=f"{column.contents} {change.using}")
            if column in meant
            else column
            for column in columns
        ]
    return [replace(column, type=change.to) if column in meant else column for column in columns]


def altered_select_list(change: Alteration, dialect: str) -> str:
    """What to select from a table to get the table after the change."""
    column, new_name = (identifier(name or "", dialect) for name in (change.column, change.to))
    return {
        "add": f"*, cast(null as {change.to}) as {column}",
        "drop": f"* except ({column})",
        "rename": f"* except ({column}), {column} as {new_name}",
        "retype": f"* replace (cast({change.using or column} as {change.to}) as {column})",
        "default": f"* replace ({OPAQUE_PREFIX}default({column}, {change.using}) as {column})",
    }[change.action]
