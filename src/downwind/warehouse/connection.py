"""One database: runs queries from any number of threads, only reads, and never waits past its timeout."""

import logging
import math
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from datetime import timedelta
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeGuard, TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.transforms import move_ctes_to_top_level

from downwind.errors import QueryFailedError, QueryTimeoutError, WarehouseError
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.support.secrets import redact
from downwind.support.threads import started
from downwind.warehouse.address import Address
from downwind.warehouse.drivers import connector
from downwind.warehouse.engines import engine_for
from downwind.warehouse.trust import Trust
from downwind.warehouse.vendors import databricks, trino
from downwind.warehouse.vendors.generic import Connect, DriverConnection

T = TypeVar("T")

MAX_ROWS = 100_000
_LONGEST_MESSAGE = 300
_SECONDS_TO_CANCEL = 2
_SECONDS_TO_CONNECT = 60
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock)
# For what sqlglot would write with another meaning.
_RESPELLINGS = {"athena": trino.decimal_literal, "databricks": databricks.time_type, "trino": trino.decimal_literal}

log = logging.getLogger(__name__)


#: Is given the driver's connection and the SQL before each query. It may refuse, or return options for `execute`.
Precaution = Callable[[DriverConnection, str], Mapping[str, Any]]


class Result(NamedTuple):
    """`types` are the driver's own codes, and `scales` its digits after the point, where it tells them."""

    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    types: tuple[Any, ...] = ()
    scales: tuple[int | None, ...] = ()


class _DriverError(Exception):
    """It never leaves this module, since the driver's words may quote a row."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


def only_reads(tree: exp.Expr) -> TypeGuard[exp.Query]:
    return isinstance(tree, exp.Query) and not tree.find(*_WRITES)


class Warehouse:
    """Connects on first use. A database that cannot be reached is tried once, however many tables it holds."""

    def __init__(self, key: str, address: Address, timeout: timedelta, trust: Trust | None = None) -> None:
        self.key = key
        self.trust = trust or Trust()
        self._address = address
        self._seconds = timeout.total_seconds()
        self.engine = engine_for(address.url.get_backend_name())
        self.dialect = self.engine.dialect
        self.file = address.file if self.dialect in ("duckdb", "sqlite") else None
        self._server_seconds = math.ceil(self._seconds) + 1  # its own limit, for when a cancellation does not arrive
        self._seconds_to_connect = self._seconds if self.engine.sleeps else min(self._seconds, _SECONDS_TO_CONNECT)
        self._spelled: dict[str, exp.Table] = {}
        self._cursors: dict[int, Any] = {}  # those at work, by the id of their connection
        self._idle: list[DriverConnection] = []
        self._busy: list[DriverConnection] = []
        self._awaited: set[Future[Any]] = set()
        self._connecting = threading.Lock()
        self._unreachable: WarehouseError | None = None
        self._is_closed = False

    def table(self, name: str) -> exp.Table:
        """The table that a catalog calls `name`, quoted. The database is not asked."""
        if self.engine.upper_case and name.islower():  # catalogs lower the names that the database keeps in capitals
            name = name.upper()
        return self._quoted(name)

    def spelled(self, name: str) -> exp.Table:
        """The table that a project writes like this, with quotes or without."""
        if name not in self._spelled:
            tables = list(map(self._quoted, self.engine.spellings(name)))
            self._spelled[name] = next(filter(self._exists, tables), tables[0]) if len(tables) > 1 else tables[0]
        return self._spelled[name].copy()

    def expression(self, text: str) -> exp.Expr:
        """A user's condition or value, parsed so that it cannot be more than that."""
        try:
            parsed = parse(text, self.dialect, into=exp.Condition)
        except UnreadableSqlError:
            parsed = None
        if parsed is None or parsed.find(*_WRITES):
            raise WarehouseError(f"{text!r} is not one SQL expression.", "Write it as it would follow WHERE.")
        return parsed

    def sql(self, query: exp.Query, pretty: bool = False) -> str:
        written = query.transform(_RESPELLINGS[self.dialect]) if self.dialect in _RESPELLINGS else query
        if self.engine.recurses_at_the_top and any(clause.recursive for clause in query.find_all(exp.With)):
            written = move_ctes_to_top_level(written.copy())
        return written.sql(self.dialect, pretty=pretty, comments=False)

    def run(self, query: exp.Query, precaution: Precaution | None = None, show_values: bool = False) -> Result:
        """Every query comes through here. Without `show_values`, no error quotes a row."""
        if not only_reads(query):
            raise WarehouseError("Only a query that reads can be run on a warehouse.", "Use a plain SELECT.")
        try:
            return self._execute(self.sql(query), precaution)
        except _DriverError as failure:
            cause = failure.cause
        shown = cause if show_values else self._error_without_rows(query, precaution)
        if shown:
            raise WarehouseError(
                f"Warehouse {self.key} failed the query: {self._explain(shown)}.",
                "Check that the table exists and that this user may read it.",
            )
        raise QueryFailedError(
            f"Warehouse {self.key} failed the query with {type(cause).__name__}.",
            "Its message may quote a row. To see it, run the query yourself; --verbose prints it.",
        )

    def ping(self) -> None:
        """Raise WarehouseError unless the database answers."""
        # SQLite does not look into its file until a table is read.
        query = sqlglot.select("1")
        self.run(query.from_("sqlite_master").limit(1) if self.dialect == "sqlite" else query)

    def close(self) -> None:
        """Also stops the queries that are running, as after Ctrl-C."""
        self._unreachable = WarehouseError(f"Warehouse {self.key} is closed.")
        self._is_closed = True
        for connection in list(self._busy):
            self._abandon(connection)
        for outcome in list(self._awaited):
            with suppress(InvalidStateError):
                outcome.set_exception(self._unreachable)
        while self._idle:
            _briefly(self._idle.pop().close)

    def _error_without_rows(self, query: exp.Query, precaution: Precaution | None) -> Exception | None:
        """An error that the query also gives when it reads no row is about the SQL or the grants, and can be shown."""
        # A PIVOT reads rows to learn what its columns are.
        if query.find(exp.Pivot) or (self.engine.plans_from_rows and query.find(exp.Subquery, exp.Exists)):
            return None
        # Under LIMIT 0, DuckDB may still fill a CTE.
        sql = f"DESCRIBE {self.sql(query)}" if self.dialect == "duckdb" else self.sql(query.limit(0))
        try:
            self._execute(sql, precaution)
        except _DriverError as failure:
            return failure.cause
        return None

    def _execute(self, sql: str, precaution: Precaution | None) -> Result:
        log.debug("%s: %s", self.key, sql)
        if (most := self.engine.longest_query) and (size := len(sql.encode())) > most:
            raise WarehouseError(
                f"The query has {size:,} bytes, and warehouse {self.key} takes {most:,}.",
                "It holds each edited model and the rows of each edited seed. Edit fewer in one request.",
            )
        connection = self._take()
        self._busy.append(connection)
        try:
            result = self._within(self._seconds, partial(self._fetch, connection, sql, precaution))
        except TimeoutError:
            self._abandon(connection)
            raise QueryTimeoutError(
                f"Warehouse {self.key} did not answer within {self._seconds:g} s.",
                "Give the table a `filter` on its partition column, or raise `timeout` under [freshness].",
            ) from None
        except WarehouseError:
            self._idle.append(connection)
            raise
        except Exception as error:  # drivers share no base class
            self._abandon(connection)
            _briefly(connection.close)
            if self._is_closed and self._unreachable:  # the driver only reports our own cancelling
                raise self._unreachable from None
            raise _DriverError(error) from None
        finally:
            self._busy.remove(connection)
            self._cursors.pop(id(connection), None)
        self._idle.append(connection)
        if len(result.rows) > MAX_ROWS:
            raise WarehouseError(f"A query returned more than {MAX_ROWS:,} rows.", "Narrow it with a `filter`.")
        return result

    @cached_property
    def _connect(self) -> Connect:
        return connector(self._address, self.engine, self._server_seconds)

    def _open(self) -> DriverConnection:
        """Loading a driver may look for credentials, so that is within the time limit too."""
        return self._connect()

    def _quoted(self, name: str) -> exp.Table:
        parts = reversed(name.split(".")[-self.engine.name_parts :])
        names = (exp.to_identifier(part, quoted=True) for part in parts)
        return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))

    def _exists(self, table: exp.Table) -> bool:
        try:
            self.run(sqlglot.select("1").from_(table.copy()).limit(0))
        except WarehouseError:
            return False
        return True

    def _within(self, seconds: float, work: Callable[[], T]) -> T:
        """Raises TimeoutError if the work takes longer."""
        outcome = started(work)
        self._awaited.add(outcome)
        try:
            return outcome.result(seconds)
        finally:
            self._awaited.discard(outcome)

    def _take(self) -> DriverConnection:
        with suppress(IndexError):
            return self._idle.pop()
        with self._connecting:
            if self._unreachable is None:
                try:
                    return self._within(self._seconds_to_connect, self._open)
                except WarehouseError as error:
                    self._unreachable = error
                except Exception as error:
                    may_be_waking = self.engine.sleeps and isinstance(error, TimeoutError)
                    self._unreachable = WarehouseError(
                        f"Warehouse {self.key} cannot be reached: {self._explain(error)}.",
                        "If it was stopped, it may still be starting: raise `timeout` under [freshness]."
                        if may_be_waking
                        else "Check its URL and credentials, and that it is running.",
                    )
            raise WarehouseError(self._unreachable.message, self._unreachable.hint)

    def _fetch(self, connection: DriverConnection, sql: str, precaution: Precaution | None) -> Result:
        options = precaution(connection, sql) if precaution else {}
        # DuckDB's cursor is a second connection, which `interrupt` on the first would not stop.
        cursor = connection if self.dialect == "duckdb" else connection.cursor()
        self._cursors[id(connection)] = cursor
        for guard in self.engine.guards:
            cursor.execute(guard.format(seconds=self._server_seconds, milliseconds=self._server_seconds * 1000))
        cursor.execute(sql, **options)
        rows = [tuple(row) for row in cursor.fetchmany(MAX_ROWS + 1)]
        columns, types, scales = (tuple(column[part] for column in cursor.description) for part in (0, 1, 5))
        if self.dialect in ("postgres", "mysql", "redshift"):
            connection.rollback()  # an open transaction would keep its locks
        return Result(columns, rows, types, scales)

    def _abandon(self, connection: DriverConnection) -> None:
        """Stop what the connection is doing. It closes when the thread that may still be using it lets go."""
        cursor = self._cursors.get(id(connection))
        for owner, cancel in ((connection, "interrupt"), (connection, "cancel_safe"), (cursor, "cancel")):
            with suppress(Exception):
                _briefly(getattr(owner, cancel))

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"no answer within {self._seconds_to_connect:g} s"
        cause = getattr(error, "orig", None) or error
        line = redact(str(cause)).strip().partition("\n")[0] or type(cause).__name__
        return line[:_LONGEST_MESSAGE].rstrip(".!")


def _briefly(work: Callable[[], object]) -> None:
    with suppress(Exception):
        started(work).result(_SECONDS_TO_CANCEL)
