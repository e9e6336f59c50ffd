"""A new column matters to a macro that lists all of a table's columns, and makes one value or more rows of them."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from downwind.report import Gap
from downwind.sql.bind.expressions import is_opaque
from downwind.sql.bind.forms import SchemaView
from downwind.sql.bind.queries import Form
from downwind.sql.compare.revision_pair import Outcome
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX, Table
from downwind.support.words import listing


def listing_gaps(table: Table, form: Form, parents: Mapping[str, Outcome], reading: SchemaView) -> Iterator[Gap]:
    gained = {name: sorted(parent.added) for name, parent in parents.items() if parent.added and not parent.rows}
    if not (gained and table.column_listers):
        return
    for tree, _ in form.queries:
        for call in (node for node in tree.find_all(exp.Anonymous) if _folds_columns(node, table)):
            handed = {reading.resolve(tuple(part.name for part in each.parts)) for each in call.find_all(exp.Table)}
            for name in sorted(gained.keys() & handed):
                reason = f"It gives all the columns of {name} to a macro, and so now also {listing(gained[name])}."
                hint = (
                    "Run `dbt compile` on both revisions once they are built, and give --base-manifest and --manifest."
                )
                yield Gap(table.name, reason, hint)


def _folds_columns(call: exp.Anonymous, table: Table) -> bool:
    """Not if it makes a column of each, as a star does. Then the new one is only passed on."""
    macro = call.name.lower().rpartition("__")[2]
    if not is_opaque(call):
        return False
    if macro == "unpivot":
        return True
    if macro not in table.column_listers:
        return False
    node: exp.Expr | None = call
    while node is not None and not isinstance(node, exp.Select):
        is_computed_name = isinstance(node, exp.Alias) and node.alias.lower().startswith((OPAQUE_PREFIX, "unknown_"))
        if is_computed_name or isinstance(node, exp.Table) or is_opaque(node, (OPAQUE_COLUMNS_PREFIX,)):
            return False
        node = node.parent
    return True
