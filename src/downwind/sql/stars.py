"""Spells out what the SQL of a translated job says of columns that it does not know, so that an engine can run it.

That is a star that replaces, renames or leaves out what may not be there, a union by name, and `fillna`.
"""

from collections.abc import Callable, Sequence

from sqlglot import exp

ColumnsOf = Callable[[exp.Table], Sequence[str]]

FILL, FILL_ANY = "fillna", "fillna_any_type"  # of a column and a value. Only the first skips a column of another type

_ADJUSTMENTS = ("except_", "replace", "rename")


def spell_out(query: exp.Expr, columns_of: ColumnsOf) -> None:
    """In place. It asks only for the columns of the tables behind such a star."""
    speller = _Speller(columns_of)
    for node in list(query.find_all(exp.Select, exp.Union, bfs=False)):
        is_adjusted = any(
            isinstance(item, exp.Star) and any(map(item.args.get, _ADJUSTMENTS)) for item in node.expressions
        )
        if is_adjusted or node.args.get("by_name"):
            speller.names(node)
    for call in list(query.find_all(exp.Anonymous, bfs=False))[::-1]:
        if call.name.lower() in (FILL, FILL_ANY):
            call.replace(_filled(*call.expressions))


def _filled(column: exp.Expr, value: exp.Expr) -> exp.Expr:
    """Right where the value is of the column's own type. Spark and Snowflake both spell a float's NaN so."""
    if not value.is_string:
        is_nan = exp.cast(column, "text").eq(exp.Literal.string("NaN"))
        column = exp.case().when(is_nan, exp.null()).else_(column)
    return exp.Coalesce(this=column, expressions=[value])


def names_of(query: exp.Expr, columns_of: ColumnsOf) -> list[str]:
    return _Speller(columns_of).names(query)


class _Speller:
    def __init__(self, columns_of: ColumnsOf) -> None:
        self._columns_of = columns_of
        self._known: dict[int, list[str]] = {}

    def names(self, node: exp.Expr) -> list[str]:
        if id(node) not in self._known:
            self._known[id(node)] = self._names(node)
        return self._known[id(node)]

    def _names(self, node: exp.Expr) -> list[str]:
        if isinstance(node, exp.Table):
            return self.names(cte.this) if (cte := _cte_of(node)) else list(self._columns_of(node))
        if isinstance(node, exp.SetOperation):
            return self._lined_up(node) if node.args.get("by_name") else self.names(node.this)
        if not isinstance(node, exp.Select):
            return self.names(node.this) if isinstance(node, exp.Subquery) else list(node.alias_column_names)
        names: list[str] = []
        for item in list(node.expressions):
            if isinstance(item, exp.Star):
                names += self._star(item, node)
            elif isinstance(item, exp.Column) and item.is_star:
                names += [name for table, name in self._inputs(node, merged=False) if table == item.table.lower()]
            else:
                names += [each.name for each in item.aliases] if isinstance(item, exp.Aliases) else [item.output_name]
        return names

    def _inputs(self, select: exp.Select, merged: bool = True) -> list[tuple[str, str]]:
        """Each column of the FROM clause, with its table unless USING has `merged` it."""
        found: list[tuple[str, str]] = []
        for clause in filter(None, [select.args.get("from_"), *(select.args.get("joins") or ())]):
            if clause.text("kind").upper() not in ("SEMI", "ANTI"):
                found += [(clause.this.alias_or_name.lower(), name) for name in self.names(clause.this)]
            keys = [key.name.lower() for key in clause.args.get("using") or ()] if merged else []
            spelled = {name.lower(): name for _, name in reversed(found)}
            found = [*(("", spelled.get(key, key)) for key in keys), *(it for it in found if it[1].lower() not in keys)]
        return found

    def _star(self, star: exp.Star, select: exp.Select) -> list[str]:
        inputs = self._inputs(select)
        gone = {(each.text("table").lower(), each.name.lower()) for each in star.args.get("except_") or ()}
        kept = [(table, name) for table, name in inputs if not gone & {("", name.lower()), (table, name.lower())}]
        changed = {each.alias.lower(): each for each in star.args.get("replace") or ()}
        changed |= {each.this.name.lower(): each for each in star.args.get("rename") or ()}
        is_joined = bool(select.args.get("joins"))
        items = [changed.get(name.lower()) or _column(name, table if is_joined else "") for table, name in kept]
        names = [item.output_name for item in items]
        if len({(table, name.lower()) for table, name in kept}) < len(kept):
            # Two columns of one name cannot be listed, so the star stays.
            left_out = [name for table, name in inputs if (table, name) not in kept or name.lower() in changed]
            items = [exp.Star(except_=[*map(_column, dict.fromkeys(left_out))]), *changed.values()]
            names = [*(name for _, name in kept if name.lower() not in changed), *(it.alias for it in changed.values())]
        if gone or changed:
            star.replace(items)
        return names

    def _lined_up(self, union: exp.SetOperation) -> list[str]:
        sides = {key: self.names(union.args[key]) for key in ("this", "expression")}
        spelled: dict[str, str] = {}
        for name in (name for names in sides.values() for name in names):
            spelled.setdefault(name.lower(), name)
        for key, names in sides.items():
            own = {name.lower() for name in names}
            items = [
                _column(name) if name.lower() in own else exp.null().as_(name, quoted=True) for name in spelled.values()
            ]
            union.set(key, exp.select(*items).from_(union.args[key].subquery("side", copy=False), copy=False))
        union.set("by_name", None)
        return list(spelled.values())


def _column(name: str, table: str = "") -> exp.Column:
    is_plain = name.isupper() or name.islower()  # so it is found whichever case the engine folds names to
    return exp.column(exp.to_identifier(name, quoted=None if is_plain else True), table or None)


def _cte_of(table: exp.Table) -> exp.CTE | None:
    node: exp.Expr | None = None if table.db else table
    own = None
    while node:
        own = node if isinstance(node, exp.CTE) and node.alias.lower() == table.name.lower() else own
        clause = node.args.get("with_")
        ctes: list[exp.CTE] = clause.expressions if clause else []
        named = (cte for cte in ctes if cte.alias.lower() == table.name.lower())
        if cte := next((cte for cte in named if cte is not own), None):
            return cte
        node = node.parent
    return None
