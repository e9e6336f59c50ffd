"""What dbt says about reading a source: its filter, its files, and how its age is measured.

All of it comes through the catalog, which many can edit, so only SQL that plainly reads is run.
"""

import re
from datetime import datetime
from pathlib import Path

from sqlglot import exp

from downwind.checks.freshness.watched.branches import has_unknown_function
from downwind.checks.freshness.watched.tables import WatchedTable
from downwind.errors import WarehouseError
from downwind.project.templates.sandbox import is_template
from downwind.project.templates.unknown import WORD
from downwind.report import Gap
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.support.times import read_time
from downwind.warehouse import Warehouse
from downwind.warehouse.probes import ProbedTable

_THIS = re.compile(r"\{\{\s*this\s*\}\}")
_READER_CALL = re.compile(r"(read_parquet|read_csv|read_csv_auto|read_json|read_json_auto)\s*\(", re.IGNORECASE)


def refuse_unknown(text: str | None, what: str, hint: str) -> None:
    """A variable with no value leaves a placeholder, or its template. Either is valid SQL inside a string."""
    if text and (WORD.search(text) or is_template(text)):
        raise WarehouseError(f"Its {what} depends on a variable whose value is not known, so it was not queried.", hint)


def condition(table: WatchedTable, warehouse: Warehouse) -> exp.Expr | None:
    """The filter of every query on the table. One from the settings is trusted."""
    if not table.settings.filter:
        refuse_unknown(table.filter, "freshness filter", f"Write it out as `filter` under {table.section}.")
    parsed = warehouse.expression(table.filter) if table.filter else None
    if parsed and not table.settings.filter and (has_unknown_function(parsed) or parsed.find(exp.Query)):
        raise WarehouseError(
            f"The filter in the catalog has a subquery or an unknown function, so it was not run: {table.filter}.",
            f"If you trust it, copy it to `filter` under {table.section}.",
        )
    return parsed


def files(table: WatchedTable, warehouse: Warehouse, folder: Path) -> exp.Table | None:
    """dbt-duckdb's `external_location`: a path, or a call of one of DuckDB's readers."""
    if not (location := table.dbt.location) or warehouse.dialect != "duckdb":
        return None
    hint = f"Give it a view in the database, or set `static` under {table.section}."
    refuse_unknown(location, "external_location", hint)
    if "://" in location:
        raise WarehouseError("Its external_location is not on this machine, so it was not read.", hint)
    if not _READER_CALL.match(location):
        return exp.Table(this=exp.to_identifier(str(folder / location.strip("'")), quoted=True))
    call = warehouse.expression(location)
    paths = call.expressions[0] if isinstance(call, exp.Anonymous | exp.ReadParquet) else call.this
    if any(isinstance(node, exp.Func | exp.Query | exp.DPipe) and node not in (call, paths) for node in call.walk()):
        raise WarehouseError("Its external_location is more than a plain call, so it was not read.", hint)
    if not isinstance(paths, exp.Literal | exp.Array):
        raise WarehouseError("Its external_location does not start with a path, so it was not read.", hint)
    for path in paths.find_all(exp.Literal):
        path.set("this", str(folder / path.name))
    return exp.Table(this=call)


def is_computed(table: WatchedTable, warehouse: Warehouse) -> bool:
    """Whether dbt's limits are about something else than a plain column."""
    if table.dbt.loaded_at_query or not table.dbt.loaded_at:
        return bool(table.dbt.loaded_at_query)
    field = warehouse.expression(table.dbt.loaded_at)
    return not isinstance(field.this if isinstance(field, exp.Cast) else field, exp.Column)


def loaded_at(table: WatchedTable, relation: ProbedTable) -> datetime | None:
    """The time that `dbt source freshness` would get from `loaded_at_query`, or from an expression."""
    warehouse = relation.warehouse
    if not table.dbt.limit or table.settings.max_age or not is_computed(table, warehouse):
        return None
    setting = "loaded_at_query" if table.dbt.loaded_at_query else "loaded_at_field"
    hint = f"Correct its {setting}, or set `max_age` under {table.section}."
    if written := table.dbt.loaded_at_query:
        query = _query(_THIS.sub(lambda _: relation.table.sql(warehouse.dialect), written), warehouse)
        stated: exp.Expr | None = query
    else:
        refuse_unknown(table.dbt.loaded_at, setting, hint)
        stated = warehouse.expression(str(table.dbt.loaded_at))
        query = relation.select(exp.Max(this=stated))
    if not (query and stated) or has_unknown_function(stated):
        raise WarehouseError(f"Its {setting} is a template, has an unknown function or is no plain query.", hint)
    rows = warehouse.run(query).rows
    if moment := read_time(rows[0][0], table.zone, table.settings.date_order or "month_first") if rows else None:
        return moment
    raise WarehouseError(f"Its {setting} gave no time.", hint)


def unread_limit(table: WatchedTable) -> Gap:
    return Gap(
        table.name,
        f"dbt's {table.dbt.unread} could not be worked out, so it was not applied.",
        f"Set its variable wherever the project is read, give that a default, or set `max_age` under {table.section}.",
    )


def _query(sql: str, warehouse: Warehouse) -> exp.Query | None:
    try:
        tree = None if is_template(sql) or WORD.search(sql) else parse(sql, warehouse.dialect)
    except UnreadableSqlError:
        return None
    reads_tables = tree and all(isinstance(table.this, exp.Identifier) for table in tree.find_all(exp.Table))
    return tree if isinstance(tree, exp.Query) and reads_tables else None
