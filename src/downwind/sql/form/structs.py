"""Fields of structs, followed back to the values that were put into them."""

from collections.abc import Iterable

from downwind.sql.form.ops import Op
from downwind.sql.form.relations import Attribute
from downwind.sql.form.terms import REST, Term, pick

# Operators whose result is, or is a list of, values of one argument; and which argument that is.
_PASSING: dict[Op, int] = {
    "field": 1, "side": 1, "copy": 0, "outer": 0, "aggregate": 0, "element": 0,
    "arrayagg": 0, "anyvalue": 0, "first": 0, "last": 0, "top": 0, "sorted": 0,
}  # fmt: skip


def struct(fields: Iterable[tuple[str, Term]]) -> Term:
    """A field is found in any letter case, but whoever reads the whole struct sees it as spelled."""
    listed = list(fields)
    spellings = " ".join(name for name, _ in listed if name != name.lower())
    return Term("struct", (Term("named", (value,), name.lower()) for name, value in listed), spellings)


def row_of(columns: Iterable[Attribute]) -> Term:
    return struct((column.key, column.term) for column in columns)


def fields_of(term: Term) -> list[tuple[str, Term]] | None:
    """The fields of a struct that was built in this query."""
    if term.op == "struct":
        return [(named.label, named.args[0]) for named in term.args]
    position = _PASSING.get(term.op)
    inner = fields_of(term.args[position]) if position is not None and term.args else None
    if position is None or inner is None:
        return None
    before, after = term.args[:position], term.args[position + 1 :]
    return [(key, Term(term.op, (*before, value, *after), term.label)) for key, value in inner]


def member_of(term: Term, key: str) -> Term:
    fields = dict(fields_of(term) or ())
    if key in fields:
        return fields[key]
    return pick(fields[REST], key) if REST in fields else Term("unknown", (term,), key)
