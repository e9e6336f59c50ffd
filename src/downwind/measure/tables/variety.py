"""Asks the warehouse whether what a model reads has anything in it for an edit to act on."""

from collections.abc import Collection, Iterator

from sqlglot import exp

from downwind.config.settings import MeasureSettings
from downwind.measure.tables.columns import SharedColumn, columns_of
from downwind.measure.tables.compose import Composed, cte_named, with_ctes
from downwind.measure.tables.guards import GuardedWarehouse
from downwind.measure.tables.sides import varies
from downwind.sql.parse.parser import parse


class Variety:
    """Each question is asked once. One that the warehouse fails raises DownwindError."""

    def __init__(self, warehouse: GuardedWarehouse, settings: MeasureSettings) -> None:
        self._warehouse, self._settings = warehouse, settings
        self._has_rows: dict[str, bool] = {}
        self._varying: dict[tuple[str, frozenset[str]], dict[str, bool]] = {}

    def empty_tables(self, model: Composed) -> Iterator[str]:
        """Among all that it reads, itself or through what is inlined in it."""
        for table in (table for reads in model.reads for table in reads):
            rows = _all_of(table, model)
            if (key := rows.ctes[-1].sql()) not in self._has_rows:
                self._has_rows[key] = bool(self._warehouse.run(rows.select("1").limit(1)).rows)
            if not self._has_rows[key]:
                yield _name(table, model)

    def flat_inputs(self, model: Composed, names: Collection[str]) -> Iterator[tuple[str, str]]:
        """The table and name of each such column that does not vary, in the tables that it reads itself."""
        for table in model.reads[-1] if names else ():
            rows = _all_of(table, model)
            if (key := (rows.ctes[-1].sql(), frozenset(names))) not in self._varying:
                self._varying[key] = self._ask(rows, names)
            yield from ((_name(table, model), name) for name, does in self._varying[key].items() if not does)

    def _ask(self, rows: Composed, names: Collection[str]) -> dict[str, bool]:
        columns = [SharedColumn(own, own) for name, own in columns_of(rows, self._warehouse).items() if name in names]
        if not columns:
            return {}
        values = (column.value(0, self._warehouse.dialect).as_(f"c{at}") for at, column in enumerate(columns))
        tests = (parse(varies(f"c{at}", column, self._settings)).as_(f"a{at}") for at, column in enumerate(columns))
        query = exp.select(*tests).from_(exp.select(*values).from_(rows.name).subquery("inputs"))
        (found,) = self._warehouse.run(with_ctes(query, rows)).rows
        return {column.name.lower(): bool(does) for column, does in zip(columns, found, strict=True)}


def _all_of(table: exp.Table, model: Composed) -> Composed:
    bare = exp.Table(**{part: table.args[part].copy() for part in ("this", "db", "catalog") if table.args.get(part)})
    rows = cte_named("all_that_is_read", exp.select("*").from_(bare))
    is_inlined = any(cte.alias == table.name for cte in model.ctes)
    return Composed((*model.ctes[:-1], rows) if is_inlined else (rows,))


def _name(table: exp.Table, model: Composed) -> str:
    return next(
        (name for cte, name in zip(model.ctes, model.tables, strict=True) if cte.alias == table.name), table.name
    )
