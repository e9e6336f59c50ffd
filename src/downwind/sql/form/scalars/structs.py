"""Fields of structs, followed back to the values that were put into them."""

from collections.abc import Iterable

from downwind.sql.form.ops import Op
from downwind.sql.form.relations import Attribute
from downwind.sql.form.terms import REST, Term, pick

# Operators whose result is, or is a list of, values of one argument; and which argument that is.
_PASSING: dict[Op, int] = {
    "field": 1, "side": 1, "copy": 0, "outer": 0, "aggregate": 0, "element": 0,
    "arrayagg": 0, "anyvalue": 0, "first": 0, "last": 0, "top": 0, "sorted": 0, "argmax": -1, "argmin": -1,
}  # fmt: skip
_LISTS_OF_SCALARS = frozenset({
    "split", "generateseries", "generatedatearray", "generatetimestamparray", "regexpextractall", "jsonvaluearray",
})  # fmt: skip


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
    if term.op == "array":
        return _fields_of_list(term)
    position = _PASSING.get(term.op)
    inner = fields_of(term.args[position]) if position is not None and term.args else None
    if position is None or inner is None:
        return None
    before, after = term.args[:position], term.args[position:][1:]
    # The newest row's field may be NULL, which `arg_max` of the field alone would skip.
    label = f"{term.label} field" if term.op in ("argmax", "argmin") else term.label
    return [(key, Term(term.op, (*before, value, *after), label)) for key, value in inner]


def is_struct(term: Term) -> bool:
    """Whether it is certainly one struct, and no list of them."""
    if term.op in ("arrayagg", "element") or "count" in term.label.split() or term.op not in _PASSING:
        return term.op == "struct"
    return is_struct(term.args[_PASSING[term.op]])


def _fields_of_list(array: Term) -> list[tuple[str, Term]] | None:
    """The first struct of a list names the fields of all."""
    rows = [fields_of(element) or [] for element in array.args]
    if not rows or not rows[0] or any(len(row) != len(rows[0]) or REST in dict(row) for row in rows):
        return None
    # DuckDB pairs the fields up by name, and BigQuery by position.
    if any(
        key != first and not key.isdigit() for row in rows for (key, _), (first, _) in zip(row, rows[0], strict=True)
    ):
        return None
    return [(key, Term("array", (row[n][1] for row in rows), array.label)) for n, (key, _) in enumerate(rows[0])]


def holds_scalars(array: Term) -> bool:
    """Whether it is certainly no array of structs."""
    if array.op == "array":
        return any(element.op in ("number", "string") for element in array.args)
    return array.op in _LISTS_OF_SCALARS


def member_of(term: Term, key: str) -> Term:
    fields = dict(fields_of(term) or ())
    if key in fields:
        return fields[key]
    return pick(fields[REST], key) if REST in fields else Term("unknown", (term,), key)
