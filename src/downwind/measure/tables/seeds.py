"""A seed that a change edits is not in the warehouse yet, so its rows are written into the query."""

import re
from collections.abc import Sequence

from sqlglot import exp

from downwind.errors import InputError
from downwind.project.seeds import rows_of
from downwind.sql.parse.dialects import language, parse_type
from downwind.sql.revision import Table

MOST_SEED_ROWS = 5_000
# As dbt infers them, the first that fits every value.
_TYPES = {
    "bigint": re.compile(r"-?\d{1,18}"),
    "double": re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"),
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "timestamp": re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?"),
    "boolean": re.compile(r"true|false", re.IGNORECASE),
}
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}


def seed_query(seed: Table, text: str | None, dialect: str) -> exp.Select:
    names = [column.name for column in seed.columns]
    readings = (rows_of(text or "", delimiter) for delimiter in ",;|\t")
    rows = next((rows[1:] for rows in readings if rows and [name.strip() for name in rows[0]] == names), None)
    if not rows:
        raise InputError(f"The rows of the seed {seed.name} are not at hand.")
    if len(rows) > MOST_SEED_ROWS:
        raise InputError(f"The seed {seed.name} has more than {MOST_SEED_ROWS:,} rows.")
    cells = [[_cell(row, place) for row in rows] for place in range(len(names))]
    kinds = [column.type or _inferred(values) for column, values in zip(seed.columns, cells, strict=True)]
    literals = [[_literal(value, kind) for value in values] for values, kind in zip(cells, kinds, strict=True)]
    places = [f"column{place + 1}" for place in range(len(names))]
    is_sqlite = dialect == "sqlite"  # it has no type for times, and gives the columns of VALUES those names itself
    kinds = ["text" if is_sqlite and kind.lower().startswith(("date", "time")) else kind for kind in kinds]
    types = [
        parse_type(kind, language(dialect if column.type else "")) or "text"
        for column, kind in zip(seed.columns, kinds, strict=True)
    ]
    columns = (exp.cast(exp.column(place), to).as_(name) for place, to, name in zip(places, types, names, strict=True))
    rows_listed = exp.values(list(zip(*literals, strict=True)), "seed", None if is_sqlite else places)
    return exp.select(*columns).from_(rows_listed)


def _cell(row: Sequence[str], place: int) -> str | None:
    return row[place] if place < len(row) and row[place].strip().lower() not in ("", "null") else None


def _inferred(values: Sequence[str | None]) -> str:
    present = [value.strip() for value in values if value is not None]
    return next((kind for kind, form in _TYPES.items() if all(map(form.fullmatch, present))), "text")


def _literal(value: str | None, kind: str) -> exp.Expr:
    is_boolean = kind.lower().startswith("bool")
    if value is None:  # BigQuery takes a bare NULL for an integer
        return exp.cast(exp.null(), "boolean" if is_boolean else "text")
    if not is_boolean:
        return exp.Literal.string(value)
    if (truth := _BOOLEANS.get(value.strip().lower())) is None:
        raise InputError("A boolean column of a seed has a value that is neither true nor false.")
    return exp.Boolean(this=truth)
