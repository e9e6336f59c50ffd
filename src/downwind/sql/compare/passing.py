"""The quick ways through a table that is not edited, and only passes a change on.

Most of what a change costs is reading the other parents of its readers, and proving their keys. Where neither has a
say, they are left unread. The types that come from them then stay unknown.
"""

from collections.abc import Collection, Mapping

from sqlglot import exp

from downwind.sql.bind.forms import SchemaView, scanned, unknown_table
from downwind.sql.bind.queries import Form
from downwind.sql.compare.revision_pair import Outcome, RevisionPair, TableComparison
from downwind.sql.form.relations import Relation
from downwind.sql.form.rows.uniqueness import no_keys
from downwind.sql.form.terms import ANY, ATOMS, REST, walk
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.results import Effect, Place
from downwind.sql.revision import Table


def rows_passed_on(name: str, sides: RevisionPair) -> TableComparison | None:
    """For a table that is not edited, if each parent that changed has other rows, and those that supply this one's
    bring every change that the rest do.

    It affects what `judge` would find. Whether a parent is only looked up stays unknown.
    """
    table = sides.tables(name)[1]
    parents = {each: sides.outcomes[each] for each in table.reads - {name} if each in sides.outcomes} if table else {}
    if not (table and parents and all(o.rows and not (o.is_reshaped or o.widened) for o in parents.values())):
        return None
    try:
        bound = _bound_over(parents, table, sides).relation
        brought = set[Place]().union(*(sides.row_origins[each] for each in _suppliers(bound) & parents.keys()))
        if not all(sides.row_origins[each] <= brought for each in parents):
            return None
        if starred := {place.table for star in bound.stars for place in star.term.reads} - parents.keys():
            bound = _bound_over({*parents, *starred}, table, sides).relation
    except UnreadableSqlError:
        return None
    relation = sides.base.relations.setdefault(name, scanned(name, bound.columns))
    affected = {each.key: Place(name, each.name) for each in relation.columns if not each.is_star}
    keys = {key: key for key in affected}
    outcome = Outcome(relation, True, affected, set(affected), head_keys=keys, is_reshaped=False)
    return TableComparison(outcome, effects=[Effect(Place(each, None), Place(name, None), "rows") for each in parents])


def over_changed_parents(table: Table, sides: RevisionPair) -> Form | None:
    """Its form with the other parents unknown, if it has others and binds alike in both revisions."""
    changed = {parent: sides.outcomes[parent] for parent in table.reads if parent in sides.outcomes}
    if changed.keys() == table.reads or any(each.widened for each in changed.values()) or not sides.binds_alike(table):
        return None
    form = _bound_over(changed, table, sides)
    return None if _may_misplace_a_name(form, changed) else form


def _may_misplace_a_name(form: Form, changed: Mapping[str, Outcome]) -> bool:
    """An unread parent is given every name that fits nothing else, but the warehouse may be laxer than its dialect.

    It may take the name for a changed column in another case, or for an alias of the query.
    """
    unread = {key for table, key in form.relation.reads if key and table not in changed}
    folded = {key.lower() for key in unread}
    if any(key.lower() in folded and key not in unread for parent in changed.values() for key in parent.changed):
        return True
    columns = (node for tree, _ in form.queries for node in tree.find_all(exp.Column))
    return any(not node.table and node.name.lower() in folded and _may_be_alias(node) for node in columns)


def _may_be_alias(column: exp.Column) -> bool:
    """Of its own SELECT or of one around it, but for the alias that it goes into."""
    select, own = column.parent_select, column.find_ancestor(exp.Alias)
    while select:
        if any(item is not own and item.alias.lower() == column.name.lower() for item in select.expressions):
            return True
        select = None if isinstance(select.parent, exp.CTE) else select.parent_select
    return False


def needs_other_parents(form: Form, sides: RevisionPair) -> bool:
    """Whether it takes columns from them that it does not name, or names some that may be from several."""
    return form.guessed or any(key in (REST, ANY) and table not in sides.outcomes for table, key in form.relation.reads)


def _bound_over(known: Collection[str], table: Table, sides: RevisionPair) -> Form:
    def relation(name: str) -> Relation:
        return sides.base.relation(name) if name in known else unknown_table(name)

    return sides.base.form(table, set(), SchemaView(sides.base.reading.resolve, relation, no_keys))


def _suppliers(relation: Relation) -> set[str]:
    """The tables that its rows are drawn from. The optional side of a join may be only a lookup, as its keys tell."""
    parts = walk(relation.rows.members, lambda part: part.op != "optional" and part.op not in ATOMS)
    return {part.label for part in parts if part.op == "scan"}
