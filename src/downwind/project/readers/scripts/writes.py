"""What a MERGE, UPDATE or DELETE does, as SELECTs that give the rows and columns it writes."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from downwind.project.readers.scripts.statements import Statement
from downwind.repository.files import UnreadableError
from downwind.sql.parse.parser import UnreadableSqlError, parse


def parsed(statement: Statement, dialect: str) -> exp.Expr:
    try:
        return parse(statement.text, dialect)
    except UnreadableSqlError:
        raise not_understood(statement) from None


def not_understood(statement: Statement) -> UnreadableError:
    words, place = statement.words, f"at line {statement.line} of {statement.path}"
    if routine := statement.routine:
        return UnreadableError(
            f"The definition of {routine} {place} is not followed to where it is used.",
            "Review its uses by hand. If it affects no data, list it in `exclude` under [review].",
        )
    verb = "".join(words[:2]) if words[0] == "\\" else words[statement.verb_at].upper()
    return UnreadableError(
        f"The {verb} {place} cannot be read.",
        "Check it and the dialect, or review it by hand. If it affects no data, list it in `exclude` under [review].",
    )


def selects_for(statement: Statement, columns: Sequence[str], dialect: str) -> Iterator[tuple[str, str]]:
    """Each with the kind of write that it stands for. `columns` are the table's, if they are known."""
    tree = parsed(statement, dialect)
    if isinstance(tree, exp.Merge):
        selects = [_merged(tree, when, columns) for when in tree.args["whens"].expressions]
    elif isinstance(tree, exp.Update):
        selects = [("update", _matching(tree).select(*_assigned(tree), append=False))]
    elif isinstance(tree, exp.Delete):
        selects = [("delete", _matching(tree))]
    else:
        raise not_understood(statement)
    for kind, select in selects:
        select.set("with_", tree.args.get("with_") and tree.args["with_"].copy())
        yield kind, " ".join(select.sql(dialect, comments=False).split("\n"))


def updated_columns(statement: Statement, dialect: str) -> set[str]:
    return {each.alias.lower() for each in _assigned(parsed(statement, dialect))}


def _all_of(table: exp.Expr) -> exp.Expr:
    name = table.args["alias"].this if table.alias else table.this
    return exp.Column(this=exp.Star(), table=name.copy()) if isinstance(name, exp.Identifier) else exp.Star()


def _matching(tree: exp.Update | exp.Delete) -> exp.Select:
    table = tree.this or tree.args["tables"][0]
    others = [tree.args["from_"].this] if tree.args.get("from_") else list(tree.args.get("using") or [])
    # T-SQL names the table again in FROM, and updates it by its alias there.
    is_repeated = any(table.name == found.alias_or_name for other in others for found in other.find_all(exp.Table))
    first, *rest = others if is_repeated else [table, *others]
    select = exp.select(_all_of(table)).from_(first.copy())
    for other in rest:
        select = select.join(other.copy(), join_type="cross")
    for clause in ("where", "order", "limit"):
        select.set(clause, tree.args.get(clause) and tree.args[clause].copy())
    return select


def _assigned(update: exp.Expr) -> list[exp.Expr]:
    pairs: list[tuple[exp.Expr, exp.Expr]] = []
    for assignment in update.expressions:
        if isinstance(assignment, exp.EQ):
            columns, values = (
                side.expressions if isinstance(side, exp.Tuple) else [side]
                for side in (assignment.this, assignment.expression)
            )
            pairs += zip(columns, values * len(columns) if len(values) == 1 else values, strict=False)
    return [exp.alias_(value.copy(), column.name) for column, value in pairs]


def _merged(merge: exp.Merge, when: exp.When, columns: Sequence[str]) -> tuple[str, exp.Select]:
    target, source, action = merge.this, merge.args["using"], when.args["then"]
    shared = [column.name for column in merge.args.get("using_cond") or []]
    on = merge.args.get("on") or exp.and_(
        *(exp.column(name, target.alias_or_name).eq(exp.column(name, source.alias_or_name)) for name in shared)
    )
    if when.args.get("matched"):
        select = exp.select().from_(target.copy()).join(source.copy(), on=on.copy())
    else:
        kept, other = (target, source) if when.args.get("source") else (source, target)
        partner = exp.select("1").from_(other.copy()).where(on.copy())
        select = exp.select().from_(kept.copy()).where(exp.not_(exp.Exists(this=partner)))
    if condition := when.args.get("condition"):
        select = select.where(condition.copy())
    if isinstance(action, exp.Update):
        later = merge.args["whens"].expressions[(when.index or 0) + 1 :]
        has_rival = any(each.args.get(side) for each in later for side in ("matched", "source") if when.args.get(side))
        return "update clause" if has_rival else "update", select.select(*(_assigned(action) or [_all_of(source)]))
    if not isinstance(action, exp.Insert):
        return "delete", select.select(_all_of(target))
    names = [column.name for column in action.this.expressions] if isinstance(action.this, exp.Tuple) else columns
    values = action.expression.expressions if isinstance(action.expression, exp.Tuple) else []
    named = [exp.alias_(value.copy(), name) for value, name in zip(values, names, strict=False)]
    return "insert", select.select(*(named or [value.copy() for value in values] or [_all_of(source)]))
