"""Runs SQL that a pull request wrote. The connection only reads; this keeps the SQL inside the warehouse too."""

import glob
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from sqlglot import exp

from downwind.errors import InputError, QueryFailedError, QueryTimeoutError, WarehouseError
from downwind.measure.tables.compose import Composed, files_named
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.warehouse import Result, Warehouse
from downwind.warehouse.trust import Trust
from downwind.warehouse.vendors.generic import DriverConnection

WITHHELD = "Its message may quote a row; pass --show-values to see it."

# Functions that make rows out of their arguments alone.
_PURE_TABLE = re.compile(
    r"unnest|(?:pos)?explode\w*|flatten|range|numbers|sequence|generator|generate_\w+|jsonb?_\w+|\w+_to_table|values"
)
# Functions that read files, call out, run other SQL or act on the server, even in a transaction that only reads.
_REACHING = re.compile(
    r"pg_(?!typeof)\w+|lo_\w+|dblink\w*|set_config|current_setting|\w+_to_xml\w*|ts_stat|ts_rewrite|nextval|setval"
    r"|load_file|load_extension|(?:read|write)_?file|get_lock|sleep|benchmark|sys_\w+|getenv|(?:try_)?secret"
    r"|system\$\w+|external_query|http\w*|url|file|(?:try_)?reflect|java_method|openrowset|openquery|ai_\w+"
)
# A member can take on a role's rights, and these three roles reach the server's disk as a superuser does.
_IS_SUPERUSER = """SELECT EXISTS (SELECT 1 FROM pg_catalog.pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER') AND (
    rolsuper OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')))"""
# Opening a database file replays the journal beside it.
_JOURNALS = (".wal", "-wal", "-journal")


class GuardedWarehouse:
    """`trusted` are the base's queries. The head's may reach only as far outside the warehouse as those do."""

    def __init__(
        self, warehouse: Warehouse, trusted: Iterable[Composed], max_gigabytes: float, show_values: bool = False
    ) -> None:
        self.dialect, self._warehouse = warehouse.dialect, warehouse
        self._max_bytes, self._show_values = int(max_gigabytes * 1e9), show_values
        self._trusted = list({id(cte): cte for model in trusted for cte in model.ctes}.values())
        self._confining = Lock()
        self._calls = {call for cte in self._trusted for call in _reaching_calls(cte)}

    def admit(self, model: Composed) -> None:
        for name, target in (call for cte in model.ctes for call in _reaching_calls(cte)):
            if (name, target) not in self._calls:
                raise InputError(f"It calls {name}, which can reach outside the warehouse, in a way the base does not.")
        if self.dialect == "postgres" and (dotted := self._dotted_call(model)):
            raise InputError(
                f"PostgreSQL may take .{dotted} for a call of {dotted}, which can reach outside the warehouse."
            )

    def describe(self, query: exp.Select) -> Result:
        """Its columns."""
        return self.run(query.limit(0, copy=False))

    def run(self, query: exp.Query) -> Result:
        try:
            return self._warehouse.run(query, self._precaution, self._show_values)
        except QueryFailedError as error:
            raise WarehouseError(error.message, WITHHELD) from None
        except QueryTimeoutError as error:
            raise WarehouseError(
                error.message, "Raise `timeout`, or give the table a `window`, under [measure]."
            ) from None

    def _dotted_call(self, model: Composed) -> str | None:
        """PostgreSQL reads `x.f` as `f(x)` if x has no such field. Only the server knows which names are functions."""
        nodes = (node for cte in model.ctes for node in cte.find_all(exp.Dot, exp.Column))
        names = {node.name.lower() for node in nodes if not isinstance(node, exp.Column) or node.table}
        if not (reaching := sorted(filter(_REACHING.fullmatch, names))):
            return None
        functions = exp.select("proname").from_("pg_catalog.pg_proc").where(exp.column("proname").isin(*reaching))
        return min((name for (name,) in self.run(functions).rows), default=None)

    def _precaution(self, connection: DriverConnection, sql: str) -> Mapping[str, Any]:
        trust, file = self._warehouse.trust, self._warehouse.file
        if file:
            _refuse_suspects(trust, [f"{path}{end}" for path in (file, file.resolve()) for end in ("", *_JOURNALS)])
        if self.dialect == "duckdb":
            with self._confining:
                _confine(connection, self._trusted, trust)
        elif self.dialect == "postgres" and not trust.allows_superuser:
            _refuse_superuser(connection)
        elif self.dialect == "sqlite":
            connection.create_function("md5", 1, _md5, deterministic=True)
        elif self.dialect == "bigquery":
            return _capped(connection, sql, self._max_bytes)
        return {}


def _reaching_calls(tree: exp.Expr) -> Iterator[tuple[str, str]]:
    """Each by its name and its first argument, which says where it goes."""
    for call in tree.find_all(exp.Func):
        name = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
        is_table = isinstance(call.parent, exp.Table | exp.TableFromRows) and call.arg_key == "this"
        if _REACHING.fullmatch(name) or (is_table and not _PURE_TABLE.fullmatch(name.removeprefix("exploding_"))):
            is_file = name.startswith("read_")  # other options read the same file
            yield (
                name,
                ", ".join(argument.sql() for argument in list(call.iter_expressions())[: 1 if is_file else None]),
            )


def _refuse_suspects(trust: Trust, files: Iterable[str]) -> None:
    if suspect := next(filter(trust.is_suspect, map(Path, files)), None):
        raise WarehouseError(
            f"{suspect.name} may differ from the base's, and a change does not choose the data that judges it.",
            "Merge that file first, or measure on data that is outside the repository.",
        )


def _refuse_superuser(connection: DriverConnection) -> None:
    cursor = connection.cursor()
    cursor.execute(_IS_SUPERUSER)
    (is_superuser,) = cursor.fetchone()
    connection.rollback()
    if is_superuser:
        raise WarehouseError(
            "This PostgreSQL user has a superuser's rights, with which a change's SQL could read the server's files.",
            "Connect as a role that can only read tables, or set `allow_superuser = true` under [measure].",
        )


def _confine(connection: DriverConnection, trusted: list[exp.CTE], trust: Trust) -> None:
    """DuckDB then opens only what the base's SQL or a stored view names. No later statement can undo that."""
    if not connection.execute("SELECT current_setting('enable_external_access')").fetchone()[0]:
        return
    trees: list[exp.Expr] = [*trusted]
    for (view,) in connection.execute("SELECT sql FROM duckdb_views() WHERE NOT internal").fetchall():
        with suppress(UnreadableSqlError):
            trees.append(parse(view, "duckdb"))
    named = sorted({path.name for tree in trees for path in files_named(tree)})
    matches = [found for path in named for found in glob.glob(path, recursive=True)]  # noqa: PTH207
    _refuse_suspects(trust, matches)
    remote = [path for path in named if "://" in path]
    if remote:
        with suppress(Exception):  # without it, the query that needs it says so
            connection.execute("LOAD httpfs")
    if named:
        connection.execute("SET allowed_paths = ?", [[*named, *matches]])
        folders = [path.partition("*")[0].rpartition("/")[0] + "/" for path in remote if "*" in path]
        connection.execute("SET allowed_directories = ?", [folders])
    connection.execute("SET enable_external_access = false")


def _capped(connection: DriverConnection, sql: str, max_bytes: int) -> Mapping[str, Any]:
    from google.cloud.bigquery import QueryJobConfig

    client = connection._client  # a cursor does not tell what a dry run would read
    max_bytes = min(max_bytes, client.default_query_job_config.maximum_bytes_billed or max_bytes)
    dry_run = client.query(sql, job_config=QueryJobConfig(dry_run=True, use_query_cache=False))
    if (estimate := dry_run.total_bytes_processed or 0) > max_bytes:
        raise WarehouseError(
            f"The query would read {estimate / 1e9:,.1f} GB, and the cap is {max_bytes / 1e9:g} GB.",
            "Raise `max_gigabytes`, or give the table a `window`, under [measure].",
        )
    return {"job_config": QueryJobConfig(maximum_bytes_billed=max_bytes)}


def _md5(text: object) -> str:
    return hashlib.md5(str(text).encode(), usedforsecurity=False).hexdigest()
